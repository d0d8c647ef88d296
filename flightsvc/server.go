// Package flightsvc serves an engine over Arrow Flight SQL, and over plain Flight for clients with no SQL layer.
//
// # The life of a query
//
// GetFlightInfo plans a query, or carries out a command, and answers with one signed ticket.
// DoGet runs the plan for as long as the client listens. Drivers cancel only by
// dropping that call, and often never fetch the result of a command, which is why the work is split so.
//
// A client that asks for partitions gets tickets that hold the query instead, which any
// replica with the same key plans anew in DoGet.
//
// # Sessions
//
// A client holds its session by a signed [reference]. A response carries it both as a cookie, which JDBC returns,
// and inside a bearer token, which ADBC adopts. So a session outlives connections, and shares them with others.
// It ends with CloseSession, or when it has lain idle. If it then had settings or temporary objects, or if
// they are on another server, the client's next statement fails and says so.
//
// A call that shows no reference gets the session of its connection if no proxy is in between, and otherwise
// one that is common to its user. The engine refuses to keep in those what could be lost unnoticed, or shared.
//
// The service is implemented directly rather than through arrow-go's Flight SQL
// server, which neither splits results nor sends them without copying, and takes no plain Flight.
package flightsvc

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"log/slog"
	"net"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	lru "github.com/hashicorp/golang-lru/v2"
	"google.golang.org/grpc"
	"google.golang.org/grpc/keepalive"

	"chevron/engine"
	"chevron/fault"
	"chevron/flightsvc/auth"
)

// The defaults of [Options].
const (
	DefaultIdleTimeout        = time.Hour
	DefaultTokenLifetime      = 24 * time.Hour
	DefaultTicketLifetime     = 24 * time.Hour
	DefaultStallTimeout       = 5 * time.Minute
	DefaultMaxUserConnections = 1024
)

// maxMessageBytes is the size limit of one message from a client, such as a batch to ingest.
const maxMessageBytes = 256 << 20

// Options configures a [Server]. The zero value serves anyone, without TLS.
type Options struct {
	// Auth, if not nil, must accept a credential for every call.
	Auth *auth.Authenticator
	// TLS, if not nil, encrypts connections. A verified client certificate is a credential.
	TLS *tls.Config
	// IdleTimeout is how long an unused session lasts.
	IdleTimeout time.Duration
	// StallTimeout is how long a client may leave a stream of records waiting.
	StallTimeout time.Duration
	// MaxUserConnections is the most network connections that one user has.
	MaxUserConnections int
	// TokenLifetime is how long the token that is given for a password lasts.
	TokenLifetime time.Duration
	// SigningKey signs tokens and tickets. Replicas share one; without it the server makes its own.
	SigningKey []byte
	// TicketLifetime is how long the ticket of a partition lasts.
	TicketLifetime time.Duration
	// Version is reported to clients, after that of the SQL dialect.
	Version string
	// Logger takes refused clients, internal errors and damaged files.
	Logger *slog.Logger
}

// Server is a Flight SQL server.
type Server struct {
	grpc    *grpc.Server
	service *service
	health  *healthService
}

// service implements the calls of Flight.
type service struct {
	flight.BaseFlightServer
	Options
	engine *engine.Engine
	sealer sealer
	// security has Auth and TLS as they are now. Those of the options only tell whether there are any.
	security atomic.Pointer[security]
	// honoredLogins has the hashes of the login tokens that were given or accepted here, which outlast their key.
	honoredLogins *lru.Cache[[sha256.Size]byte, struct{}]

	mu sync.Mutex
	// id is the holder in the references that this server gives out.
	id              randomID
	lost            map[sessionKey]lostSession
	results         map[string]*result
	quotas          map[string]*quota
	unauthenticated []unauthenticatedConn // oldest first
}

// New returns a server of an engine.
func New(e *engine.Engine, options Options) *Server {
	options.IdleTimeout = cmp.Or(options.IdleTimeout, DefaultIdleTimeout)
	options.TokenLifetime = cmp.Or(options.TokenLifetime, DefaultTokenLifetime)
	options.StallTimeout = cmp.Or(options.StallTimeout, DefaultStallTimeout)
	options.MaxUserConnections = cmp.Or(options.MaxUserConnections, DefaultMaxUserConnections)
	options.TicketLifetime = cmp.Or(options.TicketLifetime, DefaultTicketLifetime)
	options.Logger = cmp.Or(options.Logger, slog.Default())
	s := &service{
		Options: options, engine: e, sealer: newSealer(options.SigningKey),
		id: newID(), lost: map[sessionKey]lostSession{}, results: map[string]*result{}, quotas: map[string]*quota{},
	}
	s.security.Store(newSecurity(0, options.Auth, options.TLS))
	s.honoredLogins, _ = lru.New[[sha256.Size]byte, struct{}](maxHonoredLogins) // only a size below 1 fails
	transport := currentTransport{s.security.Load().transport, s}
	settings := []grpc.ServerOption{
		grpc.Creds(openingRecorder{transport}),
		grpc.StatsHandler(connectionTracker{s}),
		grpc.StreamInterceptor(s.guard),
		grpc.ForceServerCodecV2(newCodec()),
		grpc.MaxRecvMsgSize(maxMessageBytes),
		grpc.MaxHeaderListSize(64 << 10),
		grpc.MaxConcurrentStreams(1024),
		grpc.WriteBufferSize(512 << 10),
		// Fixed windows also spare each small call the ping with which gRPC sizes them.
		grpc.StaticStreamWindowSize(4 << 20),
		grpc.StaticConnWindowSize(16 << 20),
		// Standing goroutines keep the stacks that parsing and planning have grown.
		grpc.NumStreamWorkers(uint32(2 * runtime.GOMAXPROCS(0))),
		// Pings find clients that vanished; clients may ping as often as any driver lets them.
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: 30 * time.Second, Timeout: 30 * time.Second}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: time.Second, PermitWithoutStream: true}),
		grpc.WaitForHandlers(true),
	}
	server := &Server{grpc: grpc.NewServer(settings...), service: s}
	server.grpc.RegisterService(asStreams(pb.FlightService_ServiceDesc), s)
	server.health = registerHealth(server.grpc)
	return server
}

// Serve answers connections until [Server.Shutdown].
func (s *Server) Serve(listener net.Listener) error {
	return s.grpc.Serve(limitingListener{listener, s.service})
}

// ServeUntil answers connections until ctx ends or the listener fails.
// It then shuts the server down, and gives running calls up to drainTimeout to finish.
func (s *Server) ServeUntil(ctx context.Context, listener net.Listener, drainTimeout time.Duration) (err error) {
	failed := make(chan error, 1)
	go func() { failed <- s.Serve(listener) }()
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	drain, cancel := context.WithTimeout(context.Background(), drainTimeout)
	defer cancel()
	s.Shutdown(drain)
	return err
}

// cancelGrace is how long a canceled call is waited for. One that takes longer is not looking at its context.
const cancelGrace = 500 * time.Millisecond

// Shutdown refuses new calls and waits for running ones, which it cancels once ctx ends.
// It returns soon after that even if some go on, which [engine.Engine.ActiveQueries] then shows.
func (s *Server) Shutdown(ctx context.Context) {
	s.health.stopServing()
	defer context.AfterFunc(ctx, s.grpc.Stop)()
	stopped := make(chan struct{})
	go func() {
		s.grpc.GracefulStop()
		close(stopped)
	}()
	select {
	case <-stopped:
	case <-ctx.Done():
	}
	select {
	case <-stopped:
	case <-time.After(cancelGrace):
		s.service.Logger.Warn("stopping without the calls that ignore being canceled")
	}
	s.service.mu.Lock()
	defer s.service.mu.Unlock()
	for _, held := range s.service.quotas {
		for _, session := range held.sessions {
			session.close()
		}
	}
}

// guard is around every call: it finds the caller's session, contains panics and turns errors into statuses.
func (s *service) guard(
	server any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handle grpc.StreamHandler,
) (err error) {
	defer func() { err = s.statusOf(info.FullMethod, err) }()
	defer fault.Recover(&err)
	if info.FullMethod == handshakeMethod || isHealthMethod(info.FullMethod) {
		return handle(server, unreadStream{stream})
	}
	call, err := s.admit(stream)
	if err != nil {
		return err
	}
	defer call.end()
	return handle(server, call)
}

type streamWithContext struct {
	grpc.ServerStream
	ctx context.Context
}

func (s streamWithContext) Context() context.Context { return s.ctx }
