package engine_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"chevron/costing"
	"chevron/engine"
	"chevron/fault"
	"chevron/statsfile"
	"chevron/types"
	"chevron/vector"
)

// A shop's columns depend on each other: a city lies in one country, an order's
// items ship soon after its day, and a tenth of the customers place half of the orders.
type (
	customer struct {
		ID      int64  `parquet:"id"`
		City    int64  `parquet:"city"`
		Country string `parquet:"country"`
		Gold    bool   `parquet:"gold"`
	}
	order struct {
		ID       int64 `parquet:"id"`
		Customer int64 `parquet:"customer"`
		Day      int64 `parquet:"day"`
	}
	item struct {
		Order   int64 `parquet:"order_id"`
		Line    int64 `parquet:"line"`
		Shipped int64 `parquet:"shipped"`
		Product int64 `parquet:"product"`
		Depot   int64 `parquet:"depot"`
	}
	stock struct {
		Product int64 `parquet:"product"`
		Depot   int64 `parquet:"depot"`
	}
	day struct {
		Day  int64 `parquet:"day"`
		Year int64 `parquet:"year"`
	}
)

func chance(i, salt, values int64) int64 { return int64(vector.HashInt(i<<8+salt) % uint64(values)) }

func newOrder(i int64) order {
	return order{i, chance(i, 1, 5000-4500*chance(i, 2, 2)), 20_000 + chance(i, 3, 1000)}
}

func writeRows[T any](t testing.TB, path string, from, to int64, row func(int64) T) {
	t.Helper()
	var rows []T
	for i := from; i < to; i++ {
		rows = append(rows, row(i))
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := parquet.WriteFile(path, rows, parquet.MaxRowsPerRowGroup(20_000)); err != nil {
		t.Fatal(err)
	}
}

type shop struct {
	*testing.T
	dir     string
	log     bytes.Buffer
	engine  *engine.Engine
	session *engine.Session
}

func newShop(t *testing.T) *shop {
	s := &shop{T: t, dir: t.TempDir()}
	writeRows(t, s.path("customers.parquet"), 0, 5000, func(i int64) customer {
		return customer{i, i % 200, fmt.Sprint("country ", i%200/10), i < 500}
	})
	writeRows(t, s.path("orders", "a.parquet"), 0, 20_000, newOrder)
	writeRows(t, s.path("orders", "b.parquet"), 20_000, 40_000, newOrder)
	s.restart()
	return s
}

func (s *shop) path(elements ...string) string {
	return filepath.Join(s.dir, filepath.Join(elements...))
}

func (s *shop) sidecar() string {
	return s.path(costing.SidecarFolder, "main", "orders", "table.stats")
}

func (s *shop) restart() {
	e, err := engine.Open(s.dir, engine.Options{
		StatsDir: s.path(costing.SidecarFolder),
		Logger:   slog.New(slog.NewTextHandler(&s.log, nil)),
	})
	if err != nil {
		s.Fatal(err)
	}
	s.engine = e
	s.session = e.NewSession(engine.User{})
	s.Cleanup(e.Close)
	s.Cleanup(s.session.Close)
}

// value returns the last value of a statement's result.
func (s *shop) value(sql string) (text string) {
	s.Helper()
	query, err := s.session.Plan(s.Context(), sql)
	if err == nil {
		err = query.Batches(s.Context(), func(batch *vector.Batch) error {
			text = batch.Columns[len(batch.Columns)-1].Value(batch.Rows - 1).String()
			return nil
		})
	}
	if err != nil {
		s.Fatalf("%s: %v", sql, err)
	}
	return text
}

func (s *shop) expect(sql, want string) {
	s.Helper()
	if got := s.value(sql); got != want {
		s.Errorf("%s\ngives %s, want %s", sql, got, want)
	}
}

func (s *shop) expectPartsRead(want int) {
	s.Helper()
	names, err := s.session.LakeTables(s.Context(), "Orders")
	if err != nil {
		s.Fatal(err)
	}
	table, err := s.session.OpenTable(s.Context(), names[0])
	if err != nil {
		s.Fatal(err)
	}
	done, err := s.engine.Statistics().Analyze(s.Context(), table, costing.AnalyzeOptions{})
	if err != nil || done.PartsRead != want {
		s.Errorf("read %d parts, want %d: %v", done.PartsRead, want, err)
	}
}

func (s *shop) expectEstimate(sql string) {
	s.Helper()
	var root struct {
		Estimated float64 `json:"estimated_rows"`
		Actual    float64 `json:"actual_rows"`
	}
	if err := json.Unmarshal([]byte(s.value("EXPLAIN (ANALYZE, FORMAT json) "+sql)), &root); err != nil {
		s.Fatal(err)
	}
	if ratio := root.Estimated / root.Actual; ratio < 1/1.5 || ratio > 1.5 {
		s.Errorf("%s\nis estimated at %g rows, and has %g", sql, root.Estimated, root.Actual)
	}
}

func TestEstimatesTellAReferenceFromTwoTablesOfFacts(t *testing.T) {
	type visit struct {
		Customer int64 `parquet:"customer"`
		Product  int64 `parquet:"product"`
	}
	s := &shop{T: t, dir: t.TempDir()}
	visits := func(salt int64) func(int64) visit {
		return func(i int64) visit { return visit{chance(i, salt, 2000), chance(i, salt+1, 2000)} }
	}
	writeRows(t, s.path("sales.parquet"), 0, 200_000, visits(1))
	writeRows(t, s.path("returns.parquet"), 0, 50_000, visits(1))
	writeRows(t, s.path("clicks.parquet"), 0, 50_000, visits(7))
	s.restart()
	s.value("ANALYZE")
	s.expectEstimate("FROM sales JOIN returns USING (customer, product)")
	s.expectEstimate("FROM sales JOIN clicks USING (customer, product)")
}

const ordersAnalyzed = "SELECT bool_and(analyzed) FROM system.statistics WHERE table_name = 'orders'"

func TestEstimates(t *testing.T) {
	s := newShop(t)
	writeRows(t, s.path("items.parquet"), 0, 120_000, func(i int64) item {
		product := chance(i, 4, 1000)
		return item{i / 3, i % 3, newOrder(i/3).Day + i%3*10, product, (product + chance(i, 5, 4)) % 100}
	})
	writeRows(t, s.path("stock.parquet"), 0, 4000, func(i int64) stock { return stock{i / 4, (i/4 + i%4) % 100} })
	writeRows(t, s.path("days.parquet"), 0, 40_000, func(i int64) day { return day{i, 1970 + i/365} })
	for range 2 {
		for _, sql := range []string{
			"FROM customers WHERE city = 15 AND country = 'country 1'",
			"FROM customers WHERE country LIKE '%1_' AND id % 3 = 0",
			"FROM orders WHERE id = 12345",
			"FROM orders WHERE id BETWEEN 1000 AND 1009",
			"FROM orders JOIN customers c ON customer = c.id WHERE gold",
			"FROM orders JOIN customers c ON customer = c.id WHERE NOT gold",
			"FROM orders JOIN days USING (day) WHERE year = 2025",
			"FROM items JOIN stock USING (product, depot)",
			"FROM customers c LEFT JOIN orders ON customer = c.id AND day = 20500",
			"FROM customers c WHERE NOT EXISTS (FROM orders WHERE customer = c.id AND day < 20030)",
			"SELECT DISTINCT city, country FROM customers",
			"SELECT DISTINCT product, depot FROM items",
			"SELECT DISTINCT day // 100 FROM orders",
			"SELECT product FROM items GROUP BY ALL HAVING count(*) > 130",
		} {
			s.expectEstimate(sql)
		}
		s.expect("ANALYZE", "209000")
	}
	s.expectEstimate("FROM orders JOIN items ON id = order_id WHERE day < 20500 AND shipped > 20480")
	s.expect("SELECT list(column_names) FROM system.statistics WHERE table_name = 'stock' AND likely_key",
		"[[product, depot]]")
}

func TestAnalyzeReadsOnlyWhatIsNew(t *testing.T) {
	s := newShop(t)
	s.expect(ordersAnalyzed, "false")
	if _, err := os.Stat(s.path(costing.SidecarFolder)); err == nil {
		t.Error("the lake was written to unasked")
	}
	s.expectPartsRead(2)
	s.expectPartsRead(0)
	s.restart()
	s.expect(ordersAnalyzed, "true")
	s.expect("SELECT list(DISTINCT table_name ORDER BY table_name) FROM system.statistics", "[customers, orders]")

	writeRows(t, s.path("orders", "c.parquet"), 40_000, 50_000, newOrder)
	s.expect(ordersAnalyzed, "false")
	s.expectEstimate("FROM orders WHERE id >= 45000")
	s.expectPartsRead(1)
	s.expect("SELECT distinct_count BETWEEN 48000 AND 50000 AND likely_key "+
		"FROM system.statistics WHERE table_name = 'orders' AND column_names = ['id']", "true")

	if err := os.Remove(s.path("orders", "a.parquet")); err != nil {
		t.Fatal(err)
	}
	s.expectPartsRead(0)
	s.expect("SELECT distinct_count BETWEEN 28000 AND 30000 "+
		"FROM system.statistics WHERE table_name = 'orders' AND column_names = ['id']", "true")
	if entries, _ := os.ReadDir(filepath.Dir(s.sidecar())); len(entries) != 3 {
		t.Errorf("the sidecars are %v", entries)
	}
}

func TestAnAnalysisOutlastsChanges(t *testing.T) {
	s := newShop(t)
	writeItems := func(name string, from, to int64) {
		writeRows(t, s.path("items", name), from, to, func(i int64) item {
			return item{Order: i / 3, Shipped: newOrder(i/3).Day + i%3*10}
		})
	}
	writeItems("a.parquet", 0, 15_000)
	writeItems("b.parquet", 15_000, 120_000)
	s.value("ANALYZE")
	check := func() {
		// Only samples that an analysis has lined up show that old orders have no late items.
		s.expectEstimate("FROM orders JOIN items ON id = order_id WHERE day < 20500 AND shipped > 20450")
		s.expectEstimate("FROM items WHERE order_id >= 40000")
		s.expectEstimate("SELECT DISTINCT order_id FROM items")
		s.expectEstimate("SELECT DISTINCT shipped FROM items")
	}
	writeItems("c.parquet", 120_000, 150_000)
	check()
	if err := os.Remove(s.path("items", "a.parquet")); err != nil {
		t.Fatal(err)
	}
	s.restart()
	check()
}

func TestARunningEngineSeesAnothersAnalysis(t *testing.T) {
	s := newShop(t)
	s.expect(ordersAnalyzed, "false")
	running := s.session
	s.restart()
	s.value("ANALYZE orders")
	s.session = running
	s.expect(ordersAnalyzed, "true")
}

func TestDeclaredStatisticsLast(t *testing.T) {
	s := newShop(t)
	s.value("CREATE STATISTICS ON country, city FROM customers")
	writeRows(t, s.path("customers.parquet"), 0, 50, func(i int64) customer { return customer{i, i, "here", false} })
	s.restart()
	s.value("ANALYZE")
	s.expect("SELECT column_names::VARCHAR || distinct_count FROM system.statistics WHERE declared",
		"[city, country]50")

	s.value("CREATE TEMP TABLE copied AS FROM customers")
	const onCopy = "CREATE STATISTICS ON country, city FROM copied"
	if err := execute(t, s.session, onCopy); fault.CodeOf(err) != fault.Unsupported {
		t.Errorf("on a temporary table: %v", err)
	}
}

func TestDeclaredStatisticsOutlastAChangeOfColumns(t *testing.T) {
	type reshaped struct {
		Note    string  `parquet:"note"`
		Country float64 `parquet:"country"`
		City    int64   `parquet:"city"`
	}
	s := newShop(t)
	s.value("CREATE STATISTICS ON country, city FROM customers")
	s.value("CREATE STATISTICS ON id, city FROM customers")
	writeRows(t, s.path("customers.parquet"), 0, 50, func(i int64) reshaped { return reshaped{"new", 1.5, i % 7} })
	s.restart()
	s.value("ANALYZE")
	const declared = "SELECT string_agg(column_names::VARCHAR || distinct_count) FROM system.statistics WHERE declared"
	s.expect(declared, "[country, city]7")
}

func TestADamagedSidecarIsLoggedAndReplaced(t *testing.T) {
	s := newShop(t)
	s.value("ANALYZE")
	if err := os.Truncate(s.sidecar(), 100); err != nil {
		t.Fatal(err)
	}
	s.restart()
	for range 3 {
		s.expectEstimate("FROM orders WHERE day < 20100")
	}
	if log := s.log.String(); strings.Count(log, "\n") != 1 || !strings.Contains(log, s.sidecar()) {
		t.Errorf("logged %q", log)
	}
	s.expectPartsRead(0)
	s.expect(ordersAnalyzed, "true")
}

func TestAFalseSidecarChangesNoAnswer(t *testing.T) {
	s := newShop(t)
	queries := map[string]string{
		"SELECT count(*) FROM orders WHERE day > 20900":                                                       "",
		"SELECT count(DISTINCT customer) || ' ' || max(id) FROM orders":                                       "",
		"SELECT sum(day) FROM orders JOIN customers c ON customer = c.id WHERE gold":                          "",
		"SELECT count(*) FROM (SELECT customer FROM orders GROUP BY customer) a JOIN orders USING (customer)": "",
	}
	for sql := range queries {
		queries[sql] = s.value(sql)
	}
	s.value("ANALYZE")
	fields := []types.Field{
		{Name: "id", Type: types.BigInt}, {Name: "customer", Type: types.BigInt}, {Name: "day", Type: types.BigInt},
	}
	truth, err := statsfile.Read(s.sidecar(), fields)
	if err != nil {
		t.Fatal(err)
	}
	// It claims one row, in which no column has a value that the table has.
	lie, only := statsfile.New(fields, nil, 1), vector.Of(types.BigInt, types.BigIntOf(-1))
	statsfile.NewCollector(lie, 0).Add(&vector.Batch{Rows: 1, Columns: []*vector.Vector{only, only, only}})
	lie.Covers = truth.Covers
	lie.Finish()
	if err := lie.Write(s.sidecar()); err != nil {
		t.Fatal(err)
	}
	s.restart()
	s.expect("SELECT max(distinct_count) FROM system.statistics WHERE table_name = 'orders'", "1")
	for sql, want := range queries {
		s.expect(sql, want)
	}
}

func TestPreloadingReadsTheSidecars(t *testing.T) {
	s := newShop(t)
	s.value("ANALYZE")
	if err := os.Truncate(s.sidecar(), 100); err != nil {
		t.Fatal(err)
	}
	warnings, log := io.Pipe()
	e, err := engine.Open(s.dir, engine.Options{
		StatsDir: s.path(costing.SidecarFolder),
		Logger:   slog.New(slog.NewTextHandler(log, nil)),
	})
	if err != nil {
		t.Fatal(err)
	}
	defer e.Close()
	defer e.Preload(t.Context())()
	defer time.AfterFunc(time.Minute, func() { _ = log.Close() }).Stop()
	if line, _ := bufio.NewReader(warnings).ReadString('\n'); !strings.Contains(line, s.sidecar()) {
		t.Errorf("logged %q", line)
	}
}

func TestAnalyzeSaysWhereItCannotWrite(t *testing.T) {
	s := newShop(t)
	if err := os.WriteFile(s.path(costing.SidecarFolder), nil, 0o644); err != nil {
		t.Fatal(err)
	}
	if err := execute(t, s.session, "ANALYZE orders"); err == nil || !strings.Contains(err.Error(), "--stats-dir") {
		t.Errorf("got %v", err)
	}
}

func TestAnalyzeMakesSidecarsAsPrivateAsTheirTable(t *testing.T) {
	checkSidecarsBecomePrivate(t, func(s *shop) { s.value("ANALYZE") })
}

func TestLoadingMakesSidecarsAsPrivateAsTheirTable(t *testing.T) {
	checkSidecarsBecomePrivate(t, func(s *shop) {
		s.restart()
		s.value("SELECT count(*) FROM orders a, orders b WHERE a = b")
	})
}

func checkSidecarsBecomePrivate(t *testing.T, afterChmod func(*shop)) {
	s := newShop(t)
	s.value("ANALYZE")
	if err := os.Chmod(s.path("orders", "b.parquet"), 0o600); err != nil {
		t.Fatal(err)
	}
	afterChmod(s)
	sidecars, err := filepath.Glob(filepath.Join(filepath.Dir(s.sidecar()), "*"))
	if len(sidecars) != 3 {
		t.Fatalf("the sidecars are %v (%v), want one for each file and one for the table", sidecars, err)
	}
	for _, path := range append(sidecars, filepath.Dir(s.sidecar())) {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s is not private: %v (%v)", path, info.Mode(), err)
		}
	}
}

func TestAnalyzePassesOverTablesWithoutData(t *testing.T) {
	s := newShop(t)
	for _, name := range []string{"blank.parquet", "docs/NOTES", "logs/today.log"} {
		if err := os.MkdirAll(filepath.Dir(s.path(name)), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(s.path(name), nil, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if rows := s.value("ANALYZE"); rows != "45000" {
		t.Errorf("%s rows were analyzed", rows)
	}
}

func TestADamagedTableDoesNotStopTheAnalysisOfOthers(t *testing.T) {
	s := newShop(t)
	if err := os.WriteFile(s.path("a_stray.csv"), []byte("a,b\n1,\"never closed\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	query, err := s.session.Plan(t.Context(), "ANALYZE")
	if err == nil {
		err = query.Discard(t.Context())
	}
	if err == nil || !strings.Contains(err.Error(), "a_stray.csv") {
		t.Errorf("the error does not name the file: %v", err)
	}
	s.expect("SELECT bool_and(analyzed) FROM system.statistics WHERE table_name = 'orders'", "true")
}
