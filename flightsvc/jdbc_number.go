package flightsvc

import (
	"context"
	"math"
	"strconv"
	"strings"

	"chevron/engine"
	"chevron/fault"
	"chevron/types"
)

// JDBC converts each value to the type that the server declared for its parameter, before the server sees it:
//
//	Declared      setInt, setLong     setDouble     setBigDecimal
//	an integer    wraps               truncates     truncates and wraps
//	DECIMAL       throws              throws        throws unless the scales are equal
//	DOUBLE        exact below 2^53    exact         exact up to 15 digits
//
// So numbers are declared as DOUBLE and made exact again on arrival, except where more digits are needed.

// declaredToJDBC returns the parameters of a statement with the types that JDBC is to send.
func (s *preparedStatement) declaredToJDBC(timesAsText bool) []types.Field {
	declared := make([]types.Field, len(s.Parameters))
	for i, parameter := range s.Parameters {
		switch t := parameter.Type; {
		case t.IsNumeric() && s.fits[i] != engine.DoesNotFit:
			parameter.Type = types.Double
		case isListOfNarrowNumbers(t):
			parameter.Type = types.List(types.Double)
		case t.Unsized() == types.List(types.TimestampTZ) && timesAsText:
			parameter.Type = types.List(types.Varchar)
		case t == types.TimestampTZ && timesAsText:
			parameter.Type = types.Varchar // a Timestamp would come as the wall clock of an unknown zone
		}
		declared[i] = parameter
	}
	return declared
}

// isListOfNarrowNumbers reports whether t is a list whose elements a DOUBLE can carry.
// JDBC converts each element of an array as it would a single value.
func isListOfNarrowNumbers(t types.Type) bool {
	if t.Kind != types.KindList {
		return false
	}
	element := t.Element()
	return element == types.Real || element.IsExact() && engine.TypeFitsDouble(element)
}

// restoreIntegers returns a list of DOUBLEs as one of BIGINTs if they all are such, and otherwise as it is.
func restoreIntegers(list types.Value) types.Value {
	integers := make([]types.Value, len(list.Members()))
	for i, member := range list.Members() {
		integers[i] = types.NullOf(types.BigInt)
		if !member.IsNull() {
			integers[i] = exactNumber(types.As[float64](member))
		}
		if integers[i].Type != types.BigInt {
			return list
		}
	}
	return types.NestedOf(types.List(types.BigInt), integers)
}

// restoreNumbers replaces each DOUBLE that JDBC sent for an integer or a decimal by the number that was set.
// It fails for one that may have been rounded, if that could matter.
func (s *preparedStatement) restoreNumbers(ctx context.Context, rows [][]types.Value) (err error) {
	var fits []engine.DoubleFit
	for _, row := range rows {
		for i, parameter := range s.Parameters {
			if isListOfNarrowNumbers(parameter.Type) && row[i].Type == types.List(types.Double) && !row[i].IsNull() {
				row[i] = restoreIntegers(row[i])
			}
			if !parameter.Type.IsExact() || row[i].Type != types.Double || row[i].IsNull() {
				continue
			}
			sent := types.As[float64](row[i])
			row[i] = exactNumber(sent)
			if !mayBeRounded(row[i], parameter.Type) {
				continue
			}
			// The tables may have grown since the statement was prepared.
			if fits == nil {
				fits, err = s.DoubleFits(ctx)
				if err != nil {
					return err
				}
			}
			if fits[i] != engine.AlwaysFits {
				return fault.New(fault.Invalid, "parameter %s: JDBC sent %s as a DOUBLE, which may have rounded it; "+
					"write ?::BIGINT, ?::DOUBLE, or ?::VARCHAR::DECIMAL(38, 10) with setString", parameter.Name, row[i])
			}
		}
	}
	return nil
}

// exactNumber returns the integer or the decimal that x is nearest to, or x itself if that would be too long
// to be sure.
func exactNumber(x float64) types.Value {
	if x == math.Trunc(x) && math.Abs(x) < engine.MaxExactInteger {
		return types.BigIntOf(int64(x))
	}
	text := strconv.FormatFloat(x, 'f', -1, 64)
	whole, fraction, hasFraction := strings.Cut(strings.TrimPrefix(text, "-"), ".")
	digits := len(strings.TrimPrefix(whole, "0")) + len(fraction)
	if !hasFraction || digits > engine.MaxExactDigits {
		return types.DoubleOf(x)
	}
	unscaled, _ := types.ParseDecimal(text, len(fraction))
	return types.IntegerOf(types.Decimal(digits, len(fraction)), unscaled)
}

// mayBeRounded reports whether a value of [exactNumber] is so large that
// neighbouring values of type t, which the parameter meets, are the same DOUBLE.
func mayBeRounded(value types.Value, t types.Type) bool {
	if value.Type != types.Double {
		return false
	}
	size := math.Abs(types.As[float64](value))
	return !math.IsInf(size, 0) && size*math.Pow10(min(int(t.Scale), moneyScale)) >= engine.MaxExactInteger
}

// moneyScale is the most digits after the point that [mayBeRounded] counts.
// With all 18 of a DECIMAL(38, 18), it would refuse an ordinary DOUBLE such as a third.
const moneyScale = 6
