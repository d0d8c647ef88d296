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
	"chevron/statsfile"
)

type sqlFlags struct {
	engineFlags
	shell.Options
	file, substrait, explain      string
	user, passwordFile, tokenFile string
	caFile, certFile, keyFile     string
}

func newSQLCommand() *cobra.Command {
	var f sqlFlags
	command := &cobra.Command{
		Use:   "sql DIR|URL [SQL]",
		Short: "Run SQL against a folder or a server, or open a shell",
		Long: "Run SQL against a folder, or against a server at grpc://HOST:PORT or grpc+tls://HOST:PORT.\n" +
			"The statements come from the argument, from --file or from standard input. " +
			"On a terminal, that is a shell.\n" +
			"A password may also be in CHEVRON_PASSWORD, and a token in CHEVRON_TOKEN.",
		Example: `  chevron sql lake "SELECT count(*) FROM orders"
  chevron sql lake "FROM orders WHERE total > 100" -o large.parquet
  chevron sql grpc+tls://lake.example.com:32010 --user alice`,
		Args:       f.needsFolder,
		SuggestFor: []string{"shell", "query"},
		RunE:       f.run,
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVarP(&f.file, "file", "f", "", "run the statements of a file")
	flags.StringVar(&f.substrait, "substrait", "", "run the Substrait plan of a file, binary or JSON, in place of SQL")
	flags.StringVar(&f.explain, "explain", "", "show how that plan runs; --explain=analyze also runs it")
	flags.Lookup("explain").NoOptDefVal = "plan"
	flags.StringVarP(&f.Output, "output", "o", "", "write the result to a file, in the format of its extension")
	flags.StringVar(&f.Format, "format", "", "one of "+strings.Join(shell.Formats(), ", ")+" (default table)")
	flags.IntVar(&f.MaxRows, "max-rows", -1,
		"the most rows that a table shows; 0 for all, -1 for 40 on a terminal and all elsewhere")
	flags.BoolVar(&f.Timer, "timer", false, "report how long each statement takes, as the shell does")
	f.registerWritable(flags)
	f.register(flags)
	flags.StringVar(&f.user, "user", "", "user name for the server")
	flags.StringVar(&f.passwordFile, "password-file", "", "file of that user's password")
	flags.StringVar(&f.tokenFile, "token-file", "", "file of a bearer token or a JWT")
	flags.StringVar(&f.caFile, "tls-ca", "", "PEM file of the authorities to trust (default the system's)")
	flags.StringVar(&f.certFile, "client-cert", "", "PEM file of a client certificate")
	flags.StringVar(&f.keyFile, "client-key", "", "PEM file of its private key")
	command.MarkFlagsRequiredTogether("client-cert", "client-key")
	command.MarkFlagsMutuallyExclusive("user", "token-file")
	return command
}

func (f *sqlFlags) run(command *cobra.Command, args []string) error {
	args = f.withFolder(args)
	ctx, script := command.Context(), command.InOrStdin()
	switch {
	case len(args) > 2:
		return errors.New("the SQL must be one argument; put it in quotes")
	case len(args) == 2 && strings.HasSuffix(args[1], ".sql") && exists(args[1]):
		return fmt.Errorf("%s is a file; run it with --file", args[1])
	case f.substrait != "" && (len(args) == 2 || f.file != ""):
		return errors.New("give either SQL or a plan with --substrait")
	case f.substrait == "" && f.explain != "":
		return errors.New("--explain is for a plan given with --substrait; in SQL, write EXPLAIN before the query")
	case len(args) == 2 && f.file != "":
		return errors.New("give the SQL either as an argument or with --file")
	case len(args) == 2:
		script = strings.NewReader(args[1])
	case f.file != "":
		file, err := os.Open(f.file)
		if err != nil {
			return err
		}
		defer file.Close() //nolint:errcheck // only read
		script = file
	}
	target, stop, err := f.target(ctx, args[0])
	if err != nil {
		return err
	}
	defer stop()
	if f.Output == "-" {
		f.Output = ""
	}
	if exists(args[0]) && !f.namesTables() {
		f.IsPublic = func(folder string) bool { return statsfile.IsPublic(args[0], folder) }
	}
	f.Out = command.OutOrStdout()
	f.Messages = command.ErrOrStderr()
	sh, err := shell.Connect(ctx, target, f.Options)
	if err != nil {
		return err
	}
	defer sh.Close()
	if f.substrait != "" {
		return sh.RunSubstrait(ctx, f.substrait, f.explain)
	}
	if isTerminal(script) {
		return sh.Interact(ctx)
	}
	return sh.RunScript(ctx, script)
}

// target returns the server at a location. A folder gets one of its own, in
// this process and on no port, so that the shell has one way to run a query.
func (f *sqlFlags) target(ctx context.Context, location string) (_ shell.Target, stop func(), _ error) {
	scheme, address, _ := strings.Cut(location, "://")
	if scheme == "grpc" || scheme == "grpc+tcp" || scheme == "grpc+tls" {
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

func (f *sqlFlags) remote(address string, encrypted bool) (target shell.Target, err error) {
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

func (f *sqlFlags) tlsConfig() (config *tls.Config, err error) {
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
