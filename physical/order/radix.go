package order

import (
	"slices"

	"chevron/internal/memory"
	"chevron/internal/threshold"
	"chevron/physical/exec"
	"chevron/vector"
)

const (
	// maxInsertionItems is the most items for which insertion beats another radix pass.
	maxInsertionItems = 32
	// itemsPerCheck is how many items are moved between looks at whether to stop: under a millisecond's worth.
	itemsPerCheck = 1 << 15
)

// sorter orders the rows of one table. Workers may use it at once for buckets that do not overlap.
type sorter struct {
	levels       []level
	items, spare []item
	// nestedKeys is charged for the levels that hold lists or structs.
	nestedKeys *memory.Account
	// insertionItems is maxInsertionItems at the query's scale.
	insertionItems int
	// wanted is how many items, from the first, must end up in their places.
	wanted int
}

// bucket is the items [from, to), which are in their place as a whole but still to be ordered among themselves.
type bucket struct {
	from, to int
	// The items tie on all levels before this one and, if it is text, on this many bytes of it.
	level, depth int
	// hasWords says that their words are those of level and depth.
	hasWords bool
}

func (b bucket) len() int { return b.to - b.from }

// part returns the items [from, to) of a bucket.
func (b bucket) part(from, to int) bucket {
	b.from, b.to = from, to
	return b
}

// scratch is one goroutine's working memory.
type scratch struct {
	wordLoader
	counts [1 << maxRadixBits]uint32
	stack  []bucket
}

func (s *sorter) newScratch() *scratch { return &scratch{wordLoader: wordLoader{sorter: s}} }

func newSorter(table *vector.Table, keys []Key, account *memory.Account, scale threshold.Scale) (*sorter, error) {
	items, err := memory.Alloc[item](account, table.Rows)
	if err != nil {
		return nil, err
	}
	spare, err := memory.Alloc[item](account, table.Rows)
	nestedKeys := account.Open(account.Name())
	levels := levelsOf(table, keys, nestedKeys)
	return &sorter{levels, items, spare, nestedKeys, scale.Of(maxInsertionItems), table.Rows}, err
}

// start numbers items [from, to) and sets their first words.
func (s *sorter) start(from, to int, own *scratch) {
	for row := from; row < to; row++ {
		s.items[row].row = uint32(row)
	}
	s.loadWords([]bucket{{from: from, to: to}}, own)
}

// all returns the bucket of all items, once they are started.
func (s *sorter) all() bucket { return bucket{to: len(s.items), hasWords: true} }

// isSorted reports whether a bucket needs nothing more.
func (s *sorter) isSorted(b bucket) bool {
	return b.len() < 2 || b.level == len(s.levels) || b.from >= s.wanted
}

// loadWords sets the words of the buckets that lack them.
func (s *sorter) loadWords(buckets []bucket, own *scratch) {
	for i, b := range buckets {
		if !b.hasWords && b.level < len(s.levels) && s.levels[b.level].nested == nil {
			own.add(b)
		}
		buckets[i].hasWords = true
	}
	own.flush()
}

func (s *sorter) copyRows(rows []uint32, from, to int) {
	for i, it := range s.items[from:to] {
		rows[from+i] = it.row
	}
}

// firstRowsOn is [firstRows] on one worker, from within its morsel.
func firstRowsOn(
	w *exec.Worker, table *vector.Table, keys []Key, n int, account *memory.Account, scale threshold.Scale,
) ([]uint32, error) {
	s, err := newSorter(table, keys, account, scale)
	if err != nil {
		return nil, err
	}
	defer memory.Free(account, s.items)
	defer memory.Free(account, s.spare)
	defer s.nestedKeys.Close()
	s.wanted = min(n, table.Rows)
	own := s.newScratch()
	s.start(0, table.Rows, own)
	if err := s.finish(w, []bucket{s.all()}, own); err != nil {
		return nil, err
	}
	rows, err := memory.Alloc[uint32](account, s.wanted)
	if err == nil {
		s.copyRows(rows, 0, s.wanted)
	}
	return rows, err
}

// finish sorts some buckets completely, depth first so that their items stay in the cache.
func (s *sorter) finish(w *exec.Worker, buckets []bucket, own *scratch) error {
	s.loadWords(buckets, own)
	own.stack = append(own.stack[:0], buckets...)
	for moved := 0; len(own.stack) > 0; {
		top := len(own.stack) - 1
		b := own.stack[top]
		own.stack = s.step(b, own, own.stack[:top])
		s.loadWords(own.stack[top:], own)
		moved += b.len()
		if moved < itemsPerCheck {
			continue
		}
		moved = 0
		if err := w.Check(); err != nil {
			return err
		}
	}
	return nil
}

// step orders a bucket that has its words in part, and adds what is left to do to pending.
func (s *sorter) step(b bucket, own *scratch, pending []bucket) []bucket {
	if s.isSorted(b) {
		return pending
	}
	items := s.items[b.from:b.to]
	if l := &s.levels[b.level]; l.nested != nil {
		sortNested(items, l)
		return s.appendTies(pending, b)
	}
	if len(items) <= s.insertionItems {
		return s.sortByInsertion(b, pending)
	}
	stats := statsOf(items)
	if stats.sorted {
		return s.appendTies(pending, b)
	}
	d := stats.digitFor(len(items))
	ends := own.counts[:d.size]
	d.count(items, ends)
	exec.Offsets(ends)
	d.scatter(s.spare[b.from:b.to], items, ends)
	copy(items, s.spare[b.from:b.to])
	// Neighbouring small buckets are finished by one insertion sort: their items are near their places already.
	firstSmall, from := b.from, b.from
	for _, end := range ends {
		to := b.from + int(end)
		if to-from > s.insertionItems {
			pending = s.sortByInsertion(b.part(firstSmall, from), pending)
			pending = append(pending, b.part(from, to))
			firstSmall = to
		}
		from = to
	}
	return s.sortByInsertion(b.part(firstSmall, b.to), pending)
}

func (s *sorter) sortByInsertion(b bucket, pending []bucket) []bucket {
	if s.isSorted(b) {
		return pending
	}
	items := s.items[b.from:b.to]
	for i := 1; i < len(items); i++ {
		it, at := items[i], i
		for ; at > 0 && items[at-1].word > it.word; at-- {
			items[at] = items[at-1]
		}
		items[at] = it
	}
	return s.appendTies(pending, b)
}

// sortNested orders items by comparison, and gives equal ones equal words.
func sortNested(items []item, l *level) {
	compare := func(a, b item) int {
		if l.descending {
			a, b = b, a
		}
		return vector.Compare(l.nested, int(a.row), l.nested, int(b.row))
	}
	slices.SortStableFunc(items, compare)
	for i := 1; i < len(items); i++ {
		items[i].word = items[i-1].word + uint64(vector.Bit(compare(items[i-1], items[i]) != 0))
	}
}

// breaksTies reports whether anything after a bucket's level can order items with equal words.
func (s *sorter) breaksTies(b bucket) bool {
	return b.level < len(s.levels)-1 || s.levels[b.level].text != nil
}

// appendTies adds each run of equal words in a bucket that is sorted by them.
func (s *sorter) appendTies(pending []bucket, b bucket) []bucket {
	if !s.breaksTies(b) {
		return pending
	}
	for from := b.from; from < b.to; {
		word, to := s.items[from].word, from+1
		for to < b.to && s.items[to].word == word {
			to++
		}
		if to-from > 1 {
			pending = s.appendTie(pending, b.part(from, to))
		}
		from = to
	}
	return pending
}

// appendTie adds a bucket whose words are all equal, to be ordered by the next bytes of its text or the next level.
func (s *sorter) appendTie(pending []bucket, tie bucket) []bucket {
	next := bucket{from: tie.from, to: tie.to, level: tie.level + 1}
	if text := s.levels[tie.level].text; text != nil && text.continues(s.items[tie.from].word) {
		next.level = tie.level
		next.depth = tie.depth + textStep
	}
	if s.isSorted(next) {
		return pending
	}
	return append(pending, next)
}
