package keytable

import (
	"math/bits"
	"math/rand/v2"
	"slices"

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

// factors pick the buckets of keys. Like spreader, they are odd and random.
var factors = [3]uint32{rand.Uint32() | 1, rand.Uint32() | 1, rand.Uint32() | 1}

// tailBits is how many bits a key may have beyond its word.
const tailBits = 32

// packedIndex is a hash table from keys of up to 96 bits to their numbers; see [simd.Bucket].
type packedIndex struct {
	buckets []simd.Bucket
	keys    simd.Keys
	// oftenNew says that many keys of the last batch were new, and allNew that hardly any were not.
	oftenNew, allNew bool

	movedWords, movedTails []uint64
}

func (p *packedIndex) free(account *memory.Account) {
	memory.Free(account, p.buckets)
	p.buckets = nil
}

// clear empties the index, which had some keys. It keeps its size unless that was far more than they needed.
func (p *packedIndex) clear(keys int, account *memory.Account) {
	const maxSlack = 8
	if len(p.buckets) > maxSlack*bucketsFor(keys) {
		p.free(account)
	}
	clear(p.buckets)
}

// bucketsFor returns the size of a table for the given keys: a power of two that they fill at most five eighths of.
// About one key in fifteen is then outside its own bucket.
func bucketsFor(keys int) int { return max(1<<bits.Len(uint(keys*8/5/simd.BucketSlots)), 16) }

// nextSize returns the size to grow to for some keys. Each step moves all keys, and clearing a bucket costs far less
// than moving a key. So it grows towards the expected ones many times over, but leaves the processor's cache only
// once the keys bear the expectation out.
func (p *packedIndex) nextSize(keys, expected int) int {
	toward := func(factor int) int { return bucketsFor(max(2*keys, min(expected, factor*keys))) }
	switch {
	case bucketsFor(keys) > cachedBuckets:
		return bucketsFor(max(keys, min(expected, 8*keys)))
	case bucketsFor(expected) <= cachedBuckets:
		return min(toward(32), cachedBuckets)
	case p.buckets == nil:
		// The first few thousand keys show whether they repeat.
		return min(toward(2), cachedBuckets)
	case p.allNew:
		return toward(32)
	}
	return cachedBuckets
}

// reserve makes room for some keys.
func (p *packedIndex) reserve(keys, expected int, account *memory.Account) error {
	if bucketsFor(keys) <= len(p.buckets) {
		return nil
	}
	old, size := p.buckets, p.nextSize(keys, expected)
	buckets, err := memory.AllocZeroed[simd.Bucket](account, size)
	if err != nil {
		return err
	}
	p.buckets = buckets
	for part := range slices.Chunk(old, movedBuckets) {
		p.move(part)
	}
	memory.Free(account, old)
	return nil
}

// cachedBuckets take 1 MiB.
const cachedBuckets = 1 << 14

// movedBuckets is how many a growing table moves at a time.
const movedBuckets = 64

// move puts the keys of some buckets of a smaller table into this one.
func (p *packedIndex) move(old []simd.Bucket) {
	const slots = movedBuckets * simd.BucketSlots
	words, tails := vector.Sized(&p.movedWords, slots), vector.Sized(&p.movedTails, slots)
	var numbers [slots]uint32
	n := 0
	for i := range old {
		for slot, number := range &old[i].Numbers {
			// Each slot is written and only those that are taken are counted, which needs no branch.
			words[n], tails[n], numbers[n] = old[i].Words[slot], uint64(old[i].Tails[slot]), number
			n += vector.Bit(number != 0)
		}
	}
	p.load(words[:n], tails[:n])
	for row, number := range numbers[:n] {
		p.claim(row, number-1)
	}
}

func (p *packedIndex) load(words, tails []uint64) {
	p.keys.Words, p.keys.Tails = words, tails
	p.keys.Place(len(p.buckets), &factors)
}

// claim gives a loaded key a number, unless it has one.
func (p *packedIndex) claim(row int, number uint32) bool {
	b, slot := p.keys.Slot(p.buckets, row)
	if b.Numbers[slot] != 0 {
		return false
	}
	b.Words[slot], b.Tails[slot], b.Numbers[slot] = p.keys.Words[row], uint32(p.keys.Tails[row]), number+1
	return true
}

// insert sets the number of each key, giving new ones those from next on. It returns their rows, in newRows.
// Room must have been reserved.
func (p *packedIndex) insert(words, tails []uint64, numbers, newRows []uint32, next uint32) []uint32 {
	// Only looking is faster than adding, so it comes first unless more than one key in newShare is likely to be new.
	const newShare = 3
	p.load(words, tails)
	missed := vector.Sequence(len(words))
	if !p.oftenNew {
		missed = p.keys.Find(p.buckets, numbers, newRows)
	}
	newRows = p.keys.Add(p.buckets, missed, numbers, newRows, next)
	p.oftenNew = newShare*len(newRows) > len(words)
	// Of 5,000 random keys out of those that fit the cache, one in eight is known already.
	const knownShare = 32
	p.allNew = knownShare*(len(words)-len(newRows)) < len(words)
	return newRows
}
