package simd

import (
	"math"
	"slices"
	"strings"
	"testing"
	"unsafe"
)

func (t trial) int64s() []int64 {
	values := make([]int64, t.n)
	for i := range values {
		values[i] = pick(t, math.MinInt64, math.MaxInt64, t.Int64N(5)-2, t.Int64N(5)-2, int64(t.Uint64()))
	}
	return values
}

func checkCombine[T quadword](t trial, op Operator, xs, ys []T, want func(x, y T) T) {
	var operands [2]Operand[T]
	for side, values := range [][]T{xs, ys} {
		operands[side].Set(values)
		if t.n > 0 && t.IntN(3) == 0 {
			operands[side].Repeat(values[0])
			for i := range values {
				values[i] = values[0]
			}
		}
	}
	results := make([]T, t.n)
	Combine(op, results, &operands[0], &operands[1])
	for i, got := range results {
		if want := want(xs[i], ys[i]); got != want && !math.IsNaN(float64(got)+float64(want)) {
			t.Fatalf("operator %d gives %v for %v and %v, want %v", op, got, xs[i], ys[i], want)
		}
	}
}

func TestCombine(t *testing.T) {
	trials(t, func(t trial) {
		floats := func() []float64 {
			values := make([]float64, t.n)
			for i := range values {
				values[i] = t.NormFloat64()
			}
			return values
		}
		checkCombine(t, AddInts, t.int64s(), t.int64s(), func(x, y int64) int64 { return x + y })
		checkCombine(t, SubtractInts, t.int64s(), t.int64s(), func(x, y int64) int64 { return x - y })
		checkCombine(t, MultiplyInts, t.int64s(), t.int64s(), func(x, y int64) int64 { return x * y })
		checkCombine(t, AddFloats, floats(), floats(), func(x, y float64) float64 { return x + y })
		checkCombine(t, SubtractFloats, floats(), floats(), func(x, y float64) float64 { return x - y })
		checkCombine(t, MultiplyFloats, floats(), floats(), func(x, y float64) float64 { return x * y })
		checkCombine(t, DivideFloats, floats(), floats(), func(x, y float64) float64 { return x / y })
	})
}

func TestToFloats(t *testing.T) {
	trials(t, func(t trial) {
		edges := []int64{0, 1, -1, MaxSmallInteger, -MaxSmallInteger}
		values, got := t.int64s(), make([]float64, t.n)
		for i := range values {
			if values[i] %= MaxSmallInteger; i%3 == 0 {
				values[i] = edges[t.IntN(len(edges))]
			}
		}
		ToFloats(got, values)
		for i, x := range values {
			if math.Float64bits(got[i]) != math.Float64bits(float64(x)) {
				t.Fatalf("%d became %v", x, got[i])
			}
		}
	})
}

func TestPackAndCompare(t *testing.T) {
	trials(t, func(t trial) {
		xs, ys := t.int64s(), t.int64s()
		first, second, shift := pick(t, true, false), pick(t, true, false), t.UintN(64)
		flags, packed := make([]bool, t.n), make([]uint64, t.n)
		copy(packed, As[uint64](Of(ys)))
		Compare(flags, xs, ys, first, second)
		Pack(packed, xs, -7, shift, first)
		for i, x := range xs {
			if want := (first && x < ys[i] || !first && x == ys[i]) != second; flags[i] != want {
				t.Fatalf("comparing %d with %d gives %v", x, ys[i], flags[i])
			}
			if want := uint64(ys[i])*bit(first) | uint64(x+7)<<shift; packed[i] != want {
				t.Fatalf("packing %d gives %x, want %x", x, packed[i], want)
			}
		}
	})
}

func TestScreenKeepsEveryMatch(t *testing.T) {
	trials(t, func(t trial) {
		word := func(n int) (text string) {
			for range n {
				text += pick(t, "a", "b", "A", "c", "\x00", " ")
			}
			return text
		}
		needle, ignoreCase := word(1+t.IntN(4)), pick(t, true, false)
		texts, flags := make([]string, min(t.n, 20)), make([]bool, t.n)
		for i := range texts {
			texts[i] = strings.Repeat("z", pick(t, 0, 60, 300)) + word(t.IntN(9))
		}
		Screen(flags, texts, needle, ignoreCase)
		for i, text := range texts {
			contains := strings.Contains(text, needle) ||
				ignoreCase && strings.Contains(strings.ToLower(text), strings.ToLower(needle))
			// A kernel may let a short text through, or one that ends near the end of a page.
			end := uintptr(unsafe.Pointer(unsafe.StringData(text))) + uintptr(len(text)) - 1
			exact := !ignoreCase && len(needle) <= 3 && len(text) >= 8+len(needle) && end%4096 < 4096-Group
			if flags[i] != contains && (contains || exact) {
				t.Fatalf("screening %q for %q gives %v", text, needle, flags[i])
			}
		}
	})
}

func TestWhere(t *testing.T) {
	trials(t, func(t trial) {
		flags, mask, wanted := make([]bool, t.n), t.mask(t.n), pick(t, true, false)
		var want []uint32
		for i := range flags {
			flags[i] = has(mask, uint64(i))
			if flags[i] == wanted {
				want = append(want, uint32(i))
			}
		}
		if got := Where(make([]uint32, RoomForWhere(t.n)), flags, wanted); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestSumGroups(t *testing.T) {
	trials(t, func(t trial) {
		count, groups, values := 1+t.IntN(FewGroups), make([]uint32, t.n), make([]int64, t.n)
		var sums, rows [FewGroups]int64
		for i := range groups {
			groups[i], values[i] = uint32(t.IntN(count)), int64(t.Uint64())
			sums[groups[i]] += values[i]
			rows[groups[i]]++
		}
		if SumGroups(count, groups, values) != sums || SumGroups(count, groups, nil) != rows {
			t.Fatalf("%d rows in %d groups have other sums or counts", t.n, count)
		}
	})
}

func TestJoin(t *testing.T) {
	trials(t, func(t trial) {
		texts, skip, ends := make([]string, min(t.n, 30)), pick(t, nil, make([]bool, t.n)), make([]int32, t.n)
		want, wantEnds := "<", make([]int32, t.n)
		for i := range texts {
			texts[i] = string(t.array(pick(t, 0, 1, 9, 63, 64, 65, 200), 1).bytes)
			if skip != nil {
				skip[i] = t.IntN(3) == 0
			}
			if skip == nil || !skip[i] {
				want += texts[i]
			}
			wantEnds[i] = int32(len(want))
		}
		end := Ends(ends, 1, texts, skip)
		got := []byte(strings.Repeat("<", end+Group))
		Join(got[1:end], texts, skip)
		if string(got) != want+strings.Repeat("<", Group) || !slices.Equal(ends, wantEnds) {
			t.Fatalf("joined %q, want %q", got, want)
		}
	})
}

func TestEqualTexts(t *testing.T) {
	trials(t, func(t trial) {
		n, opposite := min(t.n, 30), pick(t, true, false)
		xs, ys, flags := make([]string, n), make([]string, n), make([]bool, n)
		for i := range xs {
			text := append(t.array(pick(t, 0, 1, 9, 63, 64, 65, 200), 1).bytes, 0)
			xs[i] = string(text[:len(text)-1])
			text[t.IntN(len(text))] ^= pick[byte](t, 0, 1)
			ys[i] = string(text[:len(text)-pick(t, 0, 1, 1, 1)])
		}
		EqualTexts(flags, xs, ys, opposite)
		for i, flag := range flags {
			if flag != (xs[i] == ys[i] != opposite) {
				t.Fatalf("comparing %q with %q gives %v", xs[i], ys[i], flag)
			}
		}
	})
}
