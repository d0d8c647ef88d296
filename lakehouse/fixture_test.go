package lakehouse_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"chevron/engine"
	"chevron/engine/enginetest"
	"chevron/fault"
	"chevron/lakehouse"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// lake is a session over a folder that a test fills.
type lake struct {
	*testing.T
	folder  string
	engine  *engine.Engine
	session *engine.Session
}

func newLake(t *testing.T) *lake {
	folder := t.TempDir()
	return serve(t, folder, lakehouse.Config{Roots: []lakehouse.Root{{Location: folder}}})
}

func serve(t *testing.T, folder string, config lakehouse.Config) *lake {
	e := must(engine.OpenLake(t.Context(), config, engine.Options{CacheSize: 16 << 20}))
	t.Cleanup(e.Close)
	return (&lake{T: t, folder: folder, engine: e}).as(nil)
}

func (l *lake) as(tables *engine.AllowList) *lake {
	session := l.engine.NewSession(engine.User{Tables: tables})
	l.Cleanup(session.Close)
	return &lake{l.T, l.folder, l.engine, session}
}

func (l *lake) check(err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
}

// encode returns the rows of a query as a Parquet file, whose first columns have the given field ids.
func (l *lake) encode(sql string, ids ...int) []byte {
	l.Helper()
	query, err := l.session.Plan(l.Context(), sql)
	l.check(err)
	fields := query.Schema().Fields()
	for i, id := range ids {
		fields[i].Metadata = arrow.NewMetadata([]string{"PARQUET:field_id"}, []string{strconv.Itoa(id)})
	}
	schema := arrow.NewSchema(fields, nil)
	var file bytes.Buffer
	writer := must(pqarrow.NewFileWriter(schema, &file, parquet.NewWriterProperties(), pqarrow.DefaultWriterProps()))
	l.check(query.Run(l.Context(), func(record arrow.RecordBatch) error {
		return writer.WriteBuffered(array.NewRecordBatch(schema, record.Columns(), record.NumRows()))
	}))
	l.check(writer.Close())
	return file.Bytes()
}

func (l *lake) path(name string) string {
	path := filepath.Join(l.folder, name)
	l.check(os.MkdirAll(filepath.Dir(path), 0o755))
	return path
}

func (l *lake) writeBytes(name string, content []byte) {
	l.check(os.WriteFile(l.path(name), content, 0o644))
}

// write takes the name of a file and its query, in turn.
func (l *lake) write(pairs ...string) {
	l.Helper()
	for i := 0; i < len(pairs); i += 2 {
		l.writeBytes(pairs[i], l.encode(pairs[i+1]))
	}
}

func (l *lake) client() enginetest.Client {
	return enginetest.Client{Test: l.T, Session: l.session, Format: enginetest.Format{BetweenRows: "; "}}
}

// rows returns a result with spaces between values, and semicolons between rows.
func (l *lake) rows(sql string) (string, error) { return l.client().Try(sql) }

func (l *lake) want(sql, want string) {
	l.Helper()
	l.client().Expect(sql, want)
}

func (l *lake) refuse(sql string, code fault.Code, mentions ...string) {
	l.Helper()
	l.client().Refuses(sql, code, mentions...)
}
