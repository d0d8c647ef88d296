package iceberg

import (
	"context"
	"runtime"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"chevron/catalog"
	"chevron/fault"
	"chevron/function"
	"chevron/parquetstore"
	"chevron/types"
	"chevron/vector"
)

// Compact writes the small files of each partition as one, and those with deleted rows without them.
// It returns the number of files that it has replaced.
func (t *Transaction) Compact(ctx context.Context, compacted catalog.Table, account *function.Account) (int64, error) {
	var e *edit
	var from *source
	err := t.locked(func() (err error) {
		e, from, err = t.editOf(compacted)
		return err
	})
	if err != nil {
		return 0, err
	}
	// A file of half the target's size gains little from being written again.
	small := targetFileBytes(from.metadata) / 2
	hasDeletes := func(position int) bool { return !from.index.parts[position].RowsExact }
	groups := from.pack(func(position int) bool {
		return from.index.data[position].bytes < small || hasDeletes(position)
	})
	groups = slices.DeleteFunc(groups, func(group []int) bool { return len(group) == 1 && !hasDeletes(group[0]) })
	replaced := slices.Concat(groups...)
	replacement := newDelta(table.OpReplace)
	if err := from.remove(replaced, replacement); err != nil || replacement.isEmpty() {
		return 0, err
	}
	made, err := rewrite(ctx, e, from.metadata, from, groups, nil, account)
	if err != nil {
		return 0, err
	}
	isUntouched := func(ctx context.Context, d *draft) error {
		if err := d.requireSameDesign(from.metadata); err != nil {
			return err
		}
		return d.eachChangedFile(ctx, from, replaced, func(int, *parquetstore.Part) error {
			return conflict(d.files.Name, "deleted some of the rows")
		})
	}
	return int64(len(replaced)), t.keep(e, made, replacement, func() error {
		return t.add(ctx, e, then(isUntouched, addingUnlessEmpty(replacement)), from)
	})
}

// pack returns the positions of the wanted files, in groups of one partition that each fill at most one file.
func (s *source) pack(isWanted func(position int) bool) (groups [][]int) {
	type bin struct {
		group int
		bytes int64
	}
	open, limit := map[string]*bin{}, targetFileBytes(s.metadata)
	for position, file := range s.index.data {
		if !isWanted(position) {
			continue
		}
		b := open[file.partition.key]
		if b == nil || b.bytes+file.bytes > limit {
			b = &bin{group: len(groups)}
			open[file.partition.key], groups = b, append(groups, nil)
		}
		b.bytes += file.bytes
		groups[b.group] = append(groups[b.group], position)
	}
	return groups
}

func (s *source) allFiles() [][]int { return s.pack(func(int) bool { return true }) }

// remove takes some data files out of a snapshot, and with them the position deletes that apply to no other.
func (s *source) remove(positions []int, into *delta) error {
	for _, position := range positions {
		file := s.index.data[position]
		into.removed[file.url] = file.manifest.url
	}
	var deleting []*deleteFile
	for _, manifest := range s.index.manifests {
		deleting = append(deleting, manifest.deleting...)
	}
	index, err := s.files.indexDeletes(deleting)
	if err != nil {
		return err
	}
	needed := map[string]bool{}
	for _, file := range s.index.data {
		if _, isRemoved := into.removed[file.url]; !isRemoved {
			for _, deletes := range index.find(file, file.part.Zones).positions {
				needed[deletes.Path] = true
			}
		}
	}
	for _, manifest := range s.index.manifests {
		for _, file := range manifest.deleting {
			if file.Content == iceberg.EntryContentPosDeletes && !needed[file.Path] {
				into.removed[file.Path] = manifest.url
			}
		}
	}
	return nil
}

// rewriter writes rows of a snapshot into the files of a table, which may be another or have further columns.
type rewriter struct {
	edit     *edit
	metadata table.Metadata
	from     *source
	// constants has the values of the further columns.
	constants []types.Value
	id        uuid.UUID
	account   *function.Account
}

// rewrite writes groups of the files of a snapshot anew, each in its order and several at a time.
func rewrite(
	ctx context.Context, e *edit, metadata table.Metadata, from *source, groups [][]int, constants []types.Value,
	account *function.Account,
) (*output, error) {
	r := &rewriter{edit: e, metadata: metadata, from: from, constants: constants, id: newFileID(), account: account}
	outputs := make([]output, len(groups))
	tasks, taskContext := errgroup.WithContext(ctx)
	tasks.SetLimit(runtime.GOMAXPROCS(0))
	for i, group := range groups {
		tasks.Go(func() (err error) {
			defer fault.Recover(&err)
			return r.rewriteGroup(taskContext, i, group, &outputs[i])
		})
	}
	err := tasks.Wait()
	made := &output{id: r.id}
	for i := range outputs {
		made.add(&outputs[i])
	}
	if err != nil {
		e.remove(ctx, made.objects)
		return nil, err
	}
	return made, nil
}

func (r *rewriter) rewriteGroup(ctx context.Context, number int, positions []int, into *output) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	account := r.account.Open("the rewriting of " + r.edit.name.String())
	defer account.Close()
	columns := slices.Clone(r.from.snapshot.Columns())
	request := &catalog.ScanRequest{
		Emit: len(columns), Parts: positions, Transient: true, BatchSize: vector.DefaultSize, Account: account,
	}
	for i := range columns {
		request.Columns = append(request.Columns, catalog.Column{Index: i})
	}
	var constants []*vector.Vector
	for _, value := range r.constants {
		columns, constants = append(columns, types.Field{Type: value.Type}), append(constants, vector.New(value.Type))
	}
	writer, err := newRowWriter(r.edit, r.metadata, columns, r.id, number, account)
	if err != nil {
		return err
	}
	defer writer.discard()
	scan, err := r.from.snapshot.Scan(ctx, request)
	if err != nil {
		return err
	}
	reader := scan.NewReader()
	defer reader.Close()
	for morsel := range scan.Morsels() {
		_, err := reader.Read(ctx, morsel, func(rows *vector.Batch) error {
			for i, constant := range constants {
				constant.SetConstant(r.constants[i], rows.Rows)
			}
			if err := context.Cause(ctx); err != nil {
				return err
			}
			widened := &vector.Batch{Rows: rows.Rows, Columns: slices.Concat(rows.Columns, constants)}
			return writer.write(ctx, nil, widened)
		})
		if err != nil {
			return err
		}
	}
	made, err := writer.finish(ctx)
	into.add(made)
	return err
}
