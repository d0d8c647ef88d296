package join

import (
	"chevron/internal/memory"
	"chevron/physical/exec"
	"chevron/vector"
)

// marks has a bit for each build row that one worker has matched. A bitmap for all workers would have them take its
// cache lines from each other with every match.
type marks struct {
	account *memory.Account
	words   []uint64
}

// prepare allocates the bitmap, if that has not been done.
func (m *marks) prepare(rows int) (err error) {
	if m.words == nil {
		m.words, err = memory.AllocZeroed[uint64](m.account, rows/64+1)
	}
	return err
}

func (m *marks) has(row uint32) bool { return m.words[row/64]>>(row%64)&1 != 0 }

func (m *marks) add(rows []uint32) {
	words := m.words
	for _, row := range rows {
		words[row/64] |= 1 << (row % 64)
	}
}

// unionOfMarks returns the build rows that any worker has matched.
func unionOfMarks(q *exec.Query, built *table, probers []*prober) (*marks, error) {
	var all []*marks
	for _, p := range probers {
		if p.marks.words != nil {
			all = append(all, &p.marks)
		}
	}
	if len(all) == 0 {
		none := &marks{account: built.account}
		return none, none.prepare(built.Rows)
	}
	// The loop is over all words of the other bitmaps, and each position stands for one word of every bitmap.
	union, others := all[0].words, all[1:]
	return all[0], q.Loop(len(union)*len(others), func(from, to int) {
		first, end := from/len(others), to/len(others)
		for _, other := range others {
			for i, word := range other.words[first:end] {
				union[first+i] |= word
			}
		}
	})
}

// emitBuildRows emits the build rows that are kept for having, or not having, matched.
func (j *Join) emitBuildRows(q *exec.Query, built *table, probers []*prober, out exec.Sink) error {
	if j.Build.Keep == KeepNone {
		return nil
	}
	marks, err := unionOfMarks(q, built, probers)
	if err != nil {
		return err
	}
	keys := built.Project(built.keyColumns)
	emitters := exec.NewLocal(q, func() *buildEmitter {
		output := newOutput(j, built, built.account, out)
		return &buildEmitter{output: output, coder: coder{coding: built.coding}, keys: keys.NewBatch()}
	})
	return q.Ranges(built.Rows, func(w *exec.Worker, from, to int) error {
		e := emitters.Of(w)
		matched := vector.Sized(&e.matched, to-from)
		if built.sharesRows {
			keys.Slice(e.keys, from, to)
			e.findByKeys(marks, matched)
		} else {
			for i := range matched {
				matched[i] = marks.has(uint32(from + i))
			}
		}
		kept := j.Build.Keep.pick(&e.kept, matched)
		rows := vector.Sized(&e.rows, len(kept))
		for i, at := range kept {
			rows[i] = uint32(from) + at
		}
		e.padProbe(len(rows))
		e.setBuild(w, &pairs{buildRows: rows})
		return e.emit(w, len(rows), matched)
	})
}

// buildEmitter is one worker's state for emitting build rows.
type buildEmitter struct {
	*output
	coder             coder
	keys              *vector.Batch
	matched           []bool
	heads, kept, rows []uint32
}

// findByKeys sets whether each of e.keys has matched, by the mark of the row that stands for all with its code.
func (e *buildEmitter) findByKeys(marks *marks, matched []bool) {
	heads := vector.Sized(&e.heads, len(matched))
	e.built.index.find(e.coder.encode(e.keys.Columns, len(heads)), heads)
	for i, head := range heads {
		matched[i] = head != 0 && marks.has(head-1)
	}
}
