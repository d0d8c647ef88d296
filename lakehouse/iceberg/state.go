package iceberg

import (
	"fmt"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"chevron/catalog"
	"chevron/fault"
	"chevron/objectstore"
	"chevron/parquetstore"
)

// state is a table as one commit left it, or as a transaction has changed it. It is not changed once it is shared.
type state struct {
	// metadata is nil if there is no table.
	metadata table.Metadata
	// url is that of the metadata file.
	url string
	// version differs between two states of a table. It is empty if that cannot be told.
	version string
	// lineage is equal for two states of a table that have the same files.
	lineage string
	// flaw is what is wrong with the parts of the metadata that only writers need.
	flaw error
	// manifests has those of the current snapshot, or is nil if they have not been read.
	manifests []iceberg.ManifestFile
	// bytes estimates the state's memory.
	bytes int64

	// The rest is for tables in folders.
	file   objectstore.Info
	header *header
	// undecided says that the file is a part of a joint commit whose outcome is open.
	undecided bool
}

func stateOf(metadata table.Metadata, url string) *state {
	return &state{metadata: metadata, url: url, lineage: lineageOf(metadata)}
}

func lineageOf(metadata table.Metadata) string {
	if metadata == nil {
		return ""
	}
	return fmt.Sprint(metadata.TableUUID(), " ", currentSnapshotID(metadata))
}

// currentSnapshotID returns -1 for a table that has never had rows.
func currentSnapshotID(metadata table.Metadata) int64 {
	if current := metadata.CurrentSnapshot(); current != nil {
		return current.SnapshotID
	}
	return -1
}

// origin is where a snapshot comes from, which is all that a change to it needs to know.
type origin struct {
	*state
	files *files
	// home is nil if the snapshot is of a fixed version.
	home home
}

// requireWritable fails unless the table is one that can be changed.
func (o *origin) requireWritable() error {
	var reason string
	_, isNumbered := numberIn(committedName, o.file)
	switch {
	case o.home == nil:
		reason = "it is opened at a fixed version"
	case o.file.Path != "" && !isNumbered:
		reason = "a catalog keeps its commits; write to it through --iceberg-catalog"
	case o.metadata.Version() != writtenFormatVersion:
		reason = fmt.Sprintf("it is in version %d of the Iceberg format, and only version %d is written",
			o.metadata.Version(), writtenFormatVersion)
	case o.flaw != nil:
		reason = fmt.Sprint("its metadata is faulty: ", o.flaw)
	default:
		reason = whyNotWritten(o.metadata)
	}
	if reason == "" {
		return nil
	}
	return fault.New(fault.Denied, "table %q is read-only: %s", o.files.Name, reason)
}

// writtenFormatVersion is the version of the specification that every engine reads.
const writtenFormatVersion = 2

// source is a snapshot of a table that can be changed.
type source struct {
	*origin
	snapshot *parquetstore.Snapshot
	index    *fileIndex
}

func sourceOf(t catalog.Table) (*source, error) {
	snapshot, _ := t.(*parquetstore.Snapshot)
	index, isIceberg := snapshot.Carried().(*fileIndex)
	if !isIceberg {
		return nil, fault.New(fault.Denied, "table %q is read-only, as are all but Iceberg tables; "+
			"make a copy that can be changed with CREATE TABLE ... AS", t.Name())
	}
	return &source{index.origin, snapshot, index}, index.origin.requireWritable()
}
