package engine

import (
	"context"
	"slices"

	"chevron/catalog"
	"chevron/logical"
	"chevron/sqlfront"
	"chevron/types"
)

// A DOUBLE tells apart all integers below MaxExactInteger, and all decimals of up to MaxExactDigits digits.
const (
	MaxExactInteger = 1 << 53
	MaxExactDigits  = 15
)

// DoubleFit says whether a DOUBLE can carry the value of an integer or decimal parameter.
// It matters for a driver that converts each value to the one type that the server declares.
type DoubleFit uint8

// The fits.
const (
	// FitsIfSmall is for a parameter whose value counts in full, which a DOUBLE may have rounded if it is large.
	FitsIfSmall DoubleFit = iota
	// AlwaysFits is for one that is only compared with values that a DOUBLE tells apart, so rounding changes nothing.
	AlwaysFits
	// DoesNotFit is for one that is compared with a column, or cast to a type, of more digits than a DOUBLE has.
	DoesNotFit
)

// DoubleFits returns the fit of each parameter, for the tables as they are now.
func (s *Statement) DoubleFits(ctx context.Context) ([]DoubleFit, error) {
	fits := make([]DoubleFit, len(s.Parameters))
	if !slices.ContainsFunc(s.Parameters, func(p types.Field) bool { return p.Type.IsExact() }) {
		return fits, nil
	}
	v := s.session.newView()
	defer v.close()
	env, uses := v.environment(ctx), make([][]*logical.Param, len(fits))
	env.Inferred = make([]types.Type, len(fits))
	env.OnParameter = func(index int, use *logical.Param) { uses[index] = append(uses[index], use) }
	command, err := s.steps[0].Bind(ctx, env)
	if err != nil {
		return nil, err
	}
	origins := newOrigins(planOf(command))
	for i, parameter := range s.Parameters {
		if !parameter.Type.IsExact() || len(uses[i]) == 0 {
			continue
		}
		fits[i] = AlwaysFits
		for _, use := range uses[i] {
			fit, err := v.fitOfUse(ctx, env.Builder, use, origins)
			if err != nil {
				return nil, err
			}
			fits[i] = worseFit(fits[i], fit)
		}
	}
	return fits, nil
}

func worseFit(a, b DoubleFit) DoubleFit {
	if a == AlwaysFits || b == DoesNotFit {
		return b
	}
	return a
}

func planOf(command sqlfront.Command) *logical.Plan {
	switch command := command.(type) {
	case *sqlfront.Query:
		return command.Plan
	case *sqlfront.Explain:
		return command.Plan
	case sqlfront.CommandWithInput:
		return command.Input()
	}
	return nil
}

func (v *view) fitOfUse(ctx context.Context, b *logical.Builder, use *logical.Param, o origins) (DoubleFit, error) {
	switch {
	case use.CastTo.IsExact() && !TypeFitsDouble(use.CastTo):
		return DoesNotFit, nil
	case len(use.ComparedWith) == 0:
		return FitsIfSmall, nil
	}
	fit := AlwaysFits
	for _, other := range use.ComparedWith {
		if !other.Type().IsExact() || TypeFitsDouble(other.Type()) {
			continue
		}
		columns, isStored := o.trace(other)
		if !isStored {
			fit = FitsIfSmall
		}
		for _, column := range columns {
			least, greatest, err := v.boundsOf(ctx, b, column)
			if err != nil || !valueFitsDouble(least) || !valueFitsDouble(greatest) {
				return DoesNotFit, err
			}
		}
	}
	return fit, nil
}

// TypeFitsDouble reports whether a DOUBLE tells apart all values of an integer or decimal type.
func TypeFitsDouble(t types.Type) bool {
	_, greatest := t.Range()
	return valueFitsDouble(types.IntegerOf(t, greatest))
}

func valueFitsDouble(value types.Value) bool {
	limit := types.Int128Of(MaxExactInteger)
	if value.Type.Scale > 0 {
		limit = types.PowersOfTen[MaxExactDigits]
	}
	return value.IsNull() || limit.Neg().Less(value.Int128()) && value.Int128().Less(limit)
}

type storedColumn struct {
	table catalog.Table
	index int
}

// boundsOf reads the column only if its table does not know. The bounds of a column with no values are NULL.
func (v *view) boundsOf(ctx context.Context, b *logical.Builder, c storedColumn) (lo, hi types.Value, _ error) {
	if facts := c.table.Facts().Columns; facts != nil && !facts[c.index].Min.IsNull() && !facts[c.index].Max.IsNull() {
		return facts[c.index].Min, facts[c.index].Max, nil
	}
	scan := b.Scan(c.table)
	aggregate, plan := &logical.Aggregate{Input: scan}, &logical.Plan{Names: []string{"min", "max"}}
	for _, name := range plan.Names {
		call, err := b.Aggregate(name, b.Ref(scan.Columns[c.index].ID))
		if err != nil {
			return lo, hi, err
		}
		aggregate.Calls = append(aggregate.Calls, call)
		plan.Output = append(plan.Output, call.ID)
	}
	plan.Root = logical.New(aggregate)
	rows, err := v.lookUp(ctx, b, plan)
	if err != nil {
		return lo, hi, err
	}
	return rows[0][0], rows[0][1], nil
}

// origins tells which columns of a plan are read from tables, and which are copies of others.
type origins struct {
	stored map[logical.ColumnID]storedColumn
	copies map[logical.ColumnID][]logical.ColumnID
}

func newOrigins(plan *logical.Plan) origins {
	o := origins{map[logical.ColumnID]storedColumn{}, map[logical.ColumnID][]logical.ColumnID{}}
	if plan != nil {
		logical.Walk(plan.Root, o.add)
	}
	return o
}

func (o origins) add(n logical.Node) bool {
	switch n := n.(type) {
	case *logical.Scan:
		// A table with no parts is generated, and may be endless.
		isFinite := n.Table.Facts().Parts != nil || n.Table.Name().Schema == sqlfront.TemporarySchema
		for _, column := range n.Columns {
			if isFinite && column.IsDeclared() {
				o.stored[column.ID] = storedColumn{n.Table, column.Index}
			}
		}
	case *logical.Project:
		for _, assignment := range n.Computed {
			if source, ok := assignment.Expr.(*logical.ColumnRef); ok {
				o.copies[assignment.ID] = []logical.ColumnID{source.ID}
			}
		}
	case *logical.Ref:
		for i, id := range n.Columns {
			o.copies[id] = []logical.ColumnID{n.Sources[i]}
		}
	case *logical.Union:
		for i, id := range n.Columns {
			for _, branch := range n.Branches {
				o.copies[id] = append(o.copies[id], branch.Columns[i])
			}
		}
	}
	for _, e := range logical.ExprsOf(n) {
		logical.Contains(e, func(part logical.Expr) bool {
			if subquery, ok := part.(*logical.Subquery); ok {
				logical.Walk(subquery.Plan, o.add)
			}
			return false
		})
	}
	return true
}

// trace returns the columns of tables whose values an expression has, and whether it has no others.
func (o origins) trace(e logical.Expr) (columns []storedColumn, isStored bool) {
	ref, ok := e.(*logical.ColumnRef)
	if !ok {
		return nil, false
	}
	isStored = true
	pending, seen := []logical.ColumnID{ref.ID}, map[logical.ColumnID]bool{}
	for i := 0; i < len(pending); i++ {
		id := pending[i]
		if seen[id] {
			continue
		}
		seen[id] = true
		if column, ok := o.stored[id]; ok {
			columns = append(columns, column)
		} else {
			isStored = isStored && len(o.copies[id]) > 0
			pending = append(pending, o.copies[id]...)
		}
	}
	return columns, isStored
}
