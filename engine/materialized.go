package engine

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"chevron/catalog"
	"chevron/engine/viewstore"
	"chevron/fault"
	"chevron/internal/cache"
	"chevron/internal/civil"
	"chevron/internal/memory"
	"chevron/rules"
	"chevron/rules/materialized"
)

// A materialized view is a saved view whose header says so, and it is always bound as a plain one. Its stored rows
// come in only through the rule use_materialized_views. Package rules/materialized matches plans, package viewstore
// keeps the rows, and these files join the two:
//
//	materialized.go            the core of a view
//	materialized_use.go        what one statement finds, and how it goes on without a view that fails it
//	materialized_refresh.go    CREATE and REFRESH
//	materialized_catch_up.go   refreshing in the background
//	materialized_listing.go    system.materialized_views

// materializedHeader is the part of a [definitionHeader] that makes a view materialized.
type materializedHeader struct {
	// TimeZone is that in which the rows are computed. It is empty for UTC.
	TimeZone string `json:"time_zone,omitempty"`
}

// materializedViews is what an engine remembers of the views of its lake.
type materializedViews struct {
	store *viewstore.Store
	cores *cache.Cache[catalog.Name, *knownCore]
	// states has a *viewState for each view that has been used or refreshed, by its name in lower case.
	states sync.Map
}

// viewState is what has happened to a view since the engine started.
type viewState struct {
	uses atomic.Int64
	// lastUse is in microseconds since 1970.
	lastUse atomic.Int64
	// refreshing holds a token while the view is refreshed.
	refreshing chan struct{}
	// failure is that of the last refresh, or nil.
	failure atomic.Pointer[refreshFailure]
}

func newMaterializedViews(store *viewstore.Store, budget *memory.Budget) *materializedViews {
	account := budget.Open("the definitions of materialized views")
	return &materializedViews{
		store: store, cores: cache.New[catalog.Name, *knownCore](budget.Limit()/planCacheShare, account),
	}
}

func foldedName(name catalog.Name) catalog.Name {
	return catalog.Name{Schema: strings.ToLower(name.Schema), Table: strings.ToLower(name.Table)}
}

func (m *materializedViews) stateOf(name catalog.Name) *viewState {
	state, found := m.states.Load(foldedName(name))
	if !found {
		state, _ = m.states.LoadOrStore(foldedName(name), &viewState{refreshing: make(chan struct{}, 1)})
	}
	return state.(*viewState)
}

func (s *saved) isMaterialized() bool {
	return s != nil && s.broken == nil && s.header.Materialized != nil
}

// findMaterialized returns the definition of a materialized view, whoever may see it, or nil.
func (v *view) findMaterialized(ctx context.Context, name catalog.Name) (*saved, error) {
	defer v.actAs(&home{})()
	found, err := v.findSaved(ctx, catalog.ViewDefinition, name)
	if !found.isMaterialized() {
		return nil, err
	}
	return found, nil
}

// boundCore is the core of a view, with one snapshot of each of its tables.
type boundCore struct {
	*materialized.Core
	definition *saved
	tables     []catalog.Table
	// maker is the statement in which it was bound. It has the rights of the view's maker, and uses no stored rows.
	maker *view
}

// bindCore fails with the code Unsupported for a view whose rows cannot be stored.
// The rows are the same whoever asks, so the session gives only its transaction and its limits.
func (s *Session) bindCore(ctx context.Context, definition *saved, userName string) (_ *boundCore, err error) {
	v := s.newView()
	v.close()
	v.objects = nil
	v.user = definition.header.maker()
	v.user.Name = userName
	v.creating = definition
	v.ignoresViews = true
	v.settings.schema, v.settings.rules = v.defaultSchema(), v.options.Rules
	v.settings.zone = time.UTC
	if zone := definition.header.Materialized.TimeZone; zone != "" {
		if v.settings.zone, err = civil.LoadLocation(zone); err != nil {
			return nil, err
		}
	}
	h, err := v.newHome(definition)
	if err != nil {
		return nil, err
	}
	env := v.environment(ctx)
	plan, err := env.PlanOf(ctx, h.parseView(ctx))
	if err != nil {
		return nil, err
	}
	// A refresh would run the maker's expressions on rows that they may not see.
	if v.conceals {
		return nil, fault.New(fault.Unsupported, "it reads a view of tables that its maker may not see")
	}
	core, err := rules.NewCore(ctx, env.Builder, plan)
	switch {
	case err != nil:
		return nil, err
	case v.usesMoment.Load():
		return nil, fault.New(fault.Unsupported,
			"it depends on the clock, on a past version of a table, or on values that PIVOT looks up")
	}
	bound := &boundCore{Core: core, definition: definition, maker: v}
	for _, name := range core.Tables {
		table := v.tableCalled(name)
		if table == nil {
			return nil, viewstore.NotFiles(name)
		}
		bound.tables = append(bound.tables, table)
	}
	return bound, nil
}

// tablesRead returns the snapshots that the statement has taken, by name or through a function. Some may repeat.
func (v *view) tablesRead() (tables []catalog.Table) {
	for _, relation := range v.resolved {
		if relation.Table != nil {
			tables = append(tables, relation.Table)
		}
	}
	for _, call := range v.calls {
		tables = append(tables, call.table)
	}
	return tables
}

// tableCalled returns the one snapshot with a name that the statement has taken, or nil.
func (v *view) tableCalled(name catalog.Name) (found catalog.Table) {
	tables := slices.DeleteFunc(v.tablesRead(), func(table catalog.Table) bool { return table.Name() != name })
	if len(slices.Compact(tables)) != 1 {
		return nil
	}
	return tables[0]
}

// subjectOf returns a core over one snapshot of each of its tables.
func subjectOf(
	ctx context.Context, name catalog.Name, core *materialized.Core, tables []catalog.Table,
) (*viewstore.Subject, error) {
	subject := &viewstore.Subject{
		Name: name, Fingerprint: core.Fingerprint, Columns: core.Columns, Aggregates: core.Aggregates(),
	}
	for i, table := range tables {
		source, err := viewstore.NewSource(ctx, table, core.Appendable(i))
		if err != nil {
			return nil, err
		}
		subject.Sources = append(subject.Sources, source)
	}
	return subject, nil
}

func (c *boundCore) subject(ctx context.Context) (*viewstore.Subject, error) {
	return subjectOf(ctx, c.definition.Name, c.Core, c.tables)
}

// restricted returns a box of parts as tables.
func restricted(tables []catalog.Table, box viewstore.Box) materialized.Box {
	restricted := make(materialized.Box, len(tables))
	for i, table := range tables {
		restricted[i] = catalog.Restrict(table, box[i])
	}
	return restricted
}

// knownCore is the outcome of binding a view. It needs no check against what it was bound from: a core is a query in
// its own right, and rows that were stored under its fingerprint are its rows, whatever the view has since become.
type knownCore struct {
	// core is nil if the view could not be bound.
	core *materialized.Core
	text string
	// stored is the manifest that there was then.
	stored *viewstore.View
	bound  time.Time
}

// rebindInterval is how long a view that does not fit its stored rows is left alone, unless those change.
const rebindInterval = 10 * time.Second

// coreOf returns the core of a view that has stored rows. It binds the view only if the last core does not fit them.
func (e *Engine) coreOf(ctx context.Context, stored *viewstore.View) *knownCore {
	known, found := e.materialized.cores.Get(stored.Name)
	if found && known.core != nil && stored.Has(known.core.Fingerprint) {
		return known
	}
	if found && known.stored == stored && time.Since(known.bound) < rebindInterval {
		return known
	}
	return e.rebind(ctx, stored)
}

func (e *Engine) rebind(ctx context.Context, stored *viewstore.View) *knownCore {
	known := &knownCore{stored: stored, bound: time.Now()}
	s := e.newUnlistedSession(User{})
	v := s.newView()
	defer v.close()
	if definition, _ := v.findMaterialized(ctx, stored.Name); definition != nil {
		known.text = definition.Text
		// A view that cannot be bound fails those who name it, and system.materialized_views says why.
		if bound, err := s.bindCore(ctx, definition, ""); err == nil {
			known.core = bound.Core
		}
	}
	if ctx.Err() == nil {
		e.materialized.remember(stored.Name, known)
	}
	return known
}

func (m *materializedViews) remember(name catalog.Name, known *knownCore) {
	const coreBytes = 4 << 10
	size := coreBytes + len(known.text)
	if known.core != nil {
		size += SyntaxBytes * len(known.core.Fingerprint)
	}
	m.cores.Replace(name, known, int64(size))
}
