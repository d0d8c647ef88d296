package json

import (
	"bytes"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"chevron/function"
	"chevron/types"
	"chevron/vector"
)

var editingFunctions = []function.Definition{
	{
		Name:      "json_set",
		Usage:     "json_set(json, path, value)",
		Summary:   "The document with a value at a path, which is made if need be.",
		Overloads: edit{creates: true, overwrites: true}.overloads(types.JSON),
	},
	{
		Name:      "json_insert",
		Usage:     "json_insert(json, path, value)",
		Summary:   "`json_set` only where there is no value.",
		Overloads: edit{creates: true}.overloads(types.JSON),
	},
	{
		Name:      "json_replace",
		Usage:     "json_replace(json, path, value)",
		Summary:   "`json_set` only where there is a value.",
		Overloads: edit{overwrites: true}.overloads(types.JSON),
	},
	{
		Name:      "json_remove",
		Usage:     "json_remove(json, path)",
		Summary:   "The document without the value at a path.",
		Overloads: edit{overwrites: true}.overloads(),
	},
	{
		Name:      "json_merge_patch",
		Usage:     "json_merge_patch(json, patch, ...)",
		Summary:   "The document patched as RFC 7386 says, where null removes a key.",
		Overloads: merge{nullRemoves: true}.overloads(),
	},
	{
		Name:      "json_deep_merge",
		Usage:     "json_deep_merge(json, patch, ...)",
		Summary:   "`json_merge_patch` in which null changes nothing.",
		Overloads: merge{}.overloads(),
	},
	{
		Name:    "json_strip_nulls",
		Usage:   "json_strip_nulls(json)",
		Summary: "The document without the keys whose value is null.",
		Overloads: rearranging(types.JSON, func(all []entry) []entry {
			return slices.DeleteFunc(all, func(e entry) bool { return e.member.Type == gjson.Null })
		}),
	},
	{
		Name:    "json_normalize",
		Usage:   "json_normalize(json)",
		Summary: "The document as text, with the keys of each object in order.",
		Overloads: rearranging(types.Varchar, func(all []entry) []entry {
			slices.SortStableFunc(all, func(a, b entry) int { return strings.Compare(a.key.Str, b.key.Str) })
			return all
		}),
	},
}

type entry struct{ key, member value }

func (w work) entriesOf(v value) (entries []entry) {
	entries = slices.Grow(entries, w.claimMembers(v))
	w.members(v, func(key, member value) { entries = append(entries, entry{key, member}) })
	return entries
}

// rearranging returns the overloads of a function that changes the entries of every object.
func rearranging(result types.Type, change func([]entry) []entry) []function.Overload {
	var write func(w work, dst []byte, v value) []byte
	write = func(w work, dst []byte, v value) []byte {
		if v.Type != gjson.JSON {
			return appendValue(dst, v)
		}
		dst = append(dst, v.Raw[0])
		writeMember := func(key, member value) { dst = write(w, startMember(dst, key), member) }
		if v.IsObject() {
			for _, e := range change(w.entriesOf(v)) {
				writeMember(e.key, e.member)
			}
		} else {
			w.members(v, writeMember)
		}
		return append(dst, closingBracket(v))
	}
	return ofDocument(result, 0, rewriting(infallible(write)))
}

// edit puts a value at a path. If the replacement is the zero value, it removes what is there.
type edit struct {
	creates, overwrites bool
	replacement         value
}

func (e edit) overloads(replacement ...types.Type) []function.Overload {
	return ofDocument(types.JSON, function.MakesNulls, func(site *function.Site) function.Kernel {
		e := e // each goroutine sets a replacement of its own
		paths := function.Memo[path]{Compile: parseSingularPath}
		var buffer []byte
		return func(args []*vector.Vector, out *vector.Vector) error {
			return function.Each2(func(row function.Row, text, source string) (string, error) {
				document, err := parse(text)
				if err == nil && len(args) > 2 {
					e.replacement, err = parse(vector.Values[string](args[2])[row.Index])
				}
				if err != nil {
					return "", err
				}
				p, err := paths.Get(source)
				if err != nil {
					return "", err
				}
				buffer = e.append(work{site, out}, buffer[:0], document, p)
				if len(buffer) == 0 {
					row.SetNull()
				}
				return out.KeepClaimed(buffer)
			})(args, out)
		}
	}, append([]types.Type{types.Varchar}, replacement...)...)
}

// append writes v, with the edit made at the path p within it.
func (e *edit) append(w work, dst []byte, v value, p path) []byte {
	if len(p) == 0 && e.overwrites {
		return appendValue(dst, e.replacement)
	}
	if len(p) == 0 || !p[0].appliesTo(v) {
		return appendValue(dst, v)
	}
	s := &p[0]
	entries := w.entriesOf(v)
	at := s.position(v)
	key := value{}
	if v.IsObject() {
		key = keyOf(s.key)
		at = slices.IndexFunc(entries, func(e entry) bool { return e.key.Str == s.key })
		if at < 0 {
			at = len(entries)
		}
	}
	dst = append(dst, v.Raw[0])
	for i, old := range entries {
		if i != at {
			dst = appendValue(startMember(dst, old.key), old.member)
		} else if len(p) > 1 || e.replacement.Exists() {
			dst = e.append(w, startMember(dst, old.key), old.member, p[1:])
		}
	}
	// Only the first element of a new array can be made.
	skipsElements := func(s step) bool { return !s.objects && s.index > 0 }
	if at == len(entries) && e.creates && !slices.ContainsFunc(p[1:], skipsElements) {
		dst = e.appendNew(startMember(dst, key), p[1:])
	}
	return append(dst, closingBracket(v))
}

// appendNew writes the replacement within new objects and arrays, one for each step of p.
func (e *edit) appendNew(dst []byte, p path) []byte {
	switch {
	case len(p) == 0:
		return appendValue(dst, e.replacement)
	case p[0].objects:
		dst = startMember(append(dst, '{'), keyOf(p[0].key))
		return append(e.appendNew(dst, p[1:]), '}')
	}
	return append(e.appendNew(append(dst, '['), p[1:]), ']')
}

// merge applies patches to a document, from left to right.
type merge struct{ nullRemoves bool }

func (m merge) overloads() []function.Overload {
	const traits = function.SeesNulls | function.MakesNulls | function.CanFail | function.Costly
	overload := function.Stateful(types.JSON, traits, m.newKernel, types.Varchar, types.Varchar)
	overload.Variadic = true
	return []function.Overload{overload}
}

func (m merge) newKernel(site *function.Site) function.Kernel {
	var buffer, spare []byte
	return func(args []*vector.Vector, out *vector.Vector) (err error) {
		results := vector.Values[string](out)
		for row := 0; row < len(results) && err == nil; row++ {
			buffer = buffer[:0] // which is empty for NULL
			for _, arg := range args {
				if arg.IsNull(row) {
					buffer = buffer[:0]
					continue
				}
				patch, err := parse(vector.Values[string](arg)[row])
				if err != nil {
					return err
				}
				nothingToPatch := patch.IsObject() && !bytes.HasPrefix(buffer, []byte("{")) || len(buffer) == 0
				if nothingToPatch {
					buffer = appendValue(buffer[:0], patch)
				} else {
					patched := m.append(work{site, out}, spare[:0], valueOf(vector.AsString(buffer)), patch)
					spare = buffer
					buffer = patched
				}
			}
			results[row], err = out.KeepClaimed(buffer)
			if len(buffer) == 0 {
				out.SetNull(row)
			}
		}
		return err
	}
}

// append writes the keys that the patch leaves alone, and then those that it sets.
func (m merge) append(w work, dst []byte, target, patch value) []byte {
	if patch.Type == gjson.Null && !m.nullRemoves {
		return appendValue(dst, target)
	}
	if !patch.IsObject() {
		return appendValue(dst, patch)
	}
	var old map[string]value
	dst = append(dst, '{')
	if target.IsObject() {
		w.claimMembers(patch)
		w.claimMembers(target)
		changes := patch.Map()
		old = target.Map()
		w.members(target, func(key, member value) {
			if change, ok := changes[key.Str]; !ok || change.Type == gjson.Null && !m.nullRemoves {
				dst = appendValue(startMember(dst, key), member)
			}
		})
	}
	w.members(patch, func(key, change value) {
		if change.Type != gjson.Null {
			dst = m.append(w, startMember(dst, key), old[key.Str], change)
		}
	})
	return append(dst, '}')
}
