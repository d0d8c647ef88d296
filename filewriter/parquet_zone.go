package filewriter

import (
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"chevron/types"
	"chevron/vector"
)

// maxBoundBytes keeps long text out of footers, and has room for the paths in an Iceberg delete file.
const maxBoundBytes = 256

// zone is the statistics of a leaf in a page, a chunk or a file.
type zone struct {
	// values counts those that are not NULL.
	rows, values, nulls, nans int64
	// lower and upper enclose the values other than NaN, unless isUnbounded. They are NULL if there are none.
	lower, upper bound
	isUnbounded  bool
}

type bound struct {
	types.Value
	// isCut says that the value is shortened, so that no row need hold it.
	isCut bool
}

func (z *zone) merge(other *zone) {
	z.rows += other.rows
	z.values += other.values
	z.nulls += other.nulls
	z.nans += other.nans
	z.isUnbounded = z.isUnbounded || other.isUnbounded
	if !other.lower.IsNull() {
		z.widen(other.lower, other.upper)
	}
}

func (z *zone) widen(lower, upper bound) {
	if z.lower.IsNull() || lower.Compare(z.lower.Value) < 0 {
		z.lower = lower
	}
	if z.upper.IsNull() || upper.Compare(z.upper.Value) > 0 {
		z.upper = upper
	}
}

func widenTo[T types.Element](z *zone, t types.Type, lower, upper T) {
	z.widen(bound{Value: types.ValueOf(t, lower)}, bound{Value: types.ValueOf(t, upper)})
}

// cover widens the bounds to at least one value, none of them NULL. Until [zone.detach] they share v's text.
func (z *zone) cover(v *vector.Vector) {
	switch t := v.Type(); t.Layout() {
	case types.Bool:
		values := vector.Values[bool](v)
		widenTo(z, t, !slices.Contains(values, false), slices.Contains(values, true))
	case types.Int:
		bounds := vector.BoundsOf(vector.Values[int64](v), nil)
		widenTo(z, t, bounds.Min, bounds.Max)
	case types.Wide:
		values := vector.Values[types.Int128](v)
		widenTo(z, t, slices.MinFunc(values, types.Int128.Compare), slices.MaxFunc(values, types.Int128.Compare))
	case types.Float:
		z.coverFloats(t, vector.Values[float64](v))
	case types.Bytes:
		z.coverText(t, vector.Values[string](v))
	default: // Parquet gives intervals no order
		z.isUnbounded = true
	}
}

func (z *zone) coverFloats(t types.Type, values []float64) {
	lower, upper := math.Inf(1), math.Inf(-1)
	for _, x := range values {
		if x < lower {
			lower = x
		}
		if x > upper {
			upper = x
		}
		if math.IsNaN(x) {
			z.nans++
		}
	}
	// The format asks for bounds that enclose both zeros if they enclose one.
	if lower == 0 {
		lower = math.Copysign(0, -1)
	}
	if upper == 0 {
		upper = 0
	}
	if lower <= upper {
		widenTo(z, t, lower, upper)
	}
}

func (z *zone) coverText(t types.Type, values []string) {
	lower, upper := values[0], values[0]
	if !z.lower.IsNull() {
		lower, upper = types.As[string](z.lower.Value), types.As[string](z.upper.Value)
	}
	for _, x := range values {
		// The first byte settles most comparisons without a call.
		if x != "" && lower != "" && lower[0] < x[0] && x[0] < upper[0] {
			continue
		}
		lower, upper = min(lower, x), max(upper, x)
	}
	widenTo(z, t, lower, upper)
}

// detach makes bounds of text short, and copies them.
func (z *zone) detach() {
	t := z.lower.Type
	if z.lower.IsNull() || t.Layout() != types.Bytes {
		return
	}
	lower, upper := types.As[string](z.lower.Value), types.As[string](z.upper.Value)
	z.lower.isCut, z.upper.isCut = len(lower) > maxBoundBytes, len(upper) > maxBoundBytes
	if z.lower.isCut {
		lower = shortened(t, lower)
	}
	if z.upper.isCut {
		upper = successor(t, shortened(t, upper))
		z.isUnbounded = upper == ""
	}
	z.lower.Value = types.ValueOf(t, strings.Clone(lower))
	z.upper.Value = types.ValueOf(t, strings.Clone(upper))
}

// shortened returns the start of a long value, in whole characters if it is text.
func shortened(t types.Type, long string) string {
	end := maxBoundBytes
	for t != types.Blob && end > 0 && !utf8.RuneStart(long[end]) {
		end--
	}
	return long[:end]
}

// successor returns a value that is greater than all which start with a prefix, or "" if there is none.
func successor(t types.Type, prefix string) string {
	for prefix != "" {
		last, size := utf8.DecodeLastRuneInString(prefix)
		if t == types.Blob {
			last, size = rune(prefix[len(prefix)-1]), 1
		}
		prefix = prefix[:len(prefix)-size]
		switch {
		case t == types.Blob && last < math.MaxUint8:
			return prefix + string([]byte{byte(last + 1)})
		case t != types.Blob && last != utf8.RuneError && utf8.ValidRune(last+1):
			return prefix + string(last+1)
		}
	}
	return ""
}
