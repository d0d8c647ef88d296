// Package jsonscan checks JSON text and finds a value in it, in one pass.
//
// It reads what DuckDB reads, which no library does: JSON, with perhaps a comma after the last
// member, and with NaN, Inf and Infinity in any letter case as numbers.
package jsonscan

import (
	"errors"
	"math/bits"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/tidwall/gjson"
)

// MaxDepth bounds the nesting of a document, since walks recurse.
const MaxDepth = 1000

// The reasons for which a text is refused.
var (
	ErrMalformed = errors.New("not JSON")
	ErrTooDeep   = errors.New("nested too deep")
)

// Step leads from an object to its first member with a key, or from an array to the element at an index.
type Step struct {
	Key   string
	Index int
	// Objects and Arrays say to which of the two the step applies.
	Objects, Arrays bool
}

// What a scan returns in place of a position.
const (
	malformed = -1 - iota
	tooDeep
	stopped // the value was found in trusted text
)

type scanner struct {
	text    string
	path    []Step
	trusted bool
	found   string
	// learning, if set, is the layout to which the scan adds its gaps.
	learning *layout
}

// Find returns the text of the value at a path, or "" if there is none. With trusted, what follows that value is not
// checked.
func Find(text string, path []Step, trusted bool) (string, error) {
	s := scanner{text: text, path: path, trusted: trusted}
	return s.document()
}

func (s *scanner) document() (string, error) {
	switch end := s.value(skipSpace(s.text, 0), 0, true); {
	case end == tooDeep:
		return "", ErrTooDeep
	case end == stopped || end >= 0 && skipSpace(s.text, end) == len(s.text):
		return s.found, nil
	}
	return "", ErrMalformed
}

// Valid reports whether a text is JSON.
func Valid(text string) bool {
	_, err := Find(text, nil, false)
	return err == nil
}

// Unquote returns the content of a string of a document.
func Unquote(token string) string {
	if strings.IndexByte(token, '\\') < 0 {
		return token[1 : len(token)-1]
	}
	return gjson.Parse(token).Str
}

// QuotedLength returns the bytes of the string that text starts with, quotes included, without checking it.
func QuotedLength(text string) int {
	for at := 1; at < len(text); at++ {
		switch text[at] {
		case '"':
			return at + 1
		case '\\':
			at++
		}
	}
	return len(text)
}

func peek(text string, at int) byte {
	if uint(at) < uint(len(text)) {
		return text[at]
	}
	return 0
}

const eachByte, topBits = 0x0101010101010101, 0x8080808080808080

// wordAt returns eight bytes of a text, with the first as the lowest. The compiler makes one load of it.
func wordAt(text string, at int) uint64 {
	s := text[at : at+8]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}

func skipSpace(text string, at int) int {
	// The constant is the set of the four space characters, with a bit for each byte.
	for at < len(text) && text[at] <= ' ' && uint64(1<<' '|1<<'\t'|1<<'\n'|1<<'\r')>>text[at]&1 != 0 {
		at++
	}
	return at
}

// value returns where the value at a position ends. onPath says that the first depth steps lead to it.
func (s *scanner) value(at, depth int, onPath bool) (end int) {
	switch c := peek(s.text, at); {
	case s.learning != nil && (c != '{' || onPath && depth == len(s.path)):
		return s.learnGap(at, depth, onPath)
	case c == '"':
		end, _ = stringEnd(s.text, at)
	case c != '{' && c != '[':
		end = scalarEnd(s.text, at)
	case depth == MaxDepth:
		return tooDeep
	case onPath && depth < len(s.path):
		end = s.members(at, depth, &s.path[depth])
	default:
		end = s.members(at, depth, &Step{})
	}
	if onPath && depth == len(s.path) && end >= 0 {
		s.found = s.text[at:end]
		if s.trusted {
			return stopped
		}
	}
	return end
}

// members returns where the array or object at a position ends, and follows a step on its way.
func (s *scanner) members(at, depth int, step *Step) int {
	text := s.text
	keyed := text[at] == '{'
	closer := text[at] + ']' - '[' // in ASCII, } is as far from { as ] is from [
	seeking := keyed && step.Objects || !keyed && step.Arrays
	for index := 0; ; index++ {
		at = skipSpace(text, at+1)
		if peek(text, at) == closer {
			return at + 1
		}
		onPath := seeking && index == step.Index
		if keyed {
			end, escaped := stringEnd(text, at)
			if end < 0 {
				return end
			}
			onPath = seeking &&
				(!escaped && text[at+1:end-1] == step.Key || escaped && Unquote(text[at:end]) == step.Key)
			at = skipSpace(text, end)
			if peek(text, at) != ':' {
				return malformed
			}
			at = skipSpace(text, at+1)
		}
		at = s.value(at, depth+1, onPath)
		if at < 0 {
			return at
		}
		seeking = seeking && !onPath
		at = skipSpace(text, at)
		switch peek(text, at) {
		case closer:
			return at + 1
		case ',':
		default:
			return malformed
		}
	}
}

// special marks the bytes that cannot stand for themselves in a string.
var special = func() (marks [256]bool) {
	for c := range marks {
		marks[c] = c < ' ' || c == '"' || c == '\\'
	}
	return marks
}()

// PlainLength returns how many bytes at the start of a text stand for themselves in a string.
func PlainLength(text string) int {
	i := 0
	for ; i+8 <= len(text); i += 8 {
		// x - n borrows from the top bit of the first byte that is below n, and x ^ c is below 1 where the byte is c.
		x := wordAt(text, i)
		quotes, backslashes := x^('"'*eachByte), x^('\\'*eachByte)
		if found := ((x - ' '*eachByte) | (quotes - eachByte) | (backslashes - eachByte)) &^ x & topBits; found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for ; i < len(text); i++ {
		if special[text[i]] {
			return i
		}
	}
	return len(text)
}

// stringEnd returns where the string at a position ends, and whether it has an escape sequence.
func stringEnd(text string, at int) (end int, escaped bool) {
	if peek(text, at) != '"' {
		return malformed, false
	}
	at++
	for at >= 0 {
		at += PlainLength(text[at:])
		if peek(text, at) == '"' {
			return at + 1, escaped
		}
		at = escapeEnd(text, at)
		escaped = true
	}
	return malformed, false
}

// escapeEnd returns where the escape sequence at a position ends. A surrogate must be the first of a pair.
func escapeEnd(text string, at int) int {
	if peek(text, at) == '\\' && strings.IndexByte(`"\/bfnrt`, peek(text, at+1)) >= 0 {
		return at + 2
	}
	switch unit := codeUnit(text[at:]); {
	case unit >= 0 && !utf16.IsSurrogate(unit):
		return at + 6
	case unit >= 0 && utf16.DecodeRune(unit, codeUnit(text[at+6:])) > 0xFFFF:
		return at + 12
	}
	return malformed
}

// codeUnit returns the number in the \uXXXX that a text starts with, or -1.
func codeUnit(text string) rune {
	if len(text) >= 6 && strings.HasPrefix(text, `\u`) {
		if unit, err := strconv.ParseUint(text[2:6], 16, 16); err == nil {
			return rune(unit)
		}
	}
	return -1
}

// digitsEnd returns where one or more digits end.
func digitsEnd(text string, at int) int {
	start := at
	if at+8 <= len(text) {
		// A digit becomes 0 to 9, and adding 0x76 leaves the top bit clear only for those.
		x := wordAt(text, at) ^ ('0' * eachByte)
		count := bits.TrailingZeros64(((x+0x76*eachByte)|x)&topBits) / 8
		if 0 < count && count < 8 {
			return at + count
		}
	}
	// Bytes wrap around, so c-'0' <= 9 is '0' <= c && c <= '9'.
	for peek(text, at)-'0' <= 9 {
		at++
	}
	if at == start {
		return malformed
	}
	return at
}

func scalarEnd(text string, start int) int {
	at := start
	if peek(text, at) == '-' {
		at++
	}
	switch c := peek(text, at); {
	case c == '0':
		at++
	case c-'0' <= 9:
		at = digitsEnd(text, at)
	default:
		return wordEnd(text, start, at)
	}
	if peek(text, at) == '.' {
		at = digitsEnd(text, at+1)
	}
	if peek(text, at)|0x20 != 'e' { // neither e nor E
		return at
	}
	if c := peek(text, at+1); c == '+' || c == '-' {
		at++
	}
	return digitsEnd(text, at+1)
}

// wordEnd returns where the word at a position ends, which may have a sign before it from start.
func wordEnd(text string, start, at int) int {
	for _, word := range [...]string{"null", "true", "false"} {
		if strings.HasPrefix(text[start:], word) {
			return start + len(word)
		}
	}
	for _, word := range [...]string{"nan", "infinity", "inf"} {
		if end := at + len(word); end <= len(text) && strings.EqualFold(text[at:end], word) {
			return end
		}
	}
	return malformed
}

// Members visits the key, if it has one, and the text of each member of a document that starts with a given bracket.
// It reports whether the text is such a document, which it knows only after the last visit.
func Members(text string, opener byte, visit func(key, member string)) bool {
	return members(text, opener, func(key string, from, to int) { visit(key, text[from:to]) })
}

// members has a loop of its own, since a visitor in the loop of [scanner.members] makes that about a tenth slower.
func members(text string, opener byte, visit func(key string, from, to int)) bool {
	s := scanner{text: text}
	at := skipSpace(text, 0)
	closer := opener + ']' - '['
	if peek(text, at) != opener {
		return false
	}
	at = skipSpace(text, at+1)
	for peek(text, at) != closer {
		key := ""
		if opener == '{' {
			end, escaped := stringEnd(text, at)
			if end < 0 {
				return false
			}
			key = text[at+1 : end-1]
			if escaped {
				key = Unquote(text[at:end])
			}
			at = skipSpace(text, end)
			if peek(text, at) != ':' {
				return false
			}
			at = skipSpace(text, at+1)
		}
		end := s.value(at, 1, false)
		if end < 0 {
			return false
		}
		visit(key, at, end)
		at = skipSpace(text, end)
		if peek(text, at) == ',' {
			at = skipSpace(text, at+1)
		} else if peek(text, at) != closer {
			return false
		}
	}
	return skipSpace(text, at+1) == len(text)
}
