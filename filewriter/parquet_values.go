package filewriter

import (
	"encoding/binary"
	"math"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/format"

	"chevron/fault"
	"chevron/internal/memory"
	"chevron/types"
	"chevron/vector"
)

// storedType returns the type in which two values of a leaf are equal just if their stored bytes are.
// That is not so in their own type: 0.0 equals -0.0, and a month 30 days.
func (l *leaf) storedType() types.Type {
	switch l.physical {
	case format.Boolean, format.ByteArray:
		return l.typ
	case format.FixedLenByteArray:
		return types.Blob
	default:
		return types.BigInt
	}
}

// store returns values that are not NULL in their stored type: as they are, or in out.
func (l *leaf) store(v, out *vector.Vector) (*vector.Vector, error) {
	switch kind := l.typ.Kind; {
	case l.physical == format.Boolean, l.physical == format.ByteArray:
		return v, nil
	case l.physical == format.FixedLenByteArray:
		return out, l.storeFixed(v, out)
	case kind == types.KindDouble:
		vector.Wrap(out, unsafecast.Slice[int64](vector.Values[float64](v)), nil)
	case kind == types.KindFloat:
		words := out.ResetNarrow(v.Len())
		for i, x := range vector.Values[float64](v) {
			words[i] = int64(math.Float32bits(float32(x)))
		}
	case kind == types.KindUBigInt:
		words := out.ResetNarrow(v.Len())
		for i, x := range vector.Values[types.Int128](v) {
			words[i] = int64(x.Lo)
		}
	case kind == types.KindTimestampS:
		words, infinity := out.ResetNarrow(v.Len()), l.typ.Infinity()
		for i, x := range vector.Values[int64](v) {
			if x != infinity && x != -infinity {
				x *= 1000
			}
			words[i] = x
		}
	default:
		vector.Wrap(out, vector.Values[int64](v), nil)
	}
	return out, nil
}

func (l *leaf) storeFixed(v, out *vector.Vector) error {
	values := out.ResetStrings(v.Len())
	room := out.Scratch(v.Len() * l.size)
	for i := range values {
		values[i] = vector.AsString(room[i*l.size:][:l.size])
	}
	if l.typ == types.Duration {
		return l.storeIntervals(vector.Values[types.Interval](v), room)
	}
	least, greatest := types.Decimal(types.MaxPrecision, 0).Range()
	for i, x := range vector.Values[types.Int128](v) {
		var bigEndian [16]byte
		switch {
		case l.typ == types.UUID:
			bigEndian = types.UUIDBytes(x)
		case x.Less(least) || greatest.Less(x):
			return fault.New(fault.Data,
				"Parquet cannot hold %s of column %q, which has over 38 digits; cast it to VARCHAR",
				types.IntegerOf(l.typ, x), l.name())
		default:
			binary.BigEndian.PutUint64(bigEndian[:], uint64(x.Hi))
			binary.BigEndian.PutUint64(bigEndian[8:], x.Lo)
		}
		copy(room[i*l.size:], bigEndian[len(bigEndian)-l.size:])
	}
	return nil
}

func (l *leaf) storeIntervals(values []types.Interval, room []byte) error {
	room = room[:0]
	for _, x := range values {
		millis := x.Micros / 1000
		if x.Months < 0 || x.Days < 0 || millis < 0 || millis > math.MaxUint32 || millis*1000 != x.Micros {
			return fault.New(fault.Data, "Parquet cannot hold the interval '%s' of column %q: its intervals have no "+
				"negative part, no fraction of a millisecond and at most 1,193 hours; "+
				"cast it to VARCHAR, or use epoch()",
				types.ValueOf(l.typ, x), l.name())
		}
		for _, part := range [...]uint32{uint32(x.Months), uint32(x.Days), uint32(millis)} {
			room = binary.LittleEndian.AppendUint32(room, part)
		}
	}
	return nil
}

const lengthSize = 4

// appendPlain adds stored values to a buffer in the PLAIN encoding, except that a BOOLEAN takes a byte.
func (l *leaf) appendPlain(account *memory.Account, buffer *[]byte, stored *vector.Vector) {
	switch {
	case l.physical == format.Boolean:
		copy(extend(account, buffer, stored.Len()), unsafecast.Slice[byte](vector.Values[bool](stored)))
	case l.physical == format.ByteArray:
		values, size := vector.Values[string](stored), 0
		for _, x := range values {
			size += lengthSize + len(x)
		}
		room := extend(account, buffer, size)
		for _, x := range values {
			binary.LittleEndian.PutUint32(room, uint32(len(x)))
			room = room[lengthSize+copy(room[lengthSize:], x):]
		}
	case l.physical == format.FixedLenByteArray:
		room := extend(account, buffer, stored.Len()*l.size)
		for i, x := range vector.Values[string](stored) {
			copy(room[i*l.size:], x)
		}
	case l.size == 8:
		copy(extend(account, buffer, stored.Len()*8), unsafecast.Slice[byte](vector.Values[int64](stored)))
	default:
		room := extend(account, buffer, stored.Len()*4)
		for i, x := range vector.Values[int64](stored) {
			binary.LittleEndian.PutUint32(room[4*i:], uint32(x))
		}
	}
}

// packFlags packs bytes that are 0 or 1 into bits, in place.
func packFlags(flags []byte) []byte {
	for at := 0; at < len(flags); at += 8 {
		var octet byte
		for i, flag := range flags[at:min(at+8, len(flags))] {
			octet |= flag << i
		}
		flags[at/8] = octet
	}
	return flags[:(len(flags)+7)/8]
}
