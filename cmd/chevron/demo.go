package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"

	"chevron/cmd/chevron/shell"
	"chevron/flightsvc"
)

const demoQuery = `SELECT c.country, p.category, count(*) AS orders, sum(o.quantity * p.price) AS revenue
FROM orders o
JOIN customers c USING (customer_id)
JOIN products p USING (product_id)
WHERE o.ordered_on >= DATE '2025-01-01'
GROUP BY c.country, p.category
ORDER BY revenue DESC
LIMIT 5;`

const demoInstructions = `
The lake is served on grpc://%[1]s until you press Ctrl-C. To connect:

  shell   chevron sql grpc://%[1]s
  Python  adbc_driver_flightsql.dbapi.connect("grpc://%[1]s")
  JDBC    jdbc:arrow-flight-sql://%[1]s?useEncryption=false
`

func newDemoCommand() *cobra.Command {
	var port uint16
	command := &cobra.Command{
		Use:   "demo",
		Short: "Make a small lake, query it and serve it",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return demo(command.Context(), command.OutOrStdout(), port)
		},
	}
	command.Flags().Uint16Var(&port, "port", defaultPort,
		"loopback port to listen on; if it is taken or 0, any that is free")
	return command
}

func demo(ctx context.Context, out io.Writer, port uint16) (err error) {
	ctx, stop := untilInterrupted(ctx)
	defer stop()
	dir, err := os.MkdirTemp("", "chevron-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	if err := writeSampleLake(dir); err != nil {
		return err
	}
	var defaults engineFlags
	defaults.register(new(pflag.FlagSet))
	e, err := defaults.open(dir)
	if err != nil {
		return err
	}
	defer e.Close()
	listener, err := net.Listen("tcp", loopback(port))
	if err != nil {
		listener, err = net.Listen("tcp", loopback(0))
		if err != nil {
			return err
		}
	}
	tasks, ctx := errgroup.WithContext(ctx)
	tasks.Go(func() error {
		return flightsvc.New(e, flightsvc.Options{Version: version()}).ServeUntil(ctx, listener, defaultDrainTimeout)
	})
	tasks.Go(func() error { return showDemo(ctx, out, dir, listener.Addr().String()) })
	return tasks.Wait()
}

func showDemo(ctx context.Context, out io.Writer, dir, address string) error {
	sh, err := shell.Connect(ctx, shell.Target{Address: address}, shell.Options{Out: out, Messages: out, Timer: true})
	if err != nil {
		return err
	}
	defer sh.Close()
	const introduction = "Made the tables customers, products and orders in %s.\n\n%s\n\n"
	if _, err := fmt.Fprintf(out, introduction, dir, demoQuery); err != nil {
		return err
	}
	if err := sh.RunScript(ctx, strings.NewReader(demoQuery)); err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, demoInstructions, address)
	return err
}
