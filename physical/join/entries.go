package join

import (
	"slices"

	"chevron/eval"
	"chevron/logical"
	"chevron/vector"
)

// entryMatches remembers where the entries of a frozen dictionary lead, so that text is hashed and compared once for each entry.
type entryMatches struct {
	base *vector.Vector
	seen int // rows that have come with it
	// first has 1 + the first build row for each entry, or 0. It is empty until enough rows have come.
	first []uint32
	// mixed says that the chains are not known to hold only their entries' keys, so rows must be compared after all.
	mixed bool
}

// lookUpEntries sets p.first through the dictionary of a single hashed key, if it has one that is worth it.
func (p *prober) lookUpEntries(rows int) bool {
	if p.built.coding.exact || len(p.keys.Columns) != 1 || p.built.Rows == 0 {
		return false
	}
	key, e := p.keys.Columns[0], &p.entries
	if key.Form() != vector.Dictionary || !key.Base().IsFrozen() {
		return false
	}
	if key.Base() != e.base {
		*e = entryMatches{base: key.Base(), first: e.first[:0]}
	}
	if e.seen += rows; len(e.first) == 0 && 2*e.seen >= e.base.Len() {
		p.built.index.find(p.coder.encode([]*vector.Vector{e.base}, e.base.Len()), vector.Sized(&e.first, e.base.Len()))
		e.mixed = !p.chainsAreOfTheirEntries()
	}
	if len(e.first) == 0 || e.mixed {
		return false
	}
	vector.Pick(vector.Sized(&p.first, rows), e.first, key.Codes())
	return true
}

// maxCheckedChain is how many build rows for each entry are worth comparing ahead of the probe rows.
const maxCheckedChain = 8

func (p *prober) chainsAreOfTheirEntries() bool {
	e := &p.entries
	p.probeRows, p.buildRows = p.probeRows[:0], p.buildRows[:0]
	for entry, at := range e.first {
		for ; at != 0; at = p.built.next[at-1] {
			if p.probeRows, p.buildRows = append(p.probeRows, uint32(entry)), append(p.buildRows, at-1); p.built.next == nil {
				break
			}
			if len(p.buildRows) > maxCheckedChain*len(e.first)+vector.DefaultSize {
				return false
			}
		}
	}
	entries, stored := p.probeKeys.Columns[0], p.buildKeys.Columns[0]
	entries.Gather(e.base, p.probeRows)
	p.built.gather(stored, p.Build.Keys[0], p.buildRows)
	eval.Compare(logical.NotDistinct, entries, stored, vector.Sized(&p.equal, len(p.probeRows)))
	return !slices.Contains(p.equal, false)
}
