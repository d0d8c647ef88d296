package engine

import (
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"chevron/catalog"
	"chevron/fault"
	"chevron/internal/memory"
	"chevron/sqlfront"
	"chevron/types"
)

// objectSet is a session's temporary objects. It holds a reference to each.
type objectSet map[objectKey]*temporary

type objectKey struct {
	kind sqlfront.ObjectKind
	name string
}

// keyOf is the same for a table and a view, which share their names.
func keyOf(kind sqlfront.ObjectKind, name string) objectKey {
	if kind == sqlfront.ViewObject {
		kind = sqlfront.TableObject
	}
	return objectKey{kind, strings.ToLower(name)}
}

// relation returns the table or the view that a name means, or nil.
func (s objectSet) relation(name catalog.Name) *temporary {
	if name.Schema != "" && !strings.EqualFold(name.Schema, sqlfront.TemporarySchema) {
		return nil
	}
	return s[keyOf(sqlfront.TableObject, name.Table)]
}

func (s objectSet) share() objectSet {
	for _, object := range s {
		object.retain()
	}
	return maps.Clone(s)
}

func (s objectSet) release() {
	for _, object := range s {
		object.release()
	}
}

// takeVariables replaces its variables by those of another.
func (s objectSet) takeVariables(other objectSet) {
	for key, object := range s {
		if key.kind == sqlfront.VariableObject {
			object.release()
			delete(s, key)
		}
	}
	for key, object := range other {
		if key.kind == sqlfront.VariableObject {
			s.put(object)
		}
	}
}

// temporary is a view, a macro, a variable, or one version of a table. Once it is in an objectSet it never changes.
// Its memory is recycled when the last session, transaction or query lets go of it.
//
// Appending to a table makes a new version that shares the rows of the earlier one. After appends of 5 and then 3 rows:
//
//	version 1   segments: [5 rows from 0]                   earlier: none
//	version 2   segments: [5 rows from 0] [3 rows from 5]   earlier: version 1
//
// Deleting a few rows cuts holes into the segments, and deleting more copies the rest to a version that stands alone.
type temporary struct {
	kind       sqlfront.ObjectKind
	name       string
	columns    []types.Field
	view       *sqlfront.View
	macro      *sqlfront.Macro
	value      types.Value
	account    *memory.Account
	references atomic.Int64
	owner      User
	shares     *shares
	// charged and overflowed are the account's bytes that count in the owner's shares of memory and of overflow.
	charged, overflowed int64

	// segments has the rows. This version owns those that it added, and earlier the others.
	segments segments
	earlier  *temporary
	// isExtended says that a later version has taken the spare capacity of segments, so that many appends share
	// one array. After a rollback, a query may still be reading that version. The session's lock guards it.
	isExtended bool
	// holes counts the deleted rows that earlier versions still hold.
	holes int
	// design and file are nil for all but a table.
	design *catalog.TableDesign
	file   *tableFile
}

func (v *view) newTemporary(kind sqlfront.ObjectKind, name string) *temporary {
	account := v.budget.Open("the temporary object " + types.QuoteName(name))
	t := &temporary{kind: kind, name: name, account: account, owner: v.user, shares: &v.shares}
	t.references.Store(1)
	return t
}

// uncharged returns what the object has reserved and no share counts yet.
func (t *temporary) uncharged() int64 { return t.account.Used() - t.charged - t.overflowed }

// charge counts all that the object has reserved in its owner's share, if that has room; see [share.take].
func (t *temporary) charge() (allowed int64, ok bool) {
	more := t.uncharged()
	allowed, ok = t.shares.memory.take(t.owner.Name, more, t.owner.Quota.Memory)
	if ok {
		t.charged += more
	}
	return allowed, ok
}

// chargeUnspillable is charge for memory that cannot go to disk.
func (t *temporary) chargeUnspillable() error {
	allowed, ok := t.charge()
	if ok {
		return nil
	}
	more := t.uncharged()
	further, ok := t.shares.overflow.take(t.owner.Name, more, nil)
	if !ok {
		return shareExceeded(t.owner, "memory", allowed+further, "temporary_memory", "--memory-limit")
	}
	t.overflowed += more
	return nil
}

// keepUnspillable reserves and charges more such memory.
func (t *temporary) keepUnspillable(bytes int64) error {
	if err := t.account.Reserve(bytes); err != nil {
		return err
	}
	return t.chargeUnspillable()
}

func typesOf(columns []types.Field) []types.Type {
	columnTypes := make([]types.Type, len(columns))
	for i, column := range columns {
		columnTypes[i] = column.Type
	}
	return columnTypes
}

// retain takes a reference, and reports false if it is too late.
func (t *temporary) retain() bool {
	for n := t.references.Load(); n > 0; n = t.references.Load() {
		if t.references.CompareAndSwap(n, n+1) {
			return true
		}
	}
	return false
}

func (t *temporary) release() {
	for ; t != nil && t.references.Add(-1) == 0; t = t.earlier {
		t.account.Close()
		t.shares.memory.giveBack(t.owner.Name, t.charged)
		t.shares.overflow.giveBack(t.owner.Name, t.overflowed)
		if t.file != nil {
			t.file.release()
		}
	}
}

func (t *temporary) relation() sqlfront.Relation {
	if t.view != nil {
		return sqlfront.Relation{View: t.view}
	}
	return sqlfront.Relation{Table: &temporaryTable{version: t, Generated: catalog.Generated{
		TableName: catalog.Name{Schema: sqlfront.TemporarySchema, Table: t.name}, Fields: t.columns,
		Known: catalog.Facts{Rows: int64(t.segments.rows()), RowsExact: true}, Fill: t.segments.read,
	}}}
}

// buildOn keeps the rows of an earlier version, which the caller holds, for as long as this one lives.
func (t *temporary) buildOn(earlier *temporary) {
	earlier.retain()
	t.earlier = earlier
	t.holes = earlier.holes
}

// change edits the temporary objects under the session's lock.
func (s *Session) change(edit func(objectSet) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.objects == nil {
		return errClosed
	}
	return edit(s.objects)
}

// admit reports whether an object may be created under a name.
func (s objectSet) admit(key objectKey, onConflict sqlfront.Conflict) (bool, error) {
	switch existing := s[key]; {
	case existing == nil || onConflict == sqlfront.ReplaceExisting:
		return true, nil
	case onConflict == sqlfront.KeepExisting:
		return false, nil
	default:
		return false, fault.New(fault.AlreadyExists,
			"a temporary %s named %q exists; drop or replace it", existing.kind, existing.name)
	}
}

func (s objectSet) put(object *temporary) {
	key := keyOf(object.kind, object.name)
	object.retain()
	s[key].release()
	s[key] = object
}

func (s objectSet) remove(key objectKey) {
	s[key].release()
	delete(s, key)
}

// create adds an object, of which the caller keeps its own reference.
func (s *Session) create(object *temporary, onConflict sqlfront.Conflict) error {
	return s.change(func(objects objectSet) error {
		admitted, err := objects.admit(keyOf(object.kind, object.name), onConflict)
		if admitted {
			objects.put(object)
		}
		return err
	})
}

// extend puts the rows of added after those of the table with its name, which must be read unless that is nil.
func (s *Session) extend(added, read *temporary) error {
	return s.change(func(objects objectSet) error {
		earlier := objects[keyOf(added.kind, added.name)]
		if earlier == nil || earlier.design != added.design || read != nil && earlier != read {
			return changedMeanwhile(added)
		}
		own := added.segments[0]
		if own.rows == 0 {
			return nil
		}
		added.buildOn(earlier)
		before := earlier.segments
		if earlier.isExtended {
			before = slices.Clip(before)
		}
		earlier.isExtended = true
		added.segments = before.with(own.rows, own.read)
		objects.put(added)
		return nil
	})
}
