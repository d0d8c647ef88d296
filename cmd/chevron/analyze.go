package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"chevron/catalog"
	"chevron/cmd/chevron/shell"
	"chevron/costing"
	"chevron/engine"
)

func newAnalyzeCommand() *cobra.Command {
	var f engineFlags
	command := &cobra.Command{
		Use:   "analyze DIR [TABLE...]",
		Short: "Gather statistics for better plans",
		Long: "Gather the statistics of the named tables, or of all, into DIR/" + costing.SidecarFolder + " or --stats-dir.\n" +
			"Only files that are new or changed are read. A running server uses the result at once.",
		Args: withUsage(f.needsFolder(cobra.MinimumNArgs(1))),
		RunE: func(command *cobra.Command, args []string) error {
			ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt)
			defer stop()
			args = f.withFolder(args)
			e, err := f.open(args[0])
			if err != nil {
				return err
			}
			defer e.Close()
			session := e.NewSession(engine.User{})
			defer session.Close()
			names, err := session.LakeTables(ctx, args[1:]...)
			if err == nil && len(names) == 0 {
				return fmt.Errorf("%s has no tables; each NAME.parquet and each folder of such files would be one", args[0])
			}
			// A damaged table does not keep the others from being analyzed.
			for _, name := range names {
				table, cause := session.OpenTable(ctx, name)
				if cause == nil {
					cause = analyzeTable(ctx, e.Statistics(), table, command.OutOrStdout(), command.ErrOrStderr())
				}
				if err = errors.Join(err, cause); ctx.Err() != nil {
					break
				}
			}
			return err
		},
	}
	f.register(command.Flags())
	return command
}

func analyzeTable(ctx context.Context, statistics *costing.Statistics, table catalog.Table, out, messages io.Writer) error {
	name, start := shell.Printable(table.Name().String()), time.Now()
	bar := progressbar.NewOptions64(max(table.Facts().Rows, 1),
		progressbar.OptionSetWriter(messages), progressbar.OptionSetVisibility(isTerminal(messages)), progressbar.OptionSetDescription(name),
		progressbar.OptionThrottle(50*time.Millisecond), progressbar.OptionClearOnFinish(), progressbar.OptionFullWidth())
	// The bar is only for show, so a failure to draw it changes nothing.
	done, err := statistics.Analyze(ctx, table, costing.AnalyzeOptions{Progress: func(rows int64) { _ = bar.Add64(rows) }})
	_ = bar.Finish()
	if err != nil {
		return err
	}
	work := fmt.Sprintf("read %d of %s", done.PartsRead, english.Plural(done.Parts, "file", ""))
	_, err = fmt.Fprintf(out, "%s: %s, %s in %s\n", name, countOfRows(done.Rows), work, time.Since(start).Round(time.Millisecond))
	return err
}

func countOfRows(rows int64) string {
	return humanize.Comma(rows) + " " + english.PluralWord(int(rows), "row", "")
}
