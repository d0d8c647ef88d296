package integration

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"chevron/integration/answer"
	"chevron/integration/dataset"
	"chevron/integration/server"
)

// restrictedUser is a users file in which the harness's user, whose password is empty, sees only the default schema.
const restrictedUser = `integration:
  password: $2a$04$P8gRWUK7eQDZbKCCedTeLe7bmccWiWJyKgQdx5/stnUnVtMxgszW6
  tables: ["main.*"]
`

// TestRandomBehindBarriers is [TestRandom] where each table is a view that hides half of the rows of another.
func TestRandomBehindBarriers(t *testing.T) {
	t.Parallel()
	lake, users := t.TempDir(), filepath.Join(t.TempDir(), "users.yaml")
	hidden, views := filepath.Join(lake, "_schemas", "hidden"), filepath.Join(lake, "_views")
	must(t, errors.Join(os.MkdirAll(hidden, 0o755), os.Mkdir(views, 0o755)))
	must(t, os.WriteFile(users, []byte(restrictedUser), 0o600))
	trial := &randomTrial{t: t, chevron: serve(t, lake)}
	trial.chevron.Flags = append(trial.chevron.Flags, "--users", users)
	trial.write = func(table string) error {
		all := "all_" + table
		doubled := "FROM " + table + ", (VALUES ('integration'), ('other')) AS readers(reader)"
		if err := trial.db.Exec(t.Context(), "CREATE OR REPLACE TABLE "+all+" AS "+doubled); err != nil {
			return err
		}
		view := "SELECT * EXCLUDE (reader) FROM hidden." + all + " WHERE reader = current_user"
		return errors.Join(
			dataset.WriteTiny(t.Context(), trial.db, all, hidden),
			os.WriteFile(filepath.Join(views, table+".sql"), []byte(view), 0o600),
		)
	}
	trial.run(*queryCount/2, true)
}

// TestDefinitions runs random statements about views, macros and schemas on both engines.
// Each must succeed on both or on neither, and leave the same listings and rows.
func TestDefinitions(t *testing.T) {
	t.Parallel()
	chevron, db := serve(t, t.TempDir()), openOracle(t)
	chevron.Flags = append(chevron.Flags, "--writable")
	random := rand.New(rand.NewPCG(*firstSeed, 0))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	var script []string
	agree := func(statement string, hasRows bool) bool {
		want, refusal := db.Query(t.Context(), statement)
		got, err := chevron.Query(t.Context(), server.Settings{}, statement)
		if (err == nil) != (refusal == nil) {
			t.Fatalf("%s\n\n%s: got %v, want %v", strings.Join(script, ";\n"), statement, err, refusal)
		}
		if err == nil && hasRows {
			err := errors.Join(answer.SameColumns(got, want), answer.Match(got.Rows, answer.Unordered(want.Rows)))
			if err != nil {
				t.Fatalf("%s\n\n%s: %v", strings.Join(script, ";\n"), statement, err)
			}
		}
		return err == nil
	}
	var changes, reads int
	for step := range *queryCount {
		// A definition names only those of a lower level, since DuckDB lets cycles be made.
		schema := func() string { return pick("main", "main", "s") }
		base, top, macro := schema()+"."+pick("a", "b"), schema()+".top", schema()+".m"
		view := pick(base, base, top)
		create := func(kind string) string {
			return pick("CREATE "+kind, "CREATE OR REPLACE "+kind, "CREATE "+kind+" IF NOT EXISTS") + " "
		}
		drop := func(kind string) string { return "DROP " + kind + pick(" ", " IF EXISTS ") }
		statement := pick(
			"CREATE SCHEMA "+pick("", "IF NOT EXISTS ")+"s",
			create("VIEW")+base+pick("", "(n)", "(n, other)")+
				fmt.Sprintf(" AS SELECT range AS n, %d AS k FROM range(3)", step),
			create("MACRO")+macro+fmt.Sprintf("(x) AS x + %d", step),
			"CREATE OR REPLACE VIEW "+top+" AS SELECT "+pick("n", macro+"(n)")+" AS n FROM "+base,
			"ALTER VIEW "+base+" RENAME TO "+map[bool]string{true: "b", false: "a"}[strings.HasSuffix(base, "a")],
			"COMMENT ON VIEW "+view+" IS "+pick("NULL", "'it''s'"),
			pick(drop("VIEW")+view, drop("MACRO")+macro, drop("SCHEMA")+"s"+pick("", " CASCADE")),
		)
		script = append(script, statement)
		if agree(statement, false) {
			changes++
		}
		agree("SELECT schema_name, view_name, comment FROM duckdb_views() WHERE NOT internal", true)
		if agree("FROM "+view, true) {
			reads++
		}
	}
	if min(changes, reads) < int(*queryCount)/5 {
		t.Errorf("only %d changes and %d reads succeeded", changes, reads)
	}
}
