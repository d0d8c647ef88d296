package physical

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"time"

	"chevron/fault"
	"chevron/internal/check"
	"chevron/internal/slice"
	"chevron/logical"
	"chevron/physical/exec"
)

// Replanner plans the rest of a running query again. It serves one run.
//
// Rows move only once a pipeline's source starts, and that is after all build sides and shared subplans on its way
// are finished. So when one of those has just been collected, no row has reached any operator above it. All that
// the query has done so far is in the rows that it and the operators above it hold:
//
//	join 1                      holds A, and waits for its probe side
//	│└A
//	join 2                      has just collected B: a checkpoint
//	│└B
//	C                           has not started
//
// If B is far from its estimate, the replanner is asked for a plan that reads A and B where they are. If it has one,
// the operators return at once, their rows are kept, and the new plan runs into the same sink.
//
// A union is the exception, since its first branch has passed rows on before the second starts. So each branch is
// a part of the plan that is replaced by itself. A recursion has no checkpoints.
type Replanner interface {
	Replan(ctx context.Context, progress *Progress) (*Revision, error)
}

// Progress is how far a part of a plan has come.
type Progress struct {
	Root   logical.Node
	Output []logical.ColumnID
	// Finished has the results that are held, in the order in which they were made. None is below another.
	Finished []Finished
	// Overrun, if not nil, is being collected and is on course for OverrunRows. A new plan must compute it again.
	Overrun     logical.Node
	OverrunRows float64
	// Workers is how many would go on with the query if it were not being planned.
	Workers int
}

// Finished is the collected rows of a build side or of a shared subplan.
type Finished struct {
	// Node made the rows for Holder, which is a join or a With.
	Node, Holder logical.Node
	// Exprs has what was collected of each row.
	Exprs []logical.Expr
	Rows  int
	// Indexed says that the holder has also done its own work on them, which a new plan would have to repeat.
	Indexed bool
}

// Revision is the answer of a [Replanner].
type Revision struct {
	// Root is the new plan, or nil if the old one is to go on. Estimate is for the nodes of whichever that is.
	Root     logical.Node
	Estimate func(logical.Node) float64
	Builder  *logical.Builder
	// Kept says how the new plan names each of [Progress.Finished].
	Kept []Kept
}

// Kept is finished rows as a [logical.Ref] finds them. Columns has an id for each of [Finished.Exprs].
type Kept struct {
	ID      logical.SharedID
	Columns []logical.ColumnID
}

// errReplanned ends the operators of a part that has a new plan. The part takes it back.
var errReplanned = errors.New("planned again")

// part is a whole plan or a branch of a union, as far as it is lowered.
type part struct {
	root   logical.Node
	output []logical.ColumnID
	stream
	// lowerer has what a new plan needs to know of the nodes around the part.
	lowerer *lowerer
	// sourceRows counts the rows of the tables and shared subplans that it reads, and checkpoints its own.
	sourceRows  float64
	checkpoints int
	// builtFrom has the rows of each source whose pipeline ends in a build side.
	builtFrom map[logical.Node]float64
}

// part returns a stream of some columns of n, which may be replaced while it runs.
func (l *lowerer) part(n logical.Node, output []logical.ColumnID) stream {
	p := l.newPart(n, output)
	if p.checkpoints == 0 {
		return p.stream
	}
	return stream{p, p.columns, p.profile}
}

func (l *lowerer) newPart(n logical.Node, output []logical.ColumnID) *part {
	outer := l.current
	p := &part{root: n, output: output, lowerer: l, builtFrom: map[logical.Node]float64{}}
	l.current = p
	p.stream = l.feed(n, &projectionList{exprs: l.refs(output)})
	l.current = outer
	if outer != nil {
		outer.sourceRows += p.sourceRows
	}
	return p
}

// replanning is the state of one run of a plan that may be replaced.
type replanning struct {
	// Either replanner is asked and course records its plans, or it is nil and course is that of an earlier run.
	replanner Replanner
	course    course
	// current is that of the innermost part that is running.
	current *attempt
	// asked counts the calls of the replanner.
	asked int
}

type replanningKey struct{}

func (r *replanning) follows() bool { return r.replanner == nil }

// replanningOf returns nil for a query that runs as it was planned.
func replanningOf(q *exec.Query) *replanning {
	r, _ := q.Context.Value(replanningKey{}).(*replanning)
	return r
}

// attempt is one run of a part, by however many plans.
type attempt struct {
	*replanning
	// part is the plan that is running, and next the one that is to take its place.
	part, next *part
	// estimate, if not nil, supersedes the estimates that the part was lowered with.
	estimate func(logical.Node) float64
	// held has the checkpoints that operators have passed and not yet left, the outermost first.
	held []*held
	// releases frees each result that was kept from an earlier plan.
	releases map[logical.SharedID]func()
	// discards counts the overruns that were given up.
	discards int
	// surprise, if not nil, tells of a result that was far from its estimate since the replanner was asked: the last
	// that was larger, or else the first.
	surprise *exec.Revised
}

func (p *part) Run(q *exec.Query, out exec.Sink) error {
	r := replanningOf(q)
	if r == nil {
		return p.operator.Run(q, out)
	}
	a, outer := &attempt{replanning: r, part: p}, r.current
	r.current = a
	defer func() {
		r.current = outer
		for id := range a.releases {
			a.release(q, id)
		}
	}()
	for {
		if err := a.part.operator.Run(q, out); !errors.Is(err, errReplanned) {
			return err
		}
		a.part, a.next, a.estimate = a.next, nil, nil
	}
}

// keep takes over rows from an operator that is about to free them.
func (a *attempt) keep(q *exec.Query, id logical.SharedID, rows exec.Rows) {
	if a.releases == nil {
		a.releases = map[logical.SharedID]func(){}
	}
	q.Shared[id] = rows
	a.releases[id] = rows.Retain()
}

func (a *attempt) release(q *exec.Query, id logical.SharedID) {
	if release := a.releases[id]; release != nil {
		delete(a.releases, id)
		delete(q.Shared, id)
		release()
	}
}

// releasing returns the one reader of a kept build side, which frees the rows once it has passed them all on.
func releasing(id logical.SharedID, reader exec.Operator) exec.Operator {
	return exec.OperatorFunc(func(q *exec.Query, out exec.Sink) error {
		err := reader.Run(q, out)
		if err == nil {
			replanningOf(q).current.release(q, id)
		}
		return err
	})
}

// progress describes the part for the replanner.
func (a *attempt) progress(q *exec.Query) *Progress {
	finished := slice.Map(a.held, func(h *held) Finished { return h.Finished })
	return &Progress{Root: a.part.root, Output: a.part.output, Finished: finished, Workers: q.Workers()}
}

// take makes a turn's plan the next, and returns errReplanned.
func (a *attempt) take(t turn) error {
	check.That(len(t.kept) == len(a.held), "a plan reads %d results, and %d are held", len(t.kept), len(a.held))
	a.next = t.next
	for i, id := range t.kept {
		a.held[i].keptAs = id
	}
	return errReplanned
}

// replan asks for a new plan, and returns errReplanned if there is one. cause says why.
func (a *attempt) replan(q *exec.Query, at occasion, progress *Progress, cause exec.Revised) error {
	start := time.Now()
	a.asked++
	a.surprise = nil
	t, err := a.ask(q, progress)
	if err != nil && !check.Enabled && q.Context.Err() == nil {
		// The running plan still gives the answer.
		slog.Warn("a query could not be planned again, and goes on as it is", "error", err)
		a.asked = maxAsked
		return nil
	}
	if err != nil || t.next == nil {
		return err
	}
	// Profiles are shared by the runs of a plan, but one that is timed has a single run.
	if q.Timed {
		cause.Profile, cause.Time = t.next.profile, time.Since(start)
		a.part.profile.Revised = &cause
	} else {
		// Nobody will ask for its estimates, and the course would keep all that they were made from.
		t.next.lowerer.estimate = nil
	}
	a.course[at] = t
	return a.take(t)
}

// ask returns the replanner's plan, lowered. The turn is empty if the old plan is to go on.
func (a *attempt) ask(q *exec.Query, progress *Progress) (t turn, err error) {
	defer fault.Recover(&err)
	revision, err := a.replanner.Replan(q.Context, progress)
	if err != nil {
		return t, err
	}
	if revision.Root == nil {
		a.estimate = revision.Estimate
		return t, nil
	}
	l, old := newLowerer(revision.Builder, revision.Root, revision.Estimate), a.part.lowerer
	defer l.Watch(q.Context)()
	l.ranges, l.shared = maps.Clone(old.ranges), maps.Clone(old.shared)
	l.kept = map[logical.SharedID]*exec.Profile{}
	maps.Copy(l.kept, old.kept)
	for i, kept := range revision.Kept {
		l.shared[kept.ID] = kept.Columns
		l.kept[kept.ID] = a.held[i].profile
		t.kept = append(t.kept, kept.ID)
	}
	t.next = l.newPart(revision.Root, a.part.output)
	return t, l.err
}
