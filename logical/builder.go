package logical

import (
	"context"
	"slices"

	"chevron/catalog"
	"chevron/fault"
	"chevron/function"
	"chevron/types"
)

// Builder hands out the ids of one query and makes its well-typed expressions,
// for front ends and rules alike. It serves one goroutine.
type Builder struct {
	Functions *function.Resolver
	// Evaluate computes an expression that uses no column and no subquery.
	Evaluate func(Expr) (types.Value, error)

	// WholeAggregates keeps the builder from splitting an aggregate into a partial and a final one.
	// It is for a plan that another engine runs, which does not know the partial states.
	WholeAggregates bool

	columns []column
	aliases []alias
	shared  SharedID
	cutoffs CutoffID
	watched context.Context
}

// column is what a builder knows of an id. original is the column that it is a copy of, or 0.
type column struct {
	types.Field
	original ColumnID
}

// Fork returns a builder that knows the ids so far, and goes on from them by itself. So several goroutines may each
// extend one plan.
func (b *Builder) Fork() *Builder {
	return &Builder{
		Functions: b.Functions, Evaluate: b.Evaluate, WholeAggregates: b.WholeAggregates,
		columns: slices.Clip(b.columns), aliases: slices.Clip(b.aliases), shared: b.shared, cutoffs: b.cutoffs,
	}
}

// Watch makes planning end by [fault.Abort] once ctx ends, until stop is called. Its caller catches that.
func (b *Builder) Watch(ctx context.Context) (stop func()) {
	outer := b.watched
	b.watched = ctx
	return func() { b.watched = outer }
}

// AbortIfCanceled looks at the context of [Builder.Watch]. The steps that all planning is made of call it: making
// a column, folding, walking the plan and estimating. So a rule need not.
func (b *Builder) AbortIfCanceled() {
	if b.watched != nil && b.watched.Err() != nil {
		fault.Abort(context.Cause(b.watched))
	}
}

// MapInputs is the function [MapInputs] for a pass over the plan, which it ends if planning is canceled.
func (b *Builder) MapInputs(n Node, f func(Node) Node) Node {
	b.AbortIfCanceled()
	n = MapInputs(n, f)
	b.AbortIfCanceled() // a pass may do its work on the way back up
	return n
}

// NewColumn returns a new id. The name is only for printing.
func (b *Builder) NewColumn(name string, t types.Type) ColumnID {
	b.AbortIfCanceled()
	b.columns = append(b.columns, column{Field: types.Field{Name: name, Type: t}})
	return ColumnID(len(b.columns))
}

// NewColumnLike returns a new id that has the type of another, and is printed as that is.
func (b *Builder) NewColumnLike(original ColumnID) ColumnID {
	id := b.NewColumn(b.NameOf(original), b.TypeOf(original))
	b.columns[id-1].original = original
	return id
}

// NewShared returns a new id for a With or a Recursive.
func (b *Builder) NewShared() SharedID {
	b.shared++
	return b.shared
}

// NewCutoff returns a new id for the cutoff of a top-N.
func (b *Builder) NewCutoff() CutoffID {
	b.cutoffs++
	return b.cutoffs
}

// TypeOf returns the type of a column.
func (b *Builder) TypeOf(id ColumnID) types.Type { return b.columns[id-1].Type }

// NameOf returns the name of a column.
func (b *Builder) NameOf(id ColumnID) string { return b.columns[id-1].Name }

// Ref returns the value of a column.
func (b *Builder) Ref(id ColumnID) *ColumnRef { return &ColumnRef{id, b.TypeOf(id)} }

// Assign defines a new column.
func (b *Builder) Assign(name string, e Expr) Assignment {
	return Assignment{b.NewColumn(name, e.Type()), e}
}

// Scan returns a scan of all columns of a table.
func (b *Builder) Scan(table catalog.Table) *Scan {
	scan := &Scan{Table: table}
	for i, field := range table.Columns() {
		scan.Columns = append(scan.Columns, ScanColumn{b.NewColumn(field.Name, field.Type), catalog.Column{Index: i}})
	}
	return New(scan)
}

// Read returns a Ref to some columns of a With's definition or, with a nil definition, of a Recursive.
func (b *Builder) Read(id SharedID, definition Node, sources []ColumnID) *Ref {
	ref := &Ref{ID: id, Sources: sources, Columns: b.NewColumnsLike(sources), Like: definition}
	if definition != nil {
		ref.Outer = definition.Props().Outer
	}
	return New(ref)
}
