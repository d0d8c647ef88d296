package textfile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"chevron/fault"
	"chevron/internal/memory"
	"chevron/internal/simd"
)

const (
	// pieceBytes of text, with the positions of its fields, fit the processor's second cache.
	pieceBytes = 128 << 10
	// maxPieceFields bounds a piece whose rows have far fewer bytes than columns.
	maxPieceFields = 64 << 10
	// splitterBytes is the most that a splitter holds for each byte of a piece: a position or a string, and a flag.
	splitterBytes = 24
)

// splitter cuts text into records. It serves one goroutine.
type splitter interface {
	// split takes whole records from the start of text, and none that starts at or after limit. atEnd says that the
	// file ends with the text. It consumes nothing if the first record is not whole. Its errors are flaws.
	split(text []byte, limit int, atEnd bool) (consumed, rows int, err error)
	// start returns where a row of the last split starts.
	start(row int) int
}

// flaw is something wrong in a file, at an offset. [File.explain] turns that into a line.
type flaw struct {
	offset int64
	// problem continues "line 7 of file x", and remedy "read it with".
	problem, remedy string
}

func (f *flaw) Error() string { return f.problem }

func flawAt(offset int, remedy, format string, args ...any) *flaw {
	return &flaw{int64(offset), fmt.Sprintf(format, args...), remedy}
}

// excerpt quotes the start of a text for a message.
func excerpt(text string) string {
	const most = 60
	if utf8.RuneCountInString(text[:min(len(text), utf8.UTFMax*most+1)]) > most {
		return fmt.Sprintf("%.*q...", most, text)
	}
	return fmt.Sprintf("%q", text)
}

// piece is some whole records, which a splitter has just split.
type piece struct {
	// from and to are offsets in the file.
	from, to int64
	rows     int
}

// errEnough ends a walk early.
var errEnough = errors.New("the walk has gone far enough")

// window is the part of a file that a walk has read and not yet consumed.
type window struct {
	reader  io.Reader
	account *memory.Account
	buffer  []byte
	// unread is a part of buffer, and starts at offset in the file. atEnd says that the file ends with it.
	unread []byte
	offset int64
	atEnd  bool
	// readBytes is the least size of the buffer.
	readBytes int
}

func (w *window) consume(n int) {
	w.unread = w.unread[n:]
	w.offset += int64(n)
}

// extend reads on, into a buffer of at least the given size.
func (w *window) extend(ctx context.Context, size int) error {
	kept := copy(w.buffer, w.unread)
	if err := memory.Resize(w.account, &w.buffer, max(size, w.readBytes, len(w.buffer))); err != nil {
		return err
	}
	n, atEnd, err := fill(ctx, w.reader, w.buffer[kept:])
	w.unread, w.atEnd = w.buffer[:kept+n], atEnd
	return err
}

// skipPast consumes the text up to and with the next of a byte, but nothing from an offset on.
func (w *window) skipPast(ctx context.Context, c byte, until int64) error {
	for {
		if at := bytes.IndexByte(w.unread, c); at >= 0 {
			w.consume(at + 1)
			return nil
		}
		w.consume(len(w.unread))
		if w.atEnd || w.offset >= until {
			return nil
		}
		if err := w.extend(ctx, 0); err != nil {
			return err
		}
	}
}

// walk splits the records that start before an offset, and passes each piece to visit.
// The window is left at the end of the last.
func (w *window) walk(ctx context.Context, s splitter, until int64, maxRecordBytes int, visit func(piece) error) error {
	wanted, reserved := pieceBytes, 0
	for w.offset < until && (len(w.unread) > 0 || !w.atEnd) {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		text := w.unread[:min(len(w.unread), wanted)]
		// A long record has no more fields than a short one, but may be copied once.
		if needed := splitterBytes*min(len(text), pieceBytes) + len(text); needed > reserved {
			if err := w.account.Reserve(int64(needed - reserved)); err != nil {
				return err
			}
			reserved = needed
		}
		p, err := w.take(s, text, until)
		switch {
		case err != nil:
		case p.to > p.from:
			wanted = pieceBytes
			err = visit(p)
		case len(text) >= maxRecordBytes:
			err = &flaw{w.offset, "starts a row of over " + humanize.IBytes(uint64(maxRecordBytes)) +
				", perhaps since a quote or a bracket is never closed", "a greater max_line_size"}
		case len(text) < len(w.unread):
			wanted *= 2
		default:
			wanted = max(wanted, 2*len(text))
			err = w.extend(ctx, min(wanted, 2*len(text)))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// take consumes the whole records at the start of text, which is the start of the window.
func (w *window) take(s splitter, text []byte, until int64) (piece, error) {
	limit := int(min(until-w.offset, int64(len(text))))
	consumed, rows, err := s.split(text, limit, w.atEnd && len(text) == len(w.unread))
	if err == nil && !simd.IsUTF8(text[:consumed]) {
		err = notUTF8(validLength(text))
	}
	if found, ok := errors.AsType[*flaw](err); ok {
		found.offset += w.offset
		return piece{}, found
	}
	p := piece{w.offset, w.offset + int64(consumed), rows}
	w.consume(consumed)
	return p, err
}

func notUTF8(offset int) *flaw {
	return flawAt(offset, "its encoding, such as encoding = 'windows-1252'", "is not UTF-8")
}

func validLength(text []byte) (n int) {
	for n < len(text) {
		r, size := utf8.DecodeRune(text[n:])
		if r == utf8.RuneError && size == 1 {
			break
		}
		n += size
	}
	return n
}

// explain words a flaw with its file and its line, and leaves other errors as they are.
// Lines are counted only now, since no worker knows how many came before its own.
func (f *File) explain(ctx context.Context, account *memory.Account, err error) error {
	found, ok := errors.AsType[*flaw](err)
	if !ok {
		return err
	}
	line, err := f.lineAt(ctx, account, found.offset)
	if err != nil {
		return err
	}
	if found.remedy == "" {
		return fault.New(fault.Data, "line %d of file %q %s", line, f.info.Path, found.problem)
	}
	return fault.New(fault.Data, "line %d of file %q %s; call %s with %s",
		line, f.info.Path, found.problem, f.options.function(), found.remedy)
}

func (f *File) lineAt(ctx context.Context, account *memory.Account, offset int64) (int64, error) {
	text, err := f.openStream(ctx, account)
	if err != nil {
		return 0, err
	}
	defer text.Close()
	w := &window{reader: io.LimitReader(text, offset), account: text.account, readBytes: localReadBytes}
	line := int64(1)
	for !w.atEnd && err == nil {
		err = w.extend(ctx, 0)
		line += int64(bytes.Count(w.unread, []byte{f.newline}))
		w.consume(len(w.unread))
	}
	return line, err
}
