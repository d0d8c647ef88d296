package schema

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"

	"github.com/parquet-go/parquet-go/format"
	"github.com/x448/float16"

	"chevron/fault"
	"chevron/internal/memory"
	"chevron/internal/simd"
	"chevron/types"
)

// PrefixSize is the size of the length that comes before each string in Parquet's PLAIN encoding.
const PrefixSize = 4

// Values is a run of values of a leaf, none of them NULL, in the terms of its SQL type.
type Values struct {
	// Lanes holds anything but strings: booleans and integers as int32, int64 or, only
	// if some do not fit that, [types.Int128]; float64, or float32 if [Node.HoldsSingles];
	// or [types.Interval].
	Lanes simd.Array
	// Text holds strings in the PLAIN encoding. Starts says where the prefix of each is, and then where the last ends.
	Text   []byte
	Starts []uint32
}

// Len returns the number of values.
func (v *Values) Len() int { return max(v.Lanes.Len(), len(v.Starts)-1) }

// At returns string i.
func (v *Values) At(i int) []byte { return v.Text[v.Starts[i]+PrefixSize : v.Starts[i+1]] }

// MinMax returns the least and the greatest of some lanes of int32s or int64s.
func MinMax(lanes simd.Array) (lo, hi int64) {
	if lanes.Width() == 4 {
		return simd.MinMaxInt32(simd.As[int32](lanes))
	}
	return simd.MinMax(lanes)
}

// CheckRange fails unless the leaf's type, which may be narrower than its physical one, has all of lo to hi.
func (n *Node) CheckRange(lo, hi int64) error {
	least, greatest := n.Type.Range()
	if n.Type == types.Time {
		least, greatest = types.Int128{}, types.Int128Of(types.MicrosPerDay)
	}
	for _, x := range [...]int64{lo, hi} {
		if lo <= hi && !types.Int128Of(x).Within(least, greatest) {
			return fault.New(fault.Data,
				"the stored value %d is out of the range of %s; write the column as a wider type", x, n.Type)
		}
	}
	return nil
}

// ErrShort is the error for encoded values that end too soon.
var ErrShort = errors.New("a page has fewer values than it declares")

// Decode returns the first count values of plain, which is in the PLAIN encoding.
// They lie in plain itself where they can, and otherwise in memory of the account.
func (n *Node) Decode(account *memory.Account, plain []byte, count int) (Values, error) {
	values, err := n.decode(account, plain, count)
	if err != nil || n.julian == nil {
		return values, err
	}
	return n.toGregorian(account, values)
}

func (n *Node) decode(account *memory.Account, plain []byte, count int) (Values, error) {
	var stored Values
	switch {
	case n.Physical == format.ByteArray:
		var err error
		stored, err = findStrings(account, plain, count, n.isText())
		if err != nil {
			return Values{}, err
		}
	case len(plain) < count*n.Length || n.storage == bitPacked && len(plain)*8 < count:
		return Values{}, ErrShort
	}
	at := func(i int) []byte {
		if n.Physical == format.ByteArray {
			return stored.At(i)
		}
		return plain[i*n.Length:][:n.Length]
	}
	switch n.storage {
	case asStored:
		switch n.Physical {
		case format.ByteArray:
			return stored, nil
		case format.FixedLenByteArray:
			return n.prefixed(account, plain, count)
		}
		return Values{Lanes: simd.Over(plain[:count*n.Length], n.Length)}, nil
	case bitPacked:
		values, err := memory.Alloc[int32](account, count)
		for i := range values {
			// Value i is bit i % 8 of byte i / 8.
			values[i] = int32(plain[i>>3] >> (i & 7) & 1)
		}
		return Values{Lanes: simd.Of(values)}, err
	case unsigned:
		if n.Physical == format.Int32 {
			return widened[int64, uint32](account, plain, count)
		}
		return integers(account, count, func(i int) types.Int128 {
			return types.Int128{Lo: binary.LittleEndian.Uint64(plain[8*i:])}
		})
	case ticks:
		return n.fromTicks(account, plain, count)
	case elapsed:
		return n.fromElapsed(account, plain, count)
	case months:
		counts := simd.As[int32](simd.Over(plain, 4))
		return mapped(account, count, func(i int) types.Interval { return types.Interval{Months: counts[i]} })
	case int96:
		return mapped(account, count, func(i int) int64 { return int96Microseconds(plain[12*i:]) })
	case single:
		if n.HoldsSingles() {
			return Values{Lanes: simd.Over(plain[:count*n.Length], n.Length)}, nil
		}
		return widened[float64, float32](account, plain, count)
	case half:
		halves := simd.As[float16.Float16](simd.Over(plain, 2))
		return mapped(account, count, func(i int) float64 { return float64(halves[i].Float32()) })
	case bigEndian:
		return n.decimals(account, plain, count, at)
	case longDecimal:
		return mapped(account, count, func(i int) float64 { return nearestDouble(at(i), n.scale) })
	case uuid:
		return integers(account, count, func(i int) types.Int128 {
			x, _ := fromBigEndian(at(i))
			// Flipping the top bit makes the signed order of the numbers that of the bytes.
			return types.Int128{Lo: x.Lo, Hi: x.Hi ^ math.MinInt64}
		})
	}
	parts := simd.As[uint32](simd.Over(plain, 4))
	return mapped(account, count, func(i int) types.Interval {
		return types.Interval{Months: int32(parts[3*i]), Days: int32(parts[3*i+1]), Micros: int64(parts[3*i+2]) * 1000}
	})
}

// HoldsSingles reports whether a leaf's values are decoded as float32s, which the FLOATs in a list are.
func (n *Node) HoldsSingles() bool { return n.storage == single && n.Repetition > 0 }

func (n *Node) isText() bool { return n.Type == types.Varchar || n.Type == types.JSON }

func mapped[T any](account *memory.Account, count int, value func(i int) T) (Values, error) {
	values, err := memory.Alloc[T](account, count)
	for i := range values {
		values[i] = value(i)
	}
	return Values{Lanes: simd.Of(values)}, err
}

func widened[To int64 | float64, From int32 | uint32 | float32](
	account *memory.Account, plain []byte, count int,
) (Values, error) {
	values, err := memory.Alloc[To](account, count)
	for i, x := range simd.As[From](simd.Of(plain))[:len(values)] {
		values[i] = To(x)
	}
	return Values{Lanes: simd.Of(values)}, err
}

// integers is [mapped] that returns int64s if all fit.
func integers(account *memory.Account, count int, value func(i int) types.Int128) (Values, error) {
	values, err := memory.Alloc[int64](account, count)
	for i := range values {
		var fits bool
		values[i], fits = value(i).Int64()
		if !fits {
			memory.Free(account, values)
			return mapped(account, count, value)
		}
	}
	return Values{Lanes: simd.Of(values)}, err
}

// prefixed returns fixed-length strings in the form of any others.
func (n *Node) prefixed(account *memory.Account, plain []byte, count int) (Values, error) {
	size := count * (PrefixSize + n.Length)
	if err := CheckTextSize(size); err != nil {
		return Values{}, err
	}
	text, err := memory.Alloc[byte](account, size)
	if err != nil {
		return Values{}, err
	}
	text = text[:0]
	for i := range count {
		text = append(binary.LittleEndian.AppendUint32(text, uint32(n.Length)), plain[i*n.Length:][:n.Length]...)
	}
	return findStrings(account, text, count, n.isText())
}

// CheckTextSize refuses more bytes of strings than [Values.Starts] can count.
func CheckTextSize(size int) error {
	if size > math.MaxUint32 {
		return fault.New(fault.Exhausted,
			"neighbouring strings take more than 4 GiB; write the file with smaller row groups")
	}
	return nil
}

func (n *Node) decimals(account *memory.Account, plain []byte, count int, at func(i int) []byte) (Values, error) {
	if 0 < n.Length && n.Length <= 8 {
		values, err := memory.Alloc[int64](account, count)
		simd.BigEndian(values, plain, n.Length)
		return Values{Lanes: simd.Of(values)}, err
	}
	allFit := true
	values, err := integers(account, count, func(i int) types.Int128 {
		x, fits := fromBigEndian(at(i))
		allFit = allFit && fits
		return x
	})
	if err == nil && (!allFit || values.Lanes.Width() > 8 && n.Type.Layout() != types.Wide) {
		err = fmt.Errorf("a value is too large for %s", n.Type)
	}
	return values, err
}

// fromBigEndian reads a two's-complement integer of any length, and reports whether it fits.
func fromBigEndian(stored []byte) (x types.Int128, fits bool) {
	switch size := len(stored); {
	case size == 0:
		return x, true
	case size < 8:
		small := int64(int8(stored[0]))
		for _, b := range stored[1:] {
			small = small<<8 | int64(b)
		}
		return types.Int128Of(small), true
	case size == 8:
		return types.Int128Of(int64(binary.BigEndian.Uint64(stored))), true
	case size <= 16:
		// The high half is the first size-8 bytes, with their sign: the shift drops the bytes of the low half.
		high := int64(binary.BigEndian.Uint64(stored)) >> (128 - 8*size)
		return types.Int128{Lo: binary.BigEndian.Uint64(stored[size-8:]), Hi: high}, true
	}
	x, fits = fromBigEndian(stored[len(stored)-16:])
	// The bytes before the last 16 must only repeat the sign.
	for _, b := range stored[:len(stored)-16] {
		fits = fits && b == byte(x.Hi>>63)
	}
	return x, fits
}

// nearestDouble converts a decimal of any length, stored as big-endian two's complement.
func nearestDouble(stored []byte, scale int) float64 {
	digits := new(big.Int).SetBytes(stored)
	if len(stored) > 0 && int8(stored[0]) < 0 {
		digits.Sub(digits, new(big.Int).Lsh(big.NewInt(1), uint(8*len(stored))))
	}
	// The only error is that of a number out of range, which gives an infinity.
	nearest, _ := strconv.ParseFloat(digits.String()+"e"+strconv.Itoa(-scale), 64)
	return nearest
}
