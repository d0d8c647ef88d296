package s3

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"chevron/fault"
	"chevron/objectstore"
)

// redirect is one of the ways in which S3 answers a request for a bucket of another region.
type redirect struct {
	status int
	code   string
	// namesRegion says that every answer has the header, and not only that to HeadBucket.
	namesRegion bool
}

// serve returns a bucket in a region, and counts the requests that are signed for another.
func (how redirect) serve(region string, misdirected *atomic.Int64) http.HandlerFunc {
	bucket := &fakeBucket{objects: map[string]*fakeObject{}, uploads: map[string]*fakeObject{}}
	return func(w http.ResponseWriter, r *http.Request) {
		name, key, _ := strings.Cut(r.URL.Path[1:], "/")
		if strings.Contains(r.Header.Get("Authorization"), "/"+region+"/s3/aws4_request") {
			r.URL.Path = strings.Replace(r.URL.Path, name, "lake", 1)
			bucket.ServeHTTP(w, r)
			return
		}
		misdirected.Add(1)
		if how.namesRegion || r.Method == http.MethodHead && key == "" {
			w.Header().Set("X-Amz-Bucket-Region", region)
		}
		w.WriteHeader(how.status)
		_, _ = fmt.Fprintf(w, "<Error><Code>%s</Code><Message>wrong region</Message></Error>", how.code)
	}
}

func TestEachBucketIsAskedInItsOwnRegion(t *testing.T) {
	firstRequests := map[string]func(*testing.T, objectstore.Writable) error{
		"list": func(t *testing.T, s objectstore.Writable) error { return s.Check(t.Context()) },
		"head": func(t *testing.T, s objectstore.Writable) error {
			if _, err := s.Stat(t.Context(), "absent"); fault.CodeOf(err) != fault.NotFound {
				return fmt.Errorf("an absent object gives %w", err)
			}
			return nil
		},
		"put": func(*testing.T, objectstore.Writable) error { return nil },
	}
	for _, how := range []redirect{
		{http.StatusMovedPermanently, "PermanentRedirect", true},
		{http.StatusMovedPermanently, "PermanentRedirect", false},
		{http.StatusBadRequest, "AuthorizationHeaderMalformed", true},
		{http.StatusBadRequest, "IllegalLocationConstraintException", false},
	} {
		for name, first := range firstRequests {
			t.Run(fmt.Sprint(how, name), func(t *testing.T) {
				var misdirected atomic.Int64
				regions := map[string]string{"near": "us-east-1", "far": "eu-west-2", "farther": "ap-east-1"}
				buckets := map[string]http.Handler{}
				for name, region := range regions {
					buckets[name] = how.serve(region, &misdirected)
				}
				server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					buckets[strings.Split(r.URL.Path, "/")[1]].ServeHTTP(w, r)
				}))
				defer server.Close()
				c := connectTo(t, server.URL)
				for name := range regions {
					if err := first(t, c.folder(name, "")); err != nil {
						t.Fatal(err)
					}
					writeAndRead(t, c.folder(name, "a"), name)
				}
				misdirected.Store(0)
				for name := range regions {
					writeAndRead(t, c.folder(name, "b"), name)
					writeAndRead(t, c.with(c.api.Options().Credentials, "us-west-1").folder(name, "c"), name)
				}
				// Only "near" is asked in the catalog's region, since nothing has been learnt of it.
				if n := misdirected.Load(); n > 2 {
					t.Errorf("%d requests went to the wrong region once the right ones were known", n)
				}
			})
		}
	}
}

func writeAndRead(t *testing.T, s objectstore.Writable, content string) {
	t.Helper()
	info, err := objectstore.Put(t.Context(), s, "object", []byte(content))
	if err != nil {
		t.Fatal(err)
	}
	if got, err := objectstore.ReadAll(t.Context(), s, info); err != nil || string(got) != content {
		t.Fatalf("%s has %q (%v), want %q", s.URL("object"), got, err, content)
	}
}

func TestRedirectsThatLeadNowhereEnd(t *testing.T) {
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-Amz-Bucket-Region", fmt.Sprint("eu-west-", requests.Add(1)))
		w.WriteHeader(http.StatusMovedPermanently)
	}))
	defer server.Close()
	err := connectTo(t, server.URL).folder("lake", "").Check(t.Context())
	if fault.CodeOf(err) != fault.Invalid || requests.Load() != 2 {
		t.Errorf("got %v after %d requests", err, requests.Load())
	}
}
