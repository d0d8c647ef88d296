package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"chevron/catalog"
	"chevron/costing"
	"chevron/engine/viewstore"
	"chevron/fault"
	"chevron/internal/slice"
	"chevron/logical"
	"chevron/rules"
	"chevron/rules/materialized"
	"chevron/sqlfront"
	"chevron/types"
)

// system.view_advice binds the recent queries again, with the rights of the user who asks, so it tells nothing that
// they could not find out. Each aggregate proposes a view, and proposals over the same joins are merged while they stay
// small. A proposal is listed only once its own text has been bound and has matched some query.

var adviceColumns = slices.Concat(
	textColumns("statement"), bigIntColumns("queries"), columnsOf(types.Double, []string{"saved_ms"}),
	bigIntColumns("estimated_rows"),
)

const (
	// minShrinking is how many times fewer rows than its largest table a view must have to be worth its upkeep.
	minShrinking = 10
	// maxAdvisedTexts bounds the time that the advice takes. The texts that took longest are considered.
	maxAdvisedTexts = 200
)

// pastQuery is all the recent runs of one text.
type pastQuery struct {
	sql  string
	runs int64
	time time.Duration

	builder *logical.Builder
	plan    *logical.Plan
}

// advisedView is a proposal that has been bound.
type advisedView struct {
	materialized.Proposal
	core *materialized.Core
	rows int64
	// savings has the time that it would have saved each query that it has been tried on.
	savings map[*pastQuery]time.Duration
}

type advisor struct {
	// asker is the statement that reads the advice.
	asker   *view
	session *Session
	queries []*pastQuery
	views   []*advisedView
	// bound has each text of a view that has been tried, and nil for one that will not do.
	bound map[string]*advisedView
}

func viewAdviceRows(ctx context.Context, v *view) (rows [][]types.Value, err error) {
	defer fault.Catch(&err)
	if v.materialized == nil {
		return nil, nil
	}
	a := &advisor{asker: v, session: v.newUnlistedSession(v.user), bound: map[string]*advisedView{}}
	a.session.settings = v.settings
	for _, query := range v.pastQueries() {
		for _, choices := range a.proposalsFor(ctx, query) {
			a.take(ctx, query, choices)
		}
	}
	// Each query counts for one view only, so that the times add up.
	var names []string
	bySaving := func(x, y *advisedView) int { return cmp.Compare(a.saved(ctx, x), a.saved(ctx, y)) }
	for len(a.views) > 0 {
		best := slices.MaxFunc(a.views, bySaving)
		saved, runs := a.saved(ctx, best), int64(0)
		if saved == 0 {
			break
		}
		a.queries = slices.DeleteFunc(a.queries, func(query *pastQuery) bool {
			if best.savings[query] > 0 {
				runs += query.runs
			}
			return best.savings[query] > 0
		})
		names = append(names, a.nameFor(ctx, best, names))
		statement := "CREATE MATERIALIZED VIEW " + sqlfront.QuoteName(names[len(names)-1]) + " AS " + best.text()
		rows = append(rows, []types.Value{
			types.VarcharOf(statement), types.BigIntOf(runs),
			types.DoubleOf(float64(saved.Microseconds()) / 1000), types.BigIntOf(best.rows),
		})
	}
	return rows, context.Cause(ctx)
}

// pastQueries returns the finished statements that the user may see, those that took longest first.
func (v *view) pastQueries() []*pastQuery {
	byText := map[string]*pastQuery{}
	for _, info := range v.monitor.recentQueries() {
		if info.State == Finished && v.user.oversees(info.User) && len(info.SQL) <= keptTextBytes {
			query := cmp.Or(byText[info.SQL], &pastQuery{sql: info.SQL})
			query.runs++
			query.time += max(info.Elapsed-info.Planning-info.Queued, 0)
			byText[info.SQL] = query
		}
	}
	queries := slices.SortedFunc(maps.Values(byText), func(a, b *pastQuery) int { return cmp.Compare(b.time, a.time) })
	return queries[:min(len(queries), maxAdvisedTexts)]
}

// bind returns the plan of a text with simplified expressions, or nil if that is not one query which the user may run.
func (a *advisor) bind(ctx context.Context, v *view, sql string) (*logical.Builder, *logical.Plan) {
	statements, err := v.parser.Parse(ctx, sql)
	if err != nil || len(statements) != 1 || !statements[0].IsQuery() || len(statements[0].Parameters) > 0 {
		return nil, nil
	}
	// This keeps a query of the advice from asking for it again, and a PIVOT from running its look-up.
	v.isDescribing = true
	env := v.environment(ctx)
	env.Run = func(context.Context, *logical.Plan) ([][]types.Value, error) { return nil, errors.ErrUnsupported }
	command, err := statements[0].Bind(ctx, env)
	query, isQuery := command.(*sqlfront.Query)
	if err != nil || !isQuery || v.conceals {
		return nil, nil
	}
	return env.Builder, rules.Simplified(ctx, env.Builder, query.Plan)
}

// proposalsFor binds a past query, and returns what [materialized.Propose] does if it needs a view.
func (a *advisor) proposalsFor(ctx context.Context, query *pastQuery) [][]materialized.Proposal {
	v := a.session.newView()
	defer v.close()
	query.builder, query.plan = a.bind(ctx, v, query.sql)
	if query.plan == nil {
		return nil
	}
	defer query.builder.Watch(ctx)()
	proposals := materialized.Propose(query.builder, query.plan, sqlfront.QuoteName, v.usesMoment.Load())
	if proposals == nil || !v.needsView(ctx, query) {
		return nil
	}
	a.queries = append(a.queries, query)
	return proposals
}

// needsView reports whether a query, if it were planned now, would read some table and no stored rows.
func (v *view) needsView(ctx context.Context, query *pastQuery) (readsTable bool) {
	search := v.newSearch(ctx)
	b := query.builder.Fork()
	estimator := costing.New(ctx, b, v.statistics)
	plan, err := v.options.Rules.Run(materialized.NewContext(ctx, search), b, estimator, query.plan, nil)
	if err != nil || search != nil && len(search.Outcomes) > 0 {
		return false
	}
	logical.Walk(plan.Root, func(n logical.Node) bool {
		_, isScan := n.(*logical.Scan)
		readsTable = readsTable || isScan
		return !readsTable
	})
	return readsTable
}

// take adds the first of some choices that serves their query, to an earlier view if that then stays small.
func (a *advisor) take(ctx context.Context, query *pastQuery, choices []materialized.Proposal) {
	for _, choice := range choices {
		own := a.view(ctx, choice)
		if own == nil || a.saving(ctx, own, query) == 0 {
			continue
		}
		for i, earlier := range a.views {
			if earlier.From != own.From {
				continue
			}
			if merged := a.view(ctx, earlier.Merge(choice)); merged != nil && a.saving(ctx, merged, query) > 0 {
				a.views[i] = merged
				return
			}
		}
		a.views = append(a.views, own)
		return
	}
}

func (w *advisedView) text() string { return w.Query(sqlfront.QuoteName) }

// view binds a proposal. It returns nil if its rows could not be stored, or would be too many.
func (a *advisor) view(ctx context.Context, proposal materialized.Proposal) *advisedView {
	advised := &advisedView{Proposal: proposal, savings: map[*pastQuery]time.Duration{}}
	text := advised.text()
	if known, found := a.bound[text]; found {
		return known
	}
	a.bound[text] = nil
	v := a.session.newView()
	defer v.close()
	b, plan := a.bind(ctx, v, text)
	isFiles := func(table catalog.Table) bool {
		_, err := viewstore.NewSource(ctx, table, true)
		return err == nil
	}
	if plan == nil || v.usesMoment.Load() || len(slice.Filter(v.tablesRead(), isFiles)) < len(v.tablesRead()) {
		return nil
	}
	var err error
	if advised.core, err = materialized.NewCore(b, plan); err != nil {
		return nil
	}
	estimator := costing.New(ctx, b, v.statistics)
	if plan, err = v.options.Rules.Run(ctx, b, estimator, plan, nil); err != nil {
		return nil
	}
	rows := max(estimator.Rows(plan.Root), 1)
	if rows*minShrinking > float64(proposal.Largest.Facts().Rows) {
		return nil
	}
	advised.rows = int64(rows)
	a.bound[text] = advised
	return advised
}

func (a *advisor) saving(ctx context.Context, w *advisedView, query *pastQuery) time.Duration {
	saving, found := w.savings[query]
	if !found {
		b := query.builder.Fork()
		defer b.Watch(ctx)()
		share := materialized.Saving(ctx, b, query.plan, w.core, w.rows)
		saving = time.Duration(share * float64(query.time))
		w.savings[query] = saving
	}
	return saving
}

// saved returns the time that a view would have saved the queries that no other has been given.
func (a *advisor) saved(ctx context.Context, w *advisedView) (total time.Duration) {
	for _, query := range a.queries {
		total += a.saving(ctx, w, query)
	}
	return total
}

// nameFor returns a name that says what a view has, and that no table or view is known to have.
func (a *advisor) nameFor(ctx context.Context, w *advisedView, taken []string) string {
	const maxNamedKeys = 3
	keys := slice.Map(w.Keys[:min(len(w.Keys), maxNamedKeys)], func(key materialized.Item) string { return key.Name })
	base := w.Largest.Name().Table + "_totals"
	if len(keys) > 0 {
		base = w.Largest.Name().Table + "_by_" + strings.Join(keys, "_")
	}
	// The name becomes that of a file.
	const maxNameBytes = 60
	base = strings.ToLower(unsafeInName.ReplaceAllString(base, "_"))
	base = base[:min(len(base), maxNameBytes)]
	for n, name := 2, base; ; n, name = n+1, fmt.Sprint(base, "_", n) {
		_, err := a.asker.resolveStored(ctx, a.asker.qualify(catalog.Name{Table: name}))
		if ctx.Err() != nil || err != nil && !slices.Contains(taken, name) {
			return name
		}
	}
}

var unsafeInName = regexp.MustCompile(`\W+`)
