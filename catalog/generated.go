package catalog

import (
	"context"
	"slices"

	"chevron/types"
	"chevron/vector"
)

// generatedMorselRows is the usual size of a morsel of a [Generated] table.
const generatedMorselRows = 1 << 16

// Generated is a table whose rows come from a function: a series, a system table, rows in memory.
type Generated struct {
	TableName Name
	Fields    []types.Field
	Known     Facts // Rows is exact
	// Fill makes out rows [from, to) of a column. It is called concurrently.
	Fill func(column int, out *vector.Vector, from, to int) error
}

// OfValues returns a small table, given row by row.
func OfValues(name Name, fields []types.Field, rows [][]types.Value) *Generated {
	return &Generated{
		TableName: name, Fields: fields, Known: Facts{Rows: int64(len(rows)), RowsExact: true},
		Fill: func(column int, out *vector.Vector, from, to int) error {
			out.Reset(to - from)
			for i, row := range rows[from:to] {
				out.Set(i, row[column])
			}
			return nil
		},
	}
}

// Name implements [Table].
func (g *Generated) Name() Name { return g.TableName }

// Columns implements [Table].
func (g *Generated) Columns() []types.Field { return g.Fields }

// Facts implements [Table].
func (g *Generated) Facts() *Facts { return &g.Known }

// Scan implements [Table].
func (g *Generated) Scan(_ context.Context, request *ScanRequest) (Scan, error) {
	return &generatedScan{g, request, request.Division.MorselRows(g.Known.Rows, generatedMorselRows)}, nil
}

type generatedScan struct {
	table      *Generated
	request    *ScanRequest
	morselRows int
}

func (s *generatedScan) Morsels() int { return int((s.table.Known.Rows-1)/int64(s.morselRows) + 1) }

func (s *generatedScan) NewReader() Reader { return s.newReader() }

func (s *generatedScan) newReader() *generatedReader {
	r := &generatedReader{generatedScan: s}
	var columnTypes []types.Type
	for _, column := range s.request.Columns {
		r.whole = append(r.whole, vector.New(Column{Index: column.Index}.Type(s.table)))
		columnTypes = append(columnTypes, column.Type(s.table))
	}
	r.read = vector.NewBatch(columnTypes)
	r.filter = NewBatchFilter(columnTypes, s.request.Filters)
	return r
}

type generatedReader struct {
	*generatedScan
	whole  []*vector.Vector // each column before its path is followed
	read   *vector.Batch
	filter *BatchFilter
	// firstRowID is 0 unless the table is a piece of another.
	firstRowID int64
}

func (r *generatedReader) Read(ctx context.Context, morsel int, emit func(*vector.Batch) error) (int64, error) {
	start := morsel * r.morselRows
	end := start + min(r.morselRows, int(r.table.Known.Rows)-start)
	for from := start; from < end; from += r.request.BatchSize {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		if err := r.fill(from, min(from+r.request.BatchSize, end)); err != nil {
			return 0, err
		}
		passed, err := r.filter.Apply(r.read)
		if err == nil && passed.Rows > 0 {
			err = emit(&vector.Batch{Rows: passed.Rows, Columns: slices.Clip(passed.Columns[:r.request.Emit])})
		}
		if err != nil {
			return int64(min(from+r.request.BatchSize, end) - start), err
		}
	}
	return int64(end - start), nil
}

func (r *generatedReader) fill(from, to int) error {
	r.read.Rows = to - from
	for i, column := range r.request.Columns {
		if column.Index == RowID {
			ids := r.read.Columns[i].ResetNarrow(to - from)
			for row := range ids {
				ids[row] = r.firstRowID + int64(from+row)
			}
			continue
		}
		if err := r.table.Fill(column.Index, r.whole[i], from, to); err != nil {
			return err
		}
		r.read.Columns[i].Member(r.whole[i], column.Path...)
	}
	return nil
}

func (r *generatedReader) Close() {}
