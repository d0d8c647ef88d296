package logical

// Renaming replaces ids throughout a plan or an expression, subqueries included. Ids that it lacks stay.
type Renaming struct {
	Columns map[ColumnID]ColumnID
	Shared  map[SharedID]SharedID
}

// RenamingOf maps each of some columns to the one in the same place of another list.
func RenamingOf(from, to []ColumnID) Renaming {
	r := Renaming{Columns: make(map[ColumnID]ColumnID, len(from))}
	for i, id := range from {
		r.Columns[id] = to[i]
	}
	return r
}

func lookup[K comparable](replacements map[K]K, id K) K {
	if replaced, ok := replacements[id]; ok {
		return replaced
	}
	return id
}

// Column returns the new id of a column.
func (r Renaming) Column(id ColumnID) ColumnID { return lookup(r.Columns, id) }

// Node returns n with the new ids.
func (r Renaming) Node(n Node) Node { return mapNode(n, r.mapper()) }

// Expr returns e with the new ids.
func (r Renaming) Expr(e Expr) Expr { return e.rebuild(new(r.mapper())) }

func (r Renaming) mapper() mapper {
	shared := func(id SharedID) SharedID { return lookup(r.Shared, id) }
	return mapper{onNode: r.Node, onExpr: r.Expr, onColumn: r.Column, onShared: shared}
}

// Copy returns n with new ids for all that it defines, so that both can stand in one plan.
func (b *Builder) Copy(n Node) (Node, Renaming) {
	r := Renaming{Columns: map[ColumnID]ColumnID{}, Shared: map[SharedID]SharedID{}}
	var define func(n Node) Node
	var defineIn func(e Expr) Expr
	defineIn = func(e Expr) Expr { return e.rebuild(&mapper{onNode: define, onExpr: defineIn}) }
	define = func(n Node) Node {
		for id := range Defines(n).All() {
			r.Columns[id] = b.NewColumnLike(id)
		}
		switch n := n.(type) {
		case *With:
			r.Shared[n.ID] = b.NewShared()
		case *Recursive:
			r.Shared[n.ID] = b.NewShared()
		}
		n.rebuild(&mapper{onNode: define, onExpr: defineIn})
		return n
	}
	define(n)
	return r.Node(n), r
}
