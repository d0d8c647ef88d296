// Package engine is Chevron as a Go library: everything but the network.
//
// An [Engine] serves one [catalog.Source], such as a lake. A [Session] is one user's settings
// and temporary objects. A statement takes three steps, which a protocol may spread over three calls:
//
//	Session.Prepare   parses and binds, to learn the columns and the parameters; it has no effect
//	Statement.Plan    takes a snapshot of each table and optimises; it has no effect either
//	Query.Run         carries out a command such as SET, once, or computes the rows and streams them
//
// [Session.Plan] does the first two at once. [Query.Execute] has the effect of a statement without its rows.
//
// Every name in every statement is resolved by one [view] of the session, and
// every listing comes from it. That is where a user's allow-list is enforced.
package engine

import (
	"cmp"
	"log/slog"
	"runtime"
	"sync"
	"time"

	"chevron/catalog"
	"chevron/costing"
	"chevron/engine/admission"
	"chevron/function"
	"chevron/function/builtin"
	"chevron/internal/memory"
	"chevron/internal/spill"
	"chevron/objectstore/diskcache"
	"chevron/physical/exec"
	"chevron/rules"
	"chevron/sqlfront"
)

// The limits of an engine that is given none.
const (
	DefaultMemoryLimit   = 4 << 30
	DefaultSpillLimit    = 100e9
	DefaultMaxQueued     = 1024
	DefaultDiskCacheSize = 10e9
)

// Options configures an [Engine]. The zero value works.
type Options struct {
	// MemoryLimit is the bytes that queries, temporary tables and the cache share.
	MemoryLimit int64
	// CacheSize is the most of them that decoded columns take. Zero turns the cache off.
	CacheSize int64
	// DiskCacheDir, if set, is where the bytes that a lake fetches from object stores are kept, across restarts.
	// DiskCacheSize is the most that they take there.
	DiskCacheDir  string
	DiskCacheSize int64
	// SpillDir is where operators and temporary tables put what does not fit in memory,
	// in place of the system's temporary folder.
	SpillDir string
	// SpillLimit is the most bytes that they put there.
	SpillLimit int64
	// Workers is how many cores queries use, in place of GOMAXPROCS.
	Workers int
	// MaxRunning is how many long queries run at once, in place of as many as fit in memory. MaxQueued more may wait.
	MaxRunning, MaxQueued int
	// StatementTimeout, if not zero, is the longest that a statement may take.
	StatementTimeout time.Duration
	// CancelGrace, if not zero, is the longest that the run of a query takes to return once it is canceled or has timed
	// out. A function that is still busy with a huge value then ends in the background, and emit is not called again.
	CancelGrace time.Duration
	// StatsDir is the folder of the statistics. If it is empty they are kept in memory alone.
	StatsDir string
	// Rules is the optimizer, in place of [rules.Default].
	Rules rules.Pipeline
	// Functions is what SQL can call, in place of [builtin.Registry].
	Functions *function.Registry
	// Logger is used in place of [slog.Default].
	Logger *slog.Logger
}

// Engine answers queries over a lake. It is safe for concurrent use.
type Engine struct {
	options Options
	budget  *memory.Budget
	// source comes from [catalog.Combine], so all its fields but Begin are set.
	source     catalog.Source
	parser     *sqlfront.Parser
	plans      *planCache
	statistics *costing.Statistics
	scheduler  *exec.Scheduler
	spill      *spill.Space
	admission  *admission.Controller
	express    chan struct{}
	monitor    *monitor
	sessions   *sessionList
	shares     shares

	autoAnalysis *autoAnalysis
	// materialized is nil unless there is a lake with a folder.
	materialized *materializedViews
	// diskCache is nil unless the options ask for one and there is a lake.
	diskCache     *diskcache.Cache
	hasRemoteLake bool
	headStarts    sync.WaitGroup
}

// New returns an engine over any catalog. [OpenSources] takes sources that offer more.
func New(tables catalog.Catalog, options Options) *Engine {
	e := newEngine(options)
	e.source = catalog.Combine(catalog.SourceOf(tables))
	return e
}

// newEngine returns an engine that has no source yet.
func newEngine(options Options) *Engine {
	options.MemoryLimit = cmp.Or(options.MemoryLimit, DefaultMemoryLimit)
	budget := memory.NewBudget(options.MemoryLimit)
	plans := newPlanCache(options, budget)
	options.SpillLimit = cmp.Or(options.SpillLimit, DefaultSpillLimit)
	options.Functions = cmp.Or(options.Functions, builtin.Registry())
	options.Logger = cmp.Or(options.Logger, slog.Default())
	if options.Rules == nil {
		options.Rules = rules.Default()
	}
	options.Workers = cmp.Or(options.Workers, runtime.GOMAXPROCS(0))
	options.MaxRunning = cmp.Or(options.MaxRunning, admission.SlotsWithin(options.MemoryLimit, options.Workers))
	options.MaxQueued = cmp.Or(options.MaxQueued, DefaultMaxQueued)
	statistics := costing.Options{Dir: options.StatsDir, Budget: budget, Logger: options.Logger}
	return &Engine{
		options:      options,
		budget:       budget,
		parser:       sqlfront.NewParser(budget),
		plans:        plans,
		statistics:   costing.NewStatistics(statistics),
		autoAnalysis: newAutoAnalysis(),
		scheduler:    exec.NewSchedulerOn(options.Workers, runtime.NumCPU()),
		spill:        spill.NewSpace(options.SpillDir, options.SpillLimit),
		admission:    admission.New(options.MaxRunning, options.MaxQueued, options.MemoryLimit),
		express:      make(chan struct{}, expressSlots),
		monitor:      &monitor{active: map[*activity]struct{}{}},
		sessions:     &sessionList{open: map[int64]*Session{}},
		shares:       newShares(options.MemoryLimit, options.SpillLimit),
	}
}

// Budget returns the memory that everything done with the engine is charged to.
func (e *Engine) Budget() *memory.Budget { return e.budget }

// Functions returns what SQL can call.
func (e *Engine) Functions() *function.Registry { return e.options.Functions }

// Close closes the sources and gives the memory of large buffers back to the system. No query may be running.
func (e *Engine) Close() {
	e.headStarts.Wait()
	e.autoAnalysis.close()
	e.source.Close()
	e.diskCache.Close()
	e.budget.Close()
}

// generousGarbage is the garbage that may gather for each byte that a collection must scan, while the limit has room.
const generousGarbage = 6

// TuneGarbageCollector fits Go's garbage collector to the engine's memory limit, until the engine is closed.
// A small heap is then collected less often than by default, and a large one does not double past the limit.
//
// It changes a setting of the whole process, so it suits a program whose main work is one engine, and is called once.
// An engine keeps its own buffers within the limit without it. What GOGC or GOMEMLIMIT sets stays as it is.
func (e *Engine) TuneGarbageCollector() {
	growth := int64(generousGarbage)
	if e.options.CacheSize == 0 {
		// Turning the cache off says that memory is dearer than time.
		growth = 1
	}
	e.budget.TuneCollector(growth)
}
