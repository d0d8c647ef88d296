package materialized

import (
	"slices"
	"time"

	"chevron/function"
	"chevron/function/temporal"
	"chevron/internal/civil"
	"chevron/logical"
	"chevron/types"
)

// grain says that a stored column is the start of the day, the month or another unit that some operand is in.
type grain struct {
	column  int
	operand digest
	unit    types.Interval
	// zone is the one in which the operand is read. It is UTC for any type but TIMESTAMPTZ.
	zone *time.Location
	// steps make the column of the operand, from the last to the first. Their varying argument is nil.
	steps []*logical.Call
	// rollsUp says that the column, cast to the operand's type, is in the operand's unit.
	rollsUp bool
}

func (s *source) zone() *time.Location {
	if zone := s.Functions.Env.Zone; !civil.IsUTC(zone) {
		return zone
	}
	return time.UTC
}

// resolution returns that of a call, and the zone in which the call reads its argument.
func (s *source) resolution(call *logical.Call) (_ temporal.Resolution, _ *time.Location, ok bool) {
	r, ok := temporal.ResolutionOf(call.Fn, logical.Describe(call.Args...))
	if ok && !r.InUTC && call.Args[r.Argument].Type() == types.TimestampTZ {
		return r, s.zone(), true
	}
	return r, time.UTC, ok
}

// grainsOf returns a grain for each operand within a stored expression, such as date_trunc('month', x)::DATE.
func (k *block) grainsOf(m *namer, column int, e logical.Expr) (grains []grain) {
	g := grain{column: column}
	for {
		call, ok := k.resolve(e).(*logical.Call)
		if !ok {
			return grains
		}
		r, zone, ok := k.resolution(call)
		switch isFirst := g.steps == nil; {
		case !isFirst && changesPrecision(call):
			r.Argument, g.rollsUp = 0, false
		case !ok || !r.Truncates || !isFirst && call.Type() == types.TimestampTZ && zone != g.zone:
			return grains
		case isFirst || temporal.Nests(g.unit, r.Unit):
			g.unit, g.zone = r.Unit, zone
			g.rollsUp = startsStayInUnits(zone, r.Unit)
		case temporal.Nests(r.Unit, g.unit):
			g.zone = zone
			g.rollsUp = startsStayInUnits(zone, r.Unit) && startsStayInUnits(zone, g.unit)
		default:
			return grains
		}
		if g.zone != time.UTC && !g.rollsUp {
			return grains
		}
		e = call.Args[r.Argument]
		step := &logical.Call{Fn: call.Fn, Args: slices.Clone(call.Args)}
		step.Args[r.Argument] = nil
		g.steps = append(slices.Clip(g.steps), step)
		g.operand = m.expr(e)
		grains = append(grains, g)
	}
}

// changesPrecision reports whether a call casts a timestamp of seconds, milliseconds or nanoseconds to a TIMESTAMP.
func changesPrecision(call *logical.Call) bool {
	return call.Fn.Role == function.RoleCast && call.Type() == types.Timestamp &&
		call.Args[0].Type().IsTimestamp() && call.Args[0].Type() != types.TimestampTZ
}

// changesOfOffset returns the instants in a range at which a zone's clocks may change.
func changesOfOffset(zone *time.Location, from, to time.Time) (instants []int64) {
	for at := from.In(zone); ; {
		_, end := at.ZoneBounds()
		if end.IsZero() || end.After(to) {
			return instants
		}
		instants = append(instants, end.UnixMicro())
		// Where a zone goes by a yearly rule, the bounds of the last day of a leap year end before it.
		if !end.After(at) {
			end = at.Add(time.Hour)
		}
		at = end
	}
}

// startsStayInUnits reports whether the instant that stands for the start of an hour or a day is always in it. Where
// the clocks skip that start, the instant is as much later as they skip.
func startsStayInUnits(zone *time.Location, unit types.Interval) bool {
	length := int64(types.MicrosPerDay)
	switch {
	case zone == time.UTC:
		return true
	case unit.Micros == types.MicrosPerHour:
		length = unit.Micros
	case unit.Micros != 0:
		return false
	}
	// No zone changes before the first year, and all only repeat themselves after the last.
	const firstYear, lastYear = 1800, 2100
	from, to := time.Date(firstYear, 1, 1, 0, 0, 0, 0, zone), time.Date(lastYear, 1, 1, 0, 0, 0, 0, zone)
	clocks := civil.NewZone(zone)
	for _, change := range changesOfOffset(zone, from, to) {
		number := civil.FloorDiv(clocks.Wall(change), length)
		if civil.FloorDiv(clocks.Wall(clocks.Instant(number*length)), length) != number {
			return false
		}
	}
	return true
}

// startOf computes the stored column for a value of the operand.
func (g *grain) startOf(b *logical.Builder, value types.Value) (types.Value, bool) {
	var e logical.Expr = &logical.Const{Value: value}
	for i := len(g.steps) - 1; i >= 0; i-- {
		call := &logical.Call{Fn: g.steps[i].Fn}
		for _, arg := range g.steps[i].Args {
			if arg == nil {
				arg = e
			}
			call.Args = append(call.Args, arg)
		}
		e = call
	}
	start, ok := b.Fold(e)
	return start, ok && !start.IsNull()
}

// boundary returns the start that the stored column reaches just where the operand reaches a value, if there is one.
func (g *grain) boundary(b *logical.Builder, t types.Type, value int64) (types.Value, bool) {
	start, ok := g.startOf(b, types.ValueOf(t, value))
	// The column rises with the operand, except where the clocks go back. They never do by more than a day.
	edges := []int64{value}
	if g.zone != time.UTC {
		const reach = 48 * time.Hour
		at := time.UnixMicro(value)
		edges = append(edges, changesOfOffset(g.zone, at.Add(-reach), at.Add(reach))...)
	}
	for _, edge := range edges {
		for _, x := range []int64{edge - 1, edge} {
			own, known := g.startOf(b, types.ValueOf(t, x))
			ok = ok && known && (own.Compare(start) >= 0) == (x >= value)
		}
	}
	return start, ok
}

// compareGrain restates a comparison of an operand with the start of a unit, or returns nil.
//
//	x >= '2024-03-01 00:00'  =>  day >= '2024-03-01'    where day := x::DATE
func (r *compensation) compareGrain(c *logical.Compare) logical.Expr {
	limit, ok := c.Right.(*logical.Const)
	if !ok || !c.Op.IsOrdering() || limit.Value.IsNull() {
		return nil
	}
	for _, g := range r.grainsOver(c.Left) {
		value, op := types.As[int64](limit.Value), c.Op
		if !limit.Type().IsFinite(value) {
			return nil
		}
		switch op {
		case logical.Greater:
			value, op = value+1, logical.GreaterEqual
		case logical.LessEqual:
			value, op = value+1, logical.Less
		}
		if start, ok := g.boundary(r.Builder, limit.Type(), value); ok {
			return &logical.Compare{Op: op, Left: r.storedColumn(g.column), Right: &logical.Const{Value: start}}
		}
	}
	return nil
}

func (r *compensation) grainsOver(operand logical.Expr) (grains []*grain) {
	if t := operand.Type(); len(r.core.grains) == 0 || t != types.Date && !t.IsTimestamp() {
		return nil
	}
	name := r.namer.expr(operand)
	for i, g := range r.core.grains {
		if g.operand == name {
			grains = append(grains, &r.core.grains[i])
		}
	}
	return grains
}

// rollUp restates a call that is the same throughout each unit of a grain, or returns nil. The calls above it take
// from it no more than which unit of the length outer it is in, unless that is zero.
//
//	month(x)  =>  month(day::TIMESTAMP)    where day := x::DATE
func (r *compensation) rollUp(call *logical.Call, outer types.Interval) logical.Expr {
	own, zone, ok := r.resolution(call)
	if !ok {
		return nil
	}
	unit := own.Unit
	if outer != (types.Interval{}) && own.Truncates && call.Type() != types.TimestampTZ && temporal.Nests(unit, outer) {
		unit = outer
	}
	operand := call.Args[own.Argument]
	var start logical.Expr
	for _, g := range r.grainsOver(operand) {
		column := r.storedColumn(g.column)
		castsAlike := column.Type() == operand.Type() || operand.Type() != types.TimestampTZ ||
			r.zone().String() == zone.String()
		if g.rollsUp && temporal.Nests(g.unit, unit) && g.zone.String() == zone.String() && castsAlike {
			start = r.cast(column, operand.Type())
		}
	}
	if inner, ok := r.resolve(operand).(*logical.Call); ok && start == nil {
		start = r.rollUp(inner, unit)
	}
	if start == nil {
		return nil
	}
	rolled := &logical.Call{Fn: call.Fn, Args: slices.Clone(call.Args)}
	rolled.Args[own.Argument] = start
	return rolled
}
