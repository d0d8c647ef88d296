package aggregate

import (
	"math"

	"chevron/function"
	"chevron/types"
	"chevron/vector"
)

var moments = []function.Definition{
	{
		Name: "var_samp", Aliases: []string{"variance"}, Usage: "var_samp(x)", Summary: "The variance of a sample.",
		BindAggregate: ofMoments(0, func(s *centralMoments) (float64, bool) { return s.squares / (s.n - 1), s.n > 1 }),
	},
	{
		Name: "var_pop", Usage: "var_pop(x)", Summary: "The variance of a population.",
		BindAggregate: ofMoments(ofValues, func(s *centralMoments) (float64, bool) { return s.variance(), s.n > 0 }),
	},
	{
		Name:    "stddev_samp",
		Aliases: []string{"stddev"},
		Usage:   "stddev_samp(x)",
		Summary: "The standard deviation of a sample.",
		BindAggregate: ofMoments(0, func(s *centralMoments) (float64, bool) {
			return math.Sqrt(s.squares / (s.n - 1)), s.n > 1
		}),
	},
	{
		Name: "stddev_pop", Usage: "stddev_pop(x)", Summary: "The standard deviation of a population.",
		BindAggregate: ofMoments(ofValues, func(s *centralMoments) (float64, bool) {
			return math.Sqrt(s.variance()), s.n > 0
		}),
	},
	{
		Name: "sem", Usage: "sem(x)", Summary: "The standard error of the mean.",
		BindAggregate: ofMoments(ofValues, func(s *centralMoments) (float64, bool) {
			return math.Sqrt(s.variance()) / math.Sqrt(s.n), s.n > 0
		}),
	},
	{
		Name:          "skewness",
		Usage:         "skewness(x)",
		Summary:       "The skewness of a sample.",
		BindAggregate: ofPowers((*powers).skewness),
	},
	{
		Name:          "kurtosis",
		Usage:         "kurtosis(x)",
		Summary:       "The excess kurtosis of a sample.",
		BindAggregate: ofPowers((*powers).sampleKurtosis),
	},
	{
		Name: "kurtosis_pop", Usage: "kurtosis_pop(x)", Summary: "The excess kurtosis of a population.",
		BindAggregate: ofPowers(func(p *powers) (float64, bool) {
			kurtosis, ok := p.kurtosis()
			return kurtosis - 3, ok
		}),
	},
	{
		Name:          "fsum",
		Aliases:       []string{"kahan_sum", "sumkahan"},
		Usage:         "fsum(x)",
		Summary:       "The total, with rounding errors compensated.",
		BindAggregate: ofTotal(addCompensated, 1, func(t *total) (float64, bool) { return t.value(), t.weight > 0 }),
	},
	{
		Name: "favg", Usage: "favg(x)", Summary: "The mean, with rounding errors compensated.",
		BindAggregate: ofTotal(addCompensated, 1, (*total).mean),
	},
	{
		Name:    "geometric_mean",
		Aliases: []string{"geomean"},
		Usage:   "geometric_mean(x)",
		Summary: "The geometric mean.",
		BindAggregate: ofTotal(addLogarithms, 1, func(t *total) (float64, bool) {
			return math.Exp(t.value() / t.weight), t.rows
		}),
	},
	{
		Name:          "weighted_avg",
		Aliases:       []string{"wavg"},
		Usage:         "weighted_avg(x, weight)",
		Summary:       "The weighted mean.",
		BindAggregate: ofTotal(addWeighted, 2, (*total).mean),
	},
}

// centralMoments is a count, a mean and the sum of squared distances from it, kept by Welford's method.
type centralMoments struct{ n, mean, squares float64 }

func ofMoments(traits function.AggregateTrait, result func(*centralMoments) (float64, bool)) binder {
	update := func(states []centralMoments, groups []uint32, args []*vector.Vector) {
		values := vector.Values[float64](args[0])
		if len(states) == 1 && len(values) >= minRowsForTwoPasses {
			states[0].merge(new(momentsOf(values)))
			return
		}
		for i, x := range values {
			states[groups[i]].add(x)
		}
	}
	folded := fold[centralMoments, float64]{update, (*centralMoments).merge, result}
	fn := folded.aggregate(types.Double, traits, types.Double)
	fn.StateName = "moments"
	return fixed(fn)
}

// minRowsForTwoPasses is the size of a batch of one group from which it is summed up by itself, with
// no division for each row.
const minRowsForTwoPasses = 256

// momentsOf takes two passes. It measures from the first value, so that equal values have a variance of exactly 0.
func momentsOf(values []float64) centralMoments {
	s := centralMoments{n: float64(len(values))}
	for _, x := range values {
		s.mean += x - values[0]
	}
	s.mean = values[0] + s.mean/s.n
	for _, x := range values {
		s.squares += float64((x - s.mean) * (x - s.mean))
	}
	return s
}

func (s *centralMoments) add(x float64) {
	distance := x - s.mean
	s.n++
	s.mean += distance / s.n
	s.squares += float64(distance * (x - s.mean))
}

func (s *centralMoments) merge(t *centralMoments) {
	switch {
	case s.n == 0:
		*s = *t
	case t.n > 0:
		n, distance := s.n+t.n, t.mean-s.mean
		*s = centralMoments{n, s.mean + distance*t.n/n, s.squares + t.squares + distance*distance*s.n*t.n/n}
	}
}

func (s *centralMoments) variance() float64 {
	if s.n <= 1 {
		return 0
	}
	return s.squares / s.n
}

// powers holds the sums of x^0 to x^4.
type powers [5]float64

func ofPowers(result func(*powers) (float64, bool)) binder {
	update := func(states []powers, groups []uint32, args []*vector.Vector) {
		for i, x := range vector.Values[float64](args[0]) {
			p, square := &states[groups[i]], float64(x*x)
			p[0]++
			p[1] += x
			p[2] += square
			p[3] += float64(square * x)
			p[4] += float64(square * square)
		}
	}
	merge := func(p, later *powers) {
		for i, sum := range later {
			p[i] += sum
		}
	}
	fn := fold[powers, float64]{update, merge, result}.aggregate(types.Double, 0, types.Double)
	fn.StateName = "powers"
	return fixed(fn)
}

// variance reports false if it is zero, or no more than the rounding errors in the sums.
func (p *powers) variance() (float64, bool) {
	const noise = 1e-15 // a few times the relative rounding error of a double
	variance := (p[2] - p[1]*p[1]/p[0]) / p[0]
	return variance, p[0] > 1 && (variance > noise*p[2]/p[0] || math.IsNaN(variance))
}

func (p *powers) skewness() (float64, bool) {
	n, mean := p[0], p[1]/p[0]
	variance, ok := p.variance()
	third := (p[3] - float64(3*p[2]*mean) + float64(2*p[1]*mean*mean)) / n
	return math.Sqrt(n*(n-1)) / (n - 2) * third / (variance * math.Sqrt(variance)), ok && n > 2
}

func (p *powers) kurtosis() (float64, bool) {
	mean := p[1] / p[0]
	variance, ok := p.variance()
	fourth := (p[4] - float64(4*p[3]*mean) + float64(6*p[2]*mean*mean) - float64(3*p[1]*mean*mean*mean)) / p[0]
	return fourth / (variance * variance), ok
}

func (p *powers) sampleKurtosis() (float64, bool) {
	n := p[0]
	kurtosis, ok := p.kurtosis()
	return (n - 1) * (float64((n+1)*kurtosis) - float64(3*(n-1))) / ((n - 2) * (n - 3)), ok && n > 3
}

// total is a sum with the rounding errors that it lost, and the weight of its terms.
type total struct {
	sum, lost, weight float64
	rows              bool
}

func ofTotal(update func([]total, []uint32, []*vector.Vector), arity int, result func(*total) (float64, bool)) binder {
	merge := func(t, later *total) {
		if later.rows {
			t.add(later.sum, later.weight)
			t.lost += later.lost
		}
	}
	params := []types.Type{types.Double, types.Double}[:arity]
	return fixed(fold[total, float64]{update, merge, result}.aggregate(types.Double, 0, params...))
}

// add is Knuth's two-sum: it finds exactly what rounding took from t.sum + x, and keeps that in lost.
func (t *total) add(x, weight float64) {
	sum := t.sum + x
	added := sum - t.sum
	if lost := (t.sum - (sum - added)) + (x - added); !math.IsNaN(lost) {
		t.lost += lost
	}
	t.sum = sum
	t.weight += weight
	t.rows = true
}

func (t *total) value() float64 { return t.sum + t.lost }

func (t *total) mean() (float64, bool) { return t.value() / t.weight, t.rows }

func addCompensated(totals []total, groups []uint32, args []*vector.Vector) {
	for i, x := range vector.Values[float64](args[0]) {
		totals[groups[i]].add(x, 1)
	}
}

func addLogarithms(totals []total, groups []uint32, args []*vector.Vector) {
	for i, x := range vector.Values[float64](args[0]) {
		totals[groups[i]].add(math.Log(x), 1)
	}
}

func addWeighted(totals []total, groups []uint32, args []*vector.Vector) {
	weights := vector.Values[float64](args[1])
	for i, x := range vector.Values[float64](args[0]) {
		totals[groups[i]].add(float64(x*weights[i]), weights[i])
	}
}
