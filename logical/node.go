// Package logical is the relational algebra that SQL and Substrait become.
//
// A plan is a tree of [Node] values, through which rows flow from the leaves to the root. Nodes hold scalar
// expressions, which are trees of [Expr] values. For
//
//	SELECT name, sum(total) FROM customer JOIN orders ON id = buyer WHERE total > 9 GROUP BY name
//
// a front end makes this plan, as [Printer] writes it with each column's id:
//
//	aggregate sum#5 := sum(total#4) by name#2
//	  filter total#4 > 9
//	    inner join on id#1 = buyer#3
//	      scan customer [id#1, name#2]
//	      scan orders [buyer#3, total#4]
//
// Package rules rewrites it, and package physical turns the result into operators. This package has the facts
// that decide whether a rewrite is right, and [Builder.Validate] to check the outcome.
//
// # Columns
//
// A column is a [ColumnID], unique in its query and produced by exactly one node.
// A node's output is a set of them, with no order and no names; those belong to
// the [Plan] at the top. So "can this filter move below that join?" is one
// subset test, here whether {4} is within {3, 4}, and moving it changes nothing else.
//
// # Plans are values
//
// Nodes and expressions never change. To alter a node, copy its struct, change
// the copy and pass it to [New], which derives its [Props]. Props are facts that
// rewrites may rely on. Estimates are not here; package costing has them.
// A rewrite that has nothing to change returns the very node that it was given, so == tells whether it did anything.
//
// # Everything is a join
//
//	SQL                          Join
//	x = (SELECT ...)             Single
//	EXISTS, IN, ANY as a value   Mark
//	the same as a filter         Semi, or Anti for NOT
//	LATERAL, or any correlation  any kind whose right side has the left's columns in Outer
//
// Unnesting removes every [Subquery] and every dependent join. Once mark joins have lost their Test too,
// a plan can run.
//
// # Shared subplans
//
// A subplan that is read in several places is the definition of a [With], and each place has a [Ref] to it.
// A Ref has ids of its own for the columns that it reads, so a plan stays a tree.
//
// # Order
//
// Rows have an order only between a [Sort] and the top of the plan or a [Limit],
// through filters and projections.
package logical

import (
	"chevron/catalog"
	"chevron/function"
	"chevron/types"
)

// Plan is a whole query.
type Plan struct {
	Root Node
	// Output has the result's columns, which may repeat, and Names their names.
	Output []ColumnID
	Names  []string
}

// Node is a relational operator. Make one with [New].
type Node interface {
	Props() *Props
	// Inputs returns the nodes below, in the order of their fields.
	Inputs() []Node
	derive() Props
	// rebuild returns an underived copy with its parts mapped, and the node itself if none changed.
	rebuild(m *mapper) Node
}

// New derives the properties of a node, which must not be changed afterwards.
func New[N Node](n N) N {
	*n.Props() = n.derive()
	return n
}

type derived struct{ props Props }

// Props returns what is certain about the node's rows.
func (d *derived) Props() *Props { return &d.props }

// Scan reads a table.
type Scan struct {
	derived
	Table catalog.Table
	// Share is the rows that are read. What the table's facts say some row has, a share may lack.
	Share catalog.Share
	// Columns has all that is read, and Hidden those of them that only filters use.
	Columns []ScanColumn
	Hidden  ColSet
	// Filters are conjuncts that are not volatile and use only Columns.
	Filters []Expr
	// Uses has the runtime filters of joins above, and Cutoff that of a top-N above. Both only save work.
	Uses   []FilterUse
	Cutoff CutoffUse
}

// ScanColumn is a column of a table under its id.
type ScanColumn struct {
	ID ColumnID
	catalog.Column
}

// Values has rows of expressions with no input. With no rows it is the empty relation.
type Values struct {
	derived
	Columns []ColumnID
	Rows    [][]Expr
}

// Filter keeps the rows for which every conjunct is true. A conjunct that can
// fail is evaluated only for rows that pass those before it.
type Filter struct {
	derived
	Input     Node
	Conjuncts []Expr
}

// Project passes some columns of its input on and computes others from it.
type Project struct {
	derived
	Input    Node
	Pass     ColSet
	Computed []Assignment
}

// Assignment defines a column.
type Assignment struct {
	ID   ColumnID
	Expr Expr
}

// Aggregate has a row for each distinct combination of Keys. With no keys it has exactly one.
type Aggregate struct {
	derived
	Input Node
	Keys  ColSet
	Calls []AggregateCall
}

// AggregateCall defines a column of an [Aggregate].
type AggregateCall struct {
	ID       ColumnID
	Fn       *function.Aggregate
	Args     []Expr
	Distinct bool
	// Filter, if not nil, picks the rows that count.
	Filter  Expr
	OrderBy []SortKey
}

// SortKey is one column of an ordering.
type SortKey struct {
	Column                 ColumnID
	Descending, NullsFirst bool
}

// Unlimited is the Limit of a [Sort], or the Count of a [Limit], that keeps every row.
const Unlimited = -1

// Sort orders rows and keeps the first Limit of them.
type Sort struct {
	derived
	Input Node
	Keys  []SortKey
	Limit int64
	// TopN says to keep only the rows that can still be among the first Limit, in place of sorting them all.
	TopN bool
	// Cutoff, if not zero, is the id under which a top-N tells a scan the first keys that it can still use.
	Cutoff CutoffID
}

// Limit skips Offset rows and keeps the next Count.
type Limit struct {
	derived
	Input         Node
	Offset, Count int64
	// OffsetInSource says that the [OffsetSource] below leaves out the Offset rows.
	OffsetInSource bool
}

// Union has the rows of all its branches, one after another.
type Union struct {
	derived
	Columns  []ColumnID
	Branches []Branch
}

// Branch is an input with the column that it supplies for each of its parent's, of the same type.
type Branch struct {
	Input   Node
	Columns []ColumnID
}

// Unnest repeats each input row for each element of its longest list. Shorter lists give NULL.
type Unnest struct {
	derived
	Input Node
	// Lists defines a column for the elements of each list.
	Lists []Assignment
	// Ordinal, if not zero, is a BIGINT column that counts the elements from 1.
	Ordinal ColumnID
	// KeepEmpty gives one row of NULLs for an input row that has no elements.
	KeepEmpty bool
}

// SharedID names a subplan that [Ref] nodes read.
type SharedID int32

// With computes Definition once for the Refs in Body, and has the rows of Body.
type With struct {
	derived
	ID               SharedID
	Definition, Body Node
}

// Ref reads the rows of an enclosing [With], or the last round of an enclosing [Recursive].
type Ref struct {
	derived
	ID SharedID
	// Columns are new ids for the Sources, which are columns of the definition or the Recursive.
	Columns, Sources []ColumnID
	// Like, if not nil, is a plan that has at least the definition's rows, under the Sources' ids; as a rule it is
	// the definition itself. It is not an input. The Ref only takes its properties and estimates from it.
	Like Node
	// Outer stands for the outer columns of the definition, on which this node depends too.
	Outer ColSet
	Uses  []FilterUse
	// Kept says that the plan is the rest of a query that is running, and that holds the rows already. No With
	// encloses the Ref, and Like is the plan that made the rows.
	Kept bool
}

// Recursive has the rows of Seed, then those of Step over each last round, until a round is empty.
type Recursive struct {
	derived
	ID         SharedID
	Columns    []ColumnID
	Seed, Step Branch
	// Distinct drops rows that have come before.
	Distinct bool
}

// Inputs implements [Node].
func (n *Scan) Inputs() []Node { return nil }

// Inputs implements [Node].
func (n *Values) Inputs() []Node { return nil }

// Inputs implements [Node].
func (n *Filter) Inputs() []Node { return []Node{n.Input} }

// Inputs implements [Node].
func (n *Project) Inputs() []Node { return []Node{n.Input} }

// Inputs implements [Node].
func (n *Aggregate) Inputs() []Node { return []Node{n.Input} }

// Inputs implements [Node].
func (n *Sort) Inputs() []Node { return []Node{n.Input} }

// Inputs implements [Node].
func (n *Limit) Inputs() []Node { return []Node{n.Input} }

// Inputs implements [Node].
func (n *Union) Inputs() []Node {
	inputs := make([]Node, len(n.Branches))
	for i, branch := range n.Branches {
		inputs[i] = branch.Input
	}
	return inputs
}

// Inputs implements [Node].
func (n *Unnest) Inputs() []Node { return []Node{n.Input} }

// Inputs implements [Node].
func (n *With) Inputs() []Node { return []Node{n.Definition, n.Body} }

// Inputs implements [Node].
func (n *Ref) Inputs() []Node { return nil }

// Inputs implements [Node].
func (n *Recursive) Inputs() []Node { return []Node{n.Seed.Input, n.Step.Input} }

// NewFilter returns input under the given conditions, split into conjuncts, or input itself for none.
func NewFilter(input Node, conditions []Expr) Node {
	if len(conditions) == 0 {
		return input
	}
	return New(&Filter{Input: input, Conjuncts: flatten(conditions, Conjuncts)})
}

// NewProject returns a projection, or input itself if that would change nothing.
func NewProject(input Node, pass ColSet, computed []Assignment) Node {
	if len(computed) == 0 && pass == input.Props().Output {
		return input
	}
	return New(&Project{Input: input, Pass: pass, Computed: computed})
}

// Extend returns all columns of input and the computed ones.
func Extend(input Node, computed ...Assignment) Node {
	return NewProject(input, input.Props().Output, computed)
}

// NewEmpty returns a relation with the given columns and no rows.
func NewEmpty(columns ColSet) Node { return New(&Values{Columns: columns.List()}) }

// NewUnit returns the relation with one row and no columns.
func NewUnit() Node { return New(&Values{Rows: [][]Expr{{}}}) }

// NullOf returns the NULL of a type.
func NullOf(t types.Type) Expr { return &Const{Value: types.NullOf(t)} }
