package sqlfront

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/darkwing/ast"

	"chevron/logical"
	"chevron/types"
)

// recurringSchema is the schema in which a recursive query's name means all its rows so far.
const recurringSchema = "recurring"

// recurringName is the name in scope of recurring.name. No identifier has a NUL.
func recurringName(name string) string { return recurringSchema + "\x00" + name }

// recursive binds `seed UNION [ALL] step`, whose types are the seed's.
func (b *binder) recursive(s *scope, n *ast.RecursiveCTENode) relation {
	seed := b.withLeadingAliases(b.query(s, n.Left), n.Aliases)
	if b.err != nil {
		return emptyRelation()
	}
	if readsRecurring(n) {
		return b.recursiveWithHistory(s, n, seed)
	}
	node := &logical.Recursive{
		ID: b.NewShared(), Columns: b.NewColumnsLike(seed.ids()), Distinct: !n.UnionAll,
		Seed: logical.Branch{Input: seed.trimmed(), Columns: seed.ids()},
	}
	round := &commonTable{
		name:       n.CTEName,
		shared:     node.ID,
		definition: relationOf(logical.Branch{Columns: node.Columns}, seed.names()),
	}
	node.Step = b.step(&scope{parent: s, cte: round}, n, seed)
	switch {
	case b.err != nil:
		return emptyRelation()
	case round.uses == 0:
		return relationOf(b.Union(n.UnionAll, node.Seed, node.Step), seed.names())
	}
	return relationOf(logical.Branch{Input: logical.New(node), Columns: node.Columns}, seed.names())
}

// step binds the recursive branch, with the types of the seed. Where one of those may round a value, the seed has asked
// for that as a CAST would, so [textLineage] does not look past it.
func (b *binder) step(s *scope, n *ast.RecursiveCTENode, seed relation) (branch logical.Branch) {
	step := b.query(s, n.Right)
	if !b.sameWidth(seed, step) {
		return branch
	}
	projection := b.Project(step.node)
	for i, c := range step.columns {
		value, to := b.ref(c), b.TypeOf(seed.columns[i].id)
		cast := b.writtenCast
		if common, _ := types.Common(value.Type(), to); common == to || to == types.Varchar {
			cast = b.cast
		}
		branch.Columns = append(branch.Columns, projection.Add(b.NameOf(c.id), cast(value, to)))
	}
	branch.Input = projection.Only(logical.SetOf(branch.Columns...))
	return branch
}

// recursiveWithHistory binds a recursion that reads all its rows so far. Each round that finds new
// rows carries the old ones along, flagged as such, and the result is the rows flagged as new.
func (b *binder) recursiveWithHistory(s *scope, n *ast.RecursiveCTENode, seed relation) relation {
	flagged := func(rows logical.Branch, isNew logical.Expr) logical.Branch {
		flag := b.Assign("new", isNew)
		return logical.Branch{
			Input:   logical.Extend(rows.Input, flag),
			Columns: append(slices.Clip(rows.Columns), flag.ID),
		}
	}
	first := seed.branch()
	if !n.UnionAll {
		first.Input = logical.NewDistinct(first.Input, logical.SetOf(first.Columns...))
	}
	node := &logical.Recursive{ID: b.NewShared(), Seed: flagged(first, logical.True)}
	node.Columns = b.NewColumnsLike(node.Seed.Columns)
	round := relationOf(logical.Branch{Columns: node.Columns}, append(seed.names(), "new"))
	newRows := &commonTable{name: n.CTEName, shared: node.ID, definition: round, flagged: true, onlyNew: true}
	allRows := &commonTable{name: recurringName(n.CTEName), shared: node.ID, definition: round, flagged: true}
	s = &scope{parent: s, cte: newRows}
	s = &scope{parent: s, cte: allRows}
	history := func() logical.Branch {
		r, _ := b.commonTable(s, recurringName(n.CTEName))
		return r.branch()
	}
	found := b.step(s, n, seed)
	if b.err != nil {
		return emptyRelation()
	}
	if !n.UnionAll {
		found = b.Except(false, found, history())
	}
	shared := b.NewShared()
	fresh := b.Read(shared, found.Input, found.Columns)
	old := history()
	old.Input = logical.NewJoin(logical.SemiJoin, old.Input, b.Read(shared, found.Input, found.Columns), nil)
	freshRows := flagged(logical.Branch{Input: fresh, Columns: fresh.Columns}, logical.True)
	node.Step = b.Union(true, freshRows, flagged(old, logical.False))
	node.Step.Input = logical.New(&logical.With{ID: shared, Definition: found.Input, Body: node.Step.Input})
	last := len(node.Columns) - 1
	isNew := b.ref(round.columns[last])
	return relation{node: logical.NewFilter(logical.New(node), []logical.Expr{isNew}), columns: round.columns[:last]}
}

func readsRecurring(n *ast.RecursiveCTENode) (found bool) {
	walk(n.Right, func(node ast.Node) bool {
		ref, ok := node.(*ast.BaseTableRef)
		if ok && strings.EqualFold(ref.SchemaName, recurringSchema) && strings.EqualFold(ref.TableName, n.CTEName) {
			found = true
		}
		return !found
	})
	return found
}
