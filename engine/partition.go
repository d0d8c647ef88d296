package engine

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"time"

	"chevron/catalog"
	"chevron/fault"
	"chevron/logical"
	"chevron/types"
)

// A query is split in four steps, each with a file:
//
//	partition_snapshot.go  binds it, and pins the versions of its tables
//	partition_outline.go   finds the table to cut, if the plan allows any
//	partition_choice.go    decides by cost into how many shares, and where
//	partition_estimate.go  describes the result

// MaxPartitions is far more than any cluster has tasks, and bounds the tickets of one answer.
const MaxPartitions = 10_000

// ParsePartitions reads the number of partitions that a client asks for. Zero asks for none.
func ParsePartitions(text string) (int, error) {
	count, err := strconv.Atoi(text)
	if err != nil || count < 0 || count > MaxPartitions {
		return 0, fault.New(fault.Invalid,
			"partitions must be a whole number from 0 to %d, not %q", MaxPartitions, text)
	}
	return count, nil
}

// Partitions returns the setting of that name, which a protocol passes to [Statement.Split].
func (s *Session) Partitions() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.settings.partitions
}

// SplitOptions says how a caller wants to read a query.
type SplitOptions struct {
	// Most is the most partitions.
	Most int
	// Replicas, if not zero, is the number of engines that will read them.
	Replicas int
	// Merges says that the caller merges what each partition makes of the topmost aggregate or limit.
	Merges bool
	// Snapshots has those of earlier splits, whose tables are to be read as they were then.
	Snapshots []Snapshot
	// Describes asks for [Split.Statistics].
	Describes bool
}

// Split is a query as partitions, which between them have each of its rows once.
type Split struct {
	Columns    []types.Field
	Partitions []Partition
	// IsPartial says that the partitions have partial results instead, for the caller to merge.
	IsPartial bool
	// Rows and Bytes estimate what all partitions return together.
	Rows, Bytes int64
	// Statistics is nil, or has an entry for each column.
	Statistics []ColumnStatistics
}

// Partition is a share of a query's rows, with all that decides them. It survives JSON, and any engine over the same
// lake can plan it. One that a client has held must be authenticated, and its snapshot kept from the client's sight.
type Partition struct {
	SQL        string
	Parameters []types.Value
	// Settings has those that differ from the defaults.
	Settings map[string]string
	Now      time.Time
	Snapshot Snapshot
	// Versions is a digest of the versions of all tables, also of those that are read by path, and of the definitions.
	Versions string
	// Replica is the one that is likely to have the rows in its cache.
	Replica int `json:"-"`
	// Cut is nil for the whole query.
	Cut *cut
}

// cut is a share of one of the scans of an outline.
type cut struct {
	Scan  int
	Share catalog.Share
	// Shape is a digest of the bound plan.
	Shape string
}

// Split is [Statement.Split] for a text without parameters, and binds it only once.
func (s *Session) Split(ctx context.Context, sql string, options SplitOptions) (split *Split, _ error) {
	_, err := s.observePlanning(ctx, sql, func(ctx context.Context) (_ *Query, err error) {
		defer showPosition(sql, &err)
		statement, err := s.parse(ctx, sql)
		if err == nil {
			split, err = statement.split(ctx, options, nil)
		}
		return nil, err
	})
	return split, err
}

// Split shares a query out among partitions: one if it cannot be cut, or if that would not pay. It has no effect,
// and returns nil for what only this session can run: a command, a script, a Substrait plan, a query of temporary
// objects or variables, or one in a transaction that has written.
func (s *Statement) Split(
	ctx context.Context, options SplitOptions, parameters ...types.Value,
) (split *Split, _ error) {
	_, err := s.session.observePlanning(ctx, s.text, func(ctx context.Context) (_ *Query, err error) {
		defer showPosition(s.text, &err)
		split, err = s.split(ctx, options, parameters)
		return nil, err
	})
	return split, err
}

func (s *Statement) split(ctx context.Context, options SplitOptions, parameters []types.Value) (*Split, error) {
	isOneText := s.text != "" && s.text != substraitText && len(s.steps) == 1
	if !isOneText || len(parameters) != len(s.steps[0].Parameters) || s.session.hasWritten() {
		return nil, nil
	}
	whole := Partition{SQL: s.text, Parameters: parameters, Now: time.Now()}
	p, err := s.session.pinAt(ctx, s.steps[0], whole, options.Snapshots)
	if p == nil {
		return nil, err
	}
	p.outline = outlineOf(p.plan.Root, options.Merges)
	whole.Settings = p.view.changedSettings(&p.view.settings)
	whole.Snapshot, whole.Versions = p.snapshot(), p.versions()
	chosen, err := p.choose(ctx, options)
	if err != nil {
		return nil, p.view.withoutPlan(err)
	}
	split := &Split{Columns: resultColumns(p.builder, p.plan), IsPartial: p.merged != nil && chosen.shares != nil}
	p.describe(split, chosen, options.Describes)
	if chosen.shares == nil {
		whole.Replica = p.replica(options.Replicas)
		split.Partitions = []Partition{whole}
		return split, nil
	}
	driver, shape := slices.Index(p.scans, p.driver()), p.shape()
	for _, share := range chosen.shares {
		whole.Cut, whole.Replica = &cut{driver, share, shape}, share.Replica
		split.Partitions = append(split.Partitions, whole)
	}
	return split, nil
}

func (s *Session) hasWritten() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.changes != nil && s.changes.HasChanges()
}

// PlanPartition makes a partition ready to run, or fails if a table can no longer be read as it was.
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
		return blank.planOrReusePartition(ctx, partition)
	})
}

func (s *Session) planOrReusePartition(ctx context.Context, partition Partition) (*Query, error) {
	v := s.newPinnedView(partition)
	defer v.close()
	key := v.planKey(partition.SQL)
	described, err := json.Marshal([]any{partition.Versions, partition.Cut, partition.Parameters})
	if err != nil {
		return nil, err
	}
	key.partition = string(described)
	if query := v.reuse(ctx, key); query != nil {
		return query, nil
	}
	p, err := s.bindPartition(ctx, partition)
	if err != nil {
		return nil, err
	}
	query, err := p.view.optimize(ctx, p.builder, p.plan, nil)
	if err == nil {
		p.view.keep(key, query)
	}
	return query, err
}

// bindPartition returns the plan of a partition's own rows.
func (s *Session) bindPartition(ctx context.Context, partition Partition) (*pinned, error) {
	statement, err := s.parse(ctx, partition.SQL)
	if err != nil {
		return nil, err
	}
	p, err := s.pin(ctx, statement.steps[0], partition)
	switch {
	case p == nil || p.versions() != partition.Versions:
		return nil, cmp.Or(err, errOtherVersion)
	case partition.Cut == nil:
		return p, nil
	case p.shape() != partition.Cut.Shape:
		return nil, fault.New(fault.Changed,
			"this server reads the query otherwise than the one that split it, which may be of another version; "+
				"run the query again")
	}
	p.plan = withShare(p.plan, p.scans[partition.Cut.Scan], partition.Cut.Share)
	p.view.ignoresViews = true // their stored rows cannot be told apart by share
	return p, nil
}

func (p *pinned) shape() string {
	return digestOf([]byte(logical.Printer{Builder: p.builder}.Plan(p.root)))
}

func digestOf(description []byte) string { return fmt.Sprintf("%.16x", sha256.Sum256(description)) }
