package vector

import (
	"github.com/zeebo/xxh3"

	"chevron/fault"
	"chevron/internal/variant"
	"chevron/types"
)

// Variants is the rows of a VARIANT vector. One that was [Vector.Reset] can be written through it.
type Variants struct {
	vector           *Vector
	metadata, values []string
}

// VariantsOf returns the rows of a VARIANT vector in any form.
func VariantsOf(v *Vector) Variants {
	return Variants{v, Values[string](v.Child(0)), Values[string](v.Child(1))}
}

// At returns a row that is not NULL.
func (s Variants) At(row int) variant.Variant {
	return variant.Variant{Metadata: s.metadata[row], Value: s.values[row]}
}

// Set makes a row a well-formed variant, without copying it. A null makes it NULL.
func (s Variants) Set(row int, v variant.Variant) {
	if v.Kind() == variant.Null {
		s.vector.SetNull(row)
		return
	}
	if !v.IsContainer() {
		v.Metadata = variant.NoKeys
	}
	s.metadata[row], s.values[row] = v.Metadata, v.Value
}

// SetMember is [Variants.Set] for a part of a variant. An array or an object is built anew: it would otherwise carry
// the keys of the whole, which a view may mean to hide, into the files that it is written to.
func (s Variants) SetMember(row int, member variant.Variant, b *variant.Builder) error {
	if !member.IsContainer() {
		s.Set(row, member)
		return nil
	}
	s.Prepare(b)
	b.Copy(member)
	return s.Build(row, b)
}

// Prepare makes a builder ready for [Variants.Build], and charges its buffers like those of the vector.
func (s Variants) Prepare(b *variant.Builder) {
	b.Reset()
	b.Budget = (*builderBudget)(s.vector)
}

type builderBudget Vector

// Reserve implements [variant.Budget].
func (b *builderBudget) Reserve(bytes int) {
	if err := (*Vector)(b).ClaimAll(int64(bytes)); err != nil {
		fault.Abort(err)
	}
}

// Build makes a row what has been added to a builder.
func (s Variants) Build(row int, b *variant.Builder) (err error) {
	s.vector.Poll(row)
	metadata, value, err := b.Finish()
	if err != nil {
		return fault.New(fault.Exhausted, "a VARIANT cannot be made, as %w", err)
	}
	var v variant.Variant
	if v.Value, err = s.vector.KeepClaimed(value); err != nil {
		return err
	}
	if v.IsContainer() {
		v.Metadata, err = s.vector.KeepClaimed(metadata)
	}
	s.Set(row, v)
	return err
}

// variantAt returns a row of a flat VARIANT vector.
func (v *Vector) variantAt(row int) variant.Variant {
	part := func(child *Vector) string {
		flat, at := child.locate(row)
		return elements[string](flat)[at]
	}
	return variant.Variant{Metadata: part(v.children[0]), Value: part(v.children[1])}
}

// hashVariant agrees with [types.CompareVariants].
func hashVariant(v variant.Variant) uint64 {
	switch class := types.ClassOfVariant(v); class {
	case types.VariantBooleans, types.VariantNulls:
		return HashInt(int64(v.Kind()))
	case types.VariantNumbers:
		return HashInt(types.FloatKey(types.VariantDouble(v)))
	case types.VariantStrings, types.VariantBlobs, types.VariantUUIDs:
		return xxh3.HashString(v.Bytes())
	case types.VariantTimestamps, types.VariantInstants, types.VariantTimes:
		return HashInt(int64(types.VariantNanos(v).Lo))
	default:
		hash, members := uint64(class), v.Members()
		for i := range members.Count {
			if class == types.VariantObjects {
				hash = CombineHashes(hash, xxh3.HashString(members.Key(i)))
			}
			hash = CombineHashes(hash, hashVariant(members.At(i)))
		}
		return hash
	}
}
