package aggregate

import (
	"math"

	"chevron/function"
	"chevron/types"
	"chevron/vector"
)

var regressions = []function.Definition{
	ofPairs("covar_pop", "The covariance of a population.", func(p *pairs) (float64, bool) {
		return p.products / p.x.n, true
	}),
	ofPairs("covar_samp", "The covariance of a sample.", func(p *pairs) (float64, bool) {
		return p.products / (p.x.n - 1), p.x.n > 1
	}),
	ofPairs("corr", "The correlation coefficient.", func(p *pairs) (float64, bool) { return p.correlation(), true }),
	ofMean("regr_avgx", "The mean of x where neither is NULL.", xArgument),
	ofMean("regr_avgy", "The mean of y where neither is NULL.", yArgument),
	ofPairs("regr_sxx", "The sum of squared deviations of x.", func(p *pairs) (float64, bool) {
		return p.x.squares, true
	}),
	ofPairs("regr_syy", "The sum of squared deviations of y.", func(p *pairs) (float64, bool) {
		return p.y.squares, true
	}),
	ofPairs("regr_sxy", "The sum of products of deviations.", func(p *pairs) (float64, bool) {
		return p.products, true
	}),
	ofPairs("regr_slope", "The slope of the least-squares line.", func(p *pairs) (float64, bool) {
		return p.slope(), true
	}),
	ofPairs("regr_intercept", "The intercept of the least-squares line.", func(p *pairs) (float64, bool) {
		return p.y.mean - float64(p.slope()*p.x.mean), p.x.variance() != 0
	}),
	ofPairs("regr_r2", "The coefficient of determination.", func(p *pairs) (float64, bool) {
		if p.y.variance() == 0 {
			return 1, p.x.variance() != 0
		}
		return p.correlation() * p.correlation(), p.x.variance() != 0
	}),
	{
		Name:          "regr_count",
		Usage:         "regr_count(y, x)",
		Summary:       "The number of rows where neither is NULL.",
		BindAggregate: fixed(pairCount()),
	},
}

// The places of the arguments in a call such as regr_slope(y, x).
const (
	yArgument = iota
	xArgument
)

// runningMean is the mean of one variable. Welford's method subtracts the mean from each value, which gives NaN once
// the mean is infinite, so the plain sum is kept beside it.
type runningMean struct {
	moments centralMoments
	sum     float64
}

// ofMean defines the function of y and x that is the mean of one of them.
func ofMean(name, summary string, argument int) function.Definition {
	update := func(states []runningMean, groups []uint32, args []*vector.Vector) {
		values := vector.Values[float64](args[argument])
		if len(states) == 1 && len(values) >= minRowsForTwoPasses {
			batch := runningMean{moments: momentsOf(values)}
			for _, x := range values {
				batch.sum += x
			}
			states[0].merge(&batch)
			return
		}
		for i, x := range values {
			state := &states[groups[i]]
			state.moments.add(x)
			state.sum += x
		}
	}
	means := fold[runningMean, float64]{update, (*runningMean).merge, (*runningMean).result}
	fn := means.aggregate(types.Double, 0, types.Double, types.Double)
	return function.Definition{Name: name, Usage: name + "(y, x)", Summary: summary, BindAggregate: fixed(fn)}
}

func (m *runningMean) merge(later *runningMean) {
	m.moments.merge(&later.moments)
	m.sum += later.sum
}

func (m *runningMean) result() (float64, bool) {
	mean := m.moments.mean
	if math.IsNaN(mean) || math.IsInf(mean, 0) {
		mean = m.sum / m.moments.n
	}
	return mean, m.moments.n > 0
}

// pairs is the moments of two variables, and the sum of the products of their distances from their means.
type pairs struct {
	x, y     centralMoments
	products float64
}

// ofPairs defines a function of y and x that is NULL without rows.
func ofPairs(name, summary string, result func(*pairs) (float64, bool)) function.Definition {
	unlessEmpty := func(p *pairs) (float64, bool) {
		value, ok := result(p)
		return value, ok && p.x.n > 0
	}
	folded := fold[pairs, float64]{addPairs, (*pairs).merge, unlessEmpty}
	fn := folded.aggregate(types.Double, 0, types.Double, types.Double)
	fn.StateName = "pairs"
	return function.Definition{Name: name, Usage: name + "(y, x)", Summary: summary, BindAggregate: fixed(fn)}
}

func pairCount() *function.Aggregate {
	result := func(p *pairs) (int64, bool) { return min(int64(p.x.n), math.MaxUint32), true }
	fn := fold[pairs, int64]{addPairs, (*pairs).merge, result}.aggregate(types.UInteger, 0, types.Double, types.Double)
	fn.Empty = types.ValueOf(types.UInteger, int64(0))
	return fn
}

func addPairs(states []pairs, groups []uint32, args []*vector.Vector) {
	xs, ys := vector.Values[float64](args[xArgument]), vector.Values[float64](args[yArgument])
	if len(states) == 1 && len(xs) >= minRowsForTwoPasses {
		batch := pairs{x: momentsOf(xs), y: momentsOf(ys)}
		for i, y := range ys {
			batch.products += float64((xs[i] - batch.x.mean) * (y - batch.y.mean))
		}
		states[0].merge(&batch)
		return
	}
	for i, y := range ys {
		p := &states[groups[i]]
		distance := xs[i] - p.x.mean
		p.x.add(xs[i])
		p.y.add(y)
		p.products += float64(distance * (y - p.y.mean))
	}
}

func (p *pairs) merge(q *pairs) {
	p.products += q.products
	if p.x.n > 0 && q.x.n > 0 {
		p.products += (q.x.mean - p.x.mean) * (q.y.mean - p.y.mean) * p.x.n * q.x.n / (p.x.n + q.x.n)
	}
	p.x.merge(&q.x)
	p.y.merge(&q.y)
}

func (p *pairs) slope() float64 { return p.covarianceOver(p.x.variance()) }

func (p *pairs) correlation() float64 {
	return p.covarianceOver(math.Sqrt(p.x.variance()) * math.Sqrt(p.y.variance()))
}

func (p *pairs) covarianceOver(divisor float64) float64 {
	if divisor == 0 {
		return math.NaN()
	}
	return p.products / p.x.n / divisor
}
