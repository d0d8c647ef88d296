package s3

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"chevron/fault"
	"chevron/objectstore"
	"chevron/objectstore/cloud"
	"chevron/objectstore/storetest"
)

// fakeBucket speaks as much of the protocol as the store uses.
type fakeBucket struct {
	mu               sync.Mutex
	objects, uploads map[string]*fakeObject

	ignoresConditions, refusesParts bool
	// losesResponses is how many of the next writes happen, and are answered with an error.
	losesResponses int
}

type fakeObject struct {
	parts       map[int][]byte
	content     []byte
	etag, token string
}

// severalParts is a size that is too large for one request.
const severalParts = objectstore.RemoteUploadBytes / 2

const tokenHeader = "X-Amz-Meta-" + tokenKey

func (b *fakeBucket) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	b.mu.Lock()
	defer b.mu.Unlock()
	key, query := strings.TrimPrefix(r.URL.Path, "/lake/"), r.URL.Query()
	id := query.Get("uploadId")
	switch object := b.objects[key]; {
	case query.Has("list-type"):
		b.list(w, query.Get("prefix"))
	case query.Has("uploads"):
		id = rand.Text()
		b.uploads[id] = &fakeObject{parts: map[int][]byte{}, token: r.Header.Get(tokenHeader)}
		_, _ = fmt.Fprintf(w, "<Result><UploadId>%s</UploadId></Result>", id)
	case id != "" && b.uploads[id] == nil:
		w.WriteHeader(http.StatusNotFound)
	case query.Has("partNumber") && b.refusesParts:
		w.WriteHeader(http.StatusForbidden)
	case query.Has("partNumber"):
		number, _ := strconv.Atoi(query.Get("partNumber"))
		b.uploads[id].parts[number] = body
	case id != "" && r.Method == http.MethodDelete:
		delete(b.uploads, id)
	case r.Method == http.MethodPost:
		whole := b.uploads[id]
		for number := range len(whole.parts) {
			whole.content = append(whole.content, whole.parts[number+1]...)
		}
		b.write(w, r, key, whole)
	case r.Method == http.MethodPut:
		b.write(w, r, key, &fakeObject{content: body, token: r.Header.Get(tokenHeader)})
	case r.Method == http.MethodDelete:
		delete(b.objects, key)
	case object == nil:
		w.WriteHeader(http.StatusNotFound)
	default:
		w.Header().Set("ETag", object.etag)
		w.Header().Set(tokenHeader, object.token)
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(object.content))
	}
}

func (b *fakeBucket) write(w http.ResponseWriter, r *http.Request, key string, object *fakeObject) {
	old, wanted := b.objects[key], r.Header.Get("If-Match")
	switch {
	case b.ignoresConditions:
	case wanted != "" && old == nil:
		w.WriteHeader(http.StatusNotFound)
		return
	case wanted != "" && old.etag != wanted, r.Header.Get("If-None-Match") == "*" && old != nil:
		w.WriteHeader(http.StatusPreconditionFailed)
		return
	}
	object.etag = fmt.Sprintf(`"%x-%d"`, crc32.ChecksumIEEE(object.content), len(object.content))
	b.objects[key] = object
	delete(b.uploads, r.URL.Query().Get("uploadId"))
	if b.losesResponses > 0 {
		b.losesResponses--
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	w.Header().Set("ETag", object.etag)
	_, _ = fmt.Fprintf(w, "<Result><ETag>%s</ETag></Result>", object.etag)
}

func (b *fakeBucket) list(w io.Writer, prefix string) {
	_, _ = fmt.Fprint(w, "<Result><EncodingType>url</EncodingType>")
	for _, key := range slices.Sorted(maps.Keys(b.objects)) {
		if object := b.objects[key]; strings.HasPrefix(key, prefix) {
			_, _ = fmt.Fprintf(w, "<Contents><Key>%s</Key><Size>%d</Size><ETag>%s</ETag></Contents>",
				url.QueryEscape(key), len(object.content), object.etag)
		}
	}
	_, _ = fmt.Fprint(w, "</Result>")
}

func (b *fakeBucket) open(t *testing.T) *cloud.Store {
	b.objects, b.uploads = map[string]*fakeObject{}, map[string]*fakeObject{}
	server := httptest.NewServer(b)
	t.Cleanup(func() {
		server.Close()
		if len(b.uploads) > 0 {
			t.Errorf("%d multipart uploads are left open", len(b.uploads))
		}
	})
	return connectTo(t, server.URL).folder("lake", rand.Text())
}

func connectTo(t *testing.T, endpoint string) *client {
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "test-key", "AWS_SECRET_ACCESS_KEY": "test-secret", "AWS_REGION": "us-east-1",
		"AWS_ENDPOINT_URL": endpoint, "AWS_ENDPOINT_URL_S3": endpoint, "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		t.Setenv(name, value)
	}
	c, err := connect(t.Context(), Options{})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestWritable(t *testing.T) {
	storetest.CheckWritable(t, func(t *testing.T) objectstore.Writable { return new(fakeBucket).open(t) })
}

func TestWriteWhoseResponseIsLostSucceeds(t *testing.T) {
	bucket := new(fakeBucket)
	s := bucket.open(t)
	for i, size := range []int{1, 1, severalParts} {
		bucket.mu.Lock()
		bucket.losesResponses = min(i, 1)
		bucket.mu.Unlock()
		info, err := objectstore.Put(t.Context(), s, strconv.Itoa(i), make([]byte, size))
		if err == nil {
			_, err = objectstore.ReadAll(t.Context(), s, info)
		}
		if err != nil {
			t.Errorf("object %d: %v", i, err)
		}
	}
}

func TestBucketThatIgnoresConditionsIsRefused(t *testing.T) {
	bucket := &fakeBucket{ignoresConditions: true}
	_, err := objectstore.Put(t.Context(), bucket.open(t), "a", nil)
	if fault.CodeOf(err) != fault.Unsupported || len(bucket.objects) > 0 {
		t.Errorf("got %v, and %d objects", err, len(bucket.objects))
	}
}

func TestFailedPartFailsTheUpload(t *testing.T) {
	bucket := &fakeBucket{refusesParts: true}
	_, err := objectstore.Put(t.Context(), bucket.open(t), "a", make([]byte, severalParts))
	if fault.CodeOf(err) != fault.Denied || len(bucket.objects) > 0 {
		t.Errorf("got %v, and %d objects", err, len(bucket.objects))
	}
}
