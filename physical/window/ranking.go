package window

import (
	"chevron/fault"
	"chevron/logical"
	"chevron/physical/exec"
	"chevron/vector"
)

// ranking returns the computer of a function of a row's place in its partition.
func (s *sheet) ranking(call *Call) computer {
	return func(_ *exec.Worker, from, to int, out *vector.Vector) error {
		out.Reset(to - from)
		switch call.Kind {
		case logical.Ntile:
			return s.ntile(call.Args[0], from, out)
		case logical.PercentRank, logical.CumeDist:
			s.shares(call.Kind, from, vector.Values[float64](out))
		default:
			s.ranks(call.Kind, from, vector.Values[int64](out))
		}
		return nil
	}
}

func (s *sheet) ranks(kind logical.WindowKind, from int, results []int64) {
	for i := range results {
		row := from + i
		start := s.partitions.starts[s.partitions.of[row]]
		switch kind {
		case logical.RowNumber:
			results[i] = int64(row) - int64(start) + 1
		case logical.Rank:
			results[i] = int64(s.peers.starts[s.peers.of[row]]-start) + 1
		default:
			results[i] = int64(s.peers.of[row]-s.peers.of[start]) + 1
		}
	}
}

func (s *sheet) shares(kind logical.WindowKind, from int, results []float64) {
	for i := range results {
		start, end := s.partitions.around(from + i)
		if firstPeer, pastPeers := s.peers.around(from + i); kind == logical.CumeDist {
			results[i] = float64(pastPeers-start) / float64(end-start)
		} else {
			results[i] = float64(firstPeer-start) / float64(max(end-start-1, 1))
		}
	}
}

// ntile deals a partition's rows into buckets, of which the first are one row larger than the rest.
func (s *sheet) ntile(column, from int, out *vector.Vector) error {
	counts, nulls := s.integers(column)
	results := vector.Values[int64](out)
	for i := range results {
		row := from + i
		if nulls != nil && nulls[row] {
			out.SetNull(i)
			continue
		}
		if counts[row] < 1 {
			return fault.New(fault.Data, "ntile needs a number of buckets above zero, not %d", counts[row])
		}
		start, end := s.partitions.around(row)
		rows, place := int64(end-start), int64(row-start)
		buckets := min(counts[row], rows)
		size, larger := rows/buckets, rows%buckets
		if inLarger := larger * (size + 1); place < inLarger {
			results[i] = place/(size+1) + 1
		} else {
			results[i] = larger + (place-inLarger)/size + 1
		}
	}
	return nil
}
