package join

import (
	"encoding/binary"
	"math"
	"slices"

	"chevron/internal/memory"
	"chevron/types"
	"chevron/vector"
)

// Band is inequalities between the sides of a join, whose build side is then sorted by the first of them.
//
// Along a chain, the running maximum of a build column never falls, so the rows
// before it reaches a probe value cannot exceed that value; likewise for the
// minimum of what is still to come. For the sorted column this is plain binary
// search. For one that moves with it, such as the end of an interval, it is nearly as good.
type Band struct {
	Limits []Limit
	// Descending says to sort it so.
	Descending bool
}

// Limit says that a build column is at least, or else at most, a probe column.
type Limit struct {
	Probe, Build int
	AtLeast      bool
}

type bandIndex struct {
	*Band
	// members has the rows of each chain, one chain after another. spans has, for the first row of a chain, its part of that.
	members []uint32
	spans   []vector.Range
	// envelopes has, for each limit and member, the running maximum or the remaining minimum.
	envelopes [][]int64
}

func newBandIndex(t *table, band *Band) (b *bandIndex, err error) {
	b = &bandIndex{Band: band}
	if b.members, err = memory.Alloc[uint32](t.account, t.Rows); err != nil {
		return nil, err
	}
	if b.spans, err = memory.AllocZeroed[vector.Range](t.account, t.Rows); err != nil {
		return nil, err
	}
	const inChain = math.MaxUint32
	n := uint32(0)
	for head := range b.spans {
		if b.spans[head].Offset == inChain {
			continue
		}
		start := n
		for at := uint32(head + 1); at != 0; at = t.next[at-1] {
			b.members[n], b.spans[at-1].Offset = at-1, inChain
			n++
		}
		b.spans[head] = vector.Range{Offset: start, Length: n - start}
	}
	for _, limit := range band.Limits {
		envelope, err := b.envelope(t, limit)
		if err != nil {
			return nil, err
		}
		b.envelopes = append(b.envelopes, envelope)
	}
	return b, nil
}

// isLower reports whether a limit cuts off the start of a chain, and not its end.
func (b *bandIndex) isLower(limit Limit) bool { return limit.AtLeast != b.Descending }

func (b *bandIndex) envelope(t *table, limit Limit) ([]int64, error) {
	envelope, err := memory.Alloc[int64](t.account, t.Rows)
	if err != nil {
		return nil, err
	}
	values, never := vector.New(t.Columns[limit.Build].Type()), int64(math.MaxInt64)
	if b.isLower(limit) {
		never = math.MinInt64
	}
	for from := 0; from < t.Rows; from += vector.DefaultSize {
		t.Columns[limit.Build].Gather(values, b.members[from:min(from+vector.DefaultSize, t.Rows)])
		b.place(values, envelope[from:from+values.Len()])
		for i, null := range values.Nulls() {
			if null {
				envelope[from+i] = never
			}
		}
	}
	for _, span := range b.spans {
		if span.Length == 0 {
			continue
		}
		chain := envelope[span.Offset:][:span.Length]
		for i := 1; i < len(chain); i++ {
			if last := len(chain) - 1; b.isLower(limit) {
				chain[i] = max(chain[i], chain[i-1])
			} else {
				chain[last-i] = min(chain[last-i], chain[last-i+1])
			}
		}
	}
	return envelope, nil
}

// place maps values to integers that never fall along the sort order. Values that differ may share one.
func (b *bandIndex) place(v *vector.Vector, places []int64) {
	switch values, ok := v.Int64s(); {
	case ok:
		copy(places, values)
	case v.Type().Layout() == types.Wide:
		for i, x := range vector.Values[types.Int128](v) {
			if places[i], ok = x.Int64(); !ok {
				places[i] = math.MaxInt64 ^ x.Hi>>63
			}
		}
	case v.Type().Layout() == types.Float:
		for i, x := range vector.Values[float64](v) {
			places[i] = types.FloatKey(x)
		}
	case v.Type().Layout() == types.Bytes:
		for i, text := range vector.Values[string](v) {
			var prefix [8]byte
			copy(prefix[:], text)
			places[i] = int64(binary.BigEndian.Uint64(prefix[:]) ^ 1<<63)
		}
	default:
		clear(places)
	}
	for i := 0; b.Descending && i < len(places); i++ {
		places[i] = ^places[i]
	}
}

// narrow moves each probe row's first candidate forward and its stop back.
func (b *bandIndex) narrow(batch *vector.Batch, first, stop []uint32, buffer *[]int64) {
	places := vector.Sized(buffer, len(b.Limits)*batch.Rows)
	for l, limit := range b.Limits {
		b.place(batch.Columns[limit.Probe], places[l*batch.Rows:][:batch.Rows])
		for row, null := range batch.Columns[limit.Probe].Nulls() {
			if null {
				first[row] = 0
			}
		}
	}
	for row, head := range first {
		if head == 0 {
			continue
		}
		from, to := int(b.spans[head-1].Offset), int(b.spans[head-1].Offset+b.spans[head-1].Length)
		for l, limit := range b.Limits {
			switch place := places[l*batch.Rows+row]; {
			case b.isLower(limit):
				skipped, _ := slices.BinarySearch(b.envelopes[l][from:to], place)
				from += skipped
			case place < math.MaxInt64:
				kept, _ := slices.BinarySearch(b.envelopes[l][from:to], place+1)
				to = from + kept
			}
		}
		if first[row] = 0; from < to {
			first[row], stop[row] = b.members[from]+1, b.members[to-1]+1
		}
	}
}
