package keytable

import (
	"math/bits"
	"math/rand/v2"

	"chevron/internal/memory"
	"chevron/internal/simd"
	"chevron/vector"
)

// spreader is odd, and random so that no data can be made to collide.
var spreader = rand.Uint64() | 1

// Spread maps a code to a number whose high bits pick its slot.
func Spread(code uint64) uint64 {
	hi, lo := bits.Mul64(code, spreader)
	return (hi ^ lo) * 0x9E3779B97F4A7C15
}

// packedIndex maps codes to numbers by linear probing, at most half full.
type packedIndex struct {
	slots []packedSlot
}

type packedSlot struct {
	code   uint64
	number uint32 // from 1; 0 is an empty slot
}

func (p *packedIndex) free(account *memory.Account) {
	memory.Free(account, p.slots)
	p.slots = nil
}

// slotsFor returns the size of a table for the given keys. Small ones are kept sparse, which makes probes predictable.
func slotsFor(keys int) int { return max(2<<bits.Len(uint(keys)), 64) }

func (p *packedIndex) reserve(keys int, account *memory.Account) error {
	if 2*keys <= len(p.slots) {
		return nil
	}
	slots, err := memory.AllocZeroed[packedSlot](account, slotsFor(keys))
	if err != nil {
		return err
	}
	mask, shift := uint64(len(slots)-1), bits.LeadingZeros64(uint64(len(slots)-1))
	for _, slot := range p.slots {
		if slot.number != 0 {
			at := Spread(slot.code) >> shift
			for slots[at].number != 0 {
				at = (at + 1) & mask
			}
			slots[at] = slot
		}
	}
	p.free(account)
	p.slots = slots
	return nil
}

func (p *packedIndex) insert(codes []uint64, numbers, news []uint32, next uint32) []uint32 {
	slots, n := p.slots, 0
	mask, shift := uint64(len(slots)-1), uint(bits.LeadingZeros64(uint64(len(slots)-1)))&63
	numbers = numbers[:len(codes)]
	for i, code := range codes {
		numbers[i] = uint32(Spread(code) >> shift)
	}
	simd.Prefetch(slots, numbers)
	for i, code := range codes {
		at := uint64(numbers[i])
		slot := &slots[at]
		for vector.Bit(slot.number != 0)&vector.Bit(slot.code != code) != 0 {
			at = (at + 1) & mask
			slot = &slots[at]
		}
		if slot.number == 0 {
			news[n] = uint32(i)
			n++
			*slot = packedSlot{code, next + uint32(n)}
		}
		numbers[i] = slot.number - 1
	}
	return news[:n]
}
