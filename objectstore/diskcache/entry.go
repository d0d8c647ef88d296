package diskcache

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"iter"
	"os"
	"time"

	"github.com/zeebo/xxh3"

	"chevron/internal/memory"
)

// An entry is a header, and then blocks in the order in which they were fetched. The header has a slot for each block
// of the entry's stretch of the object: two little-endian 64-bit numbers, which are both zero if the block is absent.
//
//	slot 0         slot 1   slot 2
//	36864, sum     0, 0     4096, sum     ...     | block 2 | block 0 |
//	                                              4096      36864
//
// The first number is where the block is. The second is its XXH3, seeded with the entry's name and the slot's number,
// so that a block passes for no other. A block is written before its slot, and neither is changed afterwards.
const (
	// blockSize is small beside what a request costs, so that fetching whole blocks takes no longer.
	blockSize = 32 << 10
	// entryBlocks makes the header one page, and an entry of up to 8 MiB the unit of eviction.
	entryBlocks = 256
	slotSize    = 16
	headerSize  = entryBlocks * slotSize
	entrySpan   = entryBlocks * blockSize
)

// span is the bytes [from, to) of an object.
type span struct{ from, to int64 }

func (s span) size() int64 { return s.to - s.from }

// including returns the least span that has s, unless that is empty, and a later one.
func (s span) including(later span) span {
	if s.size() == 0 {
		return later
	}
	return span{s.from, max(s.to, later.to)}
}

// cutAt yields the pieces of s between the multiples of a size.
func (s span) cutAt(size int64) iter.Seq[span] {
	return func(yield func(span) bool) {
		for from := s.from; from < s.to; {
			to := min((from/size+1)*size, s.to)
			if !yield(span{from, to}) {
				return
			}
			from = to
		}
	}
}

// window is some bytes of an object in memory.
type window struct {
	from  int64
	bytes []byte
}

func (w window) span() span { return span{w.from, w.from + int64(len(w.bytes))} }

// part returns the window on a span that lies within w.
func (w window) part(s span) window { return window{s.from, w.bytes[s.from-w.from : s.to-w.from]} }

// copyFrom copies what another window, which overlaps w, has of it.
func (w window) copyFrom(other window) {
	both := span{max(w.from, other.from), min(w.span().to, other.span().to)}
	memory.CopyInSteps(w.part(both).bytes, other.part(both).bytes)
}

// object is one version of an object, in whichever store it is found.
type object struct {
	endpoint, url, version string
	size                   int64
}

// blocksOf returns the whole blocks that a span lies in. The last of the object may be short.
func (o object) blocksOf(s span) span {
	return span{s.from / blockSize * blockSize, min((s.to+blockSize-1)/blockSize*blockSize, o.size)}
}

// entryName stands for an entry. It tells nothing of the object to whoever lists the folder.
type entryName [20]byte

// entryAt returns the entry for a byte of the object.
func (o object) entryAt(offset int64) entryName {
	digest := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %d %d", o.endpoint, o.url, o.version, o.size, offset/entrySpan))
	return entryName(digest[:])
}

func (n entryName) String() string { return hex.EncodeToString(n[:]) }

func parseEntryName(text string) (name entryName, ok bool) {
	decoded, err := hex.DecodeString(text)
	copy(name[:], decoded)
	return name, err == nil && name.String() == text
}

func (n entryName) checksum(block window) uint64 {
	return xxh3.HashSeed(block.bytes, binary.LittleEndian.Uint64(n[:])+uint64(block.from/blockSize))
}

type header [headerSize]byte

func (h *header) slot(offset int64) []byte { return h[offset%entrySpan/blockSize*slotSize:][:slotSize] }

// find returns the slot of the block that starts at an offset of the object.
func (h *header) find(offset int64) (position int64, checksum uint64) {
	slot := h.slot(offset)
	return int64(binary.LittleEndian.Uint64(slot)), binary.LittleEndian.Uint64(slot[8:])
}

func (h *header) set(offset, position int64, checksum uint64) {
	slot := h.slot(offset)
	binary.LittleEndian.PutUint64(slot, uint64(position))
	binary.LittleEndian.PutUint64(slot[8:], checksum)
}

// readEntry fills a window that lies within one entry, and returns a span outside which it has done so.
// spare has room for a block.
func readEntry(root *os.Root, o object, into window, spare []byte) (missing span) {
	name := o.entryAt(into.from)
	file, err := root.Open(name.String())
	if err != nil {
		return into.span()
	}
	defer file.Close() //nolint:errcheck // only read
	var h header
	if _, err := file.ReadAt(h[:], 0); err != nil {
		return into.span()
	}
	for wanted := range into.span().cutAt(blockSize) {
		whole := o.blocksOf(wanted)
		position, checksum := h.find(whole.from)
		if position == 0 {
			missing = missing.including(wanted)
			continue
		}
		block := into.part(wanted)
		if wanted != whole {
			block = window{whole.from, spare[:whole.size()]}
		}
		if _, err := file.ReadAt(block.bytes, position); err != nil || name.checksum(block) != checksum {
			_ = root.Remove(name.String()) // if it stays, it only goes on missing
			return into.span()
		}
		if wanted != whole {
			into.copyFrom(block)
		}
	}
	noteUse(root, name, file)
	return missing
}

// noteUse keeps an entry from eviction, which goes by the time of modification. The order of uses within a minute is
// not worth a write to the disk.
func noteUse(root *os.Root, name entryName, file *os.File) {
	if info, err := file.Stat(); err == nil && time.Since(info.ModTime()) > time.Minute {
		_ = root.Chtimes(name.String(), time.Time{}, time.Now()) // otherwise it is evicted sooner
	}
}

// writeEntry adds those of some whole blocks that their entry lacks, and returns by how much that has grown.
// The caller holds the lock.
func writeEntry(root *os.Root, o object, blocks window) (grown int64, err error) {
	name := o.entryAt(blocks.from)
	file, err := root.OpenFile(name.String(), os.O_RDWR|os.O_CREATE, privateFile)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	info, err := file.Stat()
	if err != nil {
		return 0, err
	}
	var h header
	end := int64(headerSize)
	if info.Size() >= headerSize {
		end = info.Size()
		if _, err := file.ReadAt(h[:], 0); err != nil {
			return 0, err
		}
	}
	for whole := range blocks.span().cutAt(blockSize) {
		if position, _ := h.find(whole.from); position != 0 {
			continue
		}
		block := blocks.part(whole)
		if _, err := file.WriteAt(block.bytes, end); err != nil {
			return 0, err
		}
		h.set(whole.from, end, name.checksum(block))
		end += whole.size()
	}
	_, err = file.WriteAt(h[:], 0)
	return onDisk(end) - onDisk(info.Size()), err
}

// onDisk returns the room that a file takes in the usual file systems.
func onDisk(size int64) int64 {
	const page = 4 << 10
	return (size + page - 1) / page * page
}
