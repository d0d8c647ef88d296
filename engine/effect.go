package engine

import (
	"context"
	"slices"
	"sync"

	"chevron/fault"
	"chevron/types"
)

// effect is the part of a statement that changes something: a command, or the statements of a script.
// Planning only describes it, and [Query.Execute] makes it happen.
type effect struct {
	once  sync.Once
	apply func(ctx context.Context) error
	err   error
}

// Execute carries out a command, or a script as far as the rows of its last statement, and does nothing for a query.
// It is observed, timed and canceled as a run is. The effect happens once: a later call returns the first outcome.
//
// Every way to run a query calls Execute first. Call it yourself to have the effect without reading
// a result, or to learn the columns of a script before its rows.
func (q *Query) Execute(ctx context.Context) error {
	if q.effect == nil {
		return nil
	}
	q.effect.once.Do(func() { q.effect.err = q.observeEffect(ctx) })
	return q.effect.err
}

// observeEffect ends the statement, unless it is a script whose last query has yet to run.
func (q *Query) observeEffect(ctx context.Context) error {
	e := q.engine
	if a := e.activityOf(ctx); a != nil {
		return q.applyEffect(ctx, a)
	}
	info := q.planned
	info.State = Running
	info, err := e.observe(ctx, info, q.settings.timeout, q.applyEffect)
	info.Rows = q.RowsWritten
	if err != nil || q.isCommand {
		e.finish(info, err)
	} else {
		q.planned = info
	}
	return err
}

func (q *Query) applyEffect(ctx context.Context, _ *activity) (err error) {
	defer fault.Recover(&err)
	if err := ctx.Err(); err != nil {
		return err
	}
	release, err := q.retainTemporaries()
	if err != nil {
		return err
	}
	defer release()
	return q.effect.apply(ctx)
}

var countColumns = bigIntColumns("Count")

// newCommand returns the query of a command. Its effect is apply, and its one row is the count that apply returns.
func (v *view) newCommand(apply func(context.Context) (rowsWritten int64, _ error)) *Query {
	query := v.newQuery(countColumns)
	query.isCommand = true
	query.effect = &effect{apply: func(ctx context.Context) error {
		count, err := apply(ctx)
		if err == nil {
			query.RowsWritten = count
		}
		return err
	}}
	query.answer = func(context.Context) ([]types.Value, error) {
		return []types.Value{types.BigIntOf(query.RowsWritten)}, nil
	}
	return query
}

// newScript returns the query of several statements. Each may depend on those before, so they are
// planned only as the script is executed, which then takes on the result of the last.
func (s *Statement) newScript() *Query {
	v := s.session.newView()
	defer v.close()
	script := v.newQuery(nil)
	script.ChangesTable = slices.ContainsFunc(s.steps, func(step step) bool { return step.changesTable })
	script.effect = &effect{apply: func(ctx context.Context) error {
		last, err := s.executeSteps(ctx)
		if err != nil {
			return err
		}
		script.Columns = last.Columns
		script.RowsWritten = last.RowsWritten
		script.result = last.result
		return nil
	}}
	return script
}

// executeSteps runs all statements of a script but the last, and returns that executed.
func (s *Statement) executeSteps(ctx context.Context) (query *Query, err error) {
	defer showPosition(s.text, &err)
	// A transaction that the script begins and would have ended is not left open by an error.
	// The client would not expect that, and its later writes would never be committed.
	rest, isOwn := s.steps, false
	defer func() {
		if err != nil && isOwn && slices.ContainsFunc(rest, func(step step) bool { return step.endsTransaction }) {
			s.session.Rollback()
		}
	}()
	for ; len(rest) > 0; rest = rest[1:] {
		if query != nil {
			if err := query.Discard(ctx); err != nil {
				return nil, err
			}
		}
		isOwn = isOwn || !s.session.InTransaction()
		query, err = s.session.planStep(ctx, rest[0], nil)
		if err != nil {
			return nil, err
		}
	}
	return query, query.Execute(ctx)
}
