package viewstore

import (
	"context"
	"crypto/rand"
	"io/fs"
	"math"
	"slices"
	"time"

	"github.com/bits-and-blooms/bitset"

	"chevron/catalog"
	"chevron/internal/memory"
	"chevron/internal/slice"
	"chevron/internal/threshold"
	"chevron/objectstore"
	"chevron/vector"
)

const (
	// firstSegments is how many segments a whole view is cut into, if its driver has as many parts. A change to one
	// part then has a sixteenth computed again. Each segment is a query, which builds the tables of its joins anew.
	firstSegments = 16
	// Past maxSegments, the smallest mergedSegments neighbours become one. So a row is rewritten only a few times.
	maxSegments, mergedSegments = 32, 8
	// A summary must be able to save summaryRows, which a query merges in about the time that it takes to start, and
	// summaryFactor times its own rows. So queries read at most three times what they must, and most refreshes
	// write only what is new.
	summaryRows, summaryFactor = 4096, 2
	// progressInterval is the most work that a kill loses, besides that of one segment.
	progressInterval = 30 * time.Second
)

// Sink takes rows of a view's columns, in their [StoredType], from all workers at once.
type Sink = func(catalog.Worker, *vector.Batch) error

// Job is what a refresh needs besides its subject.
type Job struct {
	// Compute gives the view's rows for a box, and Merge gives those of a table of stored rows, merged.
	Compute func(ctx context.Context, b Box, sink Sink) error
	Merge   func(ctx context.Context, rows catalog.Table, sink Sink) error
	// IsAtomic has nothing published before the end, for a definition that other servers do not have yet.
	IsAtomic   bool
	Account    *memory.Account
	Thresholds threshold.Scale
}

// refresh is one run of [Store.Refresh].
type refresh struct {
	*Store
	Job
	*holding
	subject  *Subject
	writable objectstore.Writable
	folder   *rowFolder
	// last is the manifest that this one follows, or nil.
	last       *View
	futileRows int64
	// written has the files that no published manifest lists yet.
	written []objectstore.Info
	// protected is the local folder of the rows, once it has the right readers.
	protected fs.FileInfo
}

// startRefresh finds what is valid. It checks every file, since a segment may come to be read in place of the summary.
func (s *Store) startRefresh(ctx context.Context, subject *Subject) (_ *refresh, err error) {
	r := &refresh{Store: s, subject: subject, holding: &holding{hasLoss: true}}
	if r.last, err = s.current(ctx, subject.Name); err != nil {
		return nil, err
	}
	r.folder = s.newRowFolder(rowsFolder+"/"+rand.Text(), subject.Columns)
	if r.last == nil || r.last.fingerprint == "" {
		return r, nil
	}
	m, err := r.last.manifest(ctx)
	if err != nil {
		return nil, err
	}
	r.folder = s.newRowFolder(m.folder(), subject.Columns)
	r.folder.doubts = r.last.doubts.Load()
	if err := r.folder.list(ctx); err != nil {
		return nil, err
	}
	if !r.last.Has(subject.Fingerprint) || len(m.Tables) != len(subject.Sources) {
		return r, nil
	}
	if h := holdingOf(m, subject); !divide(subject.whole(), h.boxes(), subject.cutOrder()).overlaps {
		r.holding, r.futileRows = h, m.FutileRows
	}
	_, err = r.dropDamaged(ctx, r.folder, true)
	return r, err
}

// remainder returns what is left to be stored. Parts without an identity cannot be.
func (r *refresh) remainder() []box {
	whole := r.subject.whole()
	for table, source := range r.subject.Sources {
		for position, identity := range source.Identities {
			if identity.IsKnown() {
				continue
			}
			if !source.Appendable {
				return nil
			}
			whole[table].Clear(uint(position))
		}
	}
	return divide(whole, r.boxes(), r.subject.cutOrder()).outside
}

// NeedsRefresh reports whether [Store.Refresh] would change anything.
func (s *Store) NeedsRefresh(ctx context.Context, subject *Subject) (bool, error) {
	r, err := s.startRefresh(ctx, subject)
	return err == nil && (r.hasLoss || len(r.remainder()) > 0), err
}

// Refresh stores the remainder of a subject, drops what is no longer valid, and returns how many rows it has computed.
// Several servers may refresh a view at once. The last to finish then has its way.
func (s *Store) Refresh(ctx context.Context, subject *Subject, job Job) (rows int64, _ error) {
	r, err := s.startRefresh(ctx, subject)
	if err != nil {
		return 0, err
	}
	r.Job = job
	if r.writable, err = s.asWritable(); err != nil {
		return 0, err
	}
	remainder := r.remainder()
	if len(remainder) == 0 && !r.hasLoss {
		return 0, nil
	}
	defer r.discardWritten(ctx)
	published := time.Now()
	for _, b := range r.cut(remainder) {
		files, err := r.write(ctx, func(sink Sink) error { return job.Compute(ctx, b.exported(), sink) })
		if err != nil {
			return 0, err
		}
		r.add(b, files)
		rows += rowsIn(files)
		if !job.IsAtomic && time.Since(published) > progressInterval {
			if err := r.publish(ctx); err != nil {
				return 0, err
			}
			published = time.Now()
		}
	}
	if err := r.summarize(ctx); err != nil {
		return 0, err
	}
	if err := r.coalesce(ctx); err != nil {
		return 0, err
	}
	return rows, r.publish(ctx)
}

func (r *refresh) add(b box, files []file) {
	if len(files) > 0 {
		r.segments = append(r.segments, segment{boxes: []box{b}, files: files})
	} else {
		r.empty = r.simplified(append(r.empty, b))
	}
}

// simplified returns the fewest boxes that it finds for the same combinations of parts.
func (r *refresh) simplified(boxes []box) []box {
	return divide(r.subject.whole(), boxes, r.subject.cutOrder()).inside
}

// cut returns the boxes of new segments. It cuts along the driver, into runs of neighbouring parts.
func (r *refresh) cut(remainder []box) (pieces []box) {
	tables := r.subject.cutOrder()
	if len(tables) == 0 {
		return remainder
	}
	driver := tables[0]
	source := &r.subject.Sources[driver]
	for _, b := range remainder {
		count := max(1, math.Round(firstSegments*r.subject.shareOf(b)))
		pieceWeight := source.weightOfAll(b[driver]) / count
		before, last := 0.0, -1
		for part := range b[driver].EachSet() {
			// A part goes to the piece that its middle is in.
			if piece := int((before + source.weightOf(part)/2) / pieceWeight); piece != last {
				pieces = append(pieces, b.with(driver, bitset.New(b[driver].Len())))
				last = piece
			}
			pieces[len(pieces)-1][driver].Set(part)
			before += source.weightOf(part)
		}
	}
	return pieces
}

// merge writes the rows of some files again, merged.
func (r *refresh) merge(ctx context.Context, files []file) ([]file, error) {
	// Under the view's own name, these would take the place of its statistics.
	name := catalog.Name{Schema: r.subject.Name.Schema, Table: r.subject.Name.Table + " (segments)"}
	rows, err := r.folder.open(ctx, name, files)
	if err != nil {
		return nil, err
	}
	return r.write(ctx, func(sink Sink) error { return r.Merge(ctx, rows, sink) })
}

// summarize merges all rows, once that may leave far fewer. Where each segment has most of the groups,
// a query then reads a fraction of the rows. The segments stay, so that a changed part voids only its own.
func (r *refresh) summarize(ctx context.Context) error {
	files := r.filesToRead()
	// No merge leaves fewer rows than the summary has, or any one segment.
	all, least := rowsIn(files), rowsIn(r.summary)
	for _, s := range r.segments {
		least = max(least, rowsIn(s.files))
	}
	mostSaved := all - least
	worthSaving := max(int64(r.Thresholds.Of(summaryRows)), int64(r.Thresholds.Of(summaryFactor))*least)
	if !r.subject.Aggregates || mostSaved < worthSaving || all < 2*r.futileRows {
		return nil
	}
	merged, err := r.merge(ctx, files)
	if err != nil {
		return err
	}
	if saved := all - rowsIn(merged); saved < mostSaved/4 {
		r.futileRows = all
		return nil
	}
	r.summary, r.futileRows = merged, 0
	for i := range r.segments {
		r.segments[i].summarized = true
	}
	return nil
}

// coalesce keeps the segments few. It merges only those that are alike in being in the summary or not.
func (r *refresh) coalesce(ctx context.Context) error {
	most, count := max(2, r.Thresholds.Of(maxSegments)), max(2, r.Thresholds.Of(mergedSegments))
	for len(r.segments) > most {
		inside := slice.Filter(r.segments, func(s segment) bool { return s.summarized })
		outside := slice.Filter(r.segments, func(s segment) bool { return !s.summarized })
		// The newer ones are smaller, and so go first if there are enough of them.
		chosen, others := outside, inside
		if len(outside) < count {
			chosen, others = inside, outside
		}
		sortSegments(chosen, r.subject.cutOrder()[0])
		from := r.smallestRun(chosen, count)
		merged, err := r.mergeSegments(ctx, chosen[from:from+count])
		if err != nil {
			return err
		}
		r.segments = slices.Concat(others, chosen[:from], []segment{merged}, chosen[from+count:])
	}
	return nil
}

// smallestRun returns where the run of so many segments starts that stands for the least of the view.
func (r *refresh) smallestRun(segments []segment, count int) int {
	shares := slice.Map(segments, func(s segment) float64 { return r.subject.shareOf(s.boxes...) })
	runs := make([]float64, len(segments)-count+1)
	for from := range runs {
		for _, share := range shares[from : from+count] {
			runs[from] += share
		}
	}
	return slices.Index(runs, slices.Min(runs))
}

// mergeSegments returns one segment for several. It also takes over the empty boxes of its parts of the driver. Two
// tables that grow together leave a staircase of those, which would otherwise gain a step with each refresh.
func (r *refresh) mergeSegments(ctx context.Context, segments []segment) (merged segment, err error) {
	for _, s := range segments {
		merged.boxes = append(merged.boxes, s.boxes...)
		merged.files = append(merged.files, s.files...)
	}
	merged.summarized = segments[0].summarized
	merged.shuffled = !followInOrder(0, segments)
	if merged.files, err = r.merge(ctx, merged.files); err != nil {
		return merged, err
	}
	driver := r.subject.cutOrder()[0]
	others := r.subject.partsOutside(driver, merged.boxes)
	var empty []box
	for _, b := range r.empty {
		merged.boxes = append(merged.boxes, b.with(driver, b[driver].Difference(others)))
		empty = append(empty, b.with(driver, b[driver].Intersection(others)))
	}
	merged.boxes, r.empty = r.simplified(merged.boxes), r.simplified(empty)
	return merged, nil
}
