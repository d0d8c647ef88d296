package flightsvc

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"google.golang.org/grpc/status"

	"chevron/engine"
	"chevron/fault"
)

// sessionKey names a session. The zero id is the user's common session.
type sessionKey struct {
	user string
	id   randomID
}

// session is an engine's session with what the protocol adds to it.
type session struct {
	*engine.Session
	sessionKey
	service *service
	// holder and losses are as in a [reference].
	holder randomID
	losses uint32

	// The rest is guarded by the service's lock.
	statements  map[randomID]*preparedStatement
	commands    int       // those of the statements that are no queries
	results     []*result // oldest first
	quota       *quota
	compression string
	// unreportedLoss, if not empty, is why the session before this one ended, which the client has yet to hear.
	unreportedLoss string
	// connection is that of the latest call.
	connection *connection
	calls      int
	idle       *time.Timer
	lastUsed   time.Time
	// hadState is what hasState said after the latest call.
	hadState bool
	closed   bool
}

// referencedSession returns the session of a reference, and opens it if need be. The service is locked.
func (s *service) referencedSession(user engine.User, shown reference) *session {
	found := s.findSession(user, shown)
	found.SetOwnership(engine.Owned)
	return found
}

// unreferencedSession returns the session of a client that shows no reference: that of
// its connection if no one else can be using that, and else the common one. The service is locked.
func (s *service) unreferencedSession(user engine.User, c *connection) *session {
	id, ownership := randomID{}, engine.Common
	if c.direct {
		// The connection no longer stands for a session whose reference has come back.
		if taken := s.session(sessionKey{user.Name, c.id}); taken != nil && taken.Ownership() == engine.Owned {
			c.id = newID()
		}
		id = c.id
		ownership = engine.Transient
	}
	found := s.findSession(user, reference{ID: id})
	found.SetOwnership(ownership)
	return found
}

func (s *service) session(key sessionKey) *session {
	if held := s.quotas[key.user]; held != nil {
		return held.sessions[key.id]
	}
	return nil
}

const lostElsewhere = "the server was restarted, or the call reached another replica"

// findSession replaces a session whose state is not here by a blank one, which reports the loss.
func (s *service) findSession(user engine.User, shown reference) *session {
	key := sessionKey{user.Name, shown.ID}
	found, holder := s.session(key), s.id
	if found != nil {
		holder = found.holder
	}
	isElsewhere := shown.Holder != randomID{} && shown.Holder != holder
	if found != nil {
		if found.losses > shown.Losses || found.losses == shown.Losses && !isElsewhere {
			return found
		}
		// The client has been to another replica since, so what is here is out of date.
		found.close()
	}
	loss, losses := "", shown.Losses
	if record, ok := s.lost[key]; ok && record.losses >= shown.Losses {
		loss = record.cause
		losses = record.losses + 1
	} else if isElsewhere {
		loss = lostElsewhere
		losses = shown.Losses + 1
	}
	delete(s.lost, key)
	opened := &session{
		Session: s.engine.NewSession(user), sessionKey: key, service: s, holder: s.id, losses: losses,
		statements: map[randomID]*preparedStatement{}, quota: s.quotas[user.Name], unreportedLoss: loss,
	}
	if shown.InTransaction {
		opened.Begin()
	}
	opened.OnEnd(opened.loseWithNotice)
	s.makeRoom(opened.quota)
	opened.quota.sessions[key.id] = opened
	opened.idle = time.AfterFunc(s.IdleTimeout, opened.expire)
	return opened
}

// hasState reports whether a blank session would act otherwise. Prepared statements do not count, since their
// handles bring them back, and nor do tickets, which fail by name. The service is locked.
func (s *session) hasState() bool {
	return s.unreportedLoss != "" || s.compression != "" || s.HasState()
}

// expectsState reports whether a command is prepared, or a transaction may write. ADBC ignores the headers of the calls
// that update and ingest, so its reference has to allow for their effect beforehand. The service is locked.
func (s *session) expectsState() bool {
	return (s.commands > 0 || s.InTransaction() && s.MayWrite()) && s.Ownership() == engine.Owned
}

// reference returns what the client should hold.
func (s *session) reference() reference {
	s.service.mu.Lock()
	defer s.service.mu.Unlock()
	current := reference{ID: s.id, Losses: s.losses, InTransaction: s.InTransaction()}
	if !s.closed && (s.hasState() || s.expectsState()) {
		current.Holder = s.holder
	}
	return current
}

const lostSessionMessage = "the session's settings and temporary objects are gone"

// IsSessionLost reports whether a call failed to tell of a lost session. No later call will, so it must be shown.
func IsSessionLost(err error) bool {
	return strings.Contains(status.Convert(err).Message(), lostSessionMessage)
}

// reportLoss fails once after state was lost. It comes before whatever depends on the state,
// and not in calls such as listings, whose errors drivers keep to themselves.
func (s *session) reportLoss() error {
	s.service.mu.Lock()
	defer s.service.mu.Unlock()
	cause := s.unreportedLoss
	if cause == "" {
		return nil
	}
	s.unreportedLoss = ""
	return fault.New(fault.NotFound,
		"%s, as is all that it had not committed, because %s; "+
			"this call did nothing, and the next has a fresh session, so set and create them again",
		lostSessionMessage, cause)
}

// enter starts a call. The service is locked.
func (s *session) enter(c *connection) {
	s.calls++
	s.connection = c
}

// leave ends a call. movesOn says that a client without a reference will have one in its next call.
func (s *session) leave(movesOn bool) {
	s.service.mu.Lock()
	defer s.service.mu.Unlock()
	s.calls--
	if s.calls > 0 || s.closed {
		return
	}
	s.lastUsed = time.Now()
	s.hadState = s.hasState()
	isEmpty := !s.hadState && len(s.statements)+len(s.results) == 0 && !s.InTransaction()
	if movesOn && isEmpty && s.Ownership() != engine.Owned {
		s.close()
	} else {
		s.idle.Reset(s.service.IdleTimeout)
	}
}

func (s *session) expire() {
	s.service.mu.Lock()
	defer s.service.mu.Unlock()
	// A call may have come and gone since the timer fired.
	if timeout := s.service.IdleTimeout; s.calls == 0 && time.Since(s.lastUsed) >= timeout {
		s.lose(fmt.Sprintf("it lay idle for the server's --idle-timeout of %s", timeout))
	}
}

// lostSession is the record of a session that ended with state, which a client may still count on.
type lostSession struct {
	cause  string
	losses uint32
}

// maxLostSessions bounds the records to about 10 MB.
const maxLostSessions = 1 << 16

// lose closes the session, and sees to it that its client will hear of what it held. The service is locked.
func (s *session) lose(cause string) {
	if !s.closed && s.hasState() {
		if len(s.service.lost) == maxLostSessions {
			// Under a new id, the references that the records were for count as those from before a restart.
			s.service.id = newID()
			clear(s.service.lost)
		}
		s.service.lost[s.sessionKey] = lostSession{cmp.Or(s.unreportedLoss, cause), s.losses}
	}
	s.close()
}

// loseWithNotice is lose for a session that is ended on purpose, which its client hears of even if it held nothing.
func (s *session) loseWithNotice(cause string) {
	s.service.mu.Lock()
	defer s.service.mu.Unlock()
	s.unreportedLoss = cause
	s.lose(cause)
}

// close frees all that the session holds. The service is locked.
func (s *session) close() {
	if s.closed {
		return
	}
	s.closed = true
	s.idle.Stop()
	s.forgetResults(func(*result) bool { return true })
	for id := range s.statements {
		s.forgetStatement(id)
	}
	s.Close()
	delete(s.quota.sessions, s.id)
	s.service.forgetIfUnused(s.user)
}
