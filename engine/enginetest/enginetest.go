// Package enginetest lets a test ask a session for answers as text, and check them.
package enginetest

import (
	"context"
	"strings"
	"testing"

	"chevron/engine"
	"chevron/fault"
	"chevron/vector"
)

// Format says how a result becomes text.
type Format struct {
	// OnlyLastColumn leaves out the others. Otherwise a row has spaces between its values.
	OnlyLastColumn bool
	BetweenRows    string
}

// Text runs a query and returns its result.
func (f Format) Text(ctx context.Context, query *engine.Query) (string, error) {
	var rows []string
	err := query.Batches(ctx, func(batch *vector.Batch) error {
		columns := batch.Columns
		if f.OnlyLastColumn {
			columns = columns[len(columns)-1:]
		}
		for row := range batch.Rows {
			var values []string
			for _, column := range columns {
				values = append(values, column.Value(row).String())
			}
			rows = append(rows, strings.Join(values, " "))
		}
		return nil
	})
	return strings.Join(rows, f.BetweenRows), err
}

// Client sends a test's statements to a session.
type Client struct {
	Test    testing.TB
	Session *engine.Session
	Format  Format
}

// Try returns the answer to a statement, or its error.
func (c Client) Try(sql string) (string, error) {
	query, err := c.Session.Plan(c.Test.Context(), sql)
	if err != nil {
		return "", err
	}
	return c.Format.Text(c.Test.Context(), query)
}

// Ask returns the answer to a statement, and ends the test if there is none.
func (c Client) Ask(sql string) string {
	c.Test.Helper()
	answer, err := c.Try(sql)
	if err != nil {
		c.Test.Fatalf("%s: %v", sql, err)
	}
	return answer
}

// Expect fails the test unless a statement has an answer.
func (c Client) Expect(sql, want string) {
	c.Test.Helper()
	if got, err := c.Try(sql); err != nil || got != want {
		c.Test.Errorf("%s\n got %q (%v)\nwant %q", sql, got, err, want)
	}
}

// Refuses fails the test unless a statement has an error with a code, whose message has some texts.
func (c Client) Refuses(sql string, code fault.Code, mentions ...string) {
	c.Test.Helper()
	got, err := c.Try(sql)
	if err == nil || fault.CodeOf(err) != code {
		c.Test.Errorf("%s\n got %q (%v, code %d), want code %d", sql, got, err, fault.CodeOf(err), code)
		return
	}
	for _, mention := range mentions {
		if !strings.Contains(err.Error(), mention) {
			c.Test.Errorf("%s\n the error %q does not mention %q", sql, err, mention)
		}
	}
}
