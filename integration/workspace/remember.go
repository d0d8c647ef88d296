package workspace

import (
	"bytes"
	"encoding/gob"
	"os"
	"path/filepath"
)

// Remember is [Ensure] for a value: compute runs once, and may leave files of
// its own in the folder, which is returned beside the value.
func Remember[T any](name string, compute func(dir string) (T, error)) (value T, dir string, err error) {
	const file = "value.gob"
	dir, err = Ensure(name, func(dir string) error {
		value, err := compute(dir)
		if err != nil {
			return err
		}
		var encoded bytes.Buffer
		if err := gob.NewEncoder(&encoded).Encode(value); err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(dir, file), encoded.Bytes(), 0o644)
	})
	if err != nil {
		return value, "", err
	}
	encoded, err := os.ReadFile(filepath.Join(dir, file))
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(encoded)).Decode(&value)
	}
	return value, dir, err
}
