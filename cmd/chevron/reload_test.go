package main

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/golang-jwt/jwt/v5"
	"github.com/parquet-go/parquet-go"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"chevron/flightsvc/auth"
)

// runAsChevron is the variable that makes the test's executable the real program, so that it can be sent signals.
const runAsChevron = "RUN_AS_CHEVRON"

func TestMain(m *testing.M) {
	if os.Getenv(runAsChevron) != "" {
		main()
		return
	}
	m.Run()
}

// served is a server process over the tables a and b, with a folder for its settings and its log.
type served struct {
	*testing.T
	dir, address string
	process      *os.Process
	// logRead is how much of the log has been awaited.
	logRead int
}

func (s *served) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// replace puts a file in place as Kubernetes does, by swapping a symbolic link.
func (s *served) replace(name, content string) {
	target, link := filepath.Join(s.TempDir(), name), filepath.Join(s.dir, "new")
	s.must(os.WriteFile(target, []byte(content), 0o600))
	s.must(os.Symlink(target, link))
	s.must(os.Rename(link, filepath.Join(s.dir, name)))
}

func (s *served) start(flags ...string) {
	lake := s.TempDir()
	for _, table := range []string{"a", "b"} {
		s.must(parquet.WriteFile(filepath.Join(lake, table+".parquet"), []struct{ N int64 }{{1}}))
	}
	executable, err := os.Executable()
	s.must(err)
	log, err := os.Create(filepath.Join(s.dir, "log"))
	s.must(err)
	args := []string{"serve", lake, "--listen=127.0.0.1:0", "--memory-limit=128MB", "--log-queries=false"}
	command := exec.Command(executable, append(args, flags...)...)
	command.Dir = s.dir
	command.Env = append(os.Environ(), runAsChevron+"=1")
	command.Stderr = log
	s.must(command.Start())
	s.process = command.Process
	s.Cleanup(func() {
		s.must(command.Process.Signal(syscall.SIGTERM))
		s.must(command.Wait())
		s.must(log.Close())
	})
	s.address = s.awaitLog(`127\.0\.0\.1:\d+ `)
	s.address = strings.TrimSpace(s.address)
}

// awaitLog returns the next match of a pattern in the log.
func (s *served) awaitLog(pattern string) string {
	s.Helper()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		log, err := os.ReadFile(filepath.Join(s.dir, "log"))
		s.must(err)
		unread := log[s.logRead:]
		if at := regexp.MustCompile(pattern).FindIndex(unread); at != nil {
			s.logRead += at[1]
			return string(unread[at[0]:at[1]])
		}
		if time.Now().After(deadline) {
			s.Fatalf("the log lacks %s:\n%s", pattern, log)
		}
	}
}

// client is a connection with the headers of one login.
type client struct {
	*flightsql.Client
	server *served
	ctx    context.Context
}

func (s *served) connect(transport credentials.TransportCredentials) client {
	connection, err := flightsql.NewClient(s.address, nil, nil, grpc.WithTransportCredentials(transport))
	s.must(err)
	s.Cleanup(func() { s.must(connection.Close()) })
	return client{connection, s, s.Context()}
}

func (s *served) logIn(user, password string) client {
	s.Helper()
	c := s.connect(insecure.NewCredentials())
	var err error
	c.ctx, err = c.Client.Client.AuthenticateBasicToken(c.ctx, user, password)
	s.must(err)
	return c
}

func (c client) plan(sql string) *flight.FlightInfo {
	c.server.Helper()
	info, err := c.Execute(c.ctx, sql)
	c.server.must(err)
	return info
}

func (c client) expectRead(info *flight.FlightInfo, want codes.Code) {
	c.server.Helper()
	records, err := c.DoGet(c.ctx, info.Endpoint[0].Ticket)
	if err == nil {
		defer records.Release()
		records.Next()
		err = records.Err()
	}
	if status.Code(err) != want {
		c.server.Errorf("reading a ticket: got %v, want %s", err, want)
	}
}

func (c client) expect(sql string, want codes.Code) {
	c.server.Helper()
	if _, err := c.Execute(c.ctx, sql); status.Code(err) != want {
		c.server.Errorf("%s: got %v, want %s", sql, err, want)
	}
}

func TestUsersAreReloaded(t *testing.T) {
	t.Parallel()
	s := &served{T: t, dir: t.TempDir()}
	first, err := auth.HashPassword("first")
	s.must(err)
	second, err := auth.HashPassword("second")
	s.must(err)
	entry := func(name, hash, rest string) string {
		return fmt.Sprintf("%s: {password: %s, %s}\n", name, hash, rest)
	}
	others := entry("bob", first, "tables: []") + entry("cy", first, "tables: []")
	s.replace("users", entry("ann", first, "tables: [a, b], admin: true")+others)
	s.start("--users=users")
	ann, bob, cy := s.logIn("ann", "first"), s.logIn("bob", "first"), s.logIn("cy", "first")
	ann.plan("CREATE TEMP TABLE t AS SELECT 1")
	bob.plan("SELECT 1")
	cy.plan("SELECT 1")
	prepared, err := ann.Prepare(ann.ctx, "FROM b")
	s.must(err)
	tickets := map[*flight.FlightInfo]codes.Code{
		ann.plan("FROM a, range(2)"):               codes.OK,
		ann.plan("FROM b"):                         codes.PermissionDenied,
		ann.plan("SELECT 1; FROM b"):               codes.PermissionDenied,
		ann.plan("FROM read_parquet('b.parquet')"): codes.PermissionDenied,
		ann.plan("FROM system.sessions"):           codes.PermissionDenied,
	}

	s.replace("users", "ann: {tables: [a")
	s.awaitLog("the old settings stay")
	s.must(s.process.Signal(syscall.SIGHUP))
	s.awaitLog("(?s)SIGHUP.*the old settings stay")
	ann.expect("FROM b", codes.OK)

	// The start of this file is valid, and would remove ann.
	file, err := os.Create(filepath.Join(s.dir, "users"))
	s.must(err)
	_, err = file.WriteString(entry("bob", second, "tables: [b]"))
	s.must(err)
	if runtime.GOOS == "linux" { // other systems do not tell who has a file open
		s.awaitLog("still being written")
	}
	_, err = file.WriteString(entry("ann", first, "tables: [a], temporary_memory: 0, temporary_disk: 1kB"))
	s.must(err)
	s.must(file.Close())
	s.awaitLog("reloaded setting=users")

	ann.expect("FROM t, a", codes.OK)
	ann.expect("FROM b", codes.NotFound)
	ann.expect("CREATE TEMP TABLE u AS FROM range(1000)", codes.ResourceExhausted)
	if _, err := prepared.Execute(ann.ctx); status.Code(err) != codes.NotFound {
		t.Errorf("the prepared statement got %v", err)
	}
	for ticket, want := range tickets {
		ann.expectRead(ticket, want)
	}
	bob.expect("SELECT 1", codes.Unauthenticated)
	cy.expect("SELECT 1", codes.Unauthenticated)
	s.logIn("bob", "second").expect("FROM b", codes.OK)
}

func TestKeysAreReloaded(t *testing.T) {
	t.Parallel()
	s := &served{T: t, dir: t.TempDir()}
	oldKey, newKey := strings.Repeat("old", 11), strings.Repeat("new", 11)
	hash, err := auth.HashPassword("secret")
	s.must(err)
	s.replace("users", "ann: {tables: [a], password: "+hash+"}")
	s.replace("signing", oldKey)
	s.replace("jwt", oldKey)
	s.start("--users=users", "--signing-key-file=signing", "--jwt-secret-file=jwt")
	withJWT := func(key string) client {
		claims := jwt.MapClaims{"sub": "ann", "aud": "chevron", "exp": time.Now().Add(time.Hour).Unix()}
		token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(key))
		s.must(err)
		c := s.connect(insecure.NewCredentials())
		c.ctx = metadata.AppendToOutgoingContext(c.ctx, "authorization", "Bearer "+token)
		return c
	}
	ann, bearer := s.logIn("ann", "secret"), withJWT(oldKey)
	ann.plan("CREATE TEMP TABLE t AS SELECT 1")
	ticket := ann.plan("FROM a")
	bearer.expect("FROM a", codes.OK)

	s.replace("signing", newKey)
	s.awaitLog(`reloaded setting="signing key"`)
	s.replace("jwt", newKey)
	s.awaitLog(`reloaded setting="JWT keys"`)
	ann.expect("FROM t", codes.OK)
	ann.expectRead(ticket, codes.OK)
	bearer.expect("FROM a", codes.Unauthenticated)
	withJWT(newKey).expect("FROM a", codes.OK)
}

// identity is a self-signed certificate, which is thus its own authority, with its key.
type identity struct{ certificate, key string }

func (s *served) newIdentity(name string) identity {
	public, private, err := ed25519.GenerateKey(nil)
	s.must(err)
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: name},
		NotAfter:    time.Now().Add(time.Hour),
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	s.must(err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	s.must(err)
	return identity{
		certificate: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})),
		key:         string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})),
	}
}

func (s *served) connectAs(user, server identity) client {
	own, err := tls.X509KeyPair([]byte(user.certificate), []byte(user.key))
	s.must(err)
	config := &tls.Config{Certificates: []tls.Certificate{own}, RootCAs: x509.NewCertPool()}
	config.RootCAs.AppendCertsFromPEM([]byte(server.certificate))
	return s.connect(credentials.NewTLS(config))
}

func TestCertificatesAreReloaded(t *testing.T) {
	t.Parallel()
	s := &served{T: t, dir: t.TempDir()}
	oldServer, newServer := s.newIdentity("old"), s.newIdentity("new")
	ann, bob, cy := s.newIdentity("ann"), s.newIdentity("bob"), s.newIdentity("cy")
	s.replace("cert", oldServer.certificate)
	s.replace("key", oldServer.key)
	s.replace("ca", ann.certificate+bob.certificate)
	s.start("--tls-cert=cert", "--tls-key=key", "--tls-client-ca=ca")
	annBefore, bobBefore := s.connectAs(ann, oldServer), s.connectAs(bob, oldServer)
	annBefore.plan("CREATE TEMP TABLE t AS SELECT 1")
	bobBefore.plan("FROM a")

	s.replace("cert", newServer.certificate)
	s.awaitLog("the old settings stay")
	s.connectAs(ann, oldServer).expect("FROM a", codes.OK)
	s.replace("key", newServer.key)
	s.awaitLog("reloaded setting=certificate")
	s.connectAs(ann, newServer).expect("FROM a", codes.OK)
	s.connectAs(cy, newServer).expect("FROM a", codes.Unavailable)

	s.replace("ca", cy.certificate+ann.certificate[:100])
	s.awaitLog("is incomplete")
	s.replace("ca", cy.certificate+ann.certificate)
	s.awaitLog(`reloaded setting="client authorities"`)
	annBefore.expect("FROM t", codes.OK)
	bobBefore.expect("FROM a", codes.Unauthenticated)
	s.connectAs(cy, newServer).expect("FROM a", codes.OK)
}
