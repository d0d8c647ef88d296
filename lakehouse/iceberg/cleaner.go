package iceberg

import (
	"cmp"
	"context"
	"log/slog"
	"path"
	"slices"
	"sync"
	"time"

	"chevron/fault"
	"chevron/fileset"
	"chevron/objectstore"
)

// Cleaner deletes the files that commits have made obsolete, once the queries that may read them have ended.
// It is safe for concurrent use, and must be closed.
type Cleaner struct {
	running RunningQueries
	closing chan struct{}
	closed  sync.Once
	jobs    sync.WaitGroup
}

// RunningQueries notes the statements that are running, but for that of the context.
// The function that it returns reports whether they have all ended.
type RunningQueries func(ctx context.Context) (haveEnded func() bool)

// NewCleaner returns a cleaner. If running is nil, it waits for nothing.
func NewCleaner(running RunningQueries) *Cleaner {
	if running == nil {
		running = func(context.Context) func() bool { return func() bool { return true } }
	}
	return &Cleaner{running: running, closing: make(chan struct{})}
}

// Close does all that is left to do. It may be called again.
func (c *Cleaner) Close() {
	c.closed.Do(func() { close(c.closing) })
	c.jobs.Wait()
}

func (c *Cleaner) afterCommit(ctx context.Context, e *edit) {
	do := func(jobs ...func(context.Context) error) {
		for _, job := range jobs {
			if err := job(context.Background()); err != nil {
				slog.Warn("cannot delete obsolete files", "table", e.name.String(), "cause", err)
			}
		}
	}
	if f, inFolder := e.home.(folder); inFolder {
		if number, _ := numberIn(committedName, e.draft.base.file); number%keptMetadataFiles == keptMetadataFiles-1 {
			c.jobs.Go(func() { do(func(ctx context.Context) error { return f.trimMetadata(ctx, number) }) })
		}
	}
	cleanups := e.draft.cleanups
	if len(cleanups) == 0 {
		return
	}
	haveEnded := c.running(ctx)
	if haveEnded() {
		do(cleanups...)
		return
	}
	c.jobs.Go(func() {
		const poll = 100 * time.Millisecond
		for isClosing := false; !isClosing && !haveEnded(); {
			select {
			case <-c.closing:
				isClosing = true
			case <-time.After(poll):
			}
		}
		do(cleanups...)
	})
}

// A metadata file is deleted once so many have followed it, and it is so old that no writer is still about to
// commit on top of the one before it.
const (
	keptMetadataFiles = 100
	metadataFileLife  = time.Minute
)

// trimMetadata deletes old metadata files of a table that has reached a number.
func (f folder) trimMetadata(ctx context.Context, reached int) error {
	files, err := f.metadataUpTo(ctx, reached-keptMetadataFiles)
	if err != nil {
		return err
	}
	isYoung := func(file objectstore.Info) bool { return time.Since(time.UnixMilli(file.Modified)) < metadataFileLife }
	if young := slices.IndexFunc(files, isYoung); young >= 0 {
		files = files[:young]
	}
	return f.removeMetadata(ctx, files)
}

// metadataUpTo returns the numbered metadata files up to a number, in order.
func (f folder) metadataUpTo(ctx context.Context, last int) ([]objectstore.Info, error) {
	files, err := listIfThere(ctx, f.Objects, f.metadataPath(""), func(name string) bool {
		number, isNumbered := numberIn(committedName, objectstore.Info{Path: name})
		return isNumbered && number <= last
	})
	slices.SortFunc(files, func(a, b objectstore.Info) int {
		first, _ := numberIn(committedName, a)
		second, _ := numberIn(committedName, b)
		return cmp.Compare(first, second)
	})
	return files, err
}

// removeMetadata deletes, in order, those of some metadata files that were written here.
// It spares one that follows another engine's, so that [folder.requireUnbroken] holds.
func (f folder) removeMetadata(ctx context.Context, files []objectstore.Info) error {
	followsOther := false
	for _, file := range files {
		isOwn, err := f.wroteMetadata(ctx, file)
		if err == nil && isOwn && !followsOther {
			err = f.objects().Remove(ctx, file)
		}
		if fault.CodeOf(err) == fault.Changed { // another process is doing the same
			return nil
		} else if err != nil {
			return err
		}
		followsOther = !isOwn
	}
	return nil
}

// purge deletes the files of a dropped table that were written here, and then its folder if they were all.
func (f folder) purge(ctx context.Context, tag string) error {
	err := removeOwn(ctx, f.Table, func(name string) bool {
		file, isOwn := parseOwnName(name)
		return isOwn && file.tag == tag
	})
	if err != nil {
		return err
	}
	return f.abandon(ctx)
}

// abandon removes the folder if that has no table, and nothing but records of that.
func (f folder) abandon(ctx context.Context) error {
	if isMarked, err := f.exists(ctx, fileset.IcebergVacant); !isMarked {
		return err
	}
	last, err := f.latest(ctx)
	if err != nil || last.metadata != nil || last.undecided {
		return err
	}
	number, _ := numberIn(committedName, last.file)
	records, err := f.metadataUpTo(ctx, number)
	if err != nil {
		return err
	}
	if hasMore, err := f.hasMoreThan(ctx, records); hasMore || err != nil {
		return err
	}
	if err := f.removeNamed(ctx, fileset.IcebergHint); err != nil {
		return err
	}
	if err := f.removeMetadata(ctx, records); err != nil {
		return err
	}
	if err := f.removeNamed(ctx, fileset.IcebergVacant); err != nil {
		return err
	}
	// Another statement may have begun a table here in the meantime.
	if f.removeIfEmpty(ctx, fileset.IcebergMetadata) && f.removeIfEmpty(ctx, "") {
		return nil
	}
	if last, err := f.latest(ctx); err == nil && last.metadata != nil {
		return nil
	}
	return f.markVacant(ctx)
}

// hasMoreThan reports whether the folder has anything but some metadata files that were written here, and their marks.
func (f folder) hasMoreThan(ctx context.Context, records []objectstore.Info) (bool, error) {
	if !f.removeIfEmpty(ctx, dataFolder) {
		return true, nil
	}
	others, err := listIfThere(ctx, f.Objects, f.Folder, func(name string) bool {
		return name != fileset.IcebergMetadata
	})
	if len(others) > 0 || err != nil {
		return true, err
	}
	inMetadata, err := listIfThere(ctx, f.Objects, f.metadataPath(""), func(name string) bool {
		return name != fileset.IcebergHint && name != fileset.IcebergVacant
	})
	if len(inMetadata) > len(records) || err != nil {
		return true, err
	}
	for _, file := range records {
		if isOwn, err := f.wroteMetadata(ctx, file); !isOwn || err != nil {
			return true, err
		}
	}
	return false, nil
}

// removeIfEmpty reports whether a folder within the table's is gone.
func (f folder) removeIfEmpty(ctx context.Context, child string) bool {
	return removePath(ctx, f.objects(), path.Join(f.Folder, child)) == nil
}
