package order

import (
	"sort"

	"chevron/physical/exec"
	"chevron/vector"
)

// samplesPerPiece is how many rows are sampled for each piece that a sort on disk is cut into.
// Pieces then differ from their mean size by about a fifth.
const samplesPerPiece = 32

const (
	// If so many samples would not fit, a piece gets down to minSamplesPerPiece, and then there are fewer pieces.
	minSamplesPerPiece = 4
	// negligibleBytes of samples, or of a few rows, are held however small a piece should be.
	negligibleBytes = 4 << 20
)

// SortSpilled partitions rows that do not fit into ranges between sampled keys, and
// sorts each range in turn. Rows equal to a sampled key need no sorting and get
// a partition of their own, so every range is smaller than the whole, whatever the skew.
// It emits all rows, whatever Offset and End say.
func (s *Sort) SortSpilled(q *exec.Query, space *exec.Workspace, rows exec.Rows, out exec.Sink) error {
	piece := space.PieceBytes()
	splitters, err := s.sample(q, space, rows, piece)
	if err != nil {
		return err
	}
	byRange := func() exec.PartitionFunc { return s.between(splitters.Clone()) }
	partitions, err := exec.Partition(space, rows, s.Columns, 2*splitters.Rows+1, byRange, piece)
	for i := 0; err == nil && i < partitions.Count(); i++ {
		switch part := partitions.Rows(i); {
		case i%2 == 1:
			err = s.emitUnsorted(q, part, out)
		case footprint.Of(part) > piece && isWorthCutting(part):
			err = s.SortSpilled(q, space, part, out)
		default:
			err = s.sortPartition(q, space, part, out)
		}
	}
	return err
}

func isWorthCutting(rows exec.Rows) bool {
	return rows.Len() > samplesPerPiece || rows.Len() > 1 && footprint.Of(rows) > negligibleBytes
}

func (s *Sort) sortPartition(q *exec.Query, space *exec.Workspace, rows exec.Rows, out exec.Sink) error {
	account := space.Open(name)
	defer account.Close()
	table, sorted, err := s.sortKept(q, rows, rows.Len(), account)
	if err != nil {
		return err
	}
	return s.emit(q, table, sorted, account, out)
}

func (s *Sort) emitUnsorted(q *exec.Query, rows exec.Rows, out exec.Sink) error {
	outputs := exec.NewLocal(q, func() *vector.Batch { return new(vector.Batch) })
	return rows.Run(q, func(w *exec.Worker, batch *vector.Batch) error {
		outputs.Of(w).Project(batch, s.Output)
		return out(w, outputs.Of(w))
	})
}

// sample returns rows in order that cut all rows into pieces of about the given size, or as near to that as it can.
func (s *Sort) sample(q *exec.Query, space *exec.Workspace, rows exec.Rows, pieceBytes int64) (*vector.Batch, error) {
	account := space.Open(name)
	defer account.Close()
	need := footprint.Of(rows)
	fitting := int(max(max(pieceBytes, negligibleBytes)/(need/int64(rows.Len())), 1))
	pieces := max(min(exec.PartitionsFor(need, pieceBytes), exec.MaxPartitions/2, fitting/minSamplesPerPiece), 2)
	stride := max(rows.Len()/min(pieces*samplesPerPiece, max(fitting, pieces)), 1)
	samples := exec.NewLocal(q, func() *vector.Table { return vector.NewTable(s.Columns, account) })
	err := rows.Numbered(q, func(w *exec.Worker, batch *vector.Batch, first int) error {
		var picked []uint32
		for row := (stride - first%stride) % stride; row < batch.Rows; row += stride {
			picked = append(picked, uint32(row))
		}
		return samples.Of(w).AppendRows(batch, picked)
	})
	if err != nil {
		return nil, err
	}
	sampled := exec.RowsOf(space, s.Columns, samples.All())
	all, sorted, err := s.sortKept(q, sampled, sampled.Len(), account)
	if err != nil {
		return nil, err
	}
	var chosen []uint32
	for piece := 1; piece < pieces; piece++ {
		chosen = append(chosen, sorted[piece*len(sorted)/pieces])
	}
	splitters := all.NewBatch()
	all.Gather(splitters, chosen)
	return splitters.Clone(), nil
}

// between gives a row the partition 2i if it comes before splitter i and after the one before,
// and 2i+1 if it equals splitter i.
func (s *Sort) between(splitters *vector.Batch) exec.PartitionFunc {
	var targets []uint32
	return func(batch *vector.Batch) []uint32 {
		for row := range vector.Sized(&targets, batch.Rows) {
			compare := func(i int) int { return compareRows(s.Keys, batch, row, splitters, i) }
			at, equal := sort.Find(splitters.Rows, compare)
			targets[row] = uint32(2*at + vector.Bit(equal))
		}
		return targets
	}
}

func compareRows(keys []Key, a *vector.Batch, i int, b *vector.Batch, j int) int {
	for _, key := range keys {
		x, y := a.Columns[key.Column], b.Columns[key.Column]
		order, reversed := vector.Compare(x, i, y, j), key.Descending
		if order == 0 {
			continue
		}
		if x.IsNull(i) || y.IsNull(j) {
			reversed = key.NullsFirst
		}
		if reversed {
			return -order
		}
		return order
	}
	return 0
}
