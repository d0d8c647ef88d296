package costed

import (
	"math"
	"slices"
	"strings"

	"chevron/function"
	"chevron/internal/civil"
	"chevron/logical"
	"chevron/types"
)

// span is the numbers from lo to hi. An end that is infinite says nothing. A span of intervals is in microseconds.
type span struct{ lo, hi float64 }

func (s span) widened(by float64) span { return span{s.lo - by, s.hi + by} }

func (s span) widenedByShare(share float64) span {
	return span{s.lo - share*math.Abs(s.lo), s.hi + share*math.Abs(s.hi)}
}

func (s span) times(factor float64) span { return span{s.lo * factor, s.hi * factor} }

// unrounded widens a span by more than rounding to a FLOAT, the coarsest float, can have moved a value.
func (s span) unrounded() span {
	const relative, absolute = 1e-6, 1e-30
	return s.widenedByShare(relative).widened(absolute)
}

// distance says that end - start, of two numbers, is within a span.
type distance struct {
	start, end operand
	span
}

// boundsOfDistance returns the bounds that follow from `e op limit`, if e measures how far apart two values are.
// They are on DOUBLEs, and somewhat wider than the comparison.
//
//	abs(x - y) < 5                   =>  y - 5 <= x AND x <= y + 5
//	x - y <= INTERVAL 1 SECOND       =>  epoch_us(x) <= epoch_us(y) + 1000000
//	date_diff('hour', y, x) >= 9     =>  hours(y) + 7 <= hours(x)    where hours(t) = date_diff('hour', 1970, t)
func boundsOfDistance(b *logical.Builder, e logical.Expr, op logical.CompareOp, limit logical.Expr) []*logical.Compare {
	if _, isCall := e.(*logical.Call); !isCall || logical.ColumnsOf(e).Len() < 2 || !canComputeEarly(e) {
		return nil
	}
	m := &measurer{Builder: b}
	at, isNumber := m.number(limit)
	if !isNumber {
		return nil
	}
	within := span{at, at}
	switch op {
	case logical.Less, logical.LessEqual:
		within.lo = math.Inf(-1)
	case logical.Greater, logical.GreaterEqual:
		within.hi = math.Inf(1)
	case logical.Equal:
	default:
		return nil
	}
	d, ok := m.distance(e, within)
	if !ok {
		return nil
	}
	bounds := m.bounds(d)
	if m.failed {
		return nil
	}
	return bounds
}

// boundsOfVaryingDistance is [boundsOfDistance] for `e <= limit`, where the limit is a number that each row has.
// It returns the bounds around both values, since the limit may come with either.
//
//	abs(x - y) <= w  =>  x - w <= y AND y <= x + w AND y - w <= x AND x <= y + w
func boundsOfVaryingDistance(b *logical.Builder, e, limit logical.Expr) []*logical.Compare {
	if _, isCall := e.(*logical.Call); !isCall || logical.ColumnsOf(e).Len() < 2 || !limit.Type().IsNumeric() {
		return nil
	}
	// The ends of a distance are linear in its limit, so two limits tell them for all.
	const farLimit = 1e9
	m := &measurer{Builder: b, limitVaries: true}
	near, ok := m.distance(e, span{math.Inf(-1), 0})
	far, _ := m.distance(e, span{math.Inf(-1), farLimit})
	if !ok {
		return nil
	}
	w := m.bound(m.Cast(limit, types.Double))
	// linear returns an end for the limit w. Its margin is for negative limits, which were widened the other way.
	linear := func(atZero, atFar, outwards float64) logical.Expr {
		const margin = 1e-4
		if !isFinite(atZero) {
			return nil
		}
		slope := (atFar - atZero) / farLimit
		end := m.call("+", m.call("*", w, double(slope)), double(atZero))
		return m.call("+", end, m.call("*", m.call("abs", w), double(outwards*math.Abs(slope)*margin)))
	}
	bounds := slices.Concat(
		m.boundsBy(near.start, near.end, linear(near.lo, far.lo, -1), linear(near.hi, far.hi, 1)),
		m.boundsBy(near.end, near.start, linear(-near.hi, -far.hi, -1), linear(-near.lo, -far.lo, 1)))
	if m.failed {
		return nil
	}
	return bounds
}

// measurer takes apart the expressions that measure a distance.
type measurer struct {
	*logical.Builder
	// limitVaries rules out the measures whose slack on a negative limit is more than rounding.
	limitVaries bool
	// failed says that a function could not be bound, as a program's own registry may lack it.
	failed bool
}

func (m *measurer) bound(e logical.Expr, err error) logical.Expr {
	if err != nil {
		m.failed = true
		return logical.NullOf(types.Double)
	}
	return e
}

func (m *measurer) call(name string, args ...logical.Expr) logical.Expr {
	return m.bound(m.Call(name, args...))
}

// number returns the value of a finite constant, or the microseconds of a constant interval.
func (m *measurer) number(e logical.Expr) (float64, bool) {
	c, ok := e.(*logical.Const)
	switch {
	case !ok || c.Value.IsNull():
		return 0, false
	case c.Type() == types.Duration:
		return types.As[types.Interval](c.Value).Length().Float64(), true
	case c.Type().Layout() == types.Float:
		x := types.As[float64](c.Value)
		return x, isFinite(x)
	case c.Type().IsNumeric():
		return c.Value.Int128().Float64() / math.Pow10(int(c.Type().Scale)), true
	}
	return 0, false
}

func isFinite(x float64) bool { return !math.IsInf(x, 0) && !math.IsNaN(x) }

// distance returns what follows from e being within a span.
func (m *measurer) distance(e logical.Expr, within span) (distance, bool) {
	call, ok := e.(*logical.Call)
	if !ok || len(call.Args) == 0 {
		return distance{}, false
	}
	within = within.unrounded()
	switch name := call.Fn.Name; {
	case name == "-" && len(call.Args) == 2 && isRangeOfTwo(call.Args[0], call.Args[1]):
		pair := call.Args[0].(*logical.Call).Args
		d, ok := m.difference(pair[0], pair[1], span{-within.hi, within.hi})
		// Both functions skip a NULL, which is so at no distance from any value.
		d.start.source, d.end.source = call, call
		return d, ok
	case name == "-" && len(call.Args) == 2:
		return m.difference(call.Args[1], call.Args[0], within)
	case name == "age":
		if len(call.Args) != 2 || m.limitVaries {
			return distance{}, false
		}
		// An interval's month has 30 days, and the calendar's 28 to 31. Borrowing from one adds up to 3 days more.
		const monthSlack = 0.15
		return m.difference(call.Args[1], call.Args[0], within.widenedByShare(monthSlack))
	case name == "date_diff" || name == "date_sub":
		return m.unitsBetween(call.Args[0], call.Args[1], call.Args[2], within)
	case call.Args[len(call.Args)-1].Type() == types.Duration:
		micros, ok := microsPerResult(call)
		if !ok {
			return distance{}, false
		}
		if call.Type().IsInteger() {
			within = within.widened(1)
		}
		return m.distance(call.Args[len(call.Args)-1], within.times(micros))
	}
	within, ok = m.spanOfArgument(call, within)
	if !ok {
		return distance{}, false
	}
	return m.distance(call.Args[0], within)
}

// isRangeOfTwo reports whether two expressions are greatest(x, y) and least(x, y), in either order of x and y.
func isRangeOfTwo(greatest, least logical.Expr) bool {
	g, isCall := greatest.(*logical.Call)
	l, isCallToo := least.(*logical.Call)
	if !isCall || !isCallToo || g.Fn.Name != "greatest" || l.Fn.Name != "least" {
		return false
	}
	if len(g.Args) != 2 || len(l.Args) != 2 {
		return false
	}
	areSame := func(i, j int) bool { return logical.Same(g.Args[i], l.Args[j]) }
	return areSame(0, 0) && areSame(1, 1) || areSame(0, 1) && areSame(1, 0)
}

// microsPerResult returns the unit of a call that gives the length of an interval.
func microsPerResult(call *logical.Call) (float64, bool) {
	name := call.Fn.Name
	if part, ok := call.Args[0].(*logical.Const); ok && name == "date_part" {
		if !strings.EqualFold(part.Value.String(), "epoch") {
			return 0, false
		}
		name = "epoch"
	}
	micros, ok := map[string]float64{"epoch": 1e6, "epoch_ms": 1e3, "epoch_us": 1, "epoch_ns": 1e-3}[name]
	return micros, ok
}

// spanOfArgument returns where the first argument of a function of numbers lies, if its result is within a span.
func (m *measurer) spanOfArgument(call *logical.Call, within span) (span, bool) {
	if !call.Type().IsNumeric() || !call.Args[0].Type().IsNumeric() {
		return span{}, false
	}
	name := call.Fn.Name
	if len(call.Args) == 1 {
		isCast := call.Fn.Role == function.RoleCast
		switch {
		case name == "abs":
			return span{-within.hi, within.hi}, true
		case isCast && (call.Type().Layout() == types.Float || call.Args[0].Type().IsInteger()):
			return within, true
		}
		return within.widened(1), isCast || name == "round" || name == "floor" || name == "ceil" || name == "trunc"
	}
	factor, ok := m.number(call.Args[1])
	if !ok || factor <= 0 {
		return span{}, false
	}
	switch name {
	case "*":
		return within.times(1 / factor), true
	case "/":
		return within.times(factor), true
	case "//":
		return within.widened(1).times(factor), true
	}
	return span{}, false
}

// difference returns what follows from end - start being within a span.
func (m *measurer) difference(start, end logical.Expr, within span) (distance, bool) {
	t := start.Type()
	number := func(e logical.Expr) logical.Expr { return e }
	switch {
	case t != end.Type() && (!t.IsNumeric() || !end.Type().IsNumeric()):
		return distance{}, false
	case t.IsNumeric():
	case t == types.Date:
		number = func(e logical.Expr) logical.Expr { return m.call("-", e, origin(t)) }
	case t == types.Timestamp || t == types.TimestampTZ:
		number = func(e logical.Expr) logical.Expr { return m.call("epoch_us", e) }
		if t == types.TimestampTZ && !civil.IsUTC(m.Functions.Env.Zone) {
			// The difference counts days of the wall clock, and no two offsets from UTC are this far apart.
			within = within.widened(2 * types.MicrosPerDay)
		}
	default:
		return distance{}, false
	}
	return distance{operand{number(start), start}, operand{number(end), end}, within}, true
}

// unitsBetween returns what follows from the count of some unit between two points in time being within a span.
func (m *measurer) unitsBetween(unit, start, end logical.Expr, within span) (distance, bool) {
	if _, ok := unit.(*logical.Const); !ok {
		return distance{}, false
	}
	since := func(e logical.Expr) operand { return operand{m.call("date_diff", unit, origin(e.Type()), e), e} }
	// Weeks and whole units are cut off towards zero. So the three counts are each off by less than one.
	const slack = 2
	return distance{since(start), since(end), within.widened(slack)}, true
}

func origin(t types.Type) logical.Expr { return &logical.Const{Value: types.ValueOf(t, int64(0))} }

// bounds returns `start + lo <= end` and `end <= start + hi`, as far as those ends say anything.
func (m *measurer) bounds(d distance) []*logical.Compare {
	finite := func(x float64) logical.Expr {
		if isFinite(x) {
			return double(x)
		}
		return nil
	}
	return m.boundsBy(d.start, d.end, finite(d.lo), finite(d.hi))
}

func double(x float64) logical.Expr { return &logical.Const{Value: types.DoubleOf(x)} }

// boundsBy is [measurer.bounds] for ends that are DOUBLEs, or nil if they say nothing.
func (m *measurer) boundsBy(from, to operand, lo, hi logical.Expr) (bounds []*logical.Compare) {
	start := m.bound(m.Cast(from.value, types.Double))
	end := operand{m.bound(m.Cast(to.value, types.Double)), to.source}
	// moved returns start + by + outwards * |start| * roundoff, whose last term covers the rounding of the rest.
	moved := func(by logical.Expr, outwards float64) logical.Expr {
		const roundoff = 1e-14
		return m.call("+", m.call("+", start, by), m.call("*", m.call("abs", start), double(outwards*roundoff)))
	}
	if lo != nil {
		// From infinity or NaN the difference may be NaN, which is above any limit whatever the end is.
		// And any distance is below a limit that is NaN.
		sum := start
		if _, isConstant := lo.(*logical.Const); !isConstant {
			sum = m.call("+", start, lo)
		}
		isNumber := &logical.Compare{Op: logical.Less, Left: sum, Right: double(math.Inf(1))}
		least := logical.NewIf(isNumber, moved(lo, -1), logical.NullOf(types.Double))
		bounds = append(bounds, atMost(m.Builder, operand{least, from.source}, end))
	}
	if hi != nil {
		bounds = append(bounds, atMost(m.Builder, end, operand{moved(hi, 1), from.source}))
	}
	return bounds
}
