package textfile

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"chevron/fault"
	"chevron/internal/idle"
	"chevron/internal/memory"
	"chevron/objectstore"
)

// Encodings has the character sets that can be read, by name. UTF-8 needs no decoding.
var Encodings = map[string]encoding.Encoding{
	"utf-8":        nil,
	"utf-16":       unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
	"latin-1":      charmap.ISO8859_1,
	"windows-1252": charmap.Windows1252,
}

const (
	gzipMagic, zstdMagic = "\x1f\x8b", "\x28\xb5\x2f\xfd"
	// zstdSkippable starts the frame that pzstd puts first.
	zstdSkippable = "\x50\x2a\x4d\x18"
	byteOrderMark = "\uFEFF"
	// maxZstdWindow is what the zstd command decodes unless it is told to take more.
	maxZstdWindow = 128 << 20
	// A read takes this much at a time: what stays in the processor's cache, or what is worth a request.
	localReadBytes, remoteReadBytes = 512 << 10, 4 << 20
)

// content is the text of one version of a file, as UTF-8. All offsets are into that text.
type content struct {
	objects objectstore.Store
	info    objectstore.Info
	// encoding is a key of [Encodings].
	encoding string
	// isEncoded says that the text is not the file's own bytes, so that it can only be read from its start.
	isEncoded bool
}

func (c *content) readBytes() int {
	if c.objects.Remote() {
		return remoteReadBytes
	}
	return localReadBytes
}

// rangeReader reads up to an end from anything that can be read at an offset.
type rangeReader struct {
	readAt      func(buffer []byte, offset int64) error
	offset, end int64
}

func (r *rangeReader) Read(buffer []byte) (int, error) {
	if r.offset >= r.end {
		return 0, io.EOF
	}
	buffer = buffer[:min(int64(len(buffer)), r.end-r.offset)]
	if err := r.readAt(buffer, r.offset); err != nil {
		return 0, err
	}
	r.offset += int64(len(buffer))
	return len(buffer), nil
}

// stored returns a reader of the file's own bytes.
func (c *content) stored(ctx context.Context, offset int64) *rangeReader {
	readAt := func(buffer []byte, offset int64) error {
		return idle.Wait(ctx, func(ctx context.Context) error { return c.objects.Read(ctx, c.info, offset, buffer) })
	}
	return &rangeReader{readAt, offset, c.info.Size}
}

// stream is a file's text from its start.
type stream struct {
	io.Reader
	path string
	// isEncoded is as in [content], and hasMark says that a byte order mark chose the encoding.
	isEncoded, hasMark bool
	stored             *rangeReader
	buffered           *bufio.Reader
	account            *memory.Account
	zstd               *zstd.Decoder
}

// openStream tells compression and UTF-16 by the first bytes, since names often lie. The stream must be closed.
func (c *content) openStream(ctx context.Context, account *memory.Account) (*stream, error) {
	s := &stream{path: c.info.Path, stored: c.stored(ctx, 0), account: account.Open("reading " + c.info.Path)}
	if err := s.open(c); err != nil {
		s.Close()
		return nil, s.explain(err)
	}
	return s, nil
}

func (s *stream) open(c *content) error {
	size := min(int64(c.readBytes()), c.info.Size+zstd.HeaderMaxSize)
	if err := s.account.Reserve(size); err != nil {
		return err
	}
	s.buffered = bufio.NewReaderSize(s.stored, int(size))
	if err := s.decompress(); err != nil {
		return err
	}
	text := bufio.NewReader(s.Reader)
	s.Reader = text
	start, err := text.Peek(2)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	charset := Encodings[c.encoding]
	s.hasMark = string(start) == "\xff\xfe" || string(start) == "\xfe\xff"
	if s.hasMark {
		charset = Encodings["utf-16"]
	}
	if charset != nil {
		s.Reader, s.isEncoded = charset.NewDecoder().Reader(text), true
	}
	return nil
}

func (s *stream) decompress() error {
	start, err := s.buffered.Peek(zstd.HeaderMaxSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	s.Reader = s.buffered
	switch {
	case bytes.HasPrefix(start, []byte(gzipMagic)):
		s.Reader, err = gzip.NewReader(s.buffered)
	case bytes.HasPrefix(start, []byte(zstdMagic)), bytes.HasPrefix(start, []byte(zstdSkippable)):
		var header zstd.Header
		if err := header.Decode(start); err != nil {
			return err
		}
		// The decoder holds up to two windows. A frame that names none is its own.
		window := min(cmp.Or(header.WindowSize, header.FrameContentSize), maxZstdWindow)
		if err := s.account.Reserve(2 * int64(window)); err != nil {
			return err
		}
		s.zstd, err = zstd.NewReader(s.buffered,
			zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		s.Reader = s.zstd
	default:
		return nil
	}
	s.isEncoded = true
	return err
}

func (s *stream) Read(buffer []byte) (int, error) {
	n, err := s.Reader.Read(buffer)
	if err != nil && err != io.EOF { //nolint:errorlint // a reader ends with this very error
		err = s.explain(err)
	}
	return n, err
}

// explain takes an error without a code for one of decompression.
func (s *stream) explain(err error) error {
	if fault.CodeOf(err) != fault.Internal {
		return err
	}
	return fault.New(fault.Corrupt, "file %q cannot be decompressed: %v; it is damaged or cut short", s.path, err)
}

// consumed returns about how many of the file's own bytes the text so far took.
func (s *stream) consumed() int64 { return s.stored.offset - int64(s.buffered.Buffered()) }

func (s *stream) Close() {
	if s.zstd != nil {
		s.zstd.Close()
	}
	s.account.Close()
}

// fill reads until buffer is full or the text ends, and reports whether it has.
func fill(ctx context.Context, text io.Reader, buffer []byte) (n int, atEnd bool, err error) {
	for n < len(buffer) && err == nil {
		if ctx.Err() != nil {
			return n, false, context.Cause(ctx)
		}
		var read int
		read, err = text.Read(buffer[n:])
		n += read
	}
	if errors.Is(err, io.EOF) {
		return n, true, nil
	}
	return n, false, err
}
