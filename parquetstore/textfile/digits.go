package textfile

import (
	"math"
	"strconv"
	"strings"

	"chevron/types"
)

// distinctDigits is how many digits tell any DOUBLE from its neighbours.
const distinctDigits = 17

// cutExponent splits a plain number at its e.
func cutExponent(number string) (mantissa, exponent string) {
	for i := range len(number) {
		if number[i] == 'e' || number[i] == 'E' {
			return number[:i], number[i+1:]
		}
	}
	return number, ""
}

// significantDigits returns the mantissa of a number without a sign, less the zeros at its ends. A point may be inside.
func significantDigits(unsigned string) string {
	mantissa, _ := cutExponent(unsigned)
	return strings.Trim(mantissa, "0.")
}

// keepsDigits reports whether x, the DOUBLE nearest to a plain number, has all that the number says.
func keepsDigits(x float64, number string) bool {
	unsigned := strings.TrimLeft(number, "+-")
	switch {
	case x == 0:
		return significantDigits(unsigned) == ""
	case len(unsigned) <= exactDigits:
		return true
	case digitCount(unsigned) == len(unsigned):
		return strconv.FormatFloat(math.Abs(x), 'f', -1, 64) == unsigned
	}
	before, after, _ := strings.Cut(significantDigits(unsigned), ".")
	count := len(before) + len(after)
	if count <= distinctDigits {
		return true
	}
	// A format such as %.18e prints more digits than a DOUBLE needs, but they are its own.
	printed, _ := cutExponent(strconv.FormatFloat(math.Abs(x), 'e', count-1, 64))
	return printed[:1]+printed[2:] == before+after
}

// width is the digits that some numbers need before and after the decimal mark.
type width struct {
	whole, scale int
	// exceedsDouble says that a DOUBLE would lose digits of one.
	exceedsDouble bool
}

// widthOf takes a plain number that [parseRounded] accepts.
func widthOf(number string) width {
	mantissa, exponent := cutExponent(strings.TrimLeft(number, "+-"))
	whole, fraction, _ := strings.Cut(mantissa, ".")
	if digitCount(whole) < len(whole) { // NaN or infinity
		return width{whole: types.MaxPrecision + 1}
	}
	w := width{whole: len(strings.TrimPrefix(whole, "0")), scale: len(fraction)}
	if exponent != "" {
		shift, _ := strconv.ParseInt(exponent, 10, 16) // beyond the range it is the nearest bound, which is as good
		w.whole, w.scale = max(w.whole+int(shift), 0), max(w.scale-int(shift), 0)
	}
	if exponent != "" || len(number) > exactDigits {
		_, fits := parseDouble(number)
		w.exceedsDouble = !fits
	}
	return w
}

func (w *width) merge(other width) {
	w.whole, w.scale = max(w.whole, other.whole), max(w.scale, other.scale)
	w.exceedsDouble = w.exceedsDouble || other.exceedsDouble
}

// observe takes in a number that is in a notation.
func (w *width) observe(n *notation, text string) {
	number, _ := n.plain(text)
	w.merge(widthOf(number))
}

// exactSpelling returns that of the DECIMAL that holds numbers of some width, or else that of text.
// Unlike a cast, it refuses a number that it would have to round.
func exactSpelling(w width, n *notation, trims bool) *spelling {
	if w.whole+w.scale > types.MaxPrecision {
		return verbatim(types.Varchar)
	}
	parse := func(number string) (types.Int128, bool) {
		if _, ok := parseRounded(number); !ok {
			return types.Int128{}, false
		}
		if own := widthOf(number); own.scale > w.scale || own.whole+w.scale > types.MaxPrecision {
			return types.Int128{}, false
		}
		return types.ParseDecimal(number, w.scale)
	}
	return spellingOf(types.Decimal(types.MaxPrecision, w.scale), trims, inNotation(n, parse))
}
