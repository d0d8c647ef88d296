package engine

import (
	"context"

	"chevron/catalog"
	"chevron/fault"
	"chevron/lakehouse"
	"chevron/objectstore"
	"chevron/types"
)

// A statement has to list a bucket to see the changes before it, which takes as long as many queries do. But most
// listings show what the last one did. So a query is planned on the guess that nothing has changed, while the new
// listing is on its way, and may even start to run (head_start.go). Nobody gets the query, or its error, until the
// listing has borne out the guess. Otherwise it is planned again.

// viewAt returns a view whose lake answers from a moment, or from its own if that is nil.
func (s *Session) viewAt(moment *objectstore.Moment) *view {
	v := s.newView()
	setMoment(v.stored, moment)
	return v
}

// setMoment does nothing to the view of a transaction, or to that of a lake beside other sources.
func setMoment(stored catalog.View, moment *objectstore.Moment) {
	if lake, ok := stored.(*lakehouse.View); ok && moment != nil {
		lake.SetMoment(moment)
	}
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

// PrepareApproximately is [Session.Prepare] for a statement that is likely to run at once. It saves listing a bucket
// twice: the description may miss what other processes have changed there in the last two seconds. No run does.
func (s *Session) PrepareApproximately(ctx context.Context, sql string) (*Statement, error) {
	if !s.engine.hasRemoteLake {
		return s.Prepare(ctx, sql)
	}
	return s.observePreparing(ctx, sql, func(ctx context.Context) (*Statement, error) {
		statement, err := s.prepare(ctx, sql, objectstore.RecentMoment())
		if err == nil || fault.CodeOf(err) == fault.Unavailable {
			return statement, err
		}
		return s.prepare(ctx, sql, nil) // the statement may need what has just been written
	})
}
