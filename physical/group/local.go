package group

import (
	"cmp"

	"chevron/physical/exec"
	"chevron/vector"
)

// local is one worker's table, and the runs that it has flushed.
type local struct {
	*aggregation
	table *table
	// runs is nil before the first flush.
	runs *exec.Partitioner
	// sequence is that of the last morsel in the table, or noSequence.
	sequence int64

	// Each of these decides one reason to flush.
	order  morselOrder
	memory memoryLimit
	kept   keptRowsLimit
	size   sizeLimit
	sorted sortedRuns
}

const noSequence = -1

func (a *aggregation) newLocal() *local {
	q := a.query
	return &local{
		aggregation: a,
		table:       a.newTable(a.expectedGroups()),
		sequence:    noSequence,
		order:       morselOrder{matters: a.needsOrder()},
		memory:      memoryLimit{space: a.space, forced: q.OperatorMemory},
		kept:        keptRowsLimit{bytes: a.maxTableBytes()},
		size:        sizeLimit{groups: q.Thresholds.Of(cachedGroups), scale: q.Thresholds},
		sorted:      sortedRuns{minGroups: q.Thresholds.Of(fewGroups)},
	}
}

func (l *local) add(w *exec.Worker, batch *vector.Batch) error {
	if l.sequence != w.Sequence() {
		if err := l.startMorsel(w); err != nil {
			return err
		}
	}
	if err := l.table.update(batch); err != nil || l.table.keys == nil {
		return err
	}
	l.size.count(batch.Rows)
	switch {
	case l.memory.isExceededBy(l.table) || l.kept.isOutgrownBy(l.table):
		err := l.flush(w)
		l.table.account.Close()
		l.table = l.newTable(0)
		l.kept.restart()
		return err
	case l.kept.isReachedBy(l.table, l.size.rows):
		rows := l.size.rows
		err := l.flush(w)
		l.kept.noteFlush(l.table, rows)
		return err
	case !l.size.isReachedBy(l.table):
	case l.runs == nil && l.size.isCached() && l.repaysLargeTable(l.table, l.size.rows):
		l.size.raise()
	default:
		bypass := l.size.bypassesNext(l.table)
		err := l.flush(w)
		l.table.bypassed = bypass
		return err
	}
	return nil
}

func (l *local) startMorsel(w *exec.Worker) error {
	if l.order.hasGap(l.sequence, w.Sequence()) {
		if err := l.flush(w); err != nil {
			return err
		}
	}
	l.sequence = w.Sequence()
	if l.sorted.mayHold(l.table) {
		w.AtMorselEnd(func() error {
			if l.sorted.isComplete(l.table) {
				return l.flush(w)
			}
			return nil
		})
	}
	return nil
}

// flush moves the table's groups into runs.
func (l *local) flush(w *exec.Worker) error {
	groups := l.table.groups()
	if l.runs == nil {
		// The other workers are taken to have as many groups, whatever the estimate says.
		expected := max(l.Groups, float64(groups*l.query.Workers()))
		if l.kept.bytes > 0 {
			expected = max(expected, l.InputRows/rowsPerMergedGroup)
		}
		p := l.partitionFor(expected)
		l.runs = exec.NewPartitioner(l.space, l.stateTypes(), p.count, p.newFunc())
		l.size.runGroups = p.runGroups()
	}
	for from, size := 0, l.runGroups(); from < groups; from += size {
		saved, err := l.table.save(from, min(from+size, groups))
		if err != nil {
			return err
		}
		if err := cmp.Or(l.countFlushed(saved), l.runs.Add(saved, l.sequence), w.Check()); err != nil {
			return err
		}
	}
	l.table.clear()
	l.size.restart()
	return nil
}

// runGroups returns how many groups go into one run: fewer where they are wide and memory is short.
func (l *local) runGroups() int {
	groupBytes := 1 + l.table.account.Used()/int64(max(l.table.groups(), 1))
	return min(max(int(l.space.CopyBytes()/groupBytes), vector.DefaultSize), l.size.runGroups)
}
