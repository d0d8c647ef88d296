package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"chevron/fault"
	"chevron/objectstore/diskcache"
	"chevron/types"
)

// recentQueries is how many ended queries are remembered.
const recentQueries = 1000

// monitor knows the queries that are active, and the last that ended.
type monitor struct {
	lastID atomic.Int64

	mu     sync.Mutex
	active map[*activity]struct{}
	// recent is a ring, in which the next entry goes at ended modulo its size.
	recent    []QueryInfo
	ended     int
	listeners []func(QueryInfo)
}

func (m *monitor) add(a *activity) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.active[a] = struct{}{}
}

func (m *monitor) remove(a *activity) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.active, a)
}

func (m *monitor) activities() []*activity {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Keys(m.active))
}

// runningQueries notes the statements that are active, but for that of the context.
func (e *Engine) runningQueries(ctx context.Context) (haveEnded func() bool) {
	m, own := e.monitor, e.activityOf(ctx)
	others := m.activities()
	return func() bool {
		m.mu.Lock()
		defer m.mu.Unlock()
		return !slices.ContainsFunc(others, func(a *activity) bool {
			_, isActive := m.active[a]
			return isActive && a != own
		})
	}
}

func (m *monitor) remember(info QueryInfo) {
	m.mu.Lock()
	if len(m.recent) < recentQueries {
		m.recent = append(m.recent, info)
	} else {
		m.recent[m.ended%recentQueries] = info
	}
	m.ended++
	listeners := m.listeners
	m.mu.Unlock()
	for _, listener := range listeners {
		listener(info)
	}
}

// OnQueryEnd has listener called for every statement that ends from now on, before its caller learns of that.
func (e *Engine) OnQueryEnd(listener func(QueryInfo)) {
	e.monitor.mu.Lock()
	defer e.monitor.mu.Unlock()
	e.monitor.listeners = append(e.monitor.listeners, listener)
}

// ActiveQueries returns the statements of all users that have not ended.
func (e *Engine) ActiveQueries() (queries []QueryInfo) {
	for _, a := range e.monitor.activities() {
		queries = append(queries, a.snapshot())
	}
	return queries
}

// Usage is what an engine holds at one moment.
type Usage struct {
	// MemoryBytes includes CacheBytes.
	MemoryBytes, CacheBytes, SpillBytes int64
	// CacheHits and CacheMisses count from the start.
	CacheHits, CacheMisses int64
	// DiskCache is zero if there is none.
	DiskCache diskcache.Stats
	// ReusedPlans counts the queries that needed no planning.
	ReusedPlans int64
}

// Usage returns what the engine holds.
func (e *Engine) Usage() Usage {
	cache := e.source.CacheUsage()
	return Usage{
		MemoryBytes: e.budget.Used(), SpillBytes: e.spill.Used(), ReusedPlans: e.plans.reused.Load(),
		CacheBytes: cache.Bytes + e.plans.Bytes() + e.statistics.CacheBytes(),
		CacheHits:  cache.Hits, CacheMisses: cache.Misses, DiskCache: e.diskCache.Stats(),
	}
}

// MaxRunning returns how many long queries run at once.
func (e *Engine) MaxRunning() int { return e.options.MaxRunning }

func (u User) oversees(name string) bool { return u.Admin || u.Name == name }

// CancelQuery stops a query of the session's user or, for an administrator, of anyone.
func (s *Session) CancelQuery(id int64) error {
	for _, a := range s.engine.monitor.activities() {
		if info := a.snapshot(); info.ID == id && s.currentUser().oversees(info.User) {
			a.cancel(fault.New(fault.Canceled, "query %d was canceled with cancel_query", id))
			return nil
		}
	}
	return fault.New(fault.NotFound, "query %d is not running; system.running_queries lists those that are", id)
}

var queryColumns = slices.Concat(
	bigIntColumns("query_id"), textColumns("user_name", "state"), columnsOf(types.TimestampTZ, []string{"started"}),
	columnsOf(types.Double, []string{"elapsed_ms", "planning_ms", "queued_ms"}),
	bigIntColumns("rows", "peak_memory_bytes", "spilled_bytes"), textColumns("sql", "error"),
	bigIntColumns("session_id"),
)

func runningQueryRows(_ context.Context, v *view) ([][]types.Value, error) {
	return queryRows(v.user, v.ActiveQueries()), nil
}

func recentQueryRows(_ context.Context, v *view) ([][]types.Value, error) {
	return queryRows(v.user, v.monitor.recentQueries()), nil
}

func (m *monitor) recentQueries() []QueryInfo {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.recent)
}

func queryRows(user User, queries []QueryInfo) (rows [][]types.Value) {
	milliseconds := func(d time.Duration) types.Value {
		return types.ValueOf(types.Double, float64(d.Microseconds())/1000)
	}
	slices.SortFunc(queries, func(a, b QueryInfo) int { return cmp.Compare(a.ID, b.ID) })
	for _, q := range queries {
		if !user.oversees(q.User) {
			continue
		}
		message := types.NullOf(types.Varchar)
		if q.Error != "" {
			message = types.VarcharOf(q.Error)
		}
		rows = append(rows, []types.Value{
			types.BigIntOf(q.ID), types.VarcharOf(q.User), types.VarcharOf(string(q.State)),
			types.ValueOf(types.TimestampTZ, q.Started.UnixMicro()),
			milliseconds(q.Elapsed), milliseconds(q.Planning), milliseconds(q.Queued),
			types.BigIntOf(q.Rows), types.BigIntOf(q.PeakMemory), types.BigIntOf(q.Spilled),
			types.VarcharOf(q.SQL), message, types.BigIntOf(q.SessionID),
		})
	}
	return rows
}
