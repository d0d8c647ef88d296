package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"chevron/fault"
	"chevron/types"
)

// sessionList has the open sessions, for system.sessions and end_session.
type sessionList struct {
	mu     sync.Mutex
	lastID int64
	open   map[int64]*Session
}

// add gives a session its id.
func (l *sessionList) add(s *Session) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lastID++
	s.id = l.lastID
	l.open[s.id] = s
}

func (l *sessionList) remove(s *Session) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.open[s.id] == s {
		delete(l.open, s.id)
	}
}

// visibleTo returns the sessions of a user or, for an administrator, of everyone, oldest first.
func (l *sessionList) visibleTo(user User) []*Session {
	l.mu.Lock()
	sessions := slices.Collect(maps.Values(l.open))
	l.mu.Unlock()
	sessions = slices.DeleteFunc(sessions, func(s *Session) bool { return !user.oversees(s.currentUser().Name) })
	slices.SortFunc(sessions, func(a, b *Session) int { return cmp.Compare(a.id, b.id) })
	return sessions
}

// ID returns the session's number in system.sessions.
func (s *Session) ID() int64 { return s.id }

// OnEnd has listener called when [Session.End] is about to close the session, so that its client can be told.
func (s *Session) OnEnd(listener func(cause string)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.onEnd = listener
}

// End closes a session against its client's will. Its running statements are canceled, and any later one fails.
// The cause completes the sentence "the session has ended, because".
func (s *Session) End(cause string) {
	s.mu.Lock()
	listener := s.onEnd
	s.mu.Unlock()
	if listener != nil {
		listener(cause)
	}
	ended := fault.New(fault.Canceled, "the session has ended, because %s", cause)
	s.ended.Store(&ended)
	s.Close()
	for _, a := range s.engine.monitor.activities() {
		if a.snapshot().SessionID == s.id {
			a.cancel(ended)
		}
	}
}

// EndSession ends another session of the session's user or, for an administrator, of anyone.
func (s *Session) EndSession(id int64) error {
	if id == s.id {
		return fault.New(fault.Invalid, "session %d is this one; end it from another, or close it in the client", id)
	}
	for _, other := range s.engine.sessions.visibleTo(s.currentUser()) {
		if other.id == id {
			other.End("it was ended with end_session")
			return nil
		}
	}
	return fault.New(fault.NotFound, "there is no session %d; system.sessions lists those that are open", id)
}

var sessionColumns = slices.Concat(
	bigIntColumns("session_id"), textColumns("user_name"), columnsOf(types.Boolean, []string{"is_current"}),
	columnsOf(types.TimestampTZ, []string{"started", "last_statement"}),
	bigIntColumns("active_queries", "memory_bytes"),
	bigIntColumns("temporary_objects", "temporary_memory_bytes", "temporary_disk_bytes"),
	columnsOf(types.Boolean, []string{"in_transaction"}),
)

func sessionRows(_ context.Context, v *view) (rows [][]types.Value, _ error) {
	queries, queryBytes := map[int64]int64{}, map[int64]int64{}
	for _, a := range v.monitor.activities() {
		id := a.snapshot().SessionID
		queries[id]++
		queryBytes[id] += a.account.Used()
	}
	for _, s := range v.sessions.visibleTo(v.user) {
		objects, held := s.temporaryUse()
		rows = append(rows, []types.Value{
			types.BigIntOf(s.id), types.VarcharOf(s.currentUser().Name), types.BoolOf(s.id == v.sessionID),
			types.ValueOf(types.TimestampTZ, s.started.UnixMicro()),
			types.ValueOf(types.TimestampTZ, s.lastStatement.Load()),
			types.BigIntOf(queries[s.id]), types.BigIntOf(queryBytes[s.id] + held.memory),
			types.BigIntOf(objects), types.BigIntOf(held.memory), types.BigIntOf(held.disk),
			types.BoolOf(s.InTransaction()),
		})
	}
	return rows, nil
}
