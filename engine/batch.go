package engine

import (
	"context"
	"math/rand/v2"
	"time"

	"chevron/fault"
	"chevron/sqlfront"
	"chevron/types"
)

// PlanBatch is [Statement.Plan] for a statement that is to have its effect once for each row of parameters.
// The query gives the sum of their counts. Outside a transaction, the changes of all rows to a table are one commit.
func (s *Statement) PlanBatch(ctx context.Context, rows [][]types.Value) (*Query, error) {
	return s.session.observePlanning(ctx, s.text, func(ctx context.Context) (_ *Query, err error) {
		if len(rows) == 1 {
			return s.plan(ctx, rows[0])
		}
		defer showPosition(s.text, &err)
		for _, row := range rows {
			if err := s.checkParameters(row); err != nil {
				return nil, err
			}
		}
		session, first := s.session, s.steps[0]
		if len(rows) > 1 && first.takesMoreParameters {
			return session.planStep(ctx, first.withMoreParameters(rows[1:]), rows[0])
		}
		v := session.newView()
		defer v.close()
		return v.newCommand(func(ctx context.Context) (_ int64, err error) {
			defer showPosition(s.text, &err)
			if !first.changesTable || session.InTransaction() {
				return session.updateEach(ctx, first, rows)
			}
			together := func() (int64, error) { return session.updateTogether(ctx, first, rows) }
			return session.retryConflicts(ctx, together)
		}), nil
	})
}

func (s step) withMoreParameters(more [][]types.Value) step {
	bind := s.Bind
	s.Bind = func(ctx context.Context, env *sqlfront.Environment) (sqlfront.Command, error) {
		env.MoreParameters = more
		return bind(ctx, env)
	}
	return s
}

func (s *Session) updateEach(ctx context.Context, step step, rows [][]types.Value) (total int64, _ error) {
	for _, parameters := range rows {
		query, err := s.planStep(ctx, step, parameters)
		if err != nil {
			return 0, err
		}
		count, err := query.Update(ctx)
		if err != nil {
			return 0, err
		}
		total += count
	}
	return total, nil
}

// updateTogether is [Session.updateEach] in a transaction of its own. That is on a copy of the session,
// so that the client's other statements do not join it.
func (s *Session) updateTogether(ctx context.Context, step step, rows [][]types.Value) (int64, error) {
	if err := s.MayKeep("change a table", false); err != nil {
		return 0, err
	}
	v := s.newView()
	defer v.close()
	if v.objects == nil {
		return 0, errClosed
	}
	own := &Session{engine: s.engine, id: s.id, user: v.user, settings: v.settings, objects: v.objects.share()}
	defer own.dropState()
	own.Begin()
	count, err := own.updateEach(ctx, step, rows)
	if err == nil {
		err = own.Commit(ctx)
	}
	// The statement has changed one table, so there is nothing here if the lake has committed anything.
	for key, version := range own.objects {
		if before := v.objects[key]; err == nil && version != before {
			err = s.supersede(before, version)
		}
	}
	return count, err
}

// planRetried returns a command that is planned and carried out again if it conflicts with another's commit.
func (v *view) planRetried(s *Session, first *Query, plan func(context.Context) (*Query, error)) *Query {
	command := v.newCommand(func(ctx context.Context) (int64, error) {
		return s.retryConflicts(ctx, func() (_ int64, err error) {
			query := first
			first = nil
			if query == nil {
				if query, err = plan(ctx); err != nil {
					return 0, err
				}
			}
			return query.Update(ctx)
		})
	})
	command.temporaries = nil // each attempt holds its own
	command.ChangesTable = true
	return command
}

// A statement that conflicts is tried so often, after random pauses whose bound doubles from firstPause.
// Together they take about 2.5 seconds, in which a dozen short writers get through in turn.
const (
	maxAttempts = 10
	firstPause  = 10 * time.Millisecond
)

// retryConflicts repeats a change that failed, without any effect, because what it read has changed.
// Within a transaction that would not help, since the earlier statements cannot be repeated.
func (s *Session) retryConflicts(ctx context.Context, change func() (int64, error)) (int64, error) {
	inTransaction := s.InTransaction()
	for attempt := 0; ; attempt++ {
		count, err := change()
		if err == nil || fault.CodeOf(err) != fault.Changed || inTransaction || attempt+1 == maxAttempts {
			return count, err
		}
		select {
		case <-ctx.Done():
			return 0, context.Cause(ctx)
		case <-time.After(rand.N(firstPause << attempt)):
		}
	}
}
