package engine

import (
	"cmp"
	"context"
	"fmt"

	"chevron/catalog"
	"chevron/fault"
)

// Begin starts a transaction, unless one is open. Each of its statements
// sees what others have committed by then, and the transaction's own changes.
func (s *Session) Begin() { s.begin(false) }

func (s *Session) begin(readOnly bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// A common session has nothing to roll back.
	if s.beforeTransaction == nil && s.Ownership() != Common {
		s.beforeTransaction = s.objects.share()
		s.isReadOnly = readOnly
	}
}

// Commit ends the transaction, if one is open. If its changes cannot be committed, it is rolled back.
func (s *Session) Commit(ctx context.Context) error {
	// The transaction ends at once, so that no statement joins it while the lake commits.
	s.mu.Lock()
	changes, before, isClosed := s.changes, s.beforeTransaction, s.objects == nil
	written := s.written
	s.changes, s.written = nil, nil
	s.beforeTransaction = nil
	s.mu.Unlock()
	var err error
	if isClosed {
		err = errClosed
	} else if changes != nil {
		defer changes.Rollback()
		err = changes.Commit(ctx)
	}
	if err == nil {
		s.engine.analyzeSoon(written)
		s.dropReleasedRows(ctx)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil || s.objects == nil {
		before.release()
		return err
	}
	s.restore(before)
	return fmt.Errorf("the transaction was rolled back: %w", err)
}

// Rollback ends the transaction, if one is open, and undoes what it did. Variables stay, as settings do.
func (s *Session) Rollback() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.dropChanges()
	if s.beforeTransaction != nil {
		s.restore(s.beforeTransaction)
		s.beforeTransaction = nil
	}
}

// restore goes back to earlier temporary objects, and takes over their references. The caller holds the lock.
func (s *Session) restore(earlier objectSet) {
	earlier.takeVariables(s.objects)
	s.objects.release()
	s.objects = earlier
}

// dropChanges undoes what the transaction has done to the lake. The caller holds the lock.
func (s *Session) dropChanges() {
	if s.changes != nil {
		s.changes.Rollback()
		s.changes, s.written = nil, nil
	}
}

// storedView returns the source as the session's next statement sees it. The caller holds the lock.
func (s *Session) storedView(mayRead func(catalog.Name) bool) catalog.View {
	if s.changes != nil {
		return s.changes.View(mayRead)
	}
	return s.engine.source.View(mayRead)
}

// changeLake makes a change within the session's transaction or, if none is open, within one that it then commits.
// The caller has asked [view.mayWrite].
func (s *Session) changeLake(ctx context.Context, change func(catalog.Transaction) error) error {
	open, err := s.openChanges()
	if err != nil {
		return err
	}
	if open != nil {
		return change(open)
	}
	own := s.engine.source.Begin()
	defer own.Rollback()
	if err := change(own); err != nil {
		return err
	}
	return own.Commit(ctx)
}

// openChanges returns the lake's part of the open transaction, or nil outside one.
func (s *Session) openChanges() (catalog.Transaction, error) {
	// A common session cannot tell whether its client has begun a transaction, and a transient one may forget it.
	if err := cmp.Or(s.mayChange(), s.MayKeep("write to the lake", s.InTransaction())); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.objects == nil {
		return nil, errClosed
	}
	if s.beforeTransaction != nil && s.changes == nil {
		s.changes = s.engine.source.Begin()
	}
	return s.changes, nil
}

// mayChange refuses a change to a table or to the lake in a transaction that is read-only.
func (s *Session) mayChange() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.beforeTransaction != nil && s.isReadOnly {
		return fault.New(fault.Denied, "the transaction is READ ONLY; end it before you change anything")
	}
	return nil
}

// mayWrite refuses a change to a table, a view or a macro unless both the engine and the user allow it.
// The answer does not depend on whether that exists.
func (v *view) mayWrite(name catalog.Name) error {
	if v.source.Begin == nil {
		return readOnlyError(name, "start the server with --writable, or use a temporary object")
	}
	if !v.mayRead(v.user, name) || !v.user.writable().Has(name, v.defaultSchema()) {
		return fault.New(fault.Denied,
			"the user %q may not change %q; add it to write in the users file", v.user.Name, name)
	}
	return nil
}

// MayWrite reports whether there is anything in the lake that the session's user may create or change.
func (s *Session) MayWrite() bool { return s.engine.mayWriteAny(s.currentUser()) }

func (e *Engine) mayWriteAny(user User) bool {
	writable := user.writable()
	return e.source.Begin != nil && (writable == nil || len(writable.patterns) > 0)
}

// writable returns what the user may change. One whose reading is restricted writes only where that is said.
func (u User) writable() *AllowList {
	if u.Write == nil && u.Tables != nil {
		return Allow()
	}
	return u.Write
}
