// Package shell runs scripts and typed statements against a Flight SQL server, and writes the results.
//
// It is a client like any other, also of a folder, which the command serves to it in memory. Results arrive
// as Arrow records and go to the writer of a format as they come. Formats of text spell each value as a cast
// to VARCHAR would, and those that write a line for each row share one writer, which uses all cores.
package shell

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"golang.org/x/term"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"google.golang.org/grpc/status"

	"chevron/sqlfront"
)

// defaultTerminalRows is how many rows of a table a terminal shows unless told otherwise: about a screenful.
const defaultTerminalRows = 40

// Options says where results go, and how they look.
type Options struct {
	// Out takes results, unless Output names a file for them. Messages takes timings, progress and errors.
	Out, Messages io.Writer
	Output        string
	// IsPublic, if not nil, reports whether all who can reach a folder may read all the tables.
	// Unless they may, a new output file there is for its owner alone.
	IsPublic func(folder string) bool
	// Format is one of [Formats]. An extension of Output that means another format overrides it. The default is a
	// table.
	Format string
	// MaxRows is the most rows that a table shows: all if zero, and what suits Out if negative.
	MaxRows int
	Timer   bool
}

// Shell is a session with a server.
type Shell struct {
	Options
	client *client
	// wroteFile is set once a result has gone where no second one can follow.
	wroteFile bool
	// names is what can be completed, or nil if it must be fetched.
	names *vocabulary
}

// Connect returns a shell, which must be closed.
func Connect(ctx context.Context, target Target, options Options) (*Shell, error) {
	s := &Shell{Options: options}
	if _, err := s.format(); err != nil {
		return nil, err
	}
	var err error
	s.client, err = dial(ctx, target)
	return s, err
}

// Close ends the session.
func (s *Shell) Close() { s.client.close() }

// errQuit ends a script or the shell early, and is not a failure.
var errQuit = errors.New("quit")

var errInterrupted = errors.New("interrupted")

// RunScript runs statements and dot commands as they are read, and stops at the first error.
func (s *Shell) RunScript(ctx context.Context, script io.Reader) error {
	if err := s.run(ctx, script); !errors.Is(err, errQuit) {
		return err
	}
	return nil
}

func (s *Shell) run(ctx context.Context, script io.Reader) error {
	lines := bufio.NewReader(decoded(script))
	statementLine := 1
	var pending strings.Builder
	for number, atEnd := 1, false; !atEnd; number++ {
		line, err := readLine(lines)
		atEnd = errors.Is(err, io.EOF)
		if err != nil && !atEnd {
			return err
		}
		if isDotCommand(line) && sqlfront.IsBlank(pending.String()) {
			pending.Reset()
			if err := s.dotCommand(ctx, line); err != nil {
				return err
			}
			continue
		}
		if pending.Len() == 0 {
			if strings.TrimSpace(line) == "" {
				continue
			}
			statementLine = number
		}
		pending.WriteString(line)
		if !atEnd && !strings.Contains(line, ";") {
			continue
		}
		statements, rest := sqlfront.Split(pending.String())
		if sqlfront.IsBlank(rest) {
			rest = ""
		} else if atEnd {
			statements = append(statements, rest)
		}
		for _, statement := range statements {
			if err := s.execute(ctx, statement); err != nil {
				return inStatement(statementLine, err)
			}
		}
		if len(statements) > 0 || rest == "" {
			statementLine = number
			pending.Reset()
			pending.WriteString(rest)
		}
	}
	return nil
}

// readLine returns a line with its ending, which is LF, CR LF or CR.
func readLine(text *bufio.Reader) (string, error) {
	var line []byte
	for {
		next, err := text.ReadByte()
		if err != nil {
			return string(line), err
		}
		line = append(line, next)
		if next == '\n' || next == '\r' && !lineFeedFollows(text) {
			return string(line), nil
		}
	}
}

func lineFeedFollows(text *bufio.Reader) bool {
	next, err := text.Peek(1)
	return err == nil && next[0] == '\n'
}

// decoded returns text in UTF-8, without a byte order mark. Windows tools save UTF-16 with one.
func decoded(text io.Reader) io.Reader {
	return transform.NewReader(text, unicode.BOMOverride(transform.Nop))
}

func inStatement(line int, err error) error {
	if line == 1 || errors.Is(err, errInterrupted) {
		return err
	}
	return fmt.Errorf("in the statement from line %d: %s", line, messageOf(err))
}

// execute runs one statement, which Ctrl-C cancels.
func (s *Shell) execute(ctx context.Context, statement string) error {
	return s.show(ctx, func(ctx context.Context) (*flight.Reader, error) { return s.client.execute(ctx, statement) })
}

// request returns the records of a query, or nil for a command.
type request func(context.Context) (*flight.Reader, error)

func (s *Shell) show(ctx context.Context, send request) error {
	if loss := s.client.unshownLoss.Swap(nil); loss != nil {
		return *loss
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	start := time.Now()
	progress := startProgress(s.Messages)
	rows, err := s.fetch(ctx, send, progress)
	progress.stop()
	if err != nil && ctx.Err() != nil {
		return errInterrupted
	}
	if err != nil || !s.Timer {
		return err
	}
	report := "Done"
	if rows >= 0 {
		report = CountOfRows(rows)
	}
	_, err = fmt.Fprintf(s.Messages, "%s in %s\n", report, time.Since(start).Round(100*time.Microsecond))
	return err
}

// CountOfRows returns text such as "1,000 rows".
func CountOfRows(rows int64) string {
	return humanize.Comma(rows) + " " + english.PluralWord(int(rows), "row", "")
}

// fetch returns the number of rows of a query, or -1 for a command.
func (s *Shell) fetch(ctx context.Context, send request, progress *progress) (rows int64, err error) {
	records, err := send(ctx)
	if err != nil || records == nil {
		s.names = nil
		return -1, err
	}
	defer records.Release()
	// Most errors come before the first record, and should come before any output.
	more := records.Next()
	if err := records.Err(); err != nil {
		return 0, err
	}
	err = s.withOutput(progress, func(f format, out *destination) error {
		isForPeople := f.name == tableFormat || f.name == verticalFormat
		if isPlan(records.Schema()) && (isForPeople || s.Format == "" && !f.binary) {
			f.open = newPlanWriter
		}
		writer, err := f.open(out, records.Schema())
		if file, isFile := writer.(*fileWriter); isFile {
			defer file.rows.Discard()
		}
		for ; err == nil && more; more = records.Next() {
			rows += records.RecordBatch().NumRows()
			progress.rows.Store(rows)
			err = writer.Write(records.RecordBatch())
			if err != nil {
				break
			}
		}
		if err == nil {
			err = records.Err()
		}
		if err != nil {
			return err
		}
		return writer.Close()
	})
	return rows, err
}

// terminalWidth returns zero for what is not a terminal.
func terminalWidth(stream io.Writer) int {
	if file, ok := stream.(*os.File); ok {
		if width, _, err := term.GetSize(int(file.Fd())); err == nil {
			return width
		}
	}
	return 0
}

// messageOf returns the text of an error without gRPC's wrapping.
func messageOf(err error) string {
	if cause, ok := errors.AsType[interface {
		error
		GRPCStatus() *status.Status
	}](err); ok {
		return cause.GRPCStatus().Message()
	}
	return err.Error()
}

// PrintError reports an error to the user.
func PrintError(messages io.Writer, err error) {
	message := printableLines(strings.ReplaceAll(messageOf(err), "\t", " "))
	_, _ = fmt.Fprintln(messages, "Error:", message) // there is nowhere else to report to
}
