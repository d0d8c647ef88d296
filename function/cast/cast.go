// Package cast converts values between types.
//
// Every kernel here skips rows that are NULL rather than fail on them, so the
// cast of a nested type can run the casts of its members on whole vectors.
package cast

import (
	"unicode/utf8"

	"chevron/fault"
	"chevron/function"
	"chevron/internal/civil"
	"chevron/types"
	"chevron/vector"
)

// Bind returns the cast from one type to another. With try, a value that does not convert becomes NULL.
func Bind(env *function.Env, from, to types.Type, try bool) (*function.Scalar, error) {
	if env == nil {
		env = &function.Env{}
	}
	return conversion{env, from, to, try}.bind(conversion.method)
}

// ReadJSON is [Bind] from JSON that treats a document as it does a member: as VARCHAR, a string loses its quotes.
func ReadJSON(env *function.Env, to types.Type, try bool) (*function.Scalar, error) {
	return conversion{env, types.JSON, to, try}.bind(conversion.fromJSON)
}

func (c conversion) bind(choose func(conversion) (method, error)) (*function.Scalar, error) {
	from, to := c.from, c.to
	m, err := choose(c)
	if err != nil {
		return nil, err
	}
	scalar := &function.Scalar{
		Name:   "cast",
		Params: []types.Type{from},
		Result: to,
		Traits: m.traits,
		Role:   function.RoleCast,
	}
	if c.try {
		scalar.Name = "try_cast"
		scalar.Role = function.RoleTryCast
		if m.traits.Has(function.CanFail) {
			scalar.Traits = m.traits&^(function.CanFail|ordered) | function.MakesNulls
		}
	}
	scalar.New = func(*function.Site) function.Kernel {
		convert := m.new()
		kernel := func(args []*vector.Vector, out *vector.Vector) error { return convert(args[0], out) }
		if to == types.Varchar && from.Layout() == types.Int && from != types.Null && from.Kind != types.KindEnum {
			return function.Tabulated(kernel)
		}
		return kernel
	}
	return scalar, nil
}

// ordered is the traits of a cast that loses nothing and keeps the order.
const ordered = function.Increasing | function.Injective

// conversion is a cast to be made.
type conversion struct {
	env      *function.Env
	from, to types.Type
	try      bool
}

// method is how a conversion is made. Its traits are those of CAST, even for TRY_CAST.
type method struct {
	traits function.Trait
	new    func() kernel
}

// kernel writes the rows of in to out, which has been Reset to as many.
type kernel func(in, out *vector.Vector) error

func stateless(traits function.Trait, k kernel) method {
	return method{traits, func() kernel { return k }}
}

// apply is the kernel with the evaluator's part done too: out is Reset, and NULL where in is.
func (k kernel) apply(in, out *vector.Vector) error {
	out.Reset(in.Len())
	if in.Len() == 0 {
		return nil
	}
	err := k(in, out)
	out.Mask(in.Nulls())
	return err
}

func (c conversion) between(from, to types.Type) conversion {
	return conversion{c.env, from, to, c.try}
}

func (c conversion) method() (method, error) {
	from, to := c.from, c.to
	switch {
	case from == to, from == types.JSON && to == types.Varchar:
		return stateless(ordered, alias), nil
	case from == types.Null:
		return stateless(0, func(in, out *vector.Vector) error {
			out.SetConstant(types.NullOf(to), in.Len())
			return nil
		}), nil
	case to == types.Variant:
		return c.toVariant(), nil
	case to.Size() > 0:
		return c.toArray(conversion.method)
	case from.Unsized() == to:
		return stateless(function.Shallow, alias), nil
	case from == types.Variant:
		return c.fromVariant()
	case to == types.JSON:
		return c.toJSON()
	case from == types.JSON:
		return c.fromJSON()
	case from.Kind == types.KindEnum:
		return c.fromEnum()
	case to == types.Varchar:
		return c.format()
	case from == types.Varchar && to != types.Null:
		return c.parse()
	case from.IsNested() && from.Kind == to.Kind,
		from.Kind == types.KindStruct && !from.IsTuple() && to.Kind == types.KindMap:
		return c.nested()
	case (from.IsNumeric() || from == types.Boolean) && (to.IsNumeric() || to == types.Boolean):
		return c.number(), nil
	case (from == types.Date || from.IsTimestamp()) && (to == types.Date || to.IsTimestamp()),
		from.IsTimestamp() && from != types.TimestampTZ && to == types.Time:
		return c.temporal(), nil
	case from == types.UUID && to == types.Blob:
		return stateless(ordered, uuidToBlob), nil
	case from == types.Blob && to == types.UUID:
		return stateless(function.CanFail|ordered, each(c, func(blob string) (id types.Int128, ok bool) {
			if len(blob) != 16 {
				return id, false
			}
			return types.UUIDOf([16]byte(vector.AsBytes(blob))), true
		})), nil
	}
	// NULLs convert between any two types, so the refusal waits for a value.
	return stateless(function.CanFail, func(in, out *vector.Vector) error {
		for row := range in.Len() {
			if !c.try && !in.IsNull(row) {
				return fault.New(fault.Data, "there is no cast from %s to %s", from, to)
			}
		}
		out.SetConstant(types.NullOf(to), in.Len())
		return nil
	}), nil
}

func alias(in, out *vector.Vector) error {
	out.Alias(in)
	return nil
}

func uuidToBlob(in, out *vector.Vector) error {
	blobs := vector.Values[string](out)
	for i, x := range vector.Values[types.Int128](in) {
		id := types.UUIDBytes(x)
		blobs[i] = out.Keep(id[:])
	}
	return nil
}

// each returns the kernel of a function that converts one value, or reports that it cannot.
func each[A, R types.Element](c conversion, convert func(A) (R, bool)) kernel {
	return func(in, out *vector.Vector) error {
		results := vector.Values[R](out)
		nulls := in.Nulls()
		for i, x := range vector.Values[A](in) {
			out.Poll(i)
			if nulls != nil && nulls[i] {
				continue
			}
			var ok bool
			results[i], ok = convert(x)
			if !ok {
				if err := c.reject(in, out, i); err != nil {
					return err
				}
			}
		}
		return nil
	}
}

// reject deals with a row that does not convert: it is an error, or NULL for TRY_CAST.
func (c conversion) reject(in, out *vector.Vector, row int) error {
	if c.try || in.IsNull(row) {
		out.SetNull(row)
		return nil
	}
	text := shortened(in.Value(row).Text(c.zone()))
	if c.from.Layout() != types.Bytes && !c.from.IsNested() {
		return fault.New(fault.Data,
			"the %s %s is out of range for %s; use a wider type, or TRY_CAST to get NULL", c.from, text, c.to)
	}
	return fault.New(fault.Data,
		"cannot read '%s' as %s%s; use TRY_CAST to get NULL for such values", text, c.to, expectedForms[c.to.Kind])
}

var expectedForms = map[types.Kind]string{
	types.KindDate:        " (YYYY-MM-DD)",
	types.KindTime:        " (HH:MM[:SS[.F]])",
	types.KindTimestamp:   " (YYYY-MM-DD[ HH:MM[:SS[.F]]])",
	types.KindTimestampTZ: " (YYYY-MM-DD[ HH:MM[:SS[.F]][+HH[:MM]| ZONE]])",
	types.KindInterval:    " (such as '1 year 2 days 03:04:05')",
	types.KindBlob:        ` (ASCII, with other bytes as \xHH)`,
}

// shortened cuts a value's text for an error message, between two characters.
func shortened(text string) string {
	const maxBytes = 100 // enough to recognise the value by
	end := maxBytes
	if len(text) <= end {
		return text
	}
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + "..."
}

// zone returns a converter for the session's time zone, for one goroutine, if the cast needs one.
func (c conversion) zone() *civil.Zone {
	if c.from != types.TimestampTZ && c.to != types.TimestampTZ {
		return nil
	}
	return civil.NewZone(c.env.Zone)
}
