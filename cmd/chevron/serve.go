package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	_ "net/http/pprof" // registers on the default mux, which is served only with --pprof
	"os"
	"os/signal"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"chevron/engine"
	"chevron/flightsvc"
)

const (
	defaultPort         = 32010
	defaultDrainTimeout = 10 * time.Second
)

func loopback(port uint16) string { return fmt.Sprint("127.0.0.1:", port) }

type serveFlags struct {
	engineFlags
	securityFlags
	listen, metrics, pprof, logFormat       string
	logQueries                              bool
	idleTimeout, stallTimeout, drainTimeout time.Duration
	refreshInterval                         time.Duration
	maxUserConnections                      int
}

func newServeCommand() *cobra.Command {
	var f serveFlags
	command := &cobra.Command{
		Use:   "serve [DIR...]",
		Short: "Serve a folder over Arrow Flight SQL",
		Long: "Serve DIR over Arrow Flight SQL. " +
			"Each NAME.parquet, NAME.csv, NAME.jsonl and sub-folder is a table, also when it appears later.\n" +
			"DIR may be s3://BUCKET/PREFIX, or the same with gs:// or az://. " +
			"Of several, each is a schema, called as its folder is or given as NAME=DIR.",
		SuggestFor: []string{"server", "start", "run"},
		Args:       f.needsFolder,
		RunE:       func(command *cobra.Command, args []string) error { return f.serve(command.Context(), args) },
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.listen, "listen", loopback(defaultPort), "address to listen on; port 0 takes any that is free")
	f.registerWritable(flags)
	flags.DurationVar(&f.refreshInterval, "refresh-interval", engine.DefaultCatchUpInterval,
		"how often a writable server brings materialized views up to date; 0 is never")
	f.engineFlags.register(flags)
	flags.DurationVar(&f.idleTimeout, "idle-timeout", flightsvc.DefaultIdleTimeout, "how long an unused session lasts")
	flags.Uint16Var(&f.maxRunning, "max-running", 0, "long queries that run at once (default as many as fit in memory)")
	flags.Uint16Var(&f.maxQueued, "max-queued", engine.DefaultMaxQueued, "queries that may wait to run")
	flags.IntVar(&f.maxUserConnections, "max-user-connections", flightsvc.DefaultMaxUserConnections,
		"connections that one user may have")
	flags.DurationVar(&f.statementTimeout, "statement-timeout", 0, "how long a statement may take (default any time)")
	flags.DurationVar(&f.stallTimeout, "stall-timeout", flightsvc.DefaultStallTimeout,
		"how long a client may leave a result or an upload waiting")
	flags.DurationVar(&f.drainTimeout, "drain-timeout", defaultDrainTimeout,
		"how long running queries may go on once the server is told to stop")
	flags.StringVar(&f.logFormat, "log-format", "text", "text or json")
	flags.BoolVar(&f.logQueries, "log-queries", true, "log a line for each statement")
	flags.StringVar(&f.metrics, "metrics", "", "address on which to serve Prometheus metrics over HTTP (default off)")
	flags.StringVar(&f.pprof, "pprof", "", "loopback address on which to serve Go's profiles over HTTP (default off)")
	f.securityFlags.register(command)
	return command
}

func (f *serveFlags) serve(ctx context.Context, dirs []string) error {
	ctx, stop := untilInterrupted(ctx)
	defer stop()
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer exitAfterDrain(ctx, f.drainTimeout)()
	switch {
	case min(f.idleTimeout, f.stallTimeout, f.tokenLifetime) <= 0:
		return errors.New("--idle-timeout, --stall-timeout and --token-lifetime must be positive")
	case f.maxQueued == 0 || f.maxUserConnections <= 0:
		return errors.New("--max-queued and --max-user-connections must be positive")
	case min(f.statementTimeout, f.drainTimeout) < 0:
		return errors.New("--statement-timeout and --drain-timeout cannot be negative")
	}
	if err := setLogFormat(f.logFormat); err != nil {
		return err
	}
	options := flightsvc.Options{
		IdleTimeout:        f.idleTimeout,
		StallTimeout:       f.stallTimeout,
		MaxUserConnections: f.maxUserConnections,
		Version:            version(),
	}
	settings, err := f.secure(ctx, &options)
	if err != nil {
		return err
	}
	address, err := net.ResolveTCPAddr("tcp", f.listen)
	if err != nil {
		return fmt.Errorf("--listen takes HOST:PORT, such as %s: %w", loopback(defaultPort), err)
	}
	if err := f.permit(address, options); err != nil {
		return err
	}
	// While workers occupy all of Go's processors, it looks at the network only every 10 ms.
	// A spare one hears a call at once. There are several, as planning, sending results and the express lane take some.
	const spareProcessors = 8
	f.workers = runtime.GOMAXPROCS(0)
	// Processors beyond that would only be threads that the garbage collector waits for when it stops the world.
	runtime.GOMAXPROCS(min(f.workers, runtime.NumCPU()) + spareProcessors)
	f.private = f.secretFiles()
	e, err := f.open(dirs...)
	if err != nil {
		return err
	}
	defer closeIfIdle(e)
	defer e.Preload(ctx)()
	defer e.CatchUp(ctx, f.refreshInterval)()
	warnOfUnmatchedPatterns(ctx, e, options.Auth)
	readyMemory(e, f.cacheSizeWithin(e.Budget().Limit()))
	if err := warmUp(ctx, e); err != nil {
		return err
	}
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	defer listener.Close() //nolint:errcheck // the server closes it first, unless it never starts
	slog.Info("listening", "address", listener.Addr().String(), "lake", strings.Join(dirs, " "),
		"tls", options.TLS != nil, "auth", options.Auth != nil,
		"memory_limit", humanize.Bytes(uint64(e.Budget().Limit())), "max_running", e.MaxRunning())
	server := flightsvc.New(e, options)
	if err := f.observe(e, server); err != nil {
		return err
	}
	reloads := &reloader{settings: settings, options: options}
	reloads.apply = func(changed flightsvc.Options) error {
		if changed.Auth != nil && changed.Auth.Users != reloads.options.Auth.Users {
			go warnOfUnmatchedPatterns(ctx, e, changed.Auth) // listing a remote lake must not hold up a reload
		}
		return server.Reload(changed)
	}
	go reloads.run(ctx, hangups)
	return server.ServeUntil(ctx, listener, f.drainTimeout)
}

// exitGrace is how long the process may take to clean up after the drain. That is ample unless something is stuck.
const exitGrace = time.Second

// exitAfterDrain ends the process once ctx has ended and the drain is over, whatever it is waiting for then,
// unless cancel has been called.
func exitAfterDrain(ctx context.Context, drainTimeout time.Duration) (cancel func()) {
	canceled := make(chan struct{})
	context.AfterFunc(ctx, func() {
		select {
		case <-canceled:
		case <-time.After(drainTimeout + exitGrace):
			slog.Warn("exiting without cleaning up, which is taking too long")
			os.Exit(0)
		}
	})
	return func() { close(canceled) }
}

// closeIfIdle leaves an engine open under queries that have ignored the shutdown. The exit then ends them.
func closeIfIdle(e *engine.Engine) {
	if len(e.ActiveQueries()) == 0 {
		e.Close()
	}
}

// observe starts the query log, the metrics and the profiles, as far as they are wanted.
func (f *serveFlags) observe(e *engine.Engine, server *flightsvc.Server) error {
	if f.logQueries {
		e.OnQueryEnd(logQuery)
	}
	if f.metrics != "" {
		if err := serveHTTP("metrics", f.metrics, "/metrics", metricsHandler(e, server)); err != nil {
			return fmt.Errorf("--metrics: %w", err)
		}
	}
	if f.pprof == "" {
		// Each sample of the heap unwinds a deep stack, which costs a short query a fiftieth of its time.
		runtime.MemProfileRate = 0
	} else if err := serveProfiles(f.pprof); err != nil {
		return fmt.Errorf("--pprof: %w", err)
	}
	return nil
}

// warmUp builds what is built on first use, such as the grammar, so that no client waits for it. It reads no table.
func warmUp(ctx context.Context, e *engine.Engine) error {
	session := e.NewSession(engine.User{})
	defer session.Close()
	const sql = "SELECT a.range % 2, sum(1.5) FROM range(9) a JOIN range(9) b USING (range) " +
		"WHERE a.range > 1 GROUP BY 1 ORDER BY 2"
	query, err := session.Plan(ctx, sql)
	if err != nil {
		return err
	}
	return query.Discard(ctx)
}

// untilInterrupted ends with the first signal to stop. A second one kills the process.
func untilInterrupted(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

func serveProfiles(hostPort string) error {
	address, err := net.ResolveTCPAddr("tcp", hostPort)
	if err != nil {
		return err
	}
	if !address.IP.IsLoopback() {
		return fmt.Errorf("profiles are served without authentication, so only on loopback, not on %s", hostPort)
	}
	return serveHTTP("profiles", address.String(), "/debug/pprof/", http.DefaultServeMux)
}

func serveHTTP(what, address, path string, handler http.Handler) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	slog.Info("serving "+what, "url", "http://"+listener.Addr().String()+path)
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute, IdleTimeout: 5 * time.Minute}
	go func() { slog.Error(what+" are no longer served", "error", server.Serve(listener)) }()
	return nil
}
