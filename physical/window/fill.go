package window

import (
	"math"

	"chevron/internal/memory"
	"chevron/physical/exec"
	"chevron/types"
	"chevron/vector"
)

// filler is one worker's computer of fill. It reads a missing value off the line through two rows that have one: the
// nearest on either side or, at an end of the partition, the two nearest on one side.
type filler struct {
	*sortedRows
	// known numbers the rows that have both a value and a key.
	known        eligible
	values, keys numbers
}

// numbers is a column of numbers or times.
type numbers struct {
	*vector.Vector
	floats []float64
	narrow []int64
	wide   []types.Int128
}

func numbersOf(v *vector.Vector) numbers {
	n := numbers{Vector: v}
	switch {
	case v.HoldsInt64s():
		n.narrow, _ = v.Int64s()
	case v.Type().Layout() == types.Float:
		n.floats = vector.Values[float64](v)
	default:
		n.wide = vector.Values[types.Int128](v)
	}
	return n
}

func (n numbers) exact(row int) types.Int128 {
	if n.wide != nil {
		return n.wide[row]
	}
	return types.Int128Of(n.narrow[row])
}

func (n numbers) isFinite(row int) bool {
	switch t := n.Type(); {
	case n.IsNull(row):
		return false
	case n.floats != nil:
		return math.Abs(n.floats[row]) <= math.MaxFloat64
	case t == types.Date || t.IsTimestamp():
		return t.IsFinite(n.narrow[row])
	}
	return true
}

// distance returns the number in one row less that in another.
func (n numbers) distance(to, from int) float64 {
	if n.floats != nil {
		return n.floats[to] - n.floats[from]
	}
	if difference, fits := n.exact(to).SubChecked(n.exact(from)); fits {
		return difference.Float64()
	}
	return n.exact(to).Float64() - n.exact(from).Float64()
}

func (s *sortedRows) prepareFill(call *Call) (func() computer, error) {
	newFiller := func(known eligible) *filler {
		return &filler{s, known, numbersOf(s.whole(call.Args[0])), numbersOf(s.whole(call.Args[1]))}
	}
	unknown, err := memory.Alloc[bool](s.account, s.Rows)
	if err != nil {
		return nil, err
	}
	err = s.query.Loop(s.Rows, func(from, to int) {
		f := newFiller(eligible{})
		for row := from; row < to; row++ {
			unknown[row] = !f.values.isFinite(row) || !f.keys.isFinite(row)
		}
	})
	if err != nil {
		return nil, err
	}
	known, err := s.newEligible(unknown)
	if err == nil {
		err = known.list(s)
	}
	return func() computer { return newFiller(known).compute }, err
}

func (f *filler) compute(_ *exec.Worker, from, to int, out *vector.Vector) error {
	out.Reset(to - from)
	for row := from; row < to; row++ {
		first, second, found := row, row, !f.values.IsNull(row)
		if !found && f.keys.isFinite(row) {
			first, second, found = f.neighbours(row)
		}
		if !found || !f.set(out, row-from, first, second, f.position(row, first, second)) {
			out.SetNull(row - from)
		}
	}
	return nil
}

// neighbours returns the two rows to draw the line through, in order. They are the same if the partition has only one.
func (f *filler) neighbours(row int) (first, second int, found bool) {
	start, end := f.partitions.around(row)
	known := rowRange{start, end}
	before, count := f.known.countWithin(rowRange{start, row}), f.known.countWithin(known)
	n := max(min(before, count-1), 1)
	first, found = f.known.nth(known, n)
	second, _ = f.known.nth(known, min(n+1, max(count, 1)))
	return first, second, found
}

// position returns where a row's key lies: at 0 for that of the first row, and at 1 for that of the second.
func (f *filler) position(row, first, second int) float64 {
	if first == second || f.keys.distance(second, first) == 0 {
		return 0
	}
	return f.keys.distance(row, first) / f.keys.distance(second, first)
}

// set writes the value at a position of the line through two rows, and reports whether the type has it.
// As in DuckDB, an integer between the two is truncated and one beyond them is rounded.
func (f *filler) set(out *vector.Vector, at, first, second int, position float64) bool {
	t := out.Type()
	if floats := f.values.floats; floats != nil {
		x := floats[first]
		if position != 0 {
			x = t.RoundFloat(float64(x*(1-position)) + float64(floats[second]*position))
		}
		vector.Values[float64](out)[at] = x
		return true
	}
	base, rise := f.values.exact(first), f.values.distance(second, first)*position
	switch {
	case position < 0 || position > 1:
		rise = math.RoundToEven(rise)
	case t.Layout() == types.Wide: // whose base a double may not hold
		rise = math.Trunc(rise)
	case base.Float64()+rise >= 0:
		rise = math.Floor(rise)
	default:
		rise = math.Ceil(rise)
	}
	offset, isInRange := types.Int128OfFloat(rise)
	x, fits := base.AddChecked(offset)
	if t.Layout() == types.Wide {
		vector.Values[types.Int128](out)[at] = x
	} else {
		vector.Values[int64](out)[at] = int64(x.Lo)
	}
	return position == 0 || isInRange && fits && isValueOf(t, x)
}

func isValueOf(t types.Type, x types.Int128) bool {
	switch {
	case !x.Within(t.Range()):
		return false
	case t == types.Time:
		return x.Lo <= types.MicrosPerDay
	case t == types.Date || t.IsTimestamp():
		return t.IsFinite(int64(x.Lo))
	}
	return true
}
