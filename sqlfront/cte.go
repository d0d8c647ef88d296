package sqlfront

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/darkwing/ast"

	"chevron/logical"
)

// commonTable is an entry of a WITH clause, or the last round of a recursive one.
type commonTable struct {
	name   string
	syntax *ast.CommonTableExpr
	// inline says to bind the query anew where it is used. That is at most one place, unless it is NOT MATERIALIZED.
	inline bool
	// shared and definition are set at the first use of an entry that is not inline.
	shared     logical.SharedID
	definition relation
	uses       int
	// flagged marks a round of a recursion whose last column says which rows are new.
	// onlyNew says that the name stands for only those rows.
	flagged, onlyNew bool
}

// declareCommonTables returns the scope in which a query's WITH clause is known. An entry sees those before it.
func (b *binder) declareCommonTables(s *scope, n ast.Node, entries []ast.CTEMapEntry) (*scope, []*commonTable) {
	if len(entries) == 0 {
		return s, nil
	}
	mentions := map[string]int{}
	walk(n, func(n ast.Node) bool {
		if ref, ok := n.(*ast.BaseTableRef); ok && ref.SchemaName == "" {
			mentions[strings.ToLower(ref.TableName)]++
		}
		return true
	})
	var tables []*commonTable
	for _, entry := range entries {
		switch entry.CTE.Query.(type) {
		case *ast.SelectNode, *ast.SetOperationNode, *ast.RecursiveCTENode:
		default: // also if it is not used, since other dialects would run it
			b.refuse("a WITH clause that changes a table")
		}
		table := &commonTable{name: entry.Name, syntax: entry.CTE}
		usedOnce := mentions[strings.ToLower(entry.Name)] <= 1
		table.inline = entry.CTE.Materialized == ast.CTEMaterializeNever ||
			usedOnce && entry.CTE.Materialized != ast.CTEMaterializeAlways
		s = &scope{parent: s, cte: table}
		tables = append(tables, table)
	}
	return s, tables
}

// withCommonTables puts the definitions that a query shares around it.
func withCommonTables(r relation, tables []*commonTable) relation {
	for _, table := range slices.Backward(tables) {
		if table.shared != 0 {
			r.node = logical.New(&logical.With{ID: table.shared, Definition: table.definition.node, Body: r.node})
		}
	}
	return r
}

// commonTable binds a use of the WITH entry with a name, if there is one.
func (b *binder) commonTable(s *scope, name string) (relation, bool) {
	for s != nil && (s.cte == nil || !strings.EqualFold(s.cte.name, name)) {
		if s.hidesCommonTables {
			return relation{}, false
		}
		s = s.parent
	}
	if s == nil {
		return relation{}, false
	}
	table := s.cte
	table.uses++
	if table.shared == 0 {
		if len(table.syntax.KeyTargets) > 0 {
			b.refuse("USING KEY")
		}
		r := b.withLeadingAliases(b.query(s.parent, table.syntax.Query), table.syntax.Aliases)
		if table.inline {
			return r, true
		}
		table.shared = b.NewShared()
		table.definition = relation{node: r.trimmed(), columns: r.columns}
	}
	ref := b.Read(table.shared, table.definition.node, table.definition.ids())
	r := relationOf(logical.Branch{Input: ref, Columns: ref.Columns}, table.definition.names())
	if last := len(r.columns) - 1; table.flagged {
		if table.onlyNew {
			r.node = logical.NewFilter(ref, []logical.Expr{b.ref(r.columns[last])})
		}
		r.columns = r.columns[:last]
	}
	return r, true
}

func (s *scope) commonTableNames() (names []string) {
	for ; s != nil; s = s.parent {
		if s.cte != nil && s.cte.syntax != nil {
			names = append(names, s.cte.name)
		}
	}
	return names
}

// withLeadingAliases names the columns of a WITH entry, whose list may be longer than its query's.
func (b *binder) withLeadingAliases(r relation, aliases []string) relation {
	return b.asTable(r, "", aliases[:min(len(aliases), len(r.columns))])
}
