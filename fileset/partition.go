package fileset

import (
	"maps"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"chevron/catalog"
	"chevron/fault"
	"chevron/function"
	"chevron/function/cast"
	"chevron/types"
	"chevron/vector"
)

// PartitionOptions says how Hive's KEY=VALUE folders become columns. The zero value suits any lake.
type PartitionOptions struct {
	// NoPartitions makes no columns of them, and TextPartitions makes VARCHAR columns.
	NoPartitions, TextPartitions bool
	// PartitionTypes overrides the types of partition columns, by lower-case name.
	PartitionTypes map[string]types.Type
}

// Partition is what the KEY=VALUE folders above some files say.
type Partition struct {
	// Values is set by [PartitionOptions.AddPartitionColumns]. It goes from the outermost folder
	// inwards, and where a key repeats the last value counts.
	Values []PartitionValue
	pairs  []keyValue
}

// PartitionValue is the value that a column of the table, given by position, has in all the rows of a partition.
type PartitionValue struct {
	Column int
	Value  types.Value
}

type keyValue struct{ key, text string }

// HasKeys reports whether the partition's files are under any KEY=VALUE folder.
func (p *Partition) HasKeys() bool { return len(p.pairs) > 0 }

// ParsePartitions returns the partition of each of some paths in a table's folder. Files of one folder share it.
func (o PartitionOptions) ParsePartitions(paths []string) []*Partition {
	partitions := make([]*Partition, len(paths))
	byFolder := map[string]*Partition{}
	for i, file := range paths {
		folder := path.Dir(file)
		if byFolder[folder] == nil {
			byFolder[folder] = o.ParsePartition(folder)
		}
		partitions[i] = byFolder[folder]
	}
	return partitions
}

// ParsePartition returns the partition of the files in a folder, whose path starts in that of their table.
func (o PartitionOptions) ParsePartition(folder string) *Partition {
	p := new(Partition)
	for name := range strings.SplitSeq(folder, "/") {
		if key, text, ok := strings.Cut(name, "="); ok && key != "" && !o.NoPartitions {
			p.pairs = append(p.pairs, keyValue{unescape(key), unescape(text)})
		}
	}
	return p
}

// unescape leaves alone a name whose percent signs are not escapes of text, such as 100%.
func unescape(name string) string {
	if text, err := url.PathUnescape(name); err == nil && utf8.ValidString(text) {
		return text
	}
	return strings.ToValidUTF8(name, "\uFFFD")
}

// AddPartitionColumns returns the columns of a table with those of its partitions, and sets the partitions' Values.
// New columns come last, in the order of their names. A key that is a column already takes that column's place.
func (o PartitionOptions) AddPartitionColumns(
	table catalog.Name, columns []types.Field, partitions []*Partition,
) ([]types.Field, error) {
	keys := partitionKeys(partitions)
	for name := range o.PartitionTypes {
		if keys[name] == nil {
			return nil, fault.New(fault.NotFound, "%q has no partition column %q", table, name)
		}
	}
	columns = slices.Clone(columns)
	for _, name := range slices.Sorted(maps.Keys(keys)) {
		key := keys[name]
		key.column = slices.IndexFunc(columns, func(c types.Field) bool { return strings.EqualFold(c.Name, name) })
		if key.column < 0 {
			key.column = len(columns)
			columns = append(columns, types.Field{Name: key.name, Type: types.Null})
		}
		t, err := o.typeOf(table, key, columns[key.column].Type)
		if err != nil {
			return nil, err
		}
		columns[key.column].Type = t
		key.parseValues(t)
	}
	for _, p := range partitions {
		if p.Values != nil {
			continue // an earlier file shares the partition
		}
		for _, pair := range p.pairs {
			key := keys[strings.ToLower(pair.key)]
			p.Values = append(p.Values, PartitionValue{key.column, key.values[pair.text]})
		}
	}
	return columns, nil
}

// typeOf settles the type of a partition column. stored is the type that the files give it, or NULL.
func (o PartitionOptions) typeOf(table catalog.Name, key *partitionKey, stored types.Type) (types.Type, error) {
	if given, isGiven := o.PartitionTypes[strings.ToLower(key.name)]; isGiven {
		if text, found := key.findInvalid(given); found {
			return given, fault.New(fault.Data, "the partition %s=%s of %q is not a %s", key.name, text, table, given)
		}
		return given, nil
	}
	if o.TextPartitions {
		return types.Varchar, nil
	}
	if _, found := key.findInvalid(stored); found || stored == types.Null {
		return key.inferType(), nil
	}
	return stored, nil
}

// partitionKey is a partition column.
type partitionKey struct {
	// name is spelled as in the first folder that has it.
	name   string
	column int
	// values has each distinct text of the key and, once the type is settled, what that means.
	values map[string]types.Value
}

// partitionKeys returns the keys of partitions, by lower-case name.
func partitionKeys(partitions []*Partition) map[string]*partitionKey {
	keys := map[string]*partitionKey{}
	for _, p := range partitions {
		for _, pair := range p.pairs {
			name := strings.ToLower(pair.key)
			if keys[name] == nil {
				keys[name] = &partitionKey{name: pair.key, values: map[string]types.Value{}}
			}
			keys[name].values[pair.text] = types.Value{}
		}
	}
	return keys
}

// NullPartition is the value that stands for NULL in the name of a folder.
const NullPartition = "__HIVE_DEFAULT_PARTITION__"

// PartitionFolder returns the KEY=VALUE folders for some values of columns, which are text.
func PartitionFolder(columns []types.Field, values []types.Value) (folder string) {
	escape := func(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }
	for i, value := range values {
		text := NullPartition
		if !value.IsNull() {
			text = escape(types.As[string](value))
		}
		folder = path.Join(folder, escape(columns[i].Name)+"="+text)
	}
	return folder
}

// meansNull knows the marker of Hive and Spark, and that of DuckDB, which is text in a column of text.
func meansNull(text string, t types.Type) bool {
	return text == NullPartition || text == "NULL" && t.Layout() != types.Bytes
}

// findInvalid returns a text of the key that does not read as a type, if there is one.
func (k *partitionKey) findInvalid(t types.Type) (text string, found bool) {
	for text := range k.values {
		if _, ok := ParseValue(text, t); !ok && !meansNull(text, t) {
			return text, true
		}
	}
	return "", false
}

// inferredTypes has the types that a partition column takes by itself, each with the only spelling that counts,
// so that no two values become one: 007 is not the number 7.
var inferredTypes = []struct {
	types.Type
	spelling *regexp.Regexp
}{
	{types.BigInt, regexp.MustCompile(`^(0|-?[1-9]\d*)$`)},
	{types.Date, regexp.MustCompile(`^\d{4}-\d\d-\d\d$`)},
	{types.Timestamp, regexp.MustCompile(`^\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(\.\d{1,6}0*)?$`)},
}

func (k *partitionKey) inferType() types.Type {
	for _, candidate := range inferredTypes {
		if !k.isSpelled(candidate.Type, candidate.spelling) {
			continue
		}
		if _, found := k.findInvalid(candidate.Type); !found {
			return candidate.Type
		}
	}
	return types.Varchar
}

// isSpelled reports whether the key has values other than NULL, and all of them have a spelling.
func (k *partitionKey) isSpelled(t types.Type, spelling *regexp.Regexp) bool {
	hasValue := false
	for text := range k.values {
		if meansNull(text, t) {
			continue
		}
		if !spelling.MatchString(text) {
			return false
		}
		hasValue = true
	}
	return hasValue
}

// parseValues reads the texts as a type that they all are.
func (k *partitionKey) parseValues(t types.Type) {
	for text := range k.values {
		if !meansNull(text, t) {
			k.values[text], _ = ParseValue(text, t)
		}
	}
}

// ParseValue reads the text of a value as a cast does, with UTC as the time zone.
func ParseValue(text string, t types.Type) (types.Value, bool) {
	if t.Layout() == types.Bytes {
		return types.ValueOf(t, text), true
	}
	parser, err := cast.Bind(&function.Env{Zone: time.UTC}, types.Varchar, t, false)
	if err != nil || t.IsNested() || t == types.Null {
		return types.Value{}, false
	}
	out := vector.New(t)
	out.Reset(1)
	if parser.New(&function.Site{})([]*vector.Vector{vector.Of(types.Varchar, types.VarcharOf(text))}, out) != nil {
		return types.Value{}, false
	}
	return out.Value(0), true
}
