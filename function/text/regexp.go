package text

import (
	"slices"
	"strings"
	"unicode/utf8"

	"chevron/fault"
	"chevron/function"
	"chevron/internal/regex"
	"chevron/types"
	"chevron/vector"
)

var regexpFunctions = []function.Definition{
	{
		Name:  "regexp_matches",
		Usage: "regexp_matches(text, pattern [, options])",
		Summary: "Whether an RE2 pattern matches anywhere. " +
			"Options: `i` ignores case, `s` lets `.` match a line break, `l` takes the pattern literally.",
		Bind: regexpCall{}.bindMatch,
	},
	{
		Name:    "regexp_full_match",
		Usage:   "regexp_full_match(text, pattern [, options])",
		Summary: "Whether the pattern matches all of the text, as `text SIMILAR TO pattern`.",
		Bind:    regexpCall{Options: regex.Options{Whole: true}}.bindMatch,
	},
	{
		Name:    "regexp_replace",
		Usage:   "regexp_replace(text, pattern, replacement [, options])",
		Summary: "The text with the first match replaced, or with option `g` each. `\\1` stands for a group.",
		Bind:    regexpCall{extra: "g"}.bindReplace,
	},
	{
		Name:  "regexp_extract",
		Usage: "regexp_extract(text, pattern [, group | names] [, options])",
		Summary: "The first match or a group of it, or a struct of its groups. " +
			"Without a match '', or with option `k` the text.",
		Bind: regexpCall{extra: "k"}.bindExtract,
	},
	{
		Name:    "regexp_extract_all",
		Usage:   "regexp_extract_all(text, pattern [, group | names [, options]])",
		Summary: "The list of all matches, of a group of each, or of structs of their groups.",
		Bind:    regexpCall{}.bindExtractAll,
	},
	{
		Name:    "string_split_regex",
		Aliases: words("str_split_regex regexp_split_to_array"),
		Usage:   "string_split_regex(text, pattern [, options])",
		Summary: "The list of parts between matches.",
		Bind:    regexpCall{}.bindSplit,
	},
	{
		Name:      "regexp_escape",
		Usage:     "regexp_escape(text)",
		Summary:   "A pattern that matches the text literally.",
		Overloads: only(function.Stateful(varchar, function.Injective, appending(appendEscaped), varchar)),
	},
}

// regexpCall is what a call's constant options say.
type regexpCall struct {
	regex.Options
	// extra is the letter of an option that this function alone has, and hasExtra whether it was given.
	extra    string
	hasExtra bool
}

type patterns = function.Memo[*regex.Pattern]

// bind binds a function whose parameters are a text, a pattern, those in rest and, optionally, a string of options.
// It reads the options into c.
func (c *regexpCall) bind(
	call *function.Call,
	result types.Type,
	traits function.Trait,
	newKernel func(*patterns) function.Kernel,
	rest ...types.Type,
) (*function.Scalar, error) {
	params := append([]types.Type{varchar, varchar}, rest...)
	site := func(site *function.Site) function.Kernel {
		options := c.Options
		options.Spend = site.Spend
		compile := func(source string) (*regex.Pattern, error) { return regex.Compile(source, options) }
		return newKernel(&patterns{Compile: compile})
	}
	scalar, err := call.Choose([]function.Overload{
		function.Stateful(result, traits|function.Costly, site, params...),
		function.Stateful(result, traits|function.Costly, site, append(slices.Clip(params), varchar)...),
	})
	if err == nil && len(call.Args) > len(params) {
		err = c.readOptions(call.Name, call.Args[len(params)])
	}
	if err != nil {
		return nil, err
	}
	if source, constant := call.Args[1].Text(); constant {
		_, err = regex.Compile(source, c.Options)
	} else {
		scalar.Traits |= function.CanFail
	}
	return scalar, err
}

func (c *regexpCall) readOptions(name string, arg function.Arg) error {
	letters, ok := arg.Text()
	if !ok {
		return fault.New(fault.Invalid, "the options of %s must be a constant string", name)
	}
	for _, letter := range letters {
		switch letter {
		case 'c', 'i':
			c.IgnoreCase = letter == 'i'
		case 'm', 'n', 'p', 's':
			c.DotMatchesNewline = letter == 's'
		case 'l':
			c.Literal = true
		case ' ', '\t', '\n':
		default:
			c.hasExtra = string(letter) == c.extra
			if !c.hasExtra {
				return fault.New(fault.Invalid,
					"%s has no option %q; it takes any of %q", name, letter, "cilmnps"+c.extra)
			}
		}
	}
	return nil
}

func (c regexpCall) bindMatch(call *function.Call) (*function.Scalar, error) {
	return c.bind(call, types.Boolean, function.ChargesItself, func(known *patterns) function.Kernel {
		var rows prefilter
		each := function.Each2(func(_ function.Row, s, source string) (bool, error) {
			p, err := known.Get(source)
			return err == nil && p.Matches(s), err
		})
		return func(args []*vector.Vector, out *vector.Vector) error {
			if args[1].Form() != vector.Constant {
				return each(args, out)
			}
			p, err := known.Get(vector.Values[string](args[1].Base())[0])
			if err != nil {
				return err
			}
			texts := vector.Values[string](args[0])
			results := vector.Values[bool](out)
			for _, i := range rows.candidates(results, texts, p.Required(), false) {
				results[i] = p.Matches(texts[i])
			}
			return nil
		}
	})
}

// eachMatch calls visit for the matches in s, until that returns false. After an empty match it moves on a character.
func eachMatch(p *regex.Pattern, s string, visit func(regex.Match) bool) {
	for from := 0; from <= len(s); {
		m := p.Find(s, from)
		if m == nil || !visit(m) {
			return
		}
		from = m[1]
		if m[0] == from {
			from += max(runeWidth(s[from:]), 1)
		}
	}
}

// rewrite is a parsed replacement string, in which literals and groups alternate. For example, `a\2b\1` has the
// literals "a", "b" and "" and the groups 2 and 1.
type rewrite struct {
	literals []string
	groups   []int
}

func compileRewrite(source string) (r rewrite, err error) {
	var literal []byte
	for i := 0; i < len(source); i++ {
		switch next := source[i+1:]; {
		case source[i] != '\\':
			literal = append(literal, source[i])
		case strings.HasPrefix(next, `\`):
			literal = append(literal, '\\')
			i++
		case next != "" && isDigit(next[0]):
			r.literals = append(r.literals, string(literal))
			r.groups = append(r.groups, int(next[0]-'0'))
			literal = literal[:0]
			i++
		default:
			return r, fault.New(fault.Invalid,
				"in the replacement %q, a backslash must be followed by a digit or another backslash", source)
		}
	}
	r.literals = append(r.literals, string(literal))
	return r, nil
}

// append appends the replacement of a match to a draft of out.
func (r rewrite) append(out *vector.Vector, dst []byte, s string, m regex.Match) []byte {
	for i, group := range r.groups {
		text, _ := m.Group(s, group)
		dst = out.AppendDraft(dst, r.literals[i])
		dst = out.AppendDraft(dst, text)
	}
	return out.AppendDraft(dst, r.literals[len(r.groups)])
}

func errNoGroup(p *regex.Pattern, group int) error {
	return fault.New(fault.Invalid, "there is no group %d in a pattern of %d groups", group, p.Groups())
}

func (c regexpCall) bindReplace(call *function.Call) (*function.Scalar, error) {
	return c.bind(call, varchar, function.CanFail|function.ChargesItself, func(known *patterns) function.Kernel {
		rewrites := function.Memo[rewrite]{Compile: compileRewrite}
		return function.Each3(func(row function.Row, s, source, replacement string) (string, error) {
			p, err := known.Get(source)
			if err != nil {
				return "", err
			}
			r, err := rewrites.Get(replacement)
			if err == nil && len(r.groups) > 0 && slices.Max(r.groups) > p.Groups() {
				err = errNoGroup(p, slices.Max(r.groups))
			}
			if err != nil {
				return "", err
			}
			copied, replaced := 0, false
			buffer := row.Out.Draft()
			eachMatch(p, s, func(m regex.Match) bool {
				if !replaced || m[1] > copied { // an empty match right after another does not count
					buffer = row.Out.AppendDraft(buffer, s[copied:m[0]])
					buffer = r.append(row.Out, buffer, s, m)
					copied = m[1]
					replaced = true
				}
				return c.hasExtra
			})
			if !replaced {
				return s, nil
			}
			return row.Out.KeepDraft(row.Out.AppendDraft(buffer, s[copied:]))
		})
	}, varchar)
}

func (c regexpCall) bindSplit(call *function.Call) (*function.Scalar, error) {
	return c.bind(call, varchars, function.SeesNulls|function.MakesNulls, func(known *patterns) function.Kernel {
		return splitting(func(parts *listBuilder, s, source string) error {
			if source == "" {
				parts.addParts(s, "")
				return nil
			}
			p, err := known.Get(source)
			if err != nil {
				return err
			}
			from := 0
			for from < len(s) {
				m := p.Find(s, from)
				if m == nil {
					break
				}
				end, next := m[0], m[1]
				if next == from { // an empty match splits off one character
					end += runeWidth(s[from:])
					next = end
					if end == len(s) {
						break
					}
				}
				parts.add(s[from:end])
				from = next
			}
			parts.add(s[from:])
			return nil
		})
	})
}

func appendEscaped(dst []byte, s string) ([]byte, error) {
	for _, c := range vector.AsBytes(s) {
		switch {
		case c == 0:
			dst = append(dst, `\x00`...)
		case c >= utf8.RuneSelf || c == '_' || isAlphanumeric(c):
			dst = append(dst, c)
		default:
			dst = append(dst, '\\', c)
		}
	}
	return dst, nil
}
