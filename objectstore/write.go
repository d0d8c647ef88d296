package objectstore

import (
	"context"
	"io"
	"io/fs"

	"chevron/fault"
)

// Writable is a [Store] that can also make and remove objects. A store that is not one is read-only.
//
// No call changes an object that the caller has not first seen: a new object needs a free
// path, and replacing or removing one takes its version. Writers on several machines rely on that.
type Writable interface {
	Store
	// Create begins an object, and any folders above it. Nobody sees either until it is published.
	// The context also governs the upload's writes.
	Create(ctx context.Context, path string) (Upload, error)
	// Remove deletes a version of an object, or an empty folder. It fails with the code Changed if the object has
	// another version or the folder has children. One that is already gone is no error.
	Remove(ctx context.Context, object Info) error
}

// Upload is an object that is being written, by one goroutine.
//
// If Publish or Replace fails with the code Unavailable, Canceled or Timeout, the object may have been published.
type Upload interface {
	io.Writer
	// Publish makes the object durable and then visible, whole.
	// It fails with the code AlreadyExists if the path is taken.
	Publish(ctx context.Context) (Info, error)
	// Replace is Publish in place of a version of the object. It fails with the code Changed if that version is gone.
	Replace(ctx context.Context, old Info) (Info, error)
	// Discard drops what was written. It does nothing once the object is published, so it can be deferred.
	Discard()
}

// RemoteUploadBytes is the most that an upload to a remote store keeps in memory.
const RemoteUploadBytes = 32 << 20

// Put publishes an object with the given content at a free path.
func Put(ctx context.Context, objects Writable, path string, content []byte) (Info, error) {
	upload, err := objects.Create(ctx, path)
	if err != nil {
		return Info{}, err
	}
	defer upload.Discard()
	if _, err := upload.Write(content); err != nil {
		return Info{}, err
	}
	return upload.Publish(ctx)
}

// CheckPath refuses a path that does not name something under the root of a store.
func CheckPath(path string) error {
	if path == "." || !fs.ValidPath(path) {
		return fault.New(fault.Invalid, `cannot write %q: a path must have no empty name, "." or ".."`, path)
	}
	return nil
}

// Taken returns the error for a path that is not free.
func Taken(path string) error { return fault.New(fault.AlreadyExists, "%q exists already", path) }

// Superseded returns the error for an object that is no longer as a writer first saw it.
func Superseded(path string) error {
	return fault.New(fault.Changed, "another writer has changed %q; run the statement again", path)
}

// FolderDrafter is a [Writable] that can show a new folder with all its objects at once.
type FolderDrafter interface {
	// DraftFolder begins a folder. The draft must be discarded.
	DraftFolder(path string) (FolderDraft, error)
}

// FolderDraft is a hidden folder that is to become a visible one.
type FolderDraft interface {
	// Path returns the folder in which to publish the objects meanwhile.
	Path() string
	// Publish moves them to their place. It fails with the code AlreadyExists if that has any other.
	Publish() error
	// Discard removes the draft, with any objects that are still in it.
	Discard()
}
