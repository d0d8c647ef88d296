package engine

import (
	"context"
	"errors"
	"slices"
	"strings"

	"chevron/catalog"
	"chevron/fault"
	"chevron/internal/memory"
	"chevron/sqlfront"
	"chevron/types"
	"chevron/vector"
)

// changeTable carries out a command about tables, and returns the number of rows that it inserted, updated or deleted.
func (s *Session) changeTable(
	ctx context.Context, v *view, command sqlfront.TableCommand, input *Query,
) (count int64, err error) {
	switch command := command.(type) {
	case *sqlfront.CreateTable:
		name := v.storedName(command.Name)
		return s.createTable(ctx, v, name, command.Design, command.OnConflict, func(w catalog.Write) (int64, error) {
			return (&rowChanger{name: name, design: command.Design, write: w, inserts: true}).run(ctx, input)
		})
	case *sqlfront.ChangeRows:
		return s.writeTable(ctx, v, command.Table, func(w catalog.Write) (int64, error) {
			changer := &rowChanger{
				name: command.Table.Name(), design: command.Design, write: w,
				inserts: command.Inserts, deletes: command.Deletes, merges: command.Merges,
			}
			// A lone UPDATE or DELETE adds no key, so it is as if it came before the commits that add rows meanwhile.
			// Those would otherwise keep one that matches every row from ever getting through.
			if command.Reads != nil && (command.Merges || !command.Deletes || s.InTransaction()) {
				changer.phantoms = &phantomFinder{reads: command.Reads}
				changer.phantoms.account = w.Watch(changer.phantoms.find)
			}
			return changer.run(ctx, input)
		})
	case *sqlfront.Truncate:
		return s.truncate(ctx, v, command.Table, input)
	case *sqlfront.AlterTable:
		if command.Alteration == nil {
			return 0, nil
		}
		return 0, s.reshape(ctx, v, command.Table, command.Table.Name(), func(editor catalog.TableEditor) error {
			return editor.AlterTable(ctx, command.Table, command.Alteration)
		})
	case *sqlfront.RenameTable:
		return 0, s.renameTable(ctx, v, command.Table, command.To)
	case *sqlfront.Optimize:
		account := s.engine.activityOf(ctx).account
		return s.maintain(ctx, v, command.Table, func(m catalog.TableMaintainer) (int64, error) {
			return m.Compact(ctx, command.Table, account)
		})
	case *sqlfront.Vacuum:
		return s.maintain(ctx, v, command.Table, func(m catalog.TableMaintainer) (int64, error) {
			return m.Expire(ctx, command.Table, command.Retain)
		})
	case *sqlfront.DropTables:
		return 0, s.dropTables(ctx, v, command)
	}
	return 0, fault.New(fault.Unsupported, "the command %T is not supported", command)
}

func isTemporary(name catalog.Name) bool {
	return strings.EqualFold(name.Schema, sqlfront.TemporarySchema)
}

// storedName returns the name under which a new table is listed, and so the one that rights are given for.
func (v *view) storedName(name catalog.Name) catalog.Name {
	name = v.qualify(name)
	if isMain(name.Schema) {
		name.Schema = v.defaultSchema()
	}
	return name
}

// mayChangeTable is [view.mayWrite] for a table that may be temporary.
func (v *view) mayChangeTable(name catalog.Name) error {
	name = v.storedName(name)
	switch {
	case isTemporary(name):
		return nil
	case isReservedSchema(name.Schema):
		return fault.New(fault.Denied, "cannot change %q: the schema %q is read-only", name, name.Schema)
	}
	return v.mayWrite(name)
}

// designOf returns the design of a table that the user may change.
func (v *view) designOf(ctx context.Context, table catalog.Table) (*catalog.TableDesign, error) {
	if err := v.mayChangeTable(table.Name()); err != nil {
		return nil, err
	}
	if designed, ok := table.(catalog.Designed); ok && designed.Design() != nil {
		return designed.Design(), nil
	}
	// The source knows why the table is read-only.
	trial := v.source.Begin()
	defer trial.Rollback()
	write, err := trial.WriteTable(ctx, table, nil)
	if err != nil {
		return nil, err
	}
	write.Discard()
	return nil, fault.New(fault.Internal, "the table %q can be written, but has no design", table.Name())
}

// editTable is the one way to the editor of a table, temporary or not.
func (s *Session) editTable(
	ctx context.Context, v *view, name catalog.Name, edit func(catalog.TableEditor) error,
) error {
	if err := v.mayChangeTable(name); err != nil {
		return err
	}
	if !isTemporary(name) {
		return s.changeLake(ctx, func(t catalog.Transaction) error { return edit(t) })
	}
	if err := s.MayKeep("change the temporary table "+types.QuoteName(name.Table), false); err != nil {
		return err
	}
	return edit(temporaryTables{s, v})
}

// reshape is [Session.editTable] for a change that keeps a table's rows, but may outdate its statistics.
func (s *Session) reshape(
	ctx context.Context, v *view, table catalog.Table, to catalog.Name, edit func(catalog.TableEditor) error,
) error {
	var rows int64
	if v.statistics.HasAnalysis(table) {
		rows = table.Facts().Rows
	} else if to != table.Name() {
		rows = s.unanalyzedRows(table.Name())
	}
	if err := s.editTable(ctx, v, table.Name(), edit); err != nil {
		return err
	}
	s.noteWritten(table.Name(), 0) // its sidecars go if it is renamed
	s.noteWritten(to, rows)
	return nil
}

// maintain does work on the files of a table, unless that is temporary and has none.
func (s *Session) maintain(
	ctx context.Context, v *view, table catalog.Table, work func(catalog.TableMaintainer) (int64, error),
) (count int64, _ error) {
	err := s.reshape(ctx, v, table, table.Name(), func(editor catalog.TableEditor) (err error) {
		if maintainer, ok := editor.(catalog.TableMaintainer); ok {
			count, err = work(maintainer)
		}
		return err
	})
	return count, err
}

// fillFunc passes a statement's changes to a write, and returns their number.
type fillFunc func(catalog.Write) (int64, error)

// write begins a write, fills it and finishes it.
func (s *Session) write(
	ctx context.Context, v *view, name catalog.Name,
	begin func(catalog.TableEditor, *memory.Account) (catalog.Write, error), fill fillFunc,
) (count int64, _ error) {
	account := s.engine.activityOf(ctx).account.Open("the rows being written")
	defer account.Close()
	err := s.editTable(ctx, v, name, func(editor catalog.TableEditor) error {
		write, err := begin(editor, account)
		if err != nil {
			return err
		}
		defer write.Discard()
		if count, err = fill(write); err != nil {
			return err
		}
		return write.Finish(ctx)
	})
	if err == nil {
		s.noteWritten(name, count)
	}
	return count, err
}

func (s *Session) writeTable(ctx context.Context, v *view, table catalog.Table, fill fillFunc) (int64, error) {
	begin := func(editor catalog.TableEditor, account *memory.Account) (catalog.Write, error) {
		return editor.WriteTable(ctx, table, account)
	}
	return s.write(ctx, v, table.Name(), begin, fill)
}

func (s *Session) createTable(
	ctx context.Context, v *view, name catalog.Name, design *catalog.TableDesign, onConflict sqlfront.Conflict,
	fill fillFunc,
) (int64, error) {
	if admitted, err := s.admitTable(ctx, v, name, onConflict); !admitted {
		return 0, err
	}
	begin := func(editor catalog.TableEditor, account *memory.Account) (catalog.Write, error) {
		return editor.CreateTable(ctx, name, design, onConflict == sqlfront.ReplaceExisting, account)
	}
	count, err := s.write(ctx, v, name, begin, fill)
	if fault.CodeOf(err) == fault.AlreadyExists && onConflict == sqlfront.KeepExisting {
		return 0, nil // another statement was faster
	}
	return count, err
}

// admitTable reports whether a table is to be made under a name.
func (s *Session) admitTable(
	ctx context.Context, v *view, name catalog.Name, onConflict sqlfront.Conflict,
) (bool, error) {
	if isTemporary(name) {
		if err := s.mayCreate(ctx, v, sqlfront.TableObject, name.Table); err != nil {
			return false, err
		}
		return v.objects.admit(keyOf(sqlfront.TableObject, name.Table), onConflict)
	}
	if err := v.mayChangeTable(name); err != nil {
		return false, err
	}
	existing, err := v.resolveStored(ctx, name)
	switch {
	case fault.CodeOf(err) == fault.NotFound || errors.Is(err, catalog.ErrNoData):
		err := sqlfront.CheckRelationName(name.Table)
		return err == nil, err
	case existing.View != nil && onConflict != sqlfront.KeepExisting:
		return false, fault.New(fault.AlreadyExists, "a view named %q exists; drop it, or choose another name", name)
	case onConflict == sqlfront.ReplaceExisting: // also a table that cannot be read
		return true, nil
	case err != nil || onConflict == sqlfront.KeepExisting:
		return false, err
	}
	return false, fault.New(fault.AlreadyExists, "a table named %q exists; drop or replace it", name)
}

func (s *Session) truncate(ctx context.Context, v *view, table catalog.Table, counting *Query) (count int64, _ error) {
	err := counting.Batches(ctx, func(batch *vector.Batch) error {
		count = types.As[int64](batch.Columns[0].Value(0))
		return nil
	})
	if err != nil {
		return 0, err
	}
	return count, s.editTable(ctx, v, table.Name(), func(editor catalog.TableEditor) error {
		return editor.Truncate(ctx, table)
	})
}

func (s *Session) renameTable(ctx context.Context, v *view, table catalog.Table, newName string) error {
	to := catalog.Name{Schema: table.Name().Schema, Table: newName}
	if !strings.EqualFold(newName, table.Name().Table) {
		if _, err := s.admitTable(ctx, v, to, sqlfront.FailIfExists); err != nil {
			return err
		}
	}
	return s.reshape(ctx, v, table, to, func(editor catalog.TableEditor) error {
		return editor.RenameTable(ctx, table, to)
	})
}

// dropTables checks all names before it drops any table.
func (s *Session) dropTables(ctx context.Context, v *view, command *sqlfront.DropTables) error {
	var temporaries, stored []catalog.Name
	for _, written := range command.Names {
		name, err := v.tableToDrop(ctx, written)
		switch {
		case command.IfExists && (fault.CodeOf(err) == fault.NotFound || errors.Is(err, catalog.ErrNoData)):
		case err != nil:
			return err
		case isTemporary(name):
			temporaries = append(temporaries, name)
		case !slices.Contains(stored, name):
			stored = append(stored, name)
		}
	}
	dropAll := func(editor catalog.TableEditor, names []catalog.Name) error {
		for _, name := range names {
			if err := editor.DropTable(ctx, name); err != nil {
				return err
			}
		}
		return nil
	}
	if len(stored) > 0 {
		if err := s.changeLake(ctx, func(t catalog.Transaction) error { return dropAll(t, stored) }); err != nil {
			return err
		}
	}
	for _, name := range stored {
		s.noteWritten(name, 0)
	}
	return dropAll(temporaryTables{s, v}, temporaries)
}

// tableToDrop returns the full name of a table that the user may drop.
func (v *view) tableToDrop(ctx context.Context, written catalog.Name) (catalog.Name, error) {
	name := v.storedName(written)
	relation, err := v.Resolve(ctx, written)
	switch {
	case fault.CodeOf(err) == fault.Corrupt: // a table that cannot be read can still be dropped
		return name, v.mayChangeTable(name)
	case err != nil:
		return name, err
	case relation.Table == nil:
		return name, fault.New(fault.Invalid, "%q is a view; use DROP VIEW", written)
	}
	_, err = v.designOf(ctx, relation.Table)
	return relation.Table.Name(), err
}
