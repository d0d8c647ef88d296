package answer

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

var plainTypeNames = map[arrow.Type]string{
	arrow.NULL: "NULL", arrow.BOOL: "BOOLEAN",
	arrow.INT8: "TINYINT", arrow.INT16: "SMALLINT", arrow.INT32: "INTEGER", arrow.INT64: "BIGINT",
	arrow.UINT8: "UTINYINT", arrow.UINT16: "USMALLINT", arrow.UINT32: "UINTEGER", arrow.UINT64: "UBIGINT",
	arrow.FLOAT32: "FLOAT", arrow.FLOAT64: "DOUBLE",
	arrow.STRING: "VARCHAR", arrow.LARGE_STRING: "VARCHAR", arrow.STRING_VIEW: "VARCHAR",
	arrow.BINARY: "BLOB", arrow.LARGE_BINARY: "BLOB", arrow.BINARY_VIEW: "BLOB",
	arrow.DATE32: "DATE", arrow.TIME64: "TIME", arrow.INTERVAL_MONTH_DAY_NANO: "INTERVAL",
}

// typeName names the SQL type that a client sees in an Arrow type. Layouts of
// the same values (dictionaries, views, wide offsets, fixed sizes) share a name.
func typeName(t arrow.DataType) string {
	switch t := t.(type) {
	case arrow.DecimalType:
		return fmt.Sprintf("DECIMAL(%d,%d)", t.GetPrecision(), t.GetScale())
	case *arrow.TimestampType:
		name := "TIMESTAMP"
		if t.TimeZone != "" {
			name += "TZ"
		}
		if t.Unit != arrow.Microsecond {
			name += "_" + strings.ToUpper(t.Unit.String())
		}
		return name
	case *arrow.DictionaryType:
		return typeName(t.ValueType)
	case arrow.ExtensionType:
		return typeName(t.StorageType())
	case *arrow.MapType:
		return fmt.Sprintf("MAP(%s, %s)", typeName(t.KeyType()), typeName(t.ItemType()))
	case arrow.ListLikeType:
		return typeName(t.Elem()) + "[]"
	case *arrow.StructType:
		fields := make([]string, t.NumFields())
		for i, field := range t.Fields() {
			fields[i] = quoteIfUnclear(field.Name, true) + " " + typeName(field.Type)
		}
		return "STRUCT(" + strings.Join(fields, ", ") + ")"
	}
	if name, ok := plainTypeNames[t.ID()]; ok {
		return name
	}
	return t.String()
}

// cellWriter prints a value so that different values of a type never print alike.
type cellWriter struct {
	strings.Builder
	floats []float64
}

func (w *cellWriter) value(column arrow.Array, i int, nested bool) {
	if column.DataType().ID() == arrow.NULL || column.IsNull(i) {
		w.WriteString("NULL")
		return
	}
	switch column := column.(type) {
	case *array.Float32:
		// The shortest decimal that identifies the value: 0.1, not 0.100000001490.
		widened, _ := strconv.ParseFloat(strconv.FormatFloat(float64(column.Value(i)), 'g', -1, 32), 64)
		w.float(widened)
	case *array.Float64:
		w.float(column.Value(i))
	case *array.Dictionary:
		w.value(column.Dictionary(), column.GetValueIndex(i), nested)
	case array.ExtensionArray:
		w.value(column.Storage(), i, nested)
	case *array.Map:
		start, end := column.ValueOffsets(i)
		w.sequence("{", "}", int(start), int(end), func(entry int) {
			w.value(column.Keys(), entry, true)
			w.WriteString("=")
			w.value(column.Items(), entry, true)
		})
	case array.ListLike:
		start, end := column.ValueOffsets(i)
		w.sequence("[", "]", int(start), int(end), func(element int) { w.value(column.ListValues(), element, true) })
	case *array.Struct:
		w.sequence("(", ")", 0, column.NumField(), func(field int) { w.value(column.Field(field), i, true) })
	case interface{ Value(int) string }:
		w.WriteString(quoteIfUnclear(column.Value(i), nested))
	default:
		w.WriteString(scalarText(column, i))
	}
}

func (w *cellWriter) float(f float64) {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		w.WriteString(strconv.FormatFloat(f, 'g', -1, 64))
		return
	}
	w.WriteString(floatMark)
	w.floats = append(w.floats, f)
}

func (w *cellWriter) sequence(opening, closing string, start, end int, item func(int)) {
	w.WriteString(opening)
	for i := start; i < end; i++ {
		if i > start {
			w.WriteString(", ")
		}
		item(i)
	}
	w.WriteString(closing)
}

func scalarText(column arrow.Array, i int) string {
	switch column := column.(type) {
	case *array.Decimal128:
		scale := column.DataType().(arrow.DecimalType).GetScale()
		unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
		return new(big.Rat).SetFrac(column.Value(i).BigInt(), unit).FloatString(int(scale))
	case *array.Date32:
		days := int64(column.Value(i))
		return finite(days, math.MaxInt32, time.Unix(days*24*60*60, 0).UTC().Format(time.DateOnly))
	case *array.Timestamp:
		instant := column.Value(i).ToTime(column.DataType().(*arrow.TimestampType).Unit)
		return finite(int64(column.Value(i)), math.MaxInt64, instant.Format(time.DateTime+".999999999"))
	case *array.Time64:
		sinceMidnight := time.Duration(column.Value(i)) * column.DataType().(*arrow.Time64Type).Unit.Multiplier()
		return fmt.Sprintf("%02d:%s", sinceMidnight/time.Hour, time.Time{}.Add(sinceMidnight).Format("04:05.999999999"))
	case *array.MonthDayNanoInterval:
		interval := column.Value(i)
		return fmt.Sprintf("%dmo %dd %s", interval.Months, interval.Days, time.Duration(interval.Nanoseconds))
	case interface{ Value(int) []byte }:
		return strconv.QuoteToASCII(string(column.Value(i)))
	}
	return column.ValueStr(i)
}

// finite returns text unless ticks is one of the two values that stand for infinity.
func finite(ticks, infinity int64, text string) string {
	switch ticks {
	case infinity:
		return "infinity"
	case -infinity:
		return "-infinity"
	}
	return text
}

// quoteIfUnclear quotes text that, printed bare, could be taken for something else.
func quoteIfUnclear(text string, nested bool) string {
	quoted := strconv.Quote(text)
	if text == "" || text == "NULL" || len(quoted) != len(text)+2 || text != strings.TrimSpace(text) ||
		strings.Contains(text, "|") || nested && strings.ContainsAny(text, ",=[]{}()") {
		return quoted
	}
	return text
}
