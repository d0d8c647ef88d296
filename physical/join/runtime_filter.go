package join

import (
	"slices"

	"chevron/catalog"
	"chevron/internal/simd"
	"chevron/logical"
	"chevron/physical/exec"
	"chevron/types"
	"chevron/vector"
)

// runtimeFilter makes the filter that a summary asks for: a range for an ordering, an exact bitmap
// for integer columns that allow it, and otherwise a Bloom filter.
func (t *table) runtimeFilter(q *exec.Query, s Summary) (*catalog.Filter, error) {
	keys := t.Project(s.Columns)
	if s.Op != logical.Equal {
		return rangeFilter(q, keys.Columns[0], s.Op)
	}
	c := newCoding(keys.Columns, make([]bool, len(keys.Columns)))
	set, err := t.setOf(q, c, s)
	if err != nil {
		return nil, err
	}
	filter := &catalog.Filter{Optional: true, New: func() catalog.Predicate { return membership(c, set) }}
	if len(keys.Columns) > 1 {
		return filter, nil
	}
	key := keys.Columns[0]
	if bitmap, ok := set.(*bitmapIndex); ok && key.Type().Layout() == types.Int {
		filter.Members = &catalog.Bitmap{Min: c.fields[0].bounds.Min, Words: bitmap.words[:len(bitmap.words)-1]}
		filter.New = func() catalog.Predicate { return bitmapMembership(filter.Members) }
		// Keys with no gap, such as the days of a year, are a range, which takes whole blocks of rows untested.
		filter.Exact = t.Rows > 0 && c.size <= uint64(t.Rows) && c.size == uint64(simd.Count(bitmap.words))
	}
	// The range of integers is known already. That of many other values costs much and seldom prunes.
	if c.exact || t.Rows <= q.Thresholds.Of(maxDictionaryRows) {
		filter.Within, err = rangeOf(q, key)
	}
	return filter, err
}

// rangeFilter passes the values that compare by op with at least one of a store's.
func rangeFilter(q *exec.Query, store *vector.Store, op logical.CompareOp) (*catalog.Filter, error) {
	within, err := rangeOf(q, store)
	if err != nil {
		return nil, err
	}
	if op == logical.Less || op == logical.LessEqual {
		within = &catalog.Range{Hi: within.Hi, HiOpen: op == logical.Less}
	} else {
		within = &catalog.Range{Lo: within.Lo, LoOpen: op == logical.Greater}
	}
	newPredicate := func() catalog.Predicate { return q.RangePredicate(store.Type(), within) }
	return &catalog.Filter{Optional: true, Within: within, Exact: true, New: newPredicate}, nil
}

// testedRowsPerBuildRow is how many rows must be tested against a filter to save, by a bitmap in place of a Bloom
// filter, the time that one more build row's share of a bitmap takes to clear.
const testedRowsPerBuildRow = 64

// setOf returns an index that finds at least the codes of a summary's columns, and tells nothing of rows.
func (t *table) setOf(q *exec.Query, c *coding, s Summary) (index, error) {
	hasSameCodes := slices.Equal(s.Columns, t.keyColumns) && !slices.Contains(t.coding.nullsMatch, true)
	if own, ok := t.index.(*bitmapIndex); ok && hasSameCodes {
		return &bitmapIndex{words: own.words}, nil
	}
	b := &builder{query: q, account: t.account, keys: t.Project(s.Columns), coding: c, need: needPresence}
	if b.suitsBitmap(t.Rows + int(s.Tested/testedRowsPerBuildRow)) {
		return b.buildBitmapIndex()
	}
	return b.buildBloom()
}

// membership returns the predicate that passes the keys in a set whose heads are 0 or 1.
func membership(c *coding, set index) catalog.Predicate {
	keys := coder{coding: c}
	var found []uint32
	return func(batch *vector.Batch) ([]uint32, error) {
		set.find(keys.encode(batch.Columns, batch.Rows), vector.Sized(&found, batch.Rows))
		n := 0
		for row, present := range found {
			found[n] = uint32(row)
			n += int(present)
		}
		return found[:n], nil
	}
}

// bitmapMembership is [membership] for one column of integers, which it tests with vector instructions.
func bitmapMembership(members *catalog.Bitmap) catalog.Predicate {
	var mask []uint64
	var found []uint32
	return func(batch *vector.Batch) ([]uint32, error) {
		keys := batch.Columns[0]
		simd.SetAll(vector.Sized(&mask, simd.Words(batch.Rows)), batch.Rows)
		simd.KeepMembers(mask, simd.Of(vector.Values[int64](keys)), members.Words, uint64(-members.Min))
		rows := simd.Positions(vector.Sized(&found, batch.Rows+simd.Group), mask, 0)
		if nulls := keys.Nulls(); nulls != nil {
			rows = slices.DeleteFunc(rows, func(row uint32) bool { return nulls[row] })
		}
		return rows, nil
	}
}

// rangeOf returns a range that has all values of a store but NULL. For no values it has no ends.
func rangeOf(q *exec.Query, store *vector.Store) (*catalog.Range, error) {
	if _, bounds, ok := store.Int64s(); ok && !bounds.IsEmpty() {
		valueOf := func(x int64) types.Value { return types.IntegerOf(store.Type(), types.Int128Of(x)) }
		return &catalog.Range{Lo: valueOf(bounds.Min), Hi: valueOf(bounds.Max)}, nil
	}
	type finder struct {
		values *vector.Vector
		found  catalog.Range
	}
	finders := exec.NewLocal(q, func() *finder { return &finder{values: vector.New(store.Type())} })
	err := q.Ranges(store.Len(), func(w *exec.Worker, from, to int) error {
		f := finders.Of(w)
		store.Slice(f.values, from, to)
		widen(&f.found, extremesOf(f.values))
		return nil
	})
	whole := &catalog.Range{}
	for _, f := range finders.All() {
		widen(whole, f.found)
	}
	return whole, err
}

func extremesOf(values *vector.Vector) catalog.Range {
	lo, hi := -1, -1
	for row := range values.Len() {
		if values.IsNull(row) {
			continue
		}
		if lo < 0 || vector.Compare(values, row, values, lo) < 0 {
			lo = row
		}
		if hi < 0 || vector.Compare(values, row, values, hi) > 0 {
			hi = row
		}
	}
	if lo < 0 {
		return catalog.Range{}
	}
	return catalog.Range{Lo: values.Value(lo), Hi: values.Value(hi)}
}

// widen makes r enclose another range. One with no ends stands for no values.
func widen(r *catalog.Range, other catalog.Range) {
	if other.Lo.IsNull() {
		return
	}
	if r.Lo.IsNull() || other.Lo.Compare(r.Lo) < 0 {
		r.Lo = other.Lo
	}
	if r.Hi.IsNull() || other.Hi.Compare(r.Hi) > 0 {
		r.Hi = other.Hi
	}
}
