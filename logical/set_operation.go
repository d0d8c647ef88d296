package logical

import (
	"cmp"

	"chevron/types"
)

// NewDistinct returns each combination of the columns once, and no other column.
func NewDistinct(input Node, columns ColSet) Node {
	return New(&Aggregate{Input: input, Keys: columns})
}

// Conform returns a branch with only its columns, cast to the given types.
func (b *Builder) Conform(branch Branch, to []types.Type) (Branch, error) {
	projection := b.Project(branch.Input)
	columns := make([]ColumnID, len(to))
	for i, id := range branch.Columns {
		cast, err := b.Cast(b.Ref(id), to[i])
		if err != nil {
			return branch, err
		}
		columns[i] = projection.Add(b.NameOf(id), cast)
	}
	return Branch{projection.Only(SetOf(columns...)), columns}, nil
}

// NewColumnsLike returns a new column of the same name and type for each given one.
func (b *Builder) NewColumnsLike(ids []ColumnID) []ColumnID {
	columns := make([]ColumnID, len(ids))
	for i, id := range ids {
		columns[i] = b.NewColumnLike(id)
	}
	return columns
}

// Union is UNION, or UNION ALL, of branches whose types agree.
func (b *Builder) Union(all bool, branches ...Branch) Branch {
	columns := b.NewColumnsLike(branches[0].Columns)
	union := New(&Union{Columns: columns, Branches: branches})
	if all {
		return Branch{union, columns}
	}
	return Branch{NewDistinct(union, SetOf(columns...)), columns}
}

// Intersect is INTERSECT, or INTERSECT ALL, of branches whose types agree.
func (b *Builder) Intersect(all bool, left, right Branch) Branch {
	return b.matchRows(SemiJoin, all, left, right)
}

// Except is EXCEPT, or EXCEPT ALL, of branches whose types agree.
func (b *Builder) Except(all bool, left, right Branch) Branch {
	return b.matchRows(AntiJoin, all, left, right)
}

// matchRows joins on whole rows. With all, the n-th copy of a row matches only the n-th copy.
func (b *Builder) matchRows(kind JoinKind, all bool, left, right Branch) Branch {
	var on []Expr
	for i, id := range left.Columns {
		on = append(on, &Compare{NotDistinct, b.Ref(id), b.Ref(right.Columns[i])})
	}
	columns := SetOf(left.Columns...)
	if !all {
		return Branch{NewDistinct(NewJoin(kind, left.Input, right.Input, on), columns), left.Columns}
	}
	leftCopies, leftNumber := b.NumberRows(left.Input, columns, nil)
	rightCopies, rightNumber := b.NumberRows(right.Input, SetOf(right.Columns...), nil)
	on = append(on, &Compare{Equal, b.Ref(leftNumber), b.Ref(rightNumber)})
	return Branch{NewProject(NewJoin(kind, leftCopies, rightCopies, on), columns, nil), left.Columns}
}

// Stack is the UNION ALL of two inputs, while its columns are added.
type Stack struct {
	builder *Builder
	columns []ColumnID
	ids     [2]Renaming
	values  [2][]Assignment
}

// NewStack starts a stack whose inputs have their columns under other ids than those that [Stack.Add] is given.
func (b *Builder) NewStack(first, second Renaming) *Stack {
	return &Stack{builder: b, ids: [2]Renaming{first, second}}
}

// Add returns a new column, given its value in the rows of each input. One that is nil is NULL.
func (s *Stack) Add(name string, first, second Expr) ColumnID {
	t := cmp.Or(first, second).Type()
	for i, value := range []Expr{first, second} {
		s.values[i] = append(s.values[i], s.builder.Assign(name, s.ids[i].Expr(cmp.Or[Expr](value, NullOf(t)))))
	}
	s.columns = append(s.columns, s.builder.NewColumn(name, t))
	return s.columns[len(s.columns)-1]
}

// Of returns the union of the inputs.
func (s *Stack) Of(first, second Node) Node {
	branches := []Branch{NewBranch(first, s.values[0]), NewBranch(second, s.values[1])}
	return New(&Union{Columns: s.columns, Branches: branches})
}

// NewBranch returns the branch that has just some computed columns.
func NewBranch(input Node, computed []Assignment) Branch {
	branch := Branch{Input: NewProject(input, ColSet{}, computed)}
	for _, a := range computed {
		branch.Columns = append(branch.Columns, a.ID)
	}
	return branch
}
