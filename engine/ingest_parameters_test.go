package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"chevron/engine"
	"chevron/fault"
	"chevron/types"
	"chevron/vector/arrowconv"
)

// parameterRecord has the columns a, a BIGINT, b, text, and c, which has no type.
func (f fixture) parameterRecord(rows string) arrow.RecordBatch {
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "a", Type: arrow.PrimitiveTypes.Int64, Nullable: true},
		{Name: "b", Type: arrow.BinaryTypes.String, Nullable: true},
		{Name: "c", Type: arrow.Null, Nullable: true},
	}, nil)
	record, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(rows))
	f.must(err)
	return record
}

func (f fixture) insertRecords(statement *engine.Statement, records ...arrow.RecordBatch) (int64, error) {
	reader, err := array.NewRecordReader(records[0].Schema(), records)
	f.must(err)
	return statement.InsertRecords(f.Context(), reader, []int{0, 1, 2})
}

func (f fixture) insertEachRow(statement *engine.Statement, record arrow.RecordBatch) (int64, error) {
	rows := make([][]types.Value, record.NumRows())
	for i := range rows {
		for _, column := range record.Columns() {
			value, err := arrowconv.Value(column, i)
			f.must(err)
			rows[i] = append(rows[i], value)
		}
	}
	query, err := statement.PlanBatch(f.Context(), rows)
	if err != nil {
		return 0, err
	}
	return query.Update(f.Context())
}

func TestInsertingColumnsOfParametersEqualsInsertingRows(t *testing.T) {
	onEachKindOfTable(t, func(f fixture, create string) {
		f.ask(create + "t (k TINYINT NOT NULL, day DATE, tags INT[], note TEXT DEFAULT 'none') SORTED BY (k)")
		outcome := func(count int64, err error) string {
			defer f.ask("TRUNCATE t")
			rows := f.ask("SELECT t FROM t")
			if err != nil {
				return fmt.Sprintln("the error", fault.CodeOf(err), rows)
			}
			return fmt.Sprintln(count, rows)
		}
		for _, sql := range []string{
			"INSERT INTO t VALUES (?, ?, ?, DEFAULT)",
			"INSERT INTO t (note, k, tags, day) VALUES ($2, $1, $3, '2025-01-01')",
			"INSERT INTO t VALUES ($1, TRY_CAST($2 AS DATE), $3::INT[], $1::DECIMAL(5, 1))",
		} {
			statement, err := f.Prepare(f.Context(), sql)
			f.must(err)
			for _, rows := range []string{
				`[{"a": 2, "b": "2024-02-29"}, {"a": 1}]`, `[{"a": 1}, {"a": 200}]`, `[{"a": 1}, {"b": "2024-02-29"}]`,
				`[{"a": 1, "b": "never"}]`, `[]`,
			} {
				record := f.parameterRecord(rows)
				got, want := outcome(f.insertRecords(statement, record)), outcome(f.insertEachRow(statement, record))
				if got != want {
					f.Errorf("%s with %s: got %s, want %s", sql, rows, got, want)
				}
			}
		}
	})
}

func TestInsertingRecordsIsOneChange(t *testing.T) {
	onEachKindOfTable(t, func(f fixture, create string) {
		f.ask(create + "t (a TINYINT, b TEXT, c INT)")
		statement, err := f.Prepare(f.Context(), "INSERT INTO t VALUES (?, ?, ?)")
		f.must(err)
		good, bad := f.parameterRecord(`[{"a": 1}, {"a": 2}]`), f.parameterRecord(`[{"a": 200}]`)
		f.ask("BEGIN")
		if _, err := f.insertRecords(statement, good, bad); fault.CodeOf(err) != fault.Data {
			f.Errorf("with a value that is too large: got %v", err)
		}
		if count, err := f.insertRecords(statement, good, good); count != 4 || err != nil {
			f.Errorf("got %d, %v", count, err)
		}
		f.expect("SELECT a FROM t", "1 2 1 2")
		f.ask("ROLLBACK; BEGIN READ ONLY")
		if _, err := f.insertRecords(statement, good); fault.CodeOf(err) != fault.Denied {
			f.Errorf("in a transaction that is read-only: got %v", err)
		}
		f.expect("SELECT a FROM t", "")
	})
}

func TestOnlyAPlainInsertTakesRecords(t *testing.T) {
	f := newDefiningFixture(t)
	f.ask("CREATE TABLE t (a INT)")
	for _, sql := range []string{
		"INSERT INTO t VALUES (1)", "INSERT INTO t VALUES (? + 1)", "INSERT INTO t VALUES (?), (?)",
		"INSERT INTO t SELECT ?", "INSERT INTO t VALUES ((SELECT ?))", "UPDATE t SET a = ?",
	} {
		statement, err := f.Prepare(f.Context(), sql)
		f.must(err)
		if _, err := f.insertRecords(statement, f.parameterRecord(`[]`)); fault.CodeOf(err) != fault.Invalid {
			t.Errorf("%s: got %v", sql, err)
		}
	}
}
