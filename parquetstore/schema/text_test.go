package schema

import (
	"encoding/binary"
	"errors"
	"testing"

	"chevron/internal/memory"
)

func TestFindStrings(t *testing.T) {
	account := memory.NewBudget(1 << 20).Open("the test")
	defer account.Close()
	for name, texts := range map[string][]string{
		"none":                         nil,
		"empty":                        {"", ""},
		"of one length":                {"abc", "def", "ghi"},
		"as long in all as the first":  {"abc", "d", "efghi"},
		"of one length, but for a few": {"abc", "def", "g"},
	} {
		var plain []byte
		for _, text := range texts {
			plain = append(binary.LittleEndian.AppendUint32(plain, uint32(len(text))), text...)
		}
		values, err := findStrings(account, plain, len(texts), true)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		for i, text := range texts {
			if got := string(values.At(i)); got != text {
				t.Errorf("%s: string %d is %q, not %q", name, i, got, text)
			}
		}
		if len(plain) == 0 {
			continue
		}
		if _, err := findStrings(account, plain[:len(plain)-1], len(texts), true); !errors.Is(err, ErrShort) {
			t.Errorf("%s, less the last byte: %v", name, err)
		}
	}
}
