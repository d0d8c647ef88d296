package engine

import (
	"context"
	"time"

	"chevron/lakehouse"
	"chevron/objectstore"
	"chevron/types"
)

// A statement has to list a bucket to see the changes before it, which takes as long as many queries do. But most
// listings show what the last one did. So a query is planned on the guess that nothing has changed, while the new
// listing is on its way, and may even start to run (head_start.go). Nobody gets the query, or its error, until the
// listing has borne out the guess. Otherwise it is planned again.

// viewAt returns a view whose lake answers from a moment. That is ignored in a transaction, or beside other sources.
func (s *Session) viewAt(moment *objectstore.Moment) *view {
	v := s.newView()
	if lake, ok := v.stored.(*lakehouse.View); ok && moment != nil {
		lake.SetMoment(moment)
	}
	return v
}

// planOnGuess plans a query that changes nothing.
func (s *Statement) planOnGuess(ctx context.Context, parameters []types.Value) (*Query, error) {
	e := s.session.engine
	attempt, cancel := context.WithCancel(ctx)
	defer cancel()
	guess := objectstore.NewGuess(ctx, cancel)
	query, err := s.planAt(attempt, &guess.Moment, parameters)
	var early *headStart
	if err == nil && guess.IsMade() {
		early = query.startEarly(ctx)
	}
	if guess.Holds() {
		early.offerTo(query)
		return query, err
	}
	early.abandon()
	if e.materialized != nil {
		e.materialized.store.Forget()
	}
	return s.planAt(ctx, &guess.Exact, parameters)
}

// maxDescribedAge is how old a listing [Session.PrepareApproximately] takes. That covers the statements of a program
// or a dashboard, which come in bursts, and is too short for a person to change a table and then look at it.
const maxDescribedAge = 2 * time.Second

// PrepareApproximately is [Session.Prepare] for a statement that is likely to run at once. It saves listing a bucket
// twice: the description may miss what other processes have changed there in the last two seconds. No run does.
func (s *Session) PrepareApproximately(ctx context.Context, sql string) (*Statement, error) {
	if !s.engine.hasRemoteLake {
		return s.Prepare(ctx, sql)
	}
	return s.observePreparing(ctx, sql, func(ctx context.Context) (*Statement, error) {
		if statement, err := s.prepare(ctx, sql, objectstore.RecentMoment(maxDescribedAge)); err == nil {
			return statement, nil
		}
		return s.prepare(ctx, sql, nil)
	})
}
