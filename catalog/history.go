package catalog

import (
	"context"
	"time"
)

// Versioned is a [Table] that may have past versions.
type Versioned interface {
	// History returns the versions that are on record, oldest first. The error for a table without any such record
	// is [NoHistory].
	History(ctx context.Context) ([]Commit, error)
}

// Commit is what a table's log says of one of its versions.
type Commit struct {
	// Version is what `AT (VERSION => ...)` takes. Parent is nil for the first.
	Version int64
	Parent  *int64
	Time    time.Time
	// Operation and Summary are in the words of the table's format and its writer. Either may be empty.
	Operation string
	Summary   map[string]string
	// IsCurrent says that this is the version which the table's name stands for.
	IsCurrent bool
	// Sequence and ManifestList are set for Iceberg tables.
	Sequence     int64
	ManifestList string
}
