package engine

import (
	"context"
	"errors"
	"slices"

	"chevron/catalog"
	"chevron/engine/viewstore"
	"chevron/types"
)

var materializedViewColumns = slices.Concat(
	textColumns("schema_name", "view_name", "state"),
	columnsOf(types.Boolean, []string{"incremental"}),
	bigIntColumns("stored_rows", "stored_bytes", "segments", "uses", "files_behind", "rows_behind"),
	columnsOf(types.Double, []string{"fraction_behind"}),
	columnsOf(types.TimestampTZ, []string{"last_refresh", "last_use"}),
	textColumns("location", "error"),
)

// materializedViewRows checks each view against its tables as they are now.
func materializedViewRows(ctx context.Context, v *view) (rows [][]types.Value, _ error) {
	if v.materialized == nil {
		return nil, nil
	}
	definitions, err := v.materializedDefinitions(ctx)
	if err != nil {
		return nil, err
	}
	index, session := v.viewIndex(ctx), v.newUnlistedSession(User{})
	for _, definition := range definitions {
		fields := session.describeMaterialized(ctx, definition, index.Find(definition.Name), v.user)
		row := textValues(definition.Name.Schema, definition.Name.Table)
		for _, column := range materializedViewColumns[len(row):] {
			value, isKnown := fields[column.Name]
			if !isKnown {
				value = types.NullOf(column.Type)
			}
			row = append(row, value)
		}
		rows = append(rows, row)
	}
	return rows, ctx.Err()
}

// describeMaterialized returns the fields that are not NULL. Even a count tells of the tables, so a user who
// may not see them all gets none.
func (s *Session) describeMaterialized(
	ctx context.Context, definition *saved, stored *viewstore.View, user User,
) map[string]types.Value {
	bound, err := s.bindCore(ctx, definition, "")
	isHidden := func(name catalog.Name) bool { return !s.engine.mayRead(user, name) }
	if !user.hasRightsOf(definition.header.maker()) &&
		(err != nil || slices.ContainsFunc(bound.maker.access.opened, isHidden) || len(bound.maker.calls) > 0) {
		return nil
	}
	state := s.engine.materialized.stateOf(definition.Name)
	fields := map[string]types.Value{"uses": types.BigIntOf(state.uses.Load())}
	if lastUse := state.lastUse.Load(); lastUse != 0 {
		fields["last_use"] = types.ValueOf(types.TimestampTZ, lastUse)
	}
	if failure := state.failure.Load(); failure != nil && failure.text == definition.Text {
		fields["error"] = types.VarcharOf(keptText(failure.cause.Error()))
	}
	if stored != nil {
		fields["stored_rows"] = types.BigIntOf(stored.Rows)
		fields["stored_bytes"] = types.BigIntOf(stored.Bytes)
		fields["segments"] = types.BigIntOf(int64(stored.Segments))
		fields["last_refresh"] = types.ValueOf(types.TimestampTZ, stored.Refreshed.UnixMicro())
		fields["location"] = types.VarcharOf(stored.Location)
	}
	var coverage *viewstore.Coverage
	if err == nil {
		fields["incremental"] = types.BoolOf(bound.Appendable(0))
		coverage, err = bound.coverage(ctx, stored)
	}
	if err != nil {
		fields["state"], fields["error"] = types.VarcharOf("unusable"), types.VarcharOf(keptText(err.Error()))
		return fields
	}
	fields["state"] = types.VarcharOf(stateOfCoverage(coverage))
	fields["files_behind"] = types.BigIntOf(coverage.FilesBehind)
	fields["rows_behind"] = types.BigIntOf(coverage.RowsBehind)
	fields["fraction_behind"] = types.DoubleOf(coverage.Behind)
	return fields
}

// coverage takes rows that were stored for another fingerprint, or none at all, as covering nothing.
func (c *boundCore) coverage(ctx context.Context, stored *viewstore.View) (*viewstore.Coverage, error) {
	subject, err := c.subject(ctx)
	if err != nil {
		return nil, err
	}
	coverage, err := stored.Cover(ctx, subject)
	if errors.Is(err, viewstore.ErrOtherRows) {
		return (*viewstore.View)(nil).Cover(ctx, subject)
	}
	return coverage, err
}

func stateOfCoverage(coverage *viewstore.Coverage) string {
	switch {
	case coverage.IsDamaged:
		return "damaged"
	case len(coverage.Remainder) > 0:
		return "behind"
	}
	return "current"
}
