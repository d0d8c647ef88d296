package footer

import (
	"context"
	"unique"

	"chevron/internal/memory"
	"chevron/objectstore"
	"chevron/parquetstore/schema"
	"chevron/types"
	"chevron/vector"
)

// Text is a file that holds rows as text, such as CSV, and has no chunks or pages. It is safe for concurrent use.
type Text interface {
	// Identity stands for the content, and for how it is read.
	Identity() string
	Fields() []types.Field
	// Parse passes the rows of a group to emit, some at a time. There is a vector, which lasts for the call,
	// at each of the given positions among the fields.
	Parse(
		ctx context.Context, account *memory.Account, group TextGroup, columns []int,
		emit func(vectors []*vector.Vector) error,
	) error
}

// TextGroup is a run of rows of a [Text]. Only that knows what the offsets mean.
type TextGroup struct {
	Extent
	Rows int64
}

// OfText returns a footer for a text file, in which nothing is known of any value.
func OfText(objects objectstore.Store, info objectstore.Info, text Text, groups []TextGroup) *File {
	f := &File{
		Info: info, Identity: unique.Make(text.Identity()), Schema: schema.Of(text.Fields()),
		Text: text, objects: objects,
	}
	for _, group := range groups {
		chunks := make([]Chunk, len(f.Schema.Leaves))
		for i, leaf := range f.Schema.Leaves {
			zone := Zone{Rows: group.Rows, Nulls: UnknownNulls, NaN: leaf.Type.Layout() == types.Float}
			chunks[i] = Chunk{Entries: group.Rows, UncompressedSize: group.Size / int64(len(chunks)), Zone: zone}
		}
		f.RowGroups = append(f.RowGroups, RowGroup{
			FirstRow: f.Rows, Rows: group.Rows, UncompressedSize: group.Size, Chunks: chunks, Text: group.Extent,
		})
		f.Rows += group.Rows
	}
	return f
}
