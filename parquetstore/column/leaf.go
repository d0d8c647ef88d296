package column

import (
	"errors"

	"chevron/internal/memory"
	"chevron/internal/simd"
	"chevron/parquetstore/page"
	"chevron/parquetstore/schema"
	"chevron/types"
	"chevron/vector"
)

// indexWindow is how many dictionary indexes are unpacked at a time.
const indexWindow = 2048

// leafBuilder makes one segment of the pages that a chunkReader has found.
type leafBuilder struct {
	*chunkReader
	*Decoder
	nulls []bool
}

func (b *leafBuilder) build() (Decoded, error) {
	if err := b.findNulls(); err != nil {
		return nil, err
	}
	switch layout := b.leaf.Type.Layout(); {
	case b.leaf.HoldsSingles():
		return b.singles()
	case (layout == types.Bytes || layout == types.Float) && b.isWorthCoding():
		return b.coded()
	case layout == types.Bytes:
		return b.text()
	case layout == types.Float:
		return buildPlain[float64](b)
	case layout == types.Span:
		return buildPlain[types.Interval](b)
	}
	bounds := vector.NoBounds
	for _, run := range b.runs() {
		if run.Width() > 8 {
			return buildPlain[types.Int128](b)
		}
		lo, hi := schema.MinMax(run)
		bounds = bounds.Union(vector.Bounds{Min: lo, Max: hi})
	}
	if err := b.leaf.CheckRange(bounds.Min, bounds.Max); err != nil {
		return nil, err
	}
	return b.integers(bounds)
}

// runs returns the lanes that values come from: the dictionary's, and those of parts that do without it.
func (b *leafBuilder) runs() (runs []simd.Array) {
	if b.dictionary != nil {
		runs = append(runs, b.dictionary.Lanes)
	}
	for i := range b.parts {
		if p := &b.parts[i]; p.isDirect() {
			runs = append(runs, p.lanes())
		}
	}
	return runs
}

// isDirect reports whether the part has values of its own.
func (p *part) isDirect() bool { return !p.Indexed && p.count > 0 }

func (p *part) lanes() simd.Array { return p.Values.Lanes.Slice(p.first, p.first+p.count) }

func (b *leafBuilder) findNulls() (err error) {
	for i := range b.parts {
		p := &b.parts[i]
		if p.count == p.slots {
			continue
		}
		if b.nulls == nil {
			b.nulls, err = memory.AllocZeroed[bool](b.kept, b.slots)
			if err != nil {
				return err
			}
		}
		definition := p.Definition[p.from:p.to]
		if p.slots < len(definition) {
			slots, err := allocLanes(b.scratch, len(definition), 1)
			if err != nil {
				return err
			}
			hasSlot := definedFrom(&b.starts[0], definition, b.leaf.Slot)
			definition = simd.Compress(slots, simd.Of(definition), hasSlot).Bytes()
		}
		flagNulls(b.nulls[p.at:], definition, b.leaf)
	}
	return nil
}

func allocLanes(account *memory.Account, n, width int) (simd.Array, error) {
	// Whole words keep even the smallest buffer aligned.
	words, err := memory.Alloc[uint64](account, (n*width+7)/8)
	if err != nil {
		return simd.Array{}, err
	}
	return simd.Over(simd.Of(words).Bytes(), width).Slice(0, n), nil
}

// fill returns a lane for each slot. An index picks its lane from table, and direct writes those of any other part.
func (b *leafBuilder) fill(width int, table simd.Array, direct func(dst simd.Array, p *part)) (simd.Array, error) {
	lanes, err := allocLanes(b.kept, b.slots, width)
	for i := 0; i < len(b.parts) && err == nil; i++ {
		p := &b.parts[i]
		dst := lanes.Slice(p.at, p.at+p.slots)
		if p.Indexed {
			err = b.lookUp(dst, table, p)
		} else if p.count > 0 {
			direct(dst, p)
		}
		if p.count < p.slots {
			simd.Spread(dst, p.count, b.nulls[p.at:])
		}
	}
	return lanes, err
}

var errIndex = errors.New("a page refers to an entry that its dictionary does not have")

func (b *leafBuilder) lookUp(dst, table simd.Array, p *part) error {
	if p.Indexes.Width() <= 8 {
		return lookUp(b, dst, table, p, simd.LookUp)
	}
	return lookUp(b, dst, table, p, simd.Gather)
}

func lookUp[T uint8 | uint32](
	b *leafBuilder, dst, table simd.Array, p *part, gather func(dst, table simd.Array, indexes []T),
) error {
	indexes, skip := p.Indexes, p.first
	for from := 0; from < p.count; from += indexWindow {
		to := min(from+indexWindow, p.count)
		if p.count == p.slots && !b.wanted.any(p.at+from, p.at+to) {
			skip += to - from
			continue
		}
		window := simd.As[T](simd.Of(vector.Sized(&b.window, to-from)))[:to-from]
		if err := indexes.Skip(skip); err != nil {
			return err
		}
		if err := page.Read(&indexes, window); err != nil {
			return err
		}
		skip = 0
		if 1<<indexes.Width() > table.Len() { // otherwise every index of that width is in the table
			if table.Len() == 0 || simd.AnyAbove(simd.Of(window), uint32(table.Len()-1)) {
				return errIndex
			}
		}
		gather(dst.Slice(from, to), table, window)
	}
	return nil
}

// narrowed returns the lanes of the given width that hold each value less base.
func (b *leafBuilder) narrowed(values simd.Array, width int, base int64) (simd.Array, error) {
	lanes, err := allocLanes(b.scratch, values.Len(), width)
	if err == nil {
		simd.Convert(lanes, values, -base)
	}
	return lanes, err
}

func (b *leafBuilder) integers(bounds vector.Bounds) (_ Decoded, err error) {
	width, base := frameFor(bounds)
	var table simd.Array
	if b.dictionary != nil {
		table, err = b.narrowed(b.dictionary.Lanes, width, base)
		if err != nil {
			return nil, err
		}
	}
	lanes, err := b.fill(width, table, func(dst simd.Array, p *part) { simd.Convert(dst, p.lanes(), -base) })
	return &Integers{lanes: lanes, base: base, nulls: b.nulls, bounds: bounds}, err
}

// isWorthCoding reports whether all values come from a dictionary, and it is small beside the rows that use it.
func (b *leafBuilder) isWorthCoding() bool {
	for i := range b.parts {
		if b.parts[i].isDirect() {
			return false
		}
	}
	// Work is done once for each entry, which pays if an entry serves several rows.
	const minRowsPerEntry = 4
	return b.dictionary != nil && b.dictionary.Len() <= max(maxSharedEntries, b.slots/minRowsPerEntry)
}

func (b *leafBuilder) coded() (Decoded, error) {
	coding := b.dictionary.coding(b.leaf.Type, b.nulls != nil, b.bases)
	bounds := vector.Bounds{Max: int64(coding.base.Len()) - 1}
	width, _ := frameFor(bounds)
	table, err := b.narrowed(simd.Of(coding.codes), width, 0)
	if err != nil {
		return nil, err
	}
	lanes, err := b.fill(width, table, nil)
	if err != nil {
		return nil, err
	}
	switch width {
	case 1:
		setWhere(simd.As[uint8](lanes), b.nulls, uint8(bounds.Max))
	case 2:
		setWhere(simd.As[uint16](lanes), b.nulls, uint16(bounds.Max))
	default:
		setWhere(simd.As[uint32](lanes), b.nulls, uint32(bounds.Max))
	}
	return &Coded{Codes: &Integers{lanes: lanes, bounds: bounds}, Base: coding.base}, nil
}

// setWhere replaces the flagged codes, without a branch to mispredict.
func setWhere[T uint8 | uint16 | uint32](codes []T, flags []bool, code T) {
	codes = codes[:len(flags)]
	for i, flag := range simd.Of(flags).Bytes() {
		// if flag == 1 { codes[i] = code }
		codes[i] ^= (codes[i] ^ code) & -T(flag)
	}
}

func buildPlain[T float64 | types.Int128 | types.Interval](b *leafBuilder) (_ Decoded, err error) {
	width := simd.Of([]T(nil)).Width()
	var table simd.Array
	if b.dictionary != nil {
		table, err = allocLanes(b.scratch, b.dictionary.Len(), width)
		if err != nil {
			return nil, err
		}
		copyLanes(table, b.dictionary.Lanes)
	}
	lanes, err := b.fill(width, table, func(dst simd.Array, p *part) { copyLanes(dst, p.lanes()) })
	return &plain[T]{simd.As[T](lanes), b.nulls}, err
}

// copyLanes copies lanes of one width, or widens int64s to 128 bits.
func copyLanes(dst, src simd.Array) {
	if dst.Width() == src.Width() {
		copy(dst.Bytes(), src.Bytes())
		return
	}
	wide := simd.As[types.Int128](dst)
	for i, x := range simd.As[int64](src) {
		wide[i] = types.Int128Of(x)
	}
}
