package shell

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"chevron/filewriter"
)

// writer writes one result. Close ends it, and leaves the destination open.
type writer interface {
	Write(arrow.RecordBatch) error
	Close() error
}

// destination is where a result goes. It has no Close, which some writers would call.
type destination struct {
	*bufio.Writer
	// maxRows and width limit a table, unless they are zero.
	maxRows, width int
}

type format struct {
	name       string
	extensions []string
	binary     bool
	open       func(out *destination, schema *arrow.Schema) (writer, error)
}

// These two formats are for people to read.
const tableFormat, verticalFormat = "table", "vertical"

var formats = []format{
	{tableFormat, nil, false, newTableWriter},
	{verticalFormat, nil, false, newVerticalWriter},
	{"csv", []string{".csv"}, false, openFile(func(zone *time.Location) filewriter.Format {
		return filewriter.CSV{Zone: zone}
	})},
	{"spreadsheet", []string{".csv"}, false, openFile(func(zone *time.Location) filewriter.Format {
		return filewriter.CSV{Zone: zone, Spreadsheet: true}
	})},
	{"json", []string{".json"}, false, openFile(func(zone *time.Location) filewriter.Format {
		return filewriter.JSON{Zone: zone, Array: true}
	})},
	{"jsonl", []string{".jsonl", ".ndjson", ".json"}, false, openFile(func(zone *time.Location) filewriter.Format {
		return filewriter.JSON{Zone: zone}
	})},
	{"parquet", []string{".parquet"}, true, openFile(func(*time.Location) filewriter.Format {
		return filewriter.Parquet{}
	})},
	{"arrow", []string{".arrow", ".feather"}, true, func(out *destination, schema *arrow.Schema) (writer, error) {
		return ipc.NewFileWriter(out, ipc.WithSchema(schema))
	}},
}

// Formats returns the names of the output formats.
func Formats() (names []string) {
	for _, f := range formats {
		names = append(names, f.name)
	}
	return names
}

// format returns the format that was asked for, unless the extension of the output belongs to another.
func (o Options) format() (format, error) {
	extension := strings.ToLower(filepath.Ext(o.Output))
	known := strings.Join(Formats(), ", ")
	fits := func(f format) bool { return slices.Contains(f.extensions, extension) }
	name := cmp.Or(o.Format, tableFormat)
	asked := slices.IndexFunc(formats, func(f format) bool { return strings.EqualFold(name, f.name) })
	switch implied := slices.IndexFunc(formats, fits); {
	case asked < 0:
		return format{}, fmt.Errorf("the format %q is not one of %s", o.Format, known)
	case implied >= 0 && !fits(formats[asked]):
		return formats[implied], nil
	case o.Format == "" && o.Output != "" && extension != ".txt" && extension != ".html":
		return format{}, fmt.Errorf("the name %s does not tell the format; give --format or .format one of %s",
			o.Output, known)
	}
	return formats[asked], nil
}

// withOutput lets write fill the destination of the next result.
func (s *Shell) withOutput(progress *progress, write func(format, *destination) error) error {
	f, err := s.format()
	if err != nil {
		return err
	}
	width := terminalWidth(s.Out)
	switch {
	case s.wroteFile:
		return errors.New("the output holds one result, and this is a second; name a file for each with .output")
	case s.Output == "" && f.binary && width > 0:
		return fmt.Errorf("%s is not for a terminal; name a file with --output or .output", f.name)
	}
	fill := func(out io.Writer, width int) error {
		d := &destination{Writer: bufio.NewWriterSize(out, 1<<16), maxRows: s.MaxRows, width: width}
		switch {
		case s.MaxRows < 0 && width > 0:
			d.maxRows = defaultTerminalRows
		case s.MaxRows < 0:
			d.maxRows = 0
		}
		if err := write(f, d); err != nil {
			return err
		}
		s.wroteFile = s.Output != "" || f.binary
		return d.Flush()
	}
	if s.Output == "" {
		return fill(progress.yieldTo(s.Out), width)
	}
	return s.replaceFile(s.Output, func(file io.Writer) error { return fill(file, 0) })
}

// replaceFile leaves what was at path, which the query may be reading, unless all goes well.
// The draft is hidden, so that a lake does not take it for data.
func (s *Shell) replaceFile(path string, write func(io.Writer) error) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	old, err := os.Stat(path)
	exists := err == nil
	if exists && !old.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file; write to standard output and redirect that", path)
	}
	mode := os.FileMode(0o600) // a replacement keeps this until it has the old file's group
	if !exists && s.IsPublic != nil && s.IsPublic(filepath.Dir(path)) {
		mode = 0o666
	}
	draftPath := filepath.Join(filepath.Dir(path), ".chevron-"+rand.Text())
	draft, err := os.OpenFile(draftPath, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	if exists && draft.Chown(-1, int(old.Sys().(*syscall.Stat_t).Gid)) == nil {
		_ = draft.Chmod(old.Mode().Perm()) // on a file system without modes it stays as it is
	}
	err = errors.Join(write(draft), draft.Close())
	if err == nil {
		err = os.Rename(draft.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(draft.Name()))
	}
	return nil
}
