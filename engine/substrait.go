package engine

import (
	"context"
	"strings"

	"chevron/catalog"
	"chevron/fault"
	"chevron/logical"
	"chevron/sqlfront"
	"chevron/substrait"
	"chevron/substrait/export"
	"chevron/types"
)

// Explaining says whether a Substrait plan gives its rows or tells how it runs.
type Explaining uint8

// The choices, as SQL has them.
const (
	NoExplain      Explaining = iota
	Explain                   // EXPLAIN
	ExplainAnalyze            // EXPLAIN ANALYZE
)

// substraitText stands for a plan where statements are listed.
const substraitText = "SUBSTRAIT PLAN"

// PrepareSubstrait is [Session.Prepare] for a Substrait plan, in protobuf's binary or JSON form.
func (s *Session) PrepareSubstrait(
	ctx context.Context, plan []byte, explaining Explaining,
) (statement *Statement, _ error) {
	_, err := s.observePlanning(ctx, substraitText, func(ctx context.Context) (_ *Query, err error) {
		statement, err = s.decode(plan, explaining)
		if err != nil {
			return nil, err
		}
		return nil, statement.describe(ctx, nil)
	})
	if err != nil {
		return nil, err
	}
	return statement, nil
}

// PlanSubstrait is [Session.Plan] for a Substrait plan that has no open parameters.
func (s *Session) PlanSubstrait(ctx context.Context, plan []byte, explaining Explaining) (*Query, error) {
	statement, err := s.decode(plan, explaining)
	if err != nil {
		return nil, err
	}
	return statement.Plan(ctx)
}

func (s *Session) decode(encoded []byte, explaining Explaining) (*Statement, error) {
	plan, err := substrait.Decode(encoded)
	if err != nil {
		return nil, err
	}
	bind := func(ctx context.Context, env *sqlfront.Environment) (sqlfront.Command, error) {
		bound, err := plan.Bind(ctx, &substrait.Environment{
			Builder:    env.Builder,
			Catalog:    planCatalog{s.engine, *env},
			Parameters: env.Parameters,
			Declared:   env.Inferred,
		})
		if explaining == NoExplain {
			return &sqlfront.Query{Plan: bound}, err
		}
		return &sqlfront.Explain{Plan: bound, Analyze: explaining == ExplainAnalyze, Format: sqlfront.FormatText}, err
	}
	steps := []step{{Parameters: plan.Parameters, Bind: bind}}
	return &Statement{IsQuery: true, session: s, text: substraitText, steps: steps}, nil
}

// planCatalog reads for a Substrait plan as FROM does for SQL, so the two see the same names, views and files.
type planCatalog struct {
	engine *Engine
	env    sqlfront.Environment
}

// ReadTable implements [substrait.Catalog].
func (c planCatalog) ReadTable(ctx context.Context, name []string) (*logical.Plan, error) {
	return c.from(ctx, quoteAll(name, `"`, "."))
}

// ReadFiles implements [substrait.Catalog].
func (c planCatalog) ReadFiles(ctx context.Context, paths []string) (*logical.Plan, error) {
	return c.from(ctx, "read_parquet(["+quoteAll(paths, "'", ", ")+"])")
}

func quoteAll(parts []string, quote, separator string) string {
	quoted := make([]string, len(parts))
	for i, part := range parts {
		quoted[i] = quote + strings.ReplaceAll(part, quote, quote+quote) + quote
	}
	return strings.Join(quoted, separator)
}

func (c planCatalog) from(ctx context.Context, source string) (*logical.Plan, error) {
	if strings.ContainsRune(source, 0) {
		return nil, fault.New(fault.Invalid, "the name %q has a zero byte", source)
	}
	statements, err := c.engine.parser.Parse(ctx, "FROM "+source)
	if err != nil {
		return nil, err
	}
	c.env.Parameters = nil
	c.env.Inferred = nil
	command, err := statements[0].Bind(ctx, &c.env)
	if err != nil {
		return nil, err
	}
	return command.(*sqlfront.Query).Plan, nil
}

// exportSubstrait answers EXPLAIN (FORMAT substrait).
func (v *view) exportSubstrait(ctx context.Context, b *logical.Builder, command *sqlfront.Explain) (*Query, error) {
	if command.Analyze || command.Rules {
		return nil, fault.New(fault.Invalid,
			"FORMAT substrait gives the plan as it was written, and takes neither ANALYZE nor RULES")
	}
	plan, err := export.JSON(b, command.Plan, func(table catalog.Table) bool {
		if _, isView := table.(viewAsTable); isView {
			return true
		}
		named, err := v.Resolve(ctx, table.Name())
		return err == nil && (named.Table == table || table.Name().Schema == sqlfront.TemporarySchema)
	})
	if err != nil {
		return nil, err
	}
	query := v.newQuery(explainColumns)
	query.answer = func(context.Context) ([]types.Value, error) { return textValues("substrait_plan", plan), nil }
	return query, nil
}
