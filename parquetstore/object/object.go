// Package object is the storage under a lake: named, versioned runs of bytes in folders.
package object

import (
	"context"

	"chevron/fault"
)

// Info describes a folder, or one version of an object.
type Info struct {
	// Path is relative to the root of the store, with slashes. The root is "".
	Path   string
	Folder bool
	Size   int64
	// Version differs between two states of the object, unless the first was Fresh.
	Version string
	// Fresh says that the object changed so lately that it could change again and keep
	// its Version. What is read from it must not be trusted by a later query.
	Fresh bool
}

// Store is a tree of objects. It is safe for concurrent use.
type Store interface {
	// URL returns a name for a path that no other store gives to anything else.
	URL(path string) string
	// Stat describes an object or a folder, or fails with the code NotFound.
	Stat(ctx context.Context, path string) (Info, error)
	// List describes those direct children of a folder whose names are wanted, in order.
	List(ctx context.Context, folder string, wanted func(name string) bool) ([]Info, error)
	// Read fills buffer from an offset of a version of an object, or fails with the code Changed if that version is gone.
	Read(ctx context.Context, object Info, offset int64, buffer []byte) error
	// Verify fails with the code Changed if the store can tell cheaply that a version is gone.
	Verify(object Info) error
}

// Changed returns the error for an object that is no longer as a query first saw it.
func Changed(path string) error {
	return fault.New(fault.Changed, "file %q changed while the query was reading it; run the query again", path)
}
