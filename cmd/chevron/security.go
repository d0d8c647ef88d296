package main

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"time"

	"github.com/spf13/cobra"

	"chevron/engine"
	"chevron/flightsvc"
	"chevron/flightsvc/auth"
)

// securityFlags says who may connect, and how.
// No flag takes a secret, which other users could read in the process list.
type securityFlags struct {
	certFile, keyFile, clientCAFile string
	signingKeyFile                  string
	ticketLifetime                  time.Duration
	usersFile                       string
	jwt                             auth.JWTOptions
	tokenLifetime                   time.Duration
	allowInsecure                   bool
}

// secretFiles returns the files that say who may connect. Some entries are empty, or URLs.
func (f *securityFlags) secretFiles() []string {
	return []string{
		f.certFile, f.keyFile, f.clientCAFile, f.signingKeyFile, f.usersFile,
		f.jwt.KeyFile, f.jwt.SecretFile, f.jwt.JWKS,
	}
}

func (f *securityFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.certFile, "tls-cert", "", "PEM file of the server's certificate chain")
	flags.StringVar(&f.keyFile, "tls-key", "", "PEM file of its private key")
	flags.StringVar(&f.clientCAFile, "tls-client-ca", "",
		"PEM file of the authorities whose client certificates are required")
	flags.StringVar(&f.usersFile, "users", "",
		"YAML file of users, with their password hashes, token hashes and tables")
	flags.DurationVar(&f.tokenLifetime, "token-lifetime", flightsvc.DefaultTokenLifetime,
		"how long a login with a password lasts")
	flags.StringVar(&f.signingKeyFile, "signing-key-file", "",
		"file of the secret with which replicas sign tokens and tickets (default a random one)")
	flags.DurationVar(&f.ticketLifetime, "ticket-lifetime", flightsvc.DefaultTicketLifetime,
		"how long the ticket of a partition lasts")
	flags.StringVar(&f.jwt.KeyFile, "jwt-key", "", "PEM file of the public key that signs JWTs")
	flags.StringVar(&f.jwt.SecretFile, "jwt-secret-file", "", "file of the shared secret that signs JWTs")
	flags.StringVar(&f.jwt.JWKS, "jwks", "", "file or https URL of the key set that signs JWTs")
	flags.StringVar(&f.jwt.Audience, "jwt-audience", "chevron", "what a JWT's aud claim must hold")
	flags.StringVar(&f.jwt.Issuer, "jwt-issuer", "", "what a JWT's iss claim must be (default any)")
	flags.StringVar(&f.jwt.UserClaim, "jwt-user-claim", "sub", "the claim of a JWT that names the user")
	flags.BoolVar(&f.allowInsecure, "allow-insecure", false,
		"listen beyond loopback without both TLS and authentication")
	command.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	command.MarkFlagsMutuallyExclusive("jwt-key", "jwt-secret-file", "jwks")
}

// secure loads the files that the flags name, and returns the settings that have any.
func (f *securityFlags) secure(ctx context.Context, options *flightsvc.Options) (reloadable []*setting, _ error) {
	options.TokenLifetime = f.tokenLifetime
	options.TicketLifetime = f.ticketLifetime
	if f.ticketLifetime <= 0 {
		return nil, errors.New("--ticket-lifetime must be positive")
	}
	if f.certFile == "" && (f.clientCAFile != "" || f.keyFile != "") {
		return nil, errors.New("TLS needs both --tls-cert and --tls-key")
	}
	if f.jwt.Issuer != "" && !f.checksJWTs() {
		return nil, errors.New("--jwt-issuer needs one of --jwt-key, --jwt-secret-file and --jwks")
	}
	if f.usersFile != "" || f.checksJWTs() || f.clientCAFile != "" {
		options.Auth = &auth.Authenticator{}
	}
	for _, s := range f.settings() {
		s.loaded = s.version(ctx)
		if err := s.load(ctx, options); err != nil {
			return nil, err
		}
		if len(s.files) > 0 {
			reloadable = append(reloadable, s)
		}
	}
	return reloadable, nil
}

func (f *securityFlags) checksJWTs() bool {
	return f.jwt.KeyFile != "" || f.jwt.SecretFile != "" || f.jwt.JWKS != ""
}

// settings returns those that the flags ask for.
func (f *securityFlags) settings() (settings []*setting) {
	if f.usersFile != "" {
		settings = append(settings, newSetting("users", f.loadUsers, f.usersFile))
	}
	if f.checksJWTs() {
		keySet := f.jwt.JWKS
		if auth.IsURL(keySet) {
			keySet = "" // it refreshes itself
		}
		settings = append(settings, newSetting("JWT keys", f.loadJWT, f.jwt.KeyFile, f.jwt.SecretFile, keySet))
	}
	if f.certFile != "" {
		settings = append(settings, newSetting("certificate", f.loadCertificate, f.certFile, f.keyFile))
	}
	if f.clientCAFile != "" {
		settings = append(settings, newSetting("client authorities", f.loadClientCAs, f.clientCAFile))
	}
	if f.signingKeyFile != "" {
		settings = append(settings, newSetting("signing key", f.loadSigningKey, f.signingKeyFile))
	}
	return settings
}

func (f *securityFlags) loadUsers(_ context.Context, options *flightsvc.Options) error {
	users, err := auth.LoadUsers(f.usersFile)
	if err != nil {
		return fmt.Errorf("--users: %w", err)
	}
	options.Auth = &auth.Authenticator{Users: users, JWT: options.Auth.JWT}
	return nil
}

func (f *securityFlags) loadJWT(ctx context.Context, options *flightsvc.Options) error {
	checker, err := auth.NewJWT(ctx, f.jwt)
	if err != nil {
		return err
	}
	options.Auth = &auth.Authenticator{Users: options.Auth.Users, JWT: checker}
	return nil
}

// warnOfUnmatchedPatterns only warns, since the table of a pattern may appear later.
func warnOfUnmatchedPatterns(ctx context.Context, e *engine.Engine, authenticator *auth.Authenticator) {
	if authenticator == nil || authenticator.Users == nil {
		return
	}
	unmatched, err := e.UnmatchedPatterns(ctx, authenticator.Users.All())
	if err != nil {
		slog.Warn("the patterns of the users file could not be checked against the tables", "cause", err)
	}
	for user, patterns := range unmatched {
		for _, pattern := range patterns {
			slog.Warn("a pattern of the users file matches no table; outside the default schema, write schema.table",
				"user", user, "pattern", pattern)
		}
	}
}

func (f *securityFlags) loadSigningKey(_ context.Context, options *flightsvc.Options) error {
	content, err := os.ReadFile(f.signingKeyFile)
	if err == nil {
		options.SigningKey, err = auth.ParseKey(content)
	}
	if err != nil {
		return fmt.Errorf("--signing-key-file: %w", err)
	}
	return nil
}

func (f *securityFlags) loadCertificate(_ context.Context, options *flightsvc.Options) error {
	config, err := withCertificate(f.certFile, f.keyFile)
	if err != nil {
		return err
	}
	if options.TLS != nil {
		config.ClientAuth = options.TLS.ClientAuth
		config.ClientCAs = options.TLS.ClientCAs
	}
	options.TLS = config
	return nil
}

func (f *securityFlags) loadClientCAs(_ context.Context, options *flightsvc.Options) error {
	authorities, err := loadAuthorities(f.clientCAFile)
	if err != nil {
		return err
	}
	options.TLS = &tls.Config{
		Certificates: options.TLS.Certificates,
		ClientAuth:   tls.RequireAndVerifyClientCert,
		ClientCAs:    authorities,
	}
	return nil
}

func withCertificate(certFile, keyFile string) (*tls.Config, error) {
	chain, chainErr := readPEM(certFile)
	key, keyErr := readPEM(keyFile)
	certificate, pairErr := tls.X509KeyPair(chain, key)
	if err := cmp.Or(chainErr, keyErr, pairErr); err != nil {
		return nil, fmt.Errorf("loading the certificate %s and its key %s: %w", certFile, keyFile, err)
	}
	return &tls.Config{Certificates: []tls.Certificate{certificate}}, nil
}

// readPEM refuses a file whose last block is cut off, which Go's parsers would leave out in silence.
func readPEM(path string) ([]byte, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	lastBlock := bytes.LastIndex(content, []byte("\n-----BEGIN "))
	if block, _ := pem.Decode(content[lastBlock+1:]); block == nil && lastBlock >= 0 {
		return nil, fmt.Errorf("the last PEM block of %s is incomplete", path)
	}
	return content, nil
}

func loadAuthorities(path string) (*x509.CertPool, error) {
	content, err := readPEM(path)
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(content) {
		return nil, fmt.Errorf("%s has no certificate in PEM", path)
	}
	return pool, nil
}

// permit refuses an address that other machines can reach, unless the server is secured or told not to be.
func (f *securityFlags) permit(address *net.TCPAddr, options flightsvc.Options) error {
	switch {
	case address.IP.IsLoopback() || options.TLS != nil && options.Auth != nil:
	case f.allowInsecure:
		slog.Warn("other machines can connect without TLS or without authentication")
	default:
		return fmt.Errorf("other machines can reach %s, so it needs both TLS (--tls-cert, --tls-key) "+
			"and authentication "+
			"(--users, --jwt-key, --jwks or --tls-client-ca); --allow-insecure serves without them", address)
	}
	return nil
}
