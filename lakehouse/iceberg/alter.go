package iceberg

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"chevron/catalog"
	"chevron/fault"
	"chevron/types"
)

// Alter changes the design of a table.
func (t *Transaction) Alter(ctx context.Context, altered catalog.Table, alteration catalog.Alteration) error {
	if added, ok := alteration.(catalog.AddColumn); ok && (!added.Initial.IsNull() || added.Column.NotNull) {
		return t.addFilledColumn(ctx, altered, added)
	}
	return t.change(ctx, altered, func(from *source) change { return altering(from, alteration) })
}

// addFilledColumn writes all rows anew, since format 2 has only NULL for a column that a file lacks.
func (t *Transaction) addFilledColumn(ctx context.Context, altered catalog.Table, added catalog.AddColumn) error {
	var e *edit
	var from *source
	var widen change
	var widened *draft
	err := t.locked(func() (err error) {
		e, from, err = t.editOf(altered)
		if err != nil {
			return err
		}
		widen = then(sameRowsAs(from), altering(from, added))
		widened, err = e.with(ctx, widen, nil)
		return err
	})
	if err != nil {
		return err
	}
	var groups [][]int
	if !added.Initial.IsNull() {
		groups = from.allFiles()
	} else if altered.Facts().Rows > 0 {
		return fault.New(fault.Invalid,
			"the column %q cannot be NOT NULL, since table %q has rows; give it a default", added.Column.Name, e.name)
	}
	made, err := rewrite(ctx, e, widened.metadata, from, groups, []types.Value{added.Initial}, e.account)
	if err != nil {
		return err
	}
	filled := newDelta(table.OpOverwrite)
	filled.removesAll = len(groups) > 0
	return t.keep(e, made, filled, func() error { return t.add(ctx, e, then(widen, addingUnlessEmpty(filled)), from) })
}

func altering(from *source, alteration catalog.Alteration) change {
	return func(_ context.Context, d *draft) error {
		if err := d.requireSameDesign(from.metadata); err != nil {
			return err
		}
		switch alteration := alteration.(type) {
		case catalog.AddColumn:
			return d.addColumn(alteration.Column, from.metadata.LastColumnID())
		case catalog.DropColumn:
			return d.dropColumn(alteration.Column)
		case catalog.ChangeColumn:
			return d.changeColumn(alteration.Column, alteration.To)
		case catalog.SetComment:
			set := iceberg.Properties{}
			if alteration.Comment != "" {
				set[commentProperty] = alteration.Comment
			}
			return d.setProperties([]string{commentProperty}, set)
		}
		return fmt.Errorf("the alteration %T is unknown", alteration)
	}
}

func (d *draft) addColumn(column catalog.ColumnDesign, lastID int) error {
	if d.metadata.LastColumnID() != lastID {
		return conflict(d.files.Name, "changed its columns")
	}
	field, err := (&fieldMaker{lastID}).column(column)
	if err != nil {
		return err
	}
	fields := d.metadata.CurrentSchema().Fields()
	if err := d.requireFreeName(field, fields); err != nil {
		return err
	}
	if err := d.setFields(append(fields, field)); err != nil {
		return err
	}
	properties := iceberg.Properties{}
	describeColumn(properties, column, field)
	return d.setProperties(nil, properties)
}

func (d *draft) dropColumn(position int) error {
	schema := d.metadata.CurrentSchema()
	fields, dropped := schema.Fields(), schema.Field(position)
	spec := d.metadata.PartitionSpec()
	isUsed := len(spec.FieldsBySourceID(dropped.ID)) > 0 || slices.Contains(schema.IdentifierFieldIDs, dropped.ID)
	for _, key := range d.metadata.SortOrder().Fields() {
		isUsed = isUsed || key.SourceID() == dropped.ID
	}
	switch {
	case len(fields) == 1:
		return fault.New(fault.Invalid, "%q is the only column of table %q; drop the table", dropped.Name, d.files.Name)
	case isUsed:
		return fault.New(fault.Invalid,
			"the column %q cannot be dropped, since table %q is partitioned, sorted or keyed "+
				"by it; use CREATE OR REPLACE TABLE", dropped.Name, d.files.Name)
	}
	return d.setFields(slices.Delete(fields, position, position+1))
}

func (d *draft) changeColumn(position int, to catalog.ColumnDesign) error {
	fields := d.metadata.CurrentSchema().Fields()
	field := &fields[position]
	if to.NotNull && !field.Required {
		return fault.New(fault.Unsupported,
			"the column %q cannot be made NOT NULL, which Iceberg does not allow; use CREATE OR REPLACE TABLE",
			field.Name)
	}
	field.Name, field.Doc, field.Required = to.Name, to.Comment, to.NotNull
	if err := d.requireFreeName(*field, fields); err != nil {
		return err
	}
	set := iceberg.Properties{}
	if to.Default != "" {
		set[defaultProperty(field.ID)] = to.Default
	}
	if err := d.setFields(fields); err != nil {
		return err
	}
	return d.setProperties([]string{defaultProperty(field.ID)}, set)
}

// requireFreeName fails if another column has a field's name, or a partition by another. Java's library refuses both.
func (d *draft) requireFreeName(field iceberg.NestedField, fields []iceberg.NestedField) error {
	for _, other := range fields {
		if other.ID != field.ID && strings.EqualFold(other.Name, field.Name) {
			return fault.New(fault.AlreadyExists, "table %q already has a column %q", d.files.Name, other.Name)
		}
	}
	spec := d.metadata.PartitionSpec()
	for _, partition := range spec.Fields() {
		_, isIdentity := partition.Transform.(iceberg.IdentityTransform)
		if partition.Name == field.Name && (partition.SourceID() != field.ID || !isIdentity) {
			return fault.New(fault.AlreadyExists,
				"table %q has a partition called %q; choose another name", d.files.Name, field.Name)
		}
	}
	return nil
}

// setFields makes a schema of some fields the current one.
func (d *draft) setFields(fields []iceberg.NestedField) error {
	if err := requireDistinctPaths("", fields, map[string]bool{}); err != nil {
		return err
	}
	current := d.metadata.CurrentSchema()
	schema := iceberg.NewSchemaWithIdentifiers(current.ID, current.IdentifierFieldIDs, fields...)
	if schema.Equals(current) {
		return nil
	}
	return d.update(table.NewAddSchemaUpdate(schema), table.NewSetCurrentSchemaUpdate(lastAdded))
}
