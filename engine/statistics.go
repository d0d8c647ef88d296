package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"chevron/catalog"
	"chevron/costing"
	"chevron/fault"
	"chevron/function"
	"chevron/internal/slice"
	"chevron/sqlfront"
	"chevron/types"
)

// LakeTables is [PickTables] of all tables of the lake.
func (s *Session) LakeTables(ctx context.Context, typed ...string) ([]catalog.Name, error) {
	v := s.newView()
	defer v.close()
	all, err := v.lakeTables(ctx)
	if err != nil {
		return nil, err
	}
	return PickTables(all, v.settings.schema, typed)
}

// PickTables finds tables by names as a user types them, `table` or `schema.table`. With no names it returns all.
func PickTables(all []catalog.Name, currentSchema string, typed []string) (names []catalog.Name, _ error) {
	if len(typed) == 0 {
		return all, nil
	}
	for _, text := range typed {
		at := slices.IndexFunc(all, func(name catalog.Name) bool { return name.String() == text })
		if at < 0 {
			at = slices.IndexFunc(all, func(name catalog.Name) bool {
				return strings.EqualFold(name.String(), text) || strings.EqualFold(name.Schema+"."+name.Table, text)
			})
		}
		if at < 0 {
			at = slices.IndexFunc(all, func(name catalog.Name) bool {
				return name.Schema == currentSchema && strings.EqualFold(name.Table, text)
			})
		}
		if at < 0 {
			suggestion := fault.DidYouMean(text, slice.Map(all, catalog.Name.String))
			return nil, fault.New(fault.NotFound, "there is no table %q%s", text, suggestion)
		}
		names = append(names, all[at])
	}
	return names, nil
}

// OpenTable returns a snapshot of a table of the lake.
func (s *Session) OpenTable(ctx context.Context, name catalog.Name) (catalog.Table, error) {
	v := s.newView()
	defer v.close()
	return v.open(ctx, name)
}

// Statistics returns what the engine knows of its tables.
func (e *Engine) Statistics() *costing.Statistics { return e.statistics }

// analyze returns the number of rows that the statistics now cover.
func (v *view) analyze(ctx context.Context, table catalog.Table) (rows int64, _ error) {
	if table != nil {
		analysis, err := v.statistics.Analyze(ctx, table, costing.AnalyzeOptions{})
		return analysis.Rows, err
	}
	names, err := v.lakeTables(ctx)
	// A damaged table does not keep the others from their turn.
	for _, name := range names {
		table, cause := v.open(ctx, name)
		if errors.Is(cause, catalog.ErrNoData) {
			continue
		}
		var covered int64
		if cause == nil {
			covered, cause = v.analyze(ctx, table)
		}
		if ctx.Err() != nil {
			return 0, context.Cause(ctx)
		}
		rows += covered
		err = cmp.Or(err, cause)
	}
	return rows, err
}

func (v *view) createStatistics(ctx context.Context, command *sqlfront.CreateStatistics) (int64, error) {
	if command.Table.Facts().Parts == nil {
		return 0, fault.New(fault.Unsupported,
			"statistics on %q are not supported: only the tables of the lake have them", command.Table.Name())
	}
	var columns []int
	for _, name := range command.Columns {
		columns = append(columns, slices.IndexFunc(command.Table.Columns(), func(f types.Field) bool {
			return f.Name == name
		}))
	}
	analysis, err := v.statistics.Analyze(ctx, command.Table, costing.AnalyzeOptions{Declare: columns})
	return analysis.Rows, err
}

var (
	textList   = types.List(types.Varchar)
	doubleList = types.List(types.Double)

	statisticsColumns = slices.Concat(
		textColumns("schema_name", "table_name"), columnsOf(textList, []string{"column_names"}),
		columnsOf(types.Boolean, []string{"analyzed", "declared", "likely_key"}),
		bigIntColumns("table_rows", "distinct_count"),
		columnsOf(types.Double, []string{"null_fraction"}), textColumns("min", "max"),
		[]types.Field{
			{Name: "common_values", Type: textList},
			{Name: "common_fractions", Type: doubleList},
			{Name: "histogram_bounds", Type: textList},
			{Name: "data_type", Type: types.Varchar},
			{Name: "sampled_rows", Type: types.BigInt},
			{Name: "range_fractions", Type: doubleList},
		},
	)
)

// statisticsRows has a row for each column and each notable group of columns. It reads no table.
func statisticsRows(ctx context.Context, v *view) (rows [][]types.Value, _ error) {
	names, err := v.lakeTables(ctx)
	for _, name := range names {
		table, err := v.open(ctx, name)
		if err != nil {
			if ctx.Err() != nil {
				return nil, err
			}
			continue // a damaged table fails only the queries that read it
		}
		rows = append(rows, reportRows(name, v.statistics.Report(ctx, table, false))...)
	}
	return rows, err
}

// statisticsOf returns the rows of system.statistics for one table. It reads a sample of one that is not analyzed.
func (v *view) statisticsOf(table catalog.Table) catalog.Table {
	name, statistics := catalog.Name{Table: "table_statistics"}, v.statistics
	return &catalog.Piecewise{
		TableName: name, Fields: statisticsColumns, Known: catalog.Facts{Rows: int64(len(table.Columns()))}, Pieces: 1,
		Load: func(ctx context.Context, _ *function.Account, _ int, emit func(*catalog.Generated) error) error {
			rows := reportRows(table.Name(), statistics.Report(ctx, table, true))
			return cmp.Or(ctx.Err(), emit(catalog.OfValues(name, statisticsColumns, rows)))
		},
	}
}

func reportRows(name catalog.Name, report *costing.Report) (rows [][]types.Value) {
	add := func(columns []string, declared, key bool, distinct types.Value, rest ...types.Value) {
		row := slices.Concat(textValues(name.Schema, name.Table), []types.Value{
			types.NestedOf(textList, textValues(columns...)),
			types.BoolOf(report.Analyzed), types.BoolOf(declared), types.BoolOf(key),
			types.BigIntOf(report.Rows), distinct,
		}, rest)
		for _, column := range statisticsColumns[len(row):] {
			row = append(row, types.NullOf(column.Type))
		}
		rows = append(rows, row)
	}
	for _, c := range report.Columns {
		distinct := types.NullOf(types.BigInt)
		if report.Analyzed || c.Sampled > 0 {
			distinct = types.BigIntOf(rounded(c.Distinct))
		}
		common, shares := []types.Value{}, []types.Value{}
		for _, value := range c.Common {
			common = append(common, asText(value.Value))
			shares = append(shares, types.DoubleOf(value.Share))
		}
		add([]string{c.Name}, false, c.LikelyKey, distinct,
			types.DoubleOf(c.NullShare), asText(c.Min), asText(c.Max),
			types.NestedOf(textList, common), types.NestedOf(doubleList, shares),
			types.NestedOf(textList, slice.Map(c.Bounds, asText)),
			types.VarcharOf(c.Type.String()), types.BigIntOf(int64(c.Sampled)),
			types.NestedOf(doubleList, slice.Map(c.Profile, types.DoubleOf)))
	}
	for _, group := range report.Groups {
		add(group.Columns, group.Declared, group.LikelyKey, types.BigIntOf(rounded(group.Distinct)))
	}
	return rows
}

func asText(value types.Value) types.Value {
	if value.IsNull() {
		return types.NullOf(types.Varchar)
	}
	return types.VarcharOf(strings.ToValidUTF8(value.String(), ""))
}
