package engine

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strings"

	"chevron/catalog"
	"chevron/costing"
	"chevron/fault"
	"chevron/sqlfront"
	"chevron/types"
)

// LakeTables finds tables of the lake by names as a user types them, `table` or `schema.table`.
// With no names it lists all.
func (s *Session) LakeTables(ctx context.Context, typed ...string) (names []catalog.Name, _ error) {
	v := s.newView()
	defer v.close()
	all, err := v.lakeTables(ctx)
	if err != nil || len(typed) == 0 {
		return all, err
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
				return name.Schema == v.settings.schema && strings.EqualFold(name.Table, text)
			})
		}
		if at < 0 {
			return nil, v.notFound(ctx, catalog.Name{Table: text})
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
		report := v.statistics.Report(ctx, table, false)
		add := func(columns []string, declared, key bool, distinct float64, rest ...types.Value) {
			count := types.NullOf(types.BigInt)
			if report.Analyzed {
				count = types.BigIntOf(int64(math.Round(distinct)))
			}
			row := slices.Concat(textValues(name.Schema, name.Table), []types.Value{
				types.NestedOf(textList, textValues(columns...)),
				types.BoolOf(report.Analyzed), types.BoolOf(declared), types.BoolOf(key),
				types.BigIntOf(report.Rows), count,
			}, rest)
			for _, column := range statisticsColumns[len(row):] {
				row = append(row, types.NullOf(column.Type))
			}
			rows = append(rows, row)
		}
		for _, c := range report.Columns {
			common, shares, bounds := []types.Value{}, []types.Value{}, []types.Value{}
			for _, value := range c.Common {
				common = append(common, asText(value.Value))
				shares = append(shares, types.DoubleOf(value.Share))
			}
			for _, bound := range c.Bounds {
				bounds = append(bounds, asText(bound))
			}
			add([]string{c.Name}, false, c.LikelyKey, c.Distinct,
				types.DoubleOf(c.NullShare), asText(c.Min), asText(c.Max),
				types.NestedOf(textList, common), types.NestedOf(doubleList, shares), types.NestedOf(textList, bounds))
		}
		for _, group := range report.Groups {
			add(group.Columns, group.Declared, group.LikelyKey, group.Distinct)
		}
	}
	return rows, err
}

func asText(value types.Value) types.Value {
	if value.IsNull() {
		return types.NullOf(types.Varchar)
	}
	return types.VarcharOf(strings.ToValidUTF8(value.String(), ""))
}
