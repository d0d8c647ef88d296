package parquetstore

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"chevron/catalog"
	"chevron/objectstore"
	"chevron/parquetstore/footer"
	"chevron/parquetstore/scan"
	"chevron/types"
)

// Manifest describes a table by what is known before any of its files is opened.
type Manifest struct {
	Name    catalog.Name
	Columns []types.Field
	Parts   []*Part
	// Version and Pin are those of [catalog.Facts].
	Version string
	Pin     catalog.Pin
	// Reading describes all that decides which values a file gives to a column, besides the column's name and type.
	Reading string
	// Objects is where the files are, or most of them.
	Objects objectstore.Store
	// Folder is where in Objects the relative paths of a table format's parts start.
	Folder string
	// History, if set, is [catalog.Versioned.History].
	History func(ctx context.Context) ([]catalog.Commit, error)
	// Prune, if set, drops parts in which no row passes a filter on one column, for reasons that zones cannot express.
	Prune func(parts []uint32, column int, filter *catalog.Filter) []uint32
	// Design is nil unless the table can be written.
	Design *catalog.TableDesign
	// Carried is what the table's format wants to find again when it builds the next snapshot.
	Carried any
	// Bytes estimates the memory of the parts and of what is carried.
	Bytes int64

	// text is nil unless the files are CSV or JSON.
	text *textDataset
}

// Part is a file of a table, which is opened by the first scan that cannot rule it out.
// It does not change once it is in a snapshot, and later snapshots of the table may share it.
type Part struct {
	// Rows counts the rows that are in the table if RowsExact, and is otherwise a guess.
	catalog.Part
	RowsExact bool
	// Zones is nil, or has for each column what is known of it or nil. They count deleted rows too.
	Zones []*footer.Zone
	Open  func(ctx context.Context) (*scan.File, error)
	// Content stands for the file, its partition values and its deletes. It is zero if those cannot be told.
	Content catalog.Identity
	// Locate is set for a file that could be overwritten without a change to Content. It finds the present version.
	Locate func(ctx context.Context) (objectstore.Info, error)

	// url, if set, says where a file is that is slow to open.
	url string

	// The rest is for the parts of plain datasets.
	record *fileRecord
	// These repeat what the record says, so that a new snapshot need not look at it.
	isRead, isDamaged, isDoubted bool
	// conflicts has the columns that the file holds as a type that does not fit.
	conflicts []catalog.Column
	// block is the last that the part was put in. The bounds of any block with the part hold for it.
	block atomic.Pointer[block]
	// survey, if set, replaces the statistics of the file's writer.
	survey atomic.Pointer[[]byte]
}

// ConstantZone returns the zone of a column that has one value in every row of a part.
func ConstantZone(value types.Value) *footer.Zone {
	switch {
	case value.IsNull():
		return &footer.Zone{Rows: 1, Nulls: 1}
	case value.Type.IsNested():
		return nil
	}
	return &footer.Zone{Min: value, Max: value, Rows: 1, Attained: true}
}

// Snapshot is one state of a table. It implements [catalog.Table].
type Snapshot struct {
	manifest Manifest
	store    *Store
	facts    catalog.Facts
	// listed has, for each run of parts, the sum of their zones in each column.
	// It is nil if the facts come from footers.
	listed [][]listedSummary
	// columnZones has what is known of each column without opening a file.
	columnZones []func() *columnZones
	// firstRowIDs has one for each part.
	firstRowIDs []int64
	// index is nil unless the table is a plain dataset. Any other table checks a file each time that it scans it.
	index *fileIndex
	// faulty has the positions of the parts that are damaged or have conflicts.
	faulty []uint32
	// source is the version under which [Store.Remember] keeps the snapshot.
	source string
	// doubted has the positions of the parts that a survey would tell more about, and surveyed the last result.
	doubted  []int
	surveyed atomic.Pointer[surveyedSnapshot]
	// outdated says that a scan has found a file changed.
	outdated   atomic.Bool
	identities partIdentities
}

// NewSnapshot returns the table that a manifest describes. previous is nil, or an earlier state of the table.
func (s *Store) NewSnapshot(manifest Manifest, previous *Snapshot) *Snapshot {
	return s.newSnapshot(manifest, nil, previous)
}

func (s *Store) newSnapshot(manifest Manifest, index *fileIndex, previous *Snapshot) *Snapshot {
	t := &Snapshot{manifest: manifest, store: s, index: index}
	t.gatherFacts(previous)
	for column := range manifest.Columns {
		t.columnZones = append(t.columnZones, sync.OnceValue(func() *columnZones { return t.zonesOf(column) }))
	}
	return t
}

// Carried returns the [Manifest.Carried] of a snapshot, which may be nil.
func (t *Snapshot) Carried() any {
	if t == nil {
		return nil
	}
	return t.manifest.Carried
}

// Name implements [catalog.Table].
func (t *Snapshot) Name() catalog.Name { return t.manifest.Name }

// Columns implements [catalog.Table].
func (t *Snapshot) Columns() []types.Field { return t.manifest.Columns }

// Design implements [catalog.Designed].
func (t *Snapshot) Design() *catalog.TableDesign { return t.manifest.Design }

// History implements [catalog.Versioned].
func (t *Snapshot) History(ctx context.Context) ([]catalog.Commit, error) {
	if t.manifest.History == nil {
		return nil, catalog.NoHistory(t.Name())
	}
	return t.manifest.History(ctx)
}

// LocateRow returns the position of the part that a [catalog.RowID] is in, or -1, and the row's number in its file.
func (t *Snapshot) LocateRow(id int64) (part int, row int64) {
	after, _ := slices.BinarySearch(t.firstRowIDs, id+1)
	if after == 0 {
		return -1, 0
	}
	return after - 1, id - t.firstRowIDs[after-1]
}

// Facts implements [catalog.Table].
func (t *Snapshot) Facts() *catalog.Facts { return &t.facts }

// Scan implements [catalog.Table].
func (t *Snapshot) Scan(ctx context.Context, request *catalog.ScanRequest) (catalog.Scan, error) {
	parts := t.prune(request)
	request.Tally.PruneFiles(len(t.manifest.Parts) - len(parts))
	if err := t.requireReadable(ctx, parts, request); err != nil {
		return nil, err
	}
	open := func(ctx context.Context, parts []uint32) ([]*scan.File, error) {
		files, err := t.openFor(ctx, parts, request.Transient)
		if err != nil {
			return nil, err
		}
		return files, requireNoConflict(files, request)
	}
	if !t.canHoldOpen(parts) {
		sweep := *request
		sweep.Transient = request.Transient || t.isSweep(parts)
		request = &sweep
		deferred := scan.Deferred{Files: parts, Open: open, Rows: func(position uint32) (int64, bool) {
			part := t.manifest.Parts[position]
			return part.Rows, part.RowsExact
		}}
		return changeDetectingScan{t.store.scanner.PlanDeferred(t, deferred, request), t}, nil
	}
	files, err := open(ctx, parts)
	if err != nil {
		return nil, err
	}
	planned, err := t.store.scanner.Plan(ctx, t, files, request)
	return changeDetectingScan{planned, t}, err
}

// IsSlowToStart implements [catalog.Anticipator].
func (t *Snapshot) IsSlowToStart() bool { return t.manifest.Objects.Remote() }

// Anticipate implements [catalog.Anticipator]. It opens no file, since a filter that comes later may rule that out.
func (t *Snapshot) Anticipate(ctx context.Context, request *catalog.ScanRequest) (context.Context, func()) {
	parts := t.prune(request)
	if !t.canHoldOpen(parts) {
		return ctx, func() {}
	}
	var files []*scan.File
	for _, part := range parts {
		if file := t.ifOpen(part); file != nil {
			files = append(files, file)
		}
	}
	return t.store.scanner.Anticipate(ctx, t, files, request)
}

// LocalFiles implements [catalog.Stored].
func (t *Snapshot) LocalFiles(ctx context.Context) ([]string, error) {
	parts := make([]int, len(t.manifest.Parts))
	for i := range parts {
		parts[i] = i
	}
	return t.LocalFilesOf(ctx, parts)
}

// LocalFilesOf is [Snapshot.LocalFiles] for the parts at some positions.
func (t *Snapshot) LocalFilesOf(ctx context.Context, parts []int) ([]string, error) {
	if t.manifest.Objects.Remote() {
		return nil, nil
	}
	paths := make([]string, len(parts))
	err := objectstore.ForEach(ctx, t.manifest.Objects, len(paths), func(ctx context.Context, i int) error {
		paths[i] = t.manifest.Parts[parts[i]].url
		if paths[i] != "" {
			return nil
		}
		files, err := t.open(ctx, []uint32{uint32(parts[i])})
		if err == nil {
			paths[i] = files[0].Footer.URL()
		}
		return err
	})
	isRemote := func(url string) bool { return !objectstore.IsLocal(url) }
	if err != nil || len(paths) == 0 || slices.ContainsFunc(paths, isRemote) {
		return nil, err
	}
	return paths, nil
}
