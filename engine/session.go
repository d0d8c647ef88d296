package engine

import (
	"sync"
	"sync/atomic"
	"time"

	"chevron/catalog"
	"chevron/fault"
)

// Session is the settings and the temporary objects of one client. It is safe for concurrent use.
type Session struct {
	engine    *Engine
	id        int64
	started   time.Time
	ownership atomic.Uint32
	// lastStatement is when the latest was planned, in microseconds since 1970.
	lastStatement atomic.Int64
	// ended is the error of every statement after [Session.End].
	ended atomic.Pointer[error]

	mu       sync.Mutex
	user     User
	onEnd    func(cause string)
	settings settings
	// hasSettings says that some setting is not the default.
	hasSettings bool
	objects     objectSet // nil once the session is closed
	// beforeTransaction is what a rollback goes back to. It is nil outside a transaction.
	beforeTransaction objectSet
	// isReadOnly says that the open transaction was begun so.
	isReadOnly bool
	// changes is what the open transaction has done to the lake. It is nil until that writes.
	changes catalog.Transaction
	// releasedViews has the materialized views whose rows may be dropped after a commit.
	releasedViews []catalog.Name
	written       writtenRows
}

// NewSession returns a session, which must be closed.
func (e *Engine) NewSession(user User) *Session {
	s := e.newUnlistedSession(user)
	e.sessions.add(s)
	return s
}

func (e *Engine) newUnlistedSession(user User) *Session {
	s := &Session{engine: e, started: time.Now(), user: user, settings: e.defaultSettings(), objects: objectSet{}}
	s.lastStatement.Store(s.started.UnixMicro())
	return s
}

// Close drops the temporary objects. Running queries keep what they read until they end.
func (s *Session) Close() {
	s.engine.sessions.remove(s)
	s.dropState()
}

func (s *Session) dropState() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.objects.release()
	s.beforeTransaction.release()
	s.objects = nil
	s.beforeTransaction = nil
	s.dropChanges()
}

// HasState reports whether a new session would differ in a setting or a temporary object, now or after a rollback.
func (s *Session) HasState() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.objects)+len(s.beforeTransaction) > 0 || s.hasSettings || s.changes != nil
}

// InTransaction reports whether a transaction is open.
func (s *Session) InTransaction() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.beforeTransaction != nil
}

// TemporaryBytes returns the memory and the disk that the temporary objects take.
func (s *Session) TemporaryBytes() int64 {
	_, held := s.temporaryUse()
	return held.memory + held.disk
}

type heldBytes struct{ memory, disk int64 }

// temporaryUse returns the number of temporary objects, and what they take with those kept for a rollback.
func (s *Session) temporaryUse() (objects int64, held heldBytes) {
	s.mu.Lock()
	defer s.mu.Unlock()
	versions, files := map[*temporary]bool{}, map[*tableFile]bool{}
	for _, set := range []objectSet{s.objects, s.beforeTransaction} {
		for _, object := range set {
			for version := object; version != nil && !versions[version]; version = version.earlier {
				versions[version] = true
				held.memory += version.account.Used()
				if version.file != nil && !files[version.file] {
					files[version.file] = true
					held.disk += version.file.file.Size()
				}
			}
		}
	}
	return int64(len(s.objects)), held
}

var errClosed = fault.New(fault.Canceled, "the session is closed")
