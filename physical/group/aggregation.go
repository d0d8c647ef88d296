package group

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"chevron/function"
	"chevron/physical/exec"
	"chevron/vector"
)

// Table sizes, in groups.
const (
	// cachedGroups is how many keep a table in the processor's cache. With a batch more, their index takes 1 MiB.
	cachedGroups = 38_000
	// nearlyCachedGroups is how many keep it in the last cache, where a look-up costs a fraction of flushing a group.
	nearlyCachedGroups = 8 * cachedGroups
	// maxRunGroups is the most in a run. It gives each of the most partitions a few hundred.
	maxRunGroups = 1 << 17
	// maxLocalGroups is the most that a worker is expected to keep where keys come again and again.
	// A larger table would miss the cache so often that partitioning every row costs no more.
	maxLocalGroups = 1 << 21
	// fewGroups is how many one worker merges faster than two could partition them.
	fewGroups = 1 << 13
	// minFewGroups takes its place where so many workers are free that partitioning pays sooner.
	minFewGroups = 1 << 11
)

// fewHolisticBytes is the size of growing states, such as those of median, past which even few groups are worth
// merging and finishing on several workers.
const fewHolisticBytes = 1 << 20

// aggregation is one run of a [Group].
type aggregation struct {
	*Group
	query  *exec.Query
	space  *exec.Workspace
	locals *exec.Local[local]
	// flushedBytes is kept by [aggregation.countFlushed].
	flushedBytes atomic.Int64

	// All workers must partition alike, so the first to flush decides how.
	decide       sync.Once
	partitioning *partitioning
}

func newAggregation(g *Group, q *exec.Query) *aggregation {
	a := &aggregation{Group: g, query: q, space: q.Workspace(name)}
	a.locals = exec.NewLocal(q, a.newLocal)
	return a
}

// repaysLargeTable reports whether a worker should let a table that has filled the cache with some rows grow on.
// That pays if the same keys would otherwise be flushed again and again.
func (a *aggregation) repaysLargeTable(t *table, rows int) bool {
	// An array misses the cache far less than a hash table, and grows for nothing.
	const flushesToRepayArray, flushesToRepayHashing = 2, 6
	if a.needsOrder() || a.Groups > float64(a.query.Thresholds.Of(maxLocalGroups)) {
		return false
	}
	if a.shrinksNearCache() {
		return true
	}
	largeTables := a.Groups * float64(a.query.Workers())
	if !t.keys.IsHashTable() {
		return a.InputRows >= flushesToRepayArray*largeTables
	}
	flushedGroups := a.InputRows * float64(t.groups()) / float64(rows)
	return flushedGroups >= flushesToRepayHashing*largeTables
}

// shrinksNearCache reports whether the groups are expected to be far fewer than the rows, and nearly to fit the cache.
func (a *aggregation) shrinksNearCache() bool {
	return a.Groups <= float64(a.query.Thresholds.Of(nearlyCachedGroups)) && 2*a.Groups <= a.InputRows
}

// expectedGroups returns how many groups a worker's table should expect.
func (a *aggregation) expectedGroups() int {
	if a.shrinksNearCache() {
		return int(min(a.Groups, a.InputRows/float64(a.query.Workers())))
	}
	if a.Groups > maxLocalGroups || a.InputRows < 2*a.Groups*float64(a.query.Workers()) {
		return int(min(a.Groups, cachedGroups))
	}
	return int(a.Groups)
}

func (a *aggregation) needsOrder() bool { return a.anyCallHas(function.NeedsOrder) }

func (a *aggregation) newTable(expected int) *table {
	return newTable(a.Group, expected, a.space.Open(name), a.query.Thresholds)
}

// add is the sink of the input.
func (a *aggregation) add(w *exec.Worker, batch *vector.Batch) error {
	return a.locals.Of(w).add(w, batch)
}

// partitionFor returns the one partitioning of all workers, which is made for the given groups if there is none yet.
func (a *aggregation) partitionFor(groups float64) *partitioning {
	a.decide.Do(func() { a.partitioning = newPartitioning(a, groups) })
	return a.partitioning
}

// finish merges what the workers have, and emits the groups.
func (a *aggregation) finish(out exec.Sink) error {
	locals := a.locals.All()
	if len(locals) == 0 {
		locals = append(locals, a.newLocal())
	}
	slices.SortFunc(locals, func(x, y *local) int { return cmp.Compare(x.sequence, y.sequence) })
	groups := 0
	for _, l := range locals {
		groups += l.table.groups()
	}
	scale := a.query.Thresholds
	switch {
	case a.partitioning != nil:
	case len(a.Keys) == 0 || len(locals) == 1:
		return a.mergeTables(locals, out)
	case a.anyCallHas(function.Holistic) && a.space.Used() > int64(scale.Of(fewHolisticBytes)):
		a.partitionFor(float64(a.space.Used() / bytesPerMergedGroup))
	case len(locals) == 2 && groups <= scale.Of(nearlyCachedGroups) && !a.anyCallHas(function.Holistic):
		// One table takes in the other. Partitioning both would be four times the work, for twice the workers.
		return a.mergeTables(locals, out)
	case groups > scale.Of(max(2*fewGroups/a.query.Workers(), minFewGroups)):
		a.partitionFor(float64(groups))
	default:
		return a.mergeTables(locals, out)
	}
	return a.mergePartitions(locals, out)
}

// bytesPerMergedGroup is how many bytes of growing states cost about as much to merge as one plain group does.
const bytesPerMergedGroup = 32

// rowsPerMergedGroup is the same for the rows in such states.
const rowsPerMergedGroup = 4
