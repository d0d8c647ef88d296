package s3

import (
	"bytes"
	"context"
	"crypto/md5"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"net/http"
	"path"
	"time"

	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"golang.org/x/sync/errgroup"

	"chevron/fault"
	"chevron/objectstore"
)

const (
	// An upload fills one part while it sends the others that fit its memory.
	uploadPartSize = 8 << 20
	partsInFlight  = objectstore.RemoteUploadBytes/uploadPartSize - 1
	// maxParts is S3's limit.
	maxParts = 10_000
	// writeTimeout bounds a request with its retries, and cleanupTimeout one that is made after a failure.
	writeTimeout, cleanupTimeout = 5 * time.Minute, 10 * time.Second
	// tokenKey is the metadata by which an upload knows its own object.
	tokenKey = "chevron-upload"
)

// upload sends a small object in one request, and a large one in parts as it is written.
type upload struct {
	store *Store
	path  string
	token map[string]string
	// ctx governs the requests for parts. It ends when one fails, or at cancel.
	ctx     context.Context
	cancel  context.CancelFunc
	sending *errgroup.Group
	// buffer has the bytes that are in no part yet.
	buffer []byte
	size   int64
	// id is nil unless a multipart upload is open.
	id    *string
	parts []*types.CompletedPart
	// err is the failure of a write, after which the object must not be published.
	err error
}

// condition is what a write asks of the object that it would replace.
type condition struct{ ifMatch, ifNoneMatch *string }

func isFree() condition { return condition{ifNoneMatch: new("*")} }

func etagOf(version string) *string { return new(`"` + version + `"`) }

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
	u := &upload{store: s, path: path, token: map[string]string{tokenKey: rand.Text()}}
	ctx, u.cancel = context.WithCancel(ctx)
	u.sending, u.ctx = errgroup.WithContext(ctx)
	u.sending.SetLimit(partsInFlight)
	return u
}

// requireConditions refuses a bucket that ignores the conditions of writes, where writers would overwrite each other.
// It tries them once, on a hidden object.
func (s *Store) requireConditions(ctx context.Context, beside string) error {
	if _, isKnown := s.conditional.Load(s.bucket); isKnown {
		return nil
	}
	// At the root it makes no folder, which some stores would keep. Credentials for one table may not reach there.
	probe := s.newUpload(ctx, "_chevron-probe-"+rand.Text())
	defer probe.Discard()
	_, err := probe.put(ctx, condition{})
	if statusOf(err) == http.StatusForbidden {
		probe.path = path.Join(path.Dir(beside), probe.path)
		_, err = probe.put(ctx, condition{})
	}
	if err != nil {
		return s.explainFailureTo(ctx, "write", beside, err)
	}
	defer func() {
		ctx, cancel := cleanupContext(ctx)
		defer cancel()
		_, _ = s.api.DeleteObject(ctx, &awss3.DeleteObjectInput{Bucket: &s.bucket, Key: probe.key()}) // it is hidden
	}()
	for _, unmet := range []condition{isFree(), {ifMatch: etagOf("0")}} {
		switch _, err := probe.put(ctx, unmet); {
		case err == nil, statusOf(err) == http.StatusNotImplemented:
			return fault.New(fault.Unsupported, "bucket %q cannot be written safely: its store lacks "+
				"conditional writes (If-None-Match and If-Match); upgrade the store, or write elsewhere", s.bucket)
		case statusOf(err) != http.StatusPreconditionFailed:
			return s.explainFailureTo(ctx, "write", beside, err)
		}
	}
	s.conditional.Store(s.bucket, true)
	return nil
}

func cleanupContext(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
}

func (u *upload) key() *string { return new(u.store.prefix + u.path) }

func checksumOf(content []byte) *string {
	sum := md5.Sum(content)
	return new(base64.StdEncoding.EncodeToString(sum[:]))
}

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
	case len(u.parts) == maxParts:
		return fault.New(fault.Exhausted, "%s is over the limit of %d GiB for one object; write several files",
			s.URL(u.path), maxParts*uploadPartSize>>30)
	case u.ctx.Err() != nil:
		if err := u.sending.Wait(); err != nil {
			return err
		}
		return context.Cause(u.ctx)
	case u.id == nil:
		begun, err := s.api.CreateMultipartUpload(u.ctx,
			&awss3.CreateMultipartUploadInput{Bucket: &s.bucket, Key: u.key(), Metadata: u.token})
		if err != nil {
			return s.explainFailureTo(u.ctx, "write", u.path, err)
		}
		u.id = begun.UploadId
	}
	content, part := u.buffer, &types.CompletedPart{PartNumber: new(int32(len(u.parts) + 1))}
	u.parts = append(u.parts, part)
	u.sending.Go(func() error {
		limited, cancel := context.WithTimeout(u.ctx, writeTimeout)
		defer cancel()
		sent, err := s.api.UploadPart(limited, &awss3.UploadPartInput{
			Bucket: &s.bucket, Key: u.key(), UploadId: u.id, PartNumber: part.PartNumber,
			Body: bytes.NewReader(content), ContentMD5: checksumOf(content),
		})
		if err != nil {
			return s.explainFailureTo(u.ctx, "write", u.path, err)
		}
		part.ETag = sent.ETag
		return nil
	})
	return nil
}

func (u *upload) Publish(ctx context.Context) (objectstore.Info, error) {
	return u.finish(ctx, isFree(), objectstore.Taken(u.path))
}

func (u *upload) Replace(ctx context.Context, old objectstore.Info) (objectstore.Info, error) {
	return u.finish(ctx, condition{ifMatch: etagOf(old.Version)}, objectstore.Superseded(u.path))
}

// finish publishes the object, or fails with refusal if a condition does not hold.
func (u *upload) finish(ctx context.Context, when condition, refusal error) (objectstore.Info, error) {
	send := u.put
	if u.id != nil && u.err == nil {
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
	defer u.store.writes.Add(1)
	limited, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	etag, err := send(limited, when)
	if err != nil {
		if etag, err = u.settle(ctx, when, err, refusal); err != nil {
			return objectstore.Info{}, err
		}
	}
	u.id = nil
	u.buffer = nil
	return objectstore.Info{Path: u.path, Size: u.size, Version: versionOf(etag), Modified: time.Now().UnixMilli()}, nil
}

// settle finds out whether a write that seemed to fail has happened. If only its response was
// lost, the SDK has repeated it, and the store has refused that because of our own object.
func (u *upload) settle(ctx context.Context, when condition, failure, refusal error) (etag *string, _ error) {
	s := u.store
	limited, cancel := cleanupContext(ctx)
	defer cancel()
	head, err := s.api.HeadObject(limited, &awss3.HeadObjectInput{Bucket: &s.bucket, Key: u.key()})
	isGone := statusOf(err) == http.StatusNotFound
	switch status := statusOf(failure); {
	case err == nil && head.Metadata[tokenKey] == u.token[tokenKey]:
		return head.ETag, nil
	case err != nil && !isGone:
	case status == http.StatusPreconditionFailed, status == http.StatusConflict,
		status == http.StatusNotFound && isGone && when.ifMatch != nil:
		return nil, refusal
	}
	return nil, s.explainFailureTo(ctx, "write", u.path, failure)
}

func (u *upload) put(ctx context.Context, when condition) (etag *string, _ error) {
	response, err := u.store.api.PutObject(ctx, &awss3.PutObjectInput{
		Bucket: &u.store.bucket, Key: u.key(), Metadata: u.token, IfMatch: when.ifMatch, IfNoneMatch: when.ifNoneMatch,
		Body: bytes.NewReader(u.buffer), ContentMD5: checksumOf(u.buffer),
	})
	if err != nil {
		return nil, err
	}
	return response.ETag, nil
}

func (u *upload) complete(ctx context.Context, when condition) (etag *string, _ error) {
	var parts types.CompletedMultipartUpload
	for _, part := range u.parts {
		parts.Parts = append(parts.Parts, *part)
	}
	response, err := u.store.api.CompleteMultipartUpload(ctx, &awss3.CompleteMultipartUploadInput{
		Bucket: &u.store.bucket, Key: u.key(), UploadId: u.id, MultipartUpload: &parts,
		IfMatch: when.ifMatch, IfNoneMatch: when.ifNoneMatch,
	})
	if err != nil {
		return nil, err
	}
	return response.ETag, nil
}

var errDiscarded = errors.New("the upload was discarded")

func (u *upload) Discard() {
	u.cancel()
	_ = u.sending.Wait() // the parts are unwanted
	u.buffer = nil
	u.err = errDiscarded
	if u.id == nil {
		return
	}
	ctx, cancel := cleanupContext(u.ctx)
	defer cancel()
	// Parts that stay are no object, and a bucket's lifecycle rule can remove them.
	_, _ = u.store.api.AbortMultipartUpload(ctx,
		&awss3.AbortMultipartUploadInput{Bucket: &u.store.bucket, Key: u.key(), UploadId: u.id})
	u.id = nil
}

// Remove implements [objectstore.Writable].
func (s *Store) Remove(ctx context.Context, object objectstore.Info) error {
	if err := objectstore.CheckPath(object.Path); err != nil {
		return err
	}
	defer s.writes.Add(1)
	if object.Folder {
		return s.removeFolder(ctx, object.Path)
	}
	// Many stores that honor the conditions of writes ignore those of deletes, so the version is also looked at first.
	head, err := s.api.HeadObject(ctx, &awss3.HeadObjectInput{Bucket: &s.bucket, Key: new(s.prefix + object.Path)})
	if err == nil && versionOf(head.ETag) != object.Version {
		return objectstore.Superseded(object.Path)
	}
	if err == nil {
		input := &awss3.DeleteObjectInput{Bucket: &s.bucket, Key: new(s.prefix + object.Path), IfMatch: head.ETag}
		if _, err = s.api.DeleteObject(ctx, input); statusOf(err) == http.StatusNotImplemented {
			input.IfMatch = nil
			_, err = s.api.DeleteObject(ctx, input)
		}
	}
	switch status := statusOf(err); {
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
	_, err = s.api.DeleteObject(ctx, &awss3.DeleteObjectInput{Bucket: &s.bucket, Key: new(s.prefix + marker)})
	if err != nil && statusOf(err) != http.StatusNotFound {
		return s.explainFailureTo(ctx, "remove", folder, err)
	}
	return nil
}
