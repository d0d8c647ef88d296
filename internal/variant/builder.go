package variant

import (
	"math"
	"math/bits"
	"slices"
	"strings"
)

// Builder writes one variant after another. Values are added in the order of a document:
//
//	b.Open(); b.Key("a"); b.Int(Int8, 7); b.Close(Object); metadata, value, err := b.Finish()
//
// Members are written first, and their header is put before them once their sizes are known.
// The zero value is ready.
type Builder struct {
	// Budget is nil if the builder's memory is not counted.
	Budget Budget

	value, metadata, header []byte
	// keys are those of the variant, by number. They must live until [Builder.Finish].
	keys     []string
	numbers  map[string]int
	keyBytes int
	// members has those of all open containers, and opened where each of these starts.
	members  []member
	opened   []opening
	reserved int
	tooDeep  bool
}

// Budget is asked before a builder's buffers grow large. It may panic to stop that.
type Budget interface{ Reserve(moreBytes int) }

type member struct{ key, start, end int }

type opening struct{ firstMember, start int }

// grow announces so many more bytes of values or keys.
func (b *Builder) grow(bytes int) {
	const (
		unreservedBytes = 1 << 16
		bytesPerMember  = 32
		bytesPerKey     = 64
		// A slice that grows has its old array beside a new one of up to twice the size.
		growthFactor = 3
	)
	needed := len(b.value) + b.keyBytes + bytes + bytesPerMember*len(b.members) + bytesPerKey*len(b.keys)
	if needed > max(b.reserved, unreservedBytes) && b.Budget != nil {
		more := needed + needed/4 - b.reserved
		b.Budget.Reserve(growthFactor * more)
		b.reserved += more
	}
}

func appendNumber(dst []byte, width int, x uint64) []byte {
	for i := range width {
		dst = append(dst, byte(x>>(8*i)))
	}
	return dst
}

func widthOf(largest int) int { return max(1, (bits.Len(uint(largest))+7)/8) }

// Int adds a value of a kind that is at most 8 bytes of an integer. x is ignored for Null, True and False.
func (b *Builder) Int(kind Kind, x int64) {
	b.value = appendNumber(append(b.value, byte(kind)<<basicBits), payloadSizes[kind], uint64(x))
}

// Null adds a null.
func (b *Builder) Null() { b.Int(Null, 0) }

// Bool adds true or false.
func (b *Builder) Bool(x bool) {
	if x {
		b.Int(True, 0)
	} else {
		b.Int(False, 0)
	}
}

// Float adds a Float or a Double.
func (b *Builder) Float(kind Kind, x float64) {
	if kind == Float {
		b.Int(kind, int64(math.Float32bits(float32(x))))
	} else {
		b.Int(kind, int64(math.Float64bits(x)))
	}
}

// Decimal adds a decimal whose digits, the two words of an integer, pass [FitsDecimal].
func (b *Builder) Decimal(hi int64, lo uint64, scale int) {
	kind, small := Decimal16, int64(lo)
	switch {
	case hi != small>>63:
	case scale <= 9 && -1e9 < small && small < 1e9:
		kind = Decimal4
	case scale <= 18 && -1e18 < small && small < 1e18:
		kind = Decimal8
	}
	width := payloadSizes[kind] - 1
	b.value = appendNumber(append(b.value, byte(kind)<<basicBits, byte(scale)), min(width, 8), lo)
	b.value = appendNumber(b.value, width-8, uint64(hi))
}

// Bytes adds a String, a Binary or a UUID.
func (b *Builder) Bytes(kind Kind, content string) {
	const maxShortString = math.MaxUint8 >> basicBits
	b.grow(len(content))
	switch {
	case kind == UUID:
		b.value = append(b.value, byte(kind)<<basicBits)
	case kind == String && len(content) <= maxShortString:
		b.value = append(b.value, byte(len(content))<<basicBits|basicShortString)
	default:
		b.Int(kind, int64(len(content)))
	}
	b.value = append(b.value, content...)
}

// Open starts an array or an object.
func (b *Builder) Open() {
	b.opened = append(b.opened, opening{len(b.members), len(b.value)})
	b.tooDeep = b.tooDeep || len(b.opened) > MaxDepth
}

// Element says that the next value is a member of the open array.
func (b *Builder) Element() {
	b.grow(0)
	b.members = append(b.members, member{start: len(b.value)})
}

// Key says that the next value is a member of the open object. Of members with one key, the last stays.
func (b *Builder) Key(key string) {
	number, isKnown := b.numbers[key]
	if !isKnown {
		b.grow(len(key))
		if b.numbers == nil {
			b.numbers = map[string]int{}
		}
		number = len(b.keys)
		b.keys, b.numbers[key] = append(b.keys, key), number
		b.keyBytes += len(key)
	}
	b.Element()
	b.members[len(b.members)-1].key = number
}

// Close ends the open container as an Array or an Object.
func (b *Builder) Close(kind Kind) {
	open := b.opened[len(b.opened)-1]
	members := b.members[open.firstMember:]
	b.opened, b.members = b.opened[:len(b.opened)-1], b.members[:open.firstMember]
	if kind == Object {
		members = b.inOrder(members)
	}
	bytes := len(b.value) - open.start
	s := shape{countWidth: 1, offsetWidth: widthOf(bytes)}
	flags, basic, largeFlag := s.offsetWidth-1, basicArray, 1<<2
	if kind == Object {
		s.keyWidth = widthOf(len(b.keys))
		flags, basic, largeFlag = flags|(s.keyWidth-1)<<2, basicObject, 1<<4
	}
	if len(members) > math.MaxUint8 {
		s.countWidth, flags = lengthBytes, flags|largeFlag
	}
	header := appendNumber(append(b.header[:0], byte(flags<<basicBits|basic)), s.countWidth, uint64(len(members)))
	for _, m := range members {
		header = appendNumber(header, s.keyWidth, uint64(m.key))
	}
	for _, m := range members {
		header = appendNumber(header, s.offsetWidth, uint64(m.start-open.start))
	}
	b.header = appendNumber(header, s.offsetWidth, uint64(bytes))
	b.value = slices.Insert(b.value, open.start, b.header...)
}

// inOrder sorts the members of an object by their keys. A value that a later one replaces is wiped.
// Its key and its room stay.
func (b *Builder) inOrder(members []member) []member {
	end := len(b.value)
	for i := len(members) - 1; i >= 0; i-- {
		members[i].end, end = end, members[i].start
	}
	slices.SortStableFunc(members, func(x, y member) int { return strings.Compare(b.keys[x.key], b.keys[y.key]) })
	kept := members[:0]
	for i, m := range members {
		if i+1 < len(members) && members[i+1].key == m.key {
			clear(b.value[m.start:m.end])
		} else {
			kept = append(kept, m)
		}
	}
	return kept
}

// Copy adds a variant.
func (b *Builder) Copy(v Variant) {
	switch kind := v.Kind(); kind {
	case Null:
		b.Null()
	case Array, Object:
		b.Open()
		b.CopyMembers(v)
		b.Close(kind)
	default:
		b.grow(len(v.Value))
		b.value = append(b.value, v.Value[:size(v.Value)]...)
	}
}

// CopyMembers adds the members of an array or an object to an open one of that kind.
func (b *Builder) CopyMembers(v Variant) {
	m := v.Members()
	for i := range m.Count {
		if m.keyWidth > 0 {
			b.Key(m.Key(i))
		} else {
			b.Element()
		}
		b.Copy(m.At(i))
	}
}

// Finish returns the variant, which lives until the next is added, or [ErrTooDeep]. The caller refuses one that is
// too large for offsets of 4 bytes.
func (b *Builder) Finish() (metadata, value []byte, err error) {
	width := widthOf(max(b.keyBytes, len(b.keys)))
	metadata = appendNumber(append(b.metadata[:0], byte(1|(width-1)<<6)), width, uint64(len(b.keys)))
	offset := 0
	for _, key := range b.keys {
		metadata = appendNumber(metadata, width, uint64(offset))
		offset += len(key)
	}
	metadata = appendNumber(metadata, width, uint64(offset))
	for _, key := range b.keys {
		metadata = append(metadata, key...)
	}
	b.metadata, value = metadata, b.value
	if b.tooDeep {
		err = ErrTooDeep
	}
	b.Reset()
	return metadata, value, err
}

// Reset drops what has been added.
func (b *Builder) Reset() {
	// Clearing a map takes as long as it has ever been large.
	const maxReusedKeys = 256
	if len(b.keys) > maxReusedKeys {
		b.numbers = nil
	}
	clear(b.numbers)
	clear(b.keys)
	b.value, b.keys, b.members, b.opened = b.value[:0], b.keys[:0], b.members[:0], b.opened[:0]
	b.keyBytes, b.tooDeep = 0, false
}
