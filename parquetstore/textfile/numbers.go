package textfile

import (
	"strconv"
	"strings"

	"chevron/types"
)

// parseInteger reads a BIGINT that is written as one is printed.
func parseInteger(text string) (int64, bool) {
	digits := strings.TrimPrefix(text, "-")
	if len(digits) == 0 || len(digits) > 1 && digits[0] == '0' {
		return 0, false
	}
	var x int64
	for i := range len(digits) {
		digit := digits[i] - '0'
		if digit > 9 {
			return 0, false
		}
		x = 10*x + int64(digit)
	}
	if len(digits) > types.MaxIntPrecision {
		x, err := strconv.ParseInt(text, 10, 64)
		return x, err == nil
	}
	if len(digits) < len(text) {
		return -x, true
	}
	return x, true
}

func parseHugeInteger(text string) (types.Int128, bool) {
	if x, ok := parseInteger(text); ok {
		return types.Int128Of(x), true
	}
	digits := strings.TrimPrefix(text, "-")
	if digits == "" || digits[0] == '0' || digitCount(digits) < len(digits) {
		return types.Int128{}, false
	}
	return types.ParseDecimal(text, 0)
}

// digitCount returns how many digits a text starts with.
func digitCount(text string) (n int) {
	for n < len(text) && text[n]-'0' <= 9 {
		n++
	}
	return n
}

// exactDigits is how many digits a DOUBLE always holds.
const exactDigits = 15

var powersOfTen = [exactDigits + 1]float64{
	1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
}

// parseDouble reads a number with a decimal point. It refuses what is likelier a code, such as 007 or a telephone
// number with its plus sign, and a number whose last digits it would lose.
func parseDouble(text string) (float64, bool) {
	unsigned := strings.TrimPrefix(text, "-")
	isPadded := len(unsigned) > 1 && unsigned[0] == '0' && unsigned[1] != '.'
	if len(unsigned) == 0 || len(unsigned) > exactDigits || isPadded {
		return parseAnyDouble(text)
	}
	digits, scale := int64(0), 0
	for i := range len(unsigned) {
		switch c := unsigned[i]; {
		case c-'0' <= 9:
			digits = 10*digits + int64(c-'0')
		case c == '.' && scale == 0 && i < len(unsigned)-1:
			scale = len(unsigned) - 1 - i
		default:
			return parseAnyDouble(text)
		}
	}
	// Both numbers are exact, so their quotient is the nearest DOUBLE.
	x := float64(digits) / powersOfTen[scale]
	if len(unsigned) < len(text) {
		return -x, true
	}
	return x, true
}

// parseAnyDouble is the general case of [parseDouble].
func parseAnyDouble(text string) (float64, bool) {
	x, ok := parseRounded(text)
	return x, ok && keepsDigits(x, text)
}

// parseRounded is [parseDouble] for numbers with any count of digits.
func parseRounded(text string) (float64, bool) {
	const shortestTelephone = 7
	unsigned := strings.TrimLeft(text, "+-")
	whole := digitCount(unsigned)
	isInteger := whole == len(unsigned)
	if whole > 1 && unsigned[0] == '0' || isInteger && whole >= shortestTelephone && text[0] == '+' ||
		strings.Contains(text, "_") || types.TrimSpace(text) != text {
		return 0, false
	}
	// A number beyond the range is an error here, which keeps a hash such as 12e45678 from becoming infinite.
	x, err := strconv.ParseFloat(text, 64)
	return x, err == nil && !strings.ContainsAny(text, "xX")
}

// notation is a way in which people write numbers.
type notation struct {
	mark byte
	// groupers has what may stand between thousands.
	groupers []string
}

// neutralGroupers go with either decimal mark. A plain space is not among them, since telephone numbers have those.
var neutralGroupers = []string{"\u00a0", "\u202f", "'", "\u2019"}

// plain returns a number without its groupers, and with a decimal point and an ASCII sign.
// It fails if the groups are not of three digits, or the other decimal mark is left.
func (n *notation) plain(text string) (string, bool) {
	var buffer [32]byte
	plain, rest := buffer[:0], text
	if after, ok := n.cutMinus(rest); ok {
		plain, rest = append(plain, '-'), after
	} else if rest != "" && (rest[0] == '-' || rest[0] == '+') {
		plain, rest = append(plain, rest[0]), rest[1:]
	}
	first := digitCount(rest)
	mayGroup := 1 <= first && first <= 3 && rest[0] != '0'
	plain, rest = append(plain, rest[:first]...), rest[first:]
	for _, grouper := range n.groupers {
		for mayGroup && strings.HasPrefix(rest, grouper) && digitCount(rest[len(grouper):]) == 3 {
			rest = rest[len(grouper):]
			plain, rest = append(plain, rest[:3]...), rest[3:]
		}
	}
	if rest != "" && rest[0] == n.mark {
		plain, rest = append(plain, '.'), rest[1:]
	}
	if strings.ContainsAny(rest, ".,") {
		return "", false
	}
	if plain = append(plain, rest...); string(plain) == text {
		return text, true
	}
	return string(plain), true
}

// cutMinus takes off a minus that is not written as in a program: the typographic one, one after the number,
// or an accountant's brackets. The last two count only with decimals, since (1) and 18- are mostly labels.
func (n *notation) cutMinus(text string) (string, bool) {
	if rest, ok := strings.CutPrefix(text, "\u2212"); ok {
		return rest, true
	}
	rest, ok := strings.CutSuffix(text, "-")
	if inner, isClosed := strings.CutSuffix(text, ")"); isClosed {
		rest, ok = strings.CutPrefix(inner, "(")
	}
	return rest, ok && strings.IndexByte(rest, n.mark) >= 0
}

// inNotation returns a parser of plain numbers as one for a notation.
func inNotation[T any](n *notation, parse func(string) (T, bool)) func(string) (T, bool) {
	return func(text string) (x T, ok bool) {
		if text, ok = n.plain(text); !ok {
			return x, false
		}
		return parse(text)
	}
}
