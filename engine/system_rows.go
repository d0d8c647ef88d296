package engine

import (
	"cmp"
	"context"
	_ "embed"
	"slices"

	"chevron/catalog"
	"chevron/sqlfront"
	"chevron/types"
)

func textValues(texts ...string) []types.Value {
	values := make([]types.Value, len(texts))
	for i, text := range texts {
		values[i] = types.VarcharOf(text)
	}
	return values
}

// optionalTexts is [textValues] with NULL for an empty text.
func optionalTexts(texts ...string) []types.Value {
	values := textValues(texts...)
	for i, text := range texts {
		if text == "" {
			values[i] = types.NullOf(types.Varchar)
		}
	}
	return values
}

func schemaRows(ctx context.Context, v *view) (rows [][]types.Value, _ error) {
	schemas, err := v.listedSchemas(ctx)
	for _, schema := range schemas {
		comment, _ := schemaComment(ctx, v.stored, schema) // one that cannot be read does not spoil the listing
		rows = append(rows, optionalTexts(catalog.DefaultCatalog, schema, comment))
	}
	return append(rows, optionalTexts(TemporaryCatalog, catalog.DefaultSchema, "")), err
}

func catalogRows(_ context.Context, v *view) ([][]types.Value, error) {
	return [][]types.Value{
		{types.VarcharOf(catalog.DefaultCatalog), types.BoolOf(v.mayWriteAny(v.user))},
		{types.VarcharOf(TemporaryCatalog), types.BoolOf(true)},
	}, nil
}

// tableRows has a row also for a table that cannot be read.
func tableRows(ctx context.Context, v *view, tables []TableInfo, onlyListed bool) (rows [][]types.Value, _ error) {
	for i, t := range tables {
		if !onlyListed {
			v.openAhead(ctx, tables, i)
			if v.complete(ctx, &t) != nil && ctx.Err() != nil {
				return nil, ctx.Err()
			}
		}
		isWritable := t.Kind != View && t.Designs != nil && v.mayChangeTable(t.lookUpName()) == nil
		row := optionalTexts(t.Catalog, t.Schema, t.Table, string(t.Kind), t.SQL, t.Comment)
		rows = append(rows, append(row, types.BoolOf(isWritable)))
	}
	return rows, nil
}

func columnRows(ctx context.Context, v *view, tables []TableInfo, _ bool) (rows [][]types.Value, _ error) {
	tables, err := v.describe(ctx, tables)
	for _, t := range tables {
		for i, column := range t.Columns {
			var design catalog.ColumnDesign
			if t.Designs != nil {
				design = t.Designs[i]
			}
			isNullable := "YES"
			if design.NotNull {
				isNullable = "NO"
			}
			rows = append(rows, slices.Concat(
				textValues(t.Catalog, t.Schema, t.Table, column.Name, sqlfront.TypeText(column.Type)),
				[]types.Value{types.BigIntOf(int64(i + 1))}, numericFacts(column.Type),
				[]types.Value{types.BigIntOf(t.Rows)},
				optionalTexts(isNullable, design.Default, design.Comment, t.Comment),
			))
		}
	}
	return rows, err
}

// macroRows lists the saved macros, of which a broken one has only its name, and then the temporary ones.
func macroRows(ctx context.Context, v *view) (rows [][]types.Value, _ error) {
	add := func(catalogName string, name catalog.Name, macro *sqlfront.Macro) {
		details := []string{"", "", ""}
		if macro != nil {
			details = []string{"macro", macro.SQL, macro.Comment}
			if macro.IsTable() {
				details[0] = "table_macro"
			}
		}
		rows = append(rows, optionalTexts(append([]string{catalogName, name.Schema, name.Table}, details...)...))
	}
	names, err := v.definitionNames(ctx, catalog.MacroDefinition)
	for _, name := range names {
		macro, _ := v.savedMacro(ctx, name)
		add(catalog.DefaultCatalog, name, macro)
	}
	for _, object := range v.objects.sorted(sqlfront.MacroObject) {
		add(TemporaryCatalog, catalog.Name{Schema: catalog.DefaultSchema, Table: object.name}, object.macro)
	}
	return rows, cmp.Or(err, ctx.Err())
}

var binaryPrecisions = map[types.Type]int64{
	types.TinyInt: 8, types.SmallInt: 16, types.Integer: 32, types.BigInt: 64, types.HugeInt: 128,
	types.Real: 24, types.Double: 53,
}

// numericFacts returns the precision of a type, the radix of that, and the scale.
func numericFacts(t types.Type) []types.Value {
	if t.Kind == types.KindDecimal {
		return []types.Value{types.BigIntOf(int64(t.Precision)), types.BigIntOf(10), types.BigIntOf(int64(t.Scale))}
	}
	if bits, ok := binaryPrecisions[t]; ok {
		return []types.Value{types.BigIntOf(bits), types.BigIntOf(2), types.BigIntOf(0)}
	}
	return slices.Repeat([]types.Value{types.NullOf(types.BigInt)}, 3)
}

func settingRows(_ context.Context, v *view) (rows [][]types.Value, _ error) {
	for _, setting := range knownSettings {
		value, scope := setting.get(v.Engine, &v.settings), "LOCAL"
		if setting.set == nil {
			scope = "GLOBAL"
		}
		rows = append(rows, textValues(setting.name, value.String(), setting.description, value.Type.String(), scope))
	}
	return rows, nil
}

func functionRows(_ context.Context, v *view) (rows [][]types.Value, _ error) {
	add := func(name string, aliases []string, details ...string) {
		own := []types.Value{types.VarcharOf(name), types.NullOf(types.Varchar)}
		rows = append(rows, slices.Concat(own, textValues(details...)))
		for _, alias := range aliases {
			rows = append(rows, slices.Concat(textValues(alias, name), textValues(details...)))
		}
	}
	for _, family := range v.options.Functions.Families {
		for _, f := range family.Definitions {
			kind := "scalar"
			if f.BindAggregate != nil {
				kind = "aggregate"
			}
			add(f.Name, f.Aliases, kind, family.Title, f.Usage, f.Summary)
		}
	}
	for _, f := range slices.Concat(sqlfront.BuiltinTableFunctions(), v.TableFunctions()) {
		add(f.Name, f.Aliases, "table", "Tables", f.Usage, f.Summary)
	}
	return rows, nil
}

func ruleRows(_ context.Context, v *view) (rows [][]types.Value, _ error) {
	enabled := v.settings.rules.Names()
	for _, name := range v.options.Rules.Names() {
		rule, err := v.options.Rules.Find(name)
		if err != nil {
			return nil, err
		}
		rows = append(rows, []types.Value{
			types.VarcharOf(name), types.BoolOf(rule.Required), types.BoolOf(slices.Contains(enabled, name)),
		})
	}
	return rows, nil
}
