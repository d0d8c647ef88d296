package materialized

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"chevron/types"
)

// digest stands for the canonical text of an expression or a plan, which could be exponentially long. It is the same
// in every process, and no two texts can be found that share one.
type digest [sha256.Size]byte

// digestOf returns the digest of a label and its parts.
func digestOf(label string, parts ...digest) digest {
	var buffer [256]byte // on the stack, and enough for most
	text := binary.AppendUvarint(buffer[:0], uint64(len(label)))
	text = append(text, label...)
	for i := range parts {
		text = append(text, parts[i][:]...)
	}
	return sha256.Sum256(text)
}

// digestOfSet is [digestOf] for parts whose order and repeats do not matter. It reorders them.
func digestOfSet(label string, parts ...digest) digest {
	slices.SortFunc(parts, func(a, b digest) int { return bytes.Compare(a[:], b[:]) })
	return digestOf(label, slices.Compact(parts)...)
}

func digestOfValue(v types.Value) digest {
	t := v.Type.String()
	switch {
	case v.IsNull():
		return digestOf("null " + t)
	case v.Type.IsNested():
		return digestOfValues("nested "+t, v.Members())
	}
	return digestOf("value "+t, digestOf(v.String()))
}

func digestOfValues(label string, values []types.Value) digest {
	parts := make([]digest, len(values))
	for i, value := range values {
		parts[i] = digestOfValue(value)
	}
	return digestOf(label, parts...)
}

// anyPartOf reports whether a type, or one that is nested in it, passes a test.
func anyPartOf(t types.Type, test func(types.Type) bool) bool {
	return test(t) || slices.ContainsFunc(t.Fields(), func(f types.Field) bool { return anyPartOf(f.Type, test) })
}

// isZoned reports whether a value of a type may hold a TIMESTAMPTZ.
func isZoned(t types.Type) bool {
	return anyPartOf(t, func(t types.Type) bool { return t == types.TimestampTZ || t == types.Variant })
}

// hasTwins reports whether two values of a type can be equal and yet be told apart by a function, as 0.0 and -0.0,
// 1 month and 30 days, or the variants 1 and 1.0 can.
func hasTwins(t types.Type) bool {
	return anyPartOf(t, func(t types.Type) bool {
		return t.Layout() == types.Float || t.Layout() == types.Span || t == types.Variant
	})
}
