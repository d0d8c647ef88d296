package types

import "strings"

// Enum returns the type whose values are some distinct labels, in that order. A value is the position of its label.
func Enum(labels []string) Type {
	quoted, own := make([]string, len(labels)), make([]string, len(labels))
	codes := make(map[string]int64, len(labels))
	for i, label := range labels {
		quoted[i] = "'" + strings.ReplaceAll(label, "'", "''") + "'"
		own[i] = strings.Clone(label)
		codes[own[i]] = int64(i)
	}
	return intern(KindEnum, &details{name: "ENUM(" + strings.Join(quoted, ", ") + ")", labels: own, codes: codes})
}

// Labels returns those of an enum. The caller must not change them.
func (t Type) Labels() []string { return t.details.labels }

// Label returns the label of a value of an enum, and "" for what may lie under a NULL.
func (t Type) Label(code int64) string {
	if labels := t.Labels(); uint64(code) < uint64(len(labels)) {
		return labels[code]
	}
	return ""
}

// Code returns the value of an enum that has a label, if one has.
func (t Type) Code(label string) (int64, bool) {
	code, found := t.details.codes[label]
	return code, found
}

// CodeType returns the narrowest unsigned type for the positions in an enum, as DuckDB chooses it.
func (t Type) CodeType() Type {
	for _, candidate := range []Type{UTinyInt, USmallInt} {
		if _, most := candidate.Range(); uint64(len(t.Labels())) <= most.Lo {
			return candidate
		}
	}
	return UInteger
}
