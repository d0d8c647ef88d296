package scan

import (
	"chevron/catalog"
	"chevron/parquetstore/column"
)

const (
	// usualMorselRows is long enough that handing out a morsel costs nothing beside reading it.
	usualMorselRows = 64 << 10
	// maxMorselStripes bounds a morsel of tiny files, each of which costs more to open than to read.
	maxMorselStripes = 32
)

// rowRange is the rows [from, to) of a stripe.
type rowRange struct{ from, to int }

func (r rowRange) len() int { return r.to - r.from }

// cutMorsels sets the starts of a plan that has its stripes and their ranges.
//
// Small stripes are grouped. Where the stripes are too few for all workers, those that are cached are cut into
// ranges. One that must be decoded is not, since each of its readers would decode the same pages.
func (p *plan) cutMorsels() {
	division := p.request.Division
	morselRows := division.MorselRows(int64(p.rows()), usualMorselRows)
	stripes, files, ranges := p.stripes, p.files, p.ranges
	p.ranges = make([]rowRange, 0, len(ranges))
	p.stripes, p.files = make([]column.Stripe, 0, len(stripes)), make([]*File, 0, len(stripes))
	for i, stripe := range stripes {
		from, rows, parts := ranges[i].from, ranges[i].len(), 1
		if len(stripes) < division.Morsels && rows >= 2*morselRows && p.isCached(files[i], &stripe) {
			parts = rows / morselRows
			stripe = stripe.Unshared()
		}
		for part := range parts {
			p.stripes = append(p.stripes, stripe)
			p.files = append(p.files, files[i])
			p.ranges = append(p.ranges, rowRange{from + part*rows/parts, from + (part+1)*rows/parts})
		}
	}
	p.starts = []int{0}
	rows := 0
	for i, r := range p.ranges {
		rows += r.len()
		if rows >= morselRows || i+1-p.starts[len(p.starts)-1] == maxMorselStripes || i+1 == len(p.ranges) {
			p.starts = append(p.starts, i+1)
			rows = 0
		}
	}
}

// isCached reports whether a stripe can be read without decoding anything.
func (p *plan) isCached(file *File, stripe *column.Stripe) bool {
	for _, c := range p.request.Columns {
		if c.Index == catalog.RowID {
			continue
		}
		node := file.source(c).Node
		if node != nil && (p.scanner.Cache == nil || !p.scanner.Cache.Has(segmentKey(stripe, node))) {
			return false
		}
	}
	return true
}
