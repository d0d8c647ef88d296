package rules

import (
	"slices"

	"chevron/costing"
	"chevron/logical"
	"chevron/rules/costed"
	"chevron/rules/joinorder"
	"chevron/rules/unnest"
)

// Default returns the product's pipeline.
func Default() Pipeline {
	// These run again wherever other rules have made work for them.
	var (
		tidy = Pipeline{
			{Name: "inline_shared_plans", Rewrite: inlineSharedPlans},
			{Name: "remove_aliases", Rewrite: removeAliases},
			{Name: "prune_columns", Rewrite: pruneColumns},
		}
		simplify = Pipeline{
			{Name: "fold_constants", Rewrite: EachExpr(foldConstants)},
			{Name: "simplify_expressions", Rewrite: EachExpr(simplifyExpressions)},
			{Name: "unwrap_comparisons", Rewrite: EachExpr(unwrapComparisons)},
			{Name: "simplify_conditions", Rewrite: EachNode(simplifyConditions)},
			{Name: "simplify_single_joins", Rewrite: EachNode(simplifySingleJoins)},
		}
		place = Pipeline{
			{Name: "simplify_outer_joins", Rewrite: simplifyOuterJoins},
			{Name: "push_filters", Rewrite: pushFilters},
		}
	)
	pipeline := slices.Concat(
		// Views are matched with the plan as it was written, before any fact of a snapshot has shaped it.
		Pipeline{{Name: "use_materialized_views", Rewrite: useMaterializedViews}},

		// Subqueries become joins. Filters go down first, so that a correlated subquery has few outer rows to serve.
		Pipeline{
			{Name: "factor_disjunctions", Rewrite: EachExpr(factorDisjunctions)},
			{Name: "push_filters", Rewrite: pushFiltersEarly},
			{Name: "unnest", Required: true, Rewrite: unnestSubqueries},
		},
		tidy,

		// Conditions get their plainest form, and move down towards the scans.
		simplify,
		Pipeline{
			{Name: "factor_disjunctions", Rewrite: EachExpr(factorDisjunctions)},
			{Name: "flatten_unions", Rewrite: flattenUnions},
			{Name: "factor_sums", Rewrite: EachNode(factorSums)},
			{Name: "simplify_aggregates", Rewrite: EachNode(simplifyAggregates)},
			{Name: "simplify_window_calls", Rewrite: EachNode(simplifyWindowCalls)},
			{Name: "share_quantiles", Rewrite: EachNode(shareQuantiles)},
			{Name: "aggregates_from_facts", Rewrite: EachNode(aggregatesFromFacts)},
			{Name: "remove_joins", Rewrite: EachNode(removeJoins)},
		},
		place,

		// Where they end up, they let joins and shared plans be simplified. After that, some can move further down.
		Pipeline{
			{Name: "filter_shared_plans", Rewrite: filterSharedPlans},
			{Name: "inline_cheap_plans", Rewrite: byCost(costed.InlineCheapPlans)},
			{Name: "make_semi_joins", Rewrite: EachNode(makeSemiJoins)},
			{Name: "remove_null_tests", Rewrite: EachNode(removeNullTests)},
		},
		simplify,
		Pipeline{
			{Name: "invert_functions", Rewrite: invertFunctions},
			{Name: "propagate_empty", Rewrite: EachNode(propagateEmpty)},
			{Name: "simplify_mark_tests", Rewrite: EachNode(simplifyMarkTests)},
			{Name: "merge_projections", Rewrite: EachNode(mergeProjections)},
			{Name: "accumulate_distinct", Rewrite: byCost(costed.AccumulateDistinct)},
			{Name: "split_distinct_aggregates", Rewrite: EachNode(splitDistinctAggregates)},
			{Name: "inline_cheap_plans", Rewrite: byCost(costed.InlineCheapPlans)},
		},
		tidy,
		Pipeline{{Name: "lift_projections", Rewrite: EachNode(liftProjections)}},
		place,

		// Scans get every condition that follows from the others, and needless keys, sorts and columns go.
		Pipeline{
			{Name: "derive_filters", Rewrite: deriveFilters},
			{Name: "gather_in_lists", Rewrite: EachExpr(gatherInLists)},
			{Name: "push_struct_members", Rewrite: pushStructMembers},
			{Name: "prefix_ranges", Rewrite: EachNode(prefixRanges)},
			{Name: "bound_disjunctions", Rewrite: EachNode(boundDisjunctions)},
			{Name: "transfer_filters", Rewrite: transferFilters},
			{Name: "reduce_group_keys", Rewrite: EachNode(reduceGroupKeys)},
			{Name: "merge_projections", Rewrite: EachNode(mergeProjections)},
			{Name: "remove_sorts", Rewrite: EachNode(removeSorts)},
			{Name: "prune_columns", Rewrite: pruneColumns},
		},

		// Estimates pick among the plans that are left. Runtime filters come last of these, since they fix the shape.
		Pipeline{
			{Name: "sample_skewed_joins", Rewrite: sampleSkewedJoins},
			{Name: "accumulate_joins", Rewrite: byCost(costed.AccumulateJoins)},
			{Name: "order_joins", Rewrite: byCost(joinorder.Reorder)},
			{Name: "split_disjunctive_joins", Rewrite: byCost(costed.SplitDisjunctiveJoins)},
			{Name: "share_subplans", Rewrite: byCost(costed.ShareSubplans)},
			{Name: "ignore_duplicates", Rewrite: ignoreDuplicates},
			{Name: "aggregate_early", Rewrite: byCost(costed.AggregateEarly)},
			{Name: "cascade_aggregates", Rewrite: byCost(costed.CascadeAggregates)},
			{Name: "drop_idle_groupings", Rewrite: EachNode(dropIdleGroupings)},
			{Name: "push_limits", Rewrite: pushLimits},
			{Name: "prune_columns", Rewrite: pruneColumns},
			{Name: "reduce_build_sides", Rewrite: byCost(costed.ReduceBuildSides)},
			{Name: "fetch_late", Rewrite: byCost(costed.FetchLate)},
			{Name: "limit_join_matches", Rewrite: byCost(costed.LimitJoinMatches)},
			{Name: "runtime_filters", Rewrite: byCost(costed.PlaceRuntimeFilters)},
		},

		// The last rules say how nodes are to run, so that lowering has nothing left to decide. Three of them restate
		// a node in simpler ones. The others set a field, which holds only while the plan keeps its shape.
		Pipeline{
			{Name: "join_window_totals", Rewrite: joinWindowTotals},
			{Name: "expand_mark_tests", Required: true, Rewrite: EachNode(expandMarkTests)},
			{Name: "bound_joins", Rewrite: byCost(costed.BoundJoins)},
			{Name: "choose_band_joins", Rewrite: byCost(costed.ChooseBandJoins)},
			{Name: "limit_window_ranks", Rewrite: EachNode(limitWindowRanks)},
			{Name: "choose_top_n", Rewrite: EachNode(chooseTopN)},
			{Name: "push_cutoffs", Rewrite: EachNode(pushCutoffs)},
			{Name: "push_offsets", Rewrite: EachNode(pushOffsets)},
		},

		// This one acts while the plan runs; see [Pipeline.Resume].
		Pipeline{{Name: Replan, Rewrite: func(_ *Context, root logical.Node) logical.Node { return root }}},
	)
	for i, rule := range pipeline {
		pipeline[i].Rewrite = builtIn(rule.Rewrite)
	}
	return pipeline
}

func joinWindowTotals(c *Context, root logical.Node) logical.Node {
	return costed.JoinWindowTotals(c.Builder, c.Estimator, root, c.Output)
}

// byCost adapts a rule that weighs estimates.
func byCost(rewrite func(*logical.Builder, *costing.Estimator, logical.Node) logical.Node) Rewrite {
	return func(c *Context, root logical.Node) logical.Node { return rewrite(c.Builder, c.Estimator, root) }
}

// sampleSkewedJoins changes no plan, but the estimates that the rules after it go by.
func sampleSkewedJoins(c *Context, root logical.Node) logical.Node {
	c.Estimator.SampleSkewedJoins(root)
	return root
}

func unnestSubqueries(c *Context, root logical.Node) logical.Node {
	root, err := unnest.Plan(c.Builder, root)
	c.Fail(err)
	return root
}
