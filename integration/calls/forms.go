package calls

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"chevron/function"
	"chevron/logical"
	"chevron/sqlfront"
	"chevron/types"
)

// castUsage stands for the casts among the names of functions, and among the hints of domains.
const castUsage = "cast"

// opening returns the start of a call, by the function's name or else by any of its aliases.
func (g *Generator) opening(definition *function.Definition, aliased bool) string {
	name := definition.Name
	if aliased {
		name = pick(g.random, append([]string{name}, definition.Aliases...))
	}
	return `"` + name + `"(`
}

// scalarCalls has each signature as it was found, which is with columns if it takes them, and with constants.
func (g *Generator) scalarCalls(definition *function.Definition) (calls []Call) {
	for i, found := range g.signatures(definition) {
		calls = append(calls, found.call(definition.Name, Scalar, tableRows, g.opening(definition, false), ")"))
		if len(found.args) == 0 {
			continue
		}
		if s, ok := g.rebind(definition, found.args, tableRows, always); ok && i%2 == 0 {
			calls = append(calls, s.call(definition.Name, Scalar, 1, g.opening(definition, true), ")"))
		}
		varying := g.random.IntN(len(found.args))
		s, ok := g.rebind(definition, found.args, tableRows, func(position int) bool { return position != varying })
		if ok && len(found.args) > 1 {
			calls = append(calls, s.call(definition.Name, Scalar, tableRows, g.opening(definition, true), ")"))
		}
		// A format or a unit is mostly a constant, which takes another path, and a bad one fails all rows in DuckDB.
		isHinted := func(position int) bool { return found.args[position].isHinted() }
		for turn := 0; turn < g.Breadth/2 && slices.ContainsFunc(found.args, argument.isHinted); turn++ {
			if s, ok := g.rebind(definition, found.args, tableRows, isHinted); ok {
				calls = append(calls, s.call(definition.Name, Scalar, tableRows, g.opening(definition, true), ")"))
			}
		}
	}
	return calls
}

// casts has CAST or TRY_CAST of each domain to each type that any of its values converts to, and some of constants.
func (g *Generator) casts() (calls []Call) {
	const fullBreadth = 16 // from which every pair of types is also tried with a constant
	var targets []types.Type
	for _, d := range domains {
		if d.hints == nil && !slices.Contains(targets, d.t) {
			targets = append(targets, d.t)
		}
	}
	for _, d := range domains {
		for _, to := range targets {
			if !d.suits(castUsage) || !g.converts(d, to) {
				continue
			}
			forms := []string{"CAST(", "TRY_CAST("}
			g.random.Shuffle(len(forms), func(i, j int) { forms[i], forms[j] = forms[j], forms[i] })
			s := signature{args: []argument{g.column(d, 0)}, params: []types.Type{to}, result: to}
			calls = append(calls, s.call(castUsage, Cast, tableRows, forms[0], " AS "+to.String()+")"))
			if g.random.IntN(fullBreadth) < g.Breadth {
				s.args = []argument{g.constant(d, tableRows)}
				calls = append(calls, s.call(castUsage, Cast, 1, forms[1], " AS "+to.String()+")"))
			}
		}
	}
	return calls
}

func (g *Generator) converts(d *domain, to types.Type) bool {
	return slices.ContainsFunc(g.columns[d][0], func(text *string) bool {
		value, err := g.cast(g.parse(text, d.t), to)
		return err == nil && !value.IsNull()
	})
}

var frames = []string{
	"", "ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING", "ROWS BETWEEN 2 PRECEDING AND 1 FOLLOWING",
	"RANGE BETWEEN 1 FOLLOWING AND 3 FOLLOWING", "GROUPS BETWEEN 2 PRECEDING AND 2 FOLLOWING EXCLUDE CURRENT ROW",
}

func (g *Generator) over(order string) string {
	return fmt.Sprintf(" OVER (PARTITION BY g ORDER BY %s %s)", order, pick(g.random, frames))
}

// aggregateCalls has each modifier for the first signature, and some for each of the others.
func (g *Generator) aggregateCalls(definition *function.Definition) (calls []Call) {
	const sampled = 3
	for i, s := range g.signatures(definition) {
		forms := g.aggregateForms(definition, s)
		if i > 0 {
			g.random.Shuffle(len(forms), func(i, j int) { forms[i], forms[j] = forms[j], forms[i] })
			forms = forms[:sampled]
		}
		calls = append(calls, forms...)
	}
	return calls
}

// aggregateForms has a call with no modifier, and with FILTER, OVER, ORDER BY both ways, DISTINCT and constants.
// An extreme value often fails a whole query, so half of the calls have none.
func (g *Generator) aggregateForms(definition *function.Definition, s signature) (calls []Call) {
	const filter = " FILTER (WHERE id % 4 <> 1)"
	add := func(s signature, kind Kind, before, after string) {
		rows := pick(g.random, []int{ordinaryRows, tableRows})
		calls = append(calls, s.call(definition.Name, kind, rows, g.opening(definition, len(calls) > 0)+before, after))
	}
	add(s, Aggregate, "", ")")
	add(s, Aggregate, "", ")"+filter)
	add(s, Window, "", ")"+pick(g.random, []string{"", filter})+g.over("id"))
	if len(s.args) == 0 {
		return calls
	}
	var keys []string
	for _, arg := range s.args {
		if arg.column != nil {
			keys = append(keys, arg.sql)
		}
	}
	ascending := " ORDER BY " + strings.Join(keys, ", ") + ")"
	descending := " ORDER BY " + strings.Join(keys, " DESC, ") + " DESC)"
	add(s, Aggregate, "", ascending)
	add(s, Aggregate, "", descending)
	distinct := ")"
	if s.needsOrder {
		distinct = pick(g.random, []string{ascending, descending})
		add(s, Window, "", " ORDER BY id DESC)"+g.over("id"))
	}
	add(s, Aggregate, "DISTINCT ", distinct)
	add(s, Window, "DISTINCT ", distinct+g.over("id"))
	if constants, ok := g.rebind(definition, s.args, ordinaryRows, always); ok {
		add(constants, Aggregate, "", ")")
	}
	return calls
}

func windowFunctions() (names []string) {
	for kind := logical.OverFrame + 1; kind <= logical.NthValue; kind++ {
		names = append(names, kind.String())
	}
	return names
}

func (g *Generator) plainDomain() *domain {
	return pick(g.random, slices.DeleteFunc(slices.Clone(domains), func(d *domain) bool { return d.hints != nil }))
}

// windowCalls has each number of arguments that the function takes, with IGNORE NULLS and ORDER BY among them.
func (g *Generator) windowCalls(name string) (calls []Call) {
	for range g.Breadth {
		d := g.plainDomain()
		count := pick(g.random, []argument{g.column(smallInteger, 1), g.constant(smallInteger, tableRows)})
		positive := argument{Arg: count.Arg, sql: "abs(" + count.sql + ") + 1", domain: smallInteger}
		value := g.column(d, 0)
		order := value.sql + pick(g.random, []string{"", " DESC", " NULLS FIRST"})
		lists, modifiers := [][]argument{{value}}, []string{"", " IGNORE NULLS", " ORDER BY id DESC"}
		result := d.t
		switch kind := logical.WindowKindOf(name); {
		case kind == logical.Ntile:
			lists, modifiers, result = [][]argument{{positive}}, modifiers[:1], types.BigInt
		case kind == logical.NthValue:
			lists = [][]argument{{value, count}}
		case kind == logical.Lag || kind == logical.Lead:
			lists = append(lists, []argument{value, count}, []argument{value, count, g.column(d, 2)})
		case kind < logical.Lag:
			lists, modifiers, result = [][]argument{nil}, []string{"", "ORDER BY id DESC"}, types.Double
		}
		for _, args := range lists {
			for _, modifier := range modifiers {
				over := g.over("id")
				if len(args) == 0 && modifier == "" && name != logical.RowNumber.String() {
					over = " OVER (ORDER BY " + order + ")"
				}
				s := signature{args: args, result: result}
				calls = append(calls, s.call(name, Window, tableRows, name+"(", modifier+")"+over))
			}
		}
	}
	return calls
}

// template is a call of what the registry cannot bind. $1 and $2 stand for values of one type.
type template struct {
	kind Kind
	sql  string
}

// templates has the functions that are syntax or macros, and those whose arguments no search would find.
var templates = map[string][]template{
	"error":    {{Aggregate, "min(CASE WHEN id < 0 THEN error(text_0) ELSE id END)"}},
	"if":       {{Scalar, "if(boolean_2, $1, $2)"}},
	"nullif":   {{Scalar, "nullif($1, $2)"}},
	"ifnull":   {{Scalar, "ifnull($1, $2)"}},
	"coalesce": {{Scalar, "coalesce($1, NULL, $2)"}},
	"comparison": {
		{Scalar, "[$1 = $2, $1 < $2, $1 >= $2, $1 IS DISTINCT FROM $2]"}, {Scalar, "$1 IN ($2, $1)"},
		{Scalar, "$1 BETWEEN $2 AND $1"},
	},
	"array": {
		{Scalar, "doubles_0::DOUBLE[3]::DOUBLE[]"}, {Scalar, "TRY_CAST(lists_0 AS INTEGER[2][])::INTEGER[][]"},
	},
	"array_cross_product": {
		{Scalar, "array_cross_product([small_0, 2, 3]::FLOAT[3], [4, 5, small_1]::FLOAT[3])::FLOAT[]"},
	},
	"struct_insert": {{Scalar, "struct_insert(struct_0, c := $1)"}},
	"struct_update": {{Scalar, "struct_update(struct_0, b := $1, c := $2)"}},
	"remap_struct": {
		{Scalar, "remap_struct({'a': double_0}, NULL::STRUCT(x VARCHAR, y INTEGER), {'x': 'a'}, {'y': 7})"},
	},
	"generate_subscripts": {
		{Scalar, "(SELECT list(i ORDER BY i) FROM (SELECT generate_subscripts([$1, $2], 1) AS i))"},
	},
	"regexp_split_to_table": {
		{Scalar, "(SELECT list(s ORDER BY s) FROM (SELECT regexp_split_to_table(text_0, ',|a') AS s))"},
	},
	"histogram_values": {
		{Scalar, "(SELECT list(bin || ':' || count ORDER BY bin) FROM histogram_values('t', id))"},
	},
	"json_each": {
		{Scalar, "(SELECT list((key, value, type, fullkey) ORDER BY key, value) FROM json_each(json_0))"},
	},
	"json_tree": {
		{Scalar, "(SELECT list((id, parent, key, value, type, atom, fullkey, path) ORDER BY id) " +
			"FROM json_tree(json_0))"},
	},
	"variant_extract": {
		{Scalar, "[variant_extract(variant_0, 'a'), variant_0.b[2], variant_0[1][1], variant_0.ab]::JSON"},
	},
	"equi_width_bins": {
		{Scalar, "equi_width_bins(least(integer_0, integer_1)::BIGINT, integer_1::BIGINT, " +
			"abs(small_0) + 1, boolean_0)"},
		{Scalar, "equi_width_bins(least(money_0, money_1), money_1, abs(small_0) + 1, boolean_0)"},
	},
	"json_group_structure": {{Aggregate, "json_group_structure(struct_0)"}},
	"json_group_array":     {{Aggregate, "json_group_array($1)"}},
	"json_group_object":    {{Aggregate, "json_group_object(id, $1)"}},
}

func syntaxFunctions() []string {
	return slices.Concat(sqlfront.BuiltinMacros(), slices.Sorted(maps.Keys(templates)))
}

func (g *Generator) templateCalls(name string) (calls []Call) {
	for _, t := range templates[name] {
		for turn := 0; turn == 0 || turn < g.Breadth && strings.Contains(t.sql, "$1"); turn++ {
			d := g.plainDomain()
			args := []argument{g.column(d, 0), pick(g.random, []argument{g.column(d, 1), g.constant(d, tableRows)})}
			sql := strings.NewReplacer("$1", args[0].sql, "$2", args[1].sql).Replace(t.sql)
			calls = append(calls, Call{Function: name, Kind: t.kind, Expr: sql, Reference: sql, args: args,
				rows: tableRows})
		}
	}
	return calls
}
