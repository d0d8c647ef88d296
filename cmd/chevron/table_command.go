package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"chevron/catalog"
	"chevron/cmd/chevron/shell"
	"chevron/engine"
	"chevron/internal/slice"
	"chevron/sqlfront"
)

// tableCommand is a run of a command that takes DIR|URL [TABLE...], and acts on the named tables or on all.
type tableCommand struct {
	*cobra.Command
	targetFlags
	location string
	typed    []string
}

// onTables completes such a command.
func onTables(command *cobra.Command, run func(context.Context, *tableCommand) error) *cobra.Command {
	c := &tableCommand{Command: command}
	c.register(command.Flags())
	c.registerCredentials(command)
	command.Args = c.needsFolder
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx, stop := untilInterrupted(command.Context())
		defer stop()
		args = c.withFolder(args)
		c.location, c.typed = args[0], args[1:]
		return run(ctx, c)
	}
	return command
}

// forEach acts on some tables. A damaged one does not keep the others from their turn, and one without data is
// an error only if it was named.
func (c *tableCommand) forEach(ctx context.Context, names []catalog.Name, act func(catalog.Name) error) (err error) {
	if len(names) == 0 {
		return fmt.Errorf("%s has no tables; each NAME.parquet and each folder of such files would be one", c.location)
	}
	for _, name := range names {
		cause := act(name)
		// Only its text is left of an error that comes from a server.
		if cause != nil && (len(c.typed) > 0 || !strings.Contains(cause.Error(), catalog.ErrNoData.Error())) {
			err = errors.Join(err, cause)
		}
		if ctx.Err() != nil {
			break
		}
	}
	return err
}

// forEachServed connects, and acts on the tables that the user sees there. act gets the name as SQL spells it too.
func (c *tableCommand) forEachServed(
	ctx context.Context, act func(server *shell.Shell, name catalog.Name, quoted string) error,
) error {
	target, stop, err := c.target(ctx, c.location)
	if err != nil {
		return err
	}
	defer stop()
	server, err := shell.Connect(ctx, target, shell.Options{})
	if err != nil {
		return err
	}
	defer server.Close()
	type listed struct {
		catalog.Name
		Current string
	}
	tables, err := shell.Select[listed](ctx, server, `SELECT schema_name AS schema, table_name AS "table", `+
		`current_schema() AS current FROM system.tables WHERE table_type = 'BASE TABLE' ORDER BY ALL`)
	if err != nil {
		return err
	}
	names := slice.Map(tables, func(t listed) catalog.Name { return t.Name })
	if len(tables) > 0 {
		if names, err = engine.PickTables(names, tables[0].Current, c.typed); err != nil {
			return err
		}
	}
	return c.forEach(ctx, names, func(name catalog.Name) error {
		return act(server, name, sqlfront.QualifiedName(name))
	})
}
