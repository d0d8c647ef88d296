package engine

import (
	"context"
	"strings"
	"sync"
	"time"

	"chevron/catalog"
	"chevron/engine/explain"
	"chevron/fault"
	"chevron/logical"
	"chevron/physical/exec"
	"chevron/rules"
	"chevron/sqlfront"
	"chevron/types"
	"chevron/vector"
)

var explainColumns = textColumns("explain_key", "explain_value")

var explainFormats = map[sqlfront.ExplainFormat]func(*explain.Report) (string, error){
	sqlfront.FormatText: (*explain.Report).Text,
	sqlfront.FormatJSON: (*explain.Report).JSON,
	sqlfront.FormatHTML: (*explain.Report).HTML,
}

// explain plans a query now. If the query is to be analyzed, that happens when the answer is first read.
func (v *view) explain(ctx context.Context, b *logical.Builder, command *sqlfront.Explain) (*Query, error) {
	if v.conceals {
		if err := hideViews(b, command); err != nil {
			return nil, err
		}
	}
	if command.Format == sqlfront.FormatSubstrait {
		return v.exportSubstrait(ctx, b, command)
	}
	render := explainFormats[command.Format]
	report, printer := &explain.Report{SQL: strings.TrimSpace(command.SQL)}, logical.Printer{Builder: b}
	var trace func(rules.Step)
	if command.Rules {
		report.Bound = printer.Plan(command.Plan.Root)
		trace = func(step rules.Step) {
			if step.Changed() {
				report.Steps = append(report.Steps, explain.Step{
					Rule: step.Rule,
					Time: step.Time,
					Plan: printer.Plan(step.After),
				})
			}
		}
	}
	start := time.Now()
	v.explains = true
	explained, err := v.optimize(ctx, b, command.Plan, trace)
	if err != nil {
		return nil, err
	}
	report.Root = explained.plan.Profile
	report.Planning = time.Since(start)
	report.Views = v.viewUses(ctx)
	// Estimates read samples, which they can only until planning ends.
	visitProfile(report.Root, func(node *exec.Profile) { node.Estimate() })
	key := "physical_plan"
	if command.Analyze {
		key = "analyzed_plan"
	}
	// A profile adds up over runs, so there is only one.
	var once sync.Mutex
	var failure error
	query := v.newQuery(explainColumns)
	query.answer = func(ctx context.Context) ([]types.Value, error) {
		once.Lock()
		defer once.Unlock()
		if command.Analyze && !report.Analyzed {
			if workers := explained.settings.modelWorkers; workers > 0 {
				report.Model = &exec.Model{Workers: workers}
			}
			start := time.Now()
			options := exec.Options{Timed: true, Model: report.Model}
			failure = explained.runAdmitted(ctx, explained.engine.activityOf(ctx), nil, options, discard)
			report.Analyzed = true
			report.Execution = time.Since(start)
			report.FollowRevisions()
		}
		if failure != nil {
			return nil, failure
		}
		text, err := render(report)
		return textValues(key, text), err
	}
	return query, nil
}

// viewUses returns what has become of the materialized views that the user may know of.
func (v *view) viewUses(ctx context.Context) (uses []explain.ViewUse) {
	for _, outcome := range v.outcomes {
		if outcome.View.IsVisible() && !v.isGone(ctx, outcome.View.Name()) {
			uses = append(uses, explain.ViewUse{
				Name: outcome.View.Name().String(), Used: outcome.Reason == "", IsBehind: outcome.IsBehind,
				Reason: outcome.Reason,
			})
		}
	}
	return uses
}

// viewAsTable stands for a view in a plan that is only shown. It has no rows and no statistics.
type viewAsTable struct{ *catalog.Generated }

// hideViews puts a table in the place of each view that reads what the user may not see. The plan that would run cannot
// be shown even in part, since the estimates and the counts of its operators are about hidden rows.
func hideViews(b *logical.Builder, command *sqlfront.Explain) (err error) {
	plan := *command.Plan
	plan.Root = logical.MapBarriers(plan.Root, func(barrier *logical.Barrier) logical.Node {
		if command.Analyze {
			err = fault.New(fault.Denied,
				"the view %q reads what you may not see, which EXPLAIN ANALYZE would count; use EXPLAIN", barrier.View)
		}
		table := viewAsTable{&catalog.Generated{
			TableName: barrier.View,
			Fill: func(_ int, out *vector.Vector, _, _ int) error {
				out.Reset(0)
				return nil
			},
		}}
		scan := &logical.Scan{Table: table}
		for i, id := range barrier.Props().Output.List() {
			table.Fields = append(table.Fields, types.Field{Name: b.NameOf(id), Type: b.TypeOf(id)})
			scan.Columns = append(scan.Columns, logical.ScanColumn{ID: id, Column: catalog.Column{Index: i}})
		}
		return logical.New(scan)
	})
	command.Plan = &plan
	return err
}

func visitProfile(node *exec.Profile, visit func(*exec.Profile)) {
	visit(node)
	for _, child := range node.Children {
		visitProfile(child, visit)
	}
}
