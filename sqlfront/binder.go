package sqlfront

import (
	"context"
	"fmt"

	"github.com/sqlc-dev/darkwing/ast"

	"chevron/catalog"
	"chevron/fault"
	"chevron/function"
	"chevron/internal/slice"
	"chevron/logical"
	"chevron/types"
)

// The limits on a statement once its views, aliases and stars are expanded.
const (
	// spareSteps is how many nodes may be bound beyond one for each byte of the statement. It stops aliases and views
	// that double in size at each level.
	spareSteps = 500_000
	// maxBindDepth bounds the binder's recursion, and so stops a view that uses itself.
	maxBindDepth = 5000
)

// binder binds one statement.
type binder struct {
	*logical.Builder
	ctx       context.Context
	env       *Environment
	statement *Statement
	err       error

	relations    map[catalog.Name]Relation
	defaults     map[string]ast.Expr // by their text
	steps, depth int                 // the nodes bound so far, and how many of them are unfinished

	// hasFileNames says that scans get the hidden column, and lacksFileName that a name was not found without it.
	hasFileNames, lacksFileName bool
	// writtenCasts tells the casts in the statement's text from those that make types agree.
	writtenCasts map[*function.Scalar]bool
}

// column is a named column of a query or of the tables in FROM.
type column struct {
	name string
	id   logical.ColumnID
	// table is the one in FROM that has it, if any.
	table *rangeVariable
	// formerName still finds the column of a table function that took its table's alias.
	formerName string
	// syntax is the item of a select list that gave it, if any.
	syntax ast.Expr
}

// relation is a bound query. Its node may have more columns than it names.
type relation struct {
	node    logical.Node
	columns []column
	// order is the order of the rows, if the query gave them one.
	order []logical.SortKey
	// inputs has the queries of a set operation. byName says that their columns are matched by name, not position.
	inputs []relation
	byName bool
}

func emptyRelation() relation { return relation{node: logical.NewUnit()} }

func (r relation) ids() []logical.ColumnID {
	return slice.Map(r.columns, func(c column) logical.ColumnID { return c.id })
}

func (r relation) names() []string {
	return slice.Map(r.columns, func(c column) string { return c.name })
}

func (r relation) branch() logical.Branch { return logical.Branch{Input: r.node, Columns: r.ids()} }

// trimmed returns the node with only the named columns.
func (r relation) trimmed() logical.Node {
	return logical.NewProject(r.node, logical.SetOf(r.ids()...), nil)
}

func (r relation) plan() *logical.Plan {
	return &logical.Plan{Root: r.trimmed(), Output: r.ids(), Names: r.names()}
}

// relationOf names the columns of a branch.
func relationOf(branch logical.Branch, names []string) relation {
	r := relation{node: branch.Input}
	for i, id := range branch.Columns {
		r.columns = append(r.columns, column{name: names[i], id: id})
	}
	return r
}

// ok keeps err if it is the first, and reports whether there has been none.
func (b *binder) ok(err error) bool {
	if b.err == nil {
		b.err = err
	}
	return b.err == nil
}

// failed stands for an expression that could not be bound.
var failed = logical.NullOf(types.Null)

// fail notes an error and returns [failed].
func (b *binder) fail(code fault.Code, format string, args ...any) logical.Expr {
	b.ok(fault.New(code, format, args...))
	return failed
}

// refuse notes that something is not supported and returns [failed].
func (b *binder) refuse(format string, args ...any) logical.Expr {
	b.ok(unsupported(fmt.Sprintf(format, args...)))
	return failed
}

func unsupported(what string) error { return fault.New(fault.Unsupported, "%s is not supported", what) }

// must unwraps a result of the builder.
func (b *binder) must(e logical.Expr, err error) logical.Expr {
	if !b.ok(err) {
		return failed
	}
	return e
}

// enter starts on a node of the tree, and reports whether to go on. Defer [binder.leave] if so.
func (b *binder) enter() bool {
	b.steps++
	switch {
	case b.depth >= maxBindDepth:
		b.fail(fault.Exhausted, "the statement is nested too deeply, or has a view that uses itself")
	case b.steps > spareSteps+len(b.statement.Text):
		b.fail(fault.Exhausted, "the statement is too large once its aliases and views are expanded")
	default:
		b.ok(b.ctx.Err())
	}
	if b.err == nil {
		b.depth++
	}
	return b.err == nil
}

func (b *binder) leave(n ast.Node) {
	b.depth--
	b.blame(n)
}

// blame gives the binder's error the position of a node, unless it has one already.
func (b *binder) blame(n ast.Node) {
	if b.err != nil && n.End() > 0 {
		b.err = fault.At(n.Pos(), b.err)
	}
}

// forgetPosition drops the position of an error that points into the text of a view or macro, not the statement's.
func (b *binder) forgetPosition() {
	if fault.OffsetOf(b.err) >= 0 {
		b.err = fault.New(fault.CodeOf(b.err), "%s", b.err.Error())
	}
}

// constant binds an expression that must have one value. While preparing, one with a parameter is NULL.
func (b *binder) constant(s *scope, e ast.Expr, what string) types.Value {
	defer b.blame(e)
	return b.valueOf(b.expr(s.within(clause{name: what}), e), what)
}

func (b *binder) valueOf(e logical.Expr, what string) types.Value {
	if c, ok := e.(*logical.Const); ok {
		return c.Value
	}
	if _, ok := e.(*logical.Param); ok || b.err != nil {
		return types.NullOf(e.Type())
	}
	if !isConstant(e) {
		b.fail(fault.Invalid, "%s must be a constant", what)
		return types.NullOf(e.Type())
	}
	value, err := b.Evaluate(e)
	if !b.ok(err) {
		return types.NullOf(e.Type())
	}
	return value
}

func isConstant(e logical.Expr) bool {
	return logical.ColumnsOf(e).IsEmpty() && !logical.HasSubquery(e)
}

// converted returns a value as another type.
func (b *binder) converted(value types.Value, to types.Type) types.Value {
	return b.valueOf(b.cast(literalOf(value), to), "a value")
}

func literalOf(value types.Value) logical.Expr { return &logical.Const{Value: value} }

func textOf(text string) logical.Expr { return literalOf(types.VarcharOf(text)) }

func bigIntOf(n int64) logical.Expr { return literalOf(types.BigIntOf(n)) }

func (b *binder) cast(e logical.Expr, to types.Type) logical.Expr { return b.must(b.Cast(e, to)) }

func (b *binder) call(name string, args ...logical.Expr) logical.Expr {
	if b.err != nil {
		return failed
	}
	return b.must(b.Call(name, args...))
}

func (b *binder) compare(op logical.CompareOp, left, right logical.Expr) logical.Expr {
	return b.must(b.Compare(op, left, right))
}

// unify casts expressions to their common type.
func (b *binder) unify(exprs ...logical.Expr) []logical.Expr { return b.meet(types.Common, exprs...) }

// meet casts expressions to one type, which rule finds for each two.
func (b *binder) meet(rule func(a, b types.Type) (types.Type, bool), exprs ...logical.Expr) []logical.Expr {
	if unified, err := b.Meet(rule, exprs...); b.ok(err) {
		return unified
	}
	return exprs
}

// once is [logical.Builder.Once].
func (b *binder) once(value logical.Expr, body func(logical.Expr) logical.Expr) logical.Expr {
	return b.must(b.Once(value, func(value logical.Expr) (logical.Expr, error) { return body(value), nil }))
}

// pin returns e in a form that may be used several times. If e must be computed only once, pin adds a column for it
// to pinned and returns that.
func (b *binder) pin(k *block, pinned *[]logical.Assignment, e logical.Expr) logical.Expr {
	if logical.IsRepeatable(e) {
		return e
	}
	assignment := b.Assign("value", e)
	*pinned = append(*pinned, assignment)
	k.afterGrouping = k.afterGrouping.With(assignment.ID)
	return b.Ref(assignment.ID)
}

func (b *binder) ref(c column) logical.Expr { return b.Ref(c.id) }
