package cast

import (
	"math"
	"strconv"
	"strings"

	"chevron/fault"
	"chevron/function"
	"chevron/internal/jsonscan"
	"chevron/internal/variant"
	"chevron/types"
	"chevron/vector"
)

// toVariant converts any value. JSON becomes what its document holds, and a map an array of {key, value}.
func (c conversion) toVariant() method {
	return method{function.CanFail | function.MakesNulls, func() kernel {
		var b variant.Builder
		return func(in, out *vector.Vector) error {
			results, add := vector.VariantsOf(out), VariantAdder(&b, in)
			results.Prepare(&b)
			for row := range in.Len() {
				err := add(row)
				if err != nil && c.try {
					b.Reset()
					out.SetNull(row)
					continue
				}
				if err == nil {
					err = results.Build(row, &b)
				}
				if err != nil {
					return err
				}
			}
			return nil
		}
	}}
}

// VariantAdder returns a function that adds a row of a vector to a builder.
func VariantAdder(b *variant.Builder, v *vector.Vector) func(row int) error {
	add, nulls := presentAdder(b, v), v.Nulls()
	if nulls == nil {
		return add
	}
	return func(row int) error {
		if nulls[row] {
			b.Null()
			return nil
		}
		return add(row)
	}
}

// variantKinds has the kind for each type with the [types.Int] layout that has one. The encoding has no unsigned
// integers, so those take the next wider kind.
var variantKinds = map[types.Type]variant.Kind{
	types.Null: variant.Null, types.TinyInt: variant.Int8, types.SmallInt: variant.Int16, types.Integer: variant.Int32,
	types.BigInt: variant.Int64, types.UTinyInt: variant.Int16, types.USmallInt: variant.Int32,
	types.UInteger: variant.Int64, types.Date: variant.Date, types.Time: variant.Time,
	types.Timestamp: variant.Timestamp, types.TimestampNS: variant.TimestampNanos,
	types.TimestampTZ: variant.TimestampTZ,
}

func adding[T types.Element](v *vector.Vector, add func(T)) func(int) error {
	values := vector.Values[T](v)
	return func(row int) error {
		add(values[row])
		return nil
	}
}

func presentAdder(b *variant.Builder, v *vector.Vector) func(row int) error {
	t := v.Type()
	if kind, ok := variantKinds[t]; ok {
		return adding(v, func(x int64) { b.Int(kind, x) })
	}
	switch t.Kind {
	case types.KindBoolean:
		return adding(v, b.Bool)
	case types.KindFloat:
		return adding(v, func(x float64) { b.Float(variant.Float, x) })
	case types.KindDouble:
		return adding(v, func(x float64) { b.Float(variant.Double, x) })
	case types.KindVarchar:
		return adding(v, func(s string) { b.Bytes(variant.String, s) })
	case types.KindBlob:
		return adding(v, func(s string) { b.Bytes(variant.Binary, s) })
	case types.KindEnum:
		return adding(v, func(code int64) { b.Bytes(variant.String, t.Label(code)) })
	case types.KindUUID:
		return adding(v, func(x types.Int128) {
			id := types.UUIDBytes(x)
			b.Bytes(variant.UUID, string(id[:]))
		})
	case types.KindTimestampS, types.KindTimestampMS:
		return adding(v, func(ticks int64) {
			if t.IsFinite(ticks) {
				ticks *= types.MicrosPerSecond / t.TicksPerSecond()
			}
			b.Int(variant.Timestamp, ticks)
		})
	case types.KindUBigInt, types.KindHugeInt, types.KindDecimal:
		return exactAdder(b, v)
	case types.KindJSON:
		texts := vector.Values[string](v)
		return func(row int) error { return addDocument(b, texts[row]) }
	case types.KindVariant:
		variants := vector.VariantsOf(v)
		return func(row int) error {
			b.Copy(variants.At(row))
			return nil
		}
	case types.KindList, types.KindMap:
		return listAdder(b, v)
	case types.KindStruct:
		return structAdder(b, v)
	default:
		return func(int) error { return fault.New(fault.Data, "a VARIANT cannot hold an %s; cast it to VARCHAR", t) }
	}
}

func exactAdder(b *variant.Builder, v *vector.Vector) func(row int) error {
	t, values := v.Type(), v.Int128s(new([]types.Int128))
	return func(row int) error {
		x := values[row]
		switch small, fits := x.Int64(); {
		case fits && t.IsInteger():
			b.Int(variant.Int64, small)
		case variant.FitsDecimal(x.Hi, x.Lo):
			b.Decimal(x.Hi, x.Lo, int(t.Scale))
		default:
			return fault.New(fault.Data, "a VARIANT cannot hold %s, which has over 38 digits; cast it to DOUBLE", x)
		}
		return nil
	}
}

func listAdder(b *variant.Builder, v *vector.Vector) func(row int) error {
	ranges, add := vector.Values[vector.Range](v), VariantAdder(b, v.Child(0))
	return func(row int) error {
		b.Open()
		for i := range int(ranges[row].Length) {
			b.Element()
			if err := add(int(ranges[row].Offset) + i); err != nil {
				return err
			}
		}
		b.Close(variant.Array)
		return nil
	}
}

func structAdder(b *variant.Builder, v *vector.Vector) func(row int) error {
	fields, kind := v.Type().Fields(), variant.Object
	if v.Type().IsTuple() {
		kind = variant.Array
	}
	adders := make([]func(int) error, len(fields))
	for i := range fields {
		adders[i] = VariantAdder(b, v.Child(i))
	}
	return func(row int) error {
		b.Open()
		for i, add := range adders {
			if kind == variant.Object {
				b.Key(fields[i].Name)
			} else {
				b.Element()
			}
			if err := add(row); err != nil {
				return err
			}
		}
		b.Close(kind)
		return nil
	}
}

// addDocument checks the text first, since what a file calls JSON may be none.
func addDocument(b *variant.Builder, text string) error {
	document, err := jsonscan.Find(text, nil, false)
	if err != nil {
		return fault.New(fault.Data, "cannot read '%s' as JSON; use TRY_CAST to get NULL", shortened(text))
	}
	addJSON(b, document)
	return nil
}

// addJSON takes a valid value without space around it.
func addJSON(b *variant.Builder, text string) {
	switch first := text[0]; {
	case first == '{':
		b.Open()
		jsonscan.Members(text, first, func(key, member string) {
			b.Key(key)
			addJSON(b, member)
		})
		b.Close(variant.Object)
	case first == '[':
		b.Open()
		jsonscan.Members(text, first, func(_, member string) {
			b.Element()
			addJSON(b, member)
		})
		b.Close(variant.Array)
	case first == '"':
		b.Bytes(variant.String, jsonscan.Unquote(text))
	case text == "null":
		b.Null()
	case text == "true" || text == "false":
		b.Bool(text == "true")
	default:
		addJSONNumber(b, text)
	}
}

// addJSONNumber keeps every digit of an integer that has at most 38.
func addJSONNumber(b *variant.Builder, text string) {
	if isDigits(strings.TrimPrefix(text, "-")) {
		x, ok := types.ParseInteger(text)
		if small, fits := x.Int64(); ok && fits {
			b.Int(variant.Int64, small)
			return
		}
		if ok && variant.FitsDecimal(x.Hi, x.Lo) {
			b.Decimal(x.Hi, x.Lo, 0)
			return
		}
	}
	x, err := strconv.ParseFloat(text, 64)
	if err != nil && x == 0 { // a NaN with a sign; a number out of range is infinite
		x = math.NaN()
	}
	b.Float(variant.Double, x)
}
