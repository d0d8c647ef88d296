package filewriter

import (
	"unsafe"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"chevron/types"
	"chevron/vector"
)

// chunk is what a footer and a page index say of one leaf in one row group.
type chunk struct {
	zone
	leaf  *leaf
	codec format.CompressionCodec
	// The dictionary's page, if any, is at the start. The data pages follow it.
	start, size, dictionarySize int64
	uncompressedSize            int64
	pages                       []page
}

type page struct {
	zone
	size int32
}

// memoryBytes is about what a chunk takes until its file ends, and in the footer then.
func (c *chunk) memoryBytes() int64 {
	bytes := 2 * (unsafe.Sizeof(*c) + unsafe.Sizeof(format.ColumnChunk{}) + uintptr(len(c.pages))*unsafe.Sizeof(page{}))
	if c.leaf.physical == format.ByteArray {
		bytes += uintptr(len(c.pages)+1) * 2 * maxBoundBytes
	}
	return int64(bytes)
}

// hasUsableBounds is false where there is a NaN, since many readers take bounds to cover it.
func (c *chunk) hasUsableBounds() bool { return !c.isUnbounded && c.nans == 0 }

func (c *chunk) describe() format.ColumnMetaData {
	encoding := format.Plain
	m := format.ColumnMetaData{
		Type: c.leaf.physical, Encoding: []format.Encoding{format.Plain, format.RLE}, PathInSchema: c.leaf.path,
		Codec: c.codec, NumValues: c.values + c.nulls, DataPageOffset: c.start + c.dictionarySize,
		TotalUncompressedSize: c.uncompressedSize, TotalCompressedSize: c.size,
		Statistics: format.Statistics{NullCount: c.nulls},
	}
	if c.dictionarySize > 0 {
		encoding = format.RLEDictionary
		m.DictionaryPageOffset = c.start
		m.Encoding = append(m.Encoding, encoding)
		m.EncodingStats = append(m.EncodingStats,
			format.PageEncodingStats{PageType: format.DictionaryPage, Encoding: format.Plain, Count: 1})
	}
	m.EncodingStats = append(m.EncodingStats,
		format.PageEncodingStats{PageType: format.DataPage, Encoding: encoding, Count: int32(len(c.pages))})
	if c.leaf.typ.Layout() == types.Float {
		m.Statistics.NaNCount.Set(c.nans)
	}
	if c.hasUsableBounds() && c.values > 0 {
		m.Statistics.MinValue, m.Statistics.MaxValue = c.leaf.encodeBounds(&c.zone)
		m.Statistics.IsMinValueExact = thrift.New(!c.lower.isCut)
		m.Statistics.IsMaxValueExact = thrift.New(!c.upper.isCut)
	}
	return m
}

// encodeBounds returns the bounds of a zone that has some, as statistics hold them.
func (l *leaf) encodeBounds(z *zone) (lower, upper []byte) {
	if l.physical == format.ByteArray {
		return []byte(types.As[string](z.lower.Value)), []byte(types.As[string](z.upper.Value))
	}
	stored, _ := l.store(vector.Of(l.typ, z.lower.Value, z.upper.Value), vector.New(l.storedType())) // they were stored
	var both []byte
	l.appendPlain(nil, &both, stored)
	return both[:len(both)/2], both[len(both)/2:]
}

// appendColumnIndex adds the bounds of the pages to the tail of a file, which starts at an offset.
func (c *chunk) appendColumnIndex(described *format.ColumnChunk, tail []byte, offset int64) []byte {
	if !c.hasUsableBounds() {
		return tail
	}
	var index format.ColumnIndex
	for i := range c.pages {
		p := &c.pages[i]
		lower, upper := []byte{}, []byte{}
		if p.values > 0 {
			lower, upper = c.leaf.encodeBounds(&p.zone)
		}
		index.NullPages = append(index.NullPages, p.values == 0)
		index.MinValues = append(index.MinValues, lower)
		index.MaxValues = append(index.MaxValues, upper)
		index.NullCounts = append(index.NullCounts, p.nulls)
		if c.leaf.typ.Layout() == types.Float {
			index.NaNCounts = append(index.NaNCounts, 0)
		}
	}
	encoded := marshal(&index)
	described.ColumnIndexOffset = offset + int64(len(tail))
	described.ColumnIndexLength = int32(len(encoded))
	return append(tail, encoded...)
}

// appendOffsetIndex is [chunk.appendColumnIndex] for the places of the pages.
func (c *chunk) appendOffsetIndex(described *format.ColumnChunk, tail []byte, offset int64) []byte {
	var index format.OffsetIndex
	at := format.PageLocation{Offset: c.start + c.dictionarySize}
	for i := range c.pages {
		at.CompressedPageSize = c.pages[i].size
		index.PageLocations = append(index.PageLocations, at)
		at.Offset += int64(c.pages[i].size)
		at.FirstRowIndex += c.pages[i].rows
	}
	encoded := marshal(&index)
	described.OffsetIndexOffset = offset + int64(len(tail))
	described.OffsetIndexLength = int32(len(encoded))
	return append(tail, encoded...)
}

// Metrics is what an Iceberg manifest says of one leaf column of a file.
type Metrics struct {
	ID int
	// Repeated says that the leaf is in a list or a map. Its Nulls then count the empty ones too.
	Repeated bool
	// Values includes the Nulls and the NaNs.
	Bytes, Values, Nulls, NaNs int64
	// Lower and Upper enclose the values other than NaN, or are both NULL. Long text is cut.
	Lower, Upper types.Value
}

func metricsOf(l *leaf, position int, rowGroups [][]chunk) Metrics {
	var whole zone
	m := Metrics{ID: l.id, Repeated: l.maxRepetition > 0}
	for _, chunks := range rowGroups {
		whole.merge(&chunks[position].zone)
		m.Bytes += chunks[position].size
	}
	m.Values, m.Nulls, m.NaNs = whole.values+whole.nulls, whole.nulls, whole.nans
	if !whole.isUnbounded {
		m.Lower, m.Upper = whole.lower.Value, whole.upper.Value
	}
	return m
}
