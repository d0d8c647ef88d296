package join

import (
	"math"
	"math/bits"

	"chevron/internal/simd"
	"chevron/types"
	"chevron/vector"
)

// noCode is the code of a key that can match nothing.
const noCode = math.MaxUint64

// coding turns the keys of either side into codes, which are equal for equal keys.
type coding struct {
	nullsMatch []bool
	// exact says that codes are equal only for equal keys. Each key is then a
	// digit: its distance from the build side's least, or one past the greatest for NULL.
	exact  bool
	digits []digit
	// size is one more than the greatest exact code.
	size uint64
}

type digit struct {
	vector.Bounds
	weight uint64
}

func newCoding(keys []*vector.Store, nullsMatch []bool) *coding {
	c := &coding{nullsMatch: nullsMatch, size: 1}
	for i, key := range keys {
		_, bounds, ok := key.Int64s()
		if bounds.IsEmpty() {
			bounds = vector.Bounds{}
		}
		over, size := bits.Mul64(c.size, bounds.Width()+1+uint64(vector.Bit(nullsMatch[i])))
		if !ok || bounds.Width() >= math.MaxInt64 || over != 0 || size > math.MaxInt64 {
			return &coding{nullsMatch: nullsMatch}
		}
		c.digits, c.size = append(c.digits, digit{bounds, c.size}), size
	}
	c.exact = true
	return c
}

// coder applies a coding for one goroutine.
type coder struct {
	*coding
	hasher vector.Hasher
	codes  []uint64
	narrow []int64
}

// encode returns a code for each of n rows. They live until the next call.
func (c *coder) encode(keys []*vector.Vector, n int) []uint64 {
	if !c.exact {
		hashes := c.hasher.Hash(keys, n)
		for i := range hashes {
			hashes[i] >>= 1
		}
		for k, key := range keys {
			if !c.nullsMatch[k] {
				reject(hashes, key.Nulls())
			}
		}
		return hashes
	}
	codes := vector.Sized(&c.codes, n)
	if len(keys) == 1 && !keys[0].MayHaveNulls() && !c.nullsMatch[0] {
		// Whatever lies outside the bounds wraps to a distance that no build row has.
		simd.Pack(codes, c.int64s(keys[0], c.digits[0].Bounds), c.digits[0].Min, 0, false)
		return codes
	}
	clear(codes)
	for k, key := range keys {
		c.addDigit(codes, k, key)
	}
	return codes
}

func reject(codes []uint64, nulls []bool) {
	for i, null := range nulls {
		codes[i] |= -uint64(vector.Bit(null))
	}
}

// addDigit keeps noCode sticky: a valid code has its top bit clear.
func (c *coder) addDigit(codes []uint64, k int, key *vector.Vector) {
	d, values, nulls := c.digits[k], c.int64s(key, c.digits[k].Bounds), key.Nulls()
	width := d.Width()
	if nulls != nil && c.nullsMatch[k] {
		for i, x := range values[:len(codes)] {
			distance, invalid := uint64(x-d.Min), codes[i]>>63
			if nulls[i] {
				distance = width + 1
			} else if distance > width {
				invalid = 1
			}
			codes[i] = (codes[i] + distance*d.weight) | -invalid
		}
		return
	}
	for i, x := range values[:len(codes)] {
		distance := uint64(x - d.Min)
		codes[i] = (codes[i] + distance*d.weight) | -(uint64(vector.Bit(distance > width)) | codes[i]>>63)
	}
	reject(codes, nulls)
}

// int64s returns a key's values, with one outside the bounds in place of any that needs 128 bits.
func (c *coder) int64s(key *vector.Vector, bounds vector.Bounds) []int64 {
	if values, ok := key.Int64s(); ok {
		return values
	}
	values := vector.Sized(&c.narrow, key.Len())
	for i, wide := range vector.Values[types.Int128](key) {
		x, fits := wide.Int64()
		if !fits {
			x = bounds.Min - 1
		}
		values[i] = x
	}
	return values
}
