package iceberg

import (
	"math"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/apache/iceberg-go"

	"chevron/catalog"
	"chevron/parquetstore"
	"chevron/parquetstore/footer"
	"chevron/types"
)

// partitionSpec is a partition spec with those of its fields that can rule files out.
type partitionSpec struct {
	*iceberg.PartitionSpec
	fields []partitionField
}

// partitionField is a transform of a column, such as its day or its bucket.
type partitionField struct {
	// position is that in the spec, and column that in the table.
	position, column int
	transform        iceberg.Transform
	result           types.Type
}

func (l *layout) newPartitionSpec(spec *iceberg.PartitionSpec) *partitionSpec {
	known := &partitionSpec{PartitionSpec: spec}
	for position := range spec.NumFields() {
		field := spec.Field(position)
		column := l.columnOf(field)
		switch field.Transform.(type) {
		case iceberg.BucketTransform, iceberg.TruncateTransform, iceberg.TimeTransform:
		default:
			continue
		}
		if column < 0 || l.columns[column].Type.Kind == types.KindEnum { // whose filters are of positions
			continue
		}
		if result, ok := primitiveType(field.Transform.ResultType(l.fields[column].Type)); ok {
			known.fields = append(known.fields, partitionField{position, column, field.Transform, result})
		}
	}
	return known
}

// columnOf returns the position of the one column from which a partition field comes, or -1.
func (l *layout) columnOf(field iceberg.PartitionField) int {
	if len(field.SourceIDs) != 1 {
		return -1
	}
	return slices.IndexFunc(l.fields, func(f iceberg.NestedField) bool { return f.ID == field.SourceIDs[0] })
}

// partition is what the files of one manifest that have the same partition values share.
type partition struct {
	spec *partitionSpec
	// key is [listedFile.partitionKey].
	key string
	// values is [listedFile.partition].
	values     []any
	identities identities
	// constants has for each column the zone of its identity, or nil.
	constants []*footer.Zone
	// transformed has the value of each of the spec's fields, or NULL if that is not known.
	transformed []types.Value
}

func (l *layout) newPartition(file *listedFile, key string) *partition {
	p := &partition{
		spec: file.spec, key: key, values: file.partition, identities: identitiesOf(file),
		constants: make([]*footer.Zone, len(l.columns)),
	}
	for column, target := range l.columns {
		if value, ok := p.identities.of(target); ok {
			p.constants[column] = parquetstore.ConstantZone(value)
		}
	}
	p.transformed = make([]types.Value, len(p.spec.fields))
	for i, field := range p.spec.fields {
		if value, ok := valueOf(file.partition[field.position], field.result); ok {
			p.transformed[i] = value
		}
	}
	return p
}

// footprint estimates the memory that the partition takes.
func (p *partition) footprint() int64 {
	const ownBytes = 512 // most of which is the least size of a map
	return ownBytes + parquetstore.ZonesFootprint(p.constants)
}

// prune implements [parquetstore.Manifest.Prune].
func (x *fileIndex) prune(parts []uint32, column int, filter *catalog.Filter) []uint32 {
	for _, spec := range x.specs {
		for i, field := range spec.fields {
			if field.column != column {
				continue
			}
			if mayPass := field.project(filter); mayPass != nil {
				parts = slices.DeleteFunc(parts, func(part uint32) bool {
					p := x.data[part].partition
					return p.spec == spec && !p.transformed[i].IsNull() && !mayPass(p.transformed[i])
				})
			}
		}
	}
	return parts
}

// project returns whether a partition can have rows that pass a filter, or nil if any can.
func (f *partitionField) project(filter *catalog.Filter) func(types.Value) bool {
	points, within := slices.DeleteFunc(slices.Clone(filter.OneOf), types.Value.IsNull), filter.Within
	if _, isTime := f.transform.(iceberg.TimeTransform); isTime {
		if len(points) > 0 {
			within = &catalog.Range{Lo: points[0], Hi: points[len(points)-1]}
		}
		return f.projectTimes(within)
	}
	if within != nil && !within.Lo.IsNull() && within.Lo.Compare(within.Hi) == 0 {
		points = []types.Value{within.Lo}
	}
	for i := range points {
		points[i] = f.apply(points[i])
		if points[i].IsNull() {
			return nil
		}
	}
	if len(points) == 0 {
		return nil
	}
	slices.SortFunc(points, types.Value.Compare)
	return func(value types.Value) bool {
		_, found := slices.BinarySearchFunc(points, value, types.Value.Compare)
		return found
	}
}

func (f *partitionField) projectTimes(within *catalog.Range) func(types.Value) bool {
	if within == nil {
		return nil
	}
	end := func(moment types.Value, otherwise int64) int64 {
		if moment.IsNull() || !isNearEpoch(moment) {
			return otherwise
		}
		if unit := f.apply(moment); !unit.IsNull() {
			return types.As[int64](unit)
		}
		return otherwise
	}
	lo, hi := end(within.Lo, math.MinInt64), end(within.Hi, math.MaxInt64)
	if hi < 0 {
		hi++ // early writers rounded times before 1970 up
	}
	return func(value types.Value) bool { return lo <= types.As[int64](value) && types.As[int64](value) <= hi }
}

// isNearEpoch reports whether a date or a timestamp is one whose hour can be numbered without overflow.
func isNearEpoch(moment types.Value) bool {
	const maxDays = 3_000_000
	days := types.As[int64](moment)
	if moment.Type.IsTimestamp() {
		days /= types.MicrosPerDay
	}
	return -maxDays < days && days < maxDays
}

// apply returns the transform of a value, or NULL if the writers of a table may disagree on it.
func (f *partitionField) apply(value types.Value) types.Value {
	if _, isBucket := f.transform.(iceberg.BucketTransform); isBucket && hasSurrogatePair(value) {
		return types.Value{} // early writers in Java hashed such strings wrongly
	}
	return f.transformed(value)
}

// transformed returns the transform of a value, or NULL if it cannot be told.
func (f *partitionField) transformed(value types.Value) (transformed types.Value) {
	if literal := literalOf(value); literal != nil {
		if result := f.transform.Apply(iceberg.Optional[iceberg.Literal]{Val: literal, Valid: true}); result.Valid {
			transformed, _ = valueOf(result.Val.Any(), f.result)
		}
	}
	return transformed
}

// hasSurrogatePair reports whether a value is a string with a character that takes two units in UTF-16.
func hasSurrogatePair(value types.Value) bool {
	isPair := func(r rune) bool { return utf16.RuneLen(r) == 2 }
	return value.Type == types.Varchar && strings.ContainsFunc(types.As[string](value), isPair)
}
