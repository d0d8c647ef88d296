package sqlfront

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sqlc-dev/darkwing/ast"

	"chevron/catalog"
	"chevron/fault"
	"chevron/internal/slice"
	"chevron/logical"
	"chevron/types"
)

// unnamedSubquery is the name of a subquery without an alias. Further ones in a FROM are numbered from 2.
const unnamedSubquery = "unnamed_subquery"

// from binds a FROM clause, or a part of one.
func (b *binder) from(s *scope, ref ast.TableRef) *namespace {
	if _, isEmpty := ref.(*ast.EmptyTableRef); isEmpty || ref == nil || !b.enter() {
		return &namespace{relation: emptyRelation()}
	}
	defer b.leave(ref)
	var from *namespace
	var sample *ast.SampleOptions
	switch n := ref.(type) {
	case *ast.BaseTableRef:
		from = b.namedTable(s, n)
		sample = n.Sample
	case *ast.SubqueryRef:
		from = b.named(b.query(s, n.Subquery.Node), cmp.Or(n.Alias, unnamedSubquery), n.ColumnNameAlias)
		sample = n.Sample
	case *ast.JoinRef:
		from = b.join(s, n)
		sample = n.Sample
		if n.Alias != "" {
			from = b.named(from.relation, n.Alias, n.ColumnNameAlias)
		}
	case *ast.ExpressionListRef:
		from = b.named(b.values(s, n.Values), n.Alias, n.ExpectedNames)
		sample = n.Sample
	case *ast.TableFunctionRef:
		from = b.tableFunction(s, n)
		sample = n.Sample
	case *ast.PivotRef:
		from = b.named(b.pivotOrUnpivot(s, n), cmp.Or(n.Alias, unnamedSubquery), n.ColumnNameAlias)
		sample = n.Sample
	case *ast.ShowRef:
		from = b.named(b.show(s, n), cmp.Or(n.Alias, unnamedSubquery), nil)
		sample = n.Sample
	default:
		b.refuse("this kind of table")
	}
	if b.err != nil {
		return &namespace{relation: emptyRelation()}
	}
	b.sample(&from.relation, sample)
	return from
}

// named makes a query a table of FROM.
func (b *binder) named(r relation, name string, aliases []string) *namespace {
	r = b.asTable(r, name, aliases)
	table := &rangeVariable{name: name, columns: r.columns}
	for i := range r.columns {
		r.columns[i].table = table
	}
	if name != unnamedSubquery && name != "" {
		b.NoteAlias(name, r.ids())
	}
	return &namespace{r, []*rangeVariable{table}}
}

// asTable renames the first columns of a query, and sees that no two have the same name or id.
func (b *binder) asTable(r relation, table string, aliases []string) relation {
	if len(aliases) > len(r.columns) {
		b.fail(fault.Invalid,
			"table %q has %d columns, but %d names are given for them", table, len(r.columns), len(aliases))
	}
	r.columns = slices.Clone(r.columns)
	b.steps += len(r.columns)
	repeats := make(map[string]int, len(r.columns))
	ids := make(map[logical.ColumnID]bool, len(r.columns))
	var copies []logical.Assignment
	for i := range r.columns {
		c := &r.columns[i]
		if i < len(aliases) {
			c.name = aliases[i]
		}
		for repeats[strings.ToLower(c.name)] > 0 {
			repeats[strings.ToLower(c.name)]++
			c.name += "_" + strconv.Itoa(repeats[strings.ToLower(c.name)]-1)
		}
		repeats[strings.ToLower(c.name)] = 1
		if ids[c.id] {
			copies = append(copies, b.Assign(c.name, b.ref(*c)))
			c.id = copies[len(copies)-1].ID
		}
		ids[c.id] = true
	}
	r.node = logical.Extend(r.node, copies...)
	return r
}

func (b *binder) namedTable(s *scope, n *ast.BaseTableRef) *namespace {
	isRecurring := strings.EqualFold(n.SchemaName, recurringSchema)
	if (n.SchemaName == "" || isRecurring) && n.CatalogName == "" && n.At == nil {
		name := n.TableName
		if isRecurring {
			name = recurringName(name)
		}
		if r, ok := b.commonTable(s, name); ok {
			return b.named(r, cmp.Or(n.Alias, n.TableName), n.ColumnNameAlias)
		}
	}
	name := b.tableName(n.Qualification, n.CatalogName, n.SchemaName, n.TableName)
	r := emptyRelation()
	ownName := name
	var found Relation
	switch {
	case n.At != nil:
		found.Table = b.tableAt(name, n.At)
	case name.Schema == "" && isPath(name.Table):
		found.Table = b.tableAtPath(name.Table)
		ownName.Table, _, _ = strings.Cut(path.Base(name.Table), ".")
	default:
		found = b.resolve(name)
		if fault.CodeOf(b.err) == fault.NotFound && !hasSuggestion(b.err) {
			b.err = fault.New(fault.NotFound, "%w%s", b.err, fault.DidYouMean(name.Table, s.commonTableNames()))
		}
	}
	switch {
	case b.err != nil:
	case found.View != nil:
		r = b.view(found.View)
		ownName.Schema = found.View.schema(name.Schema)
		if b.err != nil && b.depth < maxViewsInError {
			b.err = fault.New(fault.CodeOf(b.err), "in the view %q: %s", name.Table, b.err.Error())
		}
		b.forgetPosition()
	default:
		r = b.scan(found.Table)
		ownName.Schema = cmp.Or(found.Table.Name().Schema, name.Schema, b.env.Schema)
	}
	from := b.named(r, cmp.Or(n.Alias, ownName.Table), n.ColumnNameAlias)
	if n.Alias == "" {
		from.tables[0].schema = ownName.Schema
	}
	if found.Table != nil {
		b.addFileName(from)
	}
	return from
}

// maxViewsInError is the depth of binding down to which an error names the views that it is in.
// It keeps the error about a view that uses itself short.
const maxViewsInError = 8

var dataSuffix = regexp.MustCompile(`(?i)\.(parquet|parq|pq|(csv|tsv|json|jsonl|ndjson)(\.gz|\.zst)?)$`)

func isPath(name string) bool {
	return strings.Contains(name, "/") || strings.Contains(name, ".") && dataSuffix.MatchString(name)
}

// CheckRelationName refuses a name for a table or a view that a query would take for the path of a file.
// One with a slash is left to the storage, which has its own rules.
func CheckRelationName(name string) error {
	if !dataSuffix.MatchString(name) {
		return nil
	}
	return fault.New(fault.Invalid,
		"the name %q would be taken for a file; leave out its suffix, or write the file with COPY", name)
}

func isOwnCatalog(name string) bool { return strings.EqualFold(name, catalog.DefaultCatalog) }

// tableName drops the catalog from a dotted name. The parser gives a name of more than three parts in nested.
func (b *binder) tableName(nested []string, catalogName, schema, table string) catalog.Name {
	switch {
	case len(nested) > 0:
		b.refuse("a schema inside a schema, as in %s,", strings.Join(nested, "."))
	case strings.EqualFold(catalogName, TemporarySchema):
		schema = TemporarySchema
	case strings.EqualFold(catalogName, SystemSchema) && strings.EqualFold(schema, catalog.DefaultSchema):
		schema = SystemSchema
	case catalogName == "" && isOwnCatalog(schema):
		schema = b.bareSchema()
	case catalogName != "" && !isOwnCatalog(catalogName) && !strings.EqualFold(catalogName, SystemSchema):
		b.fail(fault.NotFound, "there is no catalog %q; the only one is %q", catalogName, catalog.DefaultCatalog)
	}
	return catalog.Name{Schema: schema, Table: table}
}

func (b *binder) resolve(name catalog.Name) Relation {
	key := catalog.Name{Schema: strings.ToLower(name.Schema), Table: strings.ToLower(name.Table)}
	found, known := b.relations[key]
	if known || b.err != nil {
		return found
	}
	found, err := b.env.Catalog.Resolve(b.ctx, name)
	if fault.CodeOf(err) == fault.NotFound && !hasSuggestion(err) {
		if names, listErr := b.env.Catalog.List(b.ctx); listErr == nil {
			suggestion := fault.DidYouMean(name.String(), slice.Map(names, catalog.Name.String))
			err = fault.New(fault.NotFound, "%w%s", err, suggestion)
		}
	}
	if b.ok(err) {
		b.relations[key] = found
	}
	return found
}

func hasSuggestion(err error) bool { return strings.Contains(err.Error(), "did you mean") }

func (b *binder) tableAt(name catalog.Name, at *ast.AtClause) catalog.Table {
	version := catalog.Version{ByTime: at.Unit == ast.AtTimestamp}
	t := types.BigInt
	if version.ByTime {
		t = types.TimestampTZ
	}
	version.Value = b.valueOf(b.cast(b.expr(&scope{clause: clause{name: "AT"}}, at.Expr), t), "the value in AT")
	switch {
	case version.Value.IsNull() && b.env.Inferred != nil:
		return b.resolve(name).Table
	case version.Value.IsNull():
		b.fail(fault.Invalid, "the value in AT cannot be NULL")
	}
	if b.err != nil {
		return nil
	}
	table, err := b.env.Catalog.ResolveAt(b.ctx, name, version)
	b.ok(err)
	return table
}

func (b *binder) scan(table catalog.Table) relation {
	if table == nil {
		b.fail(fault.Invalid, "a table is needed here, not a view")
	}
	if b.err != nil {
		return emptyRelation()
	}
	scan := b.Scan(table)
	columns := slice.Map(scan.Columns, func(c logical.ScanColumn) column {
		return column{name: b.NameOf(c.ID), id: c.ID}
	})
	return relation{node: scan, columns: columns}
}

func (b *binder) values(outer *scope, rows [][]ast.Expr) relation {
	s := &scope{parent: outer, clause: clause{name: "VALUES"}}
	bound := slice.Map(rows, func(row []ast.Expr) []logical.Expr {
		if len(row) != len(rows[0]) {
			b.fail(fault.Invalid,
				"the rows of VALUES have %d and %d values; they need the same number", len(rows[0]), len(row))
		}
		return b.exprs(s, row)
	})
	if b.err != nil {
		return emptyRelation()
	}
	var r relation
	for i := range rows[0] {
		for row, value := range b.unify(slice.Map(bound, func(row []logical.Expr) logical.Expr { return row[i] })...) {
			bound[row][i] = value
		}
		name := "col" + strconv.Itoa(i)
		r.columns = append(r.columns, column{name: name, id: b.NewColumn(name, bound[0][i].Type())})
	}
	r.node = logical.New(&logical.Values{Columns: r.ids(), Rows: bound})
	return r
}
