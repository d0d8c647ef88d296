package textfile

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"math"
	"strings"

	"chevron/fault"
	"chevron/internal/memory"
	"chevron/objectstore"
	"chevron/vector"
)

const (
	// headBytes is what the dialect and the header are looked for in.
	headBytes = 1 << 20
	// sampleBytes holds some tens of thousands of usual rows, and takes one request on S3.
	sampleBytes = 4 << 20
	// maxOrderSearch is how far a sample goes on for a date that tells the day from the month. In a log, that
	// comes on the 13th.
	maxOrderSearch = 256 << 20
)

// File is one version of a text file, with what its sample shows. It is immutable.
type File struct {
	content
	options *Options
	// version tells the content from all others of the same file.
	version string
	// hasMark says that the file starts with a byte order mark.
	hasMark bool
	newline byte
	// The rows lie between the offsets start and end. The end is far off unless the sample came to it.
	start, end int64
	// rows is how many there are if the sample came to the end, and otherwise a guess.
	rows int64
	// shape is that of the records. For CSV it has a member for each column.
	shape shape

	// csv is nil for JSON, which has a framing.
	csv       *csvLayout
	hasHeader bool
	framing   Framing
}

const unknownEnd = math.MaxInt64

// sampler takes the rows that it has split into the shape of its file.
type sampler interface {
	splitter
	observe(p piece) error
	// finish returns 0, or an offset at which the rows turn out to end.
	finish(isWhole bool) (end int64, err error)
}

// Sample reads the start of a file, once its writers have finished. The options must not change afterwards.
func Sample(
	ctx context.Context, account *memory.Account, objects objectstore.Store, info objectstore.Info, options *Options,
) (*File, error) {
	writers, err := objects.AwaitWriters(ctx, info, func() error { return nil })
	if err != nil {
		return nil, err
	}
	info.Fresh = info.Fresh || writers == objectstore.SomeWriters
	blank := File{
		content: content{objects: objects, info: info, encoding: options.Encoding},
		options: options, version: info.Version, newline: '\n', end: unknownEnd,
	}
	if info.Fresh {
		blank.version += rand.Text() // its version does not tell its content
	}
	for {
		f := blank
		end, err := f.sample(ctx, account)
		if end == 0 || err != nil {
			return &f, f.explain(ctx, account, err)
		}
		blank.end = end // the last row has spoilt the sample
	}
}

func (f *File) sample(ctx context.Context, account *memory.Account) (end int64, _ error) {
	text, err := f.openStream(ctx, account)
	if err != nil {
		return 0, err
	}
	defer text.Close()
	f.isEncoded, f.hasMark = text.isEncoded, text.hasMark
	w := &window{reader: text, account: text.account, readBytes: headBytes}
	if !f.isEncoded {
		w.readBytes = int(min(headBytes, f.info.Size+1))
	}
	if err := w.extend(ctx, 0); err != nil {
		return 0, err
	}
	s, err := f.newSampler(vector.AsString(w.unread), w.atEnd)
	if err != nil {
		return 0, err
	}
	w.consume(int(f.start))
	err = w.walk(ctx, s, f.end, f.options.maxRecordBytes(), func(p piece) error {
		f.rows += int64(p.rows)
		if err := s.observe(p); err != nil || w.atEnd || !f.isSampled(p.to) {
			return err
		}
		return errEnough
	})
	if errors.Is(err, errEnough) {
		read := w.offset + int64(len(w.unread))
		share := float64(text.consumed()) / float64(f.info.Size) * float64(w.offset) / float64(read)
		f.rows = int64(float64(f.rows) / share)
		return s.finish(false)
	}
	if err != nil {
		return 0, err
	}
	isWhole := f.end == unknownEnd
	f.end = w.offset
	return s.finish(isWhole)
}

func (f *File) newSampler(head string, atEnd bool) (sampler, error) {
	if strings.HasPrefix(head, byteOrderMark) {
		f.start, f.hasMark = int64(len(byteOrderMark)), true
	}
	// A stray NUL is data, but every other byte of UTF-16 is one, as are many of a workbook or a damaged file.
	const probeBytes, maxNulShare = 256, 8
	if start := head[:min(len(head), probeBytes)]; strings.Count(start, "\x00") > max(1, len(start)/maxNulShare) {
		return nil, fault.New(fault.Data,
			"file %q is not text in UTF-8; save it as %s, or call %s with encoding = 'utf-16'",
			f.info.Path, f.options.Format, f.options.function())
	}
	f.newline = newlineOf(head)
	spellings, err := newSpellings(f.options)
	if err != nil {
		return nil, err
	}
	if f.options.Format == JSON {
		return newJSONSampler(f, spellings, head, atEnd)
	}
	return newCSVSampler(f, spellings, head, atEnd)
}

// isSampled reports whether the rows up to an offset are enough.
func (f *File) isSampled(offset int64) bool {
	if f.options.KeepTotalRow == No { // only a sample finds that row
		return false
	}
	if wanted := f.options.SampleRows; wanted != 0 {
		return 0 < wanted && wanted <= f.rows
	}
	lacksOrder := false
	f.shape.each(func(s *shape) { lacksOrder = lacksOrder || s.lacksDateOrder() })
	return offset >= maxOrderSearch || offset >= sampleBytes && !lacksOrder
}

// Info returns the version of the file. It is fresh also if a writer had it open.
func (f *File) Info() objectstore.Info { return f.info }

// Rows returns the number of rows, and whether that is more than a guess.
func (f *File) Rows() (rows int64, isExact bool) {
	return f.rows, f.end != unknownEnd && !f.options.IgnoreErrors
}

// Footprint estimates the memory that f takes.
func (f *File) Footprint() int64 {
	const fileBytes, shapeBytes = 512, 304
	size := int64(fileBytes)
	f.shape.each(func(*shape) { size += shapeBytes })
	return size
}

// isStreamed reports whether the file is decoded again for each read, as a small one is. Any other that is encoded
// gets a copy.
func (f *File) isStreamed() bool { return f.isEncoded && f.end <= blockBytes }

// open returns a window on the text from an offset, of which about so many bytes are wanted.
func (f *File) open(
	ctx context.Context, account *memory.Account, copies *Copies, offset, wanted int64,
) (_ *window, closeWindow func(), _ error) {
	w := &window{offset: offset, readBytes: int(min(wanted+1, int64(f.readBytes())))}
	release := func() {}
	switch {
	case f.isStreamed():
		text, err := f.openStream(ctx, account)
		if err != nil {
			return nil, nil, err
		}
		if _, err := io.CopyN(io.Discard, text, offset); err != nil {
			text.Close()
			return nil, nil, text.explain(err)
		}
		w.reader, release = text, text.Close
	case f.isEncoded:
		text, err := copies.acquire(ctx, account, f)
		if err != nil {
			return nil, nil, err
		}
		w.reader, release = &rangeReader{text.Read, offset, text.Size()}, func() { copies.release(text) }
	default:
		w.reader = f.stored(ctx, offset)
	}
	w.account = account.OpenScratch("reading " + f.info.Path)
	return w, func() {
		w.account.Close()
		release()
	}, nil
}
