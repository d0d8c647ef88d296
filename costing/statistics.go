package costing

import (
	"context"
	"log/slog"
	"math"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"chevron/catalog"
	"chevron/internal/cache"
	"chevron/internal/memory"
	"chevron/statsfile"
	"chevron/types"
)

const (
	// SidecarFolder is where a lake keeps its statistics. Engines skip names that start with an underscore.
	SidecarFolder = "_chevron"

	partPrefix, extension = "part-", ".stats"

	// rememberedTables is a bound, since a server may meet any number of tables.
	rememberedTables = 256
)

// Options configures [Statistics].
type Options struct {
	// Dir is the folder of the sidecars. If it is empty, statistics live in memory alone.
	Dir string
	// Budget pays for reading tables, and Logger hears of damaged sidecars. Each may be nil.
	Budget *memory.Budget
	Logger *slog.Logger
}

// Statistics is what a server remembers about its tables. It is safe for concurrent use.
type Statistics struct {
	options Options
	tables  *lru.Cache[tableKey, *tableStatistics]
	// derived has what was worked out from samples, such as the rows that pass a condition.
	derived *cache.Cache[fingerprint, any]
	serial  atomic.Uint64
	// analyzing lets one analysis run at a time, since each uses every core.
	analyzing chan struct{}
}

// NewStatistics returns statistics that are loaded as tables are met.
func NewStatistics(options Options) *Statistics {
	if options.Budget == nil {
		options.Budget = memory.NewBudget(math.MaxInt64)
	}
	if options.Logger == nil {
		options.Logger = slog.New(slog.DiscardHandler)
	}
	s := &Statistics{options: options, analyzing: make(chan struct{}, 1)}
	s.tables, _ = lru.New[tableKey, *tableStatistics](rememberedTables) // only a size below 1 fails
	s.derived = newDerivedCache(options.Budget)
	return s
}

// tableKey tells a table from the subsets of its parts that materialized views leave to be scanned.
type tableKey struct {
	name catalog.Name
	// subset is the number of its parts and the first of them, which is enough to keep those of one query apart.
	subset int
	first  catalog.Part
}

func keyOf(table catalog.Table) tableKey {
	key := tableKey{name: table.Name()}
	if subset, ok := table.(*catalog.Subset); ok && len(subset.Facts().Parts) > 0 {
		key.subset, key.first = len(subset.Facts().Parts), subset.Facts().Parts[0]
	}
	return key
}

// tableStatistics is what is remembered of one version of a table.
type tableStatistics struct {
	serial fingerprint
	parts  []catalog.Part
	fields []types.Field
	// written is the time of the sidecar that was there to be loaded, by which a new one is noticed.
	written time.Time
	// analyzed is the last analysis of these columns. basis returns that as far as it serves, or nil.
	analyzed *lastAnalysis
	basis    func() *basis

	mu      sync.Mutex
	columns map[int]*distribution
	// version is the last that was found to have the same parts, which saves comparing them again.
	version string
}

// isAnalyzed reports whether the last analysis is up to date.
func (k *tableStatistics) isAnalyzed() bool { return k != nil && k.basis() != nil && k.basis().current }

func (k *tableStatistics) column(index int) *distribution {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.columns[index]
}

// ofTable returns what is remembered of a table, or nil if nothing may be.
func (s *Statistics) ofTable(table catalog.Table) *tableStatistics {
	if s == nil || table.Facts().Parts == nil {
		return nil
	}
	known, ok := s.tables.Get(keyOf(table))
	switch {
	case !ok || !slices.Equal(known.fields, table.Columns()) || !known.written.Equal(s.written(table)):
		if subset, ok := table.(*catalog.Subset); ok {
			return s.learn(table, s.ofTable(subset.Whole()).analyzed)
		}
		return s.learn(table, newLastAnalysis(func() *statsfile.File { return s.load(table) }))
	case !known.hasParts(table.Facts()):
		return s.learn(table, known.analyzed)
	}
	return known
}

// Preload reads a table's sidecar, so that no query waits for that. It reads no rows.
func (s *Statistics) Preload(table catalog.Table) {
	if known := s.ofTable(table); known != nil {
		known.basis()
	}
}

func (s *Statistics) learn(table catalog.Table, analyzed *lastAnalysis) *tableStatistics {
	known := &tableStatistics{
		serial: fingerprint(s.serial.Add(1)), parts: table.Facts().Parts, fields: table.Columns(),
		written: s.written(table), analyzed: analyzed, columns: map[int]*distribution{},
		basis: sync.OnceValue(func() *basis { return analyzed.basisFor(table.Facts()) }),
	}
	s.tables.Add(keyOf(table), known)
	return known
}

func (k *tableStatistics) hasParts(facts *catalog.Facts) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	if (facts.Version == "" || facts.Version != k.version) && !slices.Equal(facts.Parts, k.parts) {
		return false
	}
	k.version = facts.Version
	return true
}

func (s *Statistics) written(table catalog.Table) time.Time {
	if s.options.Dir != "" {
		if info, err := os.Stat(s.tablePath(table)); err == nil {
			return info.ModTime()
		}
	}
	return time.Time{}
}

// load returns the summary of a table, or nil. If that cannot be read for now, the next statement tries again.
// If the table has lost readers since it was analyzed, its sidecars lose them too.
func (s *Statistics) load(table catalog.Table) *statsfile.File {
	summary, err := s.read(s.tablePath(table), table)
	if err != nil {
		s.tables.Remove(keyOf(table))
	}
	if summary == nil {
		return nil
	}
	if err := s.protect(context.Background(), table); err != nil {
		s.options.Logger.Warn("statistics may be more readable than their table; analyze it as their owner",
			"table", table.Name().String(), "cause", err)
	}
	return summary
}

// HasAnalysis reports whether the planner uses an analysis of a table, which may not be up to date.
func (s *Statistics) HasAnalysis(table catalog.Table) bool {
	known := s.ofTable(table)
	return known != nil && known.basis() != nil
}

// Edition returns a number that changes whenever what is known of a table does, as it does with an analysis.
func (s *Statistics) Edition(table catalog.Table) uint64 {
	if known := s.ofTable(table); known != nil {
		return uint64(known.serial)
	}
	return 0
}
