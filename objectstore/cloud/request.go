package cloud

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"time"

	"chevron/fault"
)

const (
	// DefaultTimeout is how long a connection may be silent, unless the user says otherwise.
	DefaultTimeout = 30 * time.Second
	maxAttempts    = 5
	// The pauses start far lower than the SDKs' second, because a query is waiting.
	firstBackoff, maxBackoff = 100 * time.Millisecond, 2 * time.Second
)

// Tune sets a transport up for many requests at once, each of which fails if its connection is silent for a timeout.
// That is [DefaultTimeout] if it is zero.
func Tune(transport *http.Transport, timeout time.Duration) {
	timeout = cmp.Or(timeout, DefaultTimeout)
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = 2*maxReads, 2*maxReads
	// An object is read as it is stored, also if its metadata says that it is compressed.
	transport.DisableCompression = true
	// HTTP/2 would put all requests on one connection, which is slower than the network and hides a silent request.
	transport.Protocols = new(http.Protocols)
	transport.Protocols.SetHTTP1(true)
	if transport.TLSClientConfig != nil {
		transport.TLSClientConfig.NextProtos = nil
	}
	dialer := net.Dialer{Timeout: timeout}
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		connection, err := dialer.DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return timedConnection{connection, timeout}, nil
	}
}

// NewTransport returns a transport after [Tune], which goes through the proxy that the environment names.
func NewTransport(timeout time.Duration) *http.Transport {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment}
	Tune(transport, timeout)
	return transport
}

// WithoutRedirects returns a client for a service that has none. Following one would pass credentials on to another
// host: those that a transport adds, and a signature in the URL as the referrer.
func WithoutRedirects(transport http.RoundTripper) *http.Client {
	stop := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &http.Client{Transport: transport, CheckRedirect: stop}
}

// timedConnection fails once no byte has gone either way for a timeout.
type timedConnection struct {
	net.Conn
	timeout time.Duration
}

func (c timedConnection) Read(buffer []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.timeout)) // it fails only if the read does
	return c.Conn.Read(buffer)
}

func (c timedConnection) Write(buffer []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.timeout)) // it fails only if the write does
	return c.Conn.Write(buffer)
}

// Failure is why a request failed.
type Failure struct {
	// Status is that of HTTP, or zero if no answer came. An unmet [Condition] gives 412.
	Status int
	// Cause is shown to users, and so must hold no secret.
	Cause string
	// Transient says that another attempt may succeed.
	Transient bool
	// Err is the SDK's own error, if any.
	Err error
}

func (f *Failure) Error() string { return f.Cause }

func (f *Failure) Unwrap() error { return f.Err }

// Refusal returns the failure of a request that the service has answered with a status.
func Refusal(status int, cause string) *Failure {
	isTransient := status == http.StatusRequestTimeout || status == http.StatusTooManyRequests ||
		status >= http.StatusInternalServerError && status != http.StatusNotImplemented
	return &Failure{Status: status, Cause: cmp.Or(cause, http.StatusText(status)), Transient: isTransient}
}

// Breakdown returns the failure of a request that got no whole answer.
func Breakdown(err error) *Failure {
	if failure, ok := errors.AsType[*Failure](err); ok {
		return failure
	}
	_, isOfNetwork := errors.AsType[*net.OpError](err)
	failure := &Failure{Cause: err.Error(), Transient: isOfNetwork || errors.Is(err, io.ErrUnexpectedEOF), Err: err}
	if request, ok := errors.AsType[*url.Error](err); ok {
		failure.Cause, failure.Transient = request.Err.Error(), true // the URL may hold a signature
	}
	return failure
}

// Unauthorized returns the failure of a request for which the server's own credentials could not be had.
func Unauthorized(err error) *Failure {
	failure := Breakdown(err)
	if !failure.Transient {
		failure.Status = http.StatusUnauthorized
	}
	return failure
}

// StatusOf returns the status of a [*Failure], and zero for any other error.
func StatusOf(err error) int {
	if failure, ok := errors.AsType[*Failure](err); ok {
		return failure.Status
	}
	return 0
}

// retry makes a request until it succeeds, fails for good, or has been made maxAttempts times.
func retry[T any](ctx context.Context, request func() (T, error)) (T, error) {
	backoff := firstBackoff
	for attempt := 1; ; attempt++ {
		answer, err := request()
		if failure, ok := errors.AsType[*Failure](err); !ok || !failure.Transient || attempt == maxAttempts {
			return answer, err
		}
		select {
		case <-ctx.Done():
			return answer, ctx.Err()
		case <-time.After(rand.N(backoff)):
		}
		backoff = min(4*backoff, maxBackoff)
	}
}

// Retry makes a request again while it gives a transient [*Failure], a few times and after growing pauses.
func Retry(ctx context.Context, request func() error) error {
	_, err := retry(ctx, func() (struct{}, error) { return struct{}{}, request() })
	return err
}

// explain classifies the failure of a request to read, and says what to do about it.
func (s *Store) explain(ctx context.Context, path string, err error) error {
	return s.explainFailureTo(ctx, "read", path, err)
}

func (s *Store) explainFailureTo(ctx context.Context, verb, path string, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if fault.OutOfDescriptors(err) {
		return fault.New(fault.Exhausted, "cannot %s %s: %w", verb, s.URL(path), err)
	}
	switch cause := err.Error(); StatusOf(err) {
	case http.StatusForbidden, http.StatusUnauthorized:
		return fault.New(fault.Denied, "the server may not %s %s (%s); check its %s credentials",
			verb, s.URL(path), cause, s.client.vendor.Name)
	case http.StatusMovedPermanently:
		return fault.New(fault.Invalid, "bucket %q is at another endpoint (%s)", s.bucket, cause)
	case http.StatusNotFound:
		return fault.New(fault.Invalid, "there is no bucket %q (%s)", s.bucket, cause)
	default:
		return fault.New(fault.Unavailable, "cannot %s %s: %s", verb, s.URL(path), cause)
	}
}
