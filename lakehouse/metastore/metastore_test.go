package metastore

import (
	"context"
	"database/sql"
	"errors"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"chevron/catalog"
	"chevron/fault"
)

func TestNoErrorHasThePassword(t *testing.T) {
	// Nothing can listen on port 0.
	for _, uri := range []string{
		"postgresql://user:secret@127.0.0.1:0/db",
		"postgresql://user:secret@127.0.0.1:0/db?sslmode=unknown",
		"jdbc:postgresql://127.0.0.1:0/db?user=user&password=secret",
		"mysql+pymysql://user:secret@127.0.0.1:0/db",
		"mysql://127.0.0.1:0/db?password=secret&timeout=never",
		"postgresql://user:secret%zz@127.0.0.1:0/db",
		"postgresql://user:secret/x@127.0.0.1:0/db",
		"postgresql://127.0.0.1:0/secret@127.0.0.1:0/db",
		"mysql://127.0.0.1:0?secret@127.0.0.1:0/db",
		"http://user:secret#x@127.0.0.1:0",
		"oracle://user:secret@127.0.0.1:0/db",
		"user:secret@127.0.0.1:0/db",
	} {
		if _, err := Open(t.Context(), uri, nil); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s gives %v", uri, err)
		}
	}
	for _, uri := range []string{"mysql://user:secret@host/db", "postgres://host/db?password=secret&user=u"} {
		if kept := WithoutPassword(uri); strings.Contains(kept, "secret") || !strings.Contains(kept, "host/db") {
			t.Errorf("%s is kept as %s", uri, kept)
		}
	}
}

func TestNoPartOfAPasswordIsTakenForTheHost(t *testing.T) {
	for _, password := range []string{"a@127.0.0.1:0/b", "a@127.0.0.1:0?b", "a@127.0.0.1:0#b"} {
		_, err := Open(t.Context(), "postgresql://user:"+password+"@127.0.0.1:0/db", nil)
		if fault.CodeOf(err) != fault.Invalid || !strings.Contains(err.Error(), "%40") {
			t.Errorf("the password %q gives %v", password, err)
		}
	}
}

func TestASilentDatabaseHoldsUpNoCancellation(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	for _, scheme := range []string{"postgresql", "mysql"} {
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			defer cancel()
			if connection, err := listener.Accept(); err == nil {
				context.AfterFunc(t.Context(), func() { _ = connection.Close() })
			}
		}()
		uri := scheme + "://user:secret@" + listener.Addr().String() + "/db"
		if _, err := Open(ctx, uri, nil); !errors.Is(err, context.Canceled) {
			t.Errorf("%s gives %v", scheme, err)
		}
	}
}

// sqliteWith returns the URI of a catalog in the first version of the tables, after some more statements.
func sqliteWith(t *testing.T, statements string) string {
	path := filepath.Join(t.TempDir(), "a #catalog.db")
	db, err := sql.Open("sqlite", path)
	if err == nil {
		_, err = db.ExecContext(t.Context(), `
			CREATE TABLE iceberg_tables (catalog_name, table_namespace, table_name, metadata_location,
				previous_metadata_location, PRIMARY KEY (catalog_name, table_namespace, table_name));
			CREATE TABLE iceberg_namespace_properties (catalog_name, namespace, property_key, property_value);
			INSERT INTO iceberg_namespace_properties VALUES ('one', 'db', 'location', '/own/');`+statements)
		err = errors.Join(err, db.Close())
	}
	if err != nil {
		t.Fatal(err)
	}
	return "sqlite:///" + path
}

func TestAChangeNeedsTheCurrentPointer(t *testing.T) {
	const withView = `ALTER TABLE iceberg_tables ADD iceberg_type;
		INSERT INTO iceberg_tables VALUES ('one', 'db', 'view', 'v', NULL, 'VIEW')`
	for _, statements := range []string{"", withView} {
		ctx := t.Context()
		store, err := Open(ctx, sqliteWith(t, statements), nil)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(store.Close)
		a, b := catalog.Name{Schema: "db", Table: "a'?"}, catalog.Name{Schema: "db", Table: "b"}
		for i, step := range []struct{ got, want error }{
			{store.Create(ctx, Pointer{a, "1"}, nil), nil},
			{store.Create(ctx, Pointer{a, "2"}, nil), ErrTaken},
			{store.Move(ctx, Pointer{a, "1"}, "2", nil), nil},
			{store.Move(ctx, Pointer{a, "1"}, "3", nil), ErrMoved},
			{store.Drop(ctx, Pointer{a, "1"}), ErrMoved},
			{store.Rename(ctx, Pointer{a, "1"}, b), ErrMoved},
			{store.Rename(ctx, Pointer{a, "2"}, catalog.Name{Schema: "other", Table: "b"}), ErrNoSchema},
			{store.Create(ctx, Pointer{b, "1"}, nil), nil},
			{store.Rename(ctx, Pointer{a, "2"}, b), ErrTaken},
			{store.Drop(ctx, Pointer{b, "1"}), nil},
			{store.Rename(ctx, Pointer{a, "2"}, b), nil},
		} {
			if !errors.Is(step.got, step.want) {
				t.Errorf("step %d gives %v, want %v", i, step.got, step.want)
			}
		}
		if names, err := store.Tables(ctx); err != nil || !slices.Equal(names, []catalog.Name{b}) {
			t.Errorf("the tables are %v (%v)", names, err)
		}
		if current, err := store.Current(ctx, b); err != nil || current != (Pointer{b, "2"}) {
			t.Errorf("the pointer is %v (%v)", current, err)
		}
		if place, err := store.Place(ctx, b); err != nil || place != "/own/b" {
			t.Errorf("a new table goes to %q (%v)", place, err)
		}
	}
}

func TestANameIsNotTakenForOneThatACollationFindsEqual(t *testing.T) {
	store, err := Open(t.Context(), sqliteWith(t, `
		DROP TABLE iceberg_tables;
		CREATE TABLE iceberg_tables (
			catalog_name, table_namespace COLLATE RTRIM, table_name COLLATE RTRIM, metadata_location);
		INSERT INTO iceberg_tables VALUES ('one', 'db', 't', '1')`), map[string]string{"warehouse": "/all"})
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	for _, name := range []catalog.Name{{Schema: "db", Table: "t "}, {Schema: "db ", Table: "t"}} {
		if current, err := store.Current(t.Context(), name); !errors.Is(err, ErrNoTable) {
			t.Errorf("%q gives %v and %v", name, current, err)
		}
	}
	if place, err := store.Place(t.Context(), catalog.Name{Schema: "db ", Table: "u"}); !errors.Is(err, ErrNoSchema) {
		t.Errorf("a new table goes to %q (%v)", place, err)
	}
}

func TestOneOfSeveralCatalogsMustBeNamed(t *testing.T) {
	uri := sqliteWith(t, "INSERT INTO iceberg_tables VALUES ('two', 'db', 't', '1', NULL)")
	for _, name := range []string{"", "three"} {
		_, err := Open(t.Context(), uri, map[string]string{"name": name})
		if fault.CodeOf(err) != fault.Invalid || !strings.Contains(err.Error(), `["one" "two"]`) {
			t.Errorf("the name %q gives %v", name, err)
		}
	}
	store, err := Open(t.Context(), uri, map[string]string{"name": "one"})
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	if _, err := store.Current(t.Context(), catalog.Name{Schema: "db", Table: "t"}); !errors.Is(err, ErrNoTable) {
		t.Errorf("the table of another catalog gives %v", err)
	}
}
