package engine

import (
	"context"
	"time"

	"chevron/catalog"
	"chevron/engine/viewstore"
	"chevron/fault"
	"chevron/logical"
	"chevron/sqlfront"
)

// retiredLife is how long the files that a refresh has replaced are kept for the queries of other servers.
const retiredLife = 10 * time.Minute

// createMaterialized stores the rows of the view that is being created, and then saves it. So a view whose query
// fails is not created. The rows need not wait for a transaction: they are right for whoever has the same files.
func (s *Session) createMaterialized(ctx context.Context, v *view, storesRows bool, save func() error) error {
	definition := v.creating
	if v.materialized == nil {
		return fault.New(fault.Unsupported, "materialized views need a lake with a folder for their rows")
	}
	if _, err := s.openChanges(); err != nil {
		return err
	}
	unlock, err := v.materialized.lock(ctx, definition.Name)
	if err != nil {
		return err
	}
	defer unlock()
	bound, err := s.bindSettled(ctx, definition)
	if err == nil {
		err = s.refuseUser(ctx, bound)
	}
	if err == nil && storesRows {
		_, err = bound.refresh(ctx, true)
	}
	if err != nil {
		return cannotMaterialize(definition.Name, err)
	}
	v.materialized.stateOf(definition.Name).failure.Store(nil)
	return save()
}

func cannotMaterialize(name catalog.Name, cause error) error {
	if fault.CodeOf(cause) != fault.Unsupported {
		return cause
	}
	return fault.New(fault.Unsupported,
		"the view %q cannot be materialized: %w; change its query, or make it a plain view", name, cause)
}

// refuseUser fails if the rows depend on who asks. Binding makes a constant of current_user, so it binds as another.
func (s *Session) refuseUser(ctx context.Context, bound *boundCore) error {
	other, err := s.bindCore(ctx, bound.definition, bound.maker.user.Name+"?")
	if err == nil && other.Fingerprint != bound.Fingerprint {
		return fault.New(fault.Unsupported, "it depends on current_user")
	}
	return err
}

// lock waits for any other refresh of a view by this engine, whose work would otherwise be done twice.
func (m *materializedViews) lock(ctx context.Context, name catalog.Name) (unlock func(), _ error) {
	token := m.stateOf(name).refreshing
	select {
	case token <- struct{}{}:
		return func() { <-token }, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// bindSettled waits a little for files that are too new to have identities.
func (s *Session) bindSettled(ctx context.Context, definition *saved) (*boundCore, error) {
	// A table that is written all the time never settles, so the wait is for the files that were there at first.
	const tries, pause = 6, 25 * time.Millisecond
	for try := 1; ; try++ {
		bound, err := s.bindCore(ctx, definition, s.currentUser().Name)
		if err != nil {
			return nil, err
		}
		subject, err := bound.subject(ctx)
		if err != nil || subject.IsSettled() || try == tries {
			return bound, err
		}
		if err := sleep(ctx, pause); err != nil {
			return nil, err
		}
	}
}

// refreshView carries out REFRESH MATERIALIZED VIEW, and returns how many rows it has stored.
func (s *Session) refreshView(ctx context.Context, v *view, name catalog.Name) (int64, error) {
	definition, err := v.changeable(ctx, catalog.ViewDefinition, name)
	switch {
	case err != nil:
		return 0, err
	case definition.broken != nil:
		return 0, definition.brokenError()
	case !definition.isMaterialized() || v.materialized == nil:
		return 0, notMaterialized(definition.Name)
	case !v.user.hasRightsOf(definition.header.maker()): // its count and its errors would tell of hidden rows
		return 0, fault.New(fault.Denied,
			"the view %q was saved by a user who sees more than you; ask them to refresh it", definition.Name)
	}
	if _, err := s.openChanges(); err != nil {
		return 0, err
	}
	return s.refresh(ctx, definition)
}

func notMaterialized(name catalog.Name) error {
	return fault.New(fault.Invalid, "%q is a plain view, which stores no rows; leave out MATERIALIZED, "+
		"or replace it with CREATE OR REPLACE MATERIALIZED VIEW", name)
}

// refresh is for the statement and for the background alike. It starts again if a file changes under it.
func (s *Session) refresh(ctx context.Context, definition *saved) (int64, error) {
	views := s.engine.materialized
	unlock, err := views.lock(ctx, definition.Name)
	if err != nil {
		return 0, err
	}
	defer unlock()
	start := time.Now()
	rows, err := s.retryConflicts(ctx, func() (int64, error) {
		// The view may have been replaced or dropped while this waited.
		v := s.newView()
		defer v.close()
		if now, err := v.findMaterialized(ctx, definition.Name); now == nil || now.Text != definition.Text {
			return 0, err
		}
		bound, err := s.bindSettled(ctx, definition)
		if err != nil {
			return 0, err
		}
		return bound.refresh(ctx, false)
	})
	err = cannotMaterialize(definition.Name, err)
	views.stateOf(definition.Name).noteRefresh(definition, start, err)
	return rows, err
}

// refresh runs within a statement.
func (c *boundCore) refresh(ctx context.Context, isNew bool) (int64, error) {
	v := c.maker
	subject, err := c.subject(ctx)
	if err != nil {
		return 0, err
	}
	rows, err := v.materialized.store.Refresh(ctx, subject, viewstore.Job{
		Compute: func(ctx context.Context, box viewstore.Box, sink viewstore.Sink) error {
			b := v.environment(ctx).Builder
			plan, err := c.Plan(b, restricted(c.tables, box))
			if err != nil {
				return err
			}
			return v.feedStore(ctx, b, plan, sink)
		},
		Merge: func(ctx context.Context, rows catalog.Table, sink viewstore.Sink) error {
			b := v.environment(ctx).Builder
			plan, err := c.Merge(b, rows)
			if err != nil {
				return err
			}
			return v.feedStore(ctx, b, plan, sink)
		},
		IsAtomic: isNew, Account: v.activityOf(ctx).account, Thresholds: v.settings.thresholds,
	})
	if err != nil {
		return 0, err
	}
	v.materialized.remember(subject.Name, &knownCore{core: c.Core, text: c.definition.Text})
	v.noteLeftovers(subject.Name, v.materialized.store.SweepView(ctx, subject.Name, v.unreadSince()))
	return rows, nil
}

// feedStore runs a plan of a view's rows, with its columns in the types that they are stored in.
func (v *view) feedStore(ctx context.Context, b *logical.Builder, plan *logical.Plan, sink viewstore.Sink) error {
	stored := &logical.Plan{Root: plan.Root, Names: plan.Names}
	for _, id := range plan.Output {
		if t := viewstore.StoredType(b.TypeOf(id)); t != b.TypeOf(id) {
			value, err := b.Cast(b.Ref(id), t)
			if err != nil {
				return err
			}
			column := b.Assign(b.NameOf(id), value)
			stored.Root = logical.Extend(stored.Root, column)
			id = column.ID
		}
		stored.Output = append(stored.Output, id)
	}
	if v.settings.isBackground {
		v.awaitIdleCore(ctx)
	}
	query, err := v.optimize(ctx, b, stored, nil)
	if err != nil {
		return err
	}
	return query.feed(ctx, sink)
}

// unreadSince returns the time before which a file must have been retired if no query is to be reading it.
func (e *Engine) unreadSince() time.Time {
	earliest := time.Now()
	for _, a := range e.monitor.activities() {
		if started := a.snapshot().Started; started.Before(earliest) {
			earliest = started
		}
	}
	return earliest.Add(-retiredLife)
}

// noteLeftovers logs a failure to move or delete stored rows. It fails no statement, since it costs only room or time.
func (e *Engine) noteLeftovers(view catalog.Name, err error) {
	if err != nil && fault.CodeOf(err) != fault.Canceled {
		e.options.Logger.Warn("old rows of a materialized view are left for later", "view", view.String(), "cause", err)
	}
}

// releaseRows is told of definitions that have been dropped or replaced. The stored rows of those go once that is
// committed. After a rollback they are found to be in use.
func (s *Session) releaseRows(ctx context.Context, old ...*catalog.Definition) {
	s.mu.Lock()
	for _, definition := range old {
		if definition != nil && readSaved(definition).isMaterialized() {
			s.releasedViews = append(s.releasedViews, definition.Name)
		}
	}
	s.mu.Unlock()
	if !s.InTransaction() {
		s.dropReleasedRows(ctx)
	}
}

func (s *Session) dropReleasedRows(ctx context.Context) {
	s.mu.Lock()
	names := s.releasedViews
	s.releasedViews = nil
	s.mu.Unlock()
	views := s.engine.materialized
	if views == nil || names == nil {
		return
	}
	v := s.engine.newUnlistedSession(User{}).newView()
	defer v.close()
	for _, name := range names {
		if v.isGone(ctx, name) {
			views.states.Delete(foldedName(name))
			s.engine.noteLeftovers(name, views.store.Drop(ctx, name))
		}
	}
}

// isGone reports whether it is certain that no materialized view has a name.
func (v *view) isGone(ctx context.Context, name catalog.Name) bool {
	definition, err := v.findMaterialized(ctx, name)
	return definition == nil && err == nil
}

// renameStoredRows has the rows of a view follow it.
func (e *Engine) renameStoredRows(ctx context.Context, old *saved, to catalog.Name) {
	if e.materialized != nil && old.isMaterialized() {
		e.noteLeftovers(old.Name, e.materialized.store.Rename(ctx, old.Name, to))
	}
}

// materializedBy returns the header's mark for a command, or nil if that saves a plain view.
func (v *view) materializedBy(command *sqlfront.SaveDefinition) *materializedHeader {
	if !command.Materialized {
		return nil
	}
	if zone := v.settings.zone.String(); zone != time.UTC.String() {
		return &materializedHeader{TimeZone: zone}
	}
	return new(materializedHeader)
}
