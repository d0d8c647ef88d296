package engine

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"chevron/catalog"
	"chevron/fault"
	"chevron/function/builtin"
	"chevron/sqlfront"
)

// OpenSources returns an engine over some sources and no lake. [catalog.Combine] says how they are joined.
// The engine closes the sources, also if it fails to open.
func OpenSources(options Options, sources ...catalog.Source) (*Engine, error) {
	return newEngine(options).serve(sources)
}

// serve gives a new engine its sources, or closes it if the names of their functions clash.
func (e *Engine) serve(sources []catalog.Source) (*Engine, error) {
	e.source = catalog.Combine(sources...)
	err := cmp.Or(sqlfront.CheckTableFunctions(e.sourceFor(User{}).Functions()), e.checkFunctions())
	if err != nil {
		e.Close()
		return nil, err
	}
	return e, nil
}

// checkFunctions fails if a program's own function has the name of one of the dialect's macros, which would hide it.
func (e *Engine) checkFunctions() error {
	for _, name := range sqlfront.BuiltinMacros() {
		if e.options.Functions.Has(name) && !builtin.Registry().Has(name) {
			return fault.New(fault.AlreadyExists, "there is already a function %q; choose another name", name)
		}
	}
	return nil
}

// isReservedSchema reports whether a schema is the engine's own, so that no source can have tables in it.
func isReservedSchema(name string) bool {
	reserved := []string{systemSchema, informationSchema, sqlfront.TemporarySchema, catalog.DefaultCatalog}
	return slices.Contains(reserved, strings.ToLower(name))
}

// sourceFor returns the source as one statement of a user sees it.
func (e *Engine) sourceFor(user User) catalog.View {
	return e.source.View(func(name catalog.Name) bool { return e.mayRead(user, name) })
}

// Expect implements [sqlfront.Catalog].
func (v *view) Expect(ctx context.Context, names func() []catalog.Name) {
	v.stored.Expect(ctx, func() (stored []catalog.Name) {
		for _, name := range names() {
			qualified := v.qualify(name)
			if v.objects.relation(name) == nil && !isReservedSchema(qualified.Schema) {
				stored = append(stored, qualified)
			}
		}
		return stored
	})
}

// qualify gives a bare name the schema in which it is looked up.
func (v *view) qualify(name catalog.Name) catalog.Name {
	return catalog.Name{Schema: cmp.Or(name.Schema, v.bareSchema()), Table: name.Table}
}

// ResolveAt implements [sqlfront.Catalog].
func (v *view) ResolveAt(ctx context.Context, name catalog.Name, at catalog.Version) (catalog.Table, error) {
	if v.objects.relation(name) != nil {
		return nil, catalog.NoHistory(name)
	}
	table, err := v.openAt(ctx, v.qualify(name), at)
	if fault.CodeOf(err) == fault.NotFound {
		err = v.notFound(ctx, name)
	}
	return table, err
}

func (v *view) openAt(ctx context.Context, name catalog.Name, at catalog.Version) (catalog.Table, error) {
	v.usesMoment.Store(true)
	table, err := v.guarded(name, func() (catalog.Table, error) { return v.stored.OpenAt(ctx, name, at) })
	if err == nil {
		return v.statistics.Surveyed(table), nil
	}
	if fault.CodeOf(err) == fault.NotFound {
		if isView, _ := v.isSavedView(ctx, name); isView {
			return nil, catalog.NoHistory(name)
		}
	}
	return nil, err
}

// TableFunctions implements [sqlfront.Catalog].
func (v *view) TableFunctions() catalog.TableFunctions { return v.stored.Functions() }

// tableCall is a call of a table function that a statement has bound.
type tableCall struct {
	function string
	args     catalog.Arguments
	table    catalog.Table
	// readers decide which files a path may mean, and reached has the tables of those.
	readers []User
	reached []catalog.Name
}

// Call implements [sqlfront.Catalog]. A statement sees one snapshot, however often it makes the same call.
func (v *view) Call(ctx context.Context, f *catalog.TableFunction, args catalog.Arguments) (catalog.Table, error) {
	for _, call := range v.calls {
		isSame := call.function == f.Name && call.args.Equal(args)
		if isSame && slices.EqualFunc(call.readers, v.readers(), User.seesAs) {
			v.acting.noteReached(call.reached...)
			return call.table, nil
		}
	}
	isCalled := func(builtin catalog.TableFunction) bool { return builtin.Name == f.Name }
	if !slices.ContainsFunc(sqlfront.BuiltinTableFunctions(), isCalled) {
		v.access.isIndirect = true
	}
	v.calling = new(nameLog)
	table, err := f.Bind(ctx, args)
	reached := v.calling.names
	v.calling = nil
	if err != nil {
		return nil, err
	}
	if table == nil {
		return nil, fault.New(fault.Internal, "the table function %s returned neither a table nor an error", f.Name)
	}
	v.calls = append(v.calls, tableCall{f.Name, args, table, v.readers(), reached})
	v.acting.noteReached(reached...)
	return table, nil
}

// nameLog collects names, also from several goroutines.
type nameLog struct {
	mu    sync.Mutex
	names []catalog.Name
}

// mayReadFilesOf is [view.maySee] for the source, which asks before it follows a path into a table.
func (v *view) mayReadFilesOf(name catalog.Name) bool {
	if !v.maySee(name) {
		return false
	}
	if log := v.calling; log != nil {
		log.mu.Lock()
		defer log.mu.Unlock()
		if !slices.Contains(log.names, name) {
			log.names = append(log.names, name)
		}
	}
	return true
}
