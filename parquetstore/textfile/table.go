package textfile

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"chevron/catalog"
	"chevron/fault"
	"chevron/internal/memory"
	"chevron/internal/slice"
	"chevron/types"
)

// Table is the columns of some files, with the spelling of each. It is immutable.
type Table struct {
	options *Options
	columns []*column
	rereads []reread
	// isRecords says that the columns are the keys of JSON records, and not one for each whole record.
	isRecords bool
	// signature differs between two tables that could read one file differently.
	signature string
}

// Signature differs between two tables that could read one file differently.
func (t *Table) Signature() string { return fmt.Sprint(t.signature, t.isRecords) }

// column is a column, or a part of a nested one.
type column struct {
	types.Field
	// key is what the files call it, and path what messages do.
	key, path string
	// isGiven says that an option named the type.
	isGiven bool
	// spelling is nil for a nested type of JSON, which has parts: the members of a struct, the element of a list,
	// or the key and the value of a map.
	spelling *spelling
	parts    []*column
}

// Fields returns the names and types of the columns.
func (t *Table) Fields() []types.Field { return fieldsOf(t.columns) }

func fieldsOf(columns []*column) []types.Field {
	return slice.Map(columns, func(c *column) types.Field { return c.Field })
}

// doubt is a flaw in one of several files.
type doubt struct {
	*flaw
	file *File
}

// NewTable chooses the columns of some files, which were sampled with the same options.
// Columns are matched by name: in any letter case for CSV, and exactly for JSON.
func NewTable(ctx context.Context, account *memory.Account, name catalog.Name, files []*File) (*Table, error) {
	o := files[0].options
	spellings, err := newSpellings(o)
	if err != nil {
		return nil, err
	}
	all, err := mergeSamples(name, files)
	if err != nil {
		return nil, err
	}
	c := newChooser(o, spellings, all, files)
	t := &Table{options: o}
	if o.Format == JSON {
		t.isRecords = o.Records == Yes || o.Records == Detect && (all.kind == objects || o.Columns != nil)
	}
	switch {
	case o.Format == JSON && o.Columns != nil:
		t.columns, err = c.givenMembers("", o.Columns, all)
	case o.Format == JSON && !t.isRecords && all.kind != noValue:
		whole := new(shape)
		*whole.member("json") = *all
		t.columns, err = c.columns(name, whole)
	case t.isRecords && all.kind != objects && all.kind != noValue:
		return nil, fault.New(fault.Data,
			"not all records of %q are objects; call read_json with records = false", name)
	default:
		t.columns, err = c.columns(name, all)
	}
	if found, ok := errors.AsType[doubt](err); ok {
		return nil, found.file.explain(ctx, account, found.flaw)
	}
	if err == nil && len(t.columns) == 0 {
		err = fault.New(fault.Invalid, "table %q %w: %q and any others are empty, so its columns are not known",
			name, catalog.ErrNoData, files[0].info.Path)
	}
	t.signature = fmt.Sprintf("%s %q %v", o.Key(), t.Fields(), c.chosen)
	return t, err
}

func mergeSamples(name catalog.Name, files []*File) (*shape, error) {
	all := new(shape)
	var first *File
	keys := map[string]string{}
	for _, f := range files {
		if f.csv == nil {
			all.merge(&f.shape, f)
		} else {
			for _, m := range f.shape.members {
				lower := strings.ToLower(m.key)
				if keys[lower] == "" {
					keys[lower] = m.key
				}
				all.member(keys[lower]).merge(&m.shape, f)
			}
		}
		switch {
		case len(f.shape.members) == 0:
		case first == nil:
			first = f
		case f.hasHeader != first.hasHeader && f.options.Columns == nil:
			return nil, fault.New(fault.Data, "only one of the files %q and %q seems to have a header; "+
				"call read_csv with header = true or false", first.info.Path, f.info.Path)
		case f.options.SameColumns && min(len(f.shape.members), len(first.shape.members)) < len(all.members):
			return nil, fault.New(fault.Data,
				"the files %q and %q have different columns; call %s with union_by_name = true",
				first.info.Path, f.info.Path, f.options.function())
		}
		if len(all.members) > maxColumns {
			return nil, fault.New(fault.Exhausted, "the files of %q have over %d different columns", name, maxColumns)
		}
	}
	return all, nil
}
