package arrowconv

import (
	"chevron/internal/jsonscan"
	"chevron/internal/variant"
	"chevron/types"
	"chevron/vector"
)

// appendVariants writes JSON, which every client can read. Few know Parquet's encoding.
func (c *column) appendVariants(v *vector.Vector, nulls []bool) {
	variants, ends := vector.VariantsOf(v), c.extendOffsets(v.Len())
	var text []byte
	for row := range ends {
		if nulls == nil || !nulls[row] {
			text = types.AppendVariantJSON(text[:0], variants.At(row), c.zone)
			copy(extend[byte](c, &c.values, len(text)), text)
		}
		ends[row] = int32(len(c.values))
	}
}

// jsonLength returns an upper bound on the JSON of rows [from, to) of a VARIANT vector.
func jsonLength(v *vector.Vector, from, to int) (total int64) {
	variants := vector.VariantsOf(v)
	for row := from; row < to; row++ {
		if !v.IsNull(row) {
			total += int64(jsonLengthOf(variants.At(row)))
		}
	}
	return total
}

func jsonLengthOf(v variant.Variant) int {
	const longestNumberOrTime = 48
	switch v.Kind() {
	case variant.String:
		return jsonscan.StringLength(v.Bytes())
	case variant.Binary:
		return len(`""`) + len(`\\x00`)*len(v.Bytes())
	case variant.Array, variant.Object:
		total, members := len("[]"), v.Members()
		for i := range members.Count {
			total += jsonLengthOf(members.At(i)) + len(",")
			if v.Kind() == variant.Object {
				total += jsonscan.StringLength(members.Key(i)) + len(":")
			}
		}
		return total
	default:
		return longestNumberOrTime
	}
}
