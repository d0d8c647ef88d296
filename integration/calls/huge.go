package calls

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"chevron/types"
)

// Size is how much a call is given by [Generator.HugeQuery].
type Size struct {
	Name string
	Rows int
	// Bytes is about the size of each string and list.
	Bytes int
	// Shared gives all rows the same value of the first large column, so that it takes memory only once.
	Shared bool
	// Frames says that it is the groups and frames that are huge. Only aggregates and window functions have those.
	Frames bool
}

// textUnits are repeated to make a huge string. They have many separators, wildcards or combining characters.
var textUnits = []string{"a", "a,", "a b/", "é", "e\u0301", "a_", "%a", "1", "\"\n"}

// HugeQuery returns a query that makes a call on huge strings and lists and returns one small row. It needs no table.
// It returns false for a call that has nothing to make huge.
func (g *Generator) HugeQuery(c Call, size Size) (string, bool) {
	g.reseed(c.Expr + size.Name)
	columns := []string{"id", "0 AS g"}
	from := fmt.Sprintf("range(%d) r(id)", size.Rows)
	hugeColumns := 0
	for _, d := range domains {
		for i := range columnsPerDomain {
			name := d.columnName(i)
			if !strings.Contains(c.Expr, name) || !regexp.MustCompile(`\b`+name+`\b`).MatchString(c.Expr) {
				continue
			}
			value := g.hugeValue(d, c, size.Bytes)
			switch {
			case value == "" && size.Frames && d.t.IsNumeric() && d != smallInteger:
				value = fmt.Sprintf("TRY_CAST(hash(id) %% %d AS %s)", size.Rows, d.t)
			case size.Frames && d.t == types.Varchar && d.hints == nil:
				value = "hash(id)::VARCHAR"
			case value == "":
				// The CASE keeps the value from being a constant.
				value = fmt.Sprintf("CASE WHEN id >= 0 THEN %s END", d.literal(new(d.drawOrdinary(g.random))))
			case hugeColumns == 0 && size.Shared:
				from += fmt.Sprintf(", (SELECT %s AS shared FROM range(1) r(id))", value)
				value = "shared"
				hugeColumns++
			default:
				hugeColumns++
			}
			columns = append(columns, value+" AS "+name)
		}
	}
	rows := fmt.Sprintf("SELECT %s FROM %s", strings.Join(columns, ", "), from)
	query := fmt.Sprintf("SELECT max(hash(x)) FROM (SELECT %s AS x FROM (%s) t)", c.Expr, rows)
	if size.Frames {
		return query, c.Kind == Aggregate || c.Kind == Window
	}
	return query, hugeColumns > 0
}

// hugeValue returns an expression of id for a value of about some bytes, or "" if the domain has none so large.
func (g *Generator) hugeValue(d *domain, c Call, bytes int) string {
	const bytesPerElement = 8
	count := func(unitBytes int) string { return fmt.Sprintf("%d + id %% 2", bytes/unitBytes) }
	repeated := func(unit string) string { return fmt.Sprintf("repeat(%s, %s)", quote(&unit), count(len(unit))) }
	numbers := fmt.Sprintf("range(%s)", count(bytesPerElement))
	array := fmt.Sprintf("'[' || %s || '1]'", repeated("1,"))
	switch t := d.t; {
	case t.IsInteger() && slices.Contains(growing, c.Function):
		return fmt.Sprintf("TRY_CAST(%s AS %s)", count(1), t)
	case t == types.Varchar && c.Kind == Cast && c.Result.Kind == types.KindList:
		return array
	case t == types.Varchar && d.hints != nil:
		return pick(g.random, []string{"", repeated(pick(g.random, d.ordinary) + " ")})
	case t == types.Varchar:
		return repeated(pick(g.random, textUnits))
	case t == types.Blob:
		return fmt.Sprintf("encode(%s)", repeated(pick(g.random, textUnits)))
	case t.Size() > 0:
	case t == types.JSON, t == types.Variant:
		object := fmt.Sprintf(`'{' || %s || '"b":2}'`, repeated(`"a":1,`))
		deep := fmt.Sprintf("repeat('[', 900) || %s || repeat(']', 900)", array)
		return fmt.Sprintf("(%s)%s", pick(g.random, []string{array, object, deep}), d.castText())
	case t.Kind == types.KindList && (t.Element().IsNumeric() || t.Element() == types.Varchar):
		return fmt.Sprintf("%s::%s", numbers, t)
	case t.Kind == types.KindList:
		return fmt.Sprintf("repeat(%s, %s)", d.literal(&d.ordinary[0]), count(4*bytesPerElement))
	case t.Kind == types.KindMap:
		return fmt.Sprintf("map(range(%s), range(%[1]s))::%s", count(4*bytesPerElement), t)
	case t == point:
		return fmt.Sprintf("{a: 1, b: %s}", repeated("a"))
	}
	return ""
}
