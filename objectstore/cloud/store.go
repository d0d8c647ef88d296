// Package cloud is an [objectstore.Store] over a bucket of any vendor: folders made of flat keys, reads in ranges,
// uploads in parts, retries and errors. The packages s3, gcs and azure each give it their requests, as an [API].
//
// Every read is conditional on a version, so no query reads a mixture of two objects.
// Every write is conditional too, so none replaces what its writer has not seen.
package cloud

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"chevron/objectstore"
)

const (
	// maxReads is how many range requests a client has in flight.
	maxReads = 96
	// A read of more than partSize is split, since one connection is slower than a network.
	partSize = 4 << 20
	// readTimeout bounds a part with its retries, so that a connection which trickles does not hold a query for ever.
	readTimeout = 3 * time.Minute
)

// Client is what the stores of one vendor share. It is safe for concurrent use.
type Client struct {
	vendor Vendor
	reads  *semaphore.Weighted
	// writes counts the attempts to publish or remove an object.
	writes atomic.Int64
	// conditional has the names of the buckets that have been seen to honor the conditions of writes.
	conditional sync.Map
}

// NewClient returns a client that has no store yet.
func NewClient(vendor Vendor) *Client {
	return &Client{vendor: vendor, reads: semaphore.NewWeighted(maxReads)}
}

// Store is the objects of a bucket under a prefix.
type Store struct {
	client *Client
	api    API
	bucket string
	// prefix is empty or ends with a slash.
	prefix string
	// large says that the store's keys have been seen not to fit one page of a listing.
	large  atomic.Bool
	listed objectstore.Inventory
}

// Open returns the store of a folder, which may be "", of the bucket that an API reaches.
func (c *Client) Open(api API, bucket, folder string) *Store {
	return &Store{client: c, api: api, bucket: bucket, prefix: asPrefix(strings.Trim(folder, "/"))}
}

func asPrefix(folder string) string {
	if folder == "" {
		return ""
	}
	return folder + "/"
}

// URL implements [objectstore.Store].
func (s *Store) URL(path string) string {
	return s.client.vendor.Scheme + "://" + s.bucket + "/" + s.prefix + path
}

// RealURL implements [objectstore.Store]. A bucket has no links.
func (s *Store) RealURL(path string) (string, error) { return s.URL(path), nil }

// Endpoint names the service that has the bucket, since two services may have buckets of the same name.
func (s *Store) Endpoint() string { return s.api.Endpoint() }

// Close implements [objectstore.Store]. The connections are shared with other stores.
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

func (s *Store) readPart(ctx context.Context, info objectstore.Info, offset int64, buffer []byte) error {
	if err := s.client.reads.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.client.reads.Release(1)
	limited, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	err := Retry(limited, func() error {
		n, err := s.readOnce(limited, info, offset, buffer)
		offset, buffer = offset+int64(n), buffer[n:] // the next attempt goes on from there
		return err
	})
	switch status := StatusOf(err); {
	case err == nil:
		return nil
	case status == http.StatusPreconditionFailed, status == http.StatusNotFound,
		status == http.StatusRequestedRangeNotSatisfiable:
		return objectstore.Changed(info.Path)
	}
	return s.explain(ctx, info.Path, err)
}

// readOnce makes one request, and returns how much of the buffer that has filled.
func (s *Store) readOnce(ctx context.Context, info objectstore.Info, offset int64, buffer []byte) (int, error) {
	length := int64(len(buffer))
	got, err := s.api.Get(ctx, s.prefix+info.Path, info.Version, offset, length)
	if err != nil {
		return 0, err
	}
	defer func() { _ = got.Body.Close() }() // all that matters has been read
	// Some stores ignore a condition or a range that they do not implement.
	switch {
	case got.Version != "" && got.Version != info.Version:
		return 0, Refusal(http.StatusPreconditionFailed, "")
	case length != info.Size && !strings.HasPrefix(got.ContentRange, "bytes "+span(offset, length)+"/"):
		return 0, &Failure{Cause: "the store did not send the range that was asked for", Transient: true}
	}
	n, err := io.ReadFull(got.Body, buffer)
	if err != nil {
		return n, &Failure{Cause: "the response broke off: " + err.Error(), Transient: true}
	}
	return n, nil
}

// RangeHeader returns the value of the header Range that asks for some bytes.
func RangeHeader(offset, length int64) string { return "bytes=" + span(offset, length) }

func span(offset, length int64) string { return fmt.Sprintf("%d-%d", offset, offset+length-1) }
