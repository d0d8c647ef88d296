package catalog

import (
	"context"

	"chevron/objectstore"
)

// FileTarget is where COPY is asked to write.
type FileTarget struct {
	// Location is the path or the URL in the statement.
	Location string
	// IsFolder says that it is to hold several files, and Appends that it may have some already.
	IsFolder, Appends bool
	// FileName is that of each file of a folder, where {i} stands for its number and {uuid} for a random text.
	FileName string
}

// DestinationOpener returns the destination for a target, or refuses it.
// It first calls mayWrite for each table that the files would be or be a part of.
type DestinationOpener func(ctx context.Context, target FileTarget, mayWrite func(Name) error) (Destination, error)

// Destination takes the new files of one COPY.
type Destination interface {
	// Store returns where to make them: a store, and the path in it of the file or the folder.
	Store() (objectstore.Writable, string)
	// Finish shows the files of a folder all at once, unless the store has shown each as it was published.
	Finish(ctx context.Context) error
	// Discard drops the files that Finish would show. It does nothing after Finish, so it can be deferred.
	Discard()
}
