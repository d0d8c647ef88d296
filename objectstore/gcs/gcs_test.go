package gcs

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"chevron/fault"
	"chevron/objectstore"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// serveToken is a bucket that takes one token, and the server that gives it for one refresh token.
func serveToken(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.URL.Path == "/token" && r.FormValue("refresh_token") == "right":
		_, _ = fmt.Fprint(w, `{"access_token": "given", "expires_in": 3600}`)
	case r.Header.Get("Authorization") == "Bearer given":
		_, _ = fmt.Fprint(w, "{}")
	default:
		w.WriteHeader(http.StatusUnauthorized)
	}
}

func TestCredentials(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(serveToken))
	defer server.Close()
	// The search for credentials ends at this file, also if it cannot be read.
	file := filepath.Join(t.TempDir(), "credentials.json")
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", file)
	check := func(open objectstore.Opener) error { return must(open("lake", "")).Check(t.Context()) }
	own := func(refreshToken string) error {
		content := fmt.Appendf(nil, `{"type": "external_account_authorized_user", "token_url": "%s/token",
			"client_id": "id", "client_secret": "secret", "refresh_token": %q}`, server.URL, refreshToken)
		if err := os.WriteFile(file, content, 0o600); err != nil {
			t.Fatal(err)
		}
		return check(schemeAt(server.URL, Options{}).Open)
	}

	scheme := schemeAt(server.URL, Options{})
	if err := check(scheme.Open); fault.CodeOf(err) != fault.Denied || !strings.Contains(err.Error(), file) {
		t.Errorf("without the file of credentials: %v", err)
	}
	vended := scheme.Vending.Opener(nil, func(context.Context) (objectstore.Properties, error) {
		return objectstore.Properties{tokenProperty: "given"}, nil
	})
	if err := check(vended); err != nil {
		t.Errorf("with a catalog's token: %v", err)
	}
	if err := own("wrong"); fault.CodeOf(err) != fault.Denied {
		t.Errorf("with wrong credentials: %v", err)
	}
	if err := own("right"); err != nil {
		t.Errorf("with right credentials: %v", err)
	}
	if err := check(schemeAt(server.URL, Options{Anonymous: true}).Open); fault.CodeOf(err) != fault.Denied {
		t.Errorf("with no credentials: %v", err)
	}
}

// forgetfulSession is a resumable upload that keeps only half of each chunk when that first comes.
type forgetfulSession struct {
	kept     atomic.Pointer[[]byte]
	checksum atomic.Value
}

func (s *forgetfulSession) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, kept := must(io.ReadAll(r.Body)), *s.kept.Load()
	span := r.Header.Get("Content-Range")
	var start int
	if _, err := fmt.Sscanf(span, "bytes %d-", &start); err != nil {
		start = len(kept)
	}
	switch {
	case r.Method == http.MethodGet:
		w.WriteHeader(http.StatusNotFound)
	case r.Method == http.MethodPost:
		w.Header().Set("Location", "http://"+r.Host+"/session")
	case strings.HasSuffix(span, "/*"):
		if start == len(kept) {
			body = body[:len(body)/2]
		}
		kept = append(kept[:start], body...)
		s.kept.Store(&kept)
		w.Header().Set("Range", fmt.Sprint("bytes=0-", len(kept)-1))
		w.WriteHeader(http.StatusPermanentRedirect)
	case strings.HasSuffix(span, fmt.Sprint("/", start+len(body))):
		s.kept.Store(new(append(kept[:start], body...)))
		s.checksum.Store(r.Header.Get("X-Goog-Hash"))
		_, _ = fmt.Fprint(w, `{"generation": "7"}`)
	default:
		w.WriteHeader(http.StatusBadRequest)
	}
}

func TestChunkThatIsKeptInPartIsSentAgain(t *testing.T) {
	const wholeParts = objectstore.RemoteUploadBytes / 2
	for _, size := range []int{wholeParts, wholeParts + chunkUnit, wholeParts + 1} {
		session := new(forgetfulSession)
		session.kept.Store(new([]byte))
		server := httptest.NewServer(session)
		t.Cleanup(server.Close)
		content := bytes.Repeat([]byte("abc"), size)[:size]
		objects := must(schemeAt(server.URL, Options{Anonymous: true}).Open("lake", "")).(objectstore.Writable)
		info, err := objectstore.Put(t.Context(), objects, "a", content)
		if err != nil || info.Version != "7" || !bytes.Equal(*session.kept.Load(), content) {
			t.Errorf("%d bytes give %+v and %v, and the store has %d", size, info, err, len(*session.kept.Load()))
		}
		if got, want := session.checksum.Load(), "crc32c="+checksum(0).add(content).String(); got != want {
			t.Errorf("%d bytes have the checksum %v, want %s", size, got, want)
		}
	}
}
