package arrowconv

import (
	"math"

	"chevron/fault"
	"chevron/types"
	"chevron/vector"
)

// appendArrays gives a NULL array as many NULL elements as any other has values.
func (c *column) appendArrays(v *vector.Vector, nulls []bool) error {
	child, size := c.children[0], v.Type().Size()
	ranges := vector.Values[vector.Range](v)
	for from, to := 0, 0; from < len(ranges); from = to {
		isNull := nulls != nil && nulls[from]
		c.childRows = c.childRows[:0]
		for ; to < len(ranges) && isNull == (nulls != nil && nulls[to]); to++ {
			if r := ranges[to]; !isNull {
				if int(r.Length) != size {
					return fault.New(fault.Internal, "a value of type %s has %d elements", v.Type(), r.Length)
				}
				c.childRows = append(c.childRows, vector.SequenceBetween(int(r.Offset), int(r.Offset)+size)...)
			}
		}
		if isNull {
			child.part.Reset(0)
			child.part.AppendNulls((to - from) * size)
		} else {
			child.part.Gather(v.Child(0), c.childRows)
		}
		if err := child.append(child.part); err != nil {
			return err
		}
	}
	return nil
}

// nullSize returns an upper bound on the bytes that a NULL takes, or a number beyond the size of any record.
func nullSize(t types.Type) int64 {
	const widest = 16
	total := int64(widest)
	if t.Kind == types.KindStruct || t.Size() > 0 {
		for _, field := range t.Fields() {
			total += int64(max(t.Size(), 1)) * nullSize(field.Type)
		}
	}
	return min(total, math.MaxUint32)
}
