package sqlfront

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/sqlc-dev/darkwing/ast"

	"chevron/catalog"
	"chevron/fault"
	"chevron/internal/slice"
	"chevron/logical"
)

// Home is where a saved view or macro looks up its names, for one statement.
// Nothing of the session that uses it can give them another meaning.
type Home interface {
	// Name returns that of the view or the macro.
	Name() catalog.Name
	// Environment returns that in which its text is bound.
	Environment(caller *Environment) *Environment
	// Finish is told how binding a view has ended. It returns the error that the reader may see,
	// and whether the view has used anything that is hidden from the reader.
	Finish(err error) (conceals bool, _ error)
}

// ParseView returns the view that a text defines, which is a query or a CREATE VIEW statement.
// Binding the view reports any fault in the text, so that a broken one can still be listed and dropped.
func (p *Parser) ParseView(ctx context.Context, text string, home Home) *View {
	statement, err := p.parseDefinition(ctx, text)
	if err != nil {
		return BrokenView(err, home)
	}
	view := &View{SQL: statement.Text}
	if create, ok := createInfoOf(statement).(*ast.CreateViewInfo); ok {
		view = viewOf(create)
		view.SQL = savedQuery(statement.Text, create)
	} else if query, ok := statement.tree.(*ast.SelectStatement); ok && statement.IsQuery() {
		view.query = query.Node
	} else {
		return BrokenView(fault.New(fault.Invalid, "its file must hold a query"), home)
	}
	view.SQL = "CREATE VIEW " + quotedName(home.Name()) + " AS " + view.SQL
	view.statement = statement
	view.home = home
	return view
}

// BrokenView returns a view that cannot be bound, for a cause.
func BrokenView(cause error, home Home) *View { return &View{home: home, broken: cause} }

// Broken returns what is wrong with the text of a saved view, if anything.
func (v *View) Broken() error { return v.broken }

// ParseMacro returns the macro that a CREATE MACRO statement defines. The name in that does not count.
func (p *Parser) ParseMacro(ctx context.Context, text string, home Home) (*Macro, error) {
	statement, err := p.parseDefinition(ctx, text)
	if err != nil {
		return nil, err
	}
	create, ok := createInfoOf(statement).(*ast.CreateMacroInfo)
	if !ok || len(create.Macros) != 1 {
		return nil, fault.New(fault.Invalid, "its file must hold a CREATE MACRO statement with one definition")
	}
	return &Macro{SQL: savedMacro(statement.Text, home.Name().Table), definition: create.Macros[0], home: home}, nil
}

func (p *Parser) parseDefinition(ctx context.Context, text string) (*Statement, error) {
	statements, err := p.Parse(ctx, text)
	switch offset := fault.OffsetOf(err); {
	case offset >= 0:
		line := 1 + strings.Count(text[:min(offset, len(text))], "\n")
		return nil, fault.New(fault.CodeOf(err), "line %d of its file: %s", line, err.Error())
	case err != nil:
		return nil, err
	case len(statements) != 1:
		return nil, fault.New(fault.Invalid, "its file must hold one statement, and has %d", len(statements))
	case len(statements[0].Parameters) > 0:
		return nil, fault.New(fault.Invalid, "its file cannot have ? or $ parameters")
	}
	return statements[0], nil
}

func createInfoOf(statement *Statement) ast.CreateInfo {
	if create, ok := statement.tree.(*ast.CreateStatement); ok {
		return create.Info
	}
	return nil
}

// whereabouts is the part of a binder that changes within a saved view or macro.
type whereabouts struct {
	env       *Environment
	relations map[catalog.Name]Relation
}

// moveTo has names looked up in another place, until the result is called.
func (b *binder) moveTo(place whereabouts) (back func()) {
	before := b.whereabouts()
	b.env, b.relations = place.env, place.relations
	return func() { b.env, b.relations = before.env, before.relations }
}

func (b *binder) whereabouts() whereabouts { return whereabouts{b.env, b.relations} }

// goHome is [binder.moveTo] for a home, which is nil for what is temporary or built in.
func (b *binder) goHome(home Home) (back func()) {
	if home == nil {
		return func() {}
	}
	env := home.Environment(b.env)
	env.isSaved = true
	return b.moveTo(whereabouts{env, map[catalog.Name]Relation{}})
}

func (b *binder) view(view *View) relation {
	if view.home == nil {
		return b.asTable(b.queryOf(view), "view", view.aliases)
	}
	if b.err != nil {
		return emptyRelation()
	}
	r := emptyRelation()
	if b.ok(view.broken) {
		back := b.goHome(view.home)
		b.env.Catalog.Expect(b.ctx, view.statement.tableNames)
		r = b.asTable(b.queryOf(view), view.home.Name().Table, view.aliases)
		back()
	}
	var conceals bool
	conceals, b.err = view.home.Finish(b.err)
	if conceals && b.err == nil {
		r = b.behindBarrier(r, view.home.Name())
	}
	return r
}

func (b *binder) queryOf(view *View) (r relation) {
	b.findingFileNames(func() { r = b.query(nil, view.query) })
	return r
}

// behindBarrier gives the columns new ids, since those that they have are named after what the view reads.
func (b *binder) behindBarrier(r relation, view catalog.Name) relation {
	copies := slice.Map(r.columns, func(c column) logical.Assignment { return b.Assign(c.name, b.ref(c)) })
	hidden := relation{node: logical.NewBarrier(view, logical.NewProject(r.node, logical.ColSet{}, copies))}
	for i, c := range r.columns {
		hidden.columns = append(hidden.columns, column{name: c.name, id: copies[i].ID})
	}
	for _, key := range r.order {
		at := slices.Index(r.ids(), key.Column)
		if at < 0 {
			hidden.order = nil
			break
		}
		key.Column = copies[at].ID
		hidden.order = append(hidden.order, key)
	}
	return hidden
}

// findSavedMacro returns the saved macro that a call means, or nil. None can hide a built-in function,
// so whoever may save one cannot change what the queries of others mean. isQualified says that the call names a schema.
func (b *binder) findSavedMacro(s *scope, call *ast.FunctionExpression) (_ *Macro, isQualified bool) {
	name := catalog.Name{Table: call.FunctionName}
	if b.env.SavedMacro == nil || b.err != nil || b.Functions.Has(name.Table) || IsDialectFunction(name.Table) {
		return nil, false
	}
	if path := qualifierOf(call); len(path) > 0 {
		if r, _ := s.lookUp(path); !r.found() {
			name = b.tableName(call.Qualification, call.Catalog, call.Schema, name.Table)
		}
	}
	if name.Schema == "" && b.env.Macro != nil && b.env.Macro(name.Table) != nil {
		return nil, false
	}
	macro, err := b.env.SavedMacro(b.ctx, name)
	b.ok(err)
	return macro, macro != nil && name.Schema != ""
}

// blameMacro names a saved macro in an error from its body.
func (b *binder) blameMacro(m *Macro) {
	if m.home != nil && b.err != nil && b.depth < maxViewsInError {
		b.err = fault.New(fault.CodeOf(b.err), "in the macro %q: %s", m.home.Name(), b.err.Error())
	}
	b.forgetPosition()
}

// checkNames looks up the tables and the functions that a saved macro names, and those of the macros that it calls.
// Its body cannot be bound without arguments.
func (b *binder) checkNames(m *Macro) {
	defer b.goHome(m.home)()
	if !b.enter() {
		return
	}
	defer b.leave(m.definition)
	common := commonTableNamesIn(m.definition)
	walk(m.definition, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.BaseTableRef:
			isCommon := n.SchemaName == "" || strings.EqualFold(n.SchemaName, recurringSchema)
			if !isCommon || !common[strings.ToLower(n.TableName)] {
				present := *n
				present.At, present.Sample = nil, nil
				b.from(nil, &present)
			}
		case *ast.FunctionExpression:
			b.checkFunctionName(n)
		}
		return b.err == nil
	})
}

func (b *binder) checkFunctionName(call *ast.FunctionExpression) {
	name := strings.ToLower(call.FunctionName)
	if call.IsOperator || b.Functions.Has(name) || IsDialectFunction(name) {
		return
	}
	if function := b.env.Catalog.TableFunctions().Find(name); function != nil {
		if !usesColumns(call) {
			b.tableFunction(nil, &ast.TableFunctionRef{Function: call})
		}
		return
	}
	if _, err := b.env.Catalog.Resolve(b.ctx, catalog.Name{Schema: SystemSchema, Table: name}); err == nil {
		return
	}
	// In x.f(), x may be a schema or an argument.
	for _, schema := range slices.Compact([]string{call.Schema, ""}) {
		called, _ := b.findSavedMacro(nil, &ast.FunctionExpression{Schema: schema, FunctionName: name})
		if called != nil {
			b.checkNames(called)
			return
		}
	}
	_, err := b.Functions.Lookup(name)
	b.ok(err)
}

func usesColumns(e ast.Expr) (found bool) {
	walk(e, func(n ast.Node) bool {
		_, isName := n.(*ast.ColumnRefExpression)
		found = found || isName
		return !found
	})
	return found
}

// schema returns the one that a view is in, given that which its name was written with.
func (v *View) schema(written string) string {
	if v.home != nil {
		return v.home.Name().Schema
	}
	return cmp.Or(written, TemporarySchema)
}
