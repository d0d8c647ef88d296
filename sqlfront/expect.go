package sqlfront

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/darkwing/ast"

	"chevron/catalog"
)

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
