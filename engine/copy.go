package engine

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"chevron/catalog"
	"chevron/fault"
	"chevron/fileset"
	"chevron/filewriter"
	"chevron/sqlfront"
	"chevron/types"
	"chevron/vector"
)

// copyTo writes the rows of a COPY to files, and returns their number.
func (s *Session) copyTo(ctx context.Context, v *view, command *sqlfront.Copy, input *Query) (rows int64, _ error) {
	destination, err := s.openDestination(ctx, v, command.Target)
	if err != nil {
		return 0, err
	}
	defer destination.Discard()
	width := len(input.Columns) - command.Keys
	keys := input.Columns[width:]
	objects, target := destination.Store()
	writer, err := filewriter.New(objects, filewriter.Options{
		Format: command.Format, Columns: filewriter.ColumnsOf(input.Columns[:width]),
		Keys: slices.Repeat([]types.Type{types.Varchar}, len(keys)), FileBytes: command.FileBytes,
		KeepEmpty: true, Account: s.engine.activityOf(ctx).account,
		Path: func(key []types.Value, number int) string {
			if !command.Target.IsFolder {
				return target
			}
			name := strings.NewReplacer("{i}", strconv.Itoa(number), "{uuid}", uuid.Must(uuid.NewV7()).String())
			return path.Join(target, fileset.PartitionFolder(keys, key), name.Replace(command.Target.FileName))
		},
	})
	if err != nil {
		return 0, err
	}
	defer writer.Discard()
	err = input.feed(ctx, func(worker catalog.Worker, batch *vector.Batch) error {
		if err := checkPartitionValues(keys, batch.Columns[width:]); err != nil {
			return err
		}
		return writer.Write(ctx, worker, batch)
	})
	if err != nil {
		return 0, err
	}
	files, err := writer.Finish(ctx)
	if err != nil {
		return 0, err
	}
	for _, file := range files {
		rows += file.Rows
	}
	return rows, destination.Finish(ctx)
}

func (s *Session) openDestination(
	ctx context.Context, v *view, target catalog.FileTarget,
) (catalog.Destination, error) {
	if v.source.OpenDestination == nil {
		return nil, fault.New(fault.Denied,
			"cannot write %q: the lake is read-only; start the server with --writable, "+
				"or save the result with chevron sql --output FILE or in the client", target.Location)
	}
	if err := cmp.Or(s.mayChange(), s.MayKeep("write to the lake", false)); err != nil {
		return nil, err
	}
	if s.InTransaction() {
		return nil, fault.New(fault.Unsupported, "COPY cannot run in a transaction, since ROLLBACK could not take "+
			"its files back; end the transaction, or connect with autocommit on")
	}
	return v.source.OpenDestination(ctx, target, func(table catalog.Name) error {
		if err := v.mayWrite(table); err != nil {
			return err
		}
		// A table would hide the view, and show its readers other rows.
		if _, err := v.savedView(ctx, table); fault.CodeOf(err) != fault.NotFound {
			return cmp.Or(err, fault.New(fault.AlreadyExists,
				"cannot write %q: it would be a table with the name of the view %q; choose another name",
				target.Location, table.Table))
		}
		return nil
	})
}

// checkPartitionValues refuses the one text that the name of a folder cannot tell from NULL.
func checkPartitionValues(keys []types.Field, columns []*vector.Vector) error {
	for i, column := range columns {
		for row, text := range vector.Values[string](column) {
			if text == fileset.NullPartition && !column.IsNull(row) {
				return fault.New(fault.Data, "the partition column %q has the text %s, which readers take for NULL; "+
					"replace it", keys[i].Name, text)
			}
		}
	}
	return nil
}
