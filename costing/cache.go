package costing

import (
	"unsafe"

	"github.com/bits-and-blooms/bitset"
	"github.com/zeebo/xxh3"

	"chevron/internal/cache"
	"chevron/internal/memory"
	"chevron/vector"
)

// fingerprint names something that follows from the samples of some versions of tables. It is a hash of how that was
// derived, so it holds across queries.
type fingerprint uint64

// The kinds of things that are derived, which keep apart different results from the same inputs.
const (
	ofColumn fingerprint = iota
	ofExpression
	ofCondition
	ofDistribution
	ofNeighbours
	ofPartners
	ofEquality
	ofMatches
	ofKeyCounts
	ofCollisions
	ofSkew
	ofReference
)

// with returns the id of what is derived from this and from others.
func (id fingerprint) with(others ...fingerprint) fingerprint {
	for _, other := range others {
		id = fingerprint(vector.HashInt(int64(vector.CombineHashes(uint64(id)+1, uint64(other)))))
	}
	return id
}

// hashOfRows names some sampled rows, which are all for nil.
func hashOfRows(rows *bitset.BitSet) fingerprint {
	if rows == nil {
		return 0
	}
	return hashOf(rows.Words())
}

func hashOf[T uint64 | float32](numbers []T) fingerprint {
	bytes := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(numbers))), len(numbers)*int(unsafe.Sizeof(T(0))))
	return fingerprint(xxh3.Hash(bytes))
}

// newDerivedCache returns the cache of what is derived from samples. It shrinks when the budget runs short.
func newDerivedCache(budget *memory.Budget) *cache.Cache[fingerprint, any] {
	// That much holds what a hundred different large queries derive.
	const most, share = 256 << 20, 16
	return cache.New[fingerprint, any](min(budget.Limit()/share, most), budget.Open("samples of joins"))
}

// CacheBytes returns how much of the budget is taken by what was derived from samples.
func (s *Statistics) CacheBytes() int64 { return s.derived.Bytes() }

func bytesOf(found any) int64 {
	switch found := found.(type) {
	case *bitset.BitSet:
		return int64(found.Len() / 8)
	case *vector.Vector:
		return found.Bytes()
	case *partners:
		return int64(8*len(found.rows) + 4*len(found.codes) + 4*len(found.counts))
	case *keyCounts:
		return int64(8*len(found.times) + 32*len(found.keys))
	case *neighbours:
		return int64(4 * len(found.of))
	case *distribution:
		if found.hasSample() {
			return found.Sample.Bytes() + int64(8*len(found.Sorted))
		}
	}
	return 0
}

// cached returns what an id names, computing it if need be. It returns nil if that fails or the query holds too much
// already, and then the next query tries again.
func cached[T any](e *Estimator, id fingerprint, compute func() (*T, error)) *T {
	if known, ok := e.found[id]; ok {
		return known.(*T)
	}
	if e.heldBytes >= e.statistics.maxHeldBytes() {
		return nil
	}
	known, err := e.statistics.derived.Load(id, func() (any, int64, error) {
		found, err := compute()
		if err != nil {
			return nil, 0, err
		}
		return found, bytesOf(found), nil
	})
	if err != nil {
		e.found[id] = (*T)(nil)
		return nil
	}
	e.found[id] = known
	e.heldBytes += bytesOf(known)
	return known.(*T)
}

// maxHeldBytes bounds what one query keeps alive of the things that are derived from samples, cached or not.
// It also bounds what evaluating an expression on a sample may build.
func (s *Statistics) maxHeldBytes() int64 {
	// The least is enough for the filters and the keys of an ordinary query.
	const least, most = 2 << 20, 64 << 20
	return min(max(s.derived.Limit(), least), most)
}

// HeldBytes returns the size of what the estimator has derived from samples. A plan keeps that alive.
func (e *Estimator) HeldBytes() int64 { return e.heldBytes }
