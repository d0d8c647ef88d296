package physical

import (
	"context"
	"math"
	"slices"

	"chevron/catalog"
	"chevron/internal/idle"
	"chevron/internal/memory"
	"chevron/logical"
	"chevron/physical/exec"
	"chevron/types"
	"chevron/vector"
)

func (l *lowerer) scan(n *logical.Scan, needed logical.ColSet) stream {
	columns := append(needed.List(), logical.ColumnsOf(n.Filters...).Minus(needed).List()...)
	s := &scan{table: n.Table, share: n.Share, emit: needed.Len(), offset: l.offsets[n]}
	l.scans = append(l.scans, s)
	uses := n.Uses
	if n.Cutoff.ID != 0 {
		cutoff := logical.FilterUse{ID: cutoffFilter(n.Cutoff.ID), Columns: []logical.ColumnID{n.Cutoff.Column}}
		uses = append(slices.Clip(uses), cutoff)
	}
	s.uses, columns = bindUses(uses, columns)
	s.filters = scanFilters(n.Filters, columns)
	sources, facts := make(map[logical.ColumnID]catalog.Column, len(n.Columns)), n.Table.Facts()
	rows := rowsScanned(n)
	s.keepsMany = manyRowsShare*l.estimate(n) >= float64(rows) || facts.Rows <= catalog.MaxDimensionRows
	l.current.sourceRows += float64(rows)
	for _, use := range n.Uses {
		l.tested[use.ID] += rows
	}
	for _, c := range n.Columns {
		sources[c.ID] = c.Column
	}
	for _, id := range columns {
		c := sources[id]
		s.columns = append(s.columns, c)
		if facts.Columns == nil || !c.IsDeclared() || l.TypeOf(id).Layout() != types.Int {
			continue
		}
		if known := &facts.Columns[c.Index]; !known.Min.IsNull() && !known.Max.IsNull() {
			l.ranges[id] = vector.Bounds{Min: types.As[int64](known.Min), Max: types.As[int64](known.Max)}
		}
	}
	result := l.profiled(n, "scan", s, columns[:s.emit])
	result.profile.Table = n.Table.Name().String()
	return result
}

// rowsScanned estimates the rows of a scan before its filters.
func rowsScanned(n *logical.Scan) int64 { return n.Table.Facts().Rows / int64(max(n.Share.Of, 1)) }

// scan reads a table.
type scan struct {
	table   catalog.Table
	share   catalog.Share
	columns []catalog.Column
	emit    int
	filters []scanFilter
	uses    []filterUse
	// offset is how many rows to leave out.
	offset int64
	// keepsMany says that at least one row in manyRowsShare is expected to pass the filters,
	// or that the table is small.
	keepsMany bool
}

// manyRowsShare is where the rows that pass cost a query about as much as filtering all of them does.
const manyRowsShare = 16

// request asks for the scan's columns, with the filters that are known before the query runs.
func (s *scan) request(ctx context.Context, account *memory.Account, batchSize int) *catalog.ScanRequest {
	request := &catalog.ScanRequest{
		Columns: s.columns, Emit: s.emit, Share: s.share, BatchSize: batchSize, Account: account,
	}
	for _, filter := range s.filters {
		filter.New = func() catalog.Predicate { return filter.condition.NewPredicate(ctx, account) }
		request.Filters = append(request.Filters, &filter.Filter)
	}
	return request
}

func (s *scan) Run(q *exec.Query, out exec.Sink) error {
	account := q.Account.Open("a scan of " + s.table.Name().String())
	defer account.Close()
	request := s.request(q.Context, account, q.BatchSize)
	request.Filters = append(request.Filters, readyFilters(q, s.uses)...)
	request.Division = q.Division()
	request.Thresholds = q.Thresholds
	request.Examined = s.examined(q.Ending(), request.Filters)
	request.Parallel = func(tasks int, task func(int) error) error {
		return q.Parallel(tasks, func(_ *exec.Worker, i int) error { return task(i) })
	}
	profile := q.Profile()
	if q.Timed {
		request.Tally = new(catalog.Tally)
		defer func() { profile.Scanned.Add(request.Tally.Counts()) }()
	}
	planned, err := s.table.Scan(q.Context, request)
	if err != nil {
		return err
	}
	readers := exec.NewLocal(q, func() *catalog.Reader { return new(planned.NewReader()) })
	defer func() {
		for _, reader := range readers.All() {
			(*reader).Close()
		}
	}()
	first, out := s.skip(planned, out)
	_, isRemote := s.remoteTable()
	return q.Parallel(planned.Morsels()-first, func(w *exec.Worker, morsel int) error {
		emit := func(batch *vector.Batch) error { return out(w, batch) }
		ctx := q.Context
		if isRemote {
			ctx = idle.With(ctx, w.Await)
		}
		read, err := (*readers.Of(w)).Read(ctx, first+morsel, emit)
		profile.RowsRead.Add(read)
		return err
	})
}

// examined returns the positions of the columns that the scan's pipeline is expected to look into for many rows.
func (s *scan) examined(ending exec.Ending, filters []*catalog.Filter) (columns []int) {
	if ending == exec.InLimit {
		return nil
	}
	for c := range s.columns {
		isFiltered := slices.ContainsFunc(filters, func(f *catalog.Filter) bool {
			return !f.Optional && slices.Contains(f.Columns, c)
		})
		if isFiltered || c < s.emit && s.keepsMany && ending == exec.InBreaker {
			columns = append(columns, c)
		}
	}
	return columns
}

// skip returns the first morsel that must be read to get past the offset, and a sink that drops what is left of that.
func (s *scan) skip(planned catalog.Scan, out exec.Sink) (first int, _ exec.Sink) {
	rest := &exec.Limit{Offset: s.offset, Count: math.MaxInt64}
	for counted, ok := planned.(catalog.CountedScan); ok && rest.Offset > 0 && first < planned.Morsels(); first++ {
		rows, known := counted.RowsIn(first)
		if !known || rows > rest.Offset {
			break
		}
		rest.Offset -= rows
	}
	if rest.Offset == 0 {
		return first, out
	}
	for _, column := range s.columns[:s.emit] {
		rest.Types = append(rest.Types, column.Type(s.table))
	}
	return first, rest.Sink(out, nil)
}

// filterUse is a runtime filter on some positions of a batch.
type filterUse struct {
	id      logical.FilterID
	columns []int
}

// bindUses returns uses by position, and columns with those added that only the uses need.
func bindUses(uses []logical.FilterUse, columns []logical.ColumnID) ([]filterUse, []logical.ColumnID) {
	bound := make([]filterUse, len(uses))
	for i, use := range uses {
		columns = append(columns, logical.SetOf(use.Columns...).Minus(logical.SetOf(columns...)).List()...)
		bound[i] = filterUse{use.ID, positionsOf(use.Columns, columns)}
	}
	return bound, columns
}

func readyFilters(q *exec.Query, uses []filterUse) (filters []*catalog.Filter) {
	for _, use := range uses {
		if ready := q.Filters[use.id]; ready != nil {
			filter := *ready
			filter.Columns = use.columns
			filters = append(filters, &filter)
		}
	}
	return filters
}
