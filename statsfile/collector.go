package statsfile

import (
	"math/rand/v2"
	"strings"

	"chevron/types"
	"chevron/vector"
)

// maxSampledBytes cuts the text in a sample, which bounds its size.
const maxSampledBytes = 256

// Collector adds batches to a summary. It serves one goroutine.
//
// It samples one row at random from each run of Stride rows. Which rows those are
// depends on the seed alone, so columns that are collected apart still line up.
type Collector struct {
	summary *Summary
	random  *rand.Rand
	// next is the number of the next row to sample, and run the start of its run.
	next, run int64

	hashers  []vector.Hasher
	hashes   [][]uint64
	combined []uint64
	picked   []int
}

// NewCollector returns a collector for a summary of no rows.
func NewCollector(summary *Summary, seed uint64) *Collector {
	c := &Collector{
		summary: summary, random: rand.New(rand.NewPCG(seed, 0)),
		hashers: make([]vector.Hasher, len(summary.Columns)), hashes: make([][]uint64, len(summary.Columns)),
	}
	c.next = c.random.Int64N(summary.Stride)
	return c
}

// Add takes in a batch that has a vector for each column of the summary that is not nested.
func (c *Collector) Add(batch *vector.Batch) {
	s := c.summary
	c.picked = c.picked[:0]
	for c.next < s.Rows+int64(batch.Rows) {
		c.picked = append(c.picked, int(c.next-s.Rows))
		c.run += s.Stride
		c.next = c.run + c.random.Int64N(s.Stride)
	}
	s.Rows += int64(batch.Rows)

	vectors := batch.Columns
	for i, column := range s.Columns {
		if column.Sample != nil {
			c.hashes[i] = c.hashers[i].Hash(vectors[:1], batch.Rows)
			column.count(vectors[0], c.hashes[i])
			column.sample(vectors[0], c.picked)
			vectors = vectors[1:]
		}
	}
	for _, group := range s.Groups {
		combined := vector.Sized(&c.combined, batch.Rows)
		copy(combined, c.hashes[group.Columns[0]])
		for _, column := range group.Columns[1:] {
			for row, hash := range c.hashes[column] {
				combined[row] = vector.CombineHashes(combined[row], hash)
			}
		}
		for _, hash := range combined {
			group.sketch.InsertHash(hash)
		}
	}
}

func (c *Column) count(values *vector.Vector, hashes []uint64) {
	nulls := values.Nulls()
	for row, hash := range hashes {
		if nulls == nil || !nulls[row] {
			c.sketch.InsertHash(hash)
		} else {
			c.Nulls++
		}
	}
	if c.Type.Layout() == types.Bytes {
		for row, text := range vector.Values[string](values) {
			if nulls == nil || !nulls[row] {
				c.Bytes += int64(len(text))
			}
		}
	}
}

func (c *Column) sample(values *vector.Vector, rows []int) {
	at := c.Sample.Len()
	c.Sample.Resize(at + len(rows))
	for i, row := range rows {
		c.Sample.Set(at+i, clipped(values.Value(row)))
	}
}

func clipped(v types.Value) types.Value {
	if v.IsNull() || v.Type.Layout() != types.Bytes || len(types.As[string](v)) <= maxSampledBytes {
		return v
	}
	text := strings.Clone(types.As[string](v)[:maxSampledBytes])
	if v.Type != types.Blob {
		text = strings.ToValidUTF8(text, "")
	}
	return types.ValueOf(v.Type, text)
}
