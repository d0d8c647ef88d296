package schema

import (
	"encoding/binary"
	"fmt"
	"unicode/utf8"

	"chevron/internal/memory"
	"chevron/internal/simd"
)

// findStrings returns the first count strings of the PLAIN encoding.
func findStrings(account *memory.Account, plain []byte, count int, isText bool) (Values, error) {
	if len(plain) < count*PrefixSize {
		return Values{}, ErrShort
	}
	starts, err := memory.Alloc[uint32](account, count+1)
	if err != nil {
		return Values{}, err
	}
	end, lengthBits := findStarts(starts[:count], plain)
	if end > len(plain) {
		return Values{}, ErrShort
	}
	starts[count] = uint32(end)
	values := Values{Text: plain[:end], Starts: starts}
	// If every length is below 128, which their union of bits shows, the prefixes are
	// ASCII themselves. One pass then checks all the strings.
	switch {
	case !isText, lengthBits < utf8.RuneSelf && simd.IsUTF8(values.Text), values.areUTF8():
		return values, nil
	}
	for i := range count {
		if text := values.At(i); !utf8.Valid(text) {
			return Values{}, fmt.Errorf("the string %.40q is not UTF-8", text)
		}
	}
	return values, nil
}

// areUTF8 checks many strings at a time, in a copy whose prefixes are cleared.
func (v *Values) areUTF8() bool {
	// The copy stays in the processor's first cache.
	var buffer [16 << 10]byte
	for starts := v.Starts; len(starts) > 1; {
		first, n := starts[0], 1
		for n+1 < len(starts) && starts[n+1]-first <= uint32(len(buffer)) {
			n++
		}
		text := v.Text[first+PrefixSize : starts[n]]
		if n > 1 {
			text = buffer[:copy(buffer[:], v.Text[first:starts[n]])]
			for _, start := range starts[:n] {
				binary.LittleEndian.PutUint32(text[start-first:], 0)
			}
		}
		if !simd.IsUTF8(text) {
			return false
		}
		starts = starts[n:]
	}
	return true
}
