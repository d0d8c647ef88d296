package integration

import (
	"context"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"

	"chevron/integration/answer"
	"chevron/integration/dataset"
	"chevron/integration/server"
	"chevron/integration/workload"
)

func TestLogAndMetrics(t *testing.T) {
	t.Parallel()
	process, client := start(t, t.TempDir(), server.WithMetrics, "--log-format=json")
	_, err := client.Query(t.Context(), "SELECT 'hunter2' FROM range(3) -- hunter2")
	must(t, err)
	for _, sql := range []string{"SELECT 'hunter2'::INTEGER", "SELECT 'hunter2"} {
		if _, err := client.Query(t.Context(), sql); err == nil {
			t.Fatalf("%s did not fail", sql)
		}
	}
	metrics, err := process.Metrics(t.Context())
	must(t, err)
	finished := metrics[`chevron_queries_total{state="finished"}`]
	failed := metrics[`chevron_queries_total{state="failed"}`]
	if finished != 1 || failed != 2 || metrics["chevron_rows_total"] != 3 {
		t.Errorf("the metrics are %v", metrics)
	}
	must(t, process.Drain())
	log := process.Log()
	redacted := !strings.Contains(log, "hunter2") && strings.Contains(log, `"sql":"SELECT ? FROM range(?)"`)
	if !redacted || strings.Count(log, `"msg":"query"`) != 3 {
		t.Errorf("the log is:\n%s", log)
	}
}

func TestDrain(t *testing.T) {
	t.Parallel()
	for rows, finishes := range map[string]bool{"3000000": true, "1000000000000000": false} {
		timeout := "500ms"
		if finishes {
			timeout = "1m"
		}
		process, client := start(t, t.TempDir(), "--drain-timeout", timeout)
		drained := make(chan error)
		err := client.Stream(t.Context(), "FROM range("+rows+")", func(records array.RecordReader) error {
			go func() { drained <- process.Drain() }()
			time.Sleep(200 * time.Millisecond)
			if !finishes {
				must(t, <-drained)
			}
			return answer.Discard(records)
		})
		if (err == nil) != finishes {
			t.Fatalf("a stream of %s rows ended with: %v", rows, err)
		}
		if finishes {
			must(t, <-drained)
		}
	}
}

func TestKillDuringAnalyze(t *testing.T) {
	t.Parallel()
	binary, err := binary()
	must(t, err)
	queries, err := workload.TPCH.Queries(t.Context(), 0.1)
	must(t, err)
	data, err := workload.TPCH.Dataset(t.Context(), 0.1)
	must(t, err)
	t.Cleanup(func() { must(t, data.Close()) })
	lake, err := data.Lake(t.Context(), dataset.Layout{})
	must(t, err)
	stats, query := t.TempDir(), queries[4].SQL
	check := func() {
		process, client := start(t, lake, "--stats-dir", stats)
		got, err := client.Query(t.Context(), query)
		must(t, err)
		must(t, data.Verify(t.Context(), query, got))
		process.Stop()
	}
	files := func() int {
		found, err := filepath.Glob(filepath.Join(stats, "main/*/*"))
		must(t, err)
		return len(found)
	}
	// Each run is killed as soon as it has written something new.
	for range 3 {
		before := files()
		analyze := exec.Command(string(binary), "analyze", lake, "--stats-dir", stats)
		must(t, analyze.Start())
		running, ended := context.WithCancel(t.Context())
		go func() {
			_ = analyze.Wait() // it is killed, unless it has nothing left to write
			ended()
		}()
		for files() <= before && running.Err() == nil {
			time.Sleep(time.Millisecond)
		}
		_ = analyze.Process.Kill() // fails only if it has ended
		<-running.Done()
		check()
	}
	output, err := exec.Command(string(binary), "analyze", lake, "--stats-dir", stats).CombinedOutput()
	if err != nil || files() == 0 {
		t.Fatalf("analyze after the kills: %v\n%s", err, output)
	}
	check()
}

// The collector does not free large buffers, so each way in which a statement ends has to.
func TestNoBufferOutlivesItsStatement(t *testing.T) {
	t.Parallel()
	process, client := start(t, t.TempDir(), server.WithMetrics, "--cache-size=0")
	const rows = "(SELECT hash(range) AS h, range::VARCHAR AS s FROM range(300000))"
	for _, sql := range []string{
		"CREATE TEMP TABLE t AS FROM " + rows,
		"SELECT count(*) FROM t JOIN (SELECT s, list(h) AS l FROM t GROUP BY s) USING (s) WHERE len(l) > 0",
		"SELECT max(previous) FROM (SELECT lag(s) OVER (ORDER BY h) AS previous FROM t)",
		"DROP TABLE t",
	} {
		_, err := client.Query(t.Context(), sql)
		must(t, err)
	}
	failing := "SELECT (s || 'x')::INTEGER FROM " + rows + " a JOIN " + rows + " b USING (s)"
	if _, err := client.Query(t.Context(), failing); err == nil {
		t.Fatal("the cast did not fail")
	}
	must(t, client.Stream(t.Context(), "FROM "+rows+" a, "+rows+" b", func(records array.RecordReader) error {
		records.Next()
		return records.Err()
	}))
	for deadline := time.Now().Add(10 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		metrics, err := process.Metrics(t.Context())
		must(t, err)
		used, idle := metrics["chevron_buffer_used_bytes"], metrics["chevron_buffer_idle_bytes"]
		if used == 0 && idle > 0 {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("%v bytes of buffers are in use, and %v idle", used, idle)
		}
	}
}
