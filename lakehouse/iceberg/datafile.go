package iceberg

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"

	"github.com/apache/iceberg-go"

	"chevron/catalog"
	"chevron/lakehouse/format"
	"chevron/objectstore"
	"chevron/parquetstore"
	"chevron/parquetstore/footer"
	"chevron/parquetstore/scan"
	"chevron/types"
)

// dataFile is what is kept of a data file's entry in a manifest. It does not change, so snapshots share it.
type dataFile struct {
	// url is as the manifest spells it.
	url             string
	sequence, bytes int64
	manifest        *manifestContent
	partition       *partition
	// part is the file as it is while no delete applies to it.
	part *parquetstore.Part
	// listedZones is nil unless the file may have been written for no table, and added later.
	// It then has the manifest's figures, which part does without.
	listedZones []*footer.Zone
}

// nativeName matches how Iceberg's libraries name a data file: by two numbers and a UUID.
var nativeName = regexp.MustCompile(`^\d{5}-\d+-[0-9a-f]{8}-`)

func (l *layout) newDataFile(listed *listedFile, manifest *manifestContent, within *partition) (*dataFile, error) {
	if err := l.requireParquet(listed); err != nil {
		return nil, err
	}
	file := &dataFile{
		url: listed.Path, sequence: listed.sequence, bytes: listed.Size, manifest: manifest, partition: within,
	}
	zones := within.constants
	isNative := nativeName.MatchString(path.Base(listed.Path))
	// Importing files gives a table a name mapping.
	if l.hasMapping && len(listed.Lower)+len(listed.Nulls) > 0 && !isNative {
		file.listedZones = l.zones(listed, within.constants)
	} else {
		zones = l.zones(listed, within.constants)
	}
	described := catalog.Part{
		Path: l.relocate(listed.Path), Version: strconv.FormatInt(listed.Size, 10), Rows: listed.Rows,
	}
	file.part = &parquetstore.Part{Part: described, RowsExact: true, Zones: zones}
	file.part.Content = catalog.IdentityOf(append(listed.describe(nil), within.key...))
	if !isNative {
		file.part.Locate = l.Locator(described.Path)
	}
	file.part.Open = func(ctx context.Context) (*scan.File, error) {
		return l.OpenPart(ctx, file.part.Path, within.identities.asDefaults(l.columns))
	}
	return file, nil
}

// describe appends what tells a data file, a delete file or a deletion vector from all others.
func (f *listedFile) describe(text []byte) []byte {
	text = fmt.Appendf(text, "%d %q %d %d %v\n", f.Content, f.Path, f.Size, f.Rows, f.EqualityIDs)
	if f.ContentOffset != nil {
		text = fmt.Appendf(text, "at %d\n", *f.ContentOffset)
	}
	return text
}

func (l *layout) requireParquet(file *listedFile) error {
	if file.hasFormat(iceberg.ParquetFile) {
		return nil
	}
	return l.Unsupported("files in the %s format, such as %q", file.Format, file.Path)
}

// zones returns what the manifest says of the columns of a file, but for those that have a constant.
func (l *layout) zones(file *listedFile, constants []*footer.Zone) []*footer.Zone {
	zones := make([]*footer.Zone, len(l.fields))
	copy(zones, constants)
	values, nulls, nans := file.Values.byID(), file.Nulls.byID(), file.NaNs.byID()
	lower, upper := file.Lower.byID(), file.Upper.byID()
	for i, field := range l.fields {
		// Figures that are of more or fewer values than the file has rows say nothing about it.
		count, counted := values[field.ID]
		if zones[i] != nil || !hasComparableValues(field.Type) || counted && count != file.Rows {
			continue
		}
		nanCount, nansCounted := nans[field.ID]
		nullCount, nullsCounted := nulls[field.ID]
		if !nullsCounted {
			nullCount = footer.UnknownNulls
		}
		mayHaveNaN := l.columns[i].Type.Layout() == types.Float && (!nansCounted || nanCount != 0)
		least, greatest := boundValue(lower[field.ID], field.Type), boundValue(upper[field.ID], field.Type)
		least, greatest = declaredValue(least, l.columns[i].Type), declaredValue(greatest, l.columns[i].Type)
		zones[i] = format.Zone(file.Rows, nullCount, least, greatest, mayHaveNaN)
	}
	return zones
}

// zonesWith returns the zones of an imported file, given those of its footer or nil if it is missing.
func (f *dataFile) zonesWith(trusted []*footer.Zone) []*footer.Zone {
	if trusted == nil {
		return f.listedZones
	}
	zones := slices.Clone(trusted)
	for column, constant := range f.partition.constants {
		if constant != nil {
			zones[column] = constant
		}
	}
	return zones
}

// partWith returns a data file as a part that has other zones, or some deletes.
func (p *planner) partWith(file *dataFile, zones []*footer.Zone, deleted fileDeletes) (*parquetstore.Part, error) {
	deleteFiles := slices.Concat(deleted.positions, deleted.keys)
	part := &parquetstore.Part{Part: file.part.Part, RowsExact: len(deleteFiles) == 0, Zones: zones}
	// The order of delete files means nothing, and changes when manifests are merged.
	var described []string
	if deleted.vector != nil {
		described = append(described, string(deleted.vector.describe(nil)))
		part.Rows -= deleted.vector.Rows
		part.Version = objectstore.VersionOf(part.Version + deleted.vector.Path)
	}
	for _, f := range deleteFiles {
		if err := p.requireParquet(f); err != nil {
			return nil, err
		}
		part.Version = objectstore.VersionOf(part.Version + f.Path)
		described = append(described, fmt.Sprint(string(f.describe(nil)), f.sequence))
	}
	slices.Sort(described)
	part.Content, part.Locate = file.part.Content, file.part.Locate
	if described != nil {
		part.Content = catalog.IdentityOf(fmt.Append(nil, part.Content, described))
	}
	deletes := p.deletes
	part.Open = func(ctx context.Context) (*scan.File, error) {
		opened, err := file.part.Open(ctx)
		if err != nil {
			return nil, err
		}
		return opened, deletes.apply(ctx, opened, file.url, deleted, file.partition.identities)
	}
	return part, nil
}
