package randomsql

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
)

// Dashboard makes random views over a small star schema, and queries that are near them. A query starts as a view,
// gets narrower and coarser, and now and then is changed so that the view no longer holds its answer.
type Dashboard struct {
	g     *generator
	views map[string]report
	// made counts the rows so far, which gives each its id.
	made int
}

// NewDashboard returns the dashboard of a seed.
func NewDashboard(seed uint64) *Dashboard {
	return &Dashboard{g: &generator{Rand: rand.New(rand.NewPCG(seed, 0))}, views: map[string]report{}}
}

// DashboardTables has the names of the tables.
var DashboardTables = []string{"sales", "carts", "shops"}

// Rows returns a query for more rows of a table, which means the same to DuckDB. Every column but id has NULLs, and
// no join is on a unique key.
func (d *Dashboard) Rows(table string) string {
	columns, count := "", 0
	// A draw is an integer below a limit, or rarely NULL.
	draw := func(limit int) string {
		return fmt.Sprintf("(CASE WHEN (i * %d) %% 23 > 0 THEN (i * i * %d + i * %d) %% 1009 %% %d END)",
			1+d.g.IntN(22), 1+d.g.IntN(1000), d.g.IntN(1000), limit)
	}
	switch table {
	case "sales":
		count = 40 + d.g.IntN(200)
		// The clocks of New York go back within these days, and a quarter ends.
		columns = fmt.Sprintf(`%s::INTEGER AS cart, %s::INTEGER AS shop, ['web', 'phone', 'till'][1 + %s] AS channel,
			%s::INTEGER AS quantity, (%s * 1.25)::DECIMAL(9, 2) AS price, %s::DOUBLE / 4 AS weight,
			['0', '7', 'none'][1 + %s] AS code,
			TIMESTAMP '2023-09-29' + to_days(%s::INTEGER * 18) + to_hours(%s * 6) AS sold,
			TIMESTAMPTZ '2023-11-04 00:00+00' + to_hours(%s * 4) AS instant, DATE '2023-12-29' + %s::INTEGER AS due`,
			draw(12), draw(4), draw(3), draw(6), draw(40), draw(9), draw(3), draw(4), draw(8), draw(14), draw(6))
	case "carts":
		count = 2 + d.g.IntN(6)
		columns = fmt.Sprintf("%s::INTEGER AS number, ['new', 'old'][1 + %s] AS status, %s::BIGINT AS fee",
			draw(13), draw(2), draw(5))
	default:
		count = 1 + d.g.IntN(3)
		columns = fmt.Sprintf("%s::BIGINT AS place, ['north', 'south'][1 + %s] AS region, %s::INTEGER AS rate",
			draw(5), draw(2), draw(4))
	}
	if d.g.chance(4) {
		count = 0
	}
	d.made += count
	return fmt.Sprintf("SELECT i AS %s_id, %s FROM range(%d, %d) AS numbers(i)", table, columns, d.made-count, d.made)
}

// Change returns a statement that deletes or updates some rows of a table.
func (d *Dashboard) Change(table string) string {
	last := d.g.IntN(d.made + 1)
	where := pick(d.g, fmt.Sprintf("%s_id %% 11 = %d", table, d.g.IntN(11)),
		fmt.Sprintf("%s_id BETWEEN %d AND %d", table, last-30, last), fmt.Sprintf("%s_id > %d", table, d.made-20))
	if d.g.chance(50) {
		return "DELETE FROM " + table + " WHERE " + where
	}
	set := map[string]string{"sales": "price = 1.25, shop = 1", "carts": "status = 'new'", "shops": "rate = 2"}[table]
	return "UPDATE " + table + " SET " + set + " WHERE " + where
}

// dimension is a key, with what can be computed from it. Some of that is only nearly so.
type dimension struct {
	table, key     string
	coarser, tests []string
}

var dimensions = []dimension{
	{"sales", "shop", []string{"shop % 2", "shop IS NULL", "coalesce(shop, 0)"},
		[]string{"shop = 1", "shop IN (0, 2)", "shop > 0", "shop IS NULL", "shop IS DISTINCT FROM 2", "shop > 99",
			"shop IN (SELECT place FROM shops)", "NOT EXISTS (FROM shops AS o WHERE o.rate = shop)"}},
	{"sales", "channel", []string{"upper(channel)", "channel = 'web'"},
		[]string{"channel = 'web'", "channel <> 'till'", "channel LIKE '%e%'", "channel NOT IN ('web', 'fax')"}},
	{"sales", "code", []string{"length(code)", "TRY_CAST(code AS INTEGER)"},
		[]string{"CASE WHEN code <> 'none' THEN code::INTEGER > 0 END", "code >= '7'"}},
	{"sales", "weight", []string{"weight > 1"}, []string{"weight BETWEEN 0.5 AND 1.5", "floor(weight) = 1"}},
	{"sales", "sold::DATE",
		[]string{"date_trunc('month', sold)", "quarter(sold)", "date_trunc('week', sold)", "dayname(sold)"},
		[]string{"sold >= '2023-10-17'", "sold < DATE '2023-11-05'", "sold > '2023-10-17'", "month(sold) = 11"}},
	{"sales", "date_trunc('month', due)", []string{"year(due)", "strftime(due, '%Y-%m')", "week(due)"},
		[]string{"due >= '2024-01-01'", "due <= '2023-12-31'", "due < '2023-12-31'", "due IS NOT NULL"}},
	{"sales", "date_trunc('day', instant)", []string{"instant::DATE", "month(instant)", "hour(instant)"},
		[]string{"instant >= '2023-11-05'", "instant < '2023-11-06'", "instant < '2023-11-06 00:00+00'"}},
	{"carts", "status", []string{"status IS NULL"}, []string{"status = 'new'", "status IS NOT NULL"}},
	{"shops", "region", []string{"left(region, 1)"}, []string{"region = 'north'", "region IS NULL"}},
}

// measure is an aggregate, with others that follow from it.
type measure struct {
	table, call string
	others      []string
}

// A double that may be near zero gets a constant added, or the order of its sum would change all of its digits.
var measures = []measure{
	{"sales", "sum(price)", []string{"avg(price)", "count(price)", "sum(price * 3)", "sum(price) FILTER (WHERE %s)",
		"sum(CASE WHEN %s THEN price ELSE 0 END)"}},
	{"sales", "avg(quantity)", []string{"sum(quantity)", "avg(quantity) FILTER (WHERE %s)", "sum(DISTINCT quantity)"}},
	{"sales", "sum(price * quantity)", []string{"avg(quantity * price)"}},
	{"sales", "sum(weight)", []string{"avg(weight)"}},
	{"sales", "min(sold)", []string{"min(CASE WHEN %s THEN sold END)", "max(sold)"}},
	{"sales", "max(code)", []string{"max(code) FILTER (WHERE %s)"}},
	{"sales", "count(*)", []string{"count(*) FILTER (WHERE %s)", "count(sales_id)", "count(cart)", "sum(2)"}},
	{"sales", "1 + stddev(price)", []string{"1 + var_pop(price)"}},
	{"sales", "1000 + covar_pop(price, quantity)", []string{"regr_count(price, quantity)"}},
	{"sales", "approx_count_distinct(sales_id)", nil},
	{"sales", "bool_and(quantity > 0)", nil},
	{"sales", "sum(price) FILTER (WHERE quantity > 2)", []string{"sum(price) FILTER (WHERE quantity > 2 AND %s)"}},
	{"carts", "sum(fee)", []string{"avg(fee)"}},
	{"shops", "max(rate)", []string{"min(rate)"}},
}

// holistic has the aggregates whose states are not stored.
var holistic = []string{"median(price)", "count(DISTINCT cart)", "list(quantity ORDER BY sales_id, quantity)"}

// ranges has conditions on one column, each of which implies those before it.
var ranges = [][]string{
	{"quantity IS NOT NULL", "quantity >= 1", "quantity > 0", "quantity IN (1, 4)", "quantity = 4"},
	{"(shop <> 3 OR shop IS NULL)", "shop <> 3", "shop < 3", "shop BETWEEN 1 AND 2"},
	{"channel IS DISTINCT FROM 'phone'", "channel > 'phone'", "channel IN ('web', 'till')", "channel = 'web'"},
	{"(price > 20 OR weight < 1)", "(weight < 1 OR 20 < price)"},
	{"price < (SELECT 30 + max(rate) FROM shops)"},
}

// joinConditions has ways to write the join of each table to sales.
var joinConditions = map[string][]string{
	"carts": {"cart = number", "number = cart"},
	"shops": {"shop = place", "place = shop"},
}

// report is a view or a query.
type report struct {
	// joins has the kind of join of each table but sales.
	joins       map[string]string
	conditions  []string
	dimensions  []dimension
	measures    []measure
	isUngrouped bool
}

func (r report) has(table string) bool {
	return table == "sales" || r.joins[table] == "JOIN" || r.joins[table] == "LEFT JOIN"
}

// some returns up to so many of the choices that pass a test, in any order.
func some[T any](g *generator, most int, choices []T, test func(T) bool) (chosen []T) {
	for _, i := range g.Perm(len(choices)) {
		if len(chosen) < most && (test == nil || test(choices[i])) {
			chosen = append(chosen, choices[i])
		}
	}
	return chosen
}

func (d *Dashboard) newReport() report {
	g := d.g
	r := report{joins: map[string]string{}, isUngrouped: g.chance(15)}
	for _, table := range DashboardTables[1:] {
		if g.chance(35) {
			r.joins[table] = pick(g, "JOIN", "JOIN", "JOIN", "JOIN", "LEFT JOIN", "LEFT JOIN", "SEMI JOIN", "ANTI JOIN")
		}
	}
	conditions := pick(g, 0, 0, 1, 2)
	if r.isUngrouped {
		conditions = 2
	}
	for _, family := range some(g, conditions, ranges, nil) {
		r.conditions = append(r.conditions, pick(g, family...))
	}
	r.dimensions = some(g, pick(g, 0, 1, 2, 2, 2, 3), dimensions, func(k dimension) bool { return r.has(k.table) })
	r.measures = some(g, 1+g.IntN(5), measures, func(m measure) bool { return r.has(m.table) })
	if g.chance(10) {
		r.measures = append(r.measures, measure{table: "sales", call: pick(g, holistic...)})
	}
	return r
}

// View returns the query of a new view with a name.
func (d *Dashboard) View(name string) string {
	r := d.newReport()
	d.views[name] = r
	var keys, calls []string
	for _, k := range r.dimensions {
		keys = append(keys, k.key)
	}
	for _, m := range r.measures {
		calls = append(calls, m.call)
	}
	if r.isUngrouped {
		columns := append(keys, "sales_id", "price", "quantity", "weight", "code", "sold", "cart", "shop")
		return "SELECT " + aliasAll(columns) + " " + d.from(r)
	}
	return d.grouped(keys, calls, d.from(r))
}

func aliasAll(items []string) string {
	aliased := make([]string, len(items))
	for i, item := range items {
		aliased[i] = fmt.Sprintf("%s AS c%d", item, i)
	}
	return strings.Join(aliased, ", ")
}

// from writes the joins and the conditions, in any order.
func (d *Dashboard) from(r report) string {
	from, conditions := "sales", slices.Clone(r.conditions)
	for _, table := range some(d.g, 2, DashboardTables[1:], func(table string) bool { return r.joins[table] != "" }) {
		on := pick(d.g, joinConditions[table]...)
		switch kind := r.joins[table]; {
		case kind == "JOIN" && d.g.chance(40):
			from, conditions = table+" CROSS JOIN "+from, append(conditions, on)
		case kind == "LEFT JOIN" && from == "sales" && d.g.chance(40):
			from = table + " RIGHT JOIN sales ON " + on
		default:
			from += " " + kind + " " + table + " ON " + on
		}
	}
	if len(conditions) == 0 {
		return "FROM " + from
	}
	return "FROM " + from + " WHERE " + strings.Join(some(d.g, len(conditions), conditions, nil), " AND ")
}

func (d *Dashboard) grouped(keys, calls []string, from string) string {
	query := "SELECT " + aliasAll(slices.Concat(keys, calls)) + " " + from
	if len(keys) > 0 {
		query += " GROUP BY " + fmt.Sprintf(pick(d.g, "%s", "%s", "%s", "%s", "%s", "ROLLUP (%s)", "CUBE (%s)"),
			strings.Join(keys, ", "))
	}
	if d.g.chance(15) {
		query += " HAVING count(*) > 2"
	}
	return query
}

// Query returns a query that is near one of the views, as a rule.
func (d *Dashboard) Query() string {
	g := d.g
	name := pick(g, slices.Sorted(maps.Keys(d.views))...)
	switch chance := g.IntN(100); {
	case chance < 10:
		return "FROM " + name + pick(g, "", " WHERE c0 IS NOT NULL")
	case chance < 20:
		return d.near(d.newReport())
	}
	query := d.near(d.views[name])
	return fmt.Sprintf(pick(g, "%s", "%s", "%s", "%s", "%s",
		"SELECT count(*), count(c0) FROM (%s)",
		"WITH r AS (%s) FROM r UNION ALL FROM r WHERE c0 IS NULL",
		"SELECT *, count(*) OVER (PARTITION BY c0 IS NULL) FROM (%s)",
		"SELECT status, (SELECT count(*) FROM (%s)) FROM carts",
	), query)
}

func (d *Dashboard) near(view report) string {
	g, r := d.g, view
	r.joins, r.conditions = maps.Clone(view.joins), slices.Clone(view.conditions)
	var keys, calls []string
	tests := []string{"true"}
	for _, k := range view.dimensions {
		tests = append(tests, k.tests...)
		if g.chance(55) {
			keys = append(keys, pick(g, k.key, pick(g, k.coarser...)))
		}
		if g.chance(25) {
			r.conditions = append(r.conditions, pick(g, k.tests...))
		}
		if g.chance(10) {
			calls = append(calls, fmt.Sprintf(pick(g, "count(DISTINCT %s)", "min(%s)", "count(%s)"), k.key))
		}
		if k.key == "shop" && r.joins["shops"] == "" && g.chance(50) {
			r.joins["shops"] = pick(g, "JOIN", "JOIN", "LEFT JOIN")
			keys = append(keys, "region")
			calls = append(calls, pick(g, "sum(rate)", "avg(rate)", "count(rate)", "count(DISTINCT rate)"))
		}
	}
	for _, m := range some(g, 1+g.IntN(3), view.measures, nil) {
		call := m.call
		if len(m.others) > 0 && g.chance(50) {
			call = strings.Replace(pick(g, m.others...), "%s", pick(g, tests...), 1)
		}
		calls = append(calls, call)
	}
	if g.chance(20) {
		d.disturb(&r, &keys)
	}
	if slices.Contains(keys, "shop") && g.chance(20) {
		return "SELECT fee AS c0 FROM carts WHERE fee " + pick(g, "IN", "NOT IN") + " (SELECT shop " + d.from(r) + ")"
	}
	if view.isUngrouped && g.chance(50) {
		return "SELECT " + aliasAll(append(keys, "sales_id", "price * 2")) + " " + d.from(r)
	}
	return d.grouped(keys, calls, d.from(r))
}

// disturb makes a change after which the view may, or may not, hold the answer.
func (d *Dashboard) disturb(r *report, keys *[]string) {
	g := d.g
	switch table := pick(g, DashboardTables[1:]...); g.IntN(4) {
	case 0:
		*keys = append(*keys, pick(g, "quantity", "cart % 3"))
	case 1:
		if r.joins[table] == "" || r.has(table) {
			r.joins[table] = pick(g, "JOIN", "LEFT JOIN")
		} else {
			r.joins[table] = pick(g, "SEMI JOIN", "ANTI JOIN", "")
		}
	default:
		family := pick(g, ranges...)
		for _, other := range ranges {
			if len(r.conditions) > 0 && slices.Contains(other, r.conditions[0]) {
				family, r.conditions = other, r.conditions[1:]
				break
			}
		}
		r.conditions = append(r.conditions, pick(g, family...))
	}
}
