package schema

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"
)

// randomPlain returns strings whose bytes, at some seeds, look like lengths themselves.
func randomPlain(seed uint64) (plain []byte, starts []uint32, lengthBits uint32) {
	random := rand.New(rand.NewPCG(seed, 0))
	longest := []int{1, 3, 12, 90, 700}[seed%5]
	letters := []string{"abc", "a\x00", "\x02\x00\x00\x00"}[seed/5%3]
	for range 1 + random.IntN(5000) {
		length := random.IntN(longest + 1)
		starts = append(starts, uint32(len(plain)))
		lengthBits |= uint32(length)
		plain = binary.LittleEndian.AppendUint32(plain, uint32(length))
		for range length {
			plain = append(plain, letters[random.IntN(len(letters))])
		}
	}
	return plain, starts, lengthBits
}

func TestStringsAreFoundWhateverTheyHold(t *testing.T) {
	for seed := range uint64(90) {
		plain, want, wantBits := randomPlain(seed)
		got := make([]uint32, len(want))
		end, bits := findStarts(got, plain)
		if end != len(plain) || !slices.Equal(got, want) || wantBits&^bits != 0 {
			t.Fatalf("seed %d: the strings end at %d of %d, or start elsewhere", seed, end, len(plain))
		}
		half := len(want) / 2
		if end, _ := findStarts(got[:half], plain); end != int(want[half]) {
			t.Fatalf("seed %d: half of the strings end at %d, want %d", seed, end, want[half])
		}
		if cut := max(len(plain)*2/3, PrefixSize); cut < len(plain) {
			if end, _ := findStarts(got, plain[:cut:cut]); end <= cut {
				t.Fatalf("seed %d: strings that were cut short at %d end at %d", seed, cut, end)
			}
		}
	}
}
