package scan

import (
	"math/bits"

	"github.com/zeebo/xxh3"

	"chevron/catalog"
	"chevron/parquetstore/column"
)

// A table's rows are dealt out among replicas like cards. The hash of a file's path picks the replica that gets its
// first piece, and the next pieces go round in turn, so that any stretch of the file is shared evenly:
//
//	row group of a.parquet   0 1 2 3 4 5    of b.parquet   0 1 2 3
//	replica                  1 0 1 0 1 0                   0 1 0 1
//
// A piece is the largest of these that leaves the shares even: a file, which the other replicas then need not open; a
// row group, whose bytes they need not fetch; a stripe, which they need not decode or cache; or a part of a stripe.
// Nothing counts but the file and the rough size of the table. So all replicas agree, and new files move no rows until
// the table has grown severalfold.
const (
	// With this many pieces for each replica, shares that a hash decides differ by about an eighth.
	hashedPieces = 64
	// Pieces that go round in turn need be only so many for each replica, since no replica gets two more than another.
	dealtPieces = 4
	// A longer file is not dealt whole, since a filter that left only that one would leave all work to one replica.
	maxWholeFileRows = 1 << 21
)

// Deal decides which rows of a table are in a [catalog.Share].
type Deal struct {
	share catalog.Share
	// hashedRows is the length up to which a piece is so small a part of the table that a hash may place it.
	hashedRows int64
	// splitsStripes says that the table has too few stripes to go round.
	splitsStripes bool
}

// NewDeal returns the deal of a share of a table.
func NewDeal(table catalog.Table, share catalog.Share) Deal {
	rows, replicas := max(table.Facts().Rows, 0), int64(max(share.Replicas, 1))
	// It is rounded down to a power of four, so that it seldom changes as the table grows.
	exponent := bits.Len64(uint64(rows/(hashedPieces*replicas))|1) - 1
	return Deal{
		share: share, hashedRows: 1 << (exponent &^ 1),
		splitsStripes: rows < dealtPieces*replicas*column.StripeRows,
	}
}

// MayHave reports whether the share may have rows of a file, given the id of its first row and that of the next file's.
func (d *Deal) MayHave(part *catalog.Part, firstRowID, endRowID int64) bool {
	if d.share.IsWhole() {
		return true
	}
	isInRange := firstRowID < d.share.To && endRowID > d.share.From
	return isInRange && (!d.keepsWhole(part) || d.turnAt(part, 0) == 0)
}

func (d *Deal) keepsWhole(part *catalog.Part) bool {
	return d.share.Replicas <= 1 || part.Rows <= min(d.hashedRows, maxWholeFileRows)
}

// turnAt returns how many pieces after a given one of a file it is the replica's turn: 0 if that piece is its own.
func (d *Deal) turnAt(part *catalog.Part, piece int) int {
	replicas := d.share.Replicas
	owner := (int(xxh3.HashString(part.Path)%uint64(replicas)) + piece) % replicas
	return (d.share.Replica - owner + replicas) % replicas
}

// rowsOf returns the rows of a stripe that are in the share, which may be none.
// group and position count the row groups and the stripes of the file before it.
func (d *Deal) rowsOf(file *File, group, position int, stripe *column.Stripe) rowRange {
	rows := rowRange{0, stripe.Rows()}
	if d.share.IsWhole() {
		return rows
	}
	groups, replicas := len(file.Footer.RowGroups)+file.groupsOmitted, d.share.Replicas
	turn := 0
	switch {
	case d.keepsWhole(file.Part):
		turn = d.turnAt(file.Part, 0)
	case groups >= dealtPieces*replicas || stripe.Group.Rows <= d.hashedRows:
		turn = d.turnAt(file.Part, group)
	case !d.splitsStripes:
		turn = d.turnAt(file.Part, position)
	default:
		piece := d.turnAt(file.Part, position)
		rows = rowRange{piece * stripe.Rows() / replicas, (piece + 1) * stripe.Rows() / replicas}
	}
	first := file.FirstRowID + stripe.Group.FirstRow + stripe.From
	from, to := max(int64(rows.from), d.share.From-first), min(int64(rows.to), d.share.To-first)
	if turn != 0 || from >= to {
		return rowRange{}
	}
	return rowRange{int(from), int(to)}
}

// keepShare gives the stripes that have no range yet, which are those of one row group, the range of the plan's share.
// It drops those that are outside that.
func (p *plan) keepShare(file *File, group int) (hasRows bool) {
	before := len(p.ranges)
	added := p.stripes[before:]
	p.stripes = p.stripes[:before]
	group += file.groupsBefore
	for i, stripe := range added {
		// This takes the earlier row groups to be as long, which saves cutting those that are ruled out.
		position := group*len(added) + i
		if rows := p.deal.rowsOf(file, group, position, &stripe); rows.len() > 0 {
			p.stripes = append(p.stripes, stripe)
			p.ranges = append(p.ranges, rows)
		} else {
			stripe.Done()
		}
	}
	return len(p.ranges) > before
}
