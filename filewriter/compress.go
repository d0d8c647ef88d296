package filewriter

import (
	"bytes"
	"cmp"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"chevron/fault"
	"chevron/internal/memory"
)

// compressFunc returns the compressed src, in dst if that has the room. It serves one goroutine.
type compressFunc func(dst, src []byte) ([]byte, error)

// codec is a way to compress.
type codec struct {
	parquet format.CompressionCodec
	// concatenates says that compressed pieces, one after another, are a file that common tools read.
	concatenates bool
	// maxLevel is zero for a codec without levels.
	defaultLevel, maxLevel int
	// stateBytes is about what a compressor keeps at its highest level.
	stateBytes int64
	open       func(level int) (compressFunc, error)
}

const uncompressed = "uncompressed"

var codecs = map[string]codec{
	uncompressed: {parquet: format.Uncompressed, concatenates: true, open: openCopier},
	"snappy":     {parquet: format.Snappy, open: openSnappy},
	"lz4":        {parquet: format.Lz4Raw, open: openLZ4},
	"gzip": {
		parquet: format.Gzip, concatenates: true, defaultLevel: 6, maxLevel: 9, stateBytes: 1 << 20, open: openGzip,
	},
	"zstd": {
		parquet: format.Zstd, concatenates: true, defaultLevel: 3, maxLevel: 22, stateBytes: 8 << 20, open: openZstd,
	},
	"brotli": {parquet: format.Brotli, defaultLevel: 4, maxLevel: 9, stateBytes: 8 << 20, open: openBrotli},
}

var codecAliases = map[string]string{"none": uncompressed, "lz4_raw": "lz4"}

// compression is a codec at a level.
type compression struct {
	codec
	level int
}

// compressionOf checks the name of a codec and its level, which is zero for the usual one.
func compressionOf(name string, level int, forText bool) (compression, error) {
	name = strings.ToLower(name)
	c, isKnown := codecs[cmp.Or(codecAliases[name], name)]
	switch {
	case !isKnown || forText && !c.concatenates:
		names := slices.Sorted(maps.Keys(codecs))
		names = slices.DeleteFunc(names, func(name string) bool { return forText && !codecs[name].concatenates })
		return compression{}, fault.New(fault.Invalid, "the compression %q is not one of %s",
			name, strings.Join(names, ", "))
	case level != 0 && c.maxLevel == 0:
		return compression{}, fault.New(fault.Invalid, "the compression %q has no levels; leave the level out", name)
	case level < 0 || level > c.maxLevel:
		return compression{}, fault.New(fault.Invalid, "the levels of the compression %q are 1 to %d", name, c.maxLevel)
	}
	return compression{c, cmp.Or(level, c.defaultLevel)}, nil
}

// compressor serves one goroutine.
type compressor struct {
	compression
	account *memory.Account
	// run is nil until the first call.
	run    compressFunc
	buffer []byte
}

// compress returns bytes that live until the next call, and no longer than src.
func (c *compressor) compress(src []byte) (_ []byte, err error) {
	if c.run == nil {
		if err := c.account.Reserve(c.stateBytes); err != nil {
			return nil, err
		}
		if c.run, err = c.open(c.level); err != nil {
			return nil, err
		}
	}
	// Of all codecs, Snappy has the worst case.
	return c.run(sized(c.account, &c.buffer, len(src)+len(src)/6+64), src)
}

func openCopier(int) (compressFunc, error) {
	return func(_, src []byte) ([]byte, error) { return src, nil }, nil
}

func openSnappy(int) (compressFunc, error) {
	return func(dst, src []byte) ([]byte, error) { return s2.EncodeSnappy(dst, src), nil }, nil
}

func openLZ4(int) (compressFunc, error) {
	var state lz4.Compressor
	return func(dst, src []byte) ([]byte, error) {
		n, err := state.CompressBlock(src, dst)
		return dst[:n], err
	}, nil
}

func openZstd(level int) (compressFunc, error) {
	const window = 1 << 20 // a page
	state, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.EncoderLevelFromZstd(level)),
		zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(window), zstd.WithZeroFrames(true))
	return func(dst, src []byte) ([]byte, error) { return state.EncodeAll(src, dst[:0]), nil }, err
}

func openGzip(level int) (compressFunc, error) {
	state, err := gzip.NewWriterLevel(nil, level)
	return throughStream(state), err
}

func openBrotli(level int) (compressFunc, error) {
	return throughStream(brotli.NewWriterLevel(nil, level)), nil
}

type resettableWriter interface {
	io.WriteCloser
	Reset(io.Writer)
}

func throughStream(stream resettableWriter) compressFunc {
	return func(dst, src []byte) ([]byte, error) {
		out := bytes.NewBuffer(dst[:0])
		stream.Reset(out)
		if _, err := stream.Write(src); err != nil {
			return nil, err
		}
		err := stream.Close()
		return out.Bytes(), err
	}
}
