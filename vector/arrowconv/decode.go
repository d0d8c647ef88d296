package arrowconv

import (
	"encoding/binary"
	"math"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal"

	"chevron/fault"
	"chevron/types"
	"chevron/vector"
)

// In a few bytes, Arrow can claim any number of NULLs, of overlapping lists or of uses of one long string.
const (
	// maxDecodedElements and maxDecodedText bound the values and the text in one call of [Decode].
	maxDecodedElements = 1 << 23
	maxDecodedText     = 1 << 30
	// maxValueBytes bounds the result of [Value].
	maxValueBytes = 16 << 20
)

var errTooLarge = fault.New(fault.Exhausted,
	"a row of Arrow data is over the limit of %d elements or 1 GiB of text", maxDecodedElements)

// Decode makes out, which has the array's [SQLType], rows [from, to) of an array.
// Its strings point into the array. After an error with the code Exhausted, a call for fewer rows may succeed.
func Decode(out *vector.Vector, source arrow.Array, from, to int) (err error) {
	defer func() {
		// Arrow's accessors check offsets and lengths only by panicking.
		if cause := recover(); cause != nil {
			err = fault.New(fault.Invalid, "an Arrow array of type %s is malformed: %v", source.DataType(), cause)
		}
	}()
	rows := make([]int, to-from)
	for i := range rows {
		rows[i] = from + i
	}
	return (&decoder{}).decode(out, source, rows)
}

// Value returns one row of an array. It also reads unions, in which some drivers wrap parameters.
func Value(source arrow.Array, row int) (types.Value, error) {
	switch union := source.(type) {
	case *array.DenseUnion:
		return Value(union.Field(union.ChildID(row)), int(union.ValueOffset(row)))
	case *array.SparseUnion:
		return Value(union.Field(union.ChildID(row)), row)
	}
	t, err := SQLType(source.DataType())
	if err != nil {
		return types.Value{}, err
	}
	v := vector.New(t)
	if err := Decode(v, source, row, row+1); err != nil {
		return types.Value{}, err
	}
	if encodedSize(v, 0, 1) > maxValueBytes {
		return types.Value{}, fault.New(fault.Exhausted,
			"the value is over the limit of %d MiB; ingest it as a temporary table", maxValueBytes>>20)
	}
	return v.Value(0), nil
}

// decoder counts the elements and the bytes of text that it has decoded, against their limits.
type decoder struct{ elements, text int }

// absent stands for the row of a value that is NULL because something around it is.
const absent = -1

// decode makes out the given rows of source. It overwrites rows.
func (d *decoder) decode(out *vector.Vector, source arrow.Array, rows []int) error {
	d.elements += len(rows)
	if d.elements > maxDecodedElements {
		return errTooLarge
	}
	out.Reset(len(rows))
	hasNulls, allNull := source.NullN() > 0, out.Type() == types.Null
	for i, row := range rows {
		if row == absent || allNull || hasNulls && source.IsNull(row) {
			out.SetNull(i)
			rows[i] = absent
		}
	}
	switch source := source.(type) {
	case array.ExtensionArray:
		return d.decode(out, source.Storage(), rows)
	case *array.Dictionary:
		return d.decode(out, source.Dictionary(), follow(rows, source.GetValueIndex))
	case *array.RunEndEncoded:
		return d.decode(out, source.Values(), follow(rows, source.GetPhysicalIndex))
	case array.ListLike:
		return d.decodeLists(out, source, rows)
	case *array.Struct:
		for i := range source.NumField() {
			if err := d.decode(out.Child(i), source.Field(i), append([]int(nil), rows...)); err != nil {
				return err
			}
		}
		return nil
	case *array.String:
		if source.Len() > 0 && d.decodeTextRun(out, source, rows) {
			return nil
		}
		return d.decodeText(out, source.Value, rows)
	case interface{ Value(int) string }:
		return d.decodeText(out, source.Value, rows)
	}
	return decodeFlat(out, source, rows)
}

// follow replaces each row that is not absent by its index in the values of a dictionary or of run-end encoding.
func follow(rows []int, index func(int) int) []int {
	for i, row := range rows {
		if row != absent {
			rows[i] = index(row)
		}
	}
	return rows
}

func (d *decoder) decodeLists(out *vector.Vector, source array.ListLike, rows []int) error {
	var elements []int
	ranges := vector.Values[vector.Range](out)
	for i, row := range rows {
		if row == absent {
			continue
		}
		start, end := source.ValueOffsets(row)
		if start < 0 || end < start || end > int64(source.ListValues().Len()) {
			return fault.New(fault.Invalid, "an Arrow list lies outside its values")
		}
		if size := out.Type().Size(); size > 0 && end-start != int64(size) {
			return invalidRow(out, row)
		}
		if end-start > int64(maxDecodedElements-len(elements)) {
			return errTooLarge
		}
		ranges[i] = vector.Range{Offset: uint32(len(elements)), Length: uint32(end - start)}
		for element := start; element < end; element++ {
			elements = append(elements, int(element))
		}
	}
	if err := d.decode(out.Child(0), source.ListValues(), elements); err != nil {
		return err
	}
	if out.Type().Kind == types.KindMap && (out.Child(0).MayHaveNulls() || out.Child(0).Child(0).MayHaveNulls()) {
		return fault.New(fault.Invalid, "an Arrow map has a NULL key")
	}
	return nil
}

func (d *decoder) decodeText(out *vector.Vector, read func(row int) string, rows []int) error {
	err := fill(out, rows, func(row int) (string, bool) {
		text := read(row)
		d.text += len(text)
		return text, d.text <= maxDecodedText && utf8.ValidString(text)
	})
	if d.text > maxDecodedText {
		return errTooLarge
	}
	return err
}

// decodeTextRun is the fast path for strings that lie end to end, whose UTF-8 it checks in one call. It reports false
// if they do not, or if anything is wrong with them.
func (d *decoder) decodeTextRun(out *vector.Vector, source *array.String, rows []int) bool {
	offsets, data := source.ValueOffsets(), vector.AsString(source.ValueBytes())
	values := vector.Values[string](out)
	var start, end int32
	for i, row := range rows {
		values[i] = ""
		if row == absent {
			continue
		}
		from, to := offsets[row]-offsets[0], offsets[row+1]-offsets[0]
		if start == end {
			start, end = from, from
		}
		values[i] = data[from:to]
		if from != end || from < to && !utf8.RuneStart(data[from]) {
			return false
		}
		end = to
	}
	if d.text+int(end-start) > maxDecodedText || !utf8.ValidString(data[start:end]) {
		return false
	}
	d.text += int(end - start)
	return true
}

// fill sets each element of out from its row, and fails if read refuses one.
func fill[T vector.Element](out *vector.Vector, rows []int, read func(row int) (T, bool)) error {
	values := vector.Values[T](out)
	clear(values)
	for i, row := range rows {
		if row == absent {
			continue
		}
		var valid bool
		values[i], valid = read(row)
		if !valid {
			return invalidRow(out, row)
		}
	}
	return nil
}

func invalidRow(out *vector.Vector, row int) error {
	return fault.New(fault.Data, "row %d of an Arrow array is not a valid %s", row, out.Type())
}

func fillConverted[To int64 | float64, From number](out *vector.Vector, rows []int, values []From) error {
	converted := vector.Values[To](out)
	for i, row := range rows {
		converted[i] = 0
		if row != absent {
			converted[i] = To(values[row])
		}
	}
	return nil
}

func fillDecimals[T any](out *vector.Vector, rows []int, values []T, read func(T) (types.Int128, bool)) error {
	lo, hi := out.Type().Range()
	var narrow []int64
	var wide []types.Int128
	if out.Type().Layout() == types.Wide {
		wide = vector.Values[types.Int128](out)
	} else {
		narrow = vector.Values[int64](out)
	}
	for i, row := range rows {
		var x types.Int128
		if row != absent {
			var fits bool
			x, fits = read(values[row])
			if !fits || x.Compare(lo) < 0 || x.Compare(hi) > 0 {
				return invalidRow(out, row)
			}
		}
		if wide != nil {
			wide[i] = x
		} else {
			narrow[i] = int64(x.Lo)
		}
	}
	return nil
}

// micros converts a count of some unit, rounding down, and reports whether it fits.
func micros(count int64, unit arrow.TimeUnit) (int64, bool) {
	if unit == arrow.Nanosecond {
		return floorDivide(count, 1000), true
	}
	factor := unit.Multiplier().Microseconds()
	return count * factor, math.MinInt64/factor <= count && count <= math.MaxInt64/factor
}

func floorDivide(x, y int64) int64 { return x/y - int64(vector.Bit(x%y < 0)) }

func timeOfDay(count int64, unit arrow.TimeUnit) (int64, bool) {
	x, fits := micros(count, unit)
	return x, fits && 0 <= x && x <= types.MicrosPerDay
}

func decodeFlat(out *vector.Vector, source arrow.Array, rows []int) error {
	switch a := source.(type) {
	case *array.Boolean:
		return fill(out, rows, func(row int) (bool, bool) { return a.Value(row), true })
	case *array.Int8:
		return fillConverted[int64](out, rows, a.Values())
	case *array.Int16:
		return fillConverted[int64](out, rows, a.Values())
	case *array.Int32:
		return fillConverted[int64](out, rows, a.Values())
	case *array.Int64:
		return fillConverted[int64](out, rows, a.Values())
	case *array.Uint8:
		return fillConverted[int64](out, rows, a.Values())
	case *array.Uint16:
		return fillConverted[int64](out, rows, a.Values())
	case *array.Uint32:
		return fillConverted[int64](out, rows, a.Values())
	case *array.Uint64:
		return fill(out, rows, func(row int) (types.Int128, bool) { return types.Int128{Lo: a.Value(row)}, true })
	case *array.Float16:
		return fill(out, rows, func(row int) (float64, bool) { return float64(a.Value(row).Float32()), true })
	case *array.Float32:
		return fillConverted[float64](out, rows, a.Values())
	case *array.Float64:
		return fillConverted[float64](out, rows, a.Values())
	case *array.Decimal32:
		return fillDecimals(out, rows, a.Values(), func(x decimal.Decimal32) (types.Int128, bool) {
			return types.Int128Of(int64(x)), true
		})
	case *array.Decimal64:
		return fillDecimals(out, rows, a.Values(), func(x decimal.Decimal64) (types.Int128, bool) {
			return types.Int128Of(int64(x)), true
		})
	case *array.Decimal128:
		return fillDecimals(out, rows, a.Values(), func(x decimal.Decimal128) (types.Int128, bool) {
			return types.Int128{Lo: x.LowBits(), Hi: x.HighBits()}, true
		})
	case *array.Decimal256:
		return fillDecimals(out, rows, a.Values(), func(x decimal.Decimal256) (types.Int128, bool) {
			words := x.Array()
			// The value fits in 128 bits if the upper two words only repeat its sign.
			sign := uint64(int64(words[1]) >> 63)
			return types.Int128{Lo: words[0], Hi: int64(words[1])}, words[2] == sign && words[3] == sign
		})
	case interface{ Value(int) []byte }:
		if out.Type() == types.UUID {
			return fill(out, rows, func(row int) (types.Int128, bool) {
				raw := a.Value(row)
				// The top bit is flipped, so that UUIDs sort as signed numbers.
				hi, lo := binary.BigEndian.Uint64(raw)^1<<63, binary.BigEndian.Uint64(raw[8:])
				return types.Int128{Hi: int64(hi), Lo: lo}, true
			})
		}
		return fill(out, rows, func(row int) (string, bool) { return vector.AsString(a.Value(row)), true })
	}
	return decodeTemporal(out, source, rows)
}

func decodeTemporal(out *vector.Vector, source arrow.Array, rows []int) error {
	var unit arrow.TimeUnit
	if t, ok := source.DataType().(arrow.TemporalWithUnit); ok {
		unit = t.TimeUnit()
	}
	switch a := source.(type) {
	case *array.Date32:
		return fillConverted[int64](out, rows, a.Values())
	case *array.Date64:
		return fill(out, rows, func(row int) (int64, bool) {
			days := floorDivide(int64(a.Value(row)), types.MicrosPerDay/1000)
			return days, days == int64(int32(days))
		})
	case *array.Time32:
		return fill(out, rows, func(row int) (int64, bool) { return timeOfDay(int64(a.Value(row)), unit) })
	case *array.Time64:
		return fill(out, rows, func(row int) (int64, bool) { return timeOfDay(int64(a.Value(row)), unit) })
	case *array.Timestamp:
		if out.Type() == types.TimestampTZ {
			return fill(out, rows, func(row int) (int64, bool) { return micros(int64(a.Value(row)), unit) })
		}
		return fillConverted[int64](out, rows, a.Values())
	case *array.Duration:
		return fill(out, rows, func(row int) (types.Interval, bool) {
			x, fits := micros(int64(a.Value(row)), unit)
			return types.Interval{Micros: x}, fits
		})
	case *array.MonthInterval:
		return fill(out, rows, func(row int) (types.Interval, bool) {
			return types.Interval{Months: int32(a.Value(row))}, true
		})
	case *array.DayTimeInterval:
		return fill(out, rows, func(row int) (types.Interval, bool) {
			return types.Interval{Days: a.Value(row).Days, Micros: int64(a.Value(row).Milliseconds) * 1000}, true
		})
	case *array.MonthDayNanoInterval:
		return fill(out, rows, func(row int) (types.Interval, bool) {
			x := a.Value(row)
			return types.Interval{Months: x.Months, Days: x.Days, Micros: x.Nanoseconds / 1000}, true
		})
	}
	return nil // only the null type is left, whose rows are all absent
}
