package parquetstore

import (
	"context"
	"slices"

	"chevron/catalog"
	"chevron/fault"
	"chevron/objectstore"
	"chevron/parquetstore/scan"
)

// filesAtOnce is how many footers may be held together whatever their size.
// Fewer files could not keep all workers busy if each worker opened its own.
const filesAtOnce = 32

// openFileKey names a part as it is with a survey, or with none.
type openFileKey struct {
	part   *Part
	survey *[]byte
}

func keyOf(part *Part) openFileKey { return openFileKey{part, part.survey.Load()} }

// keepOpen offers a file to the cache. One with conflicts is left out, since their errors name other files.
func (s *Store) keepOpen(key openFileKey, file *scan.File) {
	if !file.Footer.Fresh && file.Conflicts == nil {
		s.openFiles.Put(key, file, file.Footprint())
	}
}

// openPart returns the file of a part, which the caller must not change.
func (s *Store) openPart(ctx context.Context, part *Part) (*scan.File, error) {
	if file := s.cachedPart(part); file != nil {
		return file, nil
	}
	return s.readPart(ctx, part, false)
}

// readPart opens a part that is not in the cache, and offers it to that unless it is transient.
func (s *Store) readPart(ctx context.Context, part *Part, isTransient bool) (*scan.File, error) {
	key := keyOf(part)
	file, err := part.Open(ctx)
	if err != nil {
		return nil, err
	}
	if key.survey != nil {
		file = withSurvey(file, *key.survey)
	}
	if !isTransient {
		s.keepOpen(key, file)
	}
	return file, nil
}

// cachedPart returns the file of a part, or nil if it has to be opened.
func (s *Store) cachedPart(part *Part) *scan.File {
	file, _ := s.openFiles.Get(keyOf(part))
	// A file of a table format keeps its content, but not always its version: a backup that links to it changes that.
	if file != nil && part.record == nil && file.Footer.Verify() != nil {
		return nil
	}
	return file
}

// numbered returns the file of a part with the row ids and the name that it has in this snapshot.
func (t *Snapshot) numbered(position uint32, file *scan.File) *scan.File {
	numbered := *file
	numbered.FirstRowID = t.firstRowIDs[position]
	numbered.Part = &t.manifest.Parts[position].Part
	numbered.Name = t.PathOf(int(position))
	return &numbered
}

// ifOpen returns the file of a part if that takes no reading, and otherwise nil.
func (t *Snapshot) ifOpen(position uint32) *scan.File {
	file, isOpen := t.store.openFiles.Get(keyOf(t.manifest.Parts[position]))
	if !isOpen {
		return nil
	}
	return t.numbered(position, file)
}

// open returns the files of some parts.
func (t *Snapshot) open(ctx context.Context, parts []uint32) ([]*scan.File, error) {
	return t.openFor(ctx, parts, false)
}

func (t *Snapshot) openFor(ctx context.Context, parts []uint32, isTransient bool) ([]*scan.File, error) {
	files := make([]*scan.File, len(parts))
	var unopened []int
	for i, position := range parts {
		files[i] = t.store.cachedPart(t.manifest.Parts[position])
		if files[i] == nil {
			unopened = append(unopened, i)
		}
	}
	err := objectstore.ForEach(ctx, t.manifest.Objects, len(unopened), func(ctx context.Context, i int) (err error) {
		part := t.manifest.Parts[parts[unopened[i]]]
		files[unopened[i]], err = t.store.readPart(ctx, part, isTransient)
		return err
	})
	if err != nil {
		t.noteChange(err)
		return nil, err
	}
	for i, position := range parts {
		if part := t.manifest.Parts[position]; part.RowsExact && files[i].Rows() != part.Rows {
			return nil, fault.New(fault.Corrupt, "file %q has %d rows, but table %q lists it with %d",
				files[i].Footer.Path, files[i].Rows(), t.Name(), part.Rows)
		}
		files[i] = t.numbered(position, files[i])
	}
	return files, nil
}

// canHoldOpen reports whether a scan may hold the footers of some parts from its start to its end.
func (t *Snapshot) canHoldOpen(parts []uint32) bool {
	if len(parts) <= filesAtOnce {
		return true
	}
	room := t.store.heldBytes()
	for _, position := range parts {
		room -= t.manifest.Parts[position].openFootprint(len(t.manifest.Columns))
		if room < 0 {
			return false
		}
	}
	return true
}

// isSweep reports whether a scan has so many tiny files that the caches would hold only a small share of them.
// That share would save less than it costs the garbage collector, and would push out what other queries use.
func (t *Snapshot) isSweep(parts []uint32) bool {
	// Below tinyRows, a cached column is mostly bookkeeping.
	const tinyRows, minExcess = 1024, 2
	var rows, bytes int64
	for _, position := range parts {
		rows += t.manifest.Parts[position].Rows
		bytes += t.manifest.Parts[position].openFootprint(len(t.manifest.Columns))
	}
	return rows < tinyRows*int64(len(parts)) && bytes > minExcess*t.store.openFiles.Limit()
}

func (s *Store) heldBytes() int64 { return s.budget.Limit() / heldShare }

// openFootprint estimates the memory that the part takes when it is open, in a table of so many columns.
func (p *Part) openFootprint(columns int) int64 {
	const sourceBytes = 64
	if p.isRead {
		return p.record.footerBytes + int64(columns)*sourceBytes
	}
	// A footer that has not been read is taken to have a row group for each million rows.
	const fileBytes, leafBytes, chunkBytes, groupRows = 640, 256, 256, 1 << 20
	return fileBytes + int64(columns)*(leafBytes+chunkBytes*(1+p.Rows/groupRows))
}

// requireReadable fails if a scan would come to a part that is known to be damaged, or to have a conflict in one
// of its columns. Such a scan thus fails at its start even if it opens its files one by one.
func (t *Snapshot) requireReadable(ctx context.Context, parts []uint32, request *catalog.ScanRequest) error {
	isRead := func(column catalog.Column) bool { return reads(request, column) }
	for _, position := range t.faulty {
		part := t.manifest.Parts[position]
		_, isScanned := slices.BinarySearch(parts, position)
		if !isScanned || !part.isDamaged && !slices.ContainsFunc(part.conflicts, isRead) {
			continue
		}
		files, err := t.open(ctx, []uint32{position})
		if err != nil {
			return err
		}
		if err := requireNoConflict(files, request); err != nil {
			return err
		}
	}
	return nil
}
