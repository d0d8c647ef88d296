package materialized

import (
	"context"

	"chevron/catalog"
)

// Views finds materialized views for one statement.
type Views interface {
	// Over returns the views whose cores read no table but the given ones, which are distinct.
	Over(ctx context.Context, tables []catalog.Name) []View
}

// View is a materialized view, as one statement sees it. Its dynamic type is comparable.
type View interface {
	Name() catalog.Name
	// IsVisible reports whether the statement's user may know of the view.
	IsVisible() bool
	Core() *Core
	// Coverage says what is stored of the core's rows, over the query's own snapshots of [Core.Tables].
	// An error leaves the view unused. EXPLAIN gives it as the reason, so it reads like "its rows are not stored yet".
	Coverage(ctx context.Context, tables []catalog.Table) (Coverage, error)
}

// Coverage splits the rows of a core into those that are stored and those that must be computed.
type Coverage struct {
	// Rows has the [Core.Columns], and a name that no table of the lake has. It is nil if nothing is stored.
	// If no table is [Core.Appendable], it is in the order of [Core.Plan].
	Rows catalog.Table
	// Remainder has disjoint boxes that make up all that Rows lacks.
	Remainder []Box
	// KeepsOrder says of a core with one table that Rows, and then each box, go through its parts in their order.
	KeepsOrder bool
}

// Box has an entry for each of [Core.Tables]: the table or, if that is [Core.Appendable], some of its parts.
type Box []catalog.Table

// Search is one plan's use of views.
type Search struct {
	Views Views
	// Explains asks for the outcomes of all views of the plan's tables, and not only of those that were used.
	Explains bool
	// Outcomes start with the views that came nearest to being used.
	Outcomes []Outcome
}

// Outcome says whether a view was used.
type Outcome struct {
	View View
	// Reason says why it was not, and is empty if it was.
	Reason string
	// IsBehind says that it was used with a remainder.
	IsBehind bool
}

type searchKey struct{}

// NewContext returns a context under which the optimizer carries out a search.
func NewContext(ctx context.Context, search *Search) context.Context {
	return context.WithValue(ctx, searchKey{}, search)
}

// FromContext returns the search of [NewContext], or nil.
func FromContext(ctx context.Context) *Search {
	search, _ := ctx.Value(searchKey{}).(*Search)
	return search
}
