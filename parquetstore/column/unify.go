package column

import (
	"errors"
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/axiomhq/hyperloglog"

	"chevron/catalog"
	"chevron/internal/memory"
	"chevron/internal/simd"
	"chevron/types"
	"chevron/vector"
)

// Piece is a segment of text and its length.
type Piece struct {
	Segment Segment
	Rows    int
}

// Unifier gives the segments of a column of text one dictionary. Grouping and joining then run on its codes,
// and a filter or function runs once for each distinct string of the whole column.
//
// It takes four passes, each with a task for each piece:
//
//  1. Estimate the number of distinct hashes, to size a hash table or to give up.
//  2. Put each row's hash into that table. The row that claims a slot owns it.
//  3. Number the owners in the order of their rows, and copy their strings into the base.
//  4. Give each row the number in its slot, and check that the entry is its string.
//
// For example, the pieces [b a b] and [c a] become the base [b a c] and the codes [0 1 0] and [2 1].
//
// If a piece has a short dictionary of its own, its entries go through the passes in place of its rows.
type Unifier struct {
	Type    types.Type
	Pieces  []Piece
	Account *memory.Account
	// MaxBytes is the most that the base may take.
	MaxBytes int64
	// Parallel runs numbered tasks.
	Parallel func(tasks int, task func(i int) error) error

	slots  []hashSlot
	pieces []pieceCodes
}

// hashSlot is a slot of a hash table with linear probing that all tasks fill at once. A hash of 0 marks an empty one.
type hashSlot struct {
	hash atomic.Uint64
	code uint32
}

// pieceCodes is what the passes know of one piece.
type pieceCodes struct {
	// codes has each row's slot, with ownerBit if the row owns that, and at last its code.
	codes []uint32
	// The piece owns entries, with bytes of text. Its first is firstEntry, whose text is at firstByte.
	entries, bytes, firstEntry, firstByte int
}

const ownerBit = 1 << 31

// ErrNotUnified says that a column is better left as it is.
var ErrNotUnified = errors.New("the column has too many distinct strings for one dictionary")

// Unify returns each piece as codes of one base. The codes live until the account closes.
func (u *Unifier) Unify() ([]*Coded, error) {
	if err := u.makeTable(); err != nil {
		return nil, err
	}
	defer memory.Free(u.Account, u.slots)
	u.pieces = make([]pieceCodes, len(u.Pieces))
	if err := u.Parallel(len(u.Pieces), u.claimSlots); err != nil {
		return nil, err
	}
	base, err := u.makeBase()
	if err != nil {
		return nil, err
	}
	coded := make([]*Coded, len(u.Pieces))
	return coded, u.Parallel(len(u.Pieces), func(i int) (err error) {
		coded[i], err = u.encode(i, base)
		return err
	})
}

// ownDictionary returns the piece as codes if it has far fewer entries than rows, and otherwise nil.
func (p Piece) ownDictionary() *Coded {
	// A longer dictionary may be that of a whole column, of which the piece uses a small part.
	const minRowsPerEntry = 2
	if coded, ok := p.Segment.(*Coded); ok && minRowsPerEntry*coded.Base.Len() <= p.Rows {
		return coded
	}
	return nil
}

// strings returns how many strings of the piece go through the passes.
func (p Piece) strings() int {
	if own := p.ownDictionary(); own != nil {
		return own.Base.Len()
	}
	return p.Rows
}

// eachBatch passes the strings of a piece to visit, with the position of the first.
func (u *Unifier) eachBatch(piece int, visit func(first int, values *vector.Vector) error) error {
	var picks Picks
	values, p := vector.New(u.Type), u.Pieces[piece]
	for from := 0; from < p.strings(); from += vector.DefaultSize {
		picks.setRange(from, min(from+vector.DefaultSize, p.strings()))
		if own := p.ownDictionary(); own != nil {
			values.SetDictionary(own.Base, picks.list())
		} else {
			p.Segment.Gather(values, &picks)
		}
		if err := visit(from, values); err != nil {
			return err
		}
	}
	return nil
}

func (u *Unifier) makeTable() error {
	const (
		// maxDistinctShare is where entries would hardly save work, and would take far more room than the rows.
		maxDistinctShare = 0.85
		// sketchPrecision gives an error of about 2%.
		sketchPrecision = 12
		// slotsPerEntry is the least, before it is rounded up to a power of two.
		slotsPerEntry = 1.5
	)
	var mu sync.Mutex
	total, _ := hyperloglog.NewSketch(sketchPrecision, false) // only a precision out of range fails
	rows := 0
	err := u.Parallel(len(u.Pieces), func(i int) error {
		var hasher vector.Hasher
		sketch, _ := hyperloglog.NewSketch(sketchPrecision, false)
		_ = u.eachBatch(i, func(_ int, values *vector.Vector) error {
			for _, hash := range hasher.Hash([]*vector.Vector{values}, values.Len()) {
				sketch.InsertHash(hash)
			}
			return nil
		})
		mu.Lock()
		defer mu.Unlock()
		rows += u.Pieces[i].Rows
		return total.Merge(sketch)
	})
	if err != nil {
		return err
	}
	distinct := float64(total.Estimate())
	slots := 2 << bits.Len(uint(slotsPerEntry*distinct/2)|vector.DefaultSize)
	isTooLarge := distinct*vector.EntryBytes > float64(u.MaxBytes) || slots > ownerBit
	if isTooLarge || distinct > maxDistinctShare*float64(rows) && rows > catalog.MaxDimensionRows {
		return ErrNotUnified
	}
	u.slots, err = memory.Alloc[hashSlot](u.Account, slots)
	if err != nil {
		return err
	}
	return u.Parallel(len(u.Pieces), func(i int) error {
		clear(u.slots[i*slots/len(u.Pieces) : (i+1)*slots/len(u.Pieces)])
		return nil
	})
}

func (u *Unifier) claimSlots(piece int) (err error) {
	p := &u.pieces[piece]
	p.codes, err = memory.Alloc[uint32](u.Account, u.Pieces[piece].strings())
	if err != nil {
		return err
	}
	var hasher vector.Hasher
	shift := bits.LeadingZeros64(uint64(len(u.slots) - 1))
	return u.eachBatch(piece, func(first int, values *vector.Vector) error {
		hashes, strings := hasher.Hash([]*vector.Vector{values}, values.Len()), vector.Values[string](values)
		places := p.codes[first:][:len(hashes)]
		for i, hash := range hashes {
			places[i] = uint32(hash >> shift)
		}
		simd.Prefetch(u.slots, places)
		for i, hash := range hashes {
			at, claimed, ok := u.findSlot(places[i], hash)
			if !ok {
				return ErrNotUnified
			}
			places[i] = at
			if claimed {
				places[i] |= ownerBit
				p.entries++
				p.bytes += len(strings[i])
			}
		}
		return nil
	})
}

// findSlot returns the slot of a hash, which it claims if the hash is new.
func (u *Unifier) findSlot(at uint32, hash uint64) (slot uint32, claimed, ok bool) {
	// Only a table that is far fuller than was estimated, or strings that were made to collide, need this many steps.
	const maxSteps = 1 << 10
	for steps := 0; steps < maxSteps && hash != 0; steps++ {
		s := &u.slots[at].hash
		if s.Load() == 0 && s.CompareAndSwap(0, hash) {
			return at, true, true
		}
		if s.Load() == hash {
			return at, false, true
		}
		at = (at + 1) & uint32(len(u.slots)-1)
	}
	return 0, false, false
}

func (u *Unifier) makeBase() (*vector.Vector, error) {
	count, bytes := 0, 0
	for i := range u.pieces {
		p := &u.pieces[i]
		p.firstEntry, p.firstByte = count, bytes
		count += p.entries
		bytes += p.bytes
	}
	size := int64(bytes + count*vector.EntryBytes)
	if size > u.MaxBytes {
		return nil, ErrNotUnified
	}
	if err := u.Account.Reserve(size); err != nil {
		return nil, err
	}
	entries := vector.NewEntries(count, bytes)
	// Only one row owns the hash of NULL, so only one task writes this.
	null := -1
	err := u.Parallel(len(u.pieces), func(piece int) error {
		p := &u.pieces[piece]
		entry, offset := p.firstEntry, p.firstByte
		return u.eachBatch(piece, func(first int, values *vector.Vector) error {
			for i, s := range vector.Values[string](values) {
				at := p.codes[first+i]
				if at&ownerBit == 0 {
					continue
				}
				at &^= ownerBit
				p.codes[first+i] = at
				u.slots[at].code = uint32(entry)
				entries.Set(entry, offset, s, u.slots[at].hash.Load())
				if values.IsNull(i) {
					null = entry
				}
				entry++
				offset += len(s)
			}
			return nil
		})
	})
	return entries.Freeze(u.Type, null), err
}

func (u *Unifier) encode(piece int, base *vector.Vector) (*Coded, error) {
	codes, decoded, same := u.pieces[piece].codes, vector.New(u.Type), make([]bool, vector.DefaultSize)
	err := u.eachBatch(piece, func(first int, values *vector.Vector) error {
		batch := codes[first:][:values.Len()]
		simd.Prefetch(u.slots, batch)
		for i, at := range batch {
			batch[i] = u.slots[at].code
		}
		decoded.SetDictionary(base, batch)
		simd.PrefetchTexts(vector.Values[string](decoded))
		vector.MatchRows(false, values, decoded, same[:len(batch)])
		if slices.Contains(same[:len(batch)], false) {
			return ErrNotUnified // two strings have one hash
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if own := u.Pieces[piece].ownDictionary(); own != nil {
		entries := codes
		if codes, err = memory.Alloc[uint32](u.Account, u.Pieces[piece].Rows); err != nil {
			return nil, err
		}
		simd.Convert(simd.Of(codes), own.Codes.lanes.Slice(0, len(codes)), 0)
		simd.Gather(simd.Of(codes), simd.Of(entries), codes)
	}
	bounds := vector.Bounds{Max: int64(base.Len()) - 1}
	width, _ := frameFor(bounds)
	// Narrowing in place is safe, since no lane is written before it has been read.
	lanes := simd.Over(simd.Of(codes).Bytes(), width).Slice(0, len(codes))
	simd.Convert(lanes, simd.Of(codes), 0)
	return &Coded{Codes: &Integers{lanes: lanes, bounds: bounds}, Base: base}, nil
}
