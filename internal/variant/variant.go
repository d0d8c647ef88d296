// Package variant reads and writes version 1 of Parquet's binary encoding of VARIANT values.
//
// A variant is two strings of bytes. The metadata is a dictionary of the keys that its objects use. The value is a
// header byte, whose low two bits say what follows:
//
//	0  a primitive     the other six bits are its [Kind]; its bytes follow, little-endian
//	1  a short string  the other six bits are its length
//	2  an object       a count, that many numbers of keys, count+1 offsets, and the members' values
//	3  an array        the same without keys
//
// So {"a": 7} is the metadata 01 01 00 01 'a' and the value 02 01 00 00 02 0C 07. The members of an object are listed
// in the order of their keys. A member's value, with the same metadata, is a variant too.
//
// Bytes from outside pass [Checker.Check] once. Everything else here takes them to be well-formed.
// arrow-go's package is not used, since it allocates for each value and panics on damaged ones.
package variant

import (
	"math"
	"sort"
)

// MaxDepth limits the nesting of arrays and objects. It is that of a JSON document.
const MaxDepth = 1000

// NoKeys is the metadata of a variant without objects.
const NoKeys = "\x01\x00\x00"

// Variant is an encoded value.
type Variant struct{ Metadata, Value string }

// Kind is the type of a value. Those up to UUID are numbered as in the encoding.
type Kind uint8

// The kinds.
const (
	Null Kind = iota
	True
	False
	Int8
	Int16
	Int32
	Int64
	Double
	Decimal4
	Decimal8
	Decimal16
	Date
	TimestampTZ
	Timestamp
	Float
	Binary
	String
	Time
	TimestampTZNanos
	TimestampNanos
	UUID
	Object
	Array
)

// The low bits of a header.
const (
	basicPrimitive = iota
	basicShortString
	basicObject
	basicArray

	basicBits = 2
	basicMask = 1<<basicBits - 1
)

// lengthBytes hold the length of a long string, and the count of a large array or object.
const lengthBytes = 4

// payloadSizes has the bytes after the header of each primitive. A string has its text after those.
var payloadSizes = [UUID + 1]int{
	Int8: 1, Int16: 2, Int32: 4, Int64: 8, Double: 8, Float: 4, Decimal4: 1 + 4, Decimal8: 1 + 8, Decimal16: 1 + 16,
	Date: 4, Time: 8, TimestampTZ: 8, Timestamp: 8, TimestampTZNanos: 8, TimestampNanos: 8,
	Binary: lengthBytes, String: lengthBytes, UUID: 16,
}

// unsigned reads up to 8 bytes, the lowest first.
func unsigned(bytes string) (x uint64) {
	for i := len(bytes) - 1; i >= 0; i-- {
		x = x<<8 | uint64(bytes[i])
	}
	return x
}

func signed(bytes string) int64 {
	unused := 64 - 8*len(bytes)
	return int64(unsigned(bytes)<<unused) >> unused
}

// entry returns number i of a table of unsigned numbers.
func entry(table string, width, i int) int {
	if width == 1 {
		return int(table[i])
	}
	return int(unsigned(table[i*width:][:width]))
}

// Kind returns the type of v. The zero Variant is a null.
func (v Variant) Kind() Kind {
	if v.Value == "" {
		return Null
	}
	switch v.Value[0] & basicMask {
	case basicShortString:
		return String
	case basicObject:
		return Object
	case basicArray:
		return Array
	}
	return Kind(v.Value[0] >> basicBits)
}

// IsContainer reports whether v is an array or an object.
func (v Variant) IsContainer() bool { return v.Kind() >= Object }

func (v Variant) payload() string { return v.Value[1:][:payloadSizes[v.Kind()]] }

// Int returns an integer, or the days, microseconds or nanoseconds of a date or a time.
func (v Variant) Int() int64 { return signed(v.payload()) }

// Float returns a Float or a Double.
func (v Variant) Float() float64 {
	if v.Kind() == Float {
		return float64(math.Float32frombits(uint32(unsigned(v.payload()))))
	}
	return math.Float64frombits(unsigned(v.payload()))
}

// Decimal returns the digits of a decimal, as the two words of an integer, and how many are after the point.
func (v Variant) Decimal() (hi int64, lo uint64, scale int) {
	payload := v.payload()
	if v.Kind() == Decimal16 {
		return signed(payload[9:]), unsigned(payload[1:9]), int(payload[0])
	}
	digits := signed(payload[1:])
	return digits >> 63, uint64(digits), int(payload[0])
}

// Bytes returns a String, a Binary or a UUID.
func (v Variant) Bytes() string {
	switch {
	case v.Value[0]&basicMask == basicShortString:
		return v.Value[1:][:v.Value[0]>>basicBits]
	case v.Kind() == UUID:
		return v.payload()
	}
	return v.Value[1+lengthBytes:][:unsigned(v.payload())]
}

// shape is what the header of an array or an object says: the bytes of its count, of a key's number and of an offset.
type shape struct{ countWidth, keyWidth, offsetWidth int }

func shapeOf(header byte) shape {
	s, flags := shape{countWidth: 1}, header>>basicBits
	s.offsetWidth, flags = int(flags&3)+1, flags>>2
	if header&basicMask == basicObject {
		s.keyWidth, flags = int(flags&3)+1, flags>>2
	}
	if flags&1 != 0 {
		s.countWidth = lengthBytes
	}
	return s
}

// tablesEnd returns where the values of so many members start.
func (s shape) tablesEnd(count int) int {
	return 1 + s.countWidth + count*s.keyWidth + (count+1)*s.offsetWidth
}

// size returns the bytes of the value that starts a string, or a number above its length if that is cut short.
func size(value string) int {
	const tooLong = math.MaxInt
	if value == "" {
		return tooLong
	}
	switch header, kind := value[0], Kind(value[0]>>basicBits); header & basicMask {
	case basicShortString:
		return 1 + int(kind)
	case basicPrimitive:
		if kind > UUID || len(value) <= payloadSizes[kind] {
			return tooLong
		}
		if kind == Binary || kind == String {
			return 1 + lengthBytes + int(unsigned(value[1:][:lengthBytes]))
		}
		return 1 + payloadSizes[kind]
	}
	s := shapeOf(value[0])
	if len(value) <= s.countWidth {
		return tooLong
	}
	end := s.tablesEnd(entry(value[1:], s.countWidth, 0))
	if len(value) < end {
		return tooLong
	}
	return end + entry(value[end-s.offsetWidth:], s.offsetWidth, 0)
}

// dictionary is metadata, taken apart.
type dictionary struct {
	count, width  int
	offsets, text string
}

func dictionaryWidth(metadata string) int { return int(metadata[0]>>6) + 1 }

func dictionaryOf(metadata string) dictionary {
	width := dictionaryWidth(metadata)
	count := entry(metadata[1:], width, 0)
	offsets := metadata[1+width:]
	return dictionary{count, width, offsets, offsets[(count+1)*width:]}
}

func (d *dictionary) key(number int) string {
	return d.text[entry(d.offsets, d.width, number):entry(d.offsets, d.width, number+1)]
}

// Members is an array or an object, taken apart.
type Members struct {
	Count int

	shape
	metadata                 string
	dictionary               dictionary
	numbers, offsets, values string
}

// Members returns those of an array or an object. Any other value has none.
func (v Variant) Members() (m Members) {
	if !v.IsContainer() {
		return m
	}
	m.shape, m.metadata = shapeOf(v.Value[0]), v.Metadata
	m.Count = entry(v.Value[1:], m.countWidth, 0)
	m.numbers = v.Value[1+m.countWidth:]
	m.offsets = m.numbers[m.Count*m.keyWidth:]
	m.values = v.Value[m.tablesEnd(m.Count):][:entry(m.offsets, m.offsetWidth, m.Count)]
	if m.keyWidth > 0 {
		m.dictionary = dictionaryOf(v.Metadata)
	}
	return m
}

// Key returns that of a member of an object.
func (m *Members) Key(i int) string { return m.dictionary.key(entry(m.numbers, m.keyWidth, i)) }

// At returns a member.
func (m *Members) At(i int) Variant {
	value := m.values[entry(m.offsets, m.offsetWidth, i):]
	return Variant{m.metadata, value[:size(value)]}
}

// Field returns the member of an object that has a key, if v is an object and has one.
func (v Variant) Field(key string) (Variant, bool) {
	if v.Kind() != Object {
		return Variant{}, false
	}
	m := v.Members()
	i := sort.Search(m.Count, func(i int) bool { return m.Key(i) >= key })
	if i == m.Count || m.Key(i) != key {
		return Variant{}, false
	}
	return m.At(i), true
}
