package engine

import (
	"context"
	"errors"
	"slices"
	"sync"

	"chevron/catalog"
	"chevron/eval"
	"chevron/fault"
	"chevron/internal/memory"
	"chevron/logical"
	"chevron/sqlfront"
	"chevron/vector"
)

// phantomFinder looks, among the rows that others have added to a table, for one that a statement would have read.
// It may find one in error, which costs only another run of the statement.
type phantomFinder struct {
	reads []sqlfront.TableRead

	mu sync.Mutex
	// keys has the hashes of the source's keys in the rows that a MERGE has changed, unless hasAllKeys is set.
	keys       []uint64
	hasAllKeys bool
	hasher     vector.Hasher
	// account is charged with the keys for as long as the write's transaction has them.
	account *memory.Account
}

// maxPhantomKeys keeps the keys to 8 MiB. A MERGE of more rows conflicts with any row that is added.
const maxPhantomKeys = 1 << 20

// addKeys takes the last columns of the plan of a MERGE. It is safe for concurrent use.
func (f *phantomFinder) addKeys(columns []*vector.Vector, rows int) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.hasAllKeys || len(f.keys)+rows > maxPhantomKeys {
		f.hasAllKeys = true
		return nil
	}
	if wanted := len(f.keys) + rows; wanted > cap(f.keys) {
		size := min(2*wanted, maxPhantomKeys)
		if err := f.account.Reserve(8 * int64(size-cap(f.keys))); err != nil {
			return err
		}
		f.keys = append(make([]uint64, 0, size), f.keys...)
	}
	f.keys = append(f.keys, f.hasher.Hash(columns, rows)...)
	return nil
}

var errPhantom = errors.New("a row was found")

// find implements [catalog.PhantomFinder].
func (f *phantomFinder) find(ctx context.Context, table catalog.Table, parts []int) (bool, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	slices.Sort(f.keys)
	for _, read := range f.reads {
		// A condition that fails for a row would have made the statement fail.
		if err := f.scan(ctx, table, parts, read); errors.Is(err, errPhantom) || fault.CodeOf(err) == fault.Data {
			return true, nil
		} else if err != nil {
			return false, err
		}
	}
	return false, nil
}

// scan fails with errPhantom at the first row that a read would have found.
func (f *phantomFinder) scan(ctx context.Context, table catalog.Table, parts []int, read sqlfront.TableRead) error {
	account := f.account.Open("looking for conflicts")
	defer account.Close()
	request := &catalog.ScanRequest{Parts: parts, Transient: true, BatchSize: vector.DefaultSize, Account: account}
	used := logical.ColumnsOf(slices.Concat(read.Conditions, read.Keys)...)
	var ids []logical.ColumnID
	for _, column := range read.Columns {
		if used.Has(column.ID) {
			ids, request.Columns = append(ids, column.ID), append(request.Columns, column.Column)
		}
	}
	request.Emit = len(ids)
	scan, err := table.Scan(ctx, request)
	if err != nil {
		return err
	}
	reader := scan.NewReader()
	defer reader.Close()
	values := eval.Compile(append([]logical.Expr{logical.Conjunction(read.Conditions...)}, read.Keys...), ids).
		NewEvaluator(ctx, account)
	var passed []uint32
	for morsel := range scan.Morsels() {
		_, err := reader.Read(ctx, morsel, func(batch *vector.Batch) error {
			results, err := values.Evaluate(batch)
			if err != nil {
				return err
			}
			hashes := f.hasher.Hash(results[1:], batch.Rows)
			for _, row := range vector.WhereTrue(&passed, results[0]) {
				if _, isKey := slices.BinarySearch(f.keys, hashes[row]); isKey || f.hasAllKeys || read.Keys == nil {
					return errPhantom
				}
			}
			return context.Cause(ctx)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
