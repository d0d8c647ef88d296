package integration

import (
	"context"
	"flag"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"chevron/integration/oracle"
	"chevron/integration/server"
)

var queryTimeout = flag.Duration("query-timeout", time.Minute, "how long one query may take")

var binary = sync.OnceValues(func() (server.Binary, error) { return server.Build(context.Background(), "checked") })

// must ends the test at an error that leaves nothing to check.
func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// smallCache holds any lake of the tests. A new server touches an eighth of its cache ahead of need, which at the
// default size takes longer than most of them.
const smallCache = "--cache-size=256MB"

// serve runs a server over a lake until the test ends.
func serve(t *testing.T, lake string) *server.Supervisor {
	t.Helper()
	binary, err := binary()
	must(t, err)
	chevron := &server.Supervisor{Binary: binary, Lake: lake, Flags: []string{smallCache}, Timeout: *queryTimeout}
	t.Cleanup(func() { must(t, chevron.Close()) })
	return chevron
}

// openOracle returns an empty DuckDB that lasts until the test ends. With one
// thread, its row order and its sums of floats are the same in every run.
func openOracle(t *testing.T) *oracle.DB {
	t.Helper()
	db, err := oracle.Open("", "threads=1")
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	return db
}

// conformance returns a path among the public test files, or skips the test.
func conformance(t *testing.T, path string) string {
	t.Helper()
	dir := os.Getenv("CHEVRON_CONFORMANCE")
	if dir == "" {
		t.Skipf("set CHEVRON_CONFORMANCE to a folder that holds %s", path)
	}
	return filepath.Join(dir, path)
}

// start runs a server with flags until the test ends, and returns a session of it.
func start(t *testing.T, lake string, flags ...string) (*server.Process, *server.Client) {
	t.Helper()
	binary, err := binary()
	must(t, err)
	process, err := binary.Serve(lake, append([]string{smallCache}, flags...)...)
	must(t, err)
	t.Cleanup(process.Stop)
	client, err := process.Connect(t.Context())
	must(t, err)
	t.Cleanup(func() { must(t, client.Close()) })
	return process, client
}
