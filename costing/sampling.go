package costing

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"

	"golang.org/x/sync/errgroup"

	"chevron/catalog"
	"chevron/fault"
	"chevron/logical"
	"chevron/statsfile"
	"chevron/types"
	"chevron/vector"
)

// A table without a sidecar is judged by a few of its morsels, a column at a time.
const (
	// Three show whether the values change along the table. More than 32 would delay the first query too long.
	minSampledMorsels, maxSampledMorsels = 3, 32
	// wantedRows is how many rows to look at, and maxMorselRows how many of them in one morsel.
	wantedRows, maxMorselRows = 1 << 18, 1 << 17
	// concurrentReads is for storage that is slow to answer, more than for cores.
	concurrentReads = 8
	// subsetThrift is how many times fewer rows are read and kept of the parts that a materialized view leaves to be
	// scanned. Those differ after each write, and a full sample would take as long as the query.
	subsetThrift = 8
)

var errEnough = errors.New("enough rows were read")

// strideFor returns one in how many of some rows to sample. Wide tables get smaller samples, so that all columns
// together have about maxValues values.
func strideFor(rows int64, columns int) int64 {
	const minRows, maxRows, maxValues = 1 << 10, 1 << 14, 1 << 20
	sampleRows := min(max(maxValues/max(columns, 1), minRows), maxRows)
	return 1 + max(rows-1, 0)/int64(sampleRows)
}

func thriftFor(table catalog.Table) int64 {
	if _, isSubset := table.(*catalog.Subset); isSubset && table.Facts().Rows > wantedRows {
		return subsetThrift
	}
	return 1
}

// collect adds a morsel to an empty summary, and stops once that has limit rows.
func collect(
	ctx context.Context, scan catalog.Scan, morsel int, summary *statsfile.Summary, seed uint64, limit int64,
) (err error) {
	defer fault.Recover(&err)
	reader, collector := scan.NewReader(), statsfile.NewCollector(summary, seed)
	defer reader.Close()
	_, err = reader.Read(ctx, morsel, func(batch *vector.Batch) error {
		if wanted := limit - summary.Rows; int64(batch.Rows) > wanted {
			front := &vector.Batch{Rows: int(wanted)}
			for i, column := range batch.Columns {
				front.Columns = append(front.Columns, vector.New(column.Type()))
				front.Columns[i].Slice(column, 0, front.Rows)
			}
			collector.Add(front)
			return errEnough
		}
		collector.Add(batch)
		return nil
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

// sample improves the distribution of a column of a table that has no analysis.
func (s *Statistics) sample(ctx context.Context, table catalog.Table, index int, d *distribution) error {
	rows := table.Facts().Rows
	parts := make([]int, len(table.Facts().Parts))
	for i := range parts {
		parts[i] = i
	}
	strideOf := func(read, _ int64) int64 { return strideFor(read*thriftFor(table), len(table.Columns())) }
	seen, err := s.sampleParts(ctx, table, parts, index, strideOf)
	if err != nil || seen.Rows == 0 {
		return err
	}
	column := seen.Columns[0]
	d.nulls = float64(column.Nulls) / float64(seen.Rows)
	if seen.Rows < rows && isClustered(seen.blocks, d) {
		column, d.isSpread = spread(column, d), true
	}
	d.distinct = max(1, min(seen.distinct, float64(max(rows, seen.Rows))*(1-d.nulls), d.possibleValues(column.Type)))
	s.sampled(d, column, seen.Stride == 1 && seen.Rows >= rows)
	return nil
}

// blockSample summarises the morsels that were read of one column of some parts. Each morsel is a block.
type blockSample struct {
	*statsfile.Summary
	// blocks has each morsel apart, and distinct is extrapolated to all rows of the parts.
	blocks   []*statsfile.Summary
	distinct float64
}

// sampleParts reads some rows of a column, and the same rows for every column, so that their samples line up.
// strideOf is told how many of all rows will be read, and returns one in how many of those to keep.
func (s *Statistics) sampleParts(
	ctx context.Context, table catalog.Table, parts []int, index int, strideOf func(read, all int64) int64,
) (*blockSample, error) {
	account := s.options.Budget.Open("sampling a table")
	defer account.Close()
	request := &catalog.ScanRequest{
		Columns: []catalog.Column{{Index: index}}, Emit: 1, Parts: parts,
		BatchSize: vector.DefaultSize, Account: account,
	}
	rows := rowsIn(table.Facts(), parts)
	scanned := rows
	if len(parts) > maxSampledMorsels { // planning a scan may open each of its parts
		scanned = rows / int64(len(parts)) * maxSampledMorsels
		request.Parts = make([]int, maxSampledMorsels)
		for i := range request.Parts {
			request.Parts[i] = parts[evenly(i, maxSampledMorsels, len(parts))]
		}
	}
	scan, err := table.Scan(ctx, request)
	if err != nil {
		return nil, err
	}
	morsels := scan.Morsels()
	wanted, mostPerMorsel := wantedRows/thriftFor(table), maxMorselRows/thriftFor(table)
	perMorsel := max(1, min(scanned/int64(max(morsels, 1))+1, mostPerMorsel))
	wantedMorsels := max(minSampledMorsels, min(int(wanted/perMorsel)+1, maxSampledMorsels))
	blocks := make([]*statsfile.Summary, min(morsels, wantedMorsels))
	fields := table.Columns()[index : index+1]
	stride := strideOf(min(rows, perMorsel*int64(len(blocks))), rows)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(concurrentReads)
	for i := range blocks {
		blocks[i] = statsfile.New(fields, nil, stride)
		group.Go(func() error {
			return collect(ctx, scan, evenly(i, len(blocks), morsels), blocks[i], uint64(i), mostPerMorsel)
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	sample := &blockSample{Summary: statsfile.New(fields, nil, stride), blocks: blocks}
	return sample, sample.merge(rows)
}

// rowsIn counts the rows of some parts. Their own counts may be unknown, so it starts from the table's.
func rowsIn(facts *catalog.Facts, parts []int) int64 {
	rows := facts.Rows
	for _, part := range facts.Parts {
		rows -= part.Rows
	}
	for _, i := range parts {
		rows += facts.Parts[i].Rows
	}
	return max(rows, 0)
}

// merge joins the blocks, which were taken from so many rows.
func (b *blockSample) merge(rows int64) error {
	var distinctApart float64
	for _, block := range b.blocks {
		if err := b.Merge(block, 0); err != nil {
			return err
		}
		distinctApart += block.Columns[0].Sketched()
	}
	b.Finish()
	column := b.Columns[0]
	share := float64(b.Rows) / float64(rows)
	// Blocks that have this share of their values after merging, which allows for the sketches' error, share none.
	const disjointShare = 0.95
	b.distinct = column.Distinct
	switch {
	case b.Rows == 0 || b.Rows >= rows:
	case len(b.blocks) > 1 && b.distinct > disjointShare*distinctApart:
		// Where morsels share no values, as in a sorted column, each further one brings new ones.
		b.distinct /= share
	default:
		b.distinct = extrapolate(b.distinct, float64(b.Rows-column.Nulls), share)
	}
	return nil
}

// evenly returns the i-th of count positions that are spread over a total.
func evenly(i, count, total int) int { return (2*i + 1) * total / (2 * count) }

// Prefetch samples, all at once, the columns that a plan's conditions and groupings will ask about one by one.
func (e *Estimator) Prefetch(root logical.Node) {
	var wanted logical.ColSet
	var group errgroup.Group
	group.SetLimit(concurrentReads)
	logical.Walk(root, func(n logical.Node) bool {
		switch n := n.(type) {
		case *logical.Aggregate:
			wanted = wanted.Union(n.Keys)
		case *logical.Filter, *logical.Join:
			wanted = wanted.Union(logical.ColumnsOf(logical.ExprsOf(n)...))
		case *logical.Scan:
			s := e.whole(n)
			for id := range wanted.Intersect(n.Props().Output).Union(logical.ColumnsOf(n.Filters...)).All() {
				if index := s.indexOf(id); index >= 0 && s.known != nil && s.known.column(index) == nil {
					group.Go(func() (err error) {
						defer fault.Recover(&err)
						s.distribution(index)
						return nil
					})
				}
			}
		}
		return true
	})
	_ = group.Wait() // what failed is tried again when it is needed
}

// extrapolate returns how many equally frequent values a column has, if n rows, which are a share of all, have seen
// different ones. It inverts [survivingDistinct] by bisection, on a logarithmic scale.
func extrapolate(seen, n, share float64) float64 {
	const halvings = 20 // which leave an error far below that of the count seen
	lo, hi := seen, seen/share
	for range halvings {
		if middle := math.Sqrt(lo * hi); survivingDistinct(middle, n/share, n) < seen {
			lo = middle
		} else {
			hi = middle
		}
	}
	return lo
}

// isClustered reports whether each block of an integer column holds only a small stretch of its range.
func isClustered(blocks []*statsfile.Summary, d *distribution) bool {
	var covered float64
	least, greatest := math.Inf(1), math.Inf(-1)
	for _, block := range blocks {
		column := block.Columns[0]
		if column.Type.Layout() != types.Int || d.lo >= d.hi {
			return false
		}
		if bounds, _ := column.Sample.ComputeBounds(); !bounds.IsEmpty() {
			covered += float64(bounds.Width())
			least = min(least, float64(bounds.Min))
			greatest = max(greatest, float64(bounds.Max))
		}
	}
	return len(blocks) > 1 && covered < greatest-least
}

// spread replaces the sample of a clustered column, which misses whole stretches of its range, by values drawn
// evenly from that range.
func spread(column *statsfile.Column, d *distribution) *statsfile.Column {
	sample := vector.New(column.Type)
	random := rand.New(rand.NewPCG(0, 0))
	values := sample.ResetNarrow(column.Sample.Len())
	unit := math.Pow10(int(column.Type.Scale))
	for row := range values {
		position := (float64(row) + random.Float64()) / float64(len(values))
		values[row] = int64(min(d.lo*unit+position*d.possibleValues(column.Type), d.hi*unit))
	}
	sample.AddNulls(column.Sample.Nulls())
	return statsfile.Describe(sample)
}
