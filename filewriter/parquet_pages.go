package filewriter

import (
	"context"
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"chevron/fault"
	"chevron/internal/memory"
	"chevron/types"
	"chevron/vector"
	"chevron/vector/keytable"
)

const (
	// A page ends with the batch that takes it to either size. These are about parquet-mr's, whose
	// pages are short enough for the page index to skip by.
	pageRows  = 10 * vector.DefaultSize
	pageBytes = 1 << 20
	// A chunk has a dictionary if each entry serves this many rows. With fewer, it saves little over
	// compression, and no longer fits a reader's cache.
	minRowsPerEntry = 5
)

// chunkEncoder encodes one leaf of a row group at a time.
type chunkEncoder struct {
	account    *memory.Account
	shredder   shredder
	compressor compressor
	scratch    map[types.Type]*scratchVectors

	// chunk is the current one, and pages the bytes of its data pages so far. dictionary is nil if it is plain.
	chunk      chunk
	pages      []byte
	dictionary *keytable.Table

	// page is the current one, with its levels and either its values or their codes.
	page                   page
	definition, repetition []uint8
	plain                  []byte
	codes                  []uint32

	// Buffers.
	body    []byte
	widened []uint32
	isUsed  []bool
}

// scratchVectors are for the columns and leaves of one type.
type scratchVectors struct{ sliced, gathered, stored *vector.Vector }

func newChunkEncoder(account *memory.Account, c compression) *chunkEncoder {
	return &chunkEncoder{
		account: account, shredder: shredder{account: account},
		compressor: compressor{compression: c, account: account},
		scratch:    map[types.Type]*scratchVectors{},
	}
}

func (e *chunkEncoder) scratchOf(t types.Type) *scratchVectors {
	if e.scratch[t] == nil {
		v := vector.NewBatch([]types.Type{t, t, t}).ChargeTo(e.account).Columns
		e.scratch[t] = &scratchVectors{v[0], v[1], v[2]}
	}
	return e.scratch[t]
}

// encode appends a chunk to content. It tries a dictionary, and starts again without if the values are too many.
func (e *chunkEncoder) encode(ctx context.Context, l *leaf, pieces []piece, content *[]byte) (_ chunk, err error) {
	rows := 0
	for _, p := range pieces {
		rows += p.to - p.from
	}
	isEncoded, start := false, len(*content)
	if l.physical != format.Boolean && rows >= minRowsPerEntry {
		account := e.account.Open(e.account.Name())
		defer account.Close()
		e.dictionary = keytable.New([]types.Type{l.storedType()}, min(rows, usualRowGroupRows)/minRowsPerEntry, account)
		if isEncoded, err = e.encodePages(ctx, l, pieces, rows); isEncoded {
			err = e.appendDictionary(content)
		}
		e.dictionary = nil
	}
	if !isEncoded && err == nil {
		_, err = e.encodePages(ctx, l, pieces, rows)
	}
	c := e.chunk
	c.start, c.dictionarySize = int64(start), int64(len(*content)-start)
	c.size = c.dictionarySize + int64(len(e.pages))
	copy(extend(e.account, content, len(e.pages)), e.pages)
	return c, err
}

// encodePages reports whether it has encoded all rows, which it does not if the dictionary turns out useless.
func (e *chunkEncoder) encodePages(ctx context.Context, l *leaf, pieces []piece, rows int) (_ bool, err error) {
	e.chunk = chunk{leaf: l, codec: e.compressor.parquet}
	e.pages = e.pages[:0]
	e.beginPage()
	isWhole := eachSlice(pieces, func(table *vector.Table, from, to int) bool {
		store := table.Columns[l.column]
		column := e.scratchOf(store.Type()).sliced
		store.Slice(column, from, to)
		if err = e.add(column); err != nil {
			return false
		}
		values := max(int64(rows), e.chunk.values+e.page.values) // lists have more values than rows
		if e.dictionary != nil && int64(e.dictionary.Len())*minRowsPerEntry > values {
			return false
		}
		if e.chunk.rows+e.page.rows == int64(rows) || e.page.rows >= pageRows ||
			len(e.plain)+4*len(e.codes)+len(e.definition) >= pageBytes {
			if err = context.Cause(ctx); err == nil {
				err = e.endPage()
			}
		}
		return err == nil
	})
	// Some readers stumble over a dictionary without entries.
	return isWhole && (e.dictionary == nil || e.dictionary.Len() > 0), err
}

func (e *chunkEncoder) beginPage() {
	e.page = page{}
	e.definition, e.repetition = e.definition[:0], e.repetition[:0]
	e.plain, e.codes = e.plain[:0], e.codes[:0]
}

// add puts some rows of a column into the page.
func (e *chunkEncoder) add(column *vector.Vector) error {
	l := e.chunk.leaf
	values, err := e.shredder.shred(l, column, e.scratchOf(l.typ).gathered)
	if err != nil {
		return err
	}
	entries := len(e.shredder.definition)
	copy(extend(e.account, &e.definition, entries), e.shredder.definition)
	if l.maxRepetition > 0 {
		copy(extend(e.account, &e.repetition, entries), e.shredder.repetition)
	}
	e.page.rows += int64(column.Len())
	e.page.values += int64(values.Len())
	e.page.nulls += int64(entries - values.Len())
	if values.Len() == 0 {
		return nil
	}
	if !e.boundsByDictionary() {
		e.page.cover(values)
	}
	stored, err := l.store(values, e.scratchOf(l.storedType()).stored)
	switch {
	case err != nil:
		return err
	case e.dictionary == nil:
		l.appendPlain(e.account, &e.plain, stored)
		return nil
	}
	codes, err := e.dictionary.Insert([]*vector.Vector{stored}, stored.Len())
	copy(extend(e.account, &e.codes, len(codes)), codes)
	return err
}

// boundsByDictionary reports whether a page's bounds are found from the entries that it uses, to compare fewer strings.
func (e *chunkEncoder) boundsByDictionary() bool {
	return e.dictionary != nil && e.chunk.leaf.physical == format.ByteArray
}

func (e *chunkEncoder) coverUsedEntries() {
	isUsed := sized(e.account, &e.isUsed, e.dictionary.Len())
	clear(isUsed)
	for _, code := range e.codes {
		isUsed[code] = true
	}
	used := sized(e.account, &e.widened, len(isUsed))[:0]
	for code := range isUsed {
		if isUsed[code] {
			used = append(used, uint32(code))
		}
	}
	entries := e.scratchOf(e.chunk.leaf.typ).gathered
	e.dictionary.Keys.Columns[0].Gather(entries, used)
	e.page.cover(entries)
}

// pageHeader is [format.PageHeader], except that its data page has no statistics. The library's always claims some.
type pageHeader struct {
	Type             format.PageType                          `thrift:"1,required"`
	UncompressedSize int32                                    `thrift:"2,required"`
	CompressedSize   int32                                    `thrift:"3,required"`
	Data             thrift.Null[dataPageHeader]              `thrift:"5,optional"`
	Dictionary       thrift.Null[format.DictionaryPageHeader] `thrift:"7,optional"`
}

type dataPageHeader struct {
	Entries            int32           `thrift:"1,required"`
	Encoding           format.Encoding `thrift:"2,required"`
	DefinitionEncoding format.Encoding `thrift:"3,required"`
	RepetitionEncoding format.Encoding `thrift:"4,required"`
}

func (e *chunkEncoder) endPage() error {
	l := e.chunk.leaf
	if e.boundsByDictionary() && len(e.codes) > 0 {
		e.coverUsedEntries()
	}
	e.body = e.body[:0]
	e.appendLevels(e.repetition, l.maxRepetition, false)
	e.appendLevels(e.definition, l.maxDefinition, e.page.nulls == 0)
	data := dataPageHeader{int32(len(e.definition)), format.Plain, format.RLE, format.RLE}
	if e.dictionary != nil {
		data.Encoding = format.RLEDictionary
		width := bits.Len(uint(max(e.dictionary.Len()-1, 1)))
		e.reserveBody(1 + maxHybridBytes(len(e.codes), width))
		e.body = appendHybrid(append(e.body, byte(width)), e.codes, width)
	} else {
		if l.physical == format.Boolean {
			e.plain = packFlags(e.plain)
		}
		copy(extend(e.account, &e.body, len(e.plain)), e.plain)
	}
	start := len(e.pages)
	if err := e.appendPage(&e.pages, pageHeader{Type: format.DataPage, Data: thrift.New(data)}, e.body); err != nil {
		return err
	}
	e.page.size = int32(len(e.pages) - start)
	e.page.detach()
	e.chunk.pages = append(e.chunk.pages, e.page)
	e.chunk.merge(&e.page.zone)
	e.beginPage()
	return nil
}

// reserveBody makes room to append some bytes to the body.
func (e *chunkEncoder) reserveBody(bytes int) {
	size := len(e.body)
	extend(e.account, &e.body, bytes)
	e.body = e.body[:size]
}

// appendLevels adds levels to the body, after their size. With allHighest it need not look at them.
func (e *chunkEncoder) appendLevels(levels []uint8, highest uint8, allHighest bool) {
	if highest == 0 {
		return
	}
	start, width := len(e.body), bits.Len8(highest)
	e.reserveBody(lengthSize + maxHybridBytes(len(levels), width))
	e.body = e.body[:start+lengthSize]
	if allHighest {
		e.body = appendRepeated(e.body, uint32(highest), len(levels), width)
	} else {
		widened := sized(e.account, &e.widened, len(levels))
		for i, level := range levels {
			widened[i] = uint32(level)
		}
		e.body = appendHybrid(e.body, widened, width)
	}
	binary.LittleEndian.PutUint32(e.body[start:], uint32(len(e.body)-start-lengthSize))
}

func (e *chunkEncoder) appendDictionary(content *[]byte) error {
	l, count := e.chunk.leaf, e.dictionary.Len()
	entries := e.scratchOf(l.storedType()).sliced
	e.dictionary.Keys.Columns[0].Slice(entries, 0, count)
	e.body = e.body[:0]
	l.appendPlain(e.account, &e.body, entries)
	dictionary := format.DictionaryPageHeader{NumValues: int32(count), Encoding: format.Plain}
	return e.appendPage(content, pageHeader{Type: format.DictionaryPage, Dictionary: thrift.New(dictionary)}, e.body)
}

// appendPage compresses the body of a page, and adds it to out after its header.
func (e *chunkEncoder) appendPage(out *[]byte, header pageHeader, body []byte) error {
	// This leaves room for a body that grows as it is compressed.
	const maxBodyBytes = math.MaxInt32 / 4 * 3
	if len(body) > maxBodyBytes || len(e.definition) > math.MaxInt32 {
		return fault.New(fault.Exhausted,
			"a few rows of column %q are too large for a page of Parquet", e.chunk.leaf.name())
	}
	compressed, err := e.compressor.compress(body)
	if err != nil {
		return err
	}
	header.UncompressedSize, header.CompressedSize = int32(len(body)), int32(len(compressed))
	encoded := marshal(&header)
	room := extend(e.account, out, len(encoded)+len(compressed))
	copy(room[copy(room, encoded):], compressed)
	e.chunk.uncompressedSize += int64(len(encoded) + len(body))
	return nil
}
