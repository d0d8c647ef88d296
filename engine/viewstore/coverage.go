package viewstore

import (
	"context"
	"slices"

	"github.com/bits-and-blooms/bitset"

	"chevron/catalog"
	"chevron/fault"
	"chevron/internal/slice"
)

// segment is the view's rows for some boxes.
type segment struct {
	boxes                []box
	files                []file
	summarized, shuffled bool
}

// holding is what a manifest has that is valid for a subject, with boxes of the subject's parts.
type holding struct {
	segments []segment
	empty    []box
	// summary is nil unless all the segments that it was made of are there.
	summary []file
	// hasLoss says that the manifest has more.
	hasLoss bool
}

// holdingOf goes by identities alone, and looks at no file.
func holdingOf(m *manifest, subject *Subject) *holding {
	h := &holding{summary: m.Summary}
	places := placesOf(m, subject)
	losesSummary, isShuffled := false, !places.areInOrder()
	for _, listed := range m.Segments {
		s := segment{files: listed.Files, summarized: listed.Summarized, shuffled: listed.Shuffled || isShuffled}
		for _, b := range listed.Boxes {
			if found, isWhole := places.find(b); isWhole {
				s.boxes = append(s.boxes, found)
			}
		}
		if len(s.boxes) == len(listed.Boxes) {
			h.segments = append(h.segments, s)
		} else {
			h.hasLoss = true
			losesSummary = losesSummary || s.summarized
		}
	}
	if losesSummary || len(h.summary) == 0 {
		h.dropSummary()
	}
	sortSegments(h.segments, 0)
	for _, b := range m.Empty {
		found, isWhole := places.find(b)
		if found != nil {
			h.empty = append(h.empty, found)
		}
		h.hasLoss = h.hasLoss || !isWhole
	}
	return h
}

func (h *holding) dropSummary() {
	h.summary = nil
	for i := range h.segments {
		h.segments[i].summarized = false
	}
}

// places has, for each table of a manifest, where each of its parts is in the subject's snapshot, or -1.
type places struct {
	subject   *Subject
	positions [][]int
}

func placesOf(m *manifest, subject *Subject) places {
	p := places{subject: subject}
	for table, source := range subject.Sources {
		present := make(map[catalog.Identity]int, len(source.Identities))
		for position, identity := range source.Identities {
			present[identity] = position
		}
		delete(present, catalog.Identity{})
		var positions []int
		for identity := range slices.Chunk(m.Tables[table].Parts, identityBytes) {
			position, isPresent := present[catalog.Identity(identity)]
			if !isPresent {
				position = -1
			}
			positions = append(positions, position)
		}
		p.positions = append(p.positions, positions)
	}
	return p
}

// find returns what the snapshots have of a listed box, and whether that is all of it.
// It returns nil if they have nothing of it, or if a table that is not appendable differs in any way.
func (p places) find(listed listedBox) (found box, isWhole bool) {
	isWhole = true
	for table, source := range p.subject.Sources {
		parts, hasAll := bitset.New(uint(len(source.Identities))), true
		for ends := range slices.Chunk(listed[table], 2) {
			for _, position := range p.positions[table][ends[0]:ends[1]] {
				if position >= 0 {
					parts.Set(uint(position))
				} else {
					hasAll = false
				}
			}
		}
		isSame := hasAll && parts.All()
		if source.Appendable && parts.None() || !source.Appendable && !isSame {
			return nil, false
		}
		found = append(found, parts)
		isWhole = isWhole && hasAll
	}
	return found, isWhole
}

// boxesWithRows returns those of all segments.
func (h *holding) boxesWithRows() (boxes []box) {
	for _, s := range h.segments {
		boxes = append(boxes, s.boxes...)
	}
	return boxes
}

func (h *holding) boxes() []box { return append(h.boxesWithRows(), h.empty...) }

// filesToRead returns the fewest that have all the rows.
func (h *holding) filesToRead() []file {
	files := slices.Clone(h.summary)
	for _, s := range h.segments {
		if !s.summarized {
			files = append(files, s.files...)
		}
	}
	return files
}

// dropDamaged gives up what has a missing or damaged file. Unless all are wanted, it checks only the files to read.
func (h *holding) dropDamaged(ctx context.Context, folder *rowFolder, wantsAll bool) (isDamaged bool, _ error) {
	isSound, err := folder.areSound(ctx, h.summary)
	if err != nil {
		return false, err
	}
	if !isSound {
		isDamaged = true
		h.dropSummary()
	}
	var kept []segment
	losesSummary := false
	for _, s := range h.segments {
		isSound = true
		if wantsAll || !s.summarized {
			if isSound, err = folder.areSound(ctx, s.files); err != nil {
				return false, err
			}
		}
		if isSound {
			kept = append(kept, s)
		} else {
			isDamaged = true
			losesSummary = losesSummary || s.summarized
		}
	}
	h.segments = kept
	if losesSummary {
		h.dropSummary()
	}
	h.hasLoss = h.hasLoss || isDamaged
	return isDamaged, nil
}

// Coverage is how much of a subject the stored rows answer.
type Coverage struct {
	// Rows has the subject's columns. It is nil if nothing that is stored is valid.
	Rows catalog.Table
	// Remainder is the disjoint boxes that Rows leaves out.
	Remainder []Box
	// KeepsOrder says of a view of one table without groups that Rows, and then each box, follow the table's order.
	KeepsOrder bool
	// Behind is the share of the view's work that the remainder stands for, from 0 to 1.
	Behind float64
	// FilesBehind and RowsBehind count the parts of the tables that nothing valid was computed from, and their rows.
	FilesBehind, RowsBehind int64
	// IsDamaged says that a file of rows is missing or damaged, so that the remainder is larger.
	IsDamaged bool
}

// ErrOtherRows is the error for a subject with another fingerprint than that of the stored rows.
var ErrOtherRows = fault.New(fault.NotFound, "its rows were stored before its query or its column types changed")

// Cover checks the stored rows against a subject. Their table gets the subject's name.
// The view is nil if nothing is stored.
func (v *View) Cover(ctx context.Context, subject *Subject) (*Coverage, error) {
	if v == nil {
		return new(holding).coverage(subject)
	}
	if !v.Has(subject.Fingerprint) || len(v.Tables) != len(subject.Sources) {
		return nil, ErrOtherRows
	}
	m, err := v.manifest(ctx)
	if err != nil {
		return nil, err
	}
	h := holdingOf(m, subject)
	folder := v.folder(m, subject.Columns)
	isDamaged, err := h.dropDamaged(ctx, folder, false)
	if err != nil {
		return nil, err
	}
	c, err := h.coverage(subject)
	if err != nil {
		return nil, err
	}
	c.IsDamaged = isDamaged
	if len(h.boxes()) > 0 {
		c.Rows, err = folder.open(ctx, subject.Name, h.filesToRead())
	}
	return c, err
}

func (h *holding) coverage(subject *Subject) (*Coverage, error) {
	boxes := h.boxes()
	d := divide(subject.whole(), boxes, subject.cutOrder())
	if d.overlaps {
		return nil, damaged("its manifest lists some rows twice")
	}
	c := &Coverage{Remainder: slice.Map(d.outside, box.exported), Behind: subject.shareOf(d.outside...)}
	c.KeepsOrder = len(subject.Sources) == 1 && !subject.Aggregates && followInOrder(0, h.segments, d.outside...)
	if len(d.outside) == 0 {
		return c, nil
	}
	for table, source := range subject.Sources {
		for part := range subject.partsOutside(table, boxes).EachSet() {
			c.FilesBehind++
			c.RowsBehind += source.Table.Facts().Parts[part].Rows
		}
	}
	return c, nil
}
