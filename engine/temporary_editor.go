package engine

import (
	"context"
	"slices"

	"chevron/catalog"
	"chevron/fault"
	"chevron/internal/memory"
	"chevron/internal/slice"
	"chevron/sqlfront"
	"chevron/types"
	"chevron/vector"
)

// temporaryTable is a version of a temporary table as a statement reads it.
type temporaryTable struct {
	catalog.Generated
	version *temporary
}

// Design implements [catalog.Designed].
func (t *temporaryTable) Design() *catalog.TableDesign { return t.version.design }

func versionOf(table catalog.Table) *temporary { return table.(*temporaryTable).version }

// temporaryTables is the [catalog.TableEditor] of a session's temporary tables. Each change makes a new version.
type temporaryTables struct {
	session *Session
	view    *view
}

// CreateTable implements [catalog.TableEditor].
func (e temporaryTables) CreateTable(
	_ context.Context, name catalog.Name, design *catalog.TableDesign, replace bool, account *memory.Account,
) (catalog.Write, error) {
	w := e.newWrite(e.view.newTableVersion(name.Table, design, e.view.newTableFile()), account)
	if replace {
		w.onConflict = sqlfront.ReplaceExisting
	}
	return w, nil
}

// WriteTable implements [catalog.TableEditor].
func (e temporaryTables) WriteTable(
	_ context.Context, table catalog.Table, account *memory.Account,
) (catalog.Write, error) {
	snapshot := versionOf(table)
	w := e.newWrite(e.view.newTableVersion(snapshot.name, snapshot.design, snapshot.file), account)
	w.snapshot = snapshot
	return w, nil
}

// versionBytes is about the memory that a version takes without any rows.
const versionBytes = 1 << 10

// newTableVersion returns a table without rows, which the caller must release.
func (v *view) newTableVersion(name string, design *catalog.TableDesign, file *tableFile) *temporary {
	table := v.newTemporary(sqlfront.TableObject, name)
	table.design = design
	table.columns = slice.Map(design.Columns, func(c catalog.ColumnDesign) types.Field { return c.Field })
	table.file = file
	file.retain()
	return table
}

// Truncate implements [catalog.TableEditor].
func (e temporaryTables) Truncate(_ context.Context, table catalog.Table) error {
	snapshot := versionOf(table)
	empty := e.view.newTableVersion(snapshot.name, snapshot.design, e.view.newTableFile())
	defer empty.release()
	return e.session.supersede(snapshot, empty)
}

// AlterTable implements [catalog.TableEditor].
func (e temporaryTables) AlterTable(_ context.Context, table catalog.Table, alteration catalog.Alteration) error {
	snapshot := versionOf(table)
	design, rows := *snapshot.design, snapshot.segments
	design.Columns = slices.Clone(design.Columns)
	read := rows.read
	switch a := alteration.(type) {
	case catalog.AddColumn:
		design.Columns = append(design.Columns, a.Column)
		read = func(column int, out *vector.Vector, from, to int) error {
			if column < len(snapshot.columns) {
				return rows.read(column, out, from, to)
			}
			out.SetConstant(a.Initial, to-from)
			return nil
		}
	case catalog.DropColumn:
		dropColumn(&design, a.Column)
		read = func(column int, out *vector.Vector, from, to int) error {
			return rows.read(column+vector.Bit(column >= a.Column), out, from, to)
		}
	case catalog.ChangeColumn:
		design.Columns[a.Column] = a.To
	case catalog.SetComment:
		design.Comment = a.Comment
	}
	return e.derive(snapshot, snapshot.name, &design, segments{{rows: rows.rows(), read: read}})
}

// dropColumn removes a column that is no key, and renumbers the keys.
func dropColumn(design *catalog.TableDesign, position int) {
	design.Columns = slices.Delete(design.Columns, position, position+1)
	design.PartitionBy = slice.Map(design.PartitionBy, func(key catalog.PartitionKey) catalog.PartitionKey {
		key.Column -= vector.Bit(key.Column > position)
		return key
	})
	design.SortBy = slice.Map(design.SortBy, func(key catalog.SortKey) catalog.SortKey {
		key.Column -= vector.Bit(key.Column > position)
		return key
	})
}

// RenameTable implements [catalog.TableEditor].
func (e temporaryTables) RenameTable(_ context.Context, table catalog.Table, to catalog.Name) error {
	snapshot := versionOf(table)
	return e.derive(snapshot, to.Table, snapshot.design, slices.Clip(snapshot.segments))
}

// derive replaces a snapshot by a version that has no rows of its own.
func (e temporaryTables) derive(snapshot *temporary, name string, design *catalog.TableDesign, rows segments) error {
	derived := e.view.newTableVersion(name, design, snapshot.file)
	defer derived.release()
	bytes := versionBytes + int64(len(design.Comment))
	for _, column := range design.Columns {
		const overhead = 128
		bytes += overhead + int64(len(column.Name)+len(column.Default)+len(column.Comment))
	}
	if err := derived.keepUnspillable(bytes); err != nil {
		return err
	}
	derived.buildOn(snapshot)
	derived.segments = rows
	return e.session.supersede(snapshot, derived)
}

// DropTable implements [catalog.TableEditor].
func (e temporaryTables) DropTable(_ context.Context, name catalog.Name) error {
	return e.session.change(func(objects objectSet) error {
		objects.remove(keyOf(sqlfront.TableObject, name.Table))
		return nil
	})
}

// supersede puts a version, which may have another name, in the place of the snapshot that it was made from.
func (s *Session) supersede(snapshot, next *temporary) error {
	return s.change(func(objects objectSet) error {
		from, to := keyOf(snapshot.kind, snapshot.name), keyOf(next.kind, next.name)
		if objects[from] != snapshot {
			return changedMeanwhile(snapshot)
		}
		if from != to {
			if _, err := objects.admit(to, sqlfront.FailIfExists); err != nil {
				return err
			}
			objects.remove(from)
		}
		objects.put(next)
		return nil
	})
}

func changedMeanwhile(table *temporary) error {
	return fault.New(fault.Changed,
		"the temporary table %q was changed, dropped or replaced by another statement; run this one again", table.name)
}
