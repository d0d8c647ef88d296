package randomsql

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"chevron/internal/slice"
)

// Step is one statement of a sequence that changes a table.
type Step struct {
	SQL string
	// Table is the name that the table has afterwards, or empty if there is none.
	Table string
	// Counts says that the statement gives a number of rows. MayFail says that it may put NULL where none may be.
	Counts, MayFail bool
	// DuckDB is the statement without the clauses that its own tables do not take.
	DuckDB string
}

// Changes returns the tables that a seed's statements read, and the statements. These create a table, and then change
// its rows, its columns and its name. None depends on the order of rows, or on which of several partners a row gets.
func Changes(seed uint64, temporary bool, length int) ([]Table, []Step) {
	c := &changer{generator: &generator{Rand: rand.New(rand.NewPCG(seed, 3))}, kind: "TABLE"}
	if temporary {
		c.kind = "TEMP TABLE"
	}
	c.name = fmt.Sprintf("changed_%d", seed)
	c.isLarge = c.chance(15)
	c.create()
	for len(c.steps) < length || c.beforeTransaction != nil {
		pick(c.generator, c.insert, c.insert, c.insert, c.update, c.update, c.delete, c.merge, c.merge, c.merge,
			c.alter, c.transact, c.rarely)()
	}
	return Generate(seed).Tables, c.steps
}

// changer makes the statements, and follows what they do to the table's design.
type changer struct {
	*generator
	design
	kind string
	// isLarge says that the table starts with several batches of rows.
	isLarge           bool
	beforeTransaction *design
	steps             []Step
}

type design struct {
	name    string
	columns []tableColumn
}

type tableColumn struct {
	column
	sqlType        string
	notNull, isKey bool
}

func (c *changer) add(counts bool, format string, parts ...any) {
	text := fmt.Sprintf(format, parts...)
	mayFail := counts && c.beforeTransaction == nil
	c.steps = append(c.steps, Step{SQL: text, DuckDB: text, Table: c.name, Counts: counts, MayFail: mayFail})
}

func (c *changer) newColumn() (_ tableColumn, definition string) {
	like := pick(c.generator, schema...)
	made := tableColumn{column: column{"c" + c.alias(), like.kind}, sqlType: like.sqlType}
	definition = made.name + " " + made.sqlType
	if c.chance(50) {
		definition += " DEFAULT " + pick(c.generator, literals[like.kind]...)
	}
	return made, definition
}

func (c *changer) create() {
	c.columns = nil
	var definitions []string
	for range 2 + c.IntN(5) {
		made, definition := c.newColumn()
		if made.notNull = strings.Contains(definition, "DEFAULT") && c.chance(30); made.notNull {
			definition += " NOT NULL"
		}
		c.columns = append(c.columns, made)
		definitions = append(definitions, definition)
	}
	head, tail := fmt.Sprintf("CREATE OR REPLACE %s %s", c.kind, c.name), ""
	if c.chance(50) {
		head += " (" + strings.Join(definitions, ", ") + ")"
	} else {
		source, columns := c.sourceTable()
		items := make([]string, len(c.columns))
		for i := range c.columns {
			c.columns[i].notNull = false
			items[i] = c.value(scope{local: columns}, c.columns[i]) + " AS " + c.columns[i].name
		}
		tail = fmt.Sprintf(" AS SELECT %s FROM %v", strings.Join(items, ", "), source)
	}
	c.add(false, "%s%s%s", head, c.layout(), tail)
	c.steps[len(c.steps)-1].DuckDB = head + tail
	if c.isLarge {
		c.insertFrom(sql("range(4500)"), []column{{"range", integer}, {"(range::VARCHAR)", text}})
	}
}

func (c *changer) layout() (clauses string) {
	if key := &c.columns[c.IntN(len(c.columns))]; c.chance(35) && key.kind != double {
		key.isKey = true
		forms := map[kind][]string{integer: {"bucket(3, %s)"}, text: {"truncate(1, %s)"}, date: {"year(%s)", "day(%s)"}}
		choices := forms[key.kind]
		if !c.isLarge || len(choices) == 0 { // or there would be a file for each row
			choices = append(choices, "%s")
		}
		clauses = " PARTITIONED BY (" + fmt.Sprintf(pick(c.generator, choices...), key.name) + ")"
	}
	if key := &c.columns[c.IntN(len(c.columns))]; c.chance(35) {
		key.isKey = true
		clauses += fmt.Sprintf(" SORTED BY (%s %s)", key.name, c.direction())
	}
	return clauses
}

// value returns an expression of a column's type. It is seldom a NULL that the column refuses, and never within a
// transaction, which DuckDB would end.
func (c *changer) value(s scope, to tableColumn) string {
	value := fmt.Sprintf("TRY_CAST(%v AS %s)", c.expression(s, to.kind, 2), to.sqlType)
	if to.notNull && (c.beforeTransaction != nil || c.chance(85)) {
		return fmt.Sprintf("coalesce(%s, %s)", value, literals[to.kind][0])
	}
	return value
}

func (c *changer) valueOrDefault(s scope, to tableColumn) string {
	if c.chance(15) {
		return "DEFAULT"
	}
	return c.value(s, to)
}

// someColumns returns at least one, in any order.
func (c *changer) someColumns() []tableColumn {
	columns := slices.Clone(c.columns)
	c.Shuffle(len(columns), func(i, j int) { columns[i], columns[j] = columns[j], columns[i] })
	return columns[:1+c.IntN(len(columns))]
}

func joined(columns []tableColumn, item func(tableColumn) string) string {
	return strings.Join(slice.Map(columns, item), ", ")
}

func nameOf(c tableColumn) string { return c.name }

// target returns the changed table under an alias. From then on, subqueries may read it too.
func (c *changer) target() (*fragment, []column) {
	columns := slice.Map(c.columns, func(c tableColumn) column { return c.column })
	c.ctes = nil
	if !c.isLarge {
		c.ctes = []relation{{c.name, columns}}
	}
	return c.aliased(sql("%v", c.name), columns)
}

func (c *changer) sourceTable() (*fragment, []column) {
	c.ctes = nil
	return c.table(scope{})
}

func (c *changer) insert() {
	columns := c.someColumns()
	switch c.IntN(10) {
	case 0:
		c.add(true, "INSERT INTO %s DEFAULT VALUES", c.name)
	case 1, 2, 3:
		rows := make([]string, 1+c.IntN(4))
		for i := range rows {
			rows[i] = "(" + joined(columns, func(to tableColumn) string { return c.valueOrDefault(scope{}, to) }) + ")"
		}
		c.add(true, "INSERT INTO %s (%s) VALUES %s", c.name, joined(columns, nameOf), strings.Join(rows, ", "))
	case 4:
		c.insertFrom(c.target())
	default:
		c.insertFrom(c.sourceTable())
	}
}

func (c *changer) insertFrom(source *fragment, columns []column) {
	s, into := scope{local: columns}, c.someColumns()
	names := pick(c.generator, "BY NAME", "("+joined(into, nameOf)+")", "")
	if names == "" {
		into = c.columns
	}
	items := joined(into, func(to tableColumn) string { return c.value(s, to) + " AS " + to.name })
	c.add(true, "INSERT INTO %s %s SELECT %s FROM %v", c.name, names, items, source)
}

func (c *changer) assignments(s scope) string {
	return joined(c.someColumns(), func(to tableColumn) string { return to.name + " = " + c.valueOrDefault(s, to) })
}

// partner returns a table of which each row of the target matches one row at most, and the condition for that.
func (c *changer) partner(target []column) (source *fragment, columns []column, on string) {
	key := pick(c.generator, target...)
	var names, alike []string
	for _, candidate := range schema {
		columns = append(columns, column{candidate.name, candidate.kind})
		names = append(names, candidate.name)
		if candidate.kind == key.kind {
			alike = append(alike, candidate.name)
		}
	}
	other := pick(c.generator, alike...)
	source, columns = c.aliased(sql("(FROM %v QUALIFY row_number() OVER (PARTITION BY %v ORDER BY %v) = 1)",
		pick(c.generator, tableNames...), other, strings.Join(names, ", ")), columns)
	operator := pick(c.generator, "=", "=", "IS NOT DISTINCT FROM")
	return source, columns, fmt.Sprintf("(%s %s %s)", key.name, operator, columns[slices.Index(names, other)].name)
}

func (c *changer) update() {
	target, columns := c.target()
	if c.chance(60) {
		s := scope{local: columns, nesting: 1}
		where := ""
		if c.chance(70) {
			where = fmt.Sprintf(" WHERE %v", c.predicate(s, 2))
		}
		c.add(true, "UPDATE %v SET %s%s", target, c.assignments(s), where)
		return
	}
	source, others, on := c.partner(columns)
	c.add(true, "UPDATE %v SET %s FROM %v WHERE %s",
		target, c.assignments(scope{local: slices.Concat(columns, others)}), source, on)
}

func (c *changer) delete() {
	target, columns := c.target()
	if c.chance(60) {
		c.add(true, "DELETE FROM %v WHERE %v", target, c.predicate(scope{local: columns, nesting: 1}, 2))
		return
	}
	source, others := c.sourceTable()
	c.add(true, "DELETE FROM %v USING %v WHERE %v", target, source,
		c.link(scope{local: slices.Concat(columns, others)}, columns, others))
}

func (c *changer) merge() {
	target, columns := c.target()
	source, others, on := c.partner(columns)
	var clauses []string
	// when adds up to two clauses of a kind.
	when := func(kind string, s scope, actions ...func(scope) string) {
		for last := c.IntN(3) - 1; last >= 0; last-- {
			condition := ""
			if last > 0 || c.chance(40) {
				condition = fmt.Sprintf(" AND %v", c.predicate(s, 1))
			}
			action := pick(c.generator, actions...)(s)
			clauses = append(clauses, fmt.Sprintf("WHEN %s%s THEN %s", kind, condition, action))
		}
	}
	update := func(s scope) string { return "UPDATE SET " + c.assignments(s) }
	other := func(scope) string { return pick(c.generator, "DELETE", "DELETE", "DO NOTHING") }
	insert := func(s scope) string {
		into := c.someColumns()
		values := joined(into, func(to tableColumn) string { return c.valueOrDefault(s, to) })
		return fmt.Sprintf("INSERT (%s) VALUES (%s)", joined(into, nameOf), values)
	}
	for len(clauses) == 0 {
		when("MATCHED", scope{local: slices.Concat(columns, others)}, update, update, other)
		when("NOT MATCHED", scope{local: others}, insert)
		if c.chance(35) {
			when("NOT MATCHED BY SOURCE", scope{local: columns}, update, other)
		}
	}
	c.add(true, "MERGE INTO %v USING %v ON %s %s", target, source, on, strings.Join(clauses, " "))
}

func (c *changer) alter() {
	c.columns = slices.Clone(c.columns)
	at := c.IntN(len(c.columns))
	switch old := c.columns[at]; c.IntN(7) {
	case 0, 1:
		made, definition := c.newColumn()
		c.columns = append(c.columns, made)
		c.add(false, "ALTER TABLE %s ADD COLUMN %s", c.name, definition)
	case 2:
		if !old.isKey && len(c.columns) > 1 {
			c.columns = slices.Delete(c.columns, at, at+1)
			c.add(false, "ALTER TABLE %s DROP COLUMN %s", c.name, old.name)
		}
	case 3:
		c.columns[at].name += "r"
		c.add(false, "ALTER TABLE %s RENAME COLUMN %s TO %s", c.name, old.name, c.columns[at].name)
	case 4:
		c.add(false, "ALTER TABLE %s ALTER %s SET DEFAULT %s",
			c.name, old.name, pick(c.generator, literals[old.kind]...))
	case 5:
		c.add(false, "COMMENT ON %s IS 'it''s a note'",
			pick(c.generator, "TABLE "+c.name, "COLUMN "+c.name+"."+old.name))
	default:
		former := c.name
		c.name += "r"
		c.add(false, "ALTER TABLE %s RENAME TO %s", former, c.name)
	}
}

func (c *changer) transact() {
	before := c.beforeTransaction
	c.beforeTransaction = nil
	switch {
	case before == nil:
		c.beforeTransaction = &design{c.name, c.columns}
		c.add(false, "BEGIN")
	case c.chance(60):
		c.add(false, "COMMIT")
	default:
		c.design = *before
		c.add(false, "ROLLBACK")
	}
}

func (c *changer) rarely() {
	switch c.IntN(6) {
	case 0:
		c.add(true, pick(c.generator, "TRUNCATE %s", "DELETE FROM %s"), c.name)
	case 1:
		c.create()
	case 2:
		c.add(false, "DROP TABLE %s", c.name)
		c.steps[len(c.steps)-1].Table = ""
		c.create()
	case 3:
		c.add(false, "CREATE %s IF NOT EXISTS %s AS SELECT 1", c.kind, c.name)
	}
}
