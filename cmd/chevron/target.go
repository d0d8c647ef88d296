package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/grpc"
	"google.golang.org/grpc/test/bufconn"

	"chevron/cmd/chevron/shell"
	"chevron/flightsvc"
	"chevron/flightsvc/auth"
)

// targetFlags is the flags of a command that takes either a folder or a server.
type targetFlags struct {
	engineFlags
	user, passwordFile, tokenFile string
	caFile, certFile, keyFile     string
}

func (f *targetFlags) registerCredentials(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.user, "user", "", "user name for the server")
	flags.StringVar(&f.passwordFile, "password-file", "", "file of that user's password")
	flags.StringVar(&f.tokenFile, "token-file", "", "file of a bearer token or a JWT")
	flags.StringVar(&f.caFile, "tls-ca", "", "PEM file of the authorities to trust (default the system's)")
	flags.StringVar(&f.certFile, "client-cert", "", "PEM file of a client certificate")
	flags.StringVar(&f.keyFile, "client-key", "", "PEM file of its private key")
	command.MarkFlagsRequiredTogether("client-cert", "client-key")
	command.MarkFlagsMutuallyExclusive("user", "token-file")
}

var serverURL = regexp.MustCompile(`^grpc(\+tcp|\+tls)?://`)

func isServer(location string) bool { return serverURL.MatchString(location) }

// target returns the server at a location. A folder gets one of its own, in
// this process and on no port, so that the shell has one way to run a query.
func (f *targetFlags) target(ctx context.Context, location string) (_ shell.Target, stop func(), _ error) {
	if isServer(location) {
		scheme, address, _ := strings.Cut(location, "://")
		target, err := f.remote(strings.TrimSuffix(address, "/"), scheme == "grpc+tls")
		return target, func() {}, err
	}
	e, err := f.open(location)
	if err != nil {
		return shell.Target{}, nil, withLocationHint(err, location)
	}
	// The shell shows each error, so a log would only repeat it.
	server := flightsvc.New(e, flightsvc.Options{Version: version(), Logger: slog.New(slog.DiscardHandler)})
	listener := bufconn.Listen(1 << 20)
	go server.Serve(listener) //nolint:errcheck // a listener in memory cannot fail
	dial := grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) {
		return listener.DialContext(ctx)
	})
	return shell.Target{Address: "local", Dial: []grpc.DialOption{dial}}, func() {
		server.Shutdown(ctx)
		e.Close()
	}, nil
}

var hostAndPort = regexp.MustCompile(`^[\w.-]+:\d+$`)

// withLocationHint adds to the error of a folder what else its name looks like.
func withLocationHint(err error, location string) error {
	switch {
	case exists(location):
	case hostAndPort.MatchString(location):
		return fmt.Errorf("%w; write a server as grpc://%s", err, location)
	case strings.Contains(location, " ") && !strings.Contains(location, "/"):
		return fmt.Errorf(`%w; the folder or the server comes before the SQL, as in chevron sql . "SHOW TABLES"`, err)
	}
	return err
}

func (f *targetFlags) remote(address string, encrypted bool) (target shell.Target, err error) {
	if strings.Contains(address, "@") {
		return target, errors.New("the URL cannot hold credentials; use --user or --token-file")
	}
	if _, _, err := net.SplitHostPort(address); err != nil {
		return target, fmt.Errorf("%w; write the server as grpc://HOST:PORT", err)
	}
	target = shell.Target{Address: address, User: f.user}
	switch {
	case encrypted:
		target.TLS, err = f.tlsConfig()
		if err != nil {
			return target, err
		}
	case f.caFile != "" || f.certFile != "":
		return target, errors.New("certificates were given, but grpc:// does not use TLS; write grpc+tls://")
	}
	if f.user == "" {
		target.Token, err = readSecret(f.tokenFile, "CHEVRON_TOKEN")
		if strings.Contains(target.Token, "\n") {
			err = errors.New("the token has several lines; give the token alone, without its hash")
		}
		return target, err
	}
	target.Password, err = readSecret(f.passwordFile, "CHEVRON_PASSWORD")
	if err == nil && target.Password == "" && isTerminal(os.Stdin) {
		target.Password, err = askSecret("Password: ")
	}
	return target, err
}

func (f *targetFlags) tlsConfig() (config *tls.Config, err error) {
	config = &tls.Config{}
	if f.certFile != "" {
		config, err = withCertificate(f.certFile, f.keyFile)
	}
	if err == nil && f.caFile != "" {
		config.RootCAs, err = loadAuthorities(f.caFile)
	}
	return config, err
}

func readSecret(path, variable string) (string, error) {
	if path == "" {
		return os.Getenv(variable), nil
	}
	content, err := os.ReadFile(path)
	return auth.SecretIn(content), err
}
