package cloud

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"path"
	"time"

	"golang.org/x/sync/errgroup"

	"chevron/fault"
	"chevron/objectstore"
)

const (
	// An upload fills one part while it sends the others that fit its memory.
	uploadPartSize = 8 << 20
	partsInFlight  = objectstore.RemoteUploadBytes/uploadPartSize - 1
	// maxParts is S3's limit, which is the lowest.
	maxParts = 10_000
	// writeTimeout bounds a request with its retries, and cleanupTimeout one that is made after a failure.
	writeTimeout, cleanupTimeout = 5 * time.Minute, 10 * time.Second
)

// upload sends a small object in one request, and a large one in parts as it is written.
type upload struct {
	store *Store
	path  string
	token string
	// whole lasts until cancel. ctx governs the requests for parts, and also ends when one fails or all are sent.
	whole, ctx context.Context
	cancel     context.CancelFunc
	sending    *errgroup.Group
	// buffer has the bytes that are in no part yet.
	buffer []byte
	size   int64
	// parts is nil unless an upload in parts is open.
	parts     Parts
	partCount int
	// err is the failure of a write, after which the object must not be published.
	err error
}

// Create implements [objectstore.Writable].
func (s *Store) Create(ctx context.Context, path string) (objectstore.Upload, error) {
	if err := objectstore.CheckPath(path); err != nil {
		return nil, err
	}
	if err := s.requireConditions(ctx, path); err != nil {
		return nil, err
	}
	return s.newUpload(ctx, path), nil
}

func (s *Store) newUpload(ctx context.Context, path string) *upload {
	u := &upload{store: s, path: path, token: rand.Text()}
	u.whole, u.cancel = context.WithCancel(ctx)
	u.sending, u.ctx = errgroup.WithContext(u.whole)
	if s.client.vendor.PartsInOrder {
		u.sending.SetLimit(1)
	} else {
		u.sending.SetLimit(partsInFlight)
	}
	return u
}

// requireConditions refuses a bucket that ignores the conditions of writes, where writers would overwrite each other.
// It tries them once, on a hidden object.
func (s *Store) requireConditions(ctx context.Context, beside string) error {
	if _, isKnown := s.client.conditional.Load(s.bucket); isKnown || !s.client.vendor.MayIgnoreConditions {
		return nil
	}
	// At the root it makes no folder, which some stores would keep. Credentials for one table may not reach there.
	probe := s.newUpload(ctx, "_chevron-probe-"+rand.Text())
	defer probe.Discard()
	_, err := probe.put(ctx, Condition{})
	if StatusOf(err) == http.StatusForbidden {
		probe.path = path.Join(path.Dir(beside), probe.path)
		_, err = probe.put(ctx, Condition{})
	}
	if err != nil {
		return s.explainFailureTo(ctx, "write", beside, err)
	}
	defer func() {
		ctx, cancel := cleanupContext(ctx)
		defer cancel()
		_ = s.delete(ctx, probe.path, "") // it is hidden
	}()
	for _, unmet := range []Condition{{Absent: true}, {Version: "0"}} {
		switch _, err := probe.put(ctx, unmet); {
		case err == nil, StatusOf(err) == http.StatusNotImplemented:
			return fault.New(fault.Unsupported, "bucket %q cannot be written safely: its store lacks "+
				"conditional writes (If-None-Match and If-Match); upgrade the store, or write elsewhere", s.bucket)
		case StatusOf(err) != http.StatusPreconditionFailed:
			return s.explainFailureTo(ctx, "write", beside, err)
		}
	}
	s.client.conditional.Store(s.bucket, true)
	return nil
}

func cleanupContext(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
}

func (u *upload) target() Target { return Target{Key: u.store.prefix + u.path, Token: u.token} }

func (u *upload) Write(content []byte) (int, error) {
	written := 0
	for u.err == nil && written < len(content) {
		if len(u.buffer) == uploadPartSize {
			u.err = u.sendPart()
			u.buffer = make([]byte, 0, uploadPartSize)
			continue
		}
		n := min(len(content)-written, uploadPartSize-len(u.buffer))
		u.buffer = append(u.buffer, content[written:written+n]...)
		written += n
	}
	u.size += int64(written)
	return written, u.err
}

// sendPart starts to send the buffer, which it keeps.
func (u *upload) sendPart() error {
	s := u.store
	switch {
	case u.partCount == maxParts:
		return fault.New(fault.Exhausted, "%s is over the limit of %d GiB for one object; write several files",
			s.URL(u.path), maxParts*uploadPartSize>>30)
	case u.ctx.Err() != nil:
		if err := u.sending.Wait(); err != nil {
			return err
		}
		return context.Cause(u.ctx)
	case u.parts == nil:
		parts, err := retry(u.ctx, func() (Parts, error) { return s.api.Begin(u.whole, u.target()) })
		if err != nil {
			return s.explainFailureTo(u.ctx, "write", u.path, err)
		}
		u.parts = parts
	}
	u.partCount++
	number, content := u.partCount, u.buffer
	u.sending.Go(func() error {
		limited, cancel := context.WithTimeout(u.ctx, writeTimeout)
		defer cancel()
		if err := Retry(limited, func() error { return u.parts.Send(limited, number, content) }); err != nil {
			return s.explainFailureTo(u.ctx, "write", u.path, err)
		}
		return nil
	})
	return nil
}

func (u *upload) Publish(ctx context.Context) (objectstore.Info, error) {
	return u.finish(ctx, Condition{Absent: true}, objectstore.Taken(u.path))
}

func (u *upload) Replace(ctx context.Context, old objectstore.Info) (objectstore.Info, error) {
	if old.Version == "" { // a folder, for which the condition would ask nothing
		return objectstore.Info{}, objectstore.Superseded(u.path)
	}
	return u.finish(ctx, Condition{Version: old.Version}, objectstore.Superseded(u.path))
}

// finish publishes the object, or fails with refusal if a condition does not hold.
func (u *upload) finish(ctx context.Context, when Condition, refusal error) (objectstore.Info, error) {
	send := u.put
	if u.parts != nil && u.err == nil {
		send = u.complete
		if u.err = u.sendPart(); u.err == nil {
			u.err = u.sending.Wait()
		}
	}
	if u.err != nil {
		return objectstore.Info{}, u.err
	} else if err := ctx.Err(); err != nil {
		return objectstore.Info{}, err
	}
	defer u.store.client.writes.Add(1)
	limited, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	version, err := send(limited, when)
	if err != nil {
		if version, err = u.settle(ctx, when, err, refusal); err != nil {
			return objectstore.Info{}, err
		}
	}
	u.parts = nil
	u.buffer = nil
	return objectstore.Info{Path: u.path, Size: u.size, Version: version, Modified: time.Now().UnixMilli()}, nil
}

// settle finds out whether a write that seemed to fail has happened. If only its response was
// lost, it has been repeated, and the store has refused that because of our own object.
func (u *upload) settle(ctx context.Context, when Condition, failure, refusal error) (version string, _ error) {
	s := u.store
	limited, cancel := cleanupContext(ctx)
	defer cancel()
	current, err := s.describe(limited, u.path)
	isGone := StatusOf(err) == http.StatusNotFound
	switch status := StatusOf(failure); {
	case err == nil && current.Token == u.token:
		return current.Version, nil
	case err != nil && !isGone:
	case status == http.StatusPreconditionFailed, status == http.StatusNotFound && isGone && when.Version != "":
		return "", refusal
	}
	return "", s.explainFailureTo(ctx, "write", u.path, failure)
}

func (u *upload) put(ctx context.Context, when Condition) (version string, _ error) {
	return retry(ctx, func() (string, error) { return u.store.api.Put(ctx, u.target(), u.buffer, when) })
}

func (u *upload) complete(ctx context.Context, when Condition) (version string, _ error) {
	return retry(ctx, func() (string, error) { return u.parts.Complete(ctx, u.partCount, when) })
}

var errDiscarded = errors.New("the upload was discarded")

func (u *upload) Discard() {
	u.cancel()
	_ = u.sending.Wait() // the parts are unwanted
	u.buffer = nil
	u.err = errDiscarded
	if u.parts == nil {
		return
	}
	ctx, cancel := cleanupContext(u.ctx)
	defer cancel()
	u.parts.Abort(ctx)
	u.parts = nil
}

// Remove implements [objectstore.Writable].
func (s *Store) Remove(ctx context.Context, object objectstore.Info) error {
	if err := objectstore.CheckPath(object.Path); err != nil {
		return err
	}
	defer s.client.writes.Add(1)
	if object.Folder {
		return s.removeFolder(ctx, object.Path)
	}
	// Many stores that honor the conditions of writes ignore those of deletes, so the version is also looked at first.
	current, err := s.describe(ctx, object.Path)
	if err == nil && current.Version != object.Version {
		return objectstore.Superseded(object.Path)
	}
	if err == nil {
		if err = s.delete(ctx, object.Path, object.Version); StatusOf(err) == http.StatusNotImplemented {
			err = s.delete(ctx, object.Path, "")
		}
	}
	switch status := StatusOf(err); {
	case err == nil, status == http.StatusNotFound:
		return nil
	case status == http.StatusPreconditionFailed:
		return objectstore.Superseded(object.Path)
	}
	return s.explainFailureTo(ctx, "remove", object.Path, err)
}

// removeFolder deletes the marker that some tools and stores keep for an empty folder.
func (s *Store) removeFolder(ctx context.Context, folder string) error {
	marker := asPrefix(folder)
	keys, _, err := s.list(ctx, query{prefix: marker, firstPage: 2})
	switch {
	case err != nil:
		return err
	case len(keys) > 0 && keys[len(keys)-1].Path != marker:
		return objectstore.Superseded(folder)
	}
	err = s.delete(ctx, marker, "")
	if err != nil && StatusOf(err) != http.StatusNotFound {
		return s.explainFailureTo(ctx, "remove", folder, err)
	}
	return nil
}

func (s *Store) delete(ctx context.Context, path, version string) error {
	return Retry(ctx, func() error { return s.api.Delete(ctx, s.prefix+path, version) })
}
