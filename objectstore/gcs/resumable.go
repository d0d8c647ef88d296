package gcs

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"

	"google.golang.org/api/googleapi"
	"google.golang.org/api/storage/v1"

	"chevron/objectstore/cloud"
)

// chunkUnit divides the size of every chunk of a resumable upload but the last.
const chunkUnit = 256 << 10

// resumable is a resumable upload, and implements [cloud.Parts]. The SDK makes one only from a reader and in a single
// call, so its requests are made here.
//
// The service takes the condition when an upload begins, and checks it when that ends. So each asks that the object is
// still as it was at the start, and a writer who then asks for anything else is refused.
type resumable struct {
	client  *http.Client
	session string
	// replaced is the generation at the start.
	replaced int64
	sent     int64
	checksum checksum
	// last is a part that can only be sent as the end of the object.
	last []byte
}

func (b *bucket) Begin(ctx context.Context, target cloud.Target) (cloud.Parts, error) {
	current, err := b.Head(ctx, target.Key)
	if err != nil && cloud.StatusOf(err) != http.StatusNotFound {
		return nil, err
	}
	r := &resumable{client: b.client, replaced: generationOf(current.Version)}
	object, err := json.Marshal(objectOf(target))
	if err != nil {
		return nil, err
	}
	start := fmt.Sprintf("%s/upload/storage/v1/b/%s/o?uploadType=resumable&ifGenerationMatch=%d",
		b.endpoint, url.PathEscape(b.name), r.replaced)
	headers := http.Header{"Content-Type": {"application/json"}}
	answer, err := r.request(ctx, http.MethodPost, start, object, headers, nil)
	if cloud.StatusOf(err) == http.StatusPreconditionFailed {
		return nil, &cloud.Failure{Cause: "another writer is changing it", Transient: true}
	}
	r.session = answer.Get("Location")
	return r, err
}

// request returns the headers of the answer, and reads its body into written unless that is nil.
func (r *resumable) request(
	ctx context.Context, method, url string, body []byte, headers http.Header, written *storage.Object,
) (http.Header, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return nil, failureOf(err)
	}
	request.Header = headers
	response, err := r.client.Do(request) //nolint:bodyclose // CloseBody does
	if err != nil {
		return nil, failureOf(err)
	}
	defer googleapi.CloseBody(response)
	const resumeIncomplete = http.StatusPermanentRedirect
	if response.StatusCode == resumeIncomplete && written == nil {
		return response.Header, nil
	}
	if err = googleapi.CheckResponse(response); err == nil && written != nil {
		err = json.NewDecoder(response.Body).Decode(written)
	}
	return response.Header, failureOf(err)
}

func (r *resumable) Send(ctx context.Context, _ int, content []byte) error {
	if len(content)%chunkUnit != 0 {
		r.last = content
		return nil
	}
	end := r.sent + int64(len(content))
	headers := http.Header{"Content-Range": {fmt.Sprintf("bytes %d-%d/*", r.sent, end-1)}}
	answer, err := r.request(ctx, http.MethodPut, r.session, content, headers, nil)
	if err != nil {
		return err
	}
	// When a chunk comes again, the service passes over the bytes that it has.
	if answer.Get("Range") != cloud.RangeHeader(0, end) {
		return &cloud.Failure{Cause: "the store kept only some of the bytes that were sent", Transient: true}
	}
	r.sent, r.checksum = end, r.checksum.add(content)
	return nil
}

func (r *resumable) Complete(ctx context.Context, _ int, when cloud.Condition) (string, error) {
	if generationOf(when.Version) != r.replaced {
		return "", cloud.Refusal(http.StatusPreconditionFailed, "")
	}
	size, span := r.sent+int64(len(r.last)), "*"
	if len(r.last) > 0 {
		span = fmt.Sprintf("%d-%d", r.sent, size-1)
	}
	var written storage.Object
	_, err := r.request(ctx, http.MethodPut, r.session, r.last, http.Header{
		"Content-Range": {fmt.Sprintf("bytes %s/%d", span, size)},
		"X-Goog-Hash":   {"crc32c=" + r.checksum.add(r.last).String()},
	}, &written)
	return versionOf(&written), err
}

func (r *resumable) Abort(ctx context.Context) {
	_, _ = r.request(ctx, http.MethodDelete, r.session, nil, http.Header{}, nil) // even its success is an error, 499
}
