package flightsvc

import (
	"time"

	"chevron/engine"
)

type sessionKey struct{ user, id string }

// session is an engine's session with what the protocol adds to it.
type session struct {
	*engine.Session
	sessionKey
	service *service

	// The rest is guarded by the service's lock.
	statements    map[string]*preparedStatement
	results       []*result // oldest first
	quota         *quota
	compression   string
	logins, calls int
	idle          *time.Timer
	idleSince     time.Time
	closed        bool
}

// attach returns a user's session for one more login, opening it if need be. The service is locked.
func (s *service) attach(user engine.User, id string) *session {
	key := sessionKey{user.Name, id}
	found := s.sessions[key]
	if found == nil {
		found = &session{Session: s.engine.NewSession(user), sessionKey: key, service: s, quota: s.quotas[user.Name], statements: map[string]*preparedStatement{}}
		found.idle = time.AfterFunc(s.IdleTimeout, found.expire)
		s.sessions[key] = found
	}
	found.logins++
	return found
}

// detach undoes attach. The service is locked.
func (s *session) detach() {
	if s.logins--; s.logins == 0 {
		s.close()
	}
}

// enter starts a call. The service is locked.
func (s *session) enter() { s.calls++ }

func (s *session) leave() {
	s.service.mu.Lock()
	defer s.service.mu.Unlock()
	if s.calls--; s.calls == 0 && !s.closed {
		s.idleSince = time.Now()
		s.idle.Reset(s.service.IdleTimeout)
	}
}

// expire frees what is large. Settings stay, since losing one would silently change answers.
func (s *session) expire() {
	s.service.mu.Lock()
	defer s.service.mu.Unlock()
	if s.calls == 0 && time.Since(s.idleSince) >= s.service.IdleTimeout { // a call may have come and gone since the timer fired
		s.ExpireTables()
		s.forgetResults(func(*result) bool { return true })
	}
}

// close frees all that the session holds. The service is locked.
func (s *session) close() {
	if s.closed {
		return
	}
	s.closed = true
	s.idle.Stop()
	delete(s.service.sessions, s.sessionKey)
	s.forgetResults(func(*result) bool { return true })
	for _, statement := range s.statements {
		statement.account.Close()
	}
	s.quota.statements -= len(s.statements)
	s.statements = nil
	s.Close()
}
