package sqlfront

import (
	"reflect"
	"slices"
	"strings"

	"github.com/sqlc-dev/darkwing/ast"

	"chevron/catalog"
	"chevron/logical"
)

// walk visits a node and, where visit returns true, those below. The parser shares subtrees, such
// as the operand of a simple CASE or a named window, and those are visited once.
func walk(root ast.Node, visit func(ast.Node) bool) {
	seen := map[ast.Node]bool{}
	for pending := []ast.Node{root}; len(pending) > 0; {
		n := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if _, isLeaf := n.(*ast.ConstantExpression); isLeaf || isAbsent(n) || seen[n] {
			continue
		}
		seen[n] = true
		if visit(n) {
			pending = append(pending, children(n)...)
		}
	}
}

// isAbsent reports whether n is a nil pointer. The parser lists those among the children of some nodes, such as the
// query of a macro that has an expression.
func isAbsent(n ast.Node) bool { return n == nil || reflect.ValueOf(n).IsNil() }

// children adds the parts of a PIVOT that its own method leaves out.
func children(n ast.Node) []ast.Node {
	nodes := n.Children()
	pivot, ok := n.(*ast.PivotRef)
	if !ok {
		return nodes
	}
	for _, on := range pivot.Pivots {
		for _, e := range on.PivotExpressions {
			nodes = append(nodes, e)
		}
		for _, entry := range on.Entries {
			if entry.StarExpr != nil {
				nodes = append(nodes, entry.StarExpr)
			}
		}
		if on.Subquery != nil {
			nodes = append(nodes, on.Subquery)
		}
	}
	return nodes
}

// tableNames returns the names in the statement's FROM clauses, but for paths and those of its common tables.
func (s *Statement) tableNames() (names []catalog.Name) {
	common := commonTableNamesIn(s.tree)
	walk(s.tree, func(n ast.Node) bool {
		if n, ok := n.(*ast.BaseTableRef); ok && n.At == nil && !isPath(n.TableName) {
			names = append(names, catalog.Name{Schema: n.SchemaName, Table: n.TableName})
		}
		return true
	})
	return slices.DeleteFunc(names, func(name catalog.Name) bool {
		return name.Schema == "" && common[strings.ToLower(name.Table)]
	})
}

// commonTableNamesIn returns those of all WITH clauses in a tree, in lower case.
func commonTableNamesIn(tree ast.Node) map[string]bool {
	common := map[string]bool{}
	walk(tree, func(n ast.Node) bool {
		if n, ok := n.(ast.QueryNode); ok {
			for _, entry := range n.CTEMapRef().Entries {
				common[strings.ToLower(entry.Name)] = true
			}
		}
		return true
	})
	return common
}

// eachNode visits all nodes of a plan, also those of its subqueries, but none below one for which visit is false.
func eachNode(root logical.Node, visit func(logical.Node) bool) {
	logical.Walk(root, func(n logical.Node) bool {
		if !visit(n) {
			return false
		}
		eachExpr(n, func(e logical.Expr) {
			if subquery, ok := e.(*logical.Subquery); ok {
				eachNode(subquery.Plan, visit)
			}
		})
		return true
	})
}

// eachExpr visits the expressions of a node, and all their parts.
func eachExpr(n logical.Node, visit func(logical.Expr)) {
	for _, e := range logical.ExprsOf(n) {
		logical.Contains(e, func(e logical.Expr) bool {
			visit(e)
			return false
		})
	}
}
