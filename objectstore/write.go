package objectstore

import (
	"context"
	"io"
)

// Writable is a [Store] that can also make and remove objects. A store that is not one is read-only.
//
// No call changes an object that the caller has not first seen: a new object needs a free
// path, and replacing or removing one takes its version. Writers on several machines rely on that.
type Writable interface {
	Store
	// Create begins an object, and any folders above it. Nobody sees it until it is published.
	Create(ctx context.Context, path string) (Upload, error)
	// Copy gives the content of a version of an object a second path, which must be free.
	Copy(ctx context.Context, object Info, path string) (Info, error)
	// Remove deletes a version of an object, or an empty folder. It fails with the code Changed if the object has another
	// version or the folder has children. One that is already gone is no error.
	Remove(ctx context.Context, object Info) error
}

// Upload is an object that is being written, by one goroutine.
type Upload interface {
	io.Writer
	// Publish makes the object durable and then visible, whole. It fails with the code AlreadyExists if the path is taken.
	Publish(ctx context.Context) (Info, error)
	// Replace is Publish in place of a version of the object. It fails with the code Changed if that version is gone.
	Replace(ctx context.Context, old Info) (Info, error)
	// Discard drops what was written. It does nothing once the object is published, so it can be deferred.
	Discard()
}
