package lakehouse_test

import (
	"context"
	"database/sql"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"chevron/fault"
	"chevron/lakehouse"
	"chevron/objectstore"
	"chevron/objectstore/storetest"
)

// newSQLCatalog returns the URI of a catalog whose one namespace, db, is in the bucket mem://bucket.
func newSQLCatalog(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "catalog.db")
	db := must(sql.Open("sqlite", path))
	_, err := db.ExecContext(t.Context(), `
		CREATE TABLE iceberg_tables (
			catalog_name, table_namespace, table_name, metadata_location, previous_metadata_location);
		CREATE TABLE iceberg_namespace_properties (catalog_name, namespace, property_key, property_value);
		INSERT INTO iceberg_namespace_properties VALUES ('c', 'db', 'location', 'mem://bucket')`)
	if err := errors.Join(err, db.Close()); err != nil {
		t.Fatal(err)
	}
	return "sqlite:///" + path
}

func serveCatalog(t *testing.T, uri string, scheme objectstore.Scheme) *lake {
	return serve(t, "", lakehouse.Config{IcebergCatalog: uri, Writable: true, Schemes: []objectstore.Scheme{scheme}})
}

// listedStore finds objects in the listing of a statement, as a small bucket does.
type listedStore struct {
	objectstore.Store
	inventory objectstore.Inventory
	// afterListing is called once, before the next listing is handed out.
	afterListing atomic.Pointer[func()]
}

func (s *listedStore) Selects(string, bool) bool { return true }

func (s *listedStore) list(ctx context.Context) ([]objectstore.Info, bool) {
	keys, err := s.Walk(ctx, "", s)
	if hook := s.afterListing.Swap(nil); hook != nil {
		(*hook)()
	}
	return keys, err == nil
}

func (s *listedStore) Stat(ctx context.Context, path string) (objectstore.Info, error) {
	keys, isListed := s.inventory.Keys(ctx, 0, s.list)
	if isListed && !slices.ContainsFunc(keys, func(key objectstore.Info) bool { return key.Path == path }) {
		return objectstore.Info{}, objectstore.Missing(path)
	}
	return s.Store.Stat(ctx, path)
}

func TestACatalogMayBeAheadOfAStatementsListing(t *testing.T) {
	uri, memory := newSQLCatalog(t), &storetest.Memory{Remote: true}
	listed := &listedStore{Store: memory.Store("bucket")}
	open := func(string, string) (objectstore.Store, error) { return listed, nil }
	reader := serveCatalog(t, uri, objectstore.Scheme{Name: "mem", Open: open})
	writer := serveCatalog(t, uri, memory.Scheme())
	writer.run("CREATE TABLE db.t AS SELECT 1 AS n")
	reader.want("SELECT sum(n) FROM db.t", "1")

	writer.run("INSERT INTO db.t VALUES (2)")
	listed.afterListing.Store(new(func() {
		if _, err := writer.rows("INSERT INTO db.t VALUES (4)"); err != nil {
			t.Error(err)
		}
	}))
	reader.want("SELECT sum(n) FROM db.t", "7")
}

func TestACommitCanBeCanceledUntilItAsksTheCatalog(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	memory := &storetest.Memory{Remote: true, BeforeWrite: func(ctx context.Context, path string) error {
		if !strings.Contains(path, "/00001-") || !strings.HasSuffix(path, ".metadata.json") || ctx.Done() == nil {
			return nil
		}
		cancel()
		<-ctx.Done()
		return ctx.Err()
	}}
	l := serveCatalog(t, newSQLCatalog(t), memory.Scheme())
	l.run("CREATE TABLE db.t AS SELECT 1 AS n")
	query, err := l.session.Plan(ctx, "INSERT INTO db.t VALUES (2)")
	if err == nil {
		err = query.Execute(ctx)
	}
	if fault.CodeOf(err) != fault.Canceled {
		t.Errorf("the statement gives %v", err)
	}
	l.want("FROM db.t", "1")
}
