package vector

import (
	"errors"
	"unsafe"

	"chevron/internal/memory"
	"chevron/internal/simd"
	"chevron/types"
)

// Piece is the rows [From, To) of a store.
type Piece struct {
	Store    *Store
	From, To int
}

// Concatenation makes one store of many pieces, in such a way that many goroutines can share the copying.
//
//  1. If [Concatenation.NeedsMeasuring], call [Concatenation.Measure] for each piece.
//  2. Call [Concatenation.Allocate], which works out where each piece goes.
//  3. Call [Concatenation.Copy] for each piece.
//
// Within steps 1 and 3, different pieces may be handled at once.
type Concatenation struct {
	whole  *Store
	pieces []Piece
	// firstRows has the position of each piece in whole.
	firstRows []int
	// textOffsets has, for each piece of strings, first the size of its text and then where that goes.
	textOffsets []int
	hasNulls    bool
	// decodes says that some pieces are dictionary codes and must be decoded, because the pieces share no dictionary.
	decodes  bool
	children []*Concatenation
}

// NewConcatenation plans a store of the given pieces, in order. Their stores must not change until it is made.
func NewConcatenation(t types.Type, pieces []Piece, account *memory.Account) *Concatenation {
	return planConcatenation(NewStore(t, account), pieces)
}

func planConcatenation(whole *Store, pieces []Piece) *Concatenation {
	c := &Concatenation{whole: whole, pieces: pieces, firstRows: make([]int, len(pieces))}
	anyCodes := false
	for i, p := range pieces {
		c.firstRows[i] = whole.length
		if p.From == p.To {
			continue
		}
		if whole.length == 0 {
			whole.base = p.Store.base
		} else if whole.base != p.Store.base {
			whole.base = nil
		}
		whole.length += p.To - p.From
		whole.narrow = whole.narrow && p.Store.narrow
		whole.bounds = whole.bounds.Union(p.Store.bounds)
		c.hasNulls = c.hasNulls || p.Store.nulls != nil
		anyCodes = anyCodes || p.Store.base != nil
	}
	c.decodes = anyCodes && whole.base == nil
	if whole.holdsOwnText() {
		c.textOffsets = make([]int, len(pieces))
	}
	for i, child := range whole.children {
		childPieces := make([]Piece, len(pieces))
		for k, p := range pieces {
			childPieces[k] = p.child(i)
		}
		c.children = append(c.children, planConcatenation(child, childPieces))
	}
	return c
}

// child returns the rows of a child store that belong to the piece.
func (p Piece) child(i int) Piece {
	child := Piece{p.Store.children[i], p.From, p.To}
	switch {
	case p.From == p.To:
		child.From, child.To = 0, 0
	case p.Store.typ.Layout() == types.Repeated:
		// A store keeps the elements of its lists in order and without gaps.
		lists := stored[Range](p.Store)[p.From:p.To]
		last := lists[len(lists)-1]
		child.From, child.To = int(lists[0].Offset), int(last.Offset+last.Length)
	}
	return child
}

// NeedsMeasuring reports whether the size of the result is known only from a look at every row.
func (c *Concatenation) NeedsMeasuring() bool {
	for _, child := range c.children {
		if child.NeedsMeasuring() {
			return true
		}
	}
	return c.decodes
}

// Measure finds the size of the text that a piece of dictionary codes stands for.
func (c *Concatenation) Measure(piece int) {
	for _, child := range c.children {
		child.Measure(piece)
	}
	p := c.pieces[piece]
	if !c.decodes || p.Store.base == nil {
		return
	}
	entries, nulls := elements[string](p.Store.base), p.Store.base.nulls
	size := 0
	for _, code := range stored[uint32](p.Store)[p.From:p.To] {
		if nulls == nil || !nulls[code] {
			size += len(entries[code])
		}
	}
	c.textOffsets[piece] = size
}

// Allocate reserves the memory of the result, and returns that. It may be read once all pieces are copied.
func (c *Concatenation) Allocate() (*Store, error) {
	whole := c.whole
	if whole.length > MaxStoreRows {
		return nil, errTooManyRows()
	}
	for _, child := range c.children {
		if _, err := child.Allocate(); err != nil {
			return nil, err
		}
	}
	if c.hasNulls {
		if err := memory.Resize(whole.account, &whole.nulls, whole.length); err != nil {
			return nil, err
		}
	}
	if !whole.holdsOwnText() {
		_, err := whole.extend(whole.length * whole.width())
		return whole, err
	}
	size := 0
	for i, p := range c.pieces {
		bytes := c.textOffsets[i]
		if p.Store.base == nil && p.From < p.To {
			bytes = int(p.Store.ends[p.To] - p.Store.ends[p.From])
		}
		c.textOffsets[i] = size
		size += bytes
	}
	_, err := whole.extend(size)
	if err := errors.Join(err, memory.Resize(whole.account, &whole.ends, whole.length+1)); err != nil {
		return nil, err
	}
	whole.ends[0] = 0
	return whole, nil
}

// Copy puts a piece in its place.
func (c *Concatenation) Copy(piece int) {
	p := c.pieces[piece]
	whole := c.whole
	first := c.firstRows[piece]
	if p.From == p.To {
		return
	}
	end := first + p.To - p.From
	if p.Store.nulls != nil {
		copy(whole.nulls[first:end], p.Store.nulls[p.From:p.To])
	} else if c.hasNulls {
		clear(whole.nulls[first:end])
	}
	for _, child := range c.children {
		child.Copy(piece)
	}
	switch {
	case whole.holdsOwnText() && p.Store.base != nil:
		decodeText(whole.ends[first+1:end+1], whole.data, c.textOffsets[piece], p)
	case whole.holdsOwnText():
		copyText(whole.ends[first+1:end+1], whole.data, c.textOffsets[piece], p)
	case whole.typ.Layout() == types.Repeated:
		elements := c.children[0]
		shift := uint32(elements.firstRows[piece] - elements.pieces[piece].From)
		lists := stored[Range](whole)[first:end]
		for i, list := range stored[Range](p.Store)[p.From:p.To] {
			lists[i] = Range{list.Offset + shift, list.Length}
		}
	case p.Store.narrow && !whole.narrow:
		widen(stored[types.Int128](whole)[first:end], stored[int64](p.Store)[p.From:p.To])
	default:
		width := whole.width()
		copy(whole.data[first*width:end*width], p.Store.data[p.From*width:p.To*width])
	}
}

// copyText writes the strings of a piece to text from an offset on, and sets where each ends.
func copyText(ends []uint64, text []byte, offset int, p Piece) {
	start := p.Store.ends[p.From]
	copy(text[offset:], p.Store.data[start:p.Store.ends[p.To]])
	shift := uint64(offset) - start
	for i, end := range p.Store.ends[p.From+1 : p.To+1] {
		ends[i] = end + shift
	}
}

// decodeText is [copyText] for a piece of dictionary codes.
func decodeText(ends []uint64, text []byte, offset int, p Piece) {
	part := New(p.Store.typ)
	for from := p.From; from < p.To; from += DefaultSize {
		p.Store.Slice(part, from, min(from+DefaultSize, p.To))
		values, nulls := Values[string](part), part.Nulls()
		end := simd.Ends(ends[from-p.From:][:len(values)], offset, values, nulls)
		simd.Join(text[offset:end:end], values, nulls)
		offset = end
	}
}

// width returns the bytes that a row takes in the data of a store that holds no text of its own.
func (s *Store) width() int {
	if s.base != nil {
		return int(unsafe.Sizeof(uint32(0)))
	}
	return widthOf(s.typ.Layout(), s.narrow)
}
