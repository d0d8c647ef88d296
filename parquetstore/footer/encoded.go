package footer

import (
	"context"
	"fmt"

	"chevron/internal/memory"
	"chevron/objectstore"
)

// Encoded is a footer as its file has it.
type Encoded struct {
	Bytes    []byte
	FileSize int64
	file     *File
}

// ReadEncoded returns the footer of a version of a file, once writers have finished that. It charges the account.
func ReadEncoded(
	ctx context.Context, account *memory.Account, objects objectstore.Store, info objectstore.Info,
) (*Encoded, error) {
	e := &Encoded{FileSize: info.Size, file: &File{Info: info, objects: objects}}
	read := func() (err error) {
		if e.Bytes, err = e.file.footerBytes(ctx, account); err != nil {
			return e.file.Explain(err)
		}
		return nil
	}
	if _, err := objects.AwaitWriters(ctx, info, read); err != nil {
		return nil, err
	}
	if err := read(); err != nil {
		return nil, err
	}
	return e, nil
}

// Decode fills a structure that mirrors Parquet's FileMetaData.
func (e *Encoded) Decode(metadata any) error {
	if err := decodeFooter(e.Bytes, metadata); err != nil {
		return e.file.Explain(err)
	}
	return nil
}

func decodeFooter(encoded []byte, metadata any) error {
	if _, err := Unmarshal(encoded, metadata); err != nil {
		return fmt.Errorf("its footer cannot be decoded: %w", err)
	}
	return nil
}
