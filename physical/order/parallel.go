package order

import (
	"cmp"
	"slices"
	"sort"

	"chevron/internal/memory"
	"chevron/physical/exec"
	"chevron/vector"
)

const (
	// minSplitWork, divided by the workers, is the size from which they sort a bucket faster together than one does
	// alone. It never falls below minSplitItems, which one worker sorts in the time that the steps of a split take.
	minSplitWork, minSplitItems = 1 << 18, 1 << 12
	// maxPartItems bounds how much of a bucket one task of a split takes. It gives each value of a digit some
	// cache lines of the part's own to write.
	maxPartItems = 1 << 18
	// maxTaskItems bounds the small buckets that one task finishes, so that their items stay in its cache.
	maxTaskItems = 1 << 15
)

// parallelSorter sorts on all workers of a query.
type parallelSorter struct {
	*sorter
	query     *exec.Query
	scratches *exec.Local[scratch]
}

// newParallelSorter returns a sorter whose items are started.
func newParallelSorter(
	q *exec.Query, table *vector.Table, keys []Key, account *memory.Account,
) (*parallelSorter, error) {
	s, err := newSorter(table, keys, account, q.Thresholds)
	if err != nil {
		return nil, err
	}
	p := &parallelSorter{s, q, exec.NewLocal(q, s.newScratch)}
	return p, q.Ranges(table.Rows, func(w *exec.Worker, from, to int) error {
		s.start(from, to, p.scratches.Of(w))
		return nil
	})
}

// SortRows returns the rows of a table in order, in memory from the account. It sorts on all workers.
func SortRows(q *exec.Query, table *vector.Table, keys []Key, account *memory.Account) ([]uint32, error) {
	return firstRows(q, table, keys, table.Rows, account)
}

// firstRows returns at most the first n rows of [SortRows], and leaves the buckets after those as they are.
//
// All workers together split the buckets that are too large for one, round after round. They then share out the rest.
func firstRows(q *exec.Query, table *vector.Table, keys []Key, n int, account *memory.Account) ([]uint32, error) {
	p, err := newParallelSorter(q, table, keys, account)
	if err != nil {
		return nil, err
	}
	p.wanted = min(n, table.Rows)
	// A bucket that is left to one worker takes at most half of that worker's share.
	maxSmall := max(table.Rows/(2*q.Workers()), p.minSplit())
	var small []bucket
	for buckets := []bucket{p.all()}; len(buckets) > 0; {
		var large []bucket
		for _, b := range buckets {
			if p.canSplit(b, maxSmall) {
				large = append(large, b)
			} else if !p.isSorted(b) {
				small = append(small, b)
			}
		}
		buckets, err = p.split(large)
		if err != nil {
			return nil, err
		}
	}
	if err := p.finishAll(small); err != nil {
		return nil, err
	}
	p.nestedKeys.Close()
	memory.Free(account, p.spare)
	defer memory.Free(account, p.items)
	rows, err := memory.Alloc[uint32](account, p.wanted)
	if err != nil {
		return nil, err
	}
	return rows, q.Loop(p.wanted, func(from, to int) { p.copyRows(rows, from, to) })
}

func (p *parallelSorter) minSplit() int {
	return p.query.Thresholds.Of(max(minSplitWork/p.query.Workers(), minSplitItems))
}

// canSplit reports whether a bucket has more than the given items, and has words that a digit can be taken from.
func (p *parallelSorter) canSplit(b bucket, items int) bool {
	return b.len() > items && !p.isSorted(b) && p.levels[b.level].nested == nil
}

// finishAll sorts buckets completely, each on one worker. A task takes a large one, or several small ones.
func (p *parallelSorter) finishAll(buckets []bucket) error {
	taskItems := p.query.Division().MorselRows(int64(len(p.items)), maxTaskItems)
	var tasks [][]bucket
	first, items := 0, 0
	for i, b := range buckets {
		if items+b.len() > taskItems && i > first {
			tasks = append(tasks, buckets[first:i])
			first, items = i, 0
		}
		items += b.len()
	}
	tasks = append(tasks, buckets[first:])
	return p.query.Parallel(len(tasks), func(w *exec.Worker, i int) error {
		return p.finish(w, tasks[i], p.scratches.Of(w))
	})
}

// splitPart is the items of a bucket that one task of a split takes.
type splitPart struct {
	bucket
	stats wordStats
	digit digit
	// places first counts the part's items with each value of the digit, and then has where they go.
	places []uint32
}

// split takes one radix step in each bucket, with all workers, and returns the buckets that result, in order.
func (p *parallelSorter) split(buckets []bucket) ([]bucket, error) {
	partsOf := p.cutIntoParts(buckets)
	err := p.eachPart(slices.Concat(partsOf...), func(w *exec.Worker, part *splitPart) {
		p.loadWords([]bucket{part.bucket}, p.scratches.Of(w))
		part.stats = statsOf(p.items[part.from:part.to])
	})
	if err != nil {
		return nil, err
	}
	results := make([][]bucket, len(buckets))
	var unsorted []*splitPart
	for i, parts := range partsOf {
		buckets[i].hasWords = true
		stats := parts[0].stats
		for _, part := range parts[1:] {
			stats = stats.followedBy(part.stats)
		}
		if stats.sorted {
			results[i] = p.cutSorted(buckets[i], parts)
			partsOf[i] = nil
			continue
		}
		for _, part := range parts {
			part.digit = stats.digitFor(buckets[i].len())
		}
		unsorted = append(unsorted, parts...)
	}
	if len(unsorted) == 0 {
		return slices.Concat(results...), nil
	}
	err = p.eachPart(unsorted, func(_ *exec.Worker, part *splitPart) {
		part.places = make([]uint32, part.digit.size)
		part.digit.count(p.items[part.from:part.to], part.places)
	})
	if err != nil {
		return nil, err
	}
	err = p.query.Parallel(len(buckets), func(_ *exec.Worker, i int) error {
		if partsOf[i] != nil {
			results[i] = assignPlaces(buckets[i], partsOf[i])
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return slices.Concat(results...), p.scatter(unsorted)
}

func (p *parallelSorter) cutIntoParts(buckets []bucket) [][]*splitPart {
	total := 0
	for _, b := range buckets {
		total += b.len()
	}
	size := p.query.Division().MorselRows(int64(total), maxPartItems)
	partsOf := make([][]*splitPart, len(buckets))
	for i, b := range buckets {
		for from := b.from; from < b.to; from += size {
			partsOf[i] = append(partsOf[i], &splitPart{bucket: b.part(from, min(from+size, b.to))})
		}
	}
	return partsOf
}

func (p *parallelSorter) eachPart(parts []*splitPart, do func(*exec.Worker, *splitPart)) error {
	return p.query.Parallel(len(parts), func(w *exec.Worker, i int) error {
		do(w, parts[i])
		return nil
	})
}

// cutSorted cuts a bucket that is sorted by its words, so that many workers can look for its ties.
// The run of equal words at the start of each part becomes a bucket of its own, since it may span parts.
func (p *parallelSorter) cutSorted(b bucket, parts []*splitPart) (pieces []bucket) {
	if !p.breaksTies(b) {
		return nil
	}
	firstWhere := func(holds func(word uint64) bool) int {
		return b.from + sort.Search(b.len(), func(i int) bool { return holds(p.items[b.from+i].word) })
	}
	done := b.from
	for _, part := range parts {
		if part.from < done {
			continue
		}
		tied := p.items[part.from].word
		from := firstWhere(func(word uint64) bool { return word >= tied })
		pieces = append(pieces, b.part(done, from))
		done = firstWhere(func(word uint64) bool { return word > tied })
		pieces = p.appendTie(pieces, b.part(from, done))
	}
	return append(pieces, b.part(done, b.to))
}

// assignPlaces turns the counts of a bucket's parts into places, and returns a bucket for each value of the digit.
// Within a value, earlier parts get earlier places, which keeps the sort stable.
func assignPlaces(b bucket, parts []*splitPart) (buckets []bucket) {
	next := make([]uint32, parts[0].digit.size)
	for _, part := range parts {
		for value, count := range part.places {
			next[value] += count
		}
	}
	from := b.from
	for value, count := range next {
		next[value] = uint32(from)
		if count > 1 {
			buckets = append(buckets, b.part(from, from+int(count)))
		}
		from += int(count)
	}
	for _, part := range parts {
		for value, count := range part.places {
			part.places[value] = next[value]
			next[value] += count
		}
	}
	return buckets
}

func (p *parallelSorter) scatter(parts []*splitPart) error {
	err := p.eachPart(parts, func(_ *exec.Worker, part *splitPart) {
		part.digit.scatter(p.spare, p.items[part.from:part.to], part.places)
	})
	moved := 0
	for _, part := range parts {
		moved += part.len()
	}
	if moved == len(p.items) {
		p.items, p.spare = p.spare, p.items
		return err
	}
	return cmp.Or(err, p.eachPart(parts, func(_ *exec.Worker, part *splitPart) {
		copy(p.items[part.from:part.to], p.spare[part.from:part.to])
	}))
}
