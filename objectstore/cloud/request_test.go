package cloud

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

func TestRequestsOverTLSHaveTheirOwnConnectionsAndTimeOut(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/silent" {
			<-r.Context().Done()
		}
	}))
	server.EnableHTTP2, server.TLS = true, &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
	server.StartTLS()
	defer server.Close()
	roots := x509.NewCertPool()
	roots.AddCert(server.Certificate())
	get := func(path string, timeout time.Duration) (protocol string, _ error) {
		transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}
		Tune(transport, timeout)
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL+path, nil)
		response, err := (&http.Client{Transport: transport}).Do(request)
		if err != nil {
			return "", err
		}
		return response.Proto, response.Body.Close()
	}
	if protocol, err := get("/", time.Hour); protocol != "HTTP/1.1" {
		t.Errorf("got %q and %v", protocol, err)
	}
	_, err := get("/silent?sig=secret", 50*time.Millisecond)
	if failure := Breakdown(err); !failure.Transient || strings.Contains(failure.Cause, "secret") {
		t.Errorf("silence gives %+v", failure)
	}
}
