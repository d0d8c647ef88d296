package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"chevron/catalog"
	"chevron/fault"
	"chevron/logical"
	"chevron/sqlfront"
	"chevron/types"
)

// A file that was just written cannot be pinned until its version can be trusted.
const (
	settlingPause = 125 * time.Millisecond
	settlingTries = 20
)

var errOtherVersion = fault.New(fault.Changed,
	"a table or a view has changed since the query was planned and can no longer be read as it was, "+
		"or this server has it at another location; run the query again")

// Snapshot is the versions of the tables that a query has named, also through views. It survives JSON.
// It may name tables that the user must not see.
type Snapshot struct {
	Tables []tablePin `json:",omitempty"`
	// Barriers has a digest of each view over such tables, with their versions. With it come the digests of the texts
	// of all saved views and macros, by the digests of their names. See [pinned.checkBarriers].
	Barriers    []string          `json:",omitempty"`
	Definitions map[string]string `json:",omitempty"`
}

// Conceals reports whether even the size of the snapshot says something that its user must not learn.
func (s Snapshot) Conceals() bool { return s.Barriers != nil }

type tablePin struct {
	Name catalog.Name
	Pin  pin
}

// pin tells a snapshot of a table from any other. Its digest is empty if nothing can.
type pin struct {
	catalog.Pin
	// IsLasting says that the snapshot can be opened again after the table has changed.
	IsLasting bool `json:",omitempty"`
}

func pinOf(table catalog.Table) pin {
	facts := table.Facts()
	if facts.Pin.Digest != "" {
		return pin{facts.Pin, true}
	}
	return pin{Pin: catalog.Pin{Digest: facts.Version}}
}

// asPinned returns a table, which has just been opened, in the version that the statement is to read.
func (v *view) asPinned(ctx context.Context, present catalog.Table) (catalog.Table, error) {
	name := present.Name()
	at := slices.IndexFunc(v.pins, func(t tablePin) bool { return t.Name == name })
	if at < 0 || v.pins[at].Pin == pinOf(present) {
		return present, nil
	}
	wanted := v.pins[at].Pin
	if !wanted.IsLasting {
		return nil, errOtherVersion
	}
	past, err := v.stored.OpenAt(ctx, name, catalog.Version{Pin: &wanted.Pin})
	isGone := slices.Contains([]fault.Code{fault.NotFound, fault.Invalid, fault.Changed}, fault.CodeOf(err))
	switch {
	case err != nil && !isGone:
		return nil, err
	case err != nil || pinOf(past) != wanted:
		return nil, errOtherVersion
	}
	v.outdated = append(v.outdated, name)
	return past, nil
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

// pinAt is [Session.pin] with the tables of some snapshots as they were then.
func (s *Session) pinAt(ctx context.Context, step step, whole Partition, snapshots []Snapshot) (*pinned, error) {
	var pins []tablePin
	for _, snapshot := range snapshots {
		for _, table := range snapshot.Tables {
			isOther := func(t tablePin) bool { return t.Name == table.Name && t != table }
			if slices.ContainsFunc(pins, isOther) {
				return nil, fault.New(fault.Invalid,
					"two of the snapshots have different versions of one table; read each in a query of its own")
			}
		}
		pins = append(pins, snapshot.Tables...)
	}
	whole.Snapshot.Tables = pins
	p, err := s.pin(ctx, step, whole)
	if p == nil {
		return nil, err
	}
	if err := p.checkBarriers(snapshots); err != nil {
		return nil, err
	}
	return p, nil
}

// pin binds a statement, or returns nil if it is not a query that could run outside the session.
func (s *Session) pin(ctx context.Context, step step, partition Partition) (*pinned, error) {
	for tries := 1; ; tries++ {
		p, err := s.bindPortable(ctx, step, partition)
		if p == nil {
			return nil, err
		}
		unsettled := slices.IndexFunc(p.scans, func(scan *logical.Scan) bool {
			return scan.Table.Facts().Parts != nil && pinOf(scan.Table).Digest == ""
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

// newPinnedView returns a view with the time and the tables of a partition, which must be closed.
func (s *Session) newPinnedView(partition Partition) *view {
	v := s.newView()
	v.now, v.pins = partition.Now, partition.Snapshot.Tables
	return v
}

func (s *Session) bindPortable(ctx context.Context, step step, partition Partition) (*pinned, error) {
	v := s.newPinnedView(partition)
	defer v.close()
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
	p.outline = outlineOf(query.Plan.Root, false)
	return p, nil
}

func (p *pinned) snapshot() (s Snapshot) {
	for _, scan := range p.scans {
		// A table that is read by its path, or AT a version, is not among those that were resolved.
		table := p.view.resolved[scan.Table.Name()].Table
		if table == nil {
			continue
		}
		named := tablePin{table.Name(), pinOf(table)}
		if named.Pin.Digest != "" && !slices.Contains(s.Tables, named) {
			s.Tables = append(s.Tables, named)
		}
	}
	for _, barrier := range p.barriers() {
		s.Barriers = append(s.Barriers, barrierDigest(barrier))
	}
	if s.Conceals() {
		s.Definitions = p.definitionDigests()
	}
	return s
}

// versions is [Partition.Versions].
func (p *pinned) versions() string {
	return digestOf(appendVersions(fmt.Append(nil, p.definitionDigests()), p.scans))
}

func (p *pinned) definitionDigests() map[string]string {
	digests := map[string]string{}
	for _, definition := range p.view.definitions {
		if definition != nil {
			digests[digestOf(fmt.Appendln(nil, definition.Kind, definition.Name))] = digestOf([]byte(definition.Text))
		}
	}
	return digests
}

// appendVersions adds the counts of rows too, since those decide how a table is dealt out and may be guesses.
func appendVersions(description []byte, scans []*logical.Scan) []byte {
	for _, scan := range scans {
		if facts, digest := scan.Table.Facts(), pinOf(scan.Table).Digest; digest != "" {
			description = fmt.Appendln(description, digest, facts.Rows, facts.RowsExact)
		}
	}
	return description
}

// barriers returns the outermost ones.
func (p *pinned) barriers() (barriers []*logical.Barrier) {
	if p.view.conceals {
		logical.MapBarriers(p.root, func(barrier *logical.Barrier) logical.Node {
			barriers = append(barriers, barrier)
			return barrier
		})
	}
	return barriers
}

func barrierDigest(barrier *logical.Barrier) string {
	return digestOf(appendVersions(fmt.Appendln(nil, barrier.View), scansIn(barrier)))
}

// checkBarriers lets a view over hidden tables read a past version only as part of a state that the user was once
// given whole. Otherwise an old snapshot of a table of rights would open the rows that others have gained since.
func (p *pinned) checkBarriers(given []Snapshot) error {
	isOutdated := func(scan *logical.Scan) bool { return slices.Contains(p.view.outdated, scan.Table.Name()) }
	for _, barrier := range p.barriers() {
		digest := barrierDigest(barrier)
		hasState := func(s Snapshot) bool { return slices.Contains(s.Barriers, digest) && p.hasDefinitionsOf(s) }
		if slices.ContainsFunc(scansIn(barrier), isOutdated) && !slices.ContainsFunc(given, hasState) {
			return errOtherVersion
		}
	}
	return nil
}

// hasDefinitionsOf reports whether no view or macro that a snapshot has in common with the query has changed.
func (p *pinned) hasDefinitionsOf(s Snapshot) bool {
	for name, now := range p.definitionDigests() {
		if then, found := s.Definitions[name]; found && then != now {
			return false
		}
	}
	return true
}
