// Package s3 is an [objectstore.Store] over S3 and the stores that speak its protocol.
//
// A version is an ETag. Every read is conditional on it, so no query reads a mixture of two objects.
// Every write is conditional too, so none replaces what its writer has not seen.
package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	"golang.org/x/sync/semaphore"

	"chevron/fault"
	"chevron/objectstore"
)

const (
	// maxReads is how many range requests a client has in flight.
	maxReads = 96
	// A read of more than partSize is split, since one connection is slower than a network.
	partSize = 4 << 20
	// The SDK repeats a request that fails, and we one whose body breaks off.
	maxAttempts, maxBodyAttempts = 5, 3
	maxBackoff                   = 2 * time.Second
	// readTimeout bounds a part with its retries, so that a connection which falls silent
	// does not hold a query for ever.
	readTimeout, headerTimeout = 2 * time.Minute, 30 * time.Second
)

// client reaches the buckets of one endpoint. It is safe for concurrent use.
type client struct {
	api   *awss3.Client
	reads *semaphore.Weighted
	// writes counts the attempts to publish or remove an object.
	writes atomic.Int64
	// conditional has the names of the buckets that have been seen to honor the conditions of writes.
	conditional *sync.Map
}

// Options has what the SDK's own settings cannot say.
type Options struct {
	// Anonymous sends requests unsigned, for public buckets.
	Anonymous bool
	// VirtualHosts puts the bucket in the host name even with a custom endpoint, as is always done for AWS.
	VirtualHosts bool
}

// connect returns a client with the SDK's usual credentials, region and endpoint.
func connect(ctx context.Context, options Options) (*client, error) {
	transport := awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) {
		t.MaxIdleConns, t.MaxIdleConnsPerHost, t.ResponseHeaderTimeout = 2*maxReads, 2*maxReads, headerTimeout
	})
	settings, err := config.LoadDefaultConfig(ctx,
		config.WithHTTPClient(transport), config.WithDefaultRegion("us-east-1"))
	if err != nil {
		return nil, fault.New(fault.Invalid, "the AWS settings cannot be read: %w", err)
	}
	api := awss3.NewFromConfig(settings, func(o *awss3.Options) {
		o.UsePathStyle = o.BaseEndpoint != nil && !options.VirtualHosts
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired // a range has no checksum
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired // all stores know Content-MD5
		o.Retryer = retry.NewStandard(func(r *retry.StandardOptions) {
			// This is the answer to one of two conditional writes that overlap.
			conflict := retry.RetryableErrorCode{Codes: map[string]struct{}{"ConditionalRequestConflict": {}}}
			r.Retryables = append(r.Retryables, conflict)
			r.MaxAttempts, r.RateLimiter, r.Backoff = maxAttempts, ratelimit.None, retry.BackoffDelayerFunc(backoff)
		})
		if options.Anonymous {
			o.Credentials = aws.AnonymousCredentials{}
		}
	})
	return &client{api: api, reads: semaphore.NewWeighted(maxReads), conditional: new(sync.Map)}, nil
}

// with returns a client of the same endpoint and connections, with other credentials. region is "" for its own.
func (c *client) with(credentials aws.CredentialsProvider, region string) *client {
	api := awss3.New(c.api.Options(), func(o *awss3.Options) {
		o.Credentials = credentials
		o.Region = cmp.Or(region, o.Region)
	})
	return &client{api: api, reads: c.reads, conditional: c.conditional}
}

// backoff starts far lower than the SDK's second, because a query is waiting.
func backoff(attempt int, _ error) (time.Duration, error) {
	const firstBackoff = 25 * time.Millisecond
	return rand.N(min(firstBackoff<<min(2*attempt, 10), maxBackoff)), nil
}

// Store is the objects of a bucket under a prefix.
type Store struct {
	*client
	bucket string
	// prefix is empty or ends with a slash.
	prefix string
	// large says that the store's keys have been seen not to fit one page of a listing.
	large atomic.Bool
}

// folder returns the store of a folder of a bucket, which may be "".
func (c *client) folder(bucket, folder string) *Store {
	return &Store{client: c, bucket: bucket, prefix: asPrefix(strings.Trim(folder, "/"))}
}

func asPrefix(folder string) string {
	if folder == "" {
		return ""
	}
	return folder + "/"
}

// URL implements [objectstore.Store].
func (s *Store) URL(path string) string { return schemeName + "://" + s.bucket + "/" + s.prefix + path }

// RealURL implements [objectstore.Store]. S3 has no links.
func (s *Store) RealURL(path string) (string, error) { return s.URL(path), nil }

// Close implements [objectstore.Store]. The connections belong to the client.
func (s *Store) Close() {}

// Remote implements [objectstore.Store].
func (s *Store) Remote() bool { return true }

// Verify implements [objectstore.Store]. It would cost a request, and what the cache has of a version stays right.
func (s *Store) Verify(objectstore.Info) error { return nil }

// AwaitWriters implements [objectstore.Store]. An object appears only once it is complete.
func (s *Store) AwaitWriters(context.Context, objectstore.Info, func() error) (objectstore.Writers, error) {
	return objectstore.NoWriters, nil
}

// Read implements [objectstore.Store].
func (s *Store) Read(ctx context.Context, info objectstore.Info, offset int64, buffer []byte) error {
	if len(buffer) == 0 {
		return nil
	}
	parts := (len(buffer) + partSize - 1) / partSize
	return objectstore.ForEach(ctx, s, parts, func(ctx context.Context, i int) error {
		from, to := i*len(buffer)/parts, (i+1)*len(buffer)/parts
		return s.readPart(ctx, info, offset+int64(from), buffer[from:to])
	})
}

func (s *Store) readPart(ctx context.Context, info objectstore.Info, offset int64, buffer []byte) (err error) {
	if err := s.reads.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.reads.Release(1)
	limited, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	for range maxBodyAttempts {
		wanted := fmt.Sprintf("%d-%d", offset, offset+int64(len(buffer))-1)
		var response *awss3.GetObjectOutput
		response, err = s.api.GetObject(limited, &awss3.GetObjectInput{
			Bucket:  &s.bucket,
			Key:     new(s.prefix + info.Path),
			Range:   new("bytes=" + wanted),
			IfMatch: etagOf(info.Version),
		})
		switch status := statusOf(err); {
		case status == http.StatusPreconditionFailed, status == http.StatusNotFound,
			status == http.StatusRequestedRangeNotSatisfiable:
			return objectstore.Changed(info.Path)
		case err != nil:
			return s.explain(ctx, info.Path, err)
		}
		n := 0
		// Some stores ignore a condition or a range that they do not implement.
		switch {
		case response.ETag != nil && versionOf(response.ETag) != info.Version:
			err = objectstore.Changed(info.Path)
		case int64(len(buffer)) != info.Size &&
			!strings.HasPrefix(aws.ToString(response.ContentRange), "bytes "+wanted+"/"):
			err = errors.New("the store did not send the range that was asked for")
		default:
			n, err = io.ReadFull(response.Body, buffer)
		}
		_ = response.Body.Close() // all that matters has been read
		if err == nil || fault.CodeOf(err) == fault.Changed {
			return err
		}
		offset += int64(n)
		buffer = buffer[n:]
	}
	return s.explain(ctx, info.Path, err)
}

func versionOf(etag *string) string { return strings.Trim(aws.ToString(etag), `"`) }

func statusOf(err error) int {
	if failure, ok := errors.AsType[*awshttp.ResponseError](err); ok {
		return failure.HTTPStatusCode()
	}
	return 0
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
	cause := err.Error()
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		cause = strings.TrimSuffix(refusal.ErrorCode()+": "+refusal.ErrorMessage(), ": ")
	}
	switch statusOf(err) {
	case http.StatusForbidden, http.StatusUnauthorized:
		return fault.New(fault.Denied, "the server may not %s %s (%s); check its AWS credentials",
			verb, s.URL(path), cause)
	case http.StatusMovedPermanently:
		return fault.New(fault.Invalid, "bucket %q is in another region; set AWS_REGION to it", s.bucket)
	case http.StatusNotFound:
		return fault.New(fault.Invalid, "there is no bucket %q (%s)", s.bucket, cause)
	}
	return fault.New(fault.Unavailable, "cannot %s %s: %s", verb, s.URL(path), cause)
}
