package engine

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"chevron/catalog"
	"chevron/engine/viewstore"
	"chevron/eval"
	"chevron/fault"
	"chevron/internal/check"
	"chevron/internal/slice"
	"chevron/lakehouse"
	"chevron/logical"
	"chevron/physical/exec"
	"chevron/rules"
	"chevron/rules/materialized"
	"chevron/types"
	"chevron/vector"
)

// viewBasis is what a statement has seen of materialized views. A kept plan holds only while that stays the same.
type viewBasis struct {
	// stored has the manifests of the views over tables, which is nil if the statement could use none.
	tables []catalog.Name
	stored []*viewstore.View
	// sources has the identities that stored rows were checked against.
	sources []viewstore.Source
}

// holds reports whether the manifests and the identities are as they were.
func (b *viewBasis) holds(ctx context.Context, v *view) bool {
	if b.tables == nil {
		return true
	}
	hasChanged := func(then viewstore.Source) bool {
		now, err := viewstore.NewSource(ctx, then.Table, then.Appendable)
		isSameSlice := len(now.Identities) > 0 && &now.Identities[0] == &then.Identities[0]
		return err != nil || !isSameSlice && !slices.Equal(now.Identities, then.Identities)
	}
	return slices.Equal(v.viewIndex(ctx).Over(b.tables), b.stored) && !slices.ContainsFunc(b.sources, hasChanged)
}

// viewIndex takes no further request in a bucket that one listing covers.
func (v *view) viewIndex(ctx context.Context) *viewstore.Index {
	if lake, ok := v.stored.(*lakehouse.View); ok {
		ctx = lake.InMoment(ctx)
	}
	return v.materialized.store.Index(ctx)
}

// optimize takes a bound plan, from any front end, through the session's rules.
func (v *view) optimize(
	ctx context.Context, b *logical.Builder, bound *logical.Plan, trace func(rules.Step),
) (*Query, error) {
	search := v.newSearch(ctx)
	if search == nil {
		return v.runRules(ctx, b, bound, trace)
	}
	query, err := v.runRules(materialized.NewContext(ctx, search), b, bound, trace)
	v.outcomes = search.Outcomes
	use := &viewUse{builder: b, bound: bound, conceals: v.conceals}
	for _, outcome := range search.Outcomes {
		if found := outcome.View.(*foundView); outcome.Reason == "" && !slices.Contains(use.views, found.stored) {
			use.views = append(use.views, found.stored)
		}
	}
	if use.views == nil {
		return query, err
	}
	if err != nil && mayBeDueToViews(ctx, err) {
		use.giveUp(v.Engine, err)
		v.outcomes = nil
		v.usesMoment.Store(true)
		return v.runRules(ctx, b, bound, nil)
	}
	if err == nil {
		query.viewUse = use
	}
	return query, err
}

// newSearch returns nil unless some view has stored rows and reads only tables that the statement does.
func (v *view) newSearch(ctx context.Context) *materialized.Search {
	if v.materialized == nil || v.ignoresViews {
		return nil
	}
	v.basis.tables = slice.Map(v.tablesRead(), catalog.Table.Name)
	if len(v.basis.tables) == 0 {
		v.basis.tables = nil
		return nil
	}
	index := v.viewIndex(ctx)
	v.basis.stored = index.Over(v.basis.tables)
	if v.basis.stored == nil {
		return nil
	}
	views := &foundViews{v, index, map[*viewstore.View]*foundView{}}
	return &materialized.Search{Views: views, Explains: v.explains}
}

// foundViews implements [materialized.Views].
type foundViews struct {
	statement *view
	index     *viewstore.Index
	known     map[*viewstore.View]*foundView
}

func (f *foundViews) Over(ctx context.Context, tables []catalog.Name) (views []materialized.View) {
	for _, stored := range f.index.Over(tables) {
		found := f.known[stored]
		if found == nil {
			found = &foundView{f.statement, stored, f.statement.coreOf(ctx, stored)}
			f.known[stored] = found
		}
		isOther := func(table catalog.Name) bool { return !slices.Contains(tables, table) }
		if found.core != nil && !slices.ContainsFunc(found.core.Tables, isOther) {
			views = append(views, found)
		}
	}
	return views
}

// foundView implements [materialized.View].
type foundView struct {
	statement *view
	stored    *viewstore.View
	*knownCore
}

func (f *foundView) Name() catalog.Name       { return f.stored.Name }
func (f *foundView) IsVisible() bool          { return f.statement.mayRead(f.statement.user, f.Name()) }
func (f *foundView) Core() *materialized.Core { return f.core }

// hiddenViewName is what a plan calls the rows of a view that its user may not see.
var hiddenViewName = catalog.Name{Table: "(stored rows)"}

func (f *foundView) Coverage(ctx context.Context, tables []catalog.Table) (materialized.Coverage, error) {
	covered, err := f.cover(ctx, tables)
	// What may pass, such as a failed request or a file that is too new to be known, is not for a plan to keep.
	isLasting := err == nil && (covered.Rows == nil || isVersioned(covered.Rows)) || fault.CodeOf(err) == fault.NotFound
	if !isLasting {
		f.statement.usesMoment.Store(true)
	}
	switch {
	case err != nil:
		return materialized.Coverage{}, err
	case covered.Rows == nil && covered.IsDamaged:
		return materialized.Coverage{}, fault.New(fault.Corrupt, "its stored rows are missing or damaged")
	case covered.Rows == nil:
		return materialized.Coverage{}, fault.New(fault.NotFound, "its tables have changed since it was refreshed")
	}
	remainder := slice.Map(covered.Remainder, func(box viewstore.Box) materialized.Box {
		return restricted(tables, box)
	})
	return materialized.Coverage{Rows: covered.Rows, Remainder: remainder, KeepsOrder: covered.KeepsOrder}, nil
}

func (f *foundView) cover(ctx context.Context, tables []catalog.Table) (*viewstore.Coverage, error) {
	v := f.statement
	definition, err := v.findMaterialized(ctx, f.Name())
	if err != nil {
		return nil, err
	}
	if definition == nil {
		return nil, fault.New(fault.NotFound, "it has been dropped")
	}
	if definition.Text != f.text {
		// The rows would be right, but they may no longer be those of the view that EXPLAIN names.
		if now := v.rebind(ctx, f.stored).core; now == nil || now.Fingerprint != f.core.Fingerprint {
			return nil, viewstore.ErrOtherRows
		}
	}
	name := hiddenViewName
	if f.IsVisible() {
		name = f.Name()
	}
	subject, err := subjectOf(ctx, name, f.core, tables)
	if err != nil {
		return nil, err
	}
	v.basis.sources = append(v.basis.sources, subject.Sources...)
	return f.stored.Cover(ctx, subject)
}

// viewUse is the views whose rows a plan reads, with what it takes to plan without them.
type viewUse struct {
	views    []*viewstore.View
	builder  *logical.Builder
	bound    *logical.Plan
	conceals bool
	// hasFailed says that the plan has failed where it might not have without the views.
	hasFailed atomic.Bool
}

// mayBeDueToViews reports whether a plan that has failed could succeed without stored rows. The code of an error
// does not tell which file it is about, nor does one that has crossed a barrier. So any that a file can cause counts.
func mayBeDueToViews(ctx context.Context, err error) bool {
	code := fault.CodeOf(err)
	isOwnFault := check.Enabled && code == fault.Internal // tests must see those
	return ctx.Err() == nil && code != fault.Exhausted && code != fault.Canceled && !isOwnFault
}

func (u *viewUse) giveUp(e *Engine, cause error) {
	u.hasFailed.Store(true)
	for _, stored := range u.views {
		if fault.CodeOf(cause) != fault.Data { // which is about a value, and would have all files read for nothing
			stored.Suspect()
		}
		e.options.Logger.Info("a query has failed with a materialized view, and is tried without",
			"view", stored.Name.String(), "code", fault.CodeOf(cause))
	}
}

// runWithViews runs a plan that reads stored rows. If that fails before its first row, the statement runs without them,
// over the same snapshots.
func (q *Query) runWithViews(ctx context.Context, a *activity, options exec.Options, sink exec.Sink) error {
	use := q.viewUse
	// EXPLAIN ANALYZE reports on this very plan.
	mayGiveUp := !options.Timed
	if !use.hasFailed.Load() || !mayGiveUp {
		var hasRows, sinkFailed atomic.Bool
		err := q.runOwnPlan(ctx, a, options, func(w *exec.Worker, batch *vector.Batch) error {
			if !hasRows.Load() {
				hasRows.Store(true)
			}
			err := sink(w, batch)
			if err != nil {
				sinkFailed.Store(true)
			}
			return err
		})
		if err == nil {
			use.count(q.engine)
		}
		if err == nil || sinkFailed.Load() || !mayBeDueToViews(ctx, err) {
			return err
		}
		use.giveUp(q.engine, err)
		if hasRows.Load() || !mayGiveUp {
			return err
		}
	}
	b := use.builder.Fork()
	b.Evaluate = func(e logical.Expr) (types.Value, error) { return eval.ConstantWithin(ctx, e) }
	v := &view{Engine: q.engine, settings: q.settings, used: q.temporaries, conceals: use.conceals}
	plain, err := v.runRules(ctx, b, use.bound, nil)
	if err != nil {
		return err
	}
	return plain.runOwnPlan(ctx, a, options, sink)
}

func (u *viewUse) count(e *Engine) {
	for _, stored := range u.views {
		state := e.materialized.stateOf(stored.Name)
		state.uses.Add(1)
		state.lastUse.Store(time.Now().UnixMicro())
	}
}
