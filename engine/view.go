package engine

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"chevron/catalog"
	"chevron/eval"
	"chevron/fault"
	"chevron/function"
	"chevron/logical"
	"chevron/rules/materialized"
	"chevron/sqlfront"
	"chevron/types"
	"chevron/vector"
)

// view is what one statement sees: the session's settings and temporary objects at one
// moment, and one snapshot of each table that its user may read. It serves one goroutine.
type view struct {
	*Engine
	stored    catalog.View
	sessionID int64
	user      User
	settings  settings
	objects   objectSet
	now       time.Time
	// resolved has each name that was looked up, in lower case, and used the temporary objects among them.
	resolved map[catalog.Name]sqlfront.Relation
	used     []*temporary
	// pins has the versions in which tables are to be read, and outdated the tables that have a newer one.
	pins     []tablePin
	outdated []catalog.Name
	// missing has the names that the lake had no table for.
	missing []catalog.Name
	// definitions has each saved view or macro that was looked up, or nil for one that does not exist.
	definitions map[definitionKey]*saved
	// creating stands in for the definition with its name, while the statement checks it.
	creating *saved
	// acting is the saved text whose names are being looked up, or nil for the statement's own.
	acting *home
	calls  []tableCall
	// calling is set while a table function is being bound, and gets the tables whose files that reads.
	calling *nameLog
	// isDescribing says that the views of a listing are being bound.
	isDescribing bool
	// hasListedTables says that the statement has named a [listedTable].
	hasListedTables bool
	// conceals says that a view has used what the user may not see, and lists that the tables were listed.
	conceals, lists bool
	// usesSession says that a macro or a variable was used.
	usesSession bool
	// monitors says that one of the monitoringTables was.
	monitors bool
	access   access
	// usesMoment says that the statement took what may differ for the next: the time,
	// the history of a table, or rows that it looked up.
	usesMoment atomic.Bool
	// plannedBytes is the size of the constants and the samples that planning has computed for it.
	plannedBytes atomic.Int64
	// ignoresViews keeps its plans from reading the rows of materialized views. Otherwise basis has what they have
	// seen of those, and outcomes what the last plan has made of them.
	ignoresViews bool
	basis        viewBasis
	outcomes     []materialized.Outcome
	// explains says that the outcomes are to have the views that were not used too.
	explains bool
}

// newView returns a view, which must be closed.
func (s *Session) newView() *view {
	s.mu.Lock()
	defer s.mu.Unlock()
	v := &view{
		Engine:    s.engine,
		sessionID: s.id,
		user:      s.user,
		access:    access{plannedFor: s.user},
		settings:  s.settings,
		objects:   s.objects.share(),
		now:       time.Now(),
		resolved:  map[catalog.Name]sqlfront.Relation{},
	}
	v.stored = s.storedView(v.mayReadFilesOf)
	return v
}

func (v *view) close() { v.objects.release() }

func (v *view) environment(ctx context.Context) *sqlfront.Environment {
	env := &function.Env{
		Zone:    v.settings.zone,
		Now:     v.readClock,
		Catalog: catalog.DefaultCatalog,
		Schema:  v.settings.schema,
		User:    v.user.Name,
	}
	b := eval.NewBuilder(v.options.Functions, env)
	b.Evaluate = func(e logical.Expr) (types.Value, error) {
		value, err := eval.ConstantWithin(ctx, e)
		v.plannedBytes.Add(footprint(value))
		return value, err
	}
	return &sqlfront.Environment{
		Builder: b, Catalog: v, Schema: v.settings.schema, DefaultSchema: v.defaultSchema(), Setting: v.setting,
		MayWrite:     v.mayChangeTable,
		DesignOf:     func(table catalog.Table) (*catalog.TableDesign, error) { return v.designOf(ctx, table) },
		Macro:        func(name string) *sqlfront.Macro { return v.use(sqlfront.MacroObject, name).macro },
		Variable:     func(name string) types.Value { return v.use(sqlfront.VariableObject, name).value },
		StatisticsOf: v.statisticsOf,
		SavedMacro:   v.sessionMacro, Schemas: v.listedSchemas, SystemTables: systemNames,
		Run: func(ctx context.Context, plan *logical.Plan) ([][]types.Value, error) {
			return v.lookUp(ctx, b, plan)
		},
	}
}

func (v *view) readClock() time.Time {
	v.usesMoment.Store(true)
	return v.now
}

// noObject stands for a macro or a variable that the session lacks.
var noObject = &temporary{}

// use notes that the statement depends on a macro or a variable.
// Binding takes all that it needs of one, so a query does not hold it.
func (v *view) use(kind sqlfront.ObjectKind, name string) *temporary {
	object := v.objects[keyOf(kind, name)]
	v.usesSession = v.usesSession || object != nil
	return cmp.Or(object, noObject)
}

// maxLookUpRows bounds the rows that binding may ask for, such as the columns of a PIVOT.
const maxLookUpRows = 100_000

// lookUp runs a small plan in the course of binding.
func (v *view) lookUp(ctx context.Context, b *logical.Builder, plan *logical.Plan) (rows [][]types.Value, _ error) {
	v.usesMoment.Store(true)
	query, err := v.optimize(ctx, b, plan, nil)
	if err != nil {
		return nil, err
	}
	err = query.Batches(ctx, func(batch *vector.Batch) error {
		if len(rows)+batch.Rows > maxLookUpRows {
			return fault.New(fault.Exhausted,
				"the columns of the statement depend on more than the limit of %d values", maxLookUpRows)
		}
		for i := range batch.Rows {
			row := make([]types.Value, len(batch.Columns))
			for j, column := range batch.Columns {
				row[j] = column.Value(i)
			}
			rows = append(rows, row)
		}
		return nil
	})
	return rows, err
}

func (v *view) setting(name string) (types.Value, error) {
	setting, err := findSetting(name)
	if err != nil {
		return types.Value{}, err
	}
	return setting.get(v.Engine, &v.settings), nil
}

// Resolve implements [sqlfront.Catalog].
func (v *view) Resolve(ctx context.Context, name catalog.Name) (sqlfront.Relation, error) {
	if object := v.objects.relation(name); object != nil {
		v.used = append(v.used, object)
		return object.relation(), nil
	}
	relation, err := v.resolveStored(ctx, v.qualify(name))
	if fault.CodeOf(err) == fault.NotFound && name.Schema == "" && mayMeanSystemTable(name.Table) {
		relation, err = v.resolveStored(ctx, catalog.Name{Schema: systemSchema, Table: name.Table})
	}
	if fault.CodeOf(err) == fault.NotFound {
		err = v.notFound(ctx, name)
	}
	return relation, err
}

// bareSchema is where a name with no schema is looked up.
// Under main, the lake finds the tables of the default schema too.
func (v *view) bareSchema() string {
	if v.settings.schema == v.defaultSchema() {
		return catalog.DefaultSchema
	}
	return v.settings.schema
}

var errNoTable = fault.New(fault.NotFound, "no such table")

// resolveStored finds a table or a view that is not temporary. A table hides a view with its name.
func (v *view) resolveStored(ctx context.Context, name catalog.Name) (relation sqlfront.Relation, err error) {
	if schema := strings.ToLower(name.Schema); schema == systemSchema || schema == informationSchema {
		return v.resolveSystem(ctx, catalog.Name{Schema: schema, Table: strings.ToLower(name.Table)})
	}
	relation.Table, err = v.open(ctx, name)
	if fault.CodeOf(err) == fault.NotFound {
		relation.View, err = v.savedView(ctx, name)
	}
	return relation, err
}

// open returns the one snapshot of a table that the statement sees.
func (v *view) open(ctx context.Context, name catalog.Name) (catalog.Table, error) {
	return v.guarded(name, func() (catalog.Table, error) {
		if known, found := v.resolved[name]; found {
			return known.Table, nil
		}
		table, err := v.stored.Open(ctx, name)
		if fault.CodeOf(err) == fault.NotFound {
			v.missing = append(v.missing, name)
		}
		if err != nil {
			return nil, err
		}
		// Another spelling of the name may have found the table first.
		first, found := v.resolved[table.Name()]
		if !found {
			if table, err = v.asPinned(ctx, table); err != nil {
				return nil, err
			}
			first.Table = v.statistics.Surveyed(table)
		}
		v.resolved[table.Name()] = first
		v.resolved[name] = first
		return first.Table, nil
	})
}

// guarded is the only way to a table of the lake by its name.
func (v *view) guarded(name catalog.Name, open func() (catalog.Table, error)) (catalog.Table, error) {
	// Checked before, so that no error tells of a hidden table, and after, in case the lake has aliases.
	if slices.ContainsFunc(v.readers(), func(reader User) bool { return !v.mayLookUp(reader, name) }) {
		return nil, errNoTable
	}
	table, err := open()
	if err != nil {
		return nil, err
	}
	if !v.maySee(table.Name()) {
		return nil, errNoTable
	}
	v.noteUse(table.Name())
	return table, nil
}

// definitionNames is the only listing of the saved views or macros.
func (v *view) definitionNames(ctx context.Context, kind catalog.DefinitionKind) ([]catalog.Name, error) {
	v.access.isIndirect = true
	names, err := catalog.DefinitionsOf(v.stored).DefinitionNames(ctx, kind)
	hidden := func(name catalog.Name) bool { return isReservedSchema(name.Schema) || !v.mayRead(v.user, name) }
	return slices.DeleteFunc(slices.Clone(names), hidden), err
}

// lakeTables is the only listing of the lake's tables.
func (v *view) lakeTables(ctx context.Context) ([]catalog.Name, error) {
	v.access.isIndirect = true
	names, err := v.stored.Tables(ctx)
	hidden := func(name catalog.Name) bool { return !v.mayRead(v.user, name) }
	return slices.DeleteFunc(slices.Clone(names), hidden), err
}

// notFound is the same for a hidden table as for a missing one, and suggests only what the user sees.
func (v *view) notFound(ctx context.Context, name catalog.Name) error {
	visible, err := v.List(ctx)
	if err != nil {
		return err
	}
	candidates := make([]string, len(visible))
	for i, other := range visible {
		candidates[i] = other.String()
		if other.Schema == sqlfront.TemporarySchema && name.Schema == "" {
			candidates[i] = other.Table
		}
	}
	return fault.New(fault.NotFound, "there is no table %q%s", name, fault.DidYouMean(name.String(), candidates))
}

// List implements [sqlfront.Catalog].
func (v *view) List(ctx context.Context) (names []catalog.Name, _ error) {
	v.lists = true
	tables, err := v.tables(ctx)
	for _, table := range tables {
		names = append(names, table.lookUpName())
	}
	return names, err
}
