// Package objectstore is the storage under a lake: named, versioned runs of bytes in folders.
//
// A [Store] is one tree of objects, such as a local folder or a prefix of a bucket. A [Scheme] opens the stores of
// one kind of storage, and a [Registry] of schemes turns the locations that users and tables write into stores and
// paths. The sub-packages local, s3, gcs and azure each provide a scheme.
//
// A query first describes an object, which pins its version, and then reads that version and no other.
package objectstore

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"chevron/fault"
)

// Info describes a folder, or one version of an object.
type Info struct {
	// Path is relative to the root of the store, with slashes. The root is "".
	Path   string
	Folder bool
	Size   int64
	// Version differs between two states of the object, unless the first was Fresh.
	// That of a folder only tells it from other folders.
	Version string
	// Modified is when the content was last written, in Unix milliseconds.
	// For a local folder, it is when a child last came or went.
	Modified int64
	// Fresh says that the object changed so lately that it could change again and keep
	// its Version. What is read from it must not be trusted by a later query.
	Fresh bool
	// Linked says that a walk came to the object through a symbolic link.
	Linked bool
	// Lost says that a log lists the object, but that it is not there.
	Lost bool
}

// Writers is what a store can tell of the processes that have an object open for writing, or mapped so.
type Writers int

// The answers. A store whose objects appear whole, as on S3, never has writers.
const (
	NoWriters Writers = iota
	SomeWriters
	UnknownWriters
)

// SameFiles reports whether two lists are equal. That takes no time if a store gave the same answer twice.
func SameFiles(a, b []Info) bool {
	return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0] || slices.Equal(a, b))
}

// ComparePaths orders paths as a walk does: name by name, so that a/b comes before a.b.
func ComparePaths(a, b string) int {
	for i := range min(len(a), len(b)) {
		switch {
		case a[i] == b[i]:
		case a[i] == '/':
			return -1
		case b[i] == '/':
			return 1
		default:
			return cmp.Compare(a[i], b[i])
		}
	}
	return cmp.Compare(len(a), len(b))
}

// Selector picks the files and folders of a walk by their names.
// It must be comparable, since a store may answer a walk from the last one that had the same selector.
type Selector interface {
	Selects(name string, isFolder bool) bool
}

// Store is a tree of objects. It is safe for concurrent use.
type Store interface {
	// URL returns a name for a path that no other store gives to anything else.
	URL(path string) string
	// RealURL is URL with symbolic links followed, in a store that has them.
	RealURL(path string) (string, error)
	// Check fails if the store cannot be reached, so that a server can say so when it starts.
	Check(ctx context.Context) error
	// Stat describes an object or a folder, or fails with the code NotFound.
	Stat(ctx context.Context, path string) (Info, error)
	// List describes those direct children of a folder whose names are wanted, in order.
	List(ctx context.Context, folder string, wanted func(name string) bool) ([]Info, error)
	// Walk describes the objects at any depth under a folder, in order, passing over all that is under a name that
	// is not selected. The caller must not change the result.
	Walk(ctx context.Context, folder string, selector Selector) ([]Info, error)
	// AwaitWriters waits until a version of an object is complete, or fails with the code Changed if writing goes on.
	// It reports what is known of writers that have the object open still. Before any long wait it calls
	// check, whose error ends the wait, so that an object which is plainly unfinished holds up nobody.
	AwaitWriters(ctx context.Context, object Info, check func() error) (Writers, error)
	// Read fills buffer from an offset of a version of an object, or fails with the code
	// Changed if that version is gone.
	Read(ctx context.Context, object Info, offset int64, buffer []byte) error
	// Verify fails with the code Changed if the store can tell cheaply that a version is gone.
	Verify(object Info) error
	// Remote reports whether a request takes long enough to be worth making ahead of need, and many at a time.
	Remote() bool
	// Close gives up what the store holds open.
	Close()
}

// maxWholeSize limits an object that is read in one piece.
const maxWholeSize = 1 << 30

// ReadAll returns the content of a version of an object.
func ReadAll(ctx context.Context, objects Store, object Info) ([]byte, error) {
	if object.Size > maxWholeSize {
		return nil, fault.New(fault.Exhausted, "file %q is over the limit of %d MiB for a file of its kind",
			object.Path, maxWholeSize>>20)
	}
	content := make([]byte, object.Size)
	return content, objects.Read(ctx, object, 0, content)
}

// ForEach calls task for each number below n, as many at a time as suits a store, and returns the first error.
func ForEach(ctx context.Context, objects Store, n int, task func(ctx context.Context, i int) error) error {
	// A remote task mostly waits, so far more of them run than there are cores.
	const remoteTasks = 64
	group, ctx := errgroup.WithContext(ctx)
	tasks := runtime.GOMAXPROCS(0) * 2
	if objects.Remote() {
		tasks = max(tasks, remoteTasks)
	}
	var next atomic.Int64
	for range min(tasks, n) {
		group.Go(func() (err error) {
			defer fault.Recover(&err)
			for {
				i := int(next.Add(1) - 1)
				if i >= n {
					return nil
				}
				if err := ctx.Err(); err != nil {
					return err
				}
				if err := task(ctx, i); err != nil {
					return err
				}
			}
		})
	}
	return group.Wait()
}

// VersionOf returns a version for something, such as a table, that a description and some
// versions of files decide. It is "" if one of them is too fresh to be told by its version.
func VersionOf(description string, files ...Info) string {
	content := []byte(description)
	for _, file := range files {
		if file.Fresh {
			return ""
		}
		content = fmt.Appendf(content, "\x00%s\x00%s", file.Path, file.Version)
	}
	digest := sha256.Sum256(content)
	return hex.EncodeToString(digest[:16])
}

// Missing returns the error for a path at which there is nothing.
func Missing(path string) error { return fault.New(fault.NotFound, "there is no file %q", path) }

// Changed returns the error for an object that is no longer as a query first saw it.
func Changed(path string) error {
	return fault.New(fault.Changed, "file %q changed while the query was reading it; run the query again", path)
}
