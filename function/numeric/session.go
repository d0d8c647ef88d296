package numeric

import (
	"chevron/function"
	"chevron/types"
)

var session = []function.Definition{
	{
		Name:    "current_database",
		Aliases: []string{"current_catalog"},
		Usage:   "current_database()",
		Summary: "The name of the catalog in use.",
		Bind:    ofSession(func(env *function.Env) string { return env.Catalog }),
	},
	{
		Name: "current_schema", Usage: "current_schema()", Summary: "The name of the schema in use.",
		Bind: ofSession(func(env *function.Env) string { return env.Schema }),
	},
	{
		Name:    "current_schemas",
		Usage:   "current_schemas(implicit)",
		Summary: "A list of the schemas searched for a table.",
		Bind:    bindSchemas,
	},
	{
		Name:    "current_user",
		Aliases: []string{"user", "session_user", "current_role"},
		Usage:   "current_user",
		Summary: "The name of the user.",
		Bind:    ofSession(func(env *function.Env) string { return env.User }),
	},
	{
		Name: "version", Usage: "version()", Summary: "The version of DuckDB whose dialect this is.",
		Bind: ofSession(func(*function.Env) string { return DialectVersion }),
	},
}

// DialectVersion is what tools that emit DuckDB's SQL read to choose their syntax.
const DialectVersion = "v2.0.1"

func ofSession(text func(*function.Env) string) binder {
	return constantFunction(func(call *function.Call) types.Value { return types.VarcharOf(text(call.Env)) })
}

func bindSchemas(call *function.Call) (*function.Scalar, error) {
	if len(call.Args) != 1 || call.Args[0].Type != types.Boolean {
		return nil, nil
	}
	schemas := types.NestedOf(types.List(types.Varchar), []types.Value{types.VarcharOf(call.Env.Schema)})
	return constantScalar(schemas, []types.Type{types.Boolean}), nil
}
