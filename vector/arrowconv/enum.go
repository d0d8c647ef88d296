package arrowconv

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	arrowmemory "github.com/apache/arrow-go/v18/arrow/memory"

	"chevron/vector"
)

// storageID returns the type of the column's own values: for a dictionary, that of its indexes.
func (c *column) storageID() arrow.Type {
	if dictionary, ok := c.arrowType.(*arrow.DictionaryType); ok {
		return dictionary.IndexType.ID()
	}
	return c.arrowType.ID()
}

// dictionary returns all labels of the column's enum. They are in Go's heap, and need no release.
func (c *column) dictionary() *array.Data {
	if c.labels == nil {
		builder := array.NewStringBuilder(arrowmemory.NewGoAllocator())
		defer builder.Release()
		builder.AppendValues(c.enum.Labels(), nil)
		c.labels = builder.NewArray().Data().(*array.Data)
	}
	return c.labels
}

// labelsLength returns at least the bytes of the labels of rows [from, to) of an enum.
func labelsLength(v *vector.Vector, from, to int) (total int64) {
	for _, code := range vector.Values[int64](v)[from:to] {
		total += int64(len(v.Type().Label(code)))
	}
	return total
}
