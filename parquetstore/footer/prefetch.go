package footer

import (
	"cmp"
	"context"
	"slices"

	"chevron/fault"
	"chevron/internal/idle"
	"chevron/internal/memory"
)

// coalescedGap is about what a remote store sends in the time that it spends on a request.
const coalescedGap = 256 << 10

// Prefetch is parts of a file that are read in the background, for [File.Read] to find.
type Prefetch struct {
	file    *File
	account *memory.Account
	blocks  []*block
}

type block struct {
	Extent
	// done is closed once data and err are set.
	done chan struct{}
	data []byte
	err  error
}

// Remote reports whether the file is worth prefetching.
func (f *File) Remote() bool { return f.objects.Remote() }

// PageIndex returns where the chunk's offset index and column index are. Either may be empty.
func (c *Chunk) PageIndex() (offsets, zones Extent) { return c.offsetIndex, c.columnIndex }

// BloomFilter returns where the chunk's Bloom filter starts, with enough for a small one, or nothing.
func (f *File) BloomFilter(c *Chunk) Extent {
	const smallFilter = 16 << 10
	if c.bloomOffset <= 0 {
		return Extent{}
	}
	return Extent{c.bloomOffset, min(smallFilter, f.Size-c.bloomOffset)}
}

// Coalesce joins the extents that lie close together, and drops those that are empty, outside
// the file or prefetched under ctx.
func (f *File) Coalesce(ctx context.Context, extents []Extent) (joined []Extent, size int64) {
	slices.SortFunc(extents, func(a, b Extent) int { return cmp.Compare(a.Offset, b.Offset) })
	for _, e := range extents {
		switch last := len(joined) - 1; {
		case e.Size == 0 || !f.holds(e) || f.prefetched(ctx, e) != nil:
		case last >= 0 && e.Offset <= joined[last].End()+coalescedGap:
			joined[last].Size = max(joined[last].End(), e.End()) - joined[last].Offset
		default:
			joined = append(joined, e)
		}
	}
	for _, e := range joined {
		size += e.Size
	}
	return joined, size
}

// Prefetch starts to read some extents into memory of the account.
// A read that fails is left for whoever needs it to repeat.
func (f *File) Prefetch(ctx context.Context, account *memory.Account, extents []Extent) *Prefetch {
	p := &Prefetch{file: f, account: account.Open("reading ahead")}
	ctx = idle.Without(ctx)
	for _, extent := range extents {
		b := &block{Extent: extent, done: make(chan struct{})}
		p.blocks = append(p.blocks, b)
		go func() {
			defer close(b.done)
			defer fault.Recover(&b.err)
			b.data, b.err = f.Read(ctx, p.account, extent)
		}()
	}
	return p
}

// Arrived reports whether [Prefetch.Close] would return at once.
func (p *Prefetch) Arrived() bool {
	return !slices.ContainsFunc(p.blocks, (*block).isPending)
}

func (b *block) isPending() bool {
	select {
	case <-b.done:
		return false
	default:
		return true
	}
}

func (b *block) await(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-b.done:
		return nil
	}
}

// Close waits for the reads, which ending their context hastens, and frees the memory.
func (p *Prefetch) Close() {
	for _, b := range p.blocks {
		<-b.done
	}
	p.account.Close()
}

type prefetchKey struct{}

func prefetchesOf(ctx context.Context) []*Prefetch {
	prefetches, _ := ctx.Value(prefetchKey{}).([]*Prefetch)
	return prefetches
}

// WithPrefetches returns a context under which [File.Read] uses some more prefetches.
// They must stay open while it is in use.
func WithPrefetches(ctx context.Context, prefetches []*Prefetch) context.Context {
	return context.WithValue(ctx, prefetchKey{}, slices.Concat(prefetches, prefetchesOf(ctx)))
}

// PrefetchedBytes returns the size of the prefetches of a context.
func PrefetchedBytes(ctx context.Context) (size int64) {
	for _, p := range prefetchesOf(ctx) {
		for _, b := range p.blocks {
			size += b.Size
		}
	}
	return size
}

// prefetched returns the block that holds an extent, or nil.
func (f *File) prefetched(ctx context.Context, extent Extent) *block {
	for _, p := range prefetchesOf(ctx) {
		for i := 0; i < len(p.blocks) && p.file.Identity == f.Identity; i++ {
			if b := p.blocks[i]; b.Offset <= extent.Offset && extent.End() <= b.End() {
				return b
			}
		}
	}
	return nil
}

func (f *File) copyPrefetched(ctx context.Context, extent Extent, buffer []byte) bool {
	b := f.prefetched(ctx, extent)
	if b == nil || b.isPending() && idle.Wait(ctx, b.await) != nil {
		return false
	}
	if b.err == nil {
		copy(buffer, b.data[extent.Offset-b.Offset:])
	}
	return b.err == nil
}
