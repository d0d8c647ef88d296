package parquetstore

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"chevron/catalog"
	"chevron/objectstore"
	"chevron/parquetstore/footer"
	"chevron/parquetstore/scan"
)

// The identity of a part is a digest of three things:
//
//	Manifest.Reading   how the table makes columns of any file: field ids, defaults, a dialect
//	Part.Content       the file, its partition values and what is deleted from it
//	Part.Locate        the version of the file, where its name in a table's log does not settle that
//
// Materialized views store identities. So none has anything of one process in it, such as an address or a seed.

// partIdentities remembers the identities of a snapshot.
type partIdentities struct {
	once sync.Once
	// listed goes by the manifest alone. overwritable has the positions of the parts for which that is not enough.
	listed       []catalog.Identity
	overwritable []int

	mu      sync.Mutex
	located []catalog.Identity
}

// Identities implements [catalog.Identified].
func (t *Snapshot) Identities(ctx context.Context) ([]catalog.Identity, error) {
	known := &t.identities
	known.once.Do(t.listIdentities)
	if len(known.overwritable) == 0 {
		return known.listed, nil
	}
	// A scan does not ask a bucket again either, for as long as it has the file open.
	known.mu.Lock()
	located := known.located
	known.mu.Unlock()
	if located != nil {
		return located, nil
	}
	located = slices.Clone(known.listed)
	positions := known.overwritable
	err := objectstore.ForEach(ctx, t.manifest.Objects, len(positions), func(ctx context.Context, i int) error {
		position := positions[i]
		located[position] = t.locatedIdentity(ctx, t.manifest.Parts[position], located[position])
		return ctx.Err()
	})
	if err != nil {
		return nil, err
	}
	if t.manifest.Objects.Remote() && !slices.Contains(located, catalog.Identity{}) {
		known.mu.Lock()
		defer known.mu.Unlock()
		known.located = located
	}
	return located, nil
}

func (t *Snapshot) listIdentities() {
	known := &t.identities
	known.listed = make([]catalog.Identity, len(t.facts.Parts))
	reading := catalog.IdentityOf([]byte(t.manifest.Reading))
	isTaken := make(map[catalog.Identity]bool, len(known.listed))
	for position := range known.listed {
		part := t.manifest.Parts[position]
		if !part.Content.IsKnown() {
			continue
		}
		identity := catalog.IdentityOf(append(reading[:], part.Content[:]...))
		for isTaken[identity] { // a file that is listed twice has its rows twice
			identity = catalog.IdentityOf(identity[:])
		}
		isTaken[identity] = true
		known.listed[position] = identity
		if part.Locate != nil {
			known.overwritable = append(known.overwritable, position)
		}
	}
}

// locatedIdentity adds the version of a part's file to its identity. A file that cannot be found has none,
// and is left for a scan to report.
func (t *Snapshot) locatedIdentity(ctx context.Context, part *Part, listed catalog.Identity) catalog.Identity {
	info, err := part.Locate(ctx)
	if err != nil || info.Fresh {
		return catalog.Identity{}
	}
	if open := t.store.cachedPart(part); open != nil && open.Footer.Version != info.Version {
		return catalog.Identity{} // a scan would read another version
	}
	return catalog.IdentityOf(append(listed[:], info.Version...))
}

// contentOf returns the [Part.Content] of a version of a plain file, given the zones of its constant columns.
func contentOf(file objectstore.Info, constants string) catalog.Identity {
	return catalog.IdentityOf([]byte(file.Path + "\x00" + file.Version + "\x00" + constants))
}

// describeConstants spells out the columns that have one value in a whole file, such as those of its partition.
func describeConstants(columns []scan.Target, zones []*footer.Zone) string {
	var text []byte
	for i, zone := range zones {
		if zone != nil {
			text = fmt.Appendf(text, "%q %t %q\n", columns[i].Name, zone.Min.IsNull(), zone.Min.String())
		}
	}
	return string(text)
}

// DescribeTargets spells out how some columns are found in a file, for [Manifest.Reading].
func DescribeTargets(targets []scan.Target) string {
	var text []byte
	for _, t := range targets {
		text = fmt.Appendf(text, "(%q %q %q %t %t %t", t.Name, t.Type, t.Names, t.MatchCase, t.Ignored, t.Lossless)
		if t.FieldID != nil {
			text = fmt.Appendf(text, " id %d", *t.FieldID)
		}
		if !t.Default.IsNull() {
			text = fmt.Appendf(text, " default %q", t.Default.String())
		}
		text = fmt.Appendf(text, " stored as %q %s)", t.StandIn, DescribeTargets(t.Members))
	}
	return string(text)
}

// reading returns the [Manifest.Reading] of plain files, whose columns are found by name.
func (d *Dataset) reading() string {
	return fmt.Sprintf("%q %t %q %q", d.Folder, d.BinaryAsString, d.FileName, d.RowNumber)
}
