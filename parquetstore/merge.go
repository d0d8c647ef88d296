package parquetstore

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"chevron/objectstore"
	"chevron/parquetstore/scan"
	"chevron/types"
)

// merger finds the columns of a table from those of its files. Columns and members are matched by name, in the
// order and spelling in which they first appear. Where files disagree on a type, only those that hold a value of it
// have a say, and the first of them wins if no type serves all.
type merger struct {
	store   *Store
	objects objectstore.Store
	// typeOrigins has, for each [columnName] on which files disagree, the first that had a say.
	typeOrigins map[string]typeOrigin
}

// typeOrigin is the file that a column's type came from, for the error about a file that disagrees.
type typeOrigin struct {
	file string
	typ  types.Type
}

// variant is a column, or a part of a nested one, as some files with the same columns has it.
type variant struct {
	types.Field
	files []*fileRecord
	// path has the position of the column in those files, and then of each part on the way down.
	path []int
}

// columnName returns the name of a part of a nested column, such as address.city. An element of a list has no name.
func columnName(parent, name string) string {
	if parent == "" {
		return name
	}
	if name == "" {
		return parent + "[]"
	}
	return parent + "." + name
}

// columns takes some files for each distinct schema.
func (m *merger) columns(ctx context.Context, alike [][]*fileRecord) ([]types.Field, error) {
	var variants []variant
	for _, files := range alike {
		variants = appendVariants(variants, files[0].schema.fields, variant{files: files})
	}
	return m.fields(ctx, "", variants)
}

func appendVariants(variants []variant, fields []types.Field, parent variant) []variant {
	for i, field := range fields {
		variants = append(variants, variant{field, parent.files, append(slices.Clip(parent.path), i)})
	}
	return variants
}

// groupBy returns the items that share a key, in the order in which the keys first appear.
func groupBy[T any, K comparable](items []T, keyOf func(T) K) (groups [][]T) {
	positions := map[K]int{}
	for _, item := range items {
		key := keyOf(item)
		if _, seen := positions[key]; !seen {
			positions[key] = len(groups)
			groups = append(groups, nil)
		}
		groups[positions[key]] = append(groups[positions[key]], item)
	}
	return groups
}

// fields merges the columns of a table, or the parts of a nested column.
func (m *merger) fields(ctx context.Context, parent string, variants []variant) (fields []types.Field, _ error) {
	for _, named := range groupBy(variants, func(v variant) string { return strings.ToLower(v.Name) }) {
		t, err := m.unify(ctx, columnName(parent, named[0].Name), named)
		if err != nil {
			return nil, err
		}
		fields = append(fields, types.Field{Name: named[0].Name, Type: t})
	}
	return fields, nil
}

// unify returns the type of a column, or of a part of a nested one.
func (m *merger) unify(ctx context.Context, name string, variants []variant) (types.Type, error) {
	variants = slices.DeleteFunc(variants, func(v variant) bool { return v.Type == types.Null })
	if len(variants) == 0 {
		return types.Null, nil
	}
	if !slices.ContainsFunc(variants, func(v variant) bool { return v.Type != variants[0].Type }) {
		return variants[0].Type, nil
	}
	shapes, err := m.decidingShapes(ctx, name, variants)
	if err != nil {
		return types.Null, err
	}
	t := shapes[0][0].Type
	if t.IsNested() {
		return m.unifyNested(ctx, name, shapes[0])
	}
	for _, shape := range shapes[1:] {
		if wider, ok := widerType(t, shape[0].Type); ok {
			t = wider
		}
	}
	return t, nil
}

// decidingShapes groups variants by their type or, if that is nested, by its kind.
// It leaves out the groups that hold nothing but NULLs, unless all do.
func (m *merger) decidingShapes(ctx context.Context, name string, variants []variant) ([][]variant, error) {
	shapes := groupBy(variants, func(v variant) types.Type {
		if v.Type.IsNested() {
			return types.Type{Kind: v.Type.Kind}
		}
		return v.Type
	})
	if len(shapes) == 1 {
		return shapes, nil
	}
	var deciding [][]variant
	for _, shape := range shapes {
		holder, err := m.findValue(ctx, shape)
		if err != nil {
			return nil, err
		}
		if holder == nil {
			continue
		}
		if deciding == nil {
			m.typeOrigins[name] = *holder
		}
		deciding = append(deciding, shape)
	}
	if deciding == nil {
		return shapes, nil
	}
	return deciding, nil
}

// findValue returns the first file in which one of some variants is not always NULL, or nil.
func (m *merger) findValue(ctx context.Context, variants []variant) (*typeOrigin, error) {
	for _, v := range variants {
		// The first file nearly always has a value. Each further round reads twice as many, at the same time.
		for files, round := v.files, 1; len(files) > 0; round *= 2 {
			holds := make([]bool, min(round, len(files)))
			err := objectstore.ForEach(ctx, m.objects, len(holds), func(ctx context.Context, i int) (err error) {
				holds[i], err = m.holdsValue(ctx, files[i], v.path)
				return err
			})
			if err != nil {
				return nil, err
			}
			if i := slices.Index(holds, true); i >= 0 {
				return &typeOrigin{files[i].info.Path, v.Type}, nil
			}
			files = files[len(holds):]
		}
	}
	return nil, nil
}

// recordedValueKey names the answer of [merger.holdsValue] for a part of a column in a version of a file.
type recordedValueKey struct{ url, version, path string }

// holdsValue is [Store.holdsValue] for a file whose footer may have to be read again, which is done only once.
func (m *merger) holdsValue(ctx context.Context, file *fileRecord, path []int) (bool, error) {
	if file.fresh != nil {
		return m.store.holdsValue(ctx, file.fresh, path)
	}
	key := recordedValueKey{m.objects.URL(file.info.Path), file.info.Version, fmt.Sprint(path)}
	return Derive(m.store, key, func() (bool, int64, error) {
		opened, err := m.store.footerOf(ctx, m.objects, file)
		if err != nil {
			return false, 0, err
		}
		holds, err := m.store.holdsValue(ctx, opened, path)
		return holds, int64(len(key.url)), err
	})
}

// unifyNested is [merger.unify] for variants of one nested kind.
func (m *merger) unifyNested(ctx context.Context, name string, variants []variant) (types.Type, error) {
	var parts []variant
	for _, v := range variants {
		parts = appendVariants(parts, v.Type.Fields(), v)
	}
	fields, err := m.fields(ctx, name, parts)
	if err != nil {
		return types.Null, err
	}
	return variants[0].Type.WithFields(fields), nil
}

// widerType returns the type for a column that files hold as two. Few values of such a pair fit no common type,
// as a BIGINT of 17 digits does not fit a DOUBLE; reading one of those fails.
func widerType(a, b types.Type) (types.Type, bool) {
	switch {
	case a.IsNested() || b.IsNested():
		return a, false
	case a.Layout() == types.Bytes && b.Layout() == types.Bytes:
		if a == types.Blob || b == types.Blob {
			return types.Blob, true
		}
		return types.Varchar, true
	case a == types.TimestampTZ || b == types.TimestampTZ:
		return types.TimestampTZ, scan.Widens(a, types.TimestampTZ) && scan.Widens(b, types.TimestampTZ)
	}
	t, ok := types.Ordered(a, b)
	if t == types.Real && (a.IsExact() || b.IsExact()) {
		t = types.Double // a FLOAT could round the other file's values
	}
	return t, ok && scan.Widens(a, t) && scan.Widens(b, t)
}
