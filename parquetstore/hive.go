package parquetstore

import (
	"net/url"
	"path"
	"regexp"
	"strings"
	"unicode/utf8"

	"chevron/parquetstore/footer"
	"chevron/types"
)

// partition is what the KEY=VALUE folders above some files say.
type partition struct {
	values []partitionValue
	// zones is nil if there are no values, and otherwise has a place for each column of the table.
	zones []*footer.Zone
}

type partitionValue struct{ key, text string }

// findPartitions returns the partition of each file. Files of one folder share it.
func (b *datasetBuilder) findPartitions() []*partition {
	partitions, byFolder := make([]*partition, len(b.Files)), map[string]*partition{}
	for i, file := range b.Files {
		folder := path.Dir(b.relative(file))
		if byFolder[folder] == nil {
			byFolder[folder] = new(partition)
			for name := range strings.SplitSeq(folder, "/") {
				if key, text, ok := strings.Cut(name, "="); ok && key != "" && !b.NoPartitions {
					byFolder[folder].values = append(byFolder[folder].values, partitionValue{unescape(key), unescape(text)})
				}
			}
		}
		partitions[i] = byFolder[folder]
	}
	return partitions
}

// unescape leaves alone a name whose percent signs are not escapes of text, such as 100%.
func unescape(name string) string {
	if text, err := url.PathUnescape(name); err == nil && utf8.ValidString(text) {
		return text
	}
	return strings.ToValidUTF8(name, "\uFFFD")
}

// partitionKey is a partition column, with the zone of each of its values.
type partitionKey struct {
	name  string
	zones map[string]*footer.Zone
}

// partitionKeys returns the keys of partitions, by lower-case name.
func partitionKeys(partitions []*partition) map[string]*partitionKey {
	keys := map[string]*partitionKey{}
	for _, p := range partitions {
		for _, value := range p.values {
			name := strings.ToLower(value.key)
			if keys[name] == nil {
				keys[name] = &partitionKey{name: value.key, zones: map[string]*footer.Zone{}}
			}
			keys[name].zones[value.text] = nil
		}
	}
	return keys
}

// meansNull knows the marker of Hive and Spark, and that of DuckDB, which is text in a column of text.
func meansNull(text string, t types.Type) bool {
	return text == "__HIVE_DEFAULT_PARTITION__" || text == "NULL" && t.Layout() != types.Bytes
}

// allAre reports whether every value reads as a type, and returns one that does not.
func (k *partitionKey) allAre(t types.Type) (string, bool) {
	for text := range k.zones {
		if _, ok := ParseValue(text, t); !ok && !meansNull(text, t) {
			return text, false
		}
	}
	return "", true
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
candidates:
	for _, candidate := range inferredTypes {
		values := 0
		for text := range k.zones {
			if meansNull(text, candidate.Type) {
				continue
			}
			if values++; !candidate.spelling.MatchString(text) {
				continue candidates
			}
		}
		if _, ok := k.allAre(candidate.Type); ok && values > 0 {
			return candidate.Type
		}
	}
	return types.Varchar
}

// fill reads the values as a type that they all are.
func (k *partitionKey) fill(t types.Type) {
	for text := range k.zones {
		var value types.Value
		if !meansNull(text, t) {
			value, _ = ParseValue(text, t)
		}
		k.zones[text] = ConstantZone(value)
	}
}

// outline sets the zones, given the position of each key among the table's columns. Where a key repeats, the innermost counts.
func (p *partition) outline(keys map[string]*partitionKey, positions map[string]int, columns int) {
	if p.zones != nil || len(p.values) == 0 {
		return
	}
	p.zones = make([]*footer.Zone, columns)
	for _, value := range p.values {
		name := strings.ToLower(value.key)
		p.zones[positions[name]] = keys[name].zones[value.text]
	}
}
