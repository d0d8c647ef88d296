package format

import (
	"context"
	"math"

	"chevron/fault"
	"chevron/objectstore"
	"chevron/parquetstore"
	"chevron/parquetstore/footer"
	"chevron/parquetstore/scan"
	"chevron/types"
)

// Zone returns what a table's records say of a column in a file, leaving out what cannot be true,
// or nil if they say nothing.
func Zone(rows, nulls int64, least, greatest types.Value, mayHaveNaN bool) *footer.Zone {
	z := &footer.Zone{Rows: rows, Nulls: footer.UnknownNulls, NaN: mayHaveNaN}
	isNaN := !greatest.IsNull() && greatest.Type.Layout() == types.Float && math.IsNaN(types.As[float64](greatest))
	if !greatest.IsNull() && !isNaN && least.Compare(greatest) <= 0 {
		z.Min, z.Max = least, greatest
	}
	if nulls >= 0 && (nulls < rows || nulls == rows && least.IsNull() && greatest.IsNull()) {
		z.Nulls = nulls
	} else if z.Min.IsNull() {
		return nil
	}
	return z
}

// MaxEagerFooters is how many footers are worth reading for each new snapshot, before a scan asks for them.
const MaxEagerFooters = 256

// ZonesOfImported returns, by location, the zones that replace the listed ones of files that were imported into
// the table. An import copies the figures of a footer whether or not its writer is known to get them wrong.
// If the files are few, the zones are what their footers are trusted for. Otherwise they are all unknown.
// A file that is missing has nil, so it fails only the queries that its listed figures let through.
func (t *Table) ZonesOfImported(
	ctx context.Context, locations []string, columns []scan.Target,
) (map[string][]*footer.Zone, error) {
	unknown := make([]*footer.Zone, len(columns))
	found := make([][]*footer.Zone, len(locations))
	err := objectstore.ForEach(ctx, t.Objects, len(locations), func(ctx context.Context, i int) error {
		found[i] = unknown
		if len(locations) > MaxEagerFooters {
			return nil
		}
		// Any other failure is left for the scan that needs the file to report.
		file, err := t.Find(ctx, locations[i])
		if fault.CodeOf(err) == fault.Corrupt {
			found[i] = nil
		} else if err == nil {
			found[i] = t.footerZones(ctx, file, columns)
		}
		return ctx.Err()
	})
	byLocation := make(map[string][]*footer.Zone, len(locations))
	for i, location := range locations {
		byLocation[location] = found[i]
	}
	return byLocation, err
}

func (t *Table) footerZones(ctx context.Context, file File, columns []scan.Target) []*footer.Zone {
	zones := make([]*footer.Zone, len(columns))
	opened, err := t.Store.Footer(ctx, file.Objects, file.Info)
	if err != nil {
		return zones
	}
	bound, err := parquetstore.BindFile(opened, columns)
	if err != nil {
		return zones
	}
	return FileZones(bound, columns)
}

// FileZones returns what the footer of a file is trusted to say of each of the columns that it is bound to.
func FileZones(bound *scan.File, columns []scan.Target) []*footer.Zone {
	zones := make([]*footer.Zone, len(columns))
	for i, column := range columns {
		if column.Type.IsNested() {
			continue
		}
		facts := scan.ColumnFacts([]*scan.File{bound}, i)
		if !facts.NullsExact {
			facts.Nulls = footer.UnknownNulls
		}
		zones[i] = Zone(bound.Footer.Rows, facts.Nulls, facts.Min, facts.Max, false) // facts enclose NaN too
	}
	return zones
}
