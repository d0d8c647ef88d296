package filewriter

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"chevron/internal/civil"
	"chevron/internal/memory"
	"chevron/types"
	"chevron/vector"
)

// A group of text is small enough to stay in a core's cache, and large enough to be compressed by itself.
const (
	textGroupRows  = 8 * vector.DefaultSize
	textGroupBytes = 4 << 20
)

// cell appends the text of one row of a vector.
type cell func(dst []byte, row int) []byte

// quoting appends the text of a value as a format writes it.
type quoting func(dst []byte, text string) []byte

func appendBare(dst []byte, text string) []byte { return append(dst, text...) }

// lineFormat is a format that writes each row by itself, as CSV and JSON do.
type lineFormat struct {
	// opening and closing come around the rows, and separator between them.
	opening, separator, closing string
	// labels has what comes before each column, and ending follows the last.
	labels []string
	ending string
	null   string
	// quotings has that of each column's text.
	quotings []quoting
	// nested, unless nil, returns the cells of a list, a map or a struct, in place of their quoted text.
	nested func(v *vector.Vector, zone *civil.Zone) cell
}

func (f *lineFormat) layOut(columns []Column, compressionName string, location *time.Location) (layout, error) {
	compression, err := compressionOf(cmp.Or(compressionName, uncompressed), 0, true)
	return layout{textGroupRows, textGroupBytes, func(account *memory.Account) encoder {
		e := &textEncoder{lineFormat: f, account: account, zone: civil.NewZone(location), batch: new(vector.Batch)}
		e.compressor = compressor{compression: compression, account: account}
		e.frames = e.compressor
		for i, column := range columns {
			e.batch.Columns = append(e.batch.Columns, vector.New(column.Type))
			e.caches = append(e.caches, textCache{t: column.Type, zone: e.zone, quote: f.quotings[i]})
		}
		e.batch.ChargeTo(account)
		return e
	}}, err
}

type textEncoder struct {
	*lineFormat
	account *memory.Account
	zone    *civil.Zone
	batch   *vector.Batch
	// caches serves the columns that are held as integers.
	caches []textCache
	// text is the rows of the group, and reserved the bytes that are charged for it.
	text     []byte
	reserved int64
	// content is the text as compressor left it. frames compresses what comes around groups.
	content            []byte
	compressor, frames compressor
}

func (e *textEncoder) encode(ctx context.Context, pieces []piece) (err error) {
	e.text = e.text[:0]
	eachSlice(pieces, func(table *vector.Table, from, to int) bool {
		table.Slice(e.batch, from, to)
		if err = cmp.Or(context.Cause(ctx), e.reserve(e.expectedBytes())); err == nil {
			e.appendRows()
			err = e.reserve(int64(cap(e.text)))
		}
		return err == nil
	})
	if err == nil {
		e.content, err = e.compressor.compress(e.text[len(e.separator):])
	}
	return err
}

// expectedBytes guesses the size of the text once it has the batch.
func (e *textEncoder) expectedBytes() int64 {
	const textBytesPerByte = 3 // a number of 8 bytes has up to 24 characters
	var rowBytes int64
	for i, column := range e.batch.Columns {
		rowBytes += int64(len(e.labels[i])) + textBytesPerByte*column.TypicalRowBytes()
	}
	return int64(len(e.text)) + rowBytes*int64(e.batch.Rows)
}

func (e *textEncoder) reserve(total int64) error {
	if total <= e.reserved {
		return nil
	}
	growth := total - e.reserved
	e.reserved = total
	return e.account.Reserve(growth)
}

// appendRows adds the batch to the text, with the separator before each row.
func (e *textEncoder) appendRows() {
	cells := make([]cell, len(e.batch.Columns))
	for i, column := range e.batch.Columns {
		switch t := column.Type(); {
		case t.Layout() == types.Int:
			cells[i] = e.caches[i].cells(column)
		case t.IsNested() && e.nested != nil:
			cells[i] = e.nested(column, e.zone)
		default:
			cells[i] = quotedCells(column, e.zone, e.quotings[i])
		}
		cells[i] = orNull(column, e.null, cells[i])
	}
	text := e.text
	for row := range e.batch.Rows {
		text = appendShort(text, e.separator)
		text = appendCells(text, e.labels, cells, row)
		text = appendShort(text, e.ending)
	}
	e.text = text
}

func (e *textEncoder) appendTo(file *openFile) error {
	before := e.separator
	if file.Rows == 0 {
		before = e.opening
	}
	if before != "" {
		if err := e.writeFrame(file, before); err != nil {
			return err
		}
	}
	return file.write(e.content)
}

func (e *textEncoder) finish(file *openFile) error {
	switch {
	case file.Rows == 0:
		return e.writeFrame(file, e.opening+e.closing)
	case e.closing != "":
		return e.writeFrame(file, e.closing)
	}
	return nil
}

func (e *textEncoder) writeFrame(file *openFile, text string) error {
	frame, err := e.frames.compress([]byte(text))
	if err != nil {
		return err
	}
	return file.write(frame)
}

// orNull returns the cells of v, given those that are not NULL.
func orNull(v *vector.Vector, null string, value cell) cell {
	nulls := v.Nulls()
	if nulls == nil {
		return value
	}
	return func(dst []byte, row int) []byte {
		if nulls[row] {
			return append(dst, null...)
		}
		return value(dst, row)
	}
}

// quotedCells returns the cells of the rows that are not NULL: their text as a cast to VARCHAR gives it, quoted.
func quotedCells(v *vector.Vector, zone *civil.Zone, quote quoting) cell {
	if t := v.Type(); t == types.Varchar || t == types.JSON {
		texts := vector.Values[string](v)
		return func(dst []byte, row int) []byte { return quote(dst, texts[row]) }
	}
	var unquoted []byte
	text := castCells(v, zone)
	return func(dst []byte, row int) []byte {
		unquoted = text(unquoted[:0], row)
		return quote(dst, vector.AsString(unquoted))
	}
}

// castCells returns the text of a vector that is not text already.
func castCells(v *vector.Vector, zone *civil.Zone) cell {
	if v.Type() == types.Variant {
		variants := vector.VariantsOf(v)
		return func(dst []byte, row int) []byte { return types.AppendVariant(dst, variants.At(row), zone) }
	}
	switch t := v.Type(); t.Layout() {
	case types.Bool:
		return cellsOf(v, strconv.AppendBool)
	case types.Int:
		return cellsOf(v, func(dst []byte, x int64) []byte { return t.AppendInt(dst, x, zone) })
	case types.Wide:
		return cellsOf(v, t.AppendWide)
	case types.Float:
		return cellsOf(v, t.AppendFloat)
	case types.Span:
		return cellsOf(v, types.AppendInterval)
	case types.Bytes:
		return cellsOf(v, types.AppendBlob)
	default:
		return nestedCells(v, zone)
	}
}

func cellsOf[T vector.Element](v *vector.Vector, format func(dst []byte, x T) []byte) cell {
	values := vector.Values[T](v)
	return func(dst []byte, row int) []byte { return format(dst, values[row]) }
}

// nestedCells returns the text of a list, a map or a struct.
func nestedCells(v *vector.Vector, zone *civil.Zone) cell {
	// The members of a value come from these vectors in turn.
	t, members := v.Type(), v.AppendChildren(nil)
	if t.Kind == types.KindMap {
		members = members[0].AppendChildren(nil)
	}
	cells := make([]cell, len(members))
	for i, member := range members {
		cells[i] = quotedCells(member, zone, appendBare)
	}
	var text []byte
	return func(dst []byte, row int) []byte {
		rows := vector.Range{Offset: uint32(row), Length: 1}
		if t.Layout() == types.Repeated {
			rows = vector.Values[vector.Range](v)[row]
		}
		return t.AppendNested(dst, int(rows.Length)*len(members), func(i int) (string, bool) {
			member, at := i%len(members), int(rows.Offset)+i/len(members)
			if members[member].IsNull(at) {
				return "", true
			}
			text = cells[member](text[:0], at)
			return vector.AsString(text), false
		})
	}
}

// appendCells appends a row of each of cells, after its label.
func appendCells(dst []byte, labels []string, cells []cell, row int) []byte {
	for i, cell := range cells {
		dst = cell(appendShort(dst, labels[i]), row)
	}
	return dst
}

// appendShort spares a single byte the call that copies a string.
func appendShort(dst []byte, text string) []byte {
	if len(text) == 1 {
		return append(dst, text[0])
	}
	return append(dst, text...)
}
