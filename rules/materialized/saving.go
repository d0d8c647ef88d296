package materialized

import (
	"context"

	"chevron/catalog"
	"chevron/logical"
)

// Saving returns the share of a plan's work that a view would save, if it were current and had so many rows.
// The plan has simplified expressions.
func Saving(ctx context.Context, b *logical.Builder, plan *logical.Plan, core *Core, rows int64) float64 {
	stored := catalog.OfValues(catalog.Name{}, core.Columns, nil)
	stored.Known = catalog.Facts{Rows: rows}
	w := NewRewriter(ctx, b, &Search{Views: &imaginedView{core, stored}}, plan.Root)
	rewritten := w.Rewrite(plan.Root, logical.SetOf(plan.Output...))
	if rewritten == plan.Root {
		return 0
	}
	return max(1-w.workOf(rewritten, nil)/w.workOf(plan.Root, nil), 0)
}

// imaginedView is the only one of its [Views].
type imaginedView struct {
	core *Core
	rows catalog.Table
}

func (v *imaginedView) Over(context.Context, []catalog.Name) []View { return []View{v} }
func (v *imaginedView) Name() catalog.Name                          { return v.rows.Name() }
func (v *imaginedView) IsVisible() bool                             { return true }
func (v *imaginedView) Core() *Core                                 { return v.core }

func (v *imaginedView) Coverage(context.Context, []catalog.Table) (Coverage, error) {
	return Coverage{Rows: v.rows}, nil
}
