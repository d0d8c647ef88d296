package sqlfront

import (
	"strings"

	"github.com/sqlc-dev/darkwing/ast"

	"chevron/fault"
	"chevron/internal/slice"
	"chevron/logical"
	"chevron/types"
)

// query binds a query, with its WITH clause, inside a scope.
func (b *binder) query(outer *scope, n ast.QueryNode) (r relation) {
	if !b.enter() {
		return emptyRelation()
	}
	defer b.leave(n)
	s, tables := b.declareCommonTables(outer, n, n.CTEMapRef().Entries)
	switch n := n.(type) {
	case *ast.SelectNode:
		r = b.selectFrom(s, b.from(s, n.FromTable), n)
	case *ast.SetOperationNode:
		r = b.modifyResult(s, b.setOperation(s, n), n.Modifiers)
	case *ast.RecursiveCTENode:
		r = b.modifyResult(s, b.recursive(s, n), n.Modifiers)
	default:
		b.refuse("this kind of query")
	}
	if b.err != nil {
		return emptyRelation()
	}
	return withCommonTables(r, tables)
}

func (b *binder) setOperation(s *scope, n *ast.SetOperationNode) relation {
	inputs := slice.Map(n.Inputs, func(input ast.QueryNode) relation { return b.query(s, input) })
	aligned, byName := inputs, n.SetOpType == ast.SetOpUnionByName
	if byName {
		aligned = b.alignByName(inputs)
	}
	branches := b.conform(aligned)
	if b.err != nil {
		return emptyRelation()
	}
	result := branches[0]
	switch n.SetOpType {
	case ast.SetOpIntersect:
		for _, branch := range branches[1:] {
			result = b.Intersect(n.SetOpAll, result, branch)
		}
	case ast.SetOpExcept:
		for _, branch := range branches[1:] {
			result = b.Except(n.SetOpAll, result, branch)
		}
	default:
		result = b.Union(n.SetOpAll, branches...)
	}
	r := relationOf(result, aligned[0].names())
	r.inputs = inputs
	r.byName = byName
	return r
}

// conform casts the columns of queries, position by position, to types that hold them all.
func (b *binder) conform(inputs []relation) []logical.Branch {
	common := make([]types.Type, len(inputs[0].columns))
	for _, input := range inputs {
		if !b.sameWidth(inputs[0], input) {
			return nil
		}
		for i, c := range input.columns {
			widest, ok := types.United(common[i], b.TypeOf(c.id))
			if !ok {
				b.fail(fault.Invalid, "column %d of the set operation has the types %s and %s; add a cast",
					i+1, common[i], b.TypeOf(c.id))
			}
			common[i] = widest
		}
	}
	return slice.Map(inputs, func(input relation) logical.Branch {
		branch, err := b.Conform(input.branch(), common)
		b.ok(err)
		return branch
	})
}

func (b *binder) sameWidth(first, other relation) bool {
	if len(first.columns) != len(other.columns) {
		b.fail(fault.Invalid, "the queries of a set operation have %d and %d columns; they need the same number",
			len(first.columns), len(other.columns))
	}
	return b.err == nil
}

// alignByName gives each query the columns of all, in one order, with NULL for those that it lacks.
func (b *binder) alignByName(inputs []relation) []relation {
	var names []string
	positions := map[string]int{}
	for _, input := range inputs {
		for _, c := range input.columns {
			if _, seen := positions[strings.ToLower(c.name)]; !seen {
				positions[strings.ToLower(c.name)] = len(names)
				names = append(names, c.name)
			}
		}
	}
	return slice.Map(inputs, func(input relation) relation {
		ids := make([]logical.ColumnID, len(names))
		for _, c := range input.columns {
			id := &ids[positions[strings.ToLower(c.name)]]
			if *id != 0 {
				b.fail(fault.Invalid, "a query of UNION BY NAME has two columns named %q", c.name)
			}
			*id = c.id
		}
		projection := b.Project(input.node)
		for j, id := range ids {
			if id == 0 {
				ids[j] = projection.Add(names[j], logical.NullOf(types.Null))
			}
		}
		return relationOf(logical.Branch{Input: projection.Extended(), Columns: ids}, names)
	})
}
