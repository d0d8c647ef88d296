package engine

import (
	"context"
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"chevron/catalog"
	"chevron/costing"
	"chevron/fault"
	"chevron/logical"
	"chevron/physical"
	"chevron/sqlfront"
	"chevron/types"
)

const (
	// maxPartitions is far more than any cluster has tasks, and bounds the tickets of one answer.
	maxPartitions = 10_000
	// leastPartitionRows keeps a small table from being cut into partitions that cost more to plan than to read.
	leastPartitionRows = 1000
	// A file that was just written cannot be pinned until its version can be trusted.
	settlingPause = 125 * time.Millisecond
	settlingTries = 20
)

// ParsePartitions reads the number of partitions that a client asks for. Zero asks for none.
func ParsePartitions(text string) (int, error) {
	count, err := strconv.Atoi(text)
	if err != nil || count < 0 || count > maxPartitions {
		return 0, fault.New(fault.Invalid,
			"partitions must be a whole number from 0 to %d, not %q", maxPartitions, text)
	}
	return count, nil
}

// Partitions returns the setting of that name, which a protocol passes to [Statement.Split].
func (s *Session) Partitions() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.settings.partitions
}

// Partition is a share of a query's rows, with all that decides them. It survives JSON,
// and any engine over the same lake can plan it. One that a client has held must be authenticated.
type Partition struct {
	SQL        string
	Parameters []types.Value
	// Settings has those that differ from the defaults.
	Settings map[string]string
	Now      time.Time
	// Snapshot is a digest of the versions of the tables.
	Snapshot string
	// Slice is nil for the whole query. With it comes Shape, a digest of the bound plan.
	Slice *tableSlice
	Shape string
}

// Split is a query as partitions, which between them have each of its rows once.
type Split struct {
	Columns    []types.Field
	Partitions []Partition
}

// pinned is a bound query whose tables all have versions that can be trusted.
type pinned struct {
	*outline
	view    *view
	builder *logical.Builder
	plan    *logical.Plan
	// local says that binding took something from the server that another may not have alike.
	local bool
}

// Split shares a query out among up to the given number of partitions: one if it cannot be cut.
// It has no effect, and returns nil for what only this session can run: a command,
// a script, a Substrait plan or a query of temporary objects or variables.
func (s *Statement) Split(ctx context.Context, most int, parameters ...types.Value) (split *Split, _ error) {
	_, err := s.session.observePlanning(ctx, s.text, func(ctx context.Context) (_ *Query, err error) {
		split, err = s.split(ctx, most, parameters)
		return nil, err
	})
	return split, err
}

func (s *Statement) split(ctx context.Context, most int, parameters []types.Value) (_ *Split, err error) {
	defer showPosition(s.text, &err)
	if s.text == "" || s.Columns == nil || len(parameters) != len(s.Parameters) {
		return nil, nil
	}
	whole := Partition{SQL: s.text, Parameters: parameters, Now: time.Now()}
	p, err := s.session.pin(ctx, s.steps[0], &whole)
	if p == nil {
		return nil, err
	}
	whole.Settings = p.view.changedSettings(&p.view.settings)
	whole.Snapshot = p.snapshot()
	cuts, err := p.cuts(ctx, most)
	if err != nil {
		return nil, err
	}
	split := &Split{Columns: resultColumns(p.builder, p.plan)}
	if len(cuts) == 0 {
		split.Partitions = []Partition{whole}
		return split, nil
	}
	whole.Shape = p.shape()
	driver, from := slices.Index(p.scans, p.driver()), int64(0)
	for _, to := range append(cuts, math.MaxInt64) {
		whole.Slice = &tableSlice{driver, from, to}
		from = to
		split.Partitions = append(split.Partitions, whole)
	}
	return split, nil
}

// PlanPartition makes a partition ready to run, or fails if a table has changed since it was made.
// Of the session only the user counts, who must be allowed to see the tables.
func (s *Session) PlanPartition(ctx context.Context, partition Partition) (*Query, error) {
	blank := s.engine.newUnlistedSession(s.currentUser())
	blank.id = s.id // the query counts as one of this session's
	defer blank.Close()
	for name, text := range partition.Settings {
		if err := blank.Set(ctx, name, text); err != nil {
			return nil, err
		}
	}
	return blank.observePlanning(ctx, partition.SQL, func(ctx context.Context) (*Query, error) {
		return blank.planPartition(ctx, &partition)
	})
}

func (s *Session) planPartition(ctx context.Context, partition *Partition) (*Query, error) {
	statement, err := s.parse(ctx, partition.SQL)
	if err != nil {
		return nil, err
	}
	p, err := s.pin(ctx, statement.steps[0], partition)
	switch {
	case err != nil:
		return nil, err
	case p == nil || p.snapshot() != partition.Snapshot:
		return nil, fault.New(fault.Changed,
			"a table has changed since the query was planned, or this server has it at another location; "+
				"run the query again")
	case partition.Slice == nil:
	case p.shape() != partition.Shape:
		return nil, fault.New(fault.Changed,
			"this server reads the query otherwise than the one that split it, which may be of another version; "+
				"run the query again")
	default:
		p.plan.Root = p.restrict(p.builder, *partition.Slice)
	}
	return p.view.optimize(ctx, p.builder, p.plan, nil)
}

// pin binds a statement, or returns nil if it is not a query that could run outside the session.
func (s *Session) pin(ctx context.Context, step step, partition *Partition) (*pinned, error) {
	for tries := 1; ; tries++ {
		p, err := s.bindPortable(ctx, step, partition)
		if p == nil {
			return nil, err
		}
		unsettled := slices.IndexFunc(p.scans, func(scan *logical.Scan) bool {
			return scan.Table.Facts().Parts != nil && scan.Table.Facts().Version == ""
		})
		if unsettled < 0 {
			return p, nil
		}
		if tries == settlingTries && p.view.conceals {
			return nil, fault.New(fault.Changed,
				"a table keeps changing, so no snapshot of it can be shared; run the query again")
		}
		if tries == settlingTries {
			return nil, fault.New(fault.Changed,
				"table %q keeps changing, so no snapshot of it can be shared; "+
					"run the query again", p.scans[unsettled].Table.Name())
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(settlingPause):
		}
	}
}

func (s *Session) bindPortable(ctx context.Context, step step, partition *Partition) (*pinned, error) {
	v := s.newView()
	defer v.close()
	v.now = partition.Now
	env := v.environment(ctx)
	p := &pinned{view: v, builder: env.Builder}
	env.Parameters = partition.Parameters
	env.Setting = func(name string) (types.Value, error) {
		p.local = true
		return v.setting(name)
	}
	command, err := step.Bind(ctx, env)
	query, ok := command.(*sqlfront.Query)
	if err != nil || !ok || len(v.used) > 0 || v.usesSession {
		return nil, err
	}
	p.local = p.local || v.lists
	p.plan = query.Plan
	p.outline = outlineOf(query.Plan.Root)
	return p, nil
}

func (p *pinned) snapshot() string {
	var versions []byte
	for _, scan := range p.scans {
		if facts := scan.Table.Facts(); facts.Version != "" {
			versions = fmt.Appendln(versions, facts.Version, facts.Rows, facts.RowsExact)
		}
	}
	return fmt.Sprintf("%.16x", sha256.Sum256(versions))
}

func (p *pinned) shape() string {
	return fmt.Sprintf("%.16x", sha256.Sum256([]byte(logical.Printer{Builder: p.builder}.Plan(p.root))))
}

// cuts returns the row ids at which to cut the driver. Any would be right; these even out what its filters leave.
func (p *pinned) cuts(ctx context.Context, most int) ([]int64, error) {
	driver := p.driver()
	if driver == nil || p.local || most < 2 {
		return nil, nil
	}
	estimator := costing.New(ctx, p.builder, p.view.statistics)
	optimized, err := p.view.settings.rules.Run(ctx, p.builder, estimator, p.plan, nil)
	if err != nil {
		return nil, err
	}
	filtered := slices.DeleteFunc(outlineOf(optimized.Root).scans, func(scan *logical.Scan) bool {
		return scan.Table != driver.Table
	})
	if len(filtered) != 1 {
		filtered = []*logical.Scan{driver}
	}
	account := p.view.budget.Open("splitting the query")
	defer account.Close()
	ranges := physical.RowRanges(ctx, driver.Table.(catalog.Divisible), filtered[0], account)
	return catalog.Cuts(ranges, most, leastPartitionRows), nil
}
