package inspect

import (
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"chevron/parquetstore/schema"
)

// These mirror Parquet's Thrift structures. Unlike parquet-go's, they tell an absent field from an empty one.

type fileMetadata struct {
	Version    int32                            `thrift:"1,optional"`
	Schema     thrift.Slice[schema.Element]     `thrift:"2,required"`
	Rows       int64                            `thrift:"3,optional"`
	RowGroups  thrift.Slice[rowGroup]           `thrift:"4,required"`
	Pairs      thrift.Slice[keyValue]           `thrift:"5,optional"`
	CreatedBy  thrift.Null[string]              `thrift:"6,optional"`
	Orders     thrift.Slice[format.ColumnOrder] `thrift:"7,optional"`
	Encryption thrift.Null[encryptionAlgorithm] `thrift:"8,optional"`
	SigningKey thrift.Null[string]              `thrift:"9,optional"`
}

type encryptionAlgorithm struct {
	// Of this union, only the second member is needed to tell which it is.
	CounterMode thrift.Null[struct{}] `thrift:"2,optional"`
}

type keyValue struct {
	Key   string `thrift:"1,required"`
	Value string `thrift:"2,optional"`
}

type rowGroup struct {
	Chunks         thrift.Slice[columnChunk] `thrift:"1,required"`
	Size           int64                     `thrift:"2,optional"`
	Rows           int64                     `thrift:"3,required"`
	CompressedSize thrift.Null[int64]        `thrift:"6,optional"`
}

type columnChunk struct {
	FileOffset        int64              `thrift:"2,optional"`
	Column            columnMetadata     `thrift:"3,optional"`
	OffsetIndexOffset thrift.Null[int64] `thrift:"4,optional"`
	OffsetIndexLength thrift.Null[int32] `thrift:"5,optional"`
	ColumnIndexOffset thrift.Null[int64] `thrift:"6,optional"`
	ColumnIndexLength thrift.Null[int32] `thrift:"7,optional"`
}

type columnMetadata struct {
	Type             int32                                  `thrift:"1,optional"`
	Encodings        thrift.Slice[int32]                    `thrift:"2,optional"`
	Path             thrift.Slice[string]                   `thrift:"3,optional"`
	Codec            int32                                  `thrift:"4,optional"`
	Values           int64                                  `thrift:"5,optional"`
	UncompressedSize int64                                  `thrift:"6,optional"`
	CompressedSize   int64                                  `thrift:"7,optional"`
	Pairs            thrift.Slice[keyValue]                 `thrift:"8,optional"`
	DataOffset       int64                                  `thrift:"9,optional"`
	IndexOffset      thrift.Null[int64]                     `thrift:"10,optional"`
	DictionaryOffset thrift.Null[int64]                     `thrift:"11,optional"`
	Statistics       statistics                             `thrift:"12,optional"`
	Pages            thrift.Slice[format.PageEncodingStats] `thrift:"13,optional"`
	BloomOffset      thrift.Null[int64]                     `thrift:"14,optional"`
	BloomLength      thrift.Null[int32]                     `thrift:"15,optional"`
	Geospatial       geospatialStatistics                   `thrift:"17,optional"`
}

type statistics struct {
	SignedMax thrift.Null[string] `thrift:"1,optional"`
	SignedMin thrift.Null[string] `thrift:"2,optional"`
	Nulls     thrift.Null[int64]  `thrift:"3,optional"`
	Distinct  thrift.Null[int64]  `thrift:"4,optional"`
	Max       thrift.Null[string] `thrift:"5,optional"`
	Min       thrift.Null[string] `thrift:"6,optional"`
	MaxExact  thrift.Null[bool]   `thrift:"7,optional"`
	MinExact  thrift.Null[bool]   `thrift:"8,optional"`
	NaNs      thrift.Null[int64]  `thrift:"9,optional"`
}

type geospatialStatistics struct {
	Box   thrift.Null[format.BoundingBox] `thrift:"1,optional"`
	Types thrift.Slice[int32]             `thrift:"2,optional"`
}

var (
	physicalTypes = enumeration{
		"BOOLEAN", "INT32", "INT64", "INT96", "FLOAT", "DOUBLE", "BYTE_ARRAY", "FIXED_LEN_BYTE_ARRAY",
	}
	repetitions    = enumeration{"REQUIRED", "OPTIONAL", "REPEATED"}
	convertedTypes = enumeration{
		"UTF8", "MAP", "MAP_KEY_VALUE", "LIST", "ENUM", "DECIMAL", "DATE", "TIME_MILLIS", "TIME_MICROS",
		"TIMESTAMP_MILLIS", "TIMESTAMP_MICROS", "UINT_8", "UINT_16", "UINT_32", "UINT_64",
		"INT_8", "INT_16", "INT_32", "INT_64", "JSON", "BSON", "INTERVAL",
	}
	codecs    = enumeration{"UNCOMPRESSED", "SNAPPY", "GZIP", "LZO", "BROTLI", "LZ4", "ZSTD", "LZ4_RAW"}
	encodings = enumeration{
		"PLAIN", "", "PLAIN_DICTIONARY", "RLE", "BIT_PACKED", "DELTA_BINARY_PACKED", "DELTA_LENGTH_BYTE_ARRAY",
		"DELTA_BYTE_ARRAY", "RLE_DICTIONARY", "BYTE_STREAM_SPLIT",
	}
	pageTypes  = enumeration{"DATA_PAGE", "INDEX_PAGE", "DICTIONARY_PAGE", "DATA_PAGE_V2"}
	geometries = enumeration{
		"unknown", "point", "linestring", "polygon", "multipoint", "multilinestring", "multipolygon",
		"geometrycollection",
	}
)
