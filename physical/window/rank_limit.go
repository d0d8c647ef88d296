package window

import (
	"math"

	"chevron/internal/memory"
	"chevron/physical/exec"
	"chevron/types"
	"chevron/vector"
	"chevron/vector/keytable"
)

const (
	// maxLeading is the most leading rows of a partition for which a filter is tried.
	// With more, few partitions would ever fill their heaps.
	maxLeading = 1 << 10
	// maxFilterBytes is the size at which a filter costs about as much for a row as sorting it would.
	maxFilterBytes = 32 << 20
	// A filter stops if it drops less than one row in minDropShare, of any trialRows in turn.
	trialRows, minDropShare = 1 << 19, 6
)

// limitedInput returns the input, less some rows that cannot be among the leading ones of their partition.
func (win *Window) limitedInput() exec.Operator {
	if win.Leading == 0 || win.Leading > maxLeading || len(win.OrderBy) == 0 {
		return win.Input
	}
	if !vector.HasOrderedKeys(win.Columns[win.OrderBy[0].Column]) {
		return win.Input
	}
	return rankLimit{win}
}

type rankLimit struct{ *Window }

func (s rankLimit) Run(q *exec.Query, out exec.Sink) error {
	const shareOfMemory = 16
	limit := min(maxFilterBytes, q.Account.Budget().Limit()/int64(shareOfMemory*q.Workers()))
	filters := exec.NewLocal(q, func() *rankFilter { return s.newRankFilter(q, limit) })
	defer func() {
		for _, own := range filters.All() {
			own.account.Close()
		}
	}()
	return s.Input.Run(q, func(w *exec.Worker, batch *vector.Batch) error {
		kept, err := filters.Of(w).apply(batch)
		if err != nil || kept.Rows == 0 {
			return err
		}
		return out(w, kept)
	})
}

// rankFilter drops the rows that one worker has seen enough better ones for, by the first sort key.
type rankFilter struct {
	*Window
	account *memory.Account
	limit   int64 // on its bytes
	// trialRows is the constant at the query's scale.
	trialRows int
	stopped   bool
	keys      *keytable.Table // nil if there is one partition
	// best has, for each partition, its Leading least scores as a heap with the greatest on top.
	best          []int64
	seen, dropped int

	projected   vector.Batch
	kept        *vector.Batch
	scores      []int64
	rows, zeros []uint32
}

func (win *Window) newRankFilter(q *exec.Query, limit int64) *rankFilter {
	account := q.Account.Open(name)
	s := &rankFilter{
		Window: win, account: account, limit: limit, trialRows: q.Thresholds.Of(trialRows),
		kept: vector.NewBatch(win.Columns),
	}
	var keyTypes []types.Type
	for _, column := range win.PartitionBy {
		keyTypes = append(keyTypes, win.Columns[column])
	}
	if keyTypes != nil {
		s.keys = keytable.New(keyTypes, 0, account)
	}
	return s
}

// apply returns the rows of a batch that may still be among the leading ones.
func (s *rankFilter) apply(batch *vector.Batch) (*vector.Batch, error) {
	if s.stopped {
		return batch, nil
	}
	partitions, count := vector.Sized(&s.zeros, batch.Rows), 1
	if s.keys != nil {
		var err error
		s.projected.Project(batch, s.PartitionBy)
		partitions, err = s.keys.Insert(s.projected.Columns, batch.Rows)
		if err != nil {
			return nil, err
		}
		count = s.keys.Len()
	}
	old, size := len(s.best), count*s.Leading
	if s.account.Used()+8*int64(size-old) > s.limit {
		s.stop()
		return batch, nil
	}
	if err := memory.Resize(s.account, &s.best, size); err != nil {
		return nil, err
	}
	vector.Fill(s.best[old:], math.MaxInt64)
	rows := s.admit(s.score(batch.Columns[s.OrderBy[0].Column]), partitions)
	s.seen += batch.Rows
	s.dropped += batch.Rows - len(rows)
	if s.seen >= s.trialRows {
		if s.dropped*minDropShare < s.seen {
			s.stop()
		}
		s.seen, s.dropped = 0, 0
	}
	s.kept.Gather(batch, rows)
	return s.kept, nil
}

// admit puts the scores that are good enough into the heaps of their partitions, and returns their rows.
func (s *rankFilter) admit(scores []int64, partitions []uint32) []uint32 {
	// Most rows fail against the heaps as they were before the batch, which a loop without branches finds out.
	candidates, n := vector.Sized(&s.rows, len(scores)), 0
	best, leading := s.best, s.Leading
	for row, partition := range partitions[:len(scores)] {
		candidates[n] = uint32(row)
		n += vector.Bit(scores[row] <= best[int(partition)*leading])
	}
	rows := candidates[:0]
	for _, row := range candidates[:n] {
		if heap := best[int(partitions[row])*leading:][:leading]; scores[row] <= heap[0] {
			replaceTop(heap, scores[row])
			rows = append(rows, row)
		}
	}
	return rows
}

func (s *rankFilter) stop() {
	s.account.Close()
	s.stopped = true
	s.keys, s.best = nil, nil
}

// score returns numbers that never fall as the rows go on in the order of a key.
func (s *rankFilter) score(key *vector.Vector) []int64 {
	scores, sortKey := vector.Sized(&s.scores, key.Len()), s.OrderBy[0]
	vector.OrderedKeys(scores, key, sortKey.Descending)
	scoreOfNull := int64(math.MaxInt64)
	if sortKey.NullsFirst {
		scoreOfNull = math.MinInt64
	}
	for i, null := range key.Nulls() {
		if null {
			scores[i] = scoreOfNull
		}
	}
	return scores
}

// replaceTop puts a score in place of the greatest in a heap.
func replaceTop(heap []int64, score int64) {
	at := 0
	for child := 1; child < len(heap); child = 2*at + 1 {
		if child+1 < len(heap) && heap[child+1] > heap[child] {
			child++
		}
		if heap[child] <= score {
			break
		}
		heap[at] = heap[child]
		at = child
	}
	heap[at] = score
}
