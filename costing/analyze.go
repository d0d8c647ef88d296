package costing

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"chevron/catalog"
	"chevron/fault"
	"chevron/internal/slice"
	"chevron/statsfile"
	"chevron/types"
	"chevron/vector"
)

const (
	// keyCandidates is how many integer columns have their pairs counted without being declared. Six make 15 pairs.
	keyCandidates = 6
	// MaxDeclaredGroups is how many groups of columns may be declared for one table. Each adds a sketch to a sidecar.
	MaxDeclaredGroups = 32
)

// AnalyzeOptions configures [Statistics.Analyze].
type AnalyzeOptions struct {
	// Declare, if not nil, has the positions of columns whose combinations are to be counted from now on.
	Declare []int
	// Progress, if not nil, is told of each further number of rows that is dealt with. Calls may overlap.
	Progress func(rows int64)
}

// Analysis says what an analysis did.
type Analysis struct {
	Rows int64
	// Parts counts the table's parts, and PartsRead those that had no sidecar yet.
	Parts, PartsRead int
}

// Analyze brings a table's sidecars up to date, reading only the parts that have none.
// It does nothing for a table without parts.
func (s *Statistics) Analyze(ctx context.Context, table catalog.Table, options AnalyzeOptions) (Analysis, error) {
	parts := table.Facts().Parts
	done := Analysis{Rows: table.Facts().Rows, Parts: len(parts)}
	if parts == nil {
		return done, nil
	}
	select {
	case s.analyzing <- struct{}{}:
		defer func() { <-s.analyzing }()
	case <-ctx.Done():
		return done, context.Cause(ctx)
	}
	if options.Progress == nil {
		options.Progress = func(int64) {}
	}
	if err := s.protect(ctx, table); err != nil {
		return done, err
	}
	previous, err := s.read(s.tablePath(table), table)
	if err != nil {
		return done, err
	}
	if known := s.ofTable(table); s.options.Dir == "" {
		previous = known.analyzed.file()
	}
	kept, err := s.groupsToKeep(table, previous)
	if err != nil {
		return done, err
	}
	groups, err := withDeclared(table, kept, options.Declare)
	if err != nil {
		return done, err
	}
	surveys, err := s.survey(ctx, table, previous)
	if err != nil {
		return done, err
	}
	if previous != nil && previous.Covers == coverage(parts...) && sameGroups(previous.Groups, groups, true) &&
		!previous.MayBeDistorted() && maps.EqualFunc(previous.Surveys, surveys, slices.Equal) {
		options.Progress(done.Rows)
		done.Rows = previous.Rows
		return done, nil
	}

	stride := strideFor(done.Rows, len(table.Columns()))
	a := &analysis{
		Statistics: s, table: table, progress: options.Progress, merged: statsfile.New(table.Columns(), groups, stride),
	}
	if previous != nil {
		a.merged.AnchorAt(previous.Anchor)
	} else {
		a.merged.AnchorAt(s.findAnchor(ctx, table))
	}
	if err := a.run(ctx); err != nil {
		return done, err
	}
	if a.merged.IsDistorted(a.expectedSample) {
		// The parts are read again without an anchor, and later analyses keep to that.
		a.merged, a.partsRead = statsfile.New(table.Columns(), groups, stride), 0
		a.progress = func(int64) {}
		if err := a.run(ctx); err != nil {
			return done, err
		}
	}
	done.Rows, done.PartsRead = a.merged.Rows, a.partsRead // the table may only have guessed its rows
	a.merged.Covers = coverage(parts...)
	a.merged.Surveys = surveys
	a.merged.Finish()
	if err := errors.Join(s.write(a.merged, s.tablePath(table)), s.removeOthers(table)); err != nil {
		return done, err
	}
	return done, s.adopt(table, a.merged)
}

// adopt makes an analysis the one that is used, also where there is no folder to read it from.
func (s *Statistics) adopt(table catalog.Table, summary *statsfile.Summary) error {
	data, err := summary.Encode()
	if err != nil {
		return err
	}
	file, err := statsfile.Decode(data, table.Columns())
	s.learn(table, newLastAnalysis(func() *statsfile.File { return file }))
	return err
}

// groupsToKeep returns the groups of columns of the last analysis, so that the parts' sidecars stay good.
// If the table's columns have changed since, declarations carry over by name wherever their columns remain.
func (s *Statistics) groupsToKeep(table catalog.Table, previous *statsfile.File) ([]*statsfile.Group, error) {
	if previous != nil {
		return slices.Clone(previous.Groups), nil
	}
	groups := candidateKeys(table)
	if s.options.Dir == "" {
		return groups, nil
	}
	// A damaged sidecar declares nothing, and has been logged already.
	declared, err := statsfile.ReadDeclared(s.tablePath(table))
	if fault.OutOfDescriptors(err) {
		return nil, err
	}
	for _, names := range declared {
		columns := slice.Map(names, func(name string) int {
			hasName := func(f types.Field) bool { return strings.EqualFold(f.Name, name) }
			return slices.IndexFunc(table.Columns(), hasName)
		})
		if slices.Contains(columns, -1) {
			continue
		}
		if more, err := withDeclared(table, groups, columns); err == nil { // unless a column has become nested
			groups = more
		}
	}
	return groups, nil
}

// withDeclared returns groups with one more that is declared, unless declare is nil.
func withDeclared(table catalog.Table, groups []*statsfile.Group, declare []int) ([]*statsfile.Group, error) {
	if declare == nil {
		return groups, nil
	}
	declare = slices.Compact(slices.Sorted(slices.Values(declare)))
	if len(declare) < 2 {
		return nil, fault.New(fault.Invalid,
			"statistics need two or more different columns; each one alone has them already")
	}
	for _, index := range declare {
		if column := table.Columns()[index]; column.Type.IsNested() {
			return nil, fault.New(fault.Unsupported,
				"statistics on column %q of the nested type %s are not supported", column.Name, column.Type)
		}
	}
	group := &statsfile.Group{Declared: true, Columns: declare}
	hasSameColumns := func(g *statsfile.Group) bool { return slices.Equal(g.Columns, declare) }
	if at := slices.IndexFunc(groups, hasSameColumns); at >= 0 {
		groups[at] = group
		return groups, nil
	}
	declared := slice.Filter(groups, func(g *statsfile.Group) bool { return g.Declared })
	if len(declared) >= MaxDeclaredGroups {
		return nil, fault.New(fault.Exhausted,
			"table %q has %d declared statistics, which is the limit; delete its sidecars to start again",
			table.Name(), len(declared))
	}
	return append(groups, group), nil
}

// keyColumns returns the integer columns with the widest ranges, since keys are mostly made of those.
func keyColumns(table catalog.Table) (columns []int) {
	for i, column := range table.Columns() {
		if column.Type.IsInteger() {
			columns = append(columns, i)
		}
	}
	slices.SortStableFunc(columns, func(a, b int) int {
		return cmp.Compare(fromFacts(table, b).distinct, fromFacts(table, a).distinct)
	})
	return slices.Sorted(slices.Values(columns[:min(len(columns), keyCandidates)]))
}

// findAnchor returns the first key column in which each value has only a few rows, or -1. Rows are sampled by a hash
// of that column, so that two tables which share the key sample the rows that join.
func (s *Statistics) findAnchor(ctx context.Context, table catalog.Table) int {
	// All rows of a value are sampled together, so a value with many rows would distort the sample.
	// maxRepeats bounds their mean, and maxCommonRepeats how often the commonest value is in a sample.
	const maxRepeats, maxCommonRepeats = 5, 20
	known := s.ofTable(table)
	least := float64(table.Facts().Rows) / maxRepeats
	for _, index := range keyColumns(table) {
		if fromFacts(table, index).distinct < least {
			continue
		}
		d := s.column(ctx, known, table, index)
		if !d.hasSample() || d.nulls != 0 || d.distinct < least {
			continue
		}
		if len(d.Common) == 0 || d.Common[0].Count <= maxCommonRepeats {
			return index
		}
	}
	return -1
}

// candidateKeys returns each pair of the key columns, any of which may be a composite key.
func candidateKeys(table catalog.Table) (groups []*statsfile.Group) {
	columns := keyColumns(table)
	for i, first := range columns {
		for _, second := range columns[i+1:] {
			groups = append(groups, &statsfile.Group{Columns: []int{first, second}})
		}
	}
	return groups
}

func sameGroups(a, b []*statsfile.Group, declaredAlike bool) bool {
	return slices.EqualFunc(a, b, func(a, b *statsfile.Group) bool {
		return slices.Equal(a.Columns, b.Columns) && (!declaredAlike || a.Declared == b.Declared)
	})
}

// analysis merges the summary of each part into the table's as soon as it is there, so few are in memory at once.
type analysis struct {
	*Statistics
	table    catalog.Table
	progress func(int64)

	mu        sync.Mutex
	merged    *statsfile.Summary
	partsRead int
	// expectedSample is how many rows the merged sample should have.
	expectedSample float64
}

func (a *analysis) run(ctx context.Context) error {
	cores := make(chan struct{}, runtime.GOMAXPROCS(0))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(cap(cores))
	for i, part := range a.table.Facts().Parts {
		group.Go(func() (err error) {
			defer fault.Recover(&err)
			if err := ctx.Err(); err != nil {
				return err
			}
			summary := a.stored(part)
			reused := summary != nil
			if reused {
				a.progress(part.Rows)
			} else {
				summary, err = a.readPart(ctx, i, cores)
				if err != nil {
					return err
				}
			}
			a.mu.Lock()
			defer a.mu.Unlock()
			a.partsRead += vector.Bit(!reused)
			a.expectedSample += float64(summary.Rows) / float64(max(summary.Stride, a.merged.Stride))
			return a.merged.Merge(summary, xxh3.HashString(part.Path))
		})
	}
	return group.Wait()
}

// stored returns the summary in a part's sidecar, or nil if there is none that can be merged.
func (a *analysis) stored(part catalog.Part) *statsfile.Summary {
	file, _ := a.read(a.partPath(a.table, part), a.table) // without its sidecar the part is read again
	// A sample that was drawn when the table was far larger is too thin now.
	if file == nil || file.Covers != coverage(part) || !sameGroups(file.Groups, a.merged.Groups, false) ||
		file.Anchor != a.merged.AnchorIndex() || file.Stride > 2*a.merged.Stride {
		return nil
	}
	summary, _ := file.Summary() // a damaged one is replaced
	return summary
}

// readPart summarises a part and writes its sidecar. Each of its morsels takes one of the cores.
func (a *analysis) readPart(ctx context.Context, position int, cores chan struct{}) (*statsfile.Summary, error) {
	account := a.options.Budget.Open("the analysis of " + a.table.Name().String())
	defer account.Close()
	request := &catalog.ScanRequest{
		Parts: []int{position}, Transient: true, BatchSize: vector.DefaultSize, Account: account,
	}
	for i, column := range a.table.Columns() {
		if !column.Type.IsNested() {
			request.Columns = append(request.Columns, catalog.Column{Index: i})
			request.Emit++
		}
	}
	scan, err := a.table.Scan(ctx, request)
	if err != nil {
		return nil, err
	}
	part := a.table.Facts().Parts[position]
	summary := a.merged.Blank()
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	for morsel := range scan.Morsels() {
		cores <- struct{}{}
		group.Go(func() error {
			defer func() { <-cores }()
			piece := a.merged.Blank()
			seed := xxh3.HashString(part.Path) + uint64(morsel)
			if err := collect(ctx, scan, morsel, piece, seed, math.MaxInt64); err != nil {
				return err
			}
			a.progress(piece.Rows)
			mu.Lock()
			defer mu.Unlock()
			return summary.Merge(piece, 0)
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	summary.Covers = coverage(part)
	return summary, a.write(summary, a.partPath(a.table, part))
}
