package catalog

import "sync"

// ScanCounts is how much of a table's files a scan has touched. A scan that is ended early, as by a LIMIT, leaves
// some neither read nor pruned.
type ScanCounts struct {
	FilesRead, FilesPruned int64
	// These leave out the row groups of files that were pruned without being opened.
	RowGroupsRead, RowGroupsPruned int64
	// These count the values of the rows that were read, in the columns that were fetched for them.
	CachedValues, DecodedValues int64
}

// Add adds the counts of another scan.
func (c *ScanCounts) Add(other ScanCounts) {
	c.FilesRead += other.FilesRead
	c.FilesPruned += other.FilesPruned
	c.RowGroupsRead += other.RowGroupsRead
	c.RowGroupsPruned += other.RowGroupsPruned
	c.CachedValues += other.CachedValues
	c.DecodedValues += other.DecodedValues
}

// Tally gathers the [ScanCounts] of one scan, whose workers may each take a part of the same file or row group.
// It knows a file by any number that no other has. It is safe for concurrent use, and a nil tally counts nothing.
type Tally struct {
	mu     sync.Mutex
	counts ScanCounts
	files  map[int64]*fileTally
}

type fileTally struct {
	// kept counts the row groups that their statistics did not rule out.
	kept int
	// isRead has those of them that a worker came to, by first row. Further pruning may have left nothing to read.
	isRead map[int64]bool
}

// PruneFiles notes files that were ruled out without being opened.
func (t *Tally) PruneFiles(count int) {
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.counts.FilesPruned += int64(count)
}

// PlanFile notes how many row groups of a file are to be read, and how many their statistics rule out.
func (t *Tally) PlanFile(file int64, kept, pruned int) {
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.files == nil {
		t.files = map[int64]*fileTally{}
	}
	if t.files[file] == nil {
		t.files[file] = &fileTally{isRead: map[int64]bool{}}
	}
	t.files[file].kept += kept
	t.counts.RowGroupsPruned += int64(pruned)
}

// ReadRows notes that pruning left so many rows of a part of a row group in a planned file, and how many of their
// columns came from the cache or were decoded.
func (t *Tally) ReadRows(file, firstRowOfGroup int64, rows, cachedColumns, decodedColumns int) {
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	isRead := t.files[file].isRead
	isRead[firstRowOfGroup] = isRead[firstRowOfGroup] || rows > 0
	t.counts.CachedValues += int64(rows * cachedColumns)
	t.counts.DecodedValues += int64(rows * decodedColumns)
}

// Counts returns the counts so far.
func (t *Tally) Counts() ScanCounts {
	t.mu.Lock()
	defer t.mu.Unlock()
	counts := t.counts
	for _, file := range t.files {
		read := 0
		for _, isRead := range file.isRead {
			if isRead {
				read++
			}
		}
		counts.RowGroupsRead += int64(read)
		counts.RowGroupsPruned += int64(len(file.isRead) - read)
		switch {
		case read > 0:
			counts.FilesRead++
		case len(file.isRead) == file.kept:
			counts.FilesPruned++
		}
	}
	return counts
}
