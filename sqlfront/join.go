package sqlfront

import (
	"slices"
	"strconv"
	"strings"

	"github.com/sqlc-dev/darkwing/ast"

	"chevron/fault"
	"chevron/internal/slice"
	"chevron/logical"
)

var joinKinds = map[ast.JoinType]logical.JoinKind{
	ast.JoinInner: logical.InnerJoin, ast.JoinLeft: logical.LeftJoin, ast.JoinRight: logical.LeftJoin,
	ast.JoinFull: logical.FullJoin, ast.JoinSemi: logical.SemiJoin, ast.JoinAnti: logical.AntiJoin,
}

// join binds a join. Its right side may use the columns of its left, with or without LATERAL.
func (b *binder) join(s *scope, n *ast.JoinRef) *namespace {
	return b.joinWith(s, b.from(s, n.Left), n)
}

// joinWith is [binder.join] for a left side that is bound already.
func (b *binder) joinWith(s *scope, left *namespace, n *ast.JoinRef) *namespace {
	besideLeft := &scope{parent: s, from: left, clause: clause{name: "a lateral subquery over the columns to its left"}}
	return b.joinSides(s, left, b.from(besideLeft, n.Right), n)
}

func (b *binder) joinSides(s *scope, left, right *namespace, n *ast.JoinRef) *namespace {
	for _, table := range right.tables {
		for i := 2; strings.HasPrefix(table.name, unnamedSubquery) && left.table([]string{table.name}) != nil; i++ {
			table.name = unnamedSubquery + strconv.Itoa(i)
		}
	}
	joined := &namespace{
		relation: relation{node: left.node, columns: slices.Concat(left.columns, right.columns)},
		tables:   slices.Concat(left.tables, right.tables),
	}
	kind, known := joinKinds[n.JoinType]
	lateral := right.node.Props().Outer.Intersects(left.node.Props().Output)
	needsIndependentSides := n.JoinType == ast.JoinRight || n.JoinType == ast.JoinFull ||
		n.RefType == ast.JoinRefPositional || n.RefType == ast.JoinRefAsof
	switch {
	case !known:
		b.refuse("a %s join", n.JoinType)
	case n.RefType == ast.JoinRefNearest && n.JoinType != ast.JoinInner && n.JoinType != ast.JoinLeft:
		b.fail(fault.Invalid, "a NEAREST join is an inner or a left join")
	case lateral && needsIndependentSides:
		b.fail(fault.Invalid, "the right side of a RIGHT, FULL, POSITIONAL or ASOF join cannot use columns of the left")
	}
	pairs := b.usingPairs(n, left, right)
	on := slice.Map(pairs, func(pair [2]column) logical.Expr {
		return b.compare(logical.Equal, b.ref(pair[0]), b.ref(pair[1]))
	})
	if last := len(pairs) - 1; last >= 0 && n.RefType == ast.JoinRefAsof {
		on[last] = b.compare(logical.GreaterEqual, b.ref(pairs[last][0]), b.ref(pairs[last][1]))
	}
	both := &scope{parent: s, from: joined, clause: clause{name: "the condition of a join"}}
	if n.Condition != nil {
		on = append(on, b.condition(both, n.Condition))
	}
	if n.RefType == ast.JoinRefNearest {
		right.node = b.nearest(right.node, b.expr(both, n.RankingExpression), n)
	}
	if b.err != nil {
		return joined
	}
	switch {
	case n.RefType == ast.JoinRefPositional:
		joined.node = b.positionalJoin(left.relation, right.relation)
	case n.RefType == ast.JoinRefAsof:
		joined.node = b.asofJoin(logical.NewJoin(kind, left.node, right.node, on), n.JoinType == ast.JoinRight)
	case n.JoinType == ast.JoinRight:
		joined.node = logical.NewJoin(kind, right.node, left.node, on)
	default:
		joined.node = logical.NewJoin(kind, left.node, right.node, on)
	}
	if !kind.EmitsRight() {
		return &namespace{relation{node: joined.node, columns: left.columns}, left.tables}
	}
	b.mergeColumns(joined, pairs, n.JoinType)
	return joined
}

// usingPairs returns the left and the right column for each name of USING, or that a NATURAL join's sides share.
func (b *binder) usingPairs(n *ast.JoinRef, left, right *namespace) (pairs [][2]column) {
	names := n.UsingColumns
	if n.RefType == ast.JoinRefNatural {
		names = slices.DeleteFunc(left.names(), func(name string) bool {
			return columnsNamed(right.columns, name) == nil
		})
		if len(names) == 0 {
			b.fail(fault.Invalid, "the sides of the NATURAL join share no column name; use CROSS JOIN or ON")
		}
	}
	for i, name := range names {
		if indexOfName(names, name) < i {
			continue
		}
		var pair [2]column
		for j, side := range []*namespace{left, right} {
			r, err := side.lookUp([]string{name})
			if b.ok(err) && !r.found() {
				b.fail(fault.NotFound, "the %s side of the join has no column %q%s",
					[]string{"left", "right"}[j], name, fault.DidYouMean(name, side.names()))
			}
			pair[j] = r.column
		}
		if b.err != nil {
			return nil
		}
		pairs = append(pairs, pair)
	}
	return pairs
}

// mergeColumns leaves one column for each pair, in the left one's place, with the value of the side that has one.
func (b *binder) mergeColumns(joined *namespace, pairs [][2]column, kind ast.JoinType) {
	projection := b.Project(joined.node)
	for _, pair := range pairs {
		joined.columns = slices.DeleteFunc(joined.columns, func(c column) bool { return c == pair[1] })
		merged := &joined.columns[slices.Index(joined.columns, pair[0])]
		switch kind {
		case ast.JoinRight:
			*merged = pair[1]
		case ast.JoinFull:
			value := b.coalesce(b.ref(pair[0]), b.ref(pair[1]))
			*merged = column{name: merged.name, id: projection.Add(merged.name, value)}
		}
	}
	joined.node = projection.Extended()
}

// nearest keeps, for each left row, the right rows that rank best. APPROX is met by the exact answer.
func (b *binder) nearest(right logical.Node, ranking logical.Expr, n *ast.JoinRef) logical.Node {
	rank := b.Assign("rank", ranking)
	ranked := logical.NewFilter(logical.Extend(right, rank), []logical.Expr{logical.NewNotNull(b.Ref(rank.ID))})
	order := []logical.SortKey{{Column: rank.ID, Descending: n.NearestOrderType == ast.OrderDescending}}
	return logical.New(&logical.Limit{Input: sorted(ranked, order), Count: n.NearestCount})
}

// positionalJoin pairs the n-th rows of two tables.
func (b *binder) positionalJoin(left, right relation) logical.Node {
	leftRows, leftNumber := b.NumberRows(left.node, logical.ColSet{}, left.order)
	rightRows, rightNumber := b.NumberRows(right.node, logical.ColSet{}, right.order)
	sameNumber := b.compare(logical.Equal, b.Ref(leftNumber), b.Ref(rightNumber))
	join := logical.NewJoin(logical.FullJoin, leftRows, rightRows, []logical.Expr{sameNumber})
	position := b.Assign("position", b.coalesce(b.Ref(leftNumber), b.Ref(rightNumber)))
	return sorted(logical.Extend(join, position), []logical.SortKey{{Column: position.ID}})
}

// asofJoin narrows a join to the nearest match by its one inequality.
func (b *binder) asofJoin(join *logical.Join, keepsRight bool) logical.Node {
	asof := *join
	asof.On = nil
	for _, conjunct := range join.On {
		c, across := join.Across(conjunct)
		switch {
		case !across || !c.Op.IsOrdering():
			asof.On = append(asof.On, conjunct)
		case asof.Nearest != nil:
			b.fail(fault.Invalid, "an ASOF join takes only one inequality between its sides")
		default:
			asof.Nearest = c
		}
	}
	switch {
	case asof.Nearest == nil:
		b.fail(fault.Invalid, "an ASOF join needs an inequality between its sides, such as left.time >= right.time")
		return join
	case !join.Kind.EmitsRight(): // there is a nearest match if there is any
		return join
	case keepsRight || join.Kind == logical.FullJoin:
		return b.intervalJoin(&asof, keepsRight)
	}
	return logical.New(&asof)
}

// intervalJoin is an ASOF join that keeps unmatched right rows. It gives each right row the interval from its own
// value to that of the next right row with the same keys, and joins the left rows that fall in it.
func (b *binder) intervalJoin(asof *logical.Join, swap bool) logical.Node {
	keys, residual := asof.Keys()
	if len(residual) > 0 || logical.HasSubquery(logical.Conjunction(append(slices.Clip(asof.On), asof.Nearest)...)) {
		b.refuse("a RIGHT or FULL ASOF join on a subquery, or on more than equalities and its inequality,")
	}
	nearest := asof.Nearest
	next, err := b.WindowCall(logical.Lead, nearest.Right)
	if !b.ok(err) {
		return asof.Left
	}
	descending := nearest.Op == logical.Less || nearest.Op == logical.LessEqual
	right := b.windowed(asof.Right, []pendingWindow{{
		call:        next,
		partitionBy: slice.Map(keys, func(key *logical.Compare) logical.Expr { return key.Right }),
		orderBy:     []sortTerm{{value: nearest.Right, descending: descending}},
	}})
	beforeNext := b.coalesce(b.compare(nearest.Op.Negated(), nearest.Left, b.Ref(next.ID)), logical.True)
	on := append(asof.On, nearest, beforeNext)
	if swap {
		return logical.NewJoin(asof.Kind, right, asof.Left, on)
	}
	return logical.NewJoin(asof.Kind, asof.Left, right, on)
}
