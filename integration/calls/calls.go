// Package calls generates calls of every function and cast that Chevron has, on ordinary, random and extreme values.
//
// It reads the function registry, and finds the arguments that a function takes by offering it some, so a new function
// needs no entry here. Only one that takes text of a form of its own, such as a format, needs a domain of such texts.
//
// The calls read one table, which [Generator.Table] makes. Everything follows from the seed.
package calls

import (
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"chevron/function"
	"chevron/function/builtin"
	"chevron/types"
	"chevron/vector"
)

// The shape of the table. Its first rows have no extreme values.
const (
	ordinaryRows     = 18
	tableRows        = 54
	groupRows        = 6
	columnsPerDomain = 3
)

// Options says how many calls to make, and of what kind.
type Options struct {
	Seed uint64
	// Breadth is how many lists of argument types to try for each function.
	Breadth int
	// Huge also gives large numbers to the functions whose result grows with a number, such as repeat.
	Huge bool
}

// Kind is the way in which a call makes rows.
type Kind uint8

// The kinds.
const (
	Scalar Kind = iota
	Cast
	Aggregate
	Window
)

// Call is one use of a function.
type Call struct {
	// Function is the name of the definition, whichever alias is called, and "cast" for a cast.
	Function string
	Kind     Kind
	// Expr is the call. Reference means the same, but makes floats of decimals through text, which loses nothing.
	Expr, Reference string
	// Result is the type of the call, or that of NULL if it is not known.
	Result types.Type
	// Volatile says that the result differs between runs.
	Volatile bool
	// Zoned says that the result may depend on the session's time zone.
	Zoned bool

	args []argument
	rows int
}

// Query returns a query of a select list, with the rows or groups that the call is meant for, in order.
func (c Call) Query(selectList string) string {
	query := fmt.Sprintf("SELECT %s FROM t WHERE id < %d", selectList, c.rows)
	if c.Kind == Aggregate {
		return query + " GROUP BY g ORDER BY g"
	}
	return query + " ORDER BY id"
}

// At describes the call as it is in one row of its query, with the values of its columns.
func (c Call) At(row int) string {
	text := c.Expr
	for _, arg := range c.args {
		if arg.column == nil {
			continue
		}
		spelled := arg.domain.literal(arg.column[row])
		if c.Kind == Aggregate || c.Kind == Window {
			first := row - row%groupRows
			if c.Kind == Aggregate {
				first = row * groupRows
			}
			spelled = fmt.Sprintf("<%s>::%s", join(arg.column[first:][:groupRows], quote), arg.domain.t)
		}
		text = strings.Replace(text, arg.sql, spelled, 1)
	}
	return text
}

// Generator makes the calls of one seed.
type Generator struct {
	Options
	resolver *function.Resolver
	// columns has the text of each value, or nil for NULL.
	columns map[*domain][columnsPerDomain][]*string
	parsed  map[string]types.Value
	random  *rand.Rand
}

// New returns a generator.
func New(options Options) *Generator {
	g := &Generator{
		Options:  options,
		resolver: &function.Resolver{Registry: builtin.Registry(), Env: &function.Env{Zone: time.UTC, Now: time.Now}},
		columns:  map[*domain][columnsPerDomain][]*string{}, parsed: map[string]types.Value{},
	}
	for _, d := range domains {
		g.reseed(d.name)
		var columns [columnsPerDomain][]*string
		for i := range columns {
			columns[i] = g.newColumn(d)
		}
		g.columns[d] = columns
	}
	return g
}

// reseed keeps what is drawn for one name apart from the rest, so that a function can be swept again alone.
func (g *Generator) reseed(name string) {
	hash := fnv.New64a()
	hash.Write([]byte(name))
	g.random = rand.New(rand.NewPCG(g.Seed, hash.Sum64()))
}

// newColumn has each extreme value, and as many of the listed ordinary ones as there is room for.
func (g *Generator) newColumn(d *domain) []*string {
	const nullsOneIn = 10
	column := make([]*string, tableRows)
	for row := range column {
		if g.random.IntN(nullsOneIn) > 0 {
			column[row] = new(d.drawOrdinary(g.random))
		}
	}
	listed := slices.Concat(d.extreme, d.ordinary)
	for i, row := range g.random.Perm(tableRows - ordinaryRows) {
		if i < len(listed) {
			column[ordinaryRows+row] = &listed[i]
		}
	}
	return column
}

// Table returns the statement that makes the temporary table t.
func (g *Generator) Table() string {
	items := []string{fmt.Sprintf("id, id // %d AS g", groupRows)}
	for _, d := range domains {
		for i, column := range g.columns[d] {
			texts := join(column, quote)
			items = append(items, fmt.Sprintf("[%s][id + 1]%s AS %s", texts, d.castText(), d.columnName(i)))
		}
	}
	return fmt.Sprintf("CREATE OR REPLACE TEMP TABLE t AS SELECT %s FROM range(%d) r(id)", strings.Join(items,
		", "), tableRows)
}

// Functions lists all that there is to call: the registry's functions, those of windows, and the built-in macros.
func (g *Generator) Functions() []string {
	names := []string{castUsage}
	for _, family := range g.resolver.Families {
		for _, definition := range family.Definitions {
			names = append(names, definition.Name)
		}
	}
	for _, name := range slices.Concat(windowFunctions(), syntaxFunctions()) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// Calls returns the calls of one of [Generator.Functions].
func (g *Generator) Calls(name string) []Call {
	g.reseed(name)
	definition, err := g.resolver.Lookup(name)
	switch {
	case name == castUsage:
		return g.casts()
	case slices.Contains(windowFunctions(), name):
		return g.windowCalls(name)
	case err != nil || templates[name] != nil:
		return g.templateCalls(name)
	case definition.BindAggregate != nil:
		return g.aggregateCalls(definition)
	}
	return g.scalarCalls(definition)
}

// argument is a column, a constant or a lambda.
type argument struct {
	function.Arg
	sql    string
	domain *domain
	column []*string
}

func (a argument) isHinted() bool { return a.domain != nil && a.domain.hints != nil }

func (g *Generator) column(d *domain, position int) argument {
	i := position % columnsPerDomain
	name := d.columnName(i)
	return argument{function.Arg{Type: d.t, Name: name}, name, d, g.columns[d][i]}
}

// constant returns one of the values in the first rows of the table.
func (g *Generator) constant(d *domain, rows int) argument {
	text := g.columns[d][0][g.random.IntN(rows)]
	sql := d.literal(text)
	value, known := g.parsed[sql]
	if !known {
		value = g.parse(text, d.t)
		g.parsed[sql] = value
	}
	return argument{Arg: function.Arg{Type: d.t, Value: &value}, sql: sql, domain: d}
}

// parse panics if a domain has a text that is not of its type.
func (g *Generator) parse(text *string, t types.Type) types.Value {
	if text == nil {
		return types.NullOf(t)
	}
	source := types.VarcharOf(*text)
	if t == types.Variant {
		source.Type = types.JSON
	}
	value, err := g.cast(source, t)
	if err != nil {
		panic(err)
	}
	return value
}

func (g *Generator) cast(value types.Value, to types.Type) (types.Value, error) {
	cast, err := g.resolver.Cast(value.Type, to, false)
	if err != nil || value.IsNull() {
		return types.NullOf(to), err
	}
	out := vector.New(to)
	out.Reset(1)
	if err := cast.New(&function.Site{})([]*vector.Vector{vector.Of(value.Type, value)}, out); err != nil {
		return types.NullOf(to), err
	}
	return out.Value(0), nil
}

func (d *domain) columnName(i int) string { return d.name + "_" + strconv.Itoa(i) }

func (d *domain) literal(text *string) string { return quote(text) + d.castText() }

// castText returns the casts that make a value of the domain of its text. That of a variant is JSON.
func (d *domain) castText() string {
	if d.t == types.Variant {
		return "::JSON::VARIANT"
	}
	return "::" + d.t.String()
}

func quote(text *string) string {
	if text == nil {
		return "NULL"
	}
	return "'" + strings.ReplaceAll(*text, "'", "''") + "'"
}

func join[T any](items []T, text func(T) string) string {
	parts := make([]string, len(items))
	for i, item := range items {
		parts[i] = text(item)
	}
	return strings.Join(parts, ", ")
}

// Has reports whether a type, or any type within it, passes a test.
func Has(t types.Type, test func(types.Type) bool) bool {
	return test(t) || slices.ContainsFunc(t.Fields(), func(f types.Field) bool { return Has(f.Type, test) })
}

// IsFloat reports whether t is FLOAT or DOUBLE.
func IsFloat(t types.Type) bool { return t.Layout() == types.Float }

func isZoned(t types.Type) bool {
	return Has(t, func(t types.Type) bool { return t == types.TimestampTZ })
}
