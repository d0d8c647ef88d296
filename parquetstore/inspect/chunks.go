package inspect

import (
	"strings"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"chevron/catalog"
	"chevron/internal/slice"
	"chevron/parquetstore/schema"
	"chevron/types"
)

// Chunks is parquet_metadata: a row for each column of each row group.
func Chunks(files Files) catalog.Table {
	const usualChunks = 64
	return tableOf(files, usualChunks, chunkColumns, chunksOf)
}

type chunk struct {
	*columnChunk
	*columnMetadata
	file            *file
	group           *rowGroup
	groupID, leafID int
	// leaf is nil if the file's schema does not account for the chunk.
	leaf *schema.Node
}

func chunksOf(f *file) (chunks []chunk) {
	var leaves []*schema.Node
	if parsed, err := schema.Parse(f.Schema); err == nil {
		leaves = parsed.Leaves
	}
	for groupID := range f.RowGroups {
		group := &f.RowGroups[groupID]
		for leafID := range group.Chunks {
			stored := &group.Chunks[leafID]
			c := chunk{stored, &stored.Column, f, group, groupID, leafID, nil}
			if leafID < len(leaves) {
				c.leaf = leaves[leafID]
			}
			chunks = append(chunks, c)
		}
	}
	return chunks
}

var (
	pairsType = types.Map(types.Blob, types.Blob)
	textsType = types.List(types.Varchar)
	boxType   = types.Struct(slice.Map(strings.Fields("xmin xmax ymin ymax zmin zmax mmin mmax"),
		func(name string) types.Field { return types.Field{Name: name, Type: types.Double} })...)
	pagesType = types.List(types.Struct(
		types.Field{Name: "page_type", Type: types.Varchar},
		types.Field{Name: "encoding", Type: types.Varchar},
		types.Field{Name: "count", Type: types.Integer},
	))
)

var chunkColumns = []column[chunk]{
	{"file_name", types.Varchar, func(c *chunk) types.Value { return text(c.file.name) }},
	{"row_group_id", types.BigInt, func(c *chunk) types.Value { return integer(c.groupID) }},
	{"row_group_num_rows", types.BigInt, func(c *chunk) types.Value { return integer(c.group.Rows) }},
	{"row_group_num_columns", types.BigInt, func(c *chunk) types.Value { return integer(len(c.group.Chunks)) }},
	{"row_group_bytes", types.BigInt, func(c *chunk) types.Value { return integer(c.group.Size) }},
	{"column_id", types.BigInt, func(c *chunk) types.Value { return integer(c.leafID) }},
	{"file_offset", types.BigInt, func(c *chunk) types.Value { return integer(c.FileOffset) }},
	{"num_values", types.BigInt, func(c *chunk) types.Value { return integer(c.Values) }},
	{"path_in_schema", types.Varchar, func(c *chunk) types.Value { return text(strings.Join(c.Path, ", ")) }},
	{"type", types.Varchar, func(c *chunk) types.Value { return physicalTypes.value(c.Type) }},
	{"stats_min", types.Varchar, func(c *chunk) types.Value { return optional(c.Statistics.SignedMin, c.bound) }},
	{"stats_max", types.Varchar, func(c *chunk) types.Value { return optional(c.Statistics.SignedMax, c.bound) }},
	{"stats_null_count", types.BigInt, func(c *chunk) types.Value { return optional(c.Statistics.Nulls, integer) }},
	{"stats_distinct_count", types.BigInt, func(c *chunk) types.Value {
		return optional(c.Statistics.Distinct, integer)
	}},
	{"stats_min_value", types.Varchar, func(c *chunk) types.Value { return optional(c.Statistics.Min, c.bound) }},
	{"stats_max_value", types.Varchar, func(c *chunk) types.Value { return optional(c.Statistics.Max, c.bound) }},
	{"compression", types.Varchar, func(c *chunk) types.Value { return codecs.value(c.Codec) }},
	{"encodings", types.Varchar, func(c *chunk) types.Value {
		return text(strings.Join(slice.Map(c.Encodings, encodings.nameOf), ", "))
	}},
	{"index_page_offset", types.BigInt, func(c *chunk) types.Value { return optional(c.IndexOffset, integer) }},
	{"dictionary_page_offset", types.BigInt, func(c *chunk) types.Value {
		return optional(c.DictionaryOffset, integer)
	}},
	{"data_page_offset", types.BigInt, func(c *chunk) types.Value { return integer(c.DataOffset) }},
	{"total_compressed_size", types.BigInt, func(c *chunk) types.Value { return integer(c.CompressedSize) }},
	{"total_uncompressed_size", types.BigInt, func(c *chunk) types.Value { return integer(c.UncompressedSize) }},
	{"key_value_metadata", pairsType, func(c *chunk) types.Value { return listOf(pairsType, c.Pairs, pairOf) }},
	{"bloom_filter_offset", types.BigInt, func(c *chunk) types.Value { return optional(c.BloomOffset, integer) }},
	{"bloom_filter_length", types.BigInt, func(c *chunk) types.Value { return optional(c.BloomLength, integer) }},
	{"min_is_exact", types.Boolean, func(c *chunk) types.Value {
		return optional(c.Statistics.MinExact, types.BoolOf)
	}},
	{"max_is_exact", types.Boolean, func(c *chunk) types.Value {
		return optional(c.Statistics.MaxExact, types.BoolOf)
	}},
	{"row_group_compressed_bytes", types.BigInt, func(c *chunk) types.Value {
		return optional(c.group.CompressedSize, integer)
	}},
	{"geo_bbox", boxType, func(c *chunk) types.Value { return optional(c.Geospatial.Box, boxOf) }},
	{"geo_types", textsType, func(c *chunk) types.Value {
		return optionalList(textsType, c.Geospatial.Types, shapeOf)
	}},
	{"encoding_stats", pagesType, func(c *chunk) types.Value { return optionalList(pagesType, c.Pages, pagesOf) }},
	{"stats_nan_count", types.BigInt, func(c *chunk) types.Value { return optional(c.Statistics.NaNs, integer) }},
	{"column_index_offset", types.BigInt, func(c *chunk) types.Value { return optional(c.ColumnIndexOffset, integer) }},
	{"column_index_length", types.BigInt, func(c *chunk) types.Value { return optional(c.ColumnIndexLength, integer) }},
	{"offset_index_offset", types.BigInt, func(c *chunk) types.Value { return optional(c.OffsetIndexOffset, integer) }},
	{"offset_index_length", types.BigInt, func(c *chunk) types.Value { return optional(c.OffsetIndexLength, integer) }},
}

// bound spells a bound as a value of its column, or as a BLOB if it is not one. A NaN bounds nothing, and is NULL.
func (c *chunk) bound(stored string) types.Value {
	var value types.Value
	if c.leaf != nil {
		value = c.leaf.Stated([]byte(stored))
	}
	switch spelled := value.String(); {
	case !value.IsNull() && utf8.ValidString(spelled):
		return types.VarcharOf(spelled)
	case value.Type.Layout() == types.Float:
		return null
	}
	return types.VarcharOf(blob(stored).String())
}

func optionalList[T any](t types.Type, items thrift.Slice[T], member func(T) types.Value) types.Value {
	if items == nil {
		return null
	}
	return listOf(t, items, member)
}

func pairOf(pair keyValue) types.Value {
	return types.NestedOf(pairsType.Element(), []types.Value{blob(pair.Key), blob(pair.Value)})
}

func pagesOf(pages format.PageEncodingStats) types.Value {
	return types.NestedOf(pagesType.Element(), []types.Value{
		pageTypes.value(int32(pages.PageType)), encodings.value(int32(pages.Encoding)),
		types.ValueOf(types.Integer, int64(pages.Count)),
	})
}

func boxOf(box format.BoundingBox) types.Value {
	sides := slice.Map([]float64{box.XMin, box.XMax, box.YMin, box.YMax}, types.DoubleOf)
	for _, side := range []thrift.Null[float64]{box.ZMin, box.ZMax, box.MMin, box.MMax} {
		sides = append(sides, optional(side, types.DoubleOf))
	}
	return types.NestedOf(boxType, sides)
}

// shapeOf names a type of well-known binary, whose thousands tell its dimensions.
func shapeOf(code int32) types.Value {
	dimensions := map[int32]string{1: "_z", 2: "_m", 3: "_zm"}
	return text(geometries.nameOf(code%1000) + dimensions[code/1000])
}
