package variant

import (
	"errors"
	"fmt"
	"unicode/utf8"
)

var (
	errShort    = errors.New("it is cut short, or has a type that is not known")
	errKeys     = errors.New("its dictionary of keys is damaged")
	errOverlap  = errors.New("the members of an array or an object overlap")
	errNotUTF8  = errors.New("it has text that is not UTF-8")
	errDecimal  = errors.New("it has a decimal of more than 38 digits")
	errTime     = errors.New("it has a time outside the day")
	errLongKeys = errors.New("its objects repeat keys that are far longer than the value itself")
)

// ErrTooDeep is the error for nesting beyond [MaxDepth].
var ErrTooDeep = fmt.Errorf("it is nested more than %d deep", MaxDepth)

// A few bytes can use a long key again, so a value's text could be any multiple of its size. The keys of all members
// together may be so long, which leaves room for a thousand-fold use of each in any value that is not huge.
const (
	keyBytesPerValue = 64 << 20
	keyBytesPerByte  = 16
)

// Checker finds out whether variants are well-formed. The zero value is ready.
type Checker struct {
	// checked is the last metadata that passed, which neighbouring rows mostly share.
	checked      []byte
	keyBytesLeft int
	isOrdered    bool
}

// Check fails unless all of a variant can be read. It also reports whether the keys of each object are distinct and in
// order, as [Variant.Field] needs. Spark orders them by UTF-16. [Builder.Copy] puts them right.
func (c *Checker) Check(v Variant) (isOrdered bool, err error) {
	if v.Metadata == "" || v.Metadata != string(c.checked) {
		if err := checkMetadata(v.Metadata); err != nil {
			return false, err
		}
		const longestKept = 1 << 16
		if len(v.Metadata) <= longestKept {
			c.checked = append(c.checked[:0], v.Metadata...)
		}
	}
	if size(v.Value) > len(v.Value) {
		return false, errShort
	}
	c.keyBytesLeft, c.isOrdered = keyBytesPerValue+keyBytesPerByte*len(v.Value)+len(v.Metadata), true
	err = c.check(v, 0)
	return c.isOrdered, err
}

func checkMetadata(metadata string) error {
	const versionMask = 0xF
	if metadata == "" {
		return errKeys
	}
	if version := metadata[0] & versionMask; version != 1 {
		return fmt.Errorf("it is in version %d of the encoding, and only version 1 is known", version)
	}
	width := dictionaryWidth(metadata)
	if len(metadata) <= width || len(metadata) < 1+(entry(metadata[1:], width, 0)+2)*width {
		return errKeys
	}
	d := dictionaryOf(metadata)
	for number := range d.count {
		from, to := entry(d.offsets, width, number), entry(d.offsets, width, number+1)
		if from > to || to > len(d.text) {
			return errKeys
		}
		if !utf8.ValidString(d.text[from:to]) {
			return errNotUTF8
		}
	}
	return nil
}

// check takes a value that is not cut short.
func (c *Checker) check(v Variant, depth int) error {
	const microsPerDay = 24 * 60 * 60 * 1_000_000
	switch v.Kind() {
	case Object, Array:
		return c.checkMembers(v, depth)
	case String:
		if !utf8.ValidString(v.Bytes()) {
			return errNotUTF8
		}
	case Decimal4, Decimal8, Decimal16:
		if hi, lo, scale := v.Decimal(); scale > maxDigits || !FitsDecimal(hi, lo) {
			return errDecimal
		}
	case Time:
		if micros := v.Int(); micros < 0 || micros > microsPerDay {
			return errTime
		}
	default:
	}
	return nil
}

const maxDigits = 38

// FitsDecimal reports whether an integer of two words has at most 38 digits.
func FitsDecimal(hi int64, lo uint64) bool {
	const limitHi, limitLo = 0x4B3B4CA85A86C47A, 0x098A224000000000 // 10^38
	if hi < 0 {
		// The complement is one less than the magnitude.
		return ^hi < limitHi || ^hi == limitHi && ^lo < limitLo-1
	}
	return hi < limitHi || hi == limitHi && lo < limitLo
}

// checkMembers lets the members take no more bytes together than they have. If they could share bytes, a value of a
// few hundred could stand for a tree of billions.
func (c *Checker) checkMembers(v Variant, depth int) error {
	if depth == MaxDepth {
		return ErrTooDeep
	}
	m := v.Members()
	bytesLeft := len(m.values)
	for i := range m.Count {
		offset := entry(m.offsets, m.offsetWidth, i)
		if offset > len(m.values) || size(m.values[offset:]) > len(m.values)-offset {
			return errShort
		}
		member := m.At(i)
		if bytesLeft -= len(member.Value); bytesLeft < 0 {
			return errOverlap
		}
		if err := c.check(member, depth+1); err != nil {
			return err
		}
	}
	if v.Kind() == Array {
		return nil
	}
	previous := ""
	for i := range m.Count {
		if entry(m.numbers, m.keyWidth, i) >= m.dictionary.count {
			return errKeys
		}
		key := m.Key(i)
		if c.keyBytesLeft -= len(key); c.keyBytesLeft < 0 {
			return errLongKeys
		}
		c.isOrdered = c.isOrdered && (i == 0 || previous < key)
		previous = key
	}
	return nil
}
