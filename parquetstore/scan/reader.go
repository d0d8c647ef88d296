package scan

import (
	"cmp"
	"context"
	"slices"

	"chevron/catalog"
	"chevron/internal/memory"
	"chevron/parquetstore/column"
	"chevron/parquetstore/footer"
	"chevron/parquetstore/schema"
	"chevron/vector"
)

// A stripe of which pruning leaves less than one row in this many is not worth decoding whole for the cache.
const lookupShare = 4

// reader reads morsels of a plan, for one goroutine.
type reader struct {
	*plan
	account   *memory.Account
	decoder   *column.Decoder
	filters   []*filter // in the order in which they run
	selection column.Selection
	batch     *vector.Batch

	// The rest is about the stripe being read.
	file   *File
	stripe *column.Stripe
	// segments has the request's columns, as far as they have been fetched.
	segments []column.Segment
	// held has the blocks of those that come from the cache.
	held []*memory.Block
	// decoded counts the others that are from the file.
	decoded int
	// conversions serves the columns that the file holds as another type. failure is their error.
	conversions []convertedSegment
	failure     error
	// lookup says that pruning left only a small part of the stripe.
	lookup bool
	spare  footer.Zone
}

func (p *plan) NewReader() catalog.Reader { return p.newReader() }

func (p *plan) newReader() *reader {
	r := &reader{
		plan: p, account: p.request.Account.Open("the scan"),
		batch: vector.NewBatch(p.types[:p.request.Emit]), segments: make([]column.Segment, len(p.types)),
	}
	r.decoder = column.NewDecoder(r.account, &p.scanner.bases)
	for _, definition := range p.request.Filters {
		r.filters = append(r.filters, newFilter(definition, p.types, p.shared))
	}
	return r
}

func (r *reader) Close() { r.account.Close() }

func (r *reader) Read(ctx context.Context, morsel int, emit func(*vector.Batch) error) (rowsRead int64, err error) {
	for i := r.starts[morsel]; i < r.starts[morsel+1]; i++ {
		// Reads check the version themselves; this is for a file that is served from the cache.
		if i == r.starts[morsel] || r.files[i] != r.file {
			if err := r.files[i].Footer.Verify(); err != nil {
				return rowsRead, err
			}
		}
		r.file, r.stripe = r.files[i], &r.stripes[i]
		rows, err := r.readStripe(ctx, r.ranges[i], emit)
		rowsRead += int64(rows)
		if err != nil {
			return rowsRead, err
		}
	}
	return rowsRead, nil
}

func (r *reader) readStripe(
	ctx context.Context, rows rowRange, emit func(*vector.Batch) error,
) (rowsRead int, err error) {
	defer func() { r.leaveStripe(rowsRead) }()
	if err := r.selection.Reset(r.account, rows.from, rows.to); err != nil {
		return 0, err
	}
	if err := r.prune(ctx); err != nil {
		return 0, err
	}
	rowsRead = r.selection.Count()
	if rowsRead == 0 {
		return 0, ctx.Err()
	}
	r.lookup = rowsRead < rows.len()/lookupShare
	if deleted := r.file.Deleted; deleted != nil {
		r.selection.DropSet(deleted.Words, r.firstRow()-deleted.Min)
	}
	if err := r.filter(ctx); err != nil || r.selection.Count() == 0 {
		return rowsRead, err
	}
	return rowsRead, r.gather(ctx, emit)
}

// gather emits the selected rows.
func (r *reader) gather(ctx context.Context, emit func(*vector.Batch) error) error {
	for c := range r.request.Emit {
		if _, err := r.fetch(ctx, c); err != nil {
			return err
		}
	}
	for picks := range r.selection.Batches(r.request.BatchSize) {
		if err := ctx.Err(); err != nil {
			return err
		}
		r.batch.Rows = picks.Count
		for c, out := range r.batch.Columns {
			r.segments[c].Gather(out, picks)
		}
		if r.failure != nil {
			return r.failure
		}
		if err := emit(r.batch); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) leaveStripe(rowsRead int) {
	r.request.Tally.ReadRows(r.file.FirstRowID, r.stripe.Group.FirstRow, rowsRead, len(r.held), r.decoded)
	r.decoded = 0
	clear(r.segments)
	for _, block := range r.held {
		block.Drop()
	}
	r.held = r.held[:0]
	r.decoder.Release()
	r.stripe.Done()
}

// firstRow returns the position of the stripe in its file.
func (r *reader) firstRow() int64 { return r.stripe.Group.FirstRow + r.stripe.From }

// prune drops the rows that can be ruled out without looking at them.
func (r *reader) prune(ctx context.Context) error {
	for _, f := range r.filters {
		if f.hint == nil {
			continue
		}
		if f.hint.tighten() {
			f.domain = domain{}
		}
		verdict := f.hint.judge(r.file.zone(r.request.Columns[f.hint.column], r.stripe.Group, &r.spare))
		f.allPass = verdict == column.All
		if verdict == column.None {
			r.selection.Clear()
			return nil
		}
	}
	for _, f := range r.filters {
		if f.hint == nil || f.allPass || r.selection.Count() == 0 {
			continue
		}
		switch leaf := r.node(f.hint.column); segment := r.cached(f.hint.column, leaf).(type) {
		case *column.Integers:
			if f.hint.integers != nil {
				segment.Prune(&r.selection, f.hint.integers)
			}
		case nil:
			if leaf == nil || !leaf.IsLeaf() || r.conversion(f.hint.column) != nil {
				continue
			}
			if err := r.pruneByIndexes(ctx, f.hint, leaf); err != nil {
				return r.stripe.File.Explain(err)
			}
		}
	}
	return nil
}

// pruneByIndexes drops the pages that the page index rules out, or all rows if the Bloom filter does.
func (r *reader) pruneByIndexes(ctx context.Context, h *hint, leaf *schema.Node) error {
	file, chunk := r.stripe.File, &r.stripe.Group.Chunks[leaf.Leaf]
	zones, err := file.PageZones(ctx, chunk, leaf)
	if err != nil {
		return err
	}
	for i, row := 0, -int(r.stripe.From); i < len(zones) && row < r.stripe.Rows(); i++ {
		from := row
		row += int(zones[i].Rows)
		if row > 0 && h.judge(&zones[i]) == column.None {
			r.selection.Drop(from, row)
		}
	}
	// Where the page index has left little, that is less to read than a Bloom filter.
	const worthProbingAbove = 16
	points := h.points(&chunk.Zone)
	if points == nil || r.selection.Count()*worthProbingAbove < r.stripe.Rows() {
		return nil
	}
	mayHold, err := file.MayHold(ctx, chunk, leaf, points)
	if !mayHold {
		r.selection.Clear()
	}
	return err
}

// filter applies the filters to the selection, in the order that has been cheapest so far.
func (r *reader) filter(ctx context.Context) error {
	slices.SortStableFunc(r.filters, compareFilters)
	for _, f := range r.filters {
		rows := r.selection.Count()
		if rows == 0 || f.isIdle() {
			continue
		}
		fetchCost := 0.0
		for _, c := range f.Columns {
			decoded, err := r.fetch(ctx, c)
			if err != nil {
				return err
			}
			if decoded && c >= r.request.Emit {
				fetchCost += decodeCost
			}
		}
		cost, err := f.apply(&r.selection, r.segments)
		err = cmp.Or(r.failure, err)
		if err != nil {
			return err
		}
		f.record(rows, r.selection.Count(), cost+fetchCost)
	}
	return ctx.Err()
}

// node returns the node that holds a column of the request, or nil if none does.
func (r *reader) node(c int) *schema.Node {
	if r.request.Columns[c].Index == catalog.RowID {
		return nil
	}
	return r.file.source(r.request.Columns[c]).Node
}

// cached returns the segment of a column if it needs no decoding, and otherwise nil.
func (r *reader) cached(c int, node *schema.Node) column.Segment {
	switch first, counts := r.file.counter(r.request.Columns[c]); {
	case r.segments[c] != nil:
	case counts:
		r.segments[c] = column.Counter{First: first + r.firstRow()}
	case node == nil:
		r.segments[c] = column.Constant{Value: r.file.source(r.request.Columns[c]).Constant}
	case r.scanner.Cache != nil:
		if segment, ok := r.scanner.Cache.Get(segmentKey(r.stripe, node)); ok && segment.block.Hold() {
			r.segments[c] = r.converted(c, segment.Decoded)
			r.held = append(r.held, segment.block)
		}
	}
	return r.segments[c]
}

// fetch puts the segment of a column in place, and reports whether it had to be decoded.
func (r *reader) fetch(ctx context.Context, c int) (decoded bool, err error) {
	node := r.node(c)
	if r.cached(c, node) != nil {
		return false, nil
	}
	r.decoded++
	if r.scanner.Cache != nil && !r.request.Transient && !r.file.Footer.Fresh {
		// A lookup reads only its pages, unless the stripe keeps being asked for.
		vacancy := r.scanner.Cache.Miss(segmentKey(r.stripe, node))
		if (!r.lookup || vacancy.Repeated()) && vacancy.Likely(int64(r.stripe.Rows())) {
			segment, err := r.decode(ctx, node, nil)
			if err != nil {
				return false, err
			}
			r.segments[c] = r.converted(c, segment)
			return true, keep(vacancy, segment, r.stripe.Rows())
		}
	}
	segment, err := r.decode(ctx, node, &r.selection)
	r.segments[c] = r.converted(c, segment)
	return true, err
}

// decode is [column.Decoder.Decode] for any file. To reach one column of a text file is to pass over all the others,
// so those that the scan may yet need are parsed with it.
func (r *reader) decode(ctx context.Context, node *schema.Node, wanted *column.Selection) (column.Decoded, error) {
	if r.file.Footer.Text == nil {
		return r.decoder.Decode(ctx, r.stripe, node, wanted)
	}
	if r.decoder.Parsed(node) == nil {
		missing := []*schema.Node{node}
		for c := range r.segments {
			if other := r.node(c); other != node && r.cached(c, other) == nil {
				missing = append(missing, other)
			}
		}
		if err := r.decoder.Parse(ctx, r.stripe, missing); err != nil {
			return nil, err
		}
	}
	return r.decoder.Parsed(node), nil
}
