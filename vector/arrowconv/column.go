package arrowconv

import (
	"encoding/binary"
	"encoding/hex"
	"slices"
	"time"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	arrowmemory "github.com/apache/arrow-go/v18/arrow/memory"

	"chevron/internal/civil"
	"chevron/internal/memory"
	"chevron/internal/simd"
	"chevron/types"
	"chevron/vector"
)

const uuidLength = 36

// column is an Arrow array being written.
//
// What lies under a NULL is written as zeros. In a vector it is whatever
// recycled memory held, which may be the data of another user's query.
type column struct {
	arrowType       arrow.DataType
	pool            *memory.Account
	rows, nullCount int
	validity        []byte // empty until the first NULL
	offsets, values []byte
	children        []*column

	part      *vector.Vector // what the parent passes to this child
	childRows []uint32

	// enum is the type of a dictionary, and labels its values once they are made.
	enum   types.Type
	labels *array.Data
	// zone is for the instants in a variant, and text for the labels of an enum that goes as text.
	zone *civil.Zone
	text *vector.Vector
}

func newColumn(t types.Type, arrowType arrow.DataType, pool *memory.Account, zone *time.Location) *column {
	c := &column{arrowType: arrowType, pool: pool}
	switch t.Kind {
	case types.KindVariant:
		c.zone = civil.NewZone(zone)
		return c
	case types.KindEnum:
		c.enum, c.text = t, vector.New(types.Varchar)
	}
	for i, field := range t.Fields() {
		child := newColumn(field.Type, arrowType.(arrow.NestedType).Fields()[i].Type, pool, zone)
		child.part = vector.New(field.Type)
		c.children = append(c.children, child)
	}
	return c
}

func (c *column) clear() {
	c.rows, c.nullCount = 0, 0
	c.validity, c.offsets, c.values = c.validity[:0], c.offsets[:0], c.values[:0]
	for _, child := range c.children {
		child.clear()
	}
}

// extend adds n elements of arbitrary content to a buffer and returns them.
func extend[T any](c *column, buffer *[]byte, n int) []T {
	at, bytes := len(*buffer), n*int(unsafe.Sizeof(*new(T)))
	// The size is rounded up to whole words, which keeps even the smallest buffer aligned. The pool has no limit, so it
	// cannot refuse.
	_ = memory.Resize(c.pool, buffer, (at+bytes+8)&^7)
	start := &(*buffer)[at]
	*buffer = (*buffer)[:at+bytes]
	return unsafe.Slice((*T)(unsafe.Pointer(start)), n)
}

func (c *column) append(v *vector.Vector) (err error) {
	if err := checkLimits(v); err != nil {
		return err
	}
	nulls := v.Nulls()
	switch c.storageID() {
	case arrow.NULL:
		c.rows += v.Len()
		c.nullCount = c.rows
		return nil
	case arrow.BOOL:
		c.appendBools(vector.Values[bool](v), nulls)
	case arrow.INT8, arrow.UINT8:
		appendNarrowed[uint8](c, vector.Values[int64](v), nulls)
	case arrow.INT16, arrow.UINT16:
		appendNarrowed[uint16](c, vector.Values[int64](v), nulls)
	case arrow.INT32, arrow.UINT32, arrow.DATE32:
		appendNarrowed[uint32](c, vector.Values[int64](v), nulls)
	case arrow.INT64, arrow.TIME64, arrow.TIMESTAMP:
		appendCopied(c, vector.Values[int64](v), nulls)
	case arrow.UINT64:
		out := extend[uint64](c, &c.values, v.Len())
		for i, x := range vector.Values[types.Int128](v) {
			out[i] = x.Lo
		}
		clearNulls(out, nulls)
	case arrow.FLOAT32:
		out := extend[float32](c, &c.values, v.Len())
		simd.Narrow(out, vector.Values[float64](v))
		clearNulls(out, nulls)
	case arrow.FLOAT64:
		appendCopied(c, vector.Values[float64](v), nulls)
	case arrow.DECIMAL128:
		c.appendDecimals(v, nulls)
	case arrow.INTERVAL_MONTH_DAY_NANO:
		c.appendIntervals(vector.Values[types.Interval](v), nulls)
	case arrow.STRING, arrow.BINARY:
		c.appendAsText(v, nulls)
	case arrow.FIXED_SIZE_LIST:
		err = c.appendArrays(v, nulls)
	case arrow.LIST, arrow.MAP:
		err = c.appendLists(v, nulls)
	case arrow.STRUCT:
		for i := 0; i < len(c.children) && err == nil; i++ {
			c.children[i].part.Member(v, i)
			err = c.children[i].append(c.children[i].part)
		}
	}
	c.appendValidity(v.Len(), nulls)
	return err
}

// appendAsText writes the types whose Arrow form is text or bytes.
func (c *column) appendAsText(v *vector.Vector, nulls []bool) {
	switch v.Type().Kind {
	case types.KindUUID:
		c.appendUUIDs(vector.Values[types.Int128](v), nulls)
	case types.KindVariant:
		c.appendVariants(v, nulls)
	case types.KindEnum:
		c.text.SetLabels(v)
		c.appendText(c.text, nulls)
	default:
		c.appendText(v, nulls)
	}
}

// appendValidity keeps the bits past the last row set, so that only NULLs need writing.
func (c *column) appendValidity(n int, nulls []bool) {
	at := c.rows
	c.rows += n
	if c.nullCount == 0 && !slices.Contains(nulls, true) {
		return
	}
	vector.Fill(extend[byte](c, &c.validity, (c.rows+7)/8-len(c.validity)), 0xff)
	validity, count := c.validity, 0
	for i, null := range nulls {
		bit, row := vector.Bit(null), uint(at+i)
		// Clear the row's bit if it is NULL, without a branch.
		validity[row/8] &^= byte(bit) << (row % 8)
		count += bit
	}
	c.nullCount += count
}

func (c *column) appendBools(values, nulls []bool) {
	clear(extend[byte](c, &c.values, (c.rows+len(values)+7)/8-len(c.values)))
	for i, x := range values {
		if x && (nulls == nil || !nulls[i]) {
			bitutil.SetBit(c.values, c.rows+i)
		}
	}
}

func clearNulls[T any](values []T, nulls []bool) {
	for i, null := range nulls {
		if null {
			values[i] = *new(T)
		}
	}
}

func appendCopied[T any](c *column, values []T, nulls []bool) {
	out := extend[T](c, &c.values, len(values))
	copy(out, values)
	clearNulls(out, nulls)
}

func appendNarrowed[T uint8 | uint16 | uint32](c *column, values []int64, nulls []bool) {
	out := extend[T](c, &c.values, len(values))
	simd.Convert(simd.Of(out), simd.Of(values), 0)
	clearNulls(out, nulls)
}

type number interface {
	~int8 | ~int16 | ~int32 | ~int64 | ~uint8 | ~uint16 | ~uint32 | ~float32 | ~float64
}

func (c *column) appendDecimals(v *vector.Vector, nulls []bool) {
	narrow, ok := v.Int64s()
	if !ok {
		appendCopied(c, vector.Values[types.Int128](v), nulls)
		return
	}
	out := extend[types.Int128](c, &c.values, len(narrow))
	for i, x := range narrow {
		out[i] = types.Int128Of(x)
	}
	clearNulls(out, nulls)
}

func (c *column) appendIntervals(values []types.Interval, nulls []bool) {
	out := extend[arrow.MonthDayNanoInterval](c, &c.values, len(values))
	for i, x := range values {
		out[i] = arrow.MonthDayNanoInterval{Months: x.Months, Days: x.Days, Nanoseconds: x.Micros * 1000}
	}
	clearNulls(out, nulls)
}

// extendOffsets returns where the next n rows end, for writing.
func (c *column) extendOffsets(n int) []int32 {
	if len(c.offsets) == 0 {
		extend[int32](c, &c.offsets, 1)[0] = 0
	}
	return extend[int32](c, &c.offsets, n)
}

func (c *column) appendUUIDs(values []types.Int128, nulls []bool) {
	ends := c.extendOffsets(len(values))
	for i, x := range values {
		if nulls == nil || !nulls[i] {
			var raw [16]byte
			// The top bit was flipped, so that UUIDs sort as signed numbers.
			binary.BigEndian.PutUint64(raw[:], uint64(x.Hi)^1<<63)
			binary.BigEndian.PutUint64(raw[8:], x.Lo)
			rest, text := raw[:], extend[byte](c, &c.values, uuidLength)[:0]
			for _, group := range [...]int{4, 2, 2, 2} {
				text = append(hex.AppendEncode(text, rest[:group]), '-')
				rest = rest[group:]
			}
			hex.AppendEncode(text, rest)
		}
		ends[i] = int32(len(c.values))
	}
}

func (c *column) appendLists(v *vector.Vector, nulls []bool) error {
	child, ends := c.children[0], c.extendOffsets(v.Len())
	c.childRows = c.childRows[:0]
	for i, r := range vector.Values[vector.Range](v) {
		if nulls == nil || !nulls[i] {
			c.childRows = append(c.childRows, vector.SequenceBetween(int(r.Offset), int(r.Offset+r.Length))...)
		}
		ends[i] = int32(child.rows + len(c.childRows))
	}
	child.part.Gather(v.Child(0), c.childRows)
	if c.arrowType.ID() == arrow.MAP {
		if err := checkKeys(child.part); err != nil {
			return err
		}
	}
	return child.append(child.part)
}

// finish returns the array, whose buffers are on loan from a builder.
func (c *column) finish(d *recordBuilder) arrow.ArrayData {
	buffers := []*arrowmemory.Buffer{nil}
	if len(c.validity) > 0 {
		buffers[0] = d.lend(c.validity)
	}
	switch c.arrowType.ID() {
	case arrow.NULL, arrow.STRUCT, arrow.FIXED_SIZE_LIST:
	case arrow.LIST, arrow.MAP:
		buffers = append(buffers, d.lend(c.offsets))
	case arrow.STRING, arrow.BINARY:
		buffers = append(buffers, d.lend(c.offsets), d.lend(c.values))
	default:
		buffers = append(buffers, d.lend(c.values))
	}
	children := make([]arrow.ArrayData, len(c.children))
	for i, child := range c.children {
		children[i] = child.finish(d)
		defer children[i].Release()
	}
	defer arrowmemory.ReleaseBuffers(buffers)
	if c.arrowType.ID() == arrow.DICTIONARY {
		return array.NewDataWithDictionary(c.arrowType, c.rows, buffers, c.nullCount, 0, c.dictionary())
	}
	return array.NewData(c.arrowType, c.rows, buffers, children, c.nullCount, 0)
}
