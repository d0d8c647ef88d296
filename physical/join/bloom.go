package join

import (
	"math/bits"
	"math/rand/v2"

	"chevron/internal/memory"
	"chevron/internal/simd"
	"chevron/vector"
	"chevron/vector/keytable"
)

// bloom is a blocked Bloom filter: a code sets four bits of one word, so a test reads one word. With 16 to 32 bits
// for each row, it passes less than one absent code in a hundred. As an [index] its heads are 0 or 1.
type bloom struct {
	words []uint64
	shift uint
}

// patterns has words of four bits each. Turning one takes a third of the instructions that setting its bits does.
var patterns = func() (words [256]uint64) {
	random := rand.New(rand.NewPCG(1, 1))
	for i := range words {
		for bits.OnesCount64(words[i]) < 4 {
			words[i] |= 1 << random.IntN(64)
		}
	}
	return words
}()

// bitsOf returns the four bits of a hash. They come from its low half, and the word from its top.
func bitsOf(hash uint64) uint64 { return bits.RotateLeft64(patterns[uint8(hash>>16)], int(hash>>24)) }

func (b *bloom) find(codes []uint64, heads []uint32) {
	codes = codes[:len(heads)]
	words, shift := b.words, b.shift&63
	if 8*len(words) > simd.CachedBytes {
		for i, code := range codes {
			heads[i] = uint32(keytable.Spread(code) >> shift)
		}
		simd.Prefetch(words, heads)
	}
	for i, code := range codes {
		hash := keytable.Spread(code)
		heads[i] = uint32(vector.Bit(bitsOf(hash)&^words[hash>>shift] == 0))
	}
}

func (b *builder) buildBloom() (index, error) {
	// A word serves two to four rows, and the least filter has 64 words.
	wordBits := max(bits.Len(uint(b.keys.Rows))-2, 6)
	p, err := b.shard(slotting{slots: 1 << wordBits, slotBits: 64, hashed: true})
	if err != nil {
		return nil, err
	}
	defer p.free(b.account)
	words, err := memory.Alloc[uint64](b.account, int(p.slots))
	if err != nil {
		return nil, err
	}
	shift := p.hashShift()
	return &bloom{words, shift}, p.each(b.query, func(own *shard) error {
		clear(words[own.firstSlot:own.endSlot])
		return own.blocks(func(block block) bool {
			for _, code := range block.codes {
				hash := keytable.Spread(code)
				words[hash>>(shift&63)] |= bitsOf(hash)
			}
			return true
		})
	})
}
