package scan

import (
	"errors"
	"slices"
	"sync/atomic"

	"chevron/catalog"
	"chevron/fault"
	"chevron/internal/cache"
	"chevron/parquetstore/column"
	"chevron/types"
)

const (
	// minDictionaryRows is the size below which a join or a grouping numbers a column's values at no cost to speak of.
	minDictionaryRows = 1 << 11
	// A dictionary waits until all but one row in maxUncachedShare are cached, since the rest would not be in it.
	maxUncachedShare = 8
	// A dictionary takes at most one part in maxDictionaryShare of the cache, because it is evicted whole.
	maxDictionaryShare = 4
	// Making a dictionary costs about as much as scanning its rows as text this many times.
	dictionaryCostInScans = 4
)

// columnDictionary is a set of cached segments that are codes of one base.
type columnDictionary struct {
	keys []SegmentKey
	rows int64
	// missedRows counts the rows of the scans that met other segments of the column as well, such as a new file's.
	// Once they have cost as much as making the dictionary again would, that is done.
	missedRows atomic.Int64
}

type cacheMember = cache.Member[SegmentKey, *cachedSegment]

// unifyColumns gives one dictionary to each column of text that the scan examines and finds in the cache.
func (p *plan) unifyColumns() error {
	if p.scanner.Cache == nil || p.request.Transient {
		return nil
	}
	for _, c := range p.request.Examined {
		if p.types[c].Layout() != types.Bytes {
			continue
		}
		segments := p.segmentsToUnify(p.cachedSegments(p.request.Columns[c], p.types[c]))
		// A scan that comes while another is at this goes on with the segments as they are.
		if segments == nil || !p.scanner.unifying.CompareAndSwap(false, true) {
			continue
		}
		if err := p.unify(segments, p.types[c]); err != nil {
			return err
		}
	}
	return nil
}

// cachedSegments returns those of a column in the plan's stripes, or nil if too many are missing.
func (p *plan) cachedSegments(c catalog.Column, t types.Type) (segments []cacheMember) {
	total, missing := p.rows(), 0
	if total < p.request.Thresholds.Of(minDictionaryRows) {
		return nil
	}
	for i := range p.stripes {
		node := p.files[i].source(c).Node
		if node == nil || node.Type != t || i > 0 && p.stripes[i] == p.stripes[i-1] {
			continue
		}
		key := segmentKey(&p.stripes[i], node)
		if segment, ok := p.scanner.Cache.Peek(key); ok {
			segments = append(segments, cacheMember{Key: key, Value: segment})
			continue
		}
		missing += p.stripes[i].Rows()
		if missing > total/maxUncachedShare {
			return nil
		}
	}
	return segments
}

// segmentsToUnify returns the segments for a new dictionary, or nil if that would not pay yet. They are those that
// a scan wants and, of the dictionaries that have some of these, the others that are still in use.
func (p *plan) segmentsToUnify(wanted []cacheMember) []cacheMember {
	var rows, refusedRows int64
	var dictionaries []*columnDictionary
	for _, m := range wanted {
		segment := m.Value
		segment.wanted.Store(true)
		rows += int64(segment.rows)
		if segment.refused.Load() {
			refusedRows += int64(segment.rows)
		}
		if d := segment.dictionary; d != nil && !slices.Contains(dictionaries, d) {
			dictionaries = append(dictionaries, d)
		}
	}
	if haveOneDistinctBase(wanted) || 2*refusedRows > rows {
		return nil
	}
	for _, d := range dictionaries {
		if d.missedRows.Add(rows) < dictionaryCostInScans*d.rows {
			return nil
		}
	}
	return withoutRepeats(p.withFellows(wanted, dictionaries))
}

// withoutRepeats keeps the first segment of each key. A table may list a file twice.
func withoutRepeats(segments []cacheMember) []cacheMember {
	seen := make(map[SegmentKey]bool, len(segments))
	return slices.DeleteFunc(segments, func(m cacheMember) bool {
		isRepeat := seen[m.Key]
		seen[m.Key] = true
		return isRepeat
	})
}

func haveOneDistinctBase(segments []cacheMember) bool {
	return !slices.ContainsFunc(segments, func(m cacheMember) bool {
		first, firstIsCoded := segments[0].Value.Decoded.(*column.Coded)
		coded, isCoded := m.Value.Decoded.(*column.Coded)
		return !firstIsCoded || !isCoded || coded.Base != first.Base || !coded.Base.IsDistinct()
	})
}

// withFellows returns the segments of some dictionaries that any scan has wanted, and then the rest of the given ones.
func (p *plan) withFellows(wanted []cacheMember, dictionaries []*columnDictionary) (all []cacheMember) {
	for _, d := range dictionaries {
		for _, key := range d.keys {
			if segment, ok := p.scanner.Cache.Peek(key); ok && segment.dictionary == d && segment.wanted.Load() {
				all = append(all, cacheMember{Key: key, Value: segment})
			}
		}
	}
	for _, m := range wanted {
		if m.Value.dictionary == nil {
			all = append(all, m)
		}
	}
	return all
}

// unify replaces cached segments by codes of one dictionary. It fails only for what should fail the query.
func (p *plan) unify(segments []cacheMember, t types.Type) error {
	defer p.scanner.unifying.Store(false)
	members, size, err := p.recode(segments, t)
	if errors.Is(err, column.ErrNotUnified) || fault.CodeOf(err) == fault.Exhausted {
		for _, m := range segments {
			m.Value.refused.Store(true)
		}
		err = nil
	}
	if members == nil || !p.scanner.Cache.PutGroup(members, size) {
		dropAll(members)
	}
	return err
}

// recode returns the segments as members of a new dictionary, with their size. It returns none if one has been evicted.
func (p *plan) recode(segments []cacheMember, t types.Type) (members []cacheMember, size int64, err error) {
	account := p.request.Account.Open("a column's dictionary")
	defer account.Close()
	u := column.Unifier{
		Type: t, Account: account, MaxBytes: p.scanner.Cache.Limit() / maxDictionaryShare, Parallel: p.request.Parallel,
	}
	defer func() { dropAll(segments[:len(u.Pieces)]) }()
	d := &columnDictionary{}
	for _, m := range segments {
		if !m.Value.block.Hold() {
			return nil, 0, nil
		}
		u.Pieces = append(u.Pieces, column.Piece{Segment: m.Value.Decoded, Rows: m.Value.rows})
		d.keys = append(d.keys, m.Key)
		d.rows += int64(m.Value.rows)
	}
	coded, err := u.Unify()
	if err != nil {
		return nil, 0, err
	}
	for i, segment := range coded {
		kept, err := cloneForCache(account.Budget(), segment, u.Pieces[i].Rows)
		if err != nil {
			dropAll(members)
			return nil, 0, err
		}
		kept.dictionary = d
		members = append(members, cacheMember{Key: d.keys[i], Value: kept})
		inBlock, beside := segment.Codes.Size()
		size += inBlock + beside
	}
	return members, size + coded[0].Base.Bytes(), nil
}

func dropAll(segments []cacheMember) {
	for _, m := range segments {
		m.Value.block.Drop()
	}
}
