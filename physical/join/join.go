// Package join is the hash join, for every kind of join.
//
// # Building
//
// The build side is collected into one table. Each row's keys become a 64-bit code: integers that fit are packed
// into it, and any other keys are hashed, so that their equality must be checked later. The rows that share a code
// form a chain. An index gives each code a head, which is 1 + the position at which its chain starts, or 0:
//
//	row  key  code        code  head        chains
//	0    12   2           0     1           position  0  1  2  3
//	1    10   0           1     0           row       1  0  3  2
//	2    13   3           2     2           end       1  3     4
//	3    12   2           3     4
//
// If no code repeats there are no chains, and a head is 1 + the row itself. The index is
//
//	an array          if the codes are dense
//	a ranked bitmap   if they are sparse within a moderate range
//	a hash table      otherwise
//
// A join that needs no rows behind the codes takes a plain bitmap even for dense ones.
//
// All workers build it without locks: the index is cut into shards, and each shard is filled by one worker from the
// codes that belong there. The join then publishes its runtime filters, with which scans on the probe side drop rows
// early.
//
// # Probing
//
// For each batch of the probe side, a worker
//
//  1. looks up the chain of each row (lookup.go);
//  2. narrows the chains by binary search, if the join has a [Band] of inequalities (band.go, layers.go);
//  3. takes candidate pairs from them, a batch at a time, by a strategy that suits the kind of join (candidates.go);
//  4. drops the pairs whose keys differ or that fail the rest of the condition (pairs.go);
//  5. emits the pairs, or just records which rows matched.
//
// Build rows that an outer, semi or anti join keeps are emitted last (marks.go).
//
// # Kinds of join
//
// Lowering states each kind as what to emit. Either input may be the build side, except for the last two kinds.
//
//	kind               Pairs  Keep                   need       strategy, where codes repeat
//	inner              yes                           all rows   allCandidates
//	outer              yes    the unmatched rows     all rows   allCandidates
//	semi, anti, mark   no     some probe rows        presence*  untilFirstMatch
//	the same, swapped  no     some build rows        any row*   unmarkedCandidates
//	single             yes    unmatched probe rows   all rows   allCandidates
//	ASOF               yes    those too, if outer    all rows   untilFirstMatch
//
// The starred ones need all rows if keys are hashed or the condition has more than keys. With neither keys nor a band,
// crossCandidates takes the place of allCandidates, and leadingCandidates does if only the first few matches are wanted.
//
// # Spilling
//
// A build side that does not fit in memory is partitioned to disk by hash, and the probe side with it.
// Each pair of partitions is then joined in turn. Such a join publishes no runtime filter.
package join

import (
	"chevron/eval"
	"chevron/internal/slice"
	"chevron/logical"
	"chevron/physical/exec"
	"chevron/physical/order"
	"chevron/types"
	"chevron/vector"
)

// Keep says which rows of one side a join emits by themselves, apart from the pairs that they are in.
type Keep uint8

// The choices.
const (
	KeepNone      Keep = iota
	KeepUnmatched      // as an outer or anti join does
	KeepMatched        // as a semi join does
	KeepMarked         // all, with a last column that says whether they matched
)

func (k Keep) includesUnmatched() bool { return k == KeepUnmatched || k == KeepMarked }

// pick returns the positions of the rows to keep.
func (k Keep) pick(buffer *[]uint32, matched []bool) []uint32 {
	if k == KeepMarked {
		return vector.Sequence(len(matched))
	}
	return vector.Where(buffer, matched, k == KeepMatched)
}

// Side is one input of a join.
type Side struct {
	Input   exec.Operator
	Columns []types.Type
	// Keys has the columns that must equal the other side's.
	Keys []int
	// Output has the columns to emit.
	Output []int
	Keep   Keep
}

func (s *Side) types(columns []int) []types.Type {
	return slice.Map(columns, func(column int) types.Type { return s.Columns[column] })
}

// Condition is a test of pairs. Its batch has the given probe columns, then the build columns.
type Condition struct {
	Filter       *eval.Filter
	Probe, Build []int
}

// Join emits the probe side's output columns, then the build side's, then any mark.
type Join struct {
	Probe, Build Side
	// NullsMatch says, for each key, whether NULL equals NULL.
	NullsMatch []bool
	// Gate, if set, is the part of the condition that needs only the probe side. It passes the rows that can match.
	Gate *eval.Filter
	// Residual, if set, is the rest of the condition.
	Residual *Condition
	// Pairs says to emit matching pairs, and Single to fail if a probe row is in two.
	Pairs, Single bool
	// FirstOnly pairs a probe row with its first match alone, in the order of the band.
	FirstOnly bool
	// Band, if set, cuts chains short by inequalities that Residual also has.
	Band      *Band
	Summaries []Summary
	// Checkpoint, if set, is passed once the build side has been collected.
	Checkpoint Checkpoint
}

// Checkpoint is told of collected rows, and may end the operator that has them by an error. In any case that operator
// calls leave before it frees the rows, and keeps *rows up to date until then.
type Checkpoint func(q *exec.Query, rows *exec.Rows) (leave func(), _ error)

// Summary is a runtime filter to make from some build columns.
type Summary struct {
	logical.RuntimeFilter
	// Columns has the values of its keys.
	Columns []int
	// Tested is about how many rows the filter will be applied to.
	Tested int64
}

const name = "a join"

// footprint covers the collected build rows, their table, its codes and its index.
var footprint = exec.Footprint{Copies: 3, PerRow: 40}

// Run implements [exec.Operator].
func (j *Join) Run(q *exec.Query, out exec.Sink) error {
	space := q.Workspace(name)
	defer space.Close()
	rows, err := exec.Collect(space, j.inBandOrder(j.Build.Input), j.Build.Columns, footprint)
	if err != nil {
		return err
	}
	if rows.Len() == 0 && !j.Probe.Keep.includesUnmatched() {
		return nil
	}
	if j.Checkpoint != nil {
		leave, err := j.Checkpoint(q, &rows)
		defer leave()
		if err != nil {
			return err
		}
	}
	if rows.Spilled() {
		return j.joinSpilled(q, space, rows, out)
	}
	collected, err := rows.Table(q, space.Account)
	if err != nil {
		return err
	}
	rows = exec.RowsOf(space, j.Build.Columns, []*vector.Table{collected})
	// The rows may outlive the join, and their index does not.
	indexing := space.Open(name)
	defer indexing.Close()
	built, err := buildTable(q, j, collected, indexing)
	if err != nil {
		return err
	}
	for _, summary := range j.Summaries {
		if !summary.IsMadeFrom(float64(built.Rows)) {
			continue
		}
		filter, err := built.runtimeFilter(q, summary)
		if err != nil {
			return err
		}
		q.Filters[summary.ID] = filter
		defer delete(q.Filters, summary.ID)
	}
	space.Settle()
	probers := j.newProbers(q, built, out)
	probe := func(w *exec.Worker, batch *vector.Batch) error { return probers.Of(w).probe(w, batch) }
	if len(j.Probe.Keys) > 0 {
		probe = exec.InPieces(j.Probe.Keys, probe)
	}
	if err := q.Expand(built.candidatesPerRow(), j.Probe.Input, probe); err != nil {
		return err
	}
	return j.emitBuildRows(q, built, probers.All(), out)
}

// inBandOrder returns build rows in the order that the band needs.
func (j *Join) inBandOrder(build exec.Operator) exec.Operator {
	if j.Band == nil {
		return build
	}
	key := order.Key{Column: j.Band.Limits[0].Build, Descending: j.Band.Descending}
	return order.NewSort(build, j.Build.Columns, append([]order.Key{key}, j.Band.Ties...))
}
