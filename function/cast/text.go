package cast

import (
	"strconv"

	"chevron/function"
	"chevron/types"
	"chevron/vector"
)

// format converts to VARCHAR.
func (c conversion) format() (method, error) {
	from := c.from
	if from.IsNested() {
		return c.formatNested()
	}
	traits := function.Injective
	if from.Layout() == types.Float || from == types.Duration {
		traits = 0 // equal values have several texts, as 0.0 and -0.0 do
	}
	return method{traits, func() kernel {
		switch from.Layout() {
		case types.Bool:
			return formatEach(strconv.AppendBool)
		case types.Int:
			zone := c.zone()
			return formatEach(func(dst []byte, x int64) []byte { return from.AppendInt(dst, x, zone) })
		case types.Wide:
			return formatEach(from.AppendWide)
		case types.Float:
			return formatEach(from.AppendFloat)
		case types.Span:
			return formatEach(types.AppendInterval)
		}
		return formatEach(types.AppendBlob)
	}}, nil
}

func formatEach[T types.Element](format func(dst []byte, x T) []byte) kernel {
	return func(in, out *vector.Vector) error {
		values := vector.Values[T](in)
		return writeTexts(in, out, func(dst []byte, row int) []byte { return format(dst, values[row]) })
	}
}

// writeTexts sets each row of out, unless that of in is NULL, to what write appends.
func writeTexts(in, out *vector.Vector, write func(dst []byte, row int) []byte) (err error) {
	texts := vector.Values[string](out)
	nulls := in.Nulls()
	for row := 0; row < len(texts) && err == nil; row++ {
		out.Poll(row)
		texts[row] = ""
		if nulls == nil || !nulls[row] {
			texts[row], err = out.KeepDraft(write(out.Draft(), row))
		}
	}
	return err
}

// parse converts from VARCHAR.
func (c conversion) parse() (method, error) {
	if c.to.IsNested() {
		return c.parseNested()
	}
	return method{function.CanFail, c.newParser}, nil
}

func (c conversion) newParser() kernel {
	switch to := c.to; {
	case to == types.Boolean:
		return each(c, types.ParseBool)
	case to.IsInteger():
		return c.parseExact(types.ParseInteger)
	case to.Kind == types.KindDecimal:
		return c.parseExact(func(s string) (types.Int128, bool) { return types.ParseDecimal(s, int(to.Scale)) })
	case to.Layout() == types.Float:
		return each(c, func(s string) (float64, bool) { return types.ParseFloat(s, to) })
	case to.Kind == types.KindEnum:
		return each(c, to.Code)
	case to == types.UUID:
		return each(c, types.ParseUUID)
	case to == types.Date:
		return each(c, types.ParseDate)
	case to == types.Time:
		return each(c, types.ParseTime)
	case to == types.Duration:
		return each(c, types.ParseInterval)
	case to.IsTimestamp():
		zone := c.zone()
		return each(c, func(s string) (int64, bool) { return types.ParseTimestamp(s, to, zone) })
	}
	return func(in, out *vector.Vector) error {
		return each(c, func(s string) (string, bool) {
			blob, ok := types.ParseBlob(out.Scratch(len(s))[:0], s)
			return vector.AsString(blob), ok
		})(in, out)
	}
}

func (c conversion) parseExact(parse func(string) (types.Int128, bool)) kernel {
	w := c.newExactWriter()
	return func(in, out *vector.Vector) error {
		w.start(out)
		for i, s := range vector.Values[string](in) {
			out.Poll(i)
			x, ok := parse(s)
			w.set(i, x, ok)
		}
		return w.finish(in, out)
	}
}
