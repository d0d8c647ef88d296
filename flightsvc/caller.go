package flightsvc

import (
	"context"
	"sync"

	"google.golang.org/grpc"

	"chevron/engine"
)

// caller is the session of one call, and the driver that made it.
type caller struct {
	*session
	driver
	// timesAsText is for JDBC, which would shift any other form of a time.
	timesAsText bool
}

type callerKey struct{}

func callerOf(ctx context.Context) caller { return ctx.Value(callerKey{}).(caller) }

// call is a stream whose sender has been admitted. Its response tells the client of any change to its reference.
type call struct {
	grpc.ServerStream
	caller
	ctx        context.Context
	credential credential
	// shown is zero if the client showed no reference.
	shown         reference
	referenceSent sync.Once
}

// admit checks the credential of a call and enters its session. The call must be ended.
func (s *service) admit(stream grpc.ServerStream) (*call, error) {
	ctx := stream.Context()
	headers := presentedIn(ctx)
	identity, err := s.lockAuthenticated(ctx, headers.credential)
	if err != nil {
		return nil, err
	}
	defer s.mu.Unlock()
	network := connectionOf(ctx)
	shown, hasReference := network.referenceOf(s.sealer, headers, identity.Name)
	c := &call{ServerStream: stream, credential: headers.credential, shown: shown}
	c.driver = driverOf(ctx)
	// A driver that adopts tokens shows that of a login only in its first call, when it has nothing to lose.
	// Other connections may have been opened with the same token, so it names no session. A cookie still may,
	// where a proxy keeps the server's tokens from the driver. Spark shares one token among all tasks of a JVM.
	if shown.FromLogin && (c.adoptsTokens() || c.driver == sparkDriver) {
		shown, hasReference = s.sealer.openReference(headers.cookieReference, identity.Name)
		hasReference = hasReference && !shown.FromLogin
	}
	// Other Java clients look like JDBC, but keep no cookies.
	c.timesAsText = headers.cookieReference != "" && c.needsTimesAsText(ctx)
	if err := s.countConnection(network, identity.User); err != nil {
		return nil, err
	}
	if hasReference {
		c.session = s.referencedSession(identity.User, shown)
	} else {
		c.session = s.unreferencedSession(identity.User, network)
	}
	c.SetUser(identity.User)
	c.enter(network)
	c.ctx = context.WithValue(ctx, callerKey{}, c.caller)
	return c, nil
}

func (c *call) Context() context.Context { return c.ctx }

// SendMsg sends the reference with the first message, by when a command has had its effect.
func (c *call) SendMsg(message any) error {
	c.referenceSent.Do(c.sendReference)
	return c.ServerStream.SendMsg(message)
}

func (c *call) end() {
	c.referenceSent.Do(c.sendReference)
	c.leave(c.adoptsTokens())
}

func (c *call) sendReference() {
	current := c.reference()
	// A client that starts to return references gets a session of its own, unless it has already put something in
	// this one.
	if c.Ownership() != engine.Owned && current.Holder == (randomID{}) {
		current = reference{ID: newID(), InTransaction: current.InTransaction}
	}
	if current == c.shown {
		return
	}
	sealed := c.service.sealer.sealReference(current, c.user)
	headers := cookieHeader(sealed)
	// A password or a bearer token is not repeated to a client that has no use for it.
	if c.adoptsTokens() || c.credential.scheme != basicScheme && c.credential.scheme != bearerScheme {
		headers.Set(authorizationHeader, sessionToken(sealed, c.credential))
	}
	_ = c.SetHeader(headers) // it fails only if the client has gone
}
