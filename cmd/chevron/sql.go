package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"chevron/cmd/chevron/shell"
	"chevron/statsfile"
)

type sqlFlags struct {
	targetFlags
	shell.Options
	file, substrait, explain string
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
	f.registerCredentials(command)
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
