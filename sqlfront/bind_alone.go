package sqlfront

import (
	"context"

	"chevron/catalog"
	"chevron/fault"
	"chevron/internal/slice"
	"chevron/logical"
	"chevron/types"
)

// bindAlone runs a step of binding that is not part of a statement.
func (env *Environment) bindAlone(ctx context.Context, step func(*binder)) (err error) {
	defer fault.Recover(&err)
	defer env.Builder.Watch(ctx)()
	b := &binder{
		Builder: env.Builder, ctx: ctx, env: env, statement: &Statement{}, relations: map[catalog.Name]Relation{},
	}
	step(b)
	b.forgetPosition()
	return b.err
}

// ColumnsOf returns the columns that a table or a view has now.
func (env *Environment) ColumnsOf(ctx context.Context, r Relation) (columns []types.Field, _ error) {
	err := env.bindAlone(ctx, func(b *binder) { columns = b.columnsOf(r) })
	return columns, err
}

// CheckNames fails if a saved macro names a table or a function that it cannot see, or leads back to itself.
func (env *Environment) CheckNames(ctx context.Context, m *Macro) error {
	return env.bindAlone(ctx, func(b *binder) { b.checkNames(m) })
}

func (b *binder) columnsOf(r Relation) []types.Field {
	switch {
	case r.View == nil:
		return r.Table.Columns()
	case r.View.home == nil:
		return r.View.Columns
	}
	return b.fieldsOf(b.view(r.View))
}

func (b *binder) fieldsOf(r relation) []types.Field {
	return slice.Map(r.columns, func(c column) types.Field { return types.Field{Name: c.name, Type: b.TypeOf(c.id)} })
}

// PlanOf binds a view by itself.
func (env *Environment) PlanOf(ctx context.Context, view *View) (plan *logical.Plan, _ error) {
	err := env.bindAlone(ctx, func(b *binder) {
		if r := b.view(view); b.err == nil {
			plan = r.plan()
		}
	})
	return plan, err
}
