package sqlfront

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sqlc-dev/darkwing/ast"

	"chevron/fault"
)

// scope is what names mean at one place in a query. It is not changed once made; nil has no names.
type scope struct {
	parent *scope
	from   *namespace
	cte    *commonTable

	// block is the SELECT that the place is in. aliases is the number of its first items whose aliases can be used.
	block   *block
	aliases int
	clause  clause

	// locals has the parameters of the enclosing lambdas, innermost first.
	locals []column
	// arguments has those of the macro whose body this is.
	arguments map[string]referent
	// use is set for the argument of a macro. It is where the parameter stands in the macro's body, whose columns
	// the argument may name if nothing where it was written has their names. See also [scope.lookUpQueried].
	use *scope
	// hidesCommonTables keeps the body of a saved macro from the WITH clauses around its call.
	hidesCommonTables bool
	// star is what COLUMNS(...) stands for in this copy of an expression.
	star ast.Expr
	// filter is a further condition for each aggregate, in a column of a PIVOT.
	filter ast.Expr
}

// clause is a place for expressions, and what it allows in them.
type clause struct {
	name                         string
	aggregates, windows, unnests bool
	// grouped marks a place that is evaluated after grouping, if there is any.
	grouped bool
	// keepsColumns says that no alias hides a column, even one that is not grouped.
	keepsColumns bool
}

// within returns the scope for a part of the same query.
func (s *scope) within(c clause) *scope {
	inner := s.clone()
	inner.clause = c
	return inner
}

func (s *scope) clone() *scope {
	if s == nil {
		return &scope{}
	}
	return new(*s)
}

// namespace is the tables of a FROM clause, or of a part of one.
type namespace struct {
	// relation has the columns that * and bare names see.
	relation
	tables []*rangeVariable
}

// rangeVariable is a table under the name that it has in FROM.
type rangeVariable struct {
	// schema is empty unless the table goes by its own name.
	schema, name string
	columns      []column
	// hidden has those that are found only by a name which means nothing else.
	hidden []column
	// isQueried says that it is a call of query_table.
	isQueried bool
	// isFiled marks a table of files, whether or not it has been given its hidden column.
	isFiled bool
}

// isNamed reports whether a dotted name, such as schema.table, means the table.
func (t *rangeVariable) isNamed(path []string) bool {
	last := len(path) - 1
	if !strings.EqualFold(t.name, path[last]) {
		return false
	}
	switch last {
	case 0:
		return true
	case 1:
		return strings.EqualFold(t.schema, path[0]) || t.schema != "" && isOwnCatalog(path[0])
	case 2:
		return isOwnCatalog(path[0]) && strings.EqualFold(t.schema, path[1]) ||
			t.schema == TemporarySchema && strings.EqualFold(path[0], TemporarySchema)
	}
	return false
}

func (n *namespace) table(path []string) *rangeVariable {
	if i := slices.IndexFunc(n.tables, func(t *rangeVariable) bool { return t.isNamed(path) }); i >= 0 {
		return n.tables[i]
	}
	return nil
}

// referent is what a name means: a column, a whole row or an expression, and then some fields of that.
type referent struct {
	column column
	row    *rangeVariable
	expr   ast.Expr
	scope  *scope // of expr
	fields []string
	// written, if set, is where expr was written as the argument of a macro.
	written *whereabouts
}

func (r referent) found() bool { return r.column.id != 0 || r.row != nil || r.expr != nil }

// lookUp finds what a dotted name means. It binds nothing.
func (s *scope) lookUp(path []string) (referent, error) {
	if r := s.argument(path); r.found() {
		return r, nil
	}
	return s.lookUpColumn(path)
}

func (s *scope) lookUpColumn(path []string) (referent, error) {
	var use *scope
	for level := s; level != nil; level = level.parent {
		if r := level.use.lookUpQueried(path); r.found() {
			return r, nil
		}
		r, err := level.lookUpHere(path)
		if err != nil {
			return r, err
		}
		if r.found() {
			return r, s.refuseOuterFileName(path, level, r)
		}
		use = cmp.Or(use, level.use)
	}
	if r, err := s.lookUpHidden(path); err != nil || r.found() || use == nil {
		return r, err
	}
	return use.lookUpColumn(path)
}

func (s *scope) local(name string) int {
	return slices.IndexFunc(s.locals, func(c column) bool { return strings.EqualFold(c.name, name) })
}

func (s *scope) lookUpHere(path []string) (referent, error) {
	if i := s.local(path[0]); i >= 0 {
		return referent{column: s.locals[i], fields: path[1:]}, nil
	}
	if s.from == nil {
		return referent{}, nil
	}
	r, err := s.from.lookUp(path)
	if err == nil && r.found() && (len(path) > 1 || !s.prefersAlias(r.column)) {
		return r, nil
	}
	if alias := s.alias(path[0]); alias.found() && (err == nil || s.clause == havingClause) {
		alias.fields = path[1:]
		return alias, nil
	}
	if len(path) > 1 && strings.EqualFold(path[0], "alias") && err == nil {
		r = s.alias(path[1])
		r.fields = path[2:]
	}
	if err == nil && !r.found() {
		r.row = s.from.table(path)
	}
	return r, err
}

// prefersAlias reports whether an alias hides a column of the same name. It does after grouping, if the column is
// not a key and so could not be used anyway.
func (s *scope) prefersAlias(c column) bool {
	if !s.clause.grouped || s.block.keys.Has(c.id) {
		return false
	}
	return s.clause == havingClause || !s.clause.keepsColumns && s.block.isGrouped()
}

func (s *scope) alias(name string) referent {
	for i := s.aliases - 1; i >= 0; i-- {
		if item := s.block.items[i]; item.aliased && strings.EqualFold(item.name, name) {
			return s.item(i)
		}
	}
	return referent{}
}

// item returns an item of the select list for use in this clause. Only earlier aliases are seen in it.
func (s *scope) item(i int) referent {
	return referent{
		expr:  s.block.items[i].expr,
		scope: &scope{parent: s.parent, from: s.from, block: s.block, aliases: i, clause: s.clause},
	}
}

func (n *namespace) lookUp(path []string) (referent, error) {
	const longestQualifier = 3 // catalog.schema.table
	for qualifier := min(len(path)-1, longestQualifier); qualifier >= 0; qualifier-- {
		var matches []column
		if qualifier == 0 {
			matches = columnsNamed(n.columns, path[0])
		} else {
			for _, table := range n.tables {
				if table.isNamed(path[:qualifier]) {
					matches = append(matches, columnsNamed(table.columns, path[qualifier])...)
				}
			}
		}
		if len(matches) > 1 {
			return referent{}, ambiguous(path[qualifier], matches)
		}
		if len(matches) == 1 {
			return referent{column: matches[0], fields: path[qualifier+1:]}, nil
		}
	}
	return referent{}, nil
}

func columnsNamed(columns []column, name string) (matches []column) {
	for _, c := range columns {
		if strings.EqualFold(c.name, name) {
			matches = append(matches, c)
		}
	}
	if matches != nil {
		return matches
	}
	for _, c := range columns {
		if c.formerName != "" && strings.EqualFold(c.formerName, name) {
			matches = append(matches, c)
		}
	}
	return matches
}

func ambiguous(name string, matches []column) error {
	first, second := matches[0].table, matches[1].table
	if first == nil || second == nil || strings.EqualFold(first.name, second.name) {
		return fault.New(fault.Invalid,
			"the column name %q is ambiguous; give each table an alias of its own, and use it", name)
	}
	return fault.New(fault.Invalid,
		"the column name %q is ambiguous; use %s.%s or %s.%s", name, first.name, name, second.name, name)
}

func indexOfName(names []string, name string) int {
	return slices.IndexFunc(names, func(n string) bool { return strings.EqualFold(n, name) })
}
