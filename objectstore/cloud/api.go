package cloud

import (
	"context"
	"io"

	"chevron/objectstore"
)

// API is the requests that a vendor's service takes for one bucket. It is safe for concurrent use.
//
// Each call is one attempt, and an error is a [*Failure] if the service gave it or another attempt may help.
type API interface {
	// Endpoint names the service in a way that outlasts the process, and holds no secret.
	Endpoint() string
	// List returns one page of keys.
	List(ctx context.Context, request ListRequest) (Page, error)
	// Head describes the current version of an object.
	Head(ctx context.Context, key string) (Object, error)
	// Get begins to read some bytes of a version of an object.
	Get(ctx context.Context, key, version string, offset, length int64) (Range, error)
	// Put writes a whole object, and returns its version.
	Put(ctx context.Context, target Target, content []byte, when Condition) (string, error)
	// Begin starts to write an object in parts. The context lasts until they are completed or aborted.
	Begin(ctx context.Context, target Target) (Parts, error)
	// Delete removes a version of an object, or any if version is "".
	Delete(ctx context.Context, key, version string) error
}

// ListRequest asks for the keys that start with a prefix.
type ListRequest struct {
	Prefix string
	// Shallow stops at the next slash, and asks for the prefixes of what lies beyond.
	Shallow bool
	// Limit is the most keys that the page may have, or zero for the service's own limit.
	Limit int32
	// After is [Page.Next] of the page before, or "" for the first.
	After string
}

// Page is a part of a listing. It may be short or empty without being the last.
type Page struct {
	// Keys has whole keys as its paths. Those of prefixes and of the markers of folders end with a slash.
	Keys []objectstore.Info
	// Next is "" on the last page.
	Next string
}

// Object is a version of an object. Its path is not set.
type Object struct {
	objectstore.Info
	// Token is that of the [Target] as which it was written, if any.
	Token string
}

// Range is the answer to a read.
type Range struct {
	Body io.ReadCloser
	// Version and ContentRange are what the service says that it sends. They are "" if it does not say.
	Version, ContentRange string
}

// Target is an object to be written.
type Target struct {
	Key string
	// Token is kept in the object's metadata, so that an upload can know its own object.
	Token string
}

// Condition is what a write asks of the object that it would replace. The zero value asks nothing.
type Condition struct {
	// Absent asks that there is none.
	Absent bool
	// Version asks that it has this one.
	Version string
}

// Parts is an object that is being written in parts, and that nobody sees until it is complete.
type Parts interface {
	// Send writes the part with a number, from 1 on. Several may be sent at once, unless [Vendor.PartsInOrder].
	Send(ctx context.Context, number int, content []byte) error
	// Complete publishes the first count parts, and returns the object's version.
	Complete(ctx context.Context, count int, when Condition) (string, error)
	// Abort drops the parts if it can. Those that stay are no object, and the service removes them in time.
	Abort(ctx context.Context)
}

// Vendor is what sets a service apart, beside its requests.
type Vendor struct {
	// Scheme starts the URLs of its objects.
	Scheme string
	// Name is for errors, which speak of the server's "NAME credentials".
	Name string
	// PartsInOrder says that a part must have been sent before the next one is.
	PartsInOrder bool
	// MayIgnoreConditions says that others speak its protocol, some of them without the conditions of writes.
	MayIgnoreConditions bool
}
