package scan

import (
	"context"

	"chevron/catalog"
	"chevron/internal/idle"
	"chevron/vector"
)

// maxDeferredRows is the length above which a file is shared among several morsels of a deferred scan.
// Each worker that takes one of those may have to read the footer, so they are longer than usual.
const maxDeferredRows = 8 * usualMorselRows

// Deferred is the files of a scan that are too many to be open at once.
type Deferred struct {
	// Files has their positions in the table, which the functions take.
	Files []uint32
	// Rows returns the number of a file's rows that are in the table, or a guess.
	Rows func(file uint32) (rows int64, isExact bool)
	Open func(ctx context.Context, files []uint32) ([]*File, error)
}

// deferredPlan is a scan that is cut into morsels by the sizes of its files alone.
// A reader opens the files of a morsel when it comes to that, and makes a [plan] of them.
type deferredPlan struct {
	Deferred
	// empty is a plan of no files.
	empty   plan
	table   catalog.Table
	morsels []deferredMorsel
}

// deferredMorsel is some small files, or a large one's row groups that fall in one of several equal shares.
type deferredMorsel struct {
	files         []uint32
	share, shares int
}

// PlanDeferred is [Scanner.Plan] for a scan that holds only the footers of the morsels that are being read.
func (s *Scanner) PlanDeferred(table catalog.Table, files Deferred, request *catalog.ScanRequest) catalog.CountedScan {
	undivided := *request
	undivided.Division = catalog.Division{}
	p := &deferredPlan{Deferred: files, empty: plan{scanner: s, request: &undivided}, table: table}
	p.empty.deal = NewDeal(table, request.Share)
	p.empty.types, _ = hintsOf(table, request)
	p.empty.shared = &sharedByFilters{batchSize: request.BatchSize}
	// The footers of a morsel are held together, so it has fewer files if they have many columns.
	const maxColumns = 4096
	maxFiles := min(max(maxColumns/max(len(table.Columns()), 1), 1), maxMorselStripes)
	for rest := files.Files; len(rest) > 0; {
		rows, _ := files.Rows(rest[0])
		count := 1
		for ; count < min(maxFiles, len(rest)); count++ {
			more, _ := files.Rows(rest[count])
			if rows+more > usualMorselRows {
				break
			}
			rows += more
		}
		// The rows may be a guess, or come from a damaged record.
		const maxShares = 64
		shares := int(min(max(rows, 0)/maxDeferredRows+1, maxShares))
		for share := range shares {
			p.morsels = append(p.morsels, deferredMorsel{rest[:count], share, shares})
		}
		rest = rest[count:]
	}
	return p
}

func (p *deferredPlan) Morsels() int { return len(p.morsels) }

// RowsIn implements [catalog.CountedScan].
func (p *deferredPlan) RowsIn(morsel int) (total int64, known bool) {
	for _, file := range p.morsels[morsel].files {
		rows, isExact := p.Rows(file)
		if !isExact {
			return 0, false
		}
		total += rows
	}
	request := p.empty.request
	return total, p.morsels[morsel].shares == 1 && len(request.Filters) == 0 && request.Share.IsWhole()
}

func (p *deferredPlan) NewReader() catalog.Reader {
	_, hints := hintsOf(p.table, p.empty.request)
	return &deferredReader{reader: p.empty.newReader(), deferred: p, hints: hints}
}

// deferredReader puts the plan of one morsel after another into one reader, whose filters thus keep what they learn.
type deferredReader struct {
	*reader
	deferred *deferredPlan
	hints    []*hint
	// opened has the files of the last morsel, the first of which is at openedFrom. openedBytes is charged for them.
	opened      []*File
	openedFrom  uint32
	openedBytes int64
}

func (r *deferredReader) Read(ctx context.Context, morsel int, emit func(*vector.Batch) error) (int64, error) {
	files, err := r.open(ctx, r.deferred.morsels[morsel])
	if err != nil {
		return 0, err
	}
	p := r.deferred.empty
	p.addFiles(files, r.hints)
	r.plan = &p
	var inner catalog.Reader = borrowedReader{r.reader}
	if remote, isRemote := p.withPrefetch(ctx, r.hints).(*prefetcher); isRemote {
		inner = remote.fetchingFor(inner)
	}
	defer inner.Close()
	var rowsRead int64
	for i := range p.Morsels() {
		rows, err := inner.Read(ctx, i, emit)
		rowsRead += rows
		if err != nil {
			return rowsRead, err
		}
	}
	return rowsRead, ctx.Err()
}

// open returns the files of a morsel, with only its row groups.
func (r *deferredReader) open(ctx context.Context, morsel deferredMorsel) ([]*File, error) {
	if r.opened == nil || r.openedFrom != morsel.files[0] {
		r.account.Release(r.openedBytes)
		r.opened, r.openedBytes = nil, 0
		var files []*File
		err := idle.Wait(ctx, func(ctx context.Context) (err error) {
			files, err = r.deferred.Open(ctx, morsel.files)
			return err
		})
		if err != nil {
			return nil, err
		}
		var size int64
		for _, file := range files {
			size += file.Footprint()
		}
		if err := r.account.Reserve(size); err != nil {
			return nil, err
		}
		r.opened, r.openedFrom, r.openedBytes = files, morsel.files[0], size
	}
	if morsel.shares == 1 {
		return r.opened, nil
	}
	file, footer := *r.opened[0], *r.opened[0].Footer
	groups := len(footer.RowGroups)
	file.groupsBefore = morsel.share * groups / morsel.shares
	footer.RowGroups = footer.RowGroups[file.groupsBefore : (morsel.share+1)*groups/morsel.shares]
	file.groupsOmitted = groups - len(footer.RowGroups)
	file.Footer = &footer
	return []*File{&file}, nil
}

// borrowedReader is a reader that its owner will close.
type borrowedReader struct{ catalog.Reader }

func (borrowedReader) Close() {}
