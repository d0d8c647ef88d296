package engine

import (
	"context"
	"slices"
	"sync"

	"chevron/costing"
	"chevron/engine/replan"
	"chevron/fault"
	"chevron/internal/threshold"
	"chevron/logical"
	"chevron/objectstore"
	"chevron/physical"
	"chevron/rules"
	"chevron/sqlfront"
	"chevron/types"
)

// Statement is a prepared statement, or a script of several. It holds no
// snapshot and nothing to close, and may be planned many times at once.
type Statement struct {
	// Columns is the result's, or nil for a command or a script.
	Columns []types.Field
	// IsQuery says that the statement, or the last of a script, returns rows.
	IsQuery bool
	// Parameters has the type that each parameter's use suggests. A value may be of any other that fits the use.
	Parameters []types.Field

	session *Session
	text    string
	steps   []step
}

// step is one statement of a script, or a Substrait plan.
type step struct {
	Parameters []string
	Bind       func(context.Context, *sqlfront.Environment) (sqlfront.Command, error)
	// These are as the methods of [sqlfront.Statement] say.
	changesTable, takesMoreParameters, insertsParameters, endsTransaction bool
}

func (s *Session) parse(ctx context.Context, sql string) (*Statement, error) {
	hasParameters := func(step *sqlfront.Statement) bool { return len(step.Parameters) > 0 }
	steps, err := s.engine.parser.Parse(ctx, sql)
	switch {
	case err != nil:
		return nil, err
	case len(steps) == 0:
		return nil, fault.New(fault.Syntax, "there is no statement in the text")
	case len(steps) > 1 && slices.ContainsFunc(steps, hasParameters):
		return nil, fault.New(fault.Unsupported,
			"a script of several statements cannot have parameters; send them one at a time")
	}
	statement := &Statement{IsQuery: steps[len(steps)-1].IsQuery(), session: s, text: sql}
	for _, parsed := range steps {
		statement.steps = append(statement.steps, step{
			Parameters: parsed.Parameters, Bind: parsed.Bind,
			changesTable: parsed.ChangesTable(), takesMoreParameters: parsed.TakesMoreParameters(),
			insertsParameters: parsed.InsertsParameters(), endsTransaction: parsed.EndsTransaction(),
		})
	}
	return statement, nil
}

// Prepare checks a statement and describes it, without any effect. A script is
// only parsed, since each of its statements may depend on those before.
func (s *Session) Prepare(ctx context.Context, sql string) (*Statement, error) {
	return s.observePreparing(ctx, sql, func(ctx context.Context) (*Statement, error) {
		return s.prepare(ctx, sql, nil)
	})
}

func (s *Session) observePreparing(
	ctx context.Context, sql string, prepare func(context.Context) (*Statement, error),
) (statement *Statement, _ error) {
	_, err := s.observePlanning(ctx, sql, func(ctx context.Context) (_ *Query, err error) {
		statement, err = prepare(ctx)
		return nil, err
	})
	return statement, err
}

func (s *Session) prepare(ctx context.Context, sql string, moment *objectstore.Moment) (_ *Statement, err error) {
	defer showPosition(sql, &err)
	statement, err := s.parse(ctx, sql)
	if err != nil || len(statement.steps) > 1 {
		return statement, err
	}
	if err := statement.describe(ctx, moment); err != nil {
		return nil, err
	}
	return statement, nil
}

// describe sets the columns and the parameters of a statement of one step.
func (s *Statement) describe(ctx context.Context, moment *objectstore.Moment) error {
	v := s.session.viewAt(moment)
	defer v.close()
	step, env := s.steps[0], v.environment(ctx)
	if len(step.Parameters) > 0 {
		env.Inferred = make([]types.Type, len(step.Parameters))
	}
	command, err := step.Bind(ctx, env)
	if err != nil {
		return err
	}
	for i, t := range env.Inferred {
		if t == types.Null {
			t = types.Varchar
		}
		s.Parameters = append(s.Parameters, types.Field{Name: step.Parameters[i], Type: t})
	}
	switch command := command.(type) {
	case *sqlfront.Query:
		s.Columns = resultColumns(env.Builder, command.Plan)
	case *sqlfront.Explain:
		s.Columns = explainColumns
	}
	return nil
}

func resultColumns(b *logical.Builder, plan *logical.Plan) []types.Field {
	columns := make([]types.Field, len(plan.Output))
	for i, id := range plan.Output {
		columns[i] = types.Field{Name: plan.Names[i], Type: b.TypeOf(id)}
	}
	return columns
}

// Plan is [Session.Prepare] and [Statement.Plan] in one, and binds only once.
func (s *Session) Plan(ctx context.Context, sql string, parameters ...types.Value) (*Query, error) {
	return s.observePlanning(ctx, sql, func(ctx context.Context) (*Query, error) {
		statement, err := s.parse(ctx, sql)
		if err != nil {
			showPosition(sql, &err)
			return nil, err
		}
		return statement.plan(ctx, parameters)
	})
}

// Plan makes a query ready to run over the tables as they are now, optimised for the
// given values. It has no effect: a command, such as SET or CREATE, is carried out when its query
// first runs, and gives a count. So is a script, whose result is that of its last statement.
func (s *Statement) Plan(ctx context.Context, parameters ...types.Value) (*Query, error) {
	return s.session.observePlanning(ctx, s.text, func(ctx context.Context) (*Query, error) {
		return s.plan(ctx, parameters)
	})
}

func (s *Statement) plan(ctx context.Context, parameters []types.Value) (_ *Query, err error) {
	defer showPosition(s.text, &err)
	if err := s.checkParameters(parameters); err != nil {
		return nil, err
	}
	if len(s.steps) > 1 {
		return s.newScript(), nil
	}
	if s.IsQuery && !s.steps[0].changesTable && s.session.engine.hasRemoteLake {
		return s.planOnGuess(ctx, parameters)
	}
	return s.planAt(ctx, nil, parameters)
}

// planAt plans a statement of one step. The moment is nil for one of its own.
func (s *Statement) planAt(
	ctx context.Context, moment *objectstore.Moment, parameters []types.Value,
) (_ *Query, err error) {
	defer fault.Recover(&err)
	v := s.session.viewAt(moment)
	defer v.close()
	if s.IsQuery && len(parameters) == 0 && s.text != substraitText {
		return s.session.planOrReuse(ctx, v, s.text, s.steps[0])
	}
	return s.session.planStepIn(ctx, v, s.steps[0], parameters)
}

func (s *Statement) checkParameters(parameters []types.Value) error {
	if wanted := len(s.steps[0].Parameters); len(parameters) != wanted {
		return fault.New(fault.Invalid,
			"the statement has %d parameters, but %d values were given", wanted, len(parameters))
	}
	return nil
}

func (s *Session) planStep(ctx context.Context, step step, parameters []types.Value) (*Query, error) {
	v := s.newView()
	defer v.close()
	return s.planStepIn(ctx, v, step, parameters)
}

func (s *Session) planStepIn(ctx context.Context, v *view, step step, parameters []types.Value) (*Query, error) {
	query, err := s.planIn(ctx, v, step, parameters)
	if err != nil || !step.changesTable {
		return query, err
	}
	return v.planRetried(s, query, func(ctx context.Context) (*Query, error) {
		later := s.newView()
		defer later.close()
		return s.planIn(ctx, later, step, parameters)
	}), nil
}

func (s *Session) planIn(ctx context.Context, v *view, step step, parameters []types.Value) (*Query, error) {
	env := v.environment(ctx)
	env.Parameters = parameters
	command, err := step.Bind(ctx, env)
	if err != nil {
		return nil, err
	}
	switch command := command.(type) {
	case *sqlfront.Query:
		return v.optimize(ctx, env.Builder, command.Plan, nil)
	case *sqlfront.Explain:
		return v.explain(ctx, env.Builder, command)
	}
	return s.planCommand(ctx, v, env.Builder, command)
}

// runRules is [view.optimize] with only those materialized views that the context has.
func (v *view) runRules(
	ctx context.Context, b *logical.Builder, bound *logical.Plan, trace func(rules.Step),
) (*Query, error) {
	estimator := costing.New(ctx, b, v.statistics)
	estimator.Override(costing.Overrides{Falsehood: v.settings.falsehood})
	if v.settings.thresholds == threshold.Shrunk {
		estimator.SampleJoins()
	}
	plan, err := v.settings.rules.Run(ctx, b, estimator, bound, trace)
	if err != nil {
		return nil, v.withoutPlan(err)
	}
	if err := v.fillListedTables(ctx, plan); err != nil {
		return nil, err
	}
	query := v.newQuery(resultColumns(b, bound))
	query.hasPriority = v.hasPriority(plan.Root)
	if v.settings.rules.Has(rules.Replan) {
		query.origin = &replan.Origin{
			Builder: b, Root: plan.Root, Rules: v.settings.rules, Statistics: v.statistics,
			Falsehood: v.settings.falsehood, Thresholds: v.settings.thresholds, SamplesJoins: estimator.SamplesJoins(),
		}
	}
	// Estimates may read samples, so they are made only if the query would have to wait.
	var once sync.Once
	var short bool
	statistics := v.statistics
	query.short = func(ctx context.Context) bool {
		once.Do(func() { short = looksShort(plan.Root, costing.New(ctx, b, statistics).Profile(plan.Root)) })
		return short
	}
	defer b.Watch(ctx)()
	query.plan, err = physical.Lower(b, plan, estimator.Profile(plan.Root))
	v.plannedBytes.Add(estimator.HeldBytes())
	return query, err
}
