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
	"strings"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"chevron/engine"
	"chevron/flightsvc"
)

const (
	defaultPort = 32010
	// drainTime is how long running queries may go on once the server is told to stop.
	drainTime = 10 * time.Second
)

func loopback(port uint16) string { return fmt.Sprint("127.0.0.1:", port) }

type serveFlags struct {
	engineFlags
	securityFlags
	listen, pprof string
	idleTimeout   time.Duration
}

func newServeCommand() *cobra.Command {
	var f serveFlags
	command := &cobra.Command{
		Use:   "serve [DIR...]",
		Short: "Serve a folder over Arrow Flight SQL",
		Long: "Serve DIR over Arrow Flight SQL. Each NAME.parquet and each sub-folder is a table, also when it appears later.\n" +
			"DIR may be s3://BUCKET/PREFIX. Of several, each is a schema, called as its folder is or given as NAME=DIR.",
		Args: withUsage(f.needsFolder(cobra.MinimumNArgs(1))),
		RunE: func(command *cobra.Command, args []string) error { return f.serve(command.Context(), args) },
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.listen, "listen", loopback(defaultPort), "address to listen on; port 0 takes any that is free")
	f.engineFlags.register(flags)
	flags.DurationVar(&f.idleTimeout, "idle-timeout", flightsvc.DefaultIdleTimeout, "how long an unused session keeps its temporary tables")
	flags.StringVar(&f.pprof, "pprof", "", "loopback address on which to serve Go's profiles over HTTP (default off)")
	f.securityFlags.register(command)
	return command
}

func (f *serveFlags) serve(ctx context.Context, dirs []string) error {
	ctx, stop := untilInterrupted(ctx)
	defer stop()
	options := flightsvc.Options{IdleTimeout: f.idleTimeout, Version: version()}
	if f.idleTimeout <= 0 || f.tokenLifetime <= 0 {
		return errors.New("--idle-timeout and --token-lifetime must be positive")
	}
	if err := f.secure(ctx, &options); err != nil {
		return err
	}
	address, err := net.ResolveTCPAddr("tcp", f.listen)
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	if err := f.permit(address, options); err != nil {
		return err
	}
	e, err := f.open(dirs...)
	if err != nil {
		return err
	}
	defer e.Close()
	if err := warmUp(ctx, e); err != nil {
		return err
	}
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	defer listener.Close() //nolint:errcheck // the server closes it first, unless it never starts
	slog.Info("listening", "address", listener.Addr().String(), "lake", strings.Join(dirs, " "), "tls", options.TLS != nil, "auth", options.Auth != nil,
		"memory_limit", humanize.Bytes(uint64(e.Budget().Limit())))
	if f.pprof != "" {
		if err := serveProfiles(f.pprof); err != nil {
			return fmt.Errorf("--pprof: %w", err)
		}
	}
	return serveUntil(ctx, flightsvc.New(e, options), listener)
}

// warmUp builds what is built on first use, such as the grammar, so that no client waits for it. It reads no table.
func warmUp(ctx context.Context, e *engine.Engine) error {
	session := e.NewSession(engine.User{})
	defer session.Close()
	query, err := session.Plan(ctx, "SELECT a.range % 2, sum(1.5) FROM range(9) a JOIN range(9) b USING (range) WHERE a.range > 1 GROUP BY 1 ORDER BY 2")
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

// serveUntil serves until ctx ends, and then drains.
func serveUntil(ctx context.Context, server *flightsvc.Server, listener net.Listener) (err error) {
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	drain, cancel := context.WithTimeout(context.Background(), drainTime)
	defer cancel()
	server.Shutdown(drain)
	return err
}

func serveProfiles(hostPort string) error {
	address, err := net.ResolveTCPAddr("tcp", hostPort)
	if err != nil {
		return err
	}
	if !address.IP.IsLoopback() {
		return fmt.Errorf("profiles are served without authentication, so only on loopback, not on %s", hostPort)
	}
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return err
	}
	slog.Info("serving profiles", "url", "http://"+listener.Addr().String()+"/debug/pprof/")
	go func() { slog.Error("profiles are no longer served", "error", http.Serve(listener, nil)) }()
	return nil
}
