package statsfile

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"sync"

	"github.com/klauspost/compress/zstd"
	"github.com/natefinch/atomic"

	"chevron/types"
)

const (
	magic      = "CHEVSTAT"
	version    = 1
	headerSize = 16
	// maxRecordBytes is far above any sample, and keeps a forged frame from filling memory.
	maxRecordBytes = 1 << 30
)

// ErrOtherColumns says that a file is sound, but describes columns that the table no longer has.
var ErrOtherColumns = errors.New("the statistics are of other columns")

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	// Only an invalid option makes these constructors fail.
	compressor = sync.OnceValue(func() *zstd.Encoder {
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest))
		return encoder
	})
	decompressor = sync.OnceValue(func() *zstd.Decoder {
		decoder, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxRecordBytes))
		return decoder
	})
)

// Write replaces the file at path by the summary, making its folder if need be.
func (s *Summary) Write(path string) error {
	data, err := s.Encode()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	if err := atomic.WriteFile(path, bytes.NewReader(data)); err != nil {
		return err
	}
	// A new file starts out private. Whoever may list the folder may read it.
	folder, err := os.Stat(filepath.Dir(path))
	if err != nil {
		return err
	}
	return os.Chmod(path, folder.Mode().Perm()&0o666)
}

// Read returns the summary in a file, which must be of the given columns.
func Read(path string, fields []types.Field) (*Summary, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return Decode(data, fields)
}

// Encode returns the content of a file.
func (s *Summary) Encode() ([]byte, error) {
	r, err := s.record()
	if err != nil {
		return nil, err
	}
	var body bytes.Buffer
	if err := gob.NewEncoder(&body).Encode(r); err != nil {
		return nil, err
	}
	return seal(body.Bytes()), nil
}

func seal(body []byte) []byte {
	frame := compressor().EncodeAll(body, nil)
	header := binary.LittleEndian.AppendUint32([]byte(magic), version)
	return append(binary.LittleEndian.AppendUint32(header, crc32.Checksum(frame, castagnoli)), frame...)
}

// Decode is [Read] for the content of a file.
func Decode(data []byte, fields []types.Field) (*Summary, error) {
	if len(data) < headerSize || !bytes.HasPrefix(data, []byte(magic)) {
		return nil, errors.New("not a statistics file")
	}
	if found := binary.LittleEndian.Uint32(data[len(magic):]); found != version {
		return nil, fmt.Errorf("statistics of version %d, where %d is needed", found, version)
	}
	if binary.LittleEndian.Uint32(data[len(magic)+4:]) != crc32.Checksum(data[headerSize:], castagnoli) {
		return nil, errors.New("the checksum does not match")
	}
	body, err := decompressor().DecodeAll(data[headerSize:], nil)
	if err != nil {
		return nil, err
	}
	var r record
	if err := gob.NewDecoder(bytes.NewReader(body)).Decode(&r); err != nil {
		return nil, err
	}
	return r.summary(fields)
}
