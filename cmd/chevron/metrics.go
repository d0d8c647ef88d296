package main

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"chevron/engine"
	"chevron/flightsvc"
)

// metricsHandler serves /metrics to Prometheus. No metric names a user, a table or a statement.
func metricsHandler(e *engine.Engine, server *flightsvc.Server) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	metrics := promauto.With(prometheus.WrapRegistererWithPrefix("chevron_", registry))
	countEndedQueries(metrics, e)
	countActiveQueries(metrics, e)

	gauge := func(name, help string, read func() int64) {
		metrics.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 { return float64(read()) })
	}
	gauge("max_running_queries", "The long queries that may run at once.", func() int64 {
		return int64(e.MaxRunning())
	})
	gauge("sessions", "Open sessions.", func() int64 { return int64(server.Sessions()) })
	gauge("memory_limit_bytes", "The memory limit.", e.Budget().Limit)
	gauge("memory_reserved_bytes", "Memory that is reserved, the cache included.", func() int64 {
		return e.Usage().MemoryBytes
	})
	gauge("cache_bytes", "Memory that cached columns, footers and plans hold.",
		func() int64 { return e.Usage().CacheBytes })
	gauge("buffer_used_bytes", "Memory outside Go's heap that large buffers and the cache use.", func() int64 {
		used, _ := e.Budget().HeapBytes()
		return used
	})
	gauge("buffer_idle_bytes", "Memory outside Go's heap that is kept for reuse.", func() int64 {
		_, idle := e.Budget().HeapBytes()
		return idle
	})
	gauge("spill_bytes", "Disk that spill files hold.", func() int64 { return e.Usage().SpillBytes })
	gauge("disk_cache_bytes", "Disk that the disk cache holds.", func() int64 { return e.Usage().DiskCache.Bytes })

	counter := func(name, help string, read func(engine.Usage) int64) {
		options := prometheus.CounterOpts{Name: name, Help: help}
		metrics.NewCounterFunc(options, func() float64 { return float64(read(e.Usage())) })
	}
	counter("cache_hits_total", "Reads that the column cache served.",
		func(u engine.Usage) int64 { return u.CacheHits })
	counter("cache_misses_total", "Reads that the column cache could not serve.",
		func(u engine.Usage) int64 { return u.CacheMisses })
	counter("disk_cache_hits_total", "Reads of object stores that the disk cache served.",
		func(u engine.Usage) int64 { return u.DiskCache.Hits })
	counter("disk_cache_misses_total", "Reads of object stores that the disk cache could not serve whole.",
		func(u engine.Usage) int64 { return u.DiskCache.Misses })
	counter("plans_reused_total", "Queries that needed no planning.",
		func(u engine.Usage) int64 { return u.ReusedPlans })

	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	return mux
}

func countEndedQueries(metrics promauto.Factory, e *engine.Engine) {
	seconds := prometheus.ExponentialBuckets(0.001, 4, 11)
	ended := metrics.NewCounterVec(prometheus.CounterOpts{
		Name: "queries_total",
		Help: "Statements that have ended, by how.",
	}, []string{"state"})
	elapsed := metrics.NewHistogram(prometheus.HistogramOpts{
		Name:    "query_seconds",
		Help:    "The time that statements took in all.",
		Buckets: seconds,
	})
	queued := metrics.NewHistogram(prometheus.HistogramOpts{
		Name:    "query_queued_seconds",
		Help:    "The time that statements waited to run.",
		Buckets: seconds,
	})
	rows := metrics.NewCounter(prometheus.CounterOpts{
		Name: "rows_total",
		Help: "Rows that ended statements returned or wrote.",
	})
	spilled := metrics.NewCounter(prometheus.CounterOpts{
		Name: "spilled_bytes_total",
		Help: "Bytes that ended statements wrote to spill files.",
	})
	for _, state := range []engine.State{engine.Finished, engine.Failed, engine.Canceled, engine.TimedOut} {
		ended.WithLabelValues(string(state)) // so that the first of its kind shows as an increase
	}
	e.OnQueryEnd(func(q engine.QueryInfo) {
		ended.WithLabelValues(string(q.State)).Inc()
		elapsed.Observe(q.Elapsed.Seconds())
		queued.Observe(q.Queued.Seconds())
		rows.Add(float64(q.Rows))
		spilled.Add(float64(q.Spilled))
	})
}

func countActiveQueries(metrics promauto.Factory, e *engine.Engine) {
	for _, state := range []engine.State{engine.Planning, engine.Queued, engine.Running, engine.Stalled} {
		options := prometheus.GaugeOpts{
			Name:        "active_queries",
			Help:        "Statements that have not ended, by state.",
			ConstLabels: prometheus.Labels{"state": string(state)},
		}
		metrics.NewGaugeFunc(options, func() (count float64) {
			for _, q := range e.ActiveQueries() {
				if q.State == state {
					count++
				}
			}
			return count
		})
	}
}
