package catalog

import (
	"context"

	"chevron/function"
	"chevron/types"
	"chevron/vector"
)

// pieceRowBits is the part of a [RowID] that numbers the rows within a piece.
const pieceRowBits = 32

// Piecewise is a table whose rows are made a piece at a time while it is scanned, so that they are never all in memory
// and need not be counted beforehand.
type Piecewise struct {
	TableName Name
	Fields    []types.Field
	Known     Facts // Rows is a guess
	Pieces    int
	// Load passes the rows of a piece to emit, as any number of tables, and charges their memory to the account.
	// It is called concurrently.
	Load func(ctx context.Context, account *function.Account, piece int, emit func(*Generated) error) error
}

// Name implements [Table].
func (p *Piecewise) Name() Name { return p.TableName }

// Columns implements [Table].
func (p *Piecewise) Columns() []types.Field { return p.Fields }

// Facts implements [Table].
func (p *Piecewise) Facts() *Facts { return &p.Known }

// Scan implements [Table].
func (p *Piecewise) Scan(_ context.Context, request *ScanRequest) (Scan, error) {
	return &piecewiseScan{p, request}, nil
}

type piecewiseScan struct {
	table   *Piecewise
	request *ScanRequest
}

func (s *piecewiseScan) Morsels() int { return s.table.Pieces }

func (s *piecewiseScan) NewReader() Reader {
	empty := &generatedScan{table: &Generated{Fields: s.table.Fields}, request: s.request}
	return &piecewiseReader{empty.newReader(), s.table}
}

type piecewiseReader struct {
	*generatedReader
	pieces *Piecewise
}

func (r *piecewiseReader) Read(ctx context.Context, morsel int, emit func(*vector.Batch) error) (int64, error) {
	account := r.request.Account.Open("the rows of " + r.pieces.TableName.String())
	defer account.Close()
	var total int64
	err := r.pieces.Load(ctx, account, morsel, func(rows *Generated) error {
		r.generatedScan = &generatedScan{table: rows, request: r.request, morselRows: int(rows.Known.Rows)}
		r.firstRowID = int64(morsel)<<pieceRowBits + total
		read, err := r.generatedReader.Read(ctx, 0, emit)
		total += read
		return err
	})
	return total, err
}
