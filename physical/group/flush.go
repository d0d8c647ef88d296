package group

import (
	"chevron/internal/threshold"
	"chevron/physical/exec"
	"chevron/vector"
)

// These are the five reasons for a worker to flush its table.

// morselOrder keeps a table to consecutive morsels, for calls that depend on the order of rows.
type morselOrder struct{ matters bool }

// hasGap reports whether another worker may have had a morsel between the table's last and the next.
func (o morselOrder) hasGap(last, next int64) bool {
	return o.matters && last != noSequence && next != last+1
}

// memoryLimit flushes a table before the aggregation outgrows its share of memory, so that the runs can spill.
type memoryLimit struct {
	space *exec.Workspace
	// forced is [exec.Options.OperatorMemory].
	forced int64
	// checked is the size of the table when it was last found to fit.
	checked int64
}

// minFlushedBytes is the size below which a table is not worth emptying to save memory.
const minFlushedBytes = 1 << 20

func (m *memoryLimit) isExceededBy(t *table) bool {
	used := t.account.Used()
	isLarge := used > minFlushedBytes || m.forced > 0 && used > m.forced
	if !isLarge || used == m.checked {
		return false
	}
	// A table doubles as it grows, and saving it takes a copy.
	if !m.space.Fits(m.space.Used() + 2*used) {
		return true
	}
	m.checked = used
	return false
}

// keptRowsLimit flushes a table whose states keep their rows, however much memory is free. The table is then filled
// again with as many rows, for which it has the room already.
type keptRowsLimit struct {
	// bytes is the size at which a new table is flushed, or 0 for none.
	bytes int64
	// rows is how many the table had at that flush, and emptyBytes its size afterwards. They are 0 before.
	rows       int
	emptyBytes int64
}

func (k *keptRowsLimit) isReachedBy(t *table, rows int) bool {
	if k.rows > 0 {
		return rows >= k.rows
	}
	return k.bytes > 0 && t.account.Used() > k.bytes
}

// isOutgrownBy reports whether the rows have become much wider than those that set their number.
func (k *keptRowsLimit) isOutgrownBy(t *table) bool {
	return k.rows > 0 && t.account.Used() > k.emptyBytes+k.bytes
}

// noteFlush is called when a table that reached the limit with some rows has been emptied.
func (k *keptRowsLimit) noteFlush(t *table, rows int) {
	if k.rows == 0 {
		k.rows, k.emptyBytes = rows, t.account.Used()
	}
}

func (k *keptRowsLimit) restart() { k.rows = 0 }

// sizeLimit flushes a table that would outgrow the cache. If the table has hardly shrunk its rows, looking up their
// keys is wasted, and the next ones bypass it: each goes into a run as a group of its own.
type sizeLimit struct {
	groups int
	scale  threshold.Scale
	// rows counts those that have gone into the table since it was flushed.
	rows int
	// runGroups is the size of a run, which is known from the first flush on.
	runGroups int
	// bypassedRowsLeft counts the rows that are still to pass without a lookup of their keys.
	bypassedRowsLeft int
}

const (
	// bypassedRows is how many bypass a table before it is tried again, in case the data has changed.
	// Trials then take one row in twenty-five.
	bypassedRows = 24 * cachedGroups
	// A table is worth its lookups if it merges at least one row in minMergedShare.
	minMergedShare = 8
)

func (s *sizeLimit) count(rows int) { s.rows += rows }

func (s *sizeLimit) restart() { s.rows = 0 }

func (s *sizeLimit) isCached() bool { return s.groups == s.scale.Of(cachedGroups) }

// raise lets the table outgrow the cache. It gets twice the most that was expected, since the estimate may be low.
func (s *sizeLimit) raise() { s.groups = 2 * s.scale.Of(maxLocalGroups) }

func (s *sizeLimit) isReachedBy(t *table) bool {
	if t.bypassed {
		return t.groups() >= s.scale.Of(s.runGroups-vector.DefaultSize)
	}
	return t.groups() >= s.groups
}

// bypassesNext decides, for a table that is full, whether the rows after its flush are to bypass it.
func (s *sizeLimit) bypassesNext(t *table) bool {
	s.bypassedRowsLeft = max(s.bypassedRowsLeft-s.rows, 0)
	hardlyShrinks := t.groups() > s.rows-s.rows/minMergedShare
	// Sorted keys cost no lookups.
	if hardlyShrinks && !t.bypassed && !t.keys.IsSorted() {
		s.bypassedRowsLeft = s.scale.Of(bypassedRows)
	}
	return s.bypassedRowsLeft > 0
}

// sortedRuns flushes a table of sorted keys at the end of each morsel. If the whole input is sorted, the runs then
// cover ranges that do not overlap, and merging them needs no index either.
type sortedRuns struct {
	// minGroups is the size below which a run would cost more than it saves.
	minGroups int
}

func (sortedRuns) mayHold(t *table) bool { return t.keys != nil && t.keys.IsSorted() }

func (s sortedRuns) isComplete(t *table) bool { return s.mayHold(t) && t.groups() >= s.minGroups }
