package aggregate

import (
	"math/bits"

	"chevron/internal/memory"
	"chevron/internal/simd"
	"chevron/types"
	"chevron/vector"
)

// tally is the index by which a distinct collector finds the row that it holds for a group and a value.
//
// Rows are looked up by hash alone, and a whole batch is then compared with what it found.
// A row that found another value tries again with the hash of its hash, as its equals will.
type tally struct {
	slots  []slot
	counts []int64 // for each row held

	hasher                vector.Hasher
	cells                 []int64
	pending, fresh, found []uint32
	stored                []*vector.Vector
}

// slot is a place in an open-addressed table.
type slot struct {
	hash uint32
	row  uint32 // plus 1, or 0 in a free slot
}

func (t *tally) clear() {
	t.slots, t.counts = t.slots[:0], t.counts[:0]
}

// reserve makes room for n rows in all.
func (t *tally) reserve(account *memory.Account, n int) error {
	if 2*n <= len(t.slots) {
		return nil
	}
	slots, err := memory.AllocZeroed[slot](account, 1<<bits.Len(uint(2*n-1)))
	if err != nil {
		return err
	}
	mask := uint32(len(slots) - 1)
	for _, s := range t.slots {
		if s.row != 0 {
			at := s.hash & mask
			for slots[at].row != 0 {
				at = (at + 1) & mask
			}
			slots[at] = s
		}
	}
	memory.Free(account, t.slots)
	t.slots = slots
	return nil
}

func (c *collector) addDistinct(groups []uint32, columns []*vector.Vector, counts []int64) error {
	t := &c.tally
	if err := t.reserve(c.account, c.table.Rows+len(groups)); err != nil {
		return err
	}
	hashes := t.hasher.Hash(columns[:c.distinct], len(groups))
	for i, group := range groups {
		hashes[i] += uint64(group) * groupSpacing
	}
	t.pending = append(t.pending[:0], vector.Sequence(len(groups))...)
	for len(t.pending) > 0 {
		t.probe(hashes, uint32(c.table.Rows))
		if err := c.appendFresh(groups, columns); err != nil {
			return err
		}
		c.verify(groups, columns)
		again := t.pending[:0]
		for i, row := range t.pending {
			switch found := t.found[i]; {
			case found == mismatch:
				hashes[row], again = vector.HashInt(int64(hashes[row])), append(again, row)
			case counts == nil:
				t.counts[found]++
			default:
				t.counts[found] += counts[row]
			}
		}
		t.pending = again
	}
	return nil
}

const (
	mismatch     = ^uint32(0)
	groupSpacing = 0x9E3779B1 // odd, so that no two groups add the same to a hash
)

// probe finds a held row with the hash of each pending row. Where there is none, that row is fresh, and is numbered from next.
func (t *tally) probe(hashes []uint64, next uint32) {
	slots, mask := t.slots, uint32(len(t.slots)-1)
	found, fresh := vector.Sized(&t.found, len(t.pending)), t.fresh[:0]
	for i, row := range t.pending {
		found[i] = uint32(hashes[row]) & mask
	}
	simd.Prefetch(slots, found)
	for i, row := range t.pending {
		hash, at := uint32(hashes[row]), found[i]
		for slots[at].row != 0 && slots[at].hash != hash {
			at = (at + 1) & mask
		}
		if slots[at].row == 0 {
			fresh = append(fresh, row)
			slots[at] = slot{hash, next + uint32(len(fresh))}
		}
		found[i] = slots[at].row - 1
	}
	t.fresh = fresh
}

func (c *collector) appendFresh(groups []uint32, columns []*vector.Vector) error {
	t, at := &c.tally, c.table.Rows
	if err := c.table.AppendRows(&vector.Batch{Columns: columns}, t.fresh); err != nil {
		return err
	}
	if err := memory.Resize(c.account, &c.groups, c.table.Rows); err != nil {
		return err
	}
	vector.Pick(c.groups[at:], groups, t.fresh)
	return memory.Extend(c.account, &t.counts, c.table.Rows)
}

// verify marks as a mismatch each row found that is not equal to its pending row.
func (c *collector) verify(groups []uint32, columns []*vector.Vector) {
	t := &c.tally
	simd.Prefetch(c.groups, t.found)
	simd.Prefetch(t.counts, t.found)
	if t.stored == nil {
		t.stored = vector.NewBatch(c.columns[:c.distinct]).Columns
	}
	for i, stored := range t.stored {
		c.table.Columns[i].Gather(stored, t.found)
	}
	found := t.found[:len(t.pending)]
	for i, row := range t.pending {
		if c.groups[found[i]] != groups[row] {
			found[i] = mismatch
		}
	}
	for i, stored := range t.stored {
		column := columns[i]
		plain := flagsIfAny(column.Nulls()) == nil && flagsIfAny(stored.Nulls()) == nil
		switch {
		case plain && column.Type().Layout() == types.Int:
			markUnequal(found, t.pending, vector.Values[int64](column), vector.Values[int64](stored))
		case plain && column.Type().Layout() == types.Bytes:
			markUnequal(found, t.pending, vector.Values[string](column), vector.Values[string](stored))
		default:
			compare := vector.Comparer(column, stored, false, false)
			for i, row := range t.pending {
				if compare(row, uint32(i)) != 0 {
					found[i] = mismatch
				}
			}
		}
	}
}

func markUnequal[T comparable](found, rows []uint32, values, stored []T) {
	for i, row := range rows {
		if values[row] != stored[i] {
			found[i] = mismatch
		}
	}
}

// condense returns one row for each pair of a group and a dictionary entry in a batch, with the number of
// rows that it stands for. It returns the batch as it is unless the possible pairs are few.
func (c *collector) condense(groups []uint32, columns []*vector.Vector) ([]uint32, []*vector.Vector, []int64) {
	v := columns[0]
	if len(columns) > 1 || v.Form() != vector.Dictionary || 4*c.size*v.Base().Len() > len(groups) {
		return groups, columns, nil
	}
	t, codes, entries := &c.tally, v.Codes(), uint32(v.Base().Len())
	cells, firsts := vector.Sized(&t.cells, c.size*int(entries)), c.rows[:0]
	clear(cells)
	for i, code := range codes {
		cell := &cells[groups[i]*entries+code]
		if *cell++; *cell == 1 {
			firsts = append(firsts, uint32(i))
		}
	}
	c.rows = firsts
	owners, counts := vector.Sized(&c.owners, len(firsts)), vector.Sized(&c.shown.counts, len(firsts))
	for i, row := range firsts {
		owners[i], counts[i] = groups[row], cells[groups[row]*entries+codes[row]]
	}
	c.batch.Columns[0].Gather(v, firsts)
	return owners, c.batch.Columns, counts
}
