package textfile

import (
	"fmt"
	"slices"

	"chevron/catalog"
	"chevron/types"
)

// CanReread is [catalog.Rereader.CanReread]. A type that an option gives is no guess, and so is final.
func (t *Table) CanReread(position int, as types.Type) bool {
	if position >= len(t.columns) || as == types.JSON && t.options.Format == CSV {
		return false
	}
	c := t.columns[position]
	return !c.isGiven && c.Type != as && c.Type != types.Varchar && c.Type != types.JSON
}

// Reread returns the table with a further column for each reading. files are those that it was made of.
func (t *Table) Reread(name catalog.Name, files []*File, readings []catalog.Reading) (*Table, error) {
	spellings, err := newSpellings(t.options)
	if err != nil {
		return nil, err
	}
	all, err := mergeSamples(name, files)
	if err != nil {
		return nil, err
	}
	c, extended := newChooser(t.options, spellings, all, files), *t
	for _, reading := range readings {
		first := t.columns[reading.Column]
		var sampled *shape
		if t.options.Format == CSV {
			sampled = &all.byKey[first.key].shape
		}
		second, err := c.retyped(first, reading.As, sampled)
		if err != nil {
			return nil, err
		}
		// No header has a line break at the start of a name.
		second.Name = fmt.Sprintf("\n%s %d", first.Name, len(extended.rereads))
		extended.rereads = append(extended.rereads, reread{second, first})
	}
	extended.signature = fmt.Sprint(t.signature, readings)
	return &extended, nil
}

// reread is a column that takes the texts of another.
type reread struct {
	*column
	of *column
}

// RereadFields returns the names and types of the columns that [Table.Reread] has added.
func (t *Table) RereadFields() (fields []types.Field) {
	for _, r := range t.rereads {
		fields = append(fields, r.Field)
	}
	return fields
}

// retyped returns a copy of a detected column with another type. If both types are nested, they have the same members.
func (c *chooser) retyped(detected *column, as types.Type, sampled *shape) (_ *column, err error) {
	result := new(*detected)
	switch {
	case as == detected.Type:
	case !as.IsNested():
		result, err = c.given(detected.path, as, sampled)
	default:
		members := as.Fields()
		if as.Kind == types.KindMap {
			members = as.Element().Fields()
		}
		result.Type, result.parts = as, slices.Clone(detected.parts)
		for i := 0; i < len(members) && err == nil; i++ {
			result.parts[i], err = c.retyped(detected.parts[i], members[i].Type, nil)
		}
	}
	result.Name, result.key = detected.Name, detected.key
	return result, err
}
