package iceberg

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"chevron/catalog"
	"chevron/fault"
	"chevron/objectstore"
)

// noSnapshot is the id that the specification gives to the state of a table before its first snapshot.
const noSnapshot = -1

// selection is what a query reads of a table. The schema may be newer than the snapshot, which is nil if there is none.
type selection struct {
	snapshot *table.Snapshot
	schema   *iceberg.Schema
}

// selectionOf returns the wanted state of a table.
func (f *files) selectionOf(t *table.Table) (selection, error) {
	if f.At.Pin != nil {
		return f.pinned(t.Metadata(), *f.At.Pin)
	}
	scan, err := f.scanOf(t)
	if err != nil {
		return selection{}, err
	}
	schema, err := scan.Projection()
	return selection{scan.Snapshot(), schema}, err
}

func (f *files) pinned(metadata table.Metadata, pin catalog.Pin) (selection, error) {
	snapshot, schemas := metadata.SnapshotByID(pin.Commit), metadata.Schemas()
	at := slices.IndexFunc(schemas, func(schema *iceberg.Schema) bool { return schema.ID == pin.Schema })
	if at < 0 || snapshot == nil && pin.Commit != noSnapshot {
		return selection{}, fault.New(fault.Changed, "the snapshot of table %q has expired", f.Name)
	}
	return selection{snapshot, schemas[at]}, nil
}

// pinOf describes a selection by all that decides its rows. The list of a snapshot's manifests never changes.
func (f *files) pinOf(metadata table.Metadata, s selection) catalog.Pin {
	pin, manifests := catalog.Pin{Commit: noSnapshot, Schema: s.schema.ID}, ""
	if s.snapshot != nil {
		pin.Commit = s.snapshot.SnapshotID
		manifests = cmp.Or(s.snapshot.ManifestList, fmt.Sprint(s.snapshot.ManifestLocations))
	}
	pin.Digest = objectstore.VersionOf(fmt.Sprintln(f.Objects.URL(f.Folder), f.location, metadata.TableUUID(),
		pin.Commit, manifests, pin.Schema, metadata.Properties()[table.DefaultNameMappingKey]))
	return pin
}
