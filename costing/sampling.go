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
	minSampledMorsels, maxSampledMorsels = 3, 32
	// wantedRows is how many rows to look at, and maxMorselRows how many of them in one morsel.
	wantedRows, maxMorselRows = 1 << 18, 1 << 17
	// concurrentReads is for storage that is slow to answer, more than for cores.
	concurrentReads = 8
)

var errEnough = errors.New("enough rows were read")

// strideFor returns the stride of a sample of some rows. Wide tables get smaller samples.
func strideFor(rows int64, columns int) int64 {
	const minRows, maxRows, maxValues = 1 << 10, 1 << 14, 1 << 20
	return 1 + max(rows-1, 0)/int64(min(max(maxValues/max(columns, 1), minRows), maxRows))
}

// collect adds a morsel to an empty summary, and stops once that has limit rows.
func collect(ctx context.Context, scan catalog.Scan, morsel int, summary *statsfile.Summary, seed uint64, limit int64) (err error) {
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

// sample improves the distribution of a column by reading some of it. Every column gets the same rows.
func (s *Statistics) sample(ctx context.Context, table catalog.Table, index int, d *distribution) error {
	account := s.options.Budget.Open("sampling a table")
	defer account.Close()
	request := &catalog.ScanRequest{Columns: []catalog.Column{{Index: index}}, Emit: 1, BatchSize: vector.DefaultSize, Account: account}
	// Planning a scan may open each of its parts.
	rows, parts := table.Facts().Rows, table.Facts().Parts
	scanned := rows
	if len(parts) > maxSampledMorsels {
		scanned = rows / int64(len(parts)) * maxSampledMorsels
		for i := range maxSampledMorsels {
			request.Parts = append(request.Parts, evenly(i, maxSampledMorsels, len(parts)))
		}
	}
	scan, err := table.Scan(ctx, request)
	if err != nil || scan.Morsels() == 0 {
		return err
	}
	morsels := scan.Morsels()
	perMorsel := max(1, min(scanned/int64(morsels)+1, maxMorselRows))
	blocks := make([]*statsfile.Summary, min(morsels, max(minSampledMorsels, min(int(wantedRows/perMorsel)+1, maxSampledMorsels))))
	fields, stride := table.Columns()[index:index+1], strideFor(min(rows, perMorsel*int64(len(blocks))), len(table.Columns()))

	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(concurrentReads)
	for i := range blocks {
		blocks[i] = statsfile.New(fields, nil, stride)
		group.Go(func() error {
			return collect(ctx, scan, evenly(i, len(blocks), morsels), blocks[i], uint64(i), maxMorselRows)
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	merged, apart := statsfile.New(fields, nil, stride), 0.0
	for _, block := range blocks {
		if err := merged.Merge(block, 0); err != nil {
			return err
		}
		apart += block.Columns[0].Sketched()
	}
	merged.Finish()
	column := merged.Columns[0]
	if merged.Rows == 0 {
		return nil
	}
	d.nulls = float64(column.Nulls) / float64(merged.Rows)
	distinct := column.Distinct
	if merged.Rows < rows {
		share := float64(merged.Rows) / float64(rows)
		// Where morsels share no values, as in a sorted column, each further one brings new ones.
		if disjoint := len(blocks) > 1 && distinct > 0.95*apart; disjoint {
			distinct /= share
		} else {
			distinct = extrapolate(distinct, float64(merged.Rows-column.Nulls), share)
		}
		if isClustered(blocks, d) {
			column = spread(column, d)
		}
	}
	d.distinct = max(1, min(distinct, float64(max(rows, merged.Rows))*(1-d.nulls), d.span(column.Type)))
	s.sampled(d, column, stride == 1 && merged.Rows >= rows)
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

// extrapolate returns the number of equally frequent values of which a share of the rows, n in all, shows those seen.
func extrapolate(seen, n, share float64) float64 {
	lo, hi := seen, seen/share
	for range 20 {
		if middle := math.Sqrt(lo * hi); thin(middle, n/share, n) < seen {
			lo = middle
		} else {
			hi = middle
		}
	}
	return lo
}

// isClustered reports whether each block of an integer column holds only a small stretch of its range.
func isClustered(blocks []*statsfile.Summary, d *distribution) bool {
	var covered, least, greatest = 0.0, math.Inf(1), math.Inf(-1)
	for _, block := range blocks {
		column := block.Columns[0]
		if column.Type.Layout() != types.Int || d.lo >= d.hi {
			return false
		}
		if bounds, _ := column.Sample.ComputeBounds(); !bounds.IsEmpty() {
			covered += float64(bounds.Width())
			least, greatest = min(least, float64(bounds.Min)), max(greatest, float64(bounds.Max))
		}
	}
	return len(blocks) > 1 && covered < greatest-least
}

// spread replaces the sample of a clustered column, which misses whole stretches, by values drawn evenly from its range.
func spread(column *statsfile.Column, d *distribution) *statsfile.Column {
	sample, random := vector.New(column.Type), rand.New(rand.NewPCG(0, 0))
	values, unit := sample.ResetNarrow(column.Sample.Len()), math.Pow10(int(column.Type.Scale))
	for row := range values {
		values[row] = int64(min(d.lo*unit+(float64(row)+random.Float64())/float64(len(values))*d.span(column.Type), d.hi*unit))
	}
	sample.AddNulls(column.Sample.Nulls())
	return statsfile.Describe(sample)
}
