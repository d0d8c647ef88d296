package physical

import (
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"chevron/internal/threshold"
	"chevron/logical"
	"chevron/physical/exec"
	"chevron/physical/join"
	"chevron/vector"
)

// When a [Replanner] is asked. With thresholds shrunk, it is at every checkpoint.
const (
	// farOff is the factor by which rows must miss their estimate. Lesser errors seldom change a plan.
	farOff = 3
	// Where both numbers are under one in selectiveShare of the rows that were read, the plan was made for a tiny
	// result and has got one. It takes a factor of veryFarOff to matter then.
	selectiveShare, veryFarOff = 100, 30
	// minRowsLeft is how many rows must still be read, for each join of the part and each worker. Planning a join
	// takes one core about as long as scanning so many, and meanwhile the others wait.
	minRowsLeft = 50_000
	// maxAsked bounds the time that a query spends on planning again, and maxDiscards the work that a part throws away.
	maxAsked, maxDiscards = 16, 3
	// minOverrunRows is how many rows must have been collected to ask before their end. Fewer take less time than that.
	minOverrunRows = 1 << 15
)

// checkpoint is where the rows of a build side or a shared subplan are collected.
type checkpoint struct {
	node, holder logical.Node
	exprs        []logical.Expr
	profile      *exec.Profile
	expected     float64
	// sourceRows is the node's share of [part.sourceRows].
	sourceRows float64
	// next is the source of the pipeline that runs after it.
	next logical.Node
}

// held is a checkpoint that a run has passed.
type held struct {
	*checkpoint
	Finished
	spilled bool
	// keptAs is not zero once a new plan reads the rows.
	keptAs logical.SharedID
}

// collected returns the stream of an input whose rows a join or a With collects, and what the holder is to call once
// it has them. That may be nil.
func (l *lowerer) collected(holder, n logical.Node, wanted *projectionList) (stream, join.Checkpoint) {
	before := l.current.sourceRows
	input := l.feed(n, wanted)
	if l.repeats {
		return input, nil
	}
	l.current.checkpoints++
	c := &checkpoint{
		node: n, holder: holder, exprs: wanted.exprs, profile: input.profile,
		expected: l.estimate(n), sourceRows: l.current.sourceRows - before,
		next: firstSource(logical.StreamedInput(holder)),
	}
	if _, isJoin := holder.(*logical.Join); isJoin {
		l.noteBuiltFrom(n)
	}
	if canRestart(n) && !isKept(n) {
		input.operator = &watching{c, input.operator}
	}
	return input, c.pass
}

// firstSource returns the node that the first pipeline of n reads. A union stands for all its branches.
func firstSource(n logical.Node) logical.Node {
	switch n := n.(type) {
	case *logical.Join:
		_, build := n.Sides()
		return firstSource(build)
	case *logical.With:
		return firstSource(n.Definition)
	case *logical.Union:
		return n
	}
	if inputs := n.Inputs(); len(inputs) > 0 {
		return firstSource(inputs[0])
	}
	return n
}

// noteBuiltFrom records the source of the last pipeline of a build side in [part.builtFrom].
func (l *lowerer) noteBuiltFrom(n logical.Node) {
	switch n := n.(type) {
	case *logical.Filter, *logical.Project, *logical.Unnest, *logical.Join, *logical.With:
		l.noteBuiltFrom(logical.StreamedInput(n))
	case *logical.Scan:
		l.current.builtFrom[n] = float64(rowsScanned(n))
	case *logical.Ref:
		l.current.builtFrom[n] = l.estimate(n)
	case *logical.Union:
		l.current.builtFrom[n] = math.Inf(1)
	}
}

// isKept reports whether n only reads rows whose number the plan was made for.
func isKept(n logical.Node) bool {
	ref, ok := n.(*logical.Ref)
	return ok && ref.Kept
}

// pass implements [join.Checkpoint].
func (c *checkpoint) pass(q *exec.Query, rows *exec.Rows) (leave func(), err error) {
	r := replanningOf(q)
	if r == nil {
		return func() {}, nil
	}
	a := r.current
	h := &held{checkpoint: c, spilled: rows.Spilled()}
	h.Finished = Finished{Node: c.node, Holder: c.holder, Exprs: c.exprs, Rows: rows.Len()}
	a.held = append(a.held, h)
	err = a.reconsider(q, h)
	h.Indexed = !h.spilled
	return func() {
		a.held = a.held[:len(a.held)-1]
		if h.keptAs != 0 {
			a.keep(q, h.keptAs, *rows)
		}
	}, err
}

// reconsider returns errReplanned if the rows that have just been collected are reason for another plan.
func (a *attempt) reconsider(q *exec.Query, h *held) error {
	at := occasion{checkpoint: h.checkpoint}
	if t, isKnown := a.course[at]; isKnown {
		return a.take(t)
	}
	if a.follows() || a.asked >= maxAsked {
		return nil
	}
	actual, expected := max(float64(h.Rows), 1), max(a.expected(h.checkpoint), 1)
	larger, smaller := max(actual, expected), min(actual, expected)
	isFar := larger > veryFarOff*smaller || larger > farOff*smaller && larger*selectiveShare >= h.sourceRows
	isShrunk := q.Thresholds == threshold.Shrunk
	if (isFar || isShrunk) && !isKept(h.node) && (a.surprise == nil || actual > expected) {
		a.surprise = &exec.Revised{Cause: h.profile, Rows: int64(h.Rows), Expected: expected}
	}
	if a.surprise != nil && (isShrunk || a.mayAvoidLargeBuild(q, h) && a.hasMuchLeft(q)) {
		return a.replan(q, at, a.progress(q), *a.surprise)
	}
	return nil
}

// mayAvoidLargeBuild reports whether, after a surprise, a new plan could spare the query a large build side: the one
// that has just been collected and is not indexed yet, or the next. Until then planning waits. Short pipelines tell
// further sizes for less than it costs, and runtime filters thin a probe side whatever the order of its joins.
func (a *attempt) mayAvoidLargeBuild(q *exec.Query, h *held) bool {
	isLarger := float64(a.surprise.Rows) > a.surprise.Expected
	if isLarger && a.surprise.Cause == h.profile && h.Rows >= minOverrunRows {
		return true
	}
	if a.part.builtFrom[h.next] < float64(minRowsLeft*q.Workers()) {
		return false
	}
	// A source that is filtered only gains when results are smaller than expected.
	scan, isScan := h.next.(*logical.Scan)
	isFiltered := len(logical.UsesOf(h.next)) > 0 || isScan && len(scan.Filters) > 0
	return isLarger || !isFiltered
}

func (a *attempt) expected(c *checkpoint) float64 {
	if a.estimate != nil {
		return a.estimate(c.node)
	}
	return c.expected
}

// hasMuchLeft reports whether the rest of the part may repay planning. It goes by the sizes of tables, since the
// estimates have just proved wrong.
func (a *attempt) hasMuchLeft(q *exec.Query) bool {
	left := a.part.sourceRows
	for _, h := range a.held {
		left += float64(h.Rows) - h.sourceRows
	}
	return left >= float64(minRowsLeft*a.part.checkpoints*q.Workers())
}

// canRestart reports whether the last pipeline of n may be given up at any row and run again, at the loss of no more
// than that pipeline's work.
func canRestart(n logical.Node) bool {
	switch n := n.(type) {
	case *logical.Scan, *logical.Ref:
		return true
	case *logical.Filter, *logical.Project, *logical.Unnest:
		return !logical.HasVolatile(n) && canRestart(n.Inputs()[0])
	case *logical.With:
		return canRestart(n.Body)
	case *logical.Join:
		probe, _ := n.Sides()
		emitsBuildRowsLast := n.Kind == logical.FullJoin || n.BuildLeft && n.Kind != logical.InnerJoin
		return !emitsBuildRowsLast && !logical.HasVolatile(n) && canRestart(probe)
	}
	return false
}

// watching counts rows on their way to a checkpoint. Once they are far more than expected, it asks for a new plan
// without waiting for the rest, which may be most of a large table.
type watching struct {
	*checkpoint
	input exec.Operator
}

// overrun is one run of a [watching].
type overrun struct {
	occasion
	attempt *attempt
	query   *exec.Query
	// outer is how many checkpoints were held before those of the input.
	outer int
	// limit is the rows past which the replanner is asked.
	rows, limit atomic.Int64
	givenUp     atomic.Bool
	// asking is held by the worker that asks. The others go on collecting.
	asking sync.Mutex
}

func (s *watching) Run(q *exec.Query, out exec.Sink) error {
	r := replanningOf(q)
	at := occasion{s.checkpoint, true}
	if r == nil || r.follows() && r.course[at].next == nil {
		return s.input.Run(q, out)
	}
	o := &overrun{occasion: at, attempt: r.current, query: q, outer: len(r.current.held)}
	// Adding every batch to the total would have all cores write to one word.
	reportedRows := q.Thresholds.Of(minOverrunRows / 4)
	if r.follows() {
		reportedRows = 1
	} else {
		o.limit.Store(int64(q.Thresholds.Of(minOverrunRows)))
	}
	unreported := exec.NewLocal(q, func() *paddedCount { return new(paddedCount) })
	return s.input.Run(q, func(w *exec.Worker, batch *vector.Batch) error {
		if o.givenUp.Load() {
			return errReplanned
		}
		count := unreported.Of(w)
		count.rows += batch.Rows
		if count.rows >= reportedRows {
			rows := o.rows.Add(int64(count.rows))
			count.rows = 0
			if err := o.check(rows, w.Progress()); err != nil {
				return err
			}
		}
		return out(w, batch)
	})
}

// paddedCount is one worker's count, on a cache line of its own.
type paddedCount struct {
	rows int
	_    [56]byte
}

// check returns errReplanned if so many rows, from a share of the source, are reason to give up the pipeline.
func (o *overrun) check(rows int64, share float64) error {
	if rows <= o.limit.Load() || !o.asking.TryLock() {
		return nil
	}
	defer o.asking.Unlock()
	if o.givenUp.Load() {
		return errReplanned
	}
	err := o.reconsider(rows, share)
	if o.attempt.next != nil {
		o.attempt.discards++
		o.givenUp.Store(true)
	}
	return err
}

func (o *overrun) reconsider(rows int64, share float64) error {
	a := o.attempt
	// A join that has spilled passes its rows on after its source has ended.
	hasSpilled := slices.ContainsFunc(a.held[o.outer:], func(h *held) bool { return h.spilled })
	if a.follows() && !hasSpilled {
		return a.take(a.course[o.occasion])
	}
	// Past the middle, finishing costs less than starting again.
	if hasSpilled || share > 0.5 || a.asked >= maxAsked || a.discards >= maxDiscards {
		o.limit.Store(maxLimit)
		return nil
	}
	expected := a.expected(o.checkpoint)
	if limit := farOff * expected; float64(rows) <= limit && o.query.Thresholds == threshold.Real {
		o.limit.Store(int64(min(limit, maxLimit)))
		return nil
	}
	progress := a.progress(o.query)
	progress.Overrun, progress.OverrunRows = o.node, float64(rows)/share
	o.limit.Store(int64(min(farOff*progress.OverrunRows, maxLimit)))
	cause := exec.Revised{Cause: o.profile, Rows: rows, Expected: expected, Discarded: true}
	return a.replan(o.query, o.occasion, progress, cause)
}

// maxLimit is more rows than are ever collected.
const maxLimit = 1 << 62
