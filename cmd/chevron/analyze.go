package main

import (
	"context"
	"fmt"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"chevron/catalog"
	"chevron/cmd/chevron/shell"
	"chevron/costing"
	"chevron/engine"
)

func newAnalyzeCommand() *cobra.Command {
	return onTables(&cobra.Command{
		Use:   "analyze DIR|URL [TABLE...]",
		Short: "Gather statistics for better plans",
		Long: "Gather the statistics of the named tables, or of all, " +
			"into DIR/" + costing.SidecarFolder + " or --stats-dir.\n" +
			"Only files that are new or changed are read. A running server uses the result at once.\n" +
			"Given grpc://HOST:PORT or grpc+tls://HOST:PORT, that server does the work and keeps the result.",
	}, func(ctx context.Context, c *tableCommand) error {
		if isServer(c.location) {
			return analyzeOnServer(ctx, c)
		}
		return analyzeFolder(ctx, c)
	})
}

func analyzeOnServer(ctx context.Context, c *tableCommand) error {
	return c.forEachServed(ctx, func(server *shell.Shell, name catalog.Name, quoted string) error {
		start := time.Now()
		rows, err := server.Command(ctx, "ANALYZE "+quoted)
		if err != nil {
			return err
		}
		_, err = fmt.Fprintf(c.OutOrStdout(), "%s: %s in %s\n",
			shell.Printable(name.String()), shell.CountOfRows(rows), time.Since(start).Round(time.Millisecond))
		return err
	})
}

// analyzeFolder calls the engine itself, which tells it of progress and of the files that were read.
func analyzeFolder(ctx context.Context, c *tableCommand) error {
	e, err := c.open(c.location)
	if err != nil {
		return withLocationHint(err, c.location)
	}
	defer e.Close()
	session := e.NewSession(engine.User{})
	defer session.Close()
	names, err := session.LakeTables(ctx, c.typed...)
	if err != nil {
		return err
	}
	return c.forEach(ctx, names, func(name catalog.Name) error {
		table, err := session.OpenTable(ctx, name)
		if err != nil {
			return err
		}
		return analyzeTable(ctx, c.Command, e.Statistics(), table)
	})
}

func analyzeTable(
	ctx context.Context, command *cobra.Command, statistics *costing.Statistics, table catalog.Table,
) error {
	messages := command.ErrOrStderr()
	name, start := shell.Printable(table.Name().String()), time.Now()
	bar := progressbar.NewOptions64(max(table.Facts().Rows, 1),
		progressbar.OptionSetWriter(messages),
		progressbar.OptionSetVisibility(isTerminal(messages)),
		progressbar.OptionSetDescription(name),
		progressbar.OptionThrottle(50*time.Millisecond),
		progressbar.OptionClearOnFinish(),
		progressbar.OptionFullWidth())
	// The bar is only for show, so a failure to draw it changes nothing.
	advance := func(rows int64) { _ = bar.Add64(rows) }
	done, err := statistics.Analyze(ctx, table, costing.AnalyzeOptions{Progress: advance})
	_ = bar.Finish()
	if err != nil {
		return err
	}
	work := fmt.Sprintf("read %d of %s", done.PartsRead, english.Plural(done.Parts, "file", ""))
	_, err = fmt.Fprintf(command.OutOrStdout(), "%s: %s, %s in %s\n",
		name, shell.CountOfRows(done.Rows), work, time.Since(start).Round(time.Millisecond))
	return err
}
