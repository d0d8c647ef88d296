package engine

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync/atomic"

	"chevron/catalog"
	"chevron/fault"
	"chevron/internal/cache"
	"chevron/internal/memory"
	"chevron/types"
)

// A dashboard sends the same queries again and again, and planning is a third of the time of a short one. So the plan
// of a text that comes again is kept. It is used only if planning would start from the very same things: the user and
// their rights, the settings, the text of each saved view and macro, each table's snapshot and statistics, and the
// stored rows of the materialized views over them. The plan then runs as any other; no row is kept.
//
// A plan that took anything else, such as the time or a listing of tables, is not kept; see [view.isRepeatable].
type planCache struct {
	*cache.Cache[planKey, *keptPlan]
	reused atomic.Int64
}

// planCacheShare is the part of the memory limit that plans may take. Under a limit of 4 GB, that is some 300.
const planCacheShare = 64

func newPlanCache(given Options, budget *memory.Budget) *planCache {
	limit := budget.Limit() / planCacheShare
	// A program's own rules and functions may depend on anything.
	if given.Rules != nil || given.Functions != nil {
		limit = 0
	}
	return &planCache{Cache: cache.New[planKey, *keptPlan](limit, budget.Open("the plan cache"))}
}

// planKey has a partition's share, parameters and versions, or "" for an ordinary query.
type planKey struct{ user, settings, sql, partition string }

// keptPlan is a planned query, with the tables that it was planned over.
type keptPlan struct {
	columns []types.Field
	result  result
	tables  map[catalog.Name]plannedTable
	// missing, definitions and basis are those of the view.
	missing     []catalog.Name
	definitions map[definitionKey]*saved
	basis       viewBasis
}

type plannedTable struct {
	catalog.Table
	// statistics is [costing.Statistics.Edition].
	statistics uint64
}

// planOrReuse plans a query that has no parameters, unless the plan of an earlier one with its text still holds.
func (s *Session) planOrReuse(ctx context.Context, v *view, sql string, step step) (*Query, error) {
	// A temporary object may hide a table or a function.
	if len(v.objects) > 0 {
		return s.planIn(ctx, v, step, nil)
	}
	key := v.planKey(sql)
	if query := v.reuse(ctx, key); query != nil {
		return query, nil
	}
	query, err := s.planIn(ctx, v, step, nil)
	if err == nil {
		v.keep(key, query)
	}
	return query, err
}

func (v *view) planKey(sql string) planKey {
	return planKey{user: v.user.Name, settings: fmt.Sprint(v.changedSettings(&v.settings)), sql: sql}
}

// reuse returns the query of a kept plan that still holds, or nil.
func (v *view) reuse(ctx context.Context, key planKey) *Query {
	kept, found := v.plans.Get(key)
	if !found || !v.stillHolds(ctx, kept) {
		return nil
	}
	v.plans.reused.Add(1)
	query := v.newQuery(slices.Clone(kept.columns))
	query.result = kept.result
	query.access.plannedFor = v.user
	return query
}

// stillHolds looks up all that a plan was made from, and reports whether it is as it was.
func (v *view) stillHolds(ctx context.Context, kept *keptPlan) bool {
	if !v.user.seesAs(kept.result.access.plannedFor) {
		return false
	}
	// The same rights and the same definitions allow the same tables, so a home without readers looks them up.
	opened := v.access.opened
	defer func() { v.access.opened = opened }()
	defer v.actAs(&home{})()
	for key, then := range kept.definitions {
		now, err := v.findSaved(ctx, key.kind, key.name)
		if err != nil || (now == nil) != (then == nil) || now != nil && *now.Definition != *then.Definition {
			return false
		}
	}
	for _, name := range kept.missing {
		if _, err := v.open(ctx, name); fault.CodeOf(err) != fault.NotFound {
			return false
		}
	}
	v.stored.Expect(ctx, func() []catalog.Name { return slices.Collect(maps.Keys(kept.tables)) })
	for name, then := range kept.tables {
		// Planning comes upon any error again, and reports it.
		now, err := v.open(ctx, name)
		if err != nil || !isVersioned(now) || now != then.Table {
			return false
		}
		if v.statistics.Edition(now) != then.statistics {
			return false
		}
	}
	use := kept.result.viewUse
	return (use == nil || !use.hasFailed.Load()) && kept.basis.holds(ctx, v)
}

// isVersioned reports whether a table is a snapshot that can be told from any other.
func isVersioned(table catalog.Table) bool {
	return table != nil && table.Facts().Version != "" && reflect.TypeOf(table).Kind() == reflect.Pointer
}

// isRepeatable reports whether the statement has taken nothing but settings, definitions and versioned tables.
func (v *view) isRepeatable() bool {
	for _, relation := range v.resolved {
		if !isVersioned(relation.Table) {
			return false
		}
	}
	return !v.usesMoment.Load() && !v.access.isIndirect && len(v.calls) == 0
}

// keep offers a plan to the cache. Most texts come only once, so it takes one at the second offer.
func (v *view) keep(key planKey, query *Query) {
	if query.plan == nil || query.effect != nil || !v.isRepeatable() {
		return
	}
	vacancy := v.plans.Miss(key)
	if !vacancy.Repeated() {
		return
	}
	// The plans of TPC-DS take less than this. One that is out of date also keeps the old lists of files alive.
	const planBytes, bytesPerCharacter, partBytes = 64 << 10, 128, 128
	size := planBytes + bytesPerCharacter*int64(len(key.sql)+len(key.partition)) + v.plannedBytes.Load()
	kept := &keptPlan{
		columns: slices.Clone(query.Columns), result: query.result,
		tables: map[catalog.Name]plannedTable{}, missing: v.missing, definitions: v.definitions, basis: v.basis,
	}
	for _, definition := range v.definitions {
		if definition != nil {
			size += bytesPerCharacter * int64(len(definition.Text))
		}
	}
	for name, relation := range v.resolved {
		kept.tables[name] = plannedTable{relation.Table, v.statistics.Edition(relation.Table)}
		size += partBytes * int64(len(relation.Table.Facts().Parts))
	}
	_ = vacancy.Fill(size, func() (*keptPlan, error) { return kept, nil }) // only building can fail
}

// footprint estimates the memory of a constant.
func footprint(value types.Value) int64 {
	const boxBytes = 64
	size := int64(boxBytes)
	if !value.IsNull() && value.Type.Layout() == types.Bytes {
		size += int64(len(types.As[string](value)))
	}
	for _, member := range value.Members() {
		size += footprint(member)
	}
	return size
}
