package column

import (
	"context"
	"fmt"

	"chevron/internal/memory"
	"chevron/parquetstore/schema"
)

// Decoder makes segments, for one goroutine. They live until [Decoder.Release].
type Decoder struct {
	bases  *Bases
	window []uint32
	starts [2][]uint64 // masks over levels

	// kept holds segments, and scratch the pages of the leaf being decoded.
	kept, scratch *memory.Account
	// borrowed says that the last segment points into scratch.
	borrowed bool
	// isTransient says that the segment being decoded has a selection, and so will not be cloned.
	isTransient bool
	parsed      []parsedNode
}

// NewDecoder returns a decoder that draws on an account.
func NewDecoder(account *memory.Account, bases *Bases) *Decoder {
	return &Decoder{bases: bases, kept: account.OpenScratch("the scan")}
}

// Release frees every segment decoded so far.
func (d *Decoder) Release() {
	d.kept.Close()
	d.scratch, d.parsed = nil, nil
}

// Decode reads a node that is not inside a list. Only the wanted rows of
// the result may be gathered or tested; if wanted is nil, all may.
func (d *Decoder) Decode(
	ctx context.Context, stripe *Stripe, node *schema.Node, wanted *Selection,
) (segment Decoded, err error) {
	d.isTransient = wanted != nil
	if node.IsLeaf() {
		segment, _, err = d.decodeLeaf(ctx, stripe, node, wanted, false)
	} else {
		segment, _, err = d.nested(ctx, stripe, node, stripe.Rows())
	}
	if err != nil {
		return nil, stripe.File.Explain(fmt.Errorf("column %q: %w", node.Name, err))
	}
	return segment, nil
}

func (d *Decoder) decodeLeaf(
	ctx context.Context, stripe *Stripe, leaf *schema.Node, wanted *Selection, withLevels bool,
) (Decoded, *levels, error) {
	if err := ctx.Err(); err != nil {
		return nil, nil, err
	}
	// The pages of one leaf are freed for the next to use, while they are still in the processor's cache.
	if !d.borrowed {
		d.scratch.Close()
	}
	d.scratch = d.kept.Open("the scan")
	d.borrowed = false
	r := &chunkReader{
		ctx:     ctx,
		stripe:  stripe,
		leaf:    leaf,
		chunk:   &stripe.Group.Chunks[leaf.Leaf],
		wanted:  wanted,
		account: d.scratch,
	}
	if err := r.read(); err != nil {
		return nil, nil, err
	}
	segment, err := (&leafBuilder{chunkReader: r, Decoder: d}).build()
	if err != nil || !withLevels {
		return segment, nil, err
	}
	l, err := r.levels(d.kept)
	return segment, l, err
}
