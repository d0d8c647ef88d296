package aggregate

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sort"

	"chevron/fault"
	"chevron/function"
	"chevron/internal/memory"
	"chevron/types"
	"chevron/vector"
)

var frequencies = []function.Definition{
	{
		Name:          "mode",
		Usage:         "mode(x)",
		Summary:       "The most frequent value; of several, the first to come.",
		BindAggregate: bindMode,
	},
	{
		Name: "approx_top_k", Usage: "approx_top_k(x, n)", BindAggregate: bindTop,
		Summary: "A list of the n most frequent values. Past 32,768 distinct values, counts that differ by less " +
			"than one in 32,768 rows may be ranked either way.",
	},
	{Name: "entropy", Usage: "entropy(x)", Summary: "The entropy of the values, in bits.", BindAggregate: bindEntropy},
	{
		Name: "histogram", Usage: "histogram(x[, bins])", BindAggregate: bindHistogram,
		Summary: "A map from each value to its count or, given a list of upper bounds, " +
			"from each bound to the count in its bin.",
	},
	{
		Name:          "histogram_exact",
		Usage:         "histogram_exact(x, values)",
		Summary:       "A map from each of the listed values to its count.",
		BindAggregate: func(call *function.Call) (*function.Aggregate, error) { return bindBins(call, true) },
	},
	{
		Name: "is_histogram_other_bin", Usage: "is_histogram_other_bin(key)", Bind: bindIsOtherBin,
		Summary: "Whether a key of a histogram is the one that counts the values outside all bins.",
	},
}

// counted returns the collection of the distinct values of a type.
func counted(t types.Type, newFinisher func(*memory.Account) finisher) collection {
	return collection{columns: []types.Type{t}, required: 1, distinct: 1, newFinisher: newFinisher}
}

func bindMode(call *function.Call) (*function.Aggregate, error) {
	t, err := valueType(call, 1, 1)
	fn := counted(t, func(*memory.Account) finisher {
		var rows []uint32
		return func(_ context.Context, groups *arranged, out *vector.Vector) error {
			rows = rows[:0]
			for _, r := range groups.ranges {
				best := 0
				if counts := groups.counts[r.Offset:][:r.Length]; len(counts) > 0 {
					best = int(r.Offset) + slices.Index(counts, slices.Max(counts))
				}
				rows = append(rows, uint32(best))
			}
			out.Gather(groups.columns[0], rows)
			return nil
		}
	}).aggregate(t, ofValues|function.NeedsOrder, t)
	fn.MostFrequent = true
	return fn, err
}

func bindTop(call *function.Call) (*function.Aggregate, error) {
	t, err := valueType(call, 2, 2)
	if err != nil {
		return nil, err
	}
	n, err := listLength(call)
	fn := counted(t, func(*memory.Account) finisher {
		var rows []uint32
		return func(_ context.Context, groups *arranged, out *vector.Vector) error {
			byCount := func(i, j uint32) int { return cmp.Compare(groups.counts[j], groups.counts[i]) }
			groups.list(out, bestOfRanges(&rows, groups.ranges, n, byCount))
			return nil
		}
	}).aggregate(types.List(t), ofValues, paramsOf(call)...)
	countApproximately(fn, max(minCounters, countersPerListed*n))
	fn.Variant = fmt.Sprint(n)
	fn.ListsFrequent = int(n)
	return fn, err
}

func bindEntropy(call *function.Call) (*function.Aggregate, error) {
	t, err := valueType(call, 1, 1)
	c := counted(t, statelessFinisher(func(_ context.Context, groups *arranged, out *vector.Vector) error {
		results := vector.Values[float64](out)
		for group, r := range groups.ranges {
			counts := groups.counts[r.Offset:][:r.Length]
			total := sumAll(counts).Float64()
			entropy := 0.0
			for _, count := range counts {
				entropy += float64(float64(count) / total * math.Log2(total/float64(count)))
			}
			results[group] = entropy
		}
		return nil
	}))
	c.finishesEmpty = true
	fn := c.aggregate(types.Double, ofValues, t)
	fn.Empty = types.DoubleOf(0)
	fn.Entropy = true
	return fn, err
}

func bindHistogram(call *function.Call) (*function.Aggregate, error) {
	t, err := valueType(call, 1, 2)
	if len(call.Args) == 2 {
		return bindBins(call, false)
	}
	return counted(t, func(*memory.Account) finisher {
		var rows []uint32
		return func(ctx context.Context, groups *arranged, out *vector.Vector) error {
			sortRanges(ctx, &rows, groups.ranges, groups.columns, []OrderKey{{}})
			keys, counts := groups.entries(out, len(rows))
			keys.Gather(groups.columns[0], rows)
			vector.Pick(counts.ResetNarrow(len(rows)), groups.counts, rows)
			return nil
		}
	}).aggregate(types.Map(t, types.UBigInt), ofValues, t), err
}

// bindBins binds a histogram with given bins. If they are not a constant, a group's are those of its first row.
func bindBins(call *function.Call, exact bool) (*function.Aggregate, error) {
	t, err := valueType(call, 2, 2)
	if err != nil || call.Args[1].Type.Kind != types.KindList {
		return nil, call.Mismatch()
	}
	// Values and bins get a type that holds both. Where there is none, bins take that of the values.
	if common, ok := types.Common(t, call.Args[1].Type.Element()); ok {
		t = common
	}
	if t.Kind == types.KindDecimal {
		t = types.Double
	}
	c := collection{columns: []types.Type{t, types.List(t)}, required: 1}
	var bins types.Value
	if call.Args[1].Value != nil {
		bins, err = castConstant(call, *call.Args[1].Value, types.List(t))
		if err != nil {
			return nil, err
		}
		c.columns = c.columns[:1]
	}
	c.newFinisher = func(*memory.Account) finisher {
		b := &binning{exact: exact}
		if len(c.columns) == 1 {
			b.bins = vector.New(bins.Type)
			b.bins.SetConstant(bins, 1)
		}
		if other, ok := otherBin(t); ok {
			b.other = vector.Of(t, other)
		}
		return b.finish
	}
	fn := c.aggregate(types.Map(t, types.UBigInt), ofValues, t, types.List(t))
	fn.Variant = bins.String()
	return fn, nil
}

// binning counts the values in each bin of a histogram, for one goroutine.
type binning struct {
	exact       bool
	bins, other *vector.Vector // one row each, or nil
	bounds      []uint32
	counts      []int64
}

func (b *binning) finish(_ context.Context, groups *arranged, out *vector.Vector) error {
	keys, counts := groups.entries(out, 0)
	b.counts = b.counts[:0]
	for group, r := range groups.ranges {
		start := len(b.counts)
		if r.Length > 0 {
			if err := b.count(groups.columns, r, keys); err != nil {
				return err
			}
		}
		const entryBytes = 24 // a count and a key as large as a string header
		if err := out.Claim(int64(len(b.counts)-start) * entryBytes); err != nil {
			return err
		}
		groups.ranges[group] = vector.Range{Offset: uint32(start), Length: uint32(len(b.counts) - start)}
	}
	copy(vector.Values[vector.Range](out), groups.ranges)
	out.Child(0).Resize(len(b.counts))
	vector.Wrap(counts, b.counts, nil)
	return nil
}

// count appends the keys and counts of one group.
func (b *binning) count(columns []*vector.Vector, rows vector.Range, keys *vector.Vector) error {
	lists, row := b.bins, 0
	if lists == nil {
		lists = columns[1]
		row = int(rows.Offset)
	}
	bins := lists.Child(0)
	bounds := rowsOfRanges(&b.bounds, vector.Values[vector.Range](lists)[row:][:1])
	if lists.IsNull(row) || slices.ContainsFunc(bounds, func(i uint32) bool { return bins.IsNull(int(i)) }) {
		return fault.New(fault.Data, "the bins of a histogram cannot be or hold NULL")
	}
	order := vector.Comparer(bins, bins, false, false)
	slices.SortFunc(bounds, order)
	bounds = slices.CompactFunc(bounds, func(i, j uint32) bool { return order(i, j) == 0 })
	keys.Append(bins, bounds)

	start := len(b.counts)
	b.counts = append(b.counts, make([]int64, len(bounds)+1)...)
	counts := b.counts[start:]
	compare := vector.Comparer(columns[0], bins, false, false)
	for value := rows.Offset; value < rows.Offset+rows.Length; value++ {
		bin, found := sort.Find(len(bounds), func(i int) int { return compare(value, bounds[i]) })
		if b.exact && !found {
			bin = len(bounds)
		}
		counts[bin]++
	}
	if b.other != nil && counts[len(bounds)] > 0 {
		keys.AppendRange(b.other, 0, 1)
	}
	b.counts = b.counts[:keys.Len()]
	return nil
}

// otherBin returns the key under which a histogram counts the values in no bin, if the type has one.
func otherBin(t types.Type) (types.Value, bool) {
	switch {
	case t.IsExact():
		_, hi := t.Range()
		return types.IntegerOf(t, hi), true
	case t.Layout() == types.Float:
		return types.ValueOf(t, math.Inf(1)), true
	case t == types.Date, t.IsTimestamp():
		return types.ValueOf(t, t.Infinity()), true
	case t == types.Time:
		return types.ValueOf(t, int64(types.MicrosPerDay)), true
	case t.Layout() == types.Bytes:
		return types.ValueOf(t, ""), true
	case t.Kind == types.KindList && t.Size() == 0:
		return types.NestedOf(t, []types.Value{}), true
	case t.Kind == types.KindStruct:
		var members []types.Value
		for _, field := range t.Fields() {
			members = append(members, types.NullOf(field.Type))
		}
		return types.NestedOf(t, members), true
	}
	return types.Value{}, false
}

func bindIsOtherBin(call *function.Call) (*function.Scalar, error) {
	t, err := valueType(call, 1, 1)
	value, exists := otherBin(t)
	return &function.Scalar{Params: []types.Type{t}, Result: types.Boolean, New: func(*function.Site) function.Kernel {
		other := vector.Of(t, value)
		return func(args []*vector.Vector, out *vector.Vector) error {
			results := vector.Values[bool](out)
			for i := range results {
				results[i] = exists && vector.Compare(args[0], i, other, 0) == 0
			}
			return nil
		}
	}}, err
}
