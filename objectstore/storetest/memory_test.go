package storetest

import (
	"testing"

	"chevron/objectstore"
)

func TestWritable(t *testing.T) {
	CheckWritable(t, func(*testing.T) objectstore.Writable { return new(Memory).Store("bucket/lake") })
}
