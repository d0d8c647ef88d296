package logical

import (
	"math"
	"math/bits"
	"slices"

	"chevron/catalog"
	"chevron/function"
)

// Props is what is certain about the rows of a node. Under a dependent join it holds for each outer row.
type Props struct {
	// Output has the node's columns, and NotNull those that always have a value.
	Output, NotNull ColSet
	// Outer has the columns that the node or anything below takes from an enclosing row.
	Outer ColSet
	// Keys lists sets of columns in which no two rows agree, NULL agreeing with NULL.
	Keys []ColSet
	// MinRows and MaxRows bound the number of rows.
	MinRows, MaxRows int64
}

// Unbounded is the MaxRows of a node that may have any number of rows.
const Unbounded = math.MaxInt64

// maxKeys keeps the keys of a many-way join from multiplying.
const maxKeys = 6

// IsKey reports whether no two rows agree in all the given columns.
func (p *Props) IsKey(columns ColSet) bool {
	return p.MaxRows <= 1 || slices.ContainsFunc(p.Keys, func(key ColSet) bool { return key.SubsetOf(columns) })
}

// addKeys records those of some keys that are in the output and say something new.
func (p *Props) addKeys(keys ...ColSet) {
	for _, key := range keys {
		if key.SubsetOf(p.Output) && len(p.Keys) < maxKeys && !p.IsKey(key) {
			p.Keys = append(slices.Clip(p.Keys), key)
		}
	}
}

// use records that the node reads columns, of which those that no input has are outer.
func (p *Props) use(columns ColSet, inputs ...Node) {
	for _, input := range inputs {
		columns = columns.Union(input.Props().Outer)
	}
	for _, input := range inputs {
		columns = columns.Minus(input.Props().Output)
	}
	p.Outer = p.Outer.Union(columns)
}

// addRows returns min(a + b, Unbounded), without overflow.
func addRows(a, b int64) int64 { return a + min(b, Unbounded-a) }

// multiplyRows returns min(a * b, Unbounded). hi and lo are the halves of the 128-bit product.
func multiplyRows(a, b int64) int64 {
	if hi, lo := bits.Mul64(uint64(a), uint64(b)); hi == 0 && lo < Unbounded {
		return int64(lo)
	}
	return Unbounded
}

// NeverNullInTable returns the columns of the scan that have a value in every row of the table.
func (n *Scan) NeverNullInTable() ColSet {
	facts := n.Table.Facts().Columns
	notNull := make([]ColumnID, 0, 32)
	for _, c := range n.Columns {
		hasFacts := facts != nil && c.IsDeclared()
		if c.Index == catalog.RowID || hasFacts && facts[c.Index].NullsExact && facts[c.Index].Nulls == 0 {
			notNull = append(notNull, c.ID)
		}
	}
	return SetOf(notNull...)
}

// EmitsAll reports whether the scan has every row of the table.
func (n *Scan) EmitsAll() bool { return len(n.Filters)+len(n.Uses) == 0 && n.Share.IsWhole() }

func (n *Scan) derive() Props {
	p := Props{MaxRows: Unbounded}
	facts := n.Table.Facts()
	read := make([]ColumnID, len(n.Columns))
	var keys []ColSet
	for i, c := range n.Columns {
		read[i] = c.ID
		if c.Index == catalog.RowID {
			keys = append(keys, SetOf(c.ID))
		}
	}
	p.Output = SetOf(read...).Minus(n.Hidden)
	p.NotNull = RejectsNulls(n.Filters...).Union(n.NeverNullInTable()).Intersect(p.Output)
	if facts.RowsExact {
		p.MaxRows = facts.Rows
		if n.EmitsAll() {
			p.MinRows = facts.Rows
		}
	}
	p.addKeys(keys...)
	return p
}

func (n *Values) derive() Props {
	p := Props{Output: SetOf(n.Columns...), MinRows: int64(len(n.Rows)), MaxRows: int64(len(n.Rows))}
	for i, id := range n.Columns {
		if !slices.ContainsFunc(n.Rows, func(row []Expr) bool { return !NeverNull(row[i], ColSet{}) }) {
			p.NotNull = p.NotNull.With(id)
		}
	}
	for _, row := range n.Rows {
		p.use(ColumnsOf(row...))
	}
	return p
}

func (n *Filter) derive() Props {
	p := *n.Input.Props()
	p.use(ColumnsOf(n.Conjuncts...), n.Input)
	p.NotNull = p.NotNull.Union(RejectsNulls(n.Conjuncts...).Intersect(p.Output))
	p.MinRows = 0
	if len(p.Keys) > 0 {
		// All rows agree in a column that is equated to a constant, so a key is still one without it.
		p.Keys = nil
		fixed := fixedBy(n.Conjuncts)
		for _, key := range n.Input.Props().Keys {
			key = key.Minus(fixed)
			if key.IsEmpty() {
				p.MaxRows = min(p.MaxRows, 1)
			}
			p.addKeys(key)
		}
	}
	return p
}

// fixedBy returns the columns that conjuncts equate to a constant.
func fixedBy(conjuncts []Expr) (columns ColSet) {
	for _, conjunct := range conjuncts {
		if c, ok := conjunct.(*Compare); ok && c.Op == Equal {
			ref, isColumn := c.Left.(*ColumnRef)
			if _, isConstant := c.Right.(*Const); isColumn && isConstant {
				columns = columns.With(ref.ID)
			}
		}
	}
	return columns
}

func (n *Project) derive() Props {
	in := n.Input.Props()
	p := Props{Output: n.Pass, NotNull: in.NotNull.Intersect(n.Pass), MinRows: in.MinRows, MaxRows: in.MaxRows}
	keys := slices.Clone(in.Keys)
	var used ColSet
	for _, a := range n.Computed {
		p.Output = p.Output.With(a.ID)
		used = used.Union(ColumnsOf(a.Expr))
		if NeverNull(a.Expr, in.NotNull) {
			p.NotNull = p.NotNull.With(a.ID)
		}
		// A key lives on in the column that renames one of its own.
		if ref, ok := a.Expr.(*ColumnRef); ok && !n.Pass.Has(ref.ID) {
			for i, key := range keys {
				if key.Has(ref.ID) {
					keys[i] = key.Minus(SetOf(ref.ID)).With(a.ID)
				}
			}
		}
	}
	p.use(used, n.Input)
	p.addKeys(keys...)
	return p
}

func (n *Join) derive() Props {
	left, right := n.Left.Props(), n.Right.Props()
	p := Props{Output: left.Output, NotNull: left.NotNull, MaxRows: left.MaxRows}
	used := ColumnsOf(n.On...).Union(ColumnsOf(n.Test)).Union(SortColumns(n.Leading.OrderBy))
	if n.Nearest != nil {
		used = used.Union(ColumnsOf(n.Nearest))
	}
	p.use(used, n.Left, n.Right)
	if n.Kind.EmitsRight() {
		p.Output = p.Output.Union(right.Output)
	}
	switch n.Kind {
	case InnerJoin:
		p.NotNull = p.NotNull.Union(right.NotNull).Union(RejectsNulls(n.On...).Intersect(p.Output))
		if len(n.On) == 0 && n.Nearest == nil {
			p.MinRows = multiplyRows(left.MinRows, right.MinRows)
		}
	case SemiJoin:
		p.NotNull = p.NotNull.Union(RejectsNulls(n.On...).Intersect(p.Output))
	case FullJoin:
		p.NotNull = ColSet{}
		p.MinRows = max(left.MinRows, right.MinRows)
		p.MaxRows = addRows(multiplyRows(left.MaxRows, max(right.MaxRows, 1)), right.MaxRows)
		return p
	case MarkJoin:
		p.Output = p.Output.With(n.Mark)
		if n.Test == nil || NeverNull(n.Test, left.NotNull.Union(right.NotNull)) {
			p.NotNull = p.NotNull.With(n.Mark)
		}
		p.MinRows = left.MinRows
	case LeftJoin, SingleJoin:
		p.MinRows = left.MinRows
	case AntiJoin:
	}
	n.deriveKeys(&p)
	if right.MaxRows == 0 && (n.Kind == InnerJoin || n.Kind == SemiJoin) {
		p.MaxRows = 0
	}
	return p
}

// deriveKeys sets the keys and MaxRows of any join but a full one.
func (n *Join) deriveKeys(p *Props) {
	left, right := n.Left.Props(), n.Right.Props()
	leftOnce, rightOnce := n.MatchesOnce()
	// Unless a left row can be repeated, the keys and the row bound of the left input still hold.
	if leftOnce || n.Kind != InnerJoin && n.Kind != LeftJoin {
		p.addKeys(left.Keys...)
	} else {
		p.MaxRows = multiplyRows(left.MaxRows, max(right.MaxRows, 1))
	}
	if n.Kind == InnerJoin && rightOnce {
		p.MaxRows = min(p.MaxRows, right.MaxRows)
		p.addKeys(right.Keys...)
	}
	if len(p.Keys) == 0 && len(left.Keys) > 0 && len(right.Keys) > 0 {
		p.addKeys(left.Keys[0].Union(right.Keys[0]))
	}
}

// KeepsLeft reports whether the join has every left row, and no row that is not from one.
func (n *Join) KeepsLeft() bool {
	return n.Kind == LeftJoin || n.Kind == MarkJoin || n.Kind == SingleJoin
}

// MatchesOnce reports whether a left row is sure to have at most one match, and whether a right row is.
func (n *Join) MatchesOnce() (left, right bool) {
	var leftKeys, rightKeys ColSet
	keys, _ := n.Keys()
	for _, key := range keys {
		if ref, ok := key.Left.(*ColumnRef); ok {
			leftKeys = leftKeys.With(ref.ID)
		}
		if ref, ok := key.Right.(*ColumnRef); ok {
			rightKeys = rightKeys.With(ref.ID)
		}
	}
	return n.Nearest != nil || n.Right.Props().IsKey(rightKeys), !n.IsDependent() && n.Left.Props().IsKey(leftKeys)
}

func (n *Aggregate) derive() Props {
	in := n.Input.Props()
	p := Props{Output: n.Keys, NotNull: in.NotNull.Intersect(n.Keys), MinRows: min(in.MinRows, 1), MaxRows: in.MaxRows}
	p.use(n.Keys, n.Input)
	for _, c := range n.Calls {
		p.Output = p.Output.With(c.ID)
		p.use(c.Columns(), n.Input)
		// A group has at least one row, so a call that counts every row and is given no NULL has a value to work on.
		hasRow := !n.Keys.IsEmpty() && c.Filter == nil && len(c.Args) == 1 && NeverNull(c.Args[0], in.NotNull)
		counts := c.Fn.Role == function.RoleCountRows || c.Fn.Role == function.RoleCount
		if counts || c.Fn.Traits.Has(function.NullOnlyIfEmpty) && (hasRow || !c.Fn.Empty.IsNull()) {
			p.NotNull = p.NotNull.With(c.ID)
		}
	}
	if n.Keys.IsEmpty() {
		p.MinRows, p.MaxRows = 1, 1
	}
	p.addKeys(in.Keys...)
	p.addKeys(n.Keys)
	return p
}

func (n *Window) derive() Props {
	p := *n.Input.Props()
	p.use(n.PartitionBy.Union(SortColumns(n.OrderBy)), n.Input)
	for _, c := range n.Calls {
		p.Output = p.Output.With(c.ID)
		p.use(c.Columns().Union(ColumnsOf(c.Frame.Start.Offset, c.Frame.End.Offset)), n.Input)
		if RowNumber <= c.Kind && c.Kind <= CumeDist {
			p.NotNull = p.NotNull.With(c.ID)
		}
		if c.Kind == RowNumber && c.OrderBy == nil {
			p.addKeys(n.PartitionBy.With(c.ID))
		}
	}
	return p
}

func (p Props) limited(offset, count int64) Props {
	p.MinRows = max(p.MinRows-offset, 0)
	if p.MaxRows != Unbounded {
		p.MaxRows = max(p.MaxRows-offset, 0)
	}
	if count != Unlimited {
		p.MinRows = min(p.MinRows, count)
		p.MaxRows = min(p.MaxRows, count)
	}
	return p
}

func (n *Sort) derive() Props {
	p := n.Input.Props().limited(0, n.Limit)
	p.use(SortColumns(n.Keys), n.Input)
	return p
}

func (n *Limit) derive() Props { return n.Input.Props().limited(n.Offset, n.Count) }

func deriveUnion(columns []ColumnID, branches ...Branch) Props {
	p := Props{Output: SetOf(columns...), NotNull: SetOf(columns...)}
	for _, branch := range branches {
		in := branch.Input.Props()
		p.use(SetOf(branch.Columns...), branch.Input)
		p.MinRows = addRows(p.MinRows, in.MinRows)
		p.MaxRows = addRows(p.MaxRows, in.MaxRows)
		for i, id := range branch.Columns {
			if !in.NotNull.Has(id) {
				p.NotNull = p.NotNull.Minus(SetOf(columns[i]))
			}
		}
	}
	return p
}

func (n *Union) derive() Props { return deriveUnion(n.Columns, n.Branches...) }

func (n *Recursive) derive() Props {
	p := deriveUnion(n.Columns, n.Seed, n.Step)
	p.MinRows, p.MaxRows = min(n.Seed.Input.Props().MinRows, 1), Unbounded
	if n.Distinct {
		p.addKeys(p.Output)
	}
	return p
}

func (n *Unnest) derive() Props {
	in := n.Input.Props()
	p := Props{Output: in.Output, NotNull: in.NotNull, MaxRows: multiplyRows(in.MaxRows, Unbounded)}
	for _, list := range n.Lists {
		p.Output = p.Output.With(list.ID)
		p.use(ColumnsOf(list.Expr), n.Input)
	}
	if n.Ordinal != 0 {
		p.Output = p.Output.With(n.Ordinal)
	}
	return p
}

func (n *With) derive() Props {
	p := *n.Body.Props()
	p.Outer = p.Outer.Union(n.Definition.Props().Outer)
	return p
}

func (n *Ref) derive() Props {
	p := Props{Output: SetOf(n.Columns...), Outer: n.Outer, MaxRows: Unbounded}
	if n.Like == nil {
		return p
	}
	like := n.Like.Props()
	renamed := func(sources ColSet) ColSet {
		var columns []ColumnID
		for i, source := range n.Sources {
			if sources.Has(source) {
				columns = append(columns, n.Columns[i])
			}
		}
		return SetOf(columns...)
	}
	p.NotNull = renamed(like.NotNull)
	p.MaxRows = like.MaxRows
	for _, key := range like.Keys {
		if key.SubsetOf(SetOf(n.Sources...)) {
			p.addKeys(renamed(key))
		}
	}
	return p
}
