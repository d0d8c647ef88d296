package diskcache

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"slices"
	"sync/atomic"

	"chevron/internal/memory"
)

// usageFile is what writers lock. It has the bytes that the entries take, or more, and then that number's complement,
// as little-endian 64-bit numbers. So processes that share a folder keep to one size without listing it for each write.
const usageFile = "usage"

// evictedShare is the part of the size that an eviction frees. It lists the whole folder, so it has to be rare.
const evictedShare = 10

// space keeps the entries within a size. Only the writer calls its methods, with the usage file locked.
type space struct {
	size    int64
	account *memory.Account
	used    atomic.Int64
	// isCounted says that this process has counted the entries once.
	isCounted bool
}

// take makes room for some bytes and records them as used. It comes before their write, so that a crash in between
// makes the next eviction come sooner, and not later.
func (s *space) take(ctx context.Context, root *os.Root, usage *os.File, bytes int64) error {
	used, isKnown := readUsage(usage)
	if !isKnown || !s.isCounted || used+bytes > s.size {
		var err error
		used, err = s.evict(ctx, root, bytes)
		if err != nil {
			return err
		}
		s.isCounted = true
	}
	return s.record(usage, used+bytes)
}

// giveBack undoes a part of the last take.
func (s *space) giveBack(usage *os.File, bytes int64) error {
	return s.record(usage, s.used.Load()-bytes)
}

func readUsage(usage *os.File) (used int64, isKnown bool) {
	var content [16]byte
	_, err := usage.ReadAt(content[:], 0)
	number := binary.LittleEndian.Uint64(content[:])
	return int64(number), err == nil && number == ^binary.LittleEndian.Uint64(content[8:])
}

func (s *space) record(usage *os.File, used int64) error {
	s.used.Store(used)
	content := binary.LittleEndian.AppendUint64(nil, uint64(used))
	_, err := usage.WriteAt(binary.LittleEndian.AppendUint64(content, ^uint64(used)), 0)
	return err
}

type listedEntry struct {
	name           entryName
	size, lastUsed int64
}

// evict counts the entries and, if they leave no room for the wanted bytes, removes those that have lain
// unused the longest. It returns what the others take.
func (s *space) evict(ctx context.Context, root *os.Root, wanted int64) (used int64, _ error) {
	account := s.account.Open("listing the disk cache")
	defer account.Close()
	var entries []listedEntry
	err := eachFile(root, func(file fs.DirEntry) error {
		name, isEntry := parseEntryName(file.Name())
		if !isEntry {
			return nil
		}
		info, err := root.Lstat(file.Name())
		if err != nil {
			return ctx.Err() // a reader has found it damaged
		}
		if err := memory.Resize(account, &entries, len(entries)+1); err != nil {
			return err
		}
		entries[len(entries)-1] = listedEntry{name, onDisk(info.Size()), info.ModTime().UnixNano()}
		used += onDisk(info.Size())
		return ctx.Err()
	})
	if err != nil || used+wanted <= s.size {
		return used, err
	}
	slices.SortFunc(entries, func(a, b listedEntry) int { return cmp.Compare(a.lastUsed, b.lastUsed) })
	for _, entry := range entries {
		if used+wanted <= s.size-s.size/evictedShare {
			break
		}
		if err := cmp.Or(ctx.Err(), root.Remove(entry.name.String())); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return 0, err
		}
		used -= entry.size
	}
	return used, nil
}
