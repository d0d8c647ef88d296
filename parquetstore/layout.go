package parquetstore

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"

	"chevron/catalog"
	"chevron/fileset"
	"chevron/objectstore"
	"chevron/parquetstore/footer"
	"chevron/parquetstore/scan"
	"chevron/types"
)

// layout is the columns of a dataset, and how to find them in a file.
// Snapshots share it, and the parts that it made, for as long as the columns stay the same.
type layout struct {
	store   *Store
	objects objectstore.Store
	table   catalog.Name
	columns []types.Field
	targets []scan.Target
	// positions has the place of each column, by lower-case name.
	positions map[string]int
	// fileName and rowNumber are the positions of those columns, or -1.
	fileName, rowNumber int
	// origins is that of the latest snapshot. It only serves to word errors.
	origins atomic.Pointer[typeOrigins]
}

// typeOrigins says which files the types of a dataset's columns came from.
type typeOrigins struct {
	// example is the first file that has a say in the columns.
	example string
	// byColumn is [merger.typeOrigins].
	byColumn map[string]typeOrigin
}

func (b *datasetBuilder) newLayout(columns []types.Field) *layout {
	l := &layout{
		store: b.store, objects: b.Objects, table: b.Name, columns: columns, targets: scan.TargetsOf(columns),
		positions: map[string]int{}, fileName: -1, rowNumber: -1,
	}
	forbidRounding(l.targets)
	for i, column := range columns {
		l.positions[strings.ToLower(column.Name)] = i
	}
	if b.FileName != "" {
		l.fileName = l.positions[strings.ToLower(b.FileName)]
	}
	if b.RowNumber != "" {
		l.rowNumber = l.positions[strings.ToLower(b.RowNumber)]
	}
	return l
}

func forbidRounding(targets []scan.Target) {
	for i := range targets {
		targets[i].Lossless = true
		forbidRounding(targets[i].Members)
	}
}

// zonesOf returns nil if a partition has no values, and otherwise has a place for each column of the table.
func (l *layout) zonesOf(partition *fileset.Partition) []*footer.Zone {
	if !partition.HasKeys() {
		return nil
	}
	zones := make([]*footer.Zone, len(l.columns))
	for _, constant := range partition.Values {
		zones[constant.Column] = ConstantZone(constant.Value)
	}
	return zones
}

func fileNameZone(file objectstore.Info) *footer.Zone {
	return ConstantZone(types.VarcharOf(strings.ToValidUTF8(file.Path, "\uFFFD")))
}

// newPart returns a file as a part, given the zones of its partition.
func (l *layout) newPart(described catalog.Part, file *fileRecord, zones []*footer.Zone) *Part {
	part := &Part{Part: described, RowsExact: file.isRead(), Zones: zones, record: file}
	part.isRead, part.isDamaged, part.isDoubted = file.isRead(), file.damage != nil, file.doubted
	if l.fileName >= 0 {
		part.Zones = make([]*footer.Zone, len(l.columns))
		copy(part.Zones, zones)
		part.Zones[l.fileName] = fileNameZone(file.info)
	}
	part.Open = func(ctx context.Context) (*scan.File, error) {
		opened, err := l.store.footerOf(ctx, l.objects, file)
		if err != nil {
			return nil, err
		}
		return l.bind(ctx, opened, part.Zones)
	}
	return part
}

// withConstants returns a copy of some targets, in which those with a constant zone have its value whatever a file has.
func withConstants(targets []scan.Target, constants []*footer.Zone) []scan.Target {
	targets = slices.Clone(targets)
	for i, z := range constants {
		if z != nil {
			targets[i].Names, targets[i].Default = nil, z.Min
		}
	}
	return targets
}

func (l *layout) bind(ctx context.Context, opened *footer.File, constants []*footer.Zone) (*scan.File, error) {
	targets := withConstants(l.targets, constants)
	if l.rowNumber >= 0 {
		targets[l.rowNumber].Names = nil
	}
	file, err := l.bindDespiteMismatches(ctx, opened, targets)
	if err == nil && l.rowNumber >= 0 {
		file.Columns[l.rowNumber].RowNumber = true
	}
	return file, err
}
