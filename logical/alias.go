package logical

import "slices"

// alias is the name under which a query reads some columns: that of a table, a view or a subquery in its FROM.
type alias struct {
	name    string
	columns []ColumnID
	// replaced, if set, stands in for the name: each of the columns has taken the place of one of these.
	replaced []ColumnID
}

// NoteAlias records the name that a table has in FROM. Like a column's name it is only for printing.
// Inner queries must note theirs before those around them.
func (b *Builder) NoteAlias(name string, columns []ColumnID) {
	b.aliases = append(b.aliases, alias{name: name, columns: columns})
}

// NoteInlined gives the aliases of a Ref to the columns that take the place of its own.
func (b *Builder) NoteInlined(ref *Ref, columns []ColumnID) {
	b.aliases = append(b.aliases, alias{columns: columns, replaced: ref.Columns})
}

// For returns a printer that tells apart the columns of a plan that have the same name and meet in one of its nodes.
// It writes their aliases before them, as in a.origin = b.origin.
func (p Printer) For(root Node) Printer {
	if p.IDs {
		return p
	}
	aliases := p.aliasesByColumn()
	// taken has, for each ambiguous column, the aliases of those that it could be taken for.
	taken := map[ColumnID][]string{}
	var visit func(n Node)
	visit = func(n Node) {
		for _, namesakes := range p.namesakesIn(n) {
			for _, id := range namesakes {
				for _, other := range namesakes {
					if !slices.Equal(aliases[id], aliases[other]) {
						taken[id] = appendMissing(taken[id], aliases[other])
					}
				}
			}
		}
		for _, input := range slices.Concat(n.Inputs(), subplansOf(n)) {
			visit(input)
		}
	}
	visit(root)
	p.qualifiers = map[ColumnID]string{}
	for id, others := range taken {
		p.qualifiers[id] = distinctAlias(aliases[id], others)
	}
	return p
}

// aliasesByColumn returns the aliases of each column, innermost first. Those of a copy start with its original's.
func (b *Builder) aliasesByColumn() map[ColumnID][]string {
	aliases := map[ColumnID][]string{}
	for _, a := range b.aliases {
		for i, id := range a.columns {
			if a.replaced != nil {
				aliases[id] = append(aliases[id], aliases[a.replaced[i]]...)
			} else {
				aliases[id] = append(aliases[id], a.name)
			}
		}
	}
	for i, c := range b.columns {
		if id := ColumnID(i + 1); c.original != 0 {
			aliases[id] = slices.Concat(aliases[c.original], aliases[id])
		}
	}
	return aliases
}

// namesakesIn groups by name the columns that a node brings together, which only joins and correlation do.
func (b *Builder) namesakesIn(n Node) map[string][]ColumnID {
	visible := n.Props().Outer
	if _, isJoin := n.(*Join); !isJoin && visible.IsEmpty() {
		return nil
	}
	for _, input := range n.Inputs() {
		visible = visible.Union(input.Props().Output)
	}
	namesakes := map[string][]ColumnID{}
	for id := range visible.All() {
		namesakes[b.NameOf(id)] = append(namesakes[b.NameOf(id)], id)
	}
	return namesakes
}

func appendMissing(names, more []string) []string {
	for _, name := range more {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// distinctAlias returns the innermost of a column's aliases that is not taken, or else the outermost.
func distinctAlias(aliases, taken []string) (name string) {
	for _, name = range aliases {
		if !slices.Contains(taken, name) {
			break
		}
	}
	return name
}
