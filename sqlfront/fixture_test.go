package sqlfront

import (
	"context"
	"strings"
	"testing"
	"time"

	"chevron/catalog"
	"chevron/eval"
	"chevron/fault"
	"chevron/function"
	"chevron/function/builtin"
	"chevron/types"
)

// testCatalog has t(a INTEGER, b BIGINT, s VARCHAR, d DATE, l INTEGER[]) and any views that a test adds.
type testCatalog struct {
	views    map[string]*View
	calls    []catalog.Arguments
	versions []catalog.Version
}

var testTable = catalog.OfValues(catalog.Name{Schema: catalog.DefaultSchema, Table: "t"}, []types.Field{
	{Name: "a", Type: types.Integer}, {Name: "b", Type: types.BigInt}, {Name: "s", Type: types.Varchar},
	{Name: "d", Type: types.Date}, {Name: "l", Type: types.List(types.Integer)},
}, nil)

func (c *testCatalog) Resolve(_ context.Context, name catalog.Name) (Relation, error) {
	if view := c.views[name.Table]; view != nil {
		return Relation{View: view}, nil
	}
	if strings.EqualFold(name.Table, "t") {
		return Relation{Table: testTable}, nil
	}
	return Relation{}, fault.New(fault.NotFound, "there is no table %q", name)
}

func (c *testCatalog) List(context.Context) ([]catalog.Name, error) {
	return []catalog.Name{testTable.Name()}, nil
}

func (c *testCatalog) Expect(context.Context, func() []catalog.Name) {}

func (c *testCatalog) TableFunctions() catalog.TableFunctions {
	return catalog.TableFunctions{{Name: "read_parquet", Aliases: []string{"parquet_scan"}}, {Name: "read_any"}}
}

func (c *testCatalog) Call(_ context.Context, _ *catalog.TableFunction, args catalog.Arguments) (catalog.Table, error) {
	c.calls = append(c.calls, args)
	return testTable, nil
}

func (c *testCatalog) ResolveAt(_ context.Context, _ catalog.Name, at catalog.Version) (catalog.Table, error) {
	c.versions = append(c.versions, at)
	return testTable, nil
}

func newEnvironment() *Environment {
	return &Environment{
		Builder: eval.NewBuilder(builtin.Registry(), &function.Env{Zone: time.UTC, Now: time.Now}),
		Catalog: &testCatalog{views: map[string]*View{}},
		Schema:  catalog.DefaultSchema,
	}
}

// bindLast binds the last statement of a script, and validates its plan if it is a query.
func bindLast(t testing.TB, env *Environment, script string) (Command, error) {
	t.Helper()
	statements, err := NewParser(nil).Parse(t.Context(), script)
	if err != nil || len(statements) == 0 {
		return nil, err
	}
	command, err := statements[len(statements)-1].Bind(t.Context(), env)
	if query, ok := command.(*Query); ok {
		if err := env.Builder.Validate(query.Plan); err != nil {
			t.Fatalf("%s: %v", script, err)
		}
	}
	return command, err
}

func mustBind(t testing.TB, env *Environment, script string) Command {
	t.Helper()
	command, err := bindLast(t, env, script)
	if err != nil {
		t.Fatalf("%.200s: %v", script, err)
	}
	return command
}
