package window

import (
	"slices"

	"chevron/internal/memory"
	"chevron/logical"
	"chevron/physical/exec"
	"chevron/vector"
)

// eligible numbers the rows that a function may take its value from: all of them, or those that are not NULL.
type eligible struct {
	// rows lists them, and before has for each row how many come earlier. Both are nil for all rows.
	rows, before []uint32
}

func (e *eligible) countBefore(row int) int {
	if e.before == nil {
		return row
	}
	return int(e.before[row])
}

// nth returns the nth eligible row of a span from 1, or from -1 at its end, and false if there are too few.
func (e *eligible) nth(within span, n int) (int, bool) {
	first, past := e.countBefore(within.from), e.countBefore(within.to)
	at := first + n - 1
	if n < 0 {
		at = past + n
	}
	if at < first || at >= past {
		return 0, false
	}
	if e.before != nil {
		at = int(e.rows[at])
	}
	return at, true
}

func (s *sheet) eligibleFor(call *Call) (e eligible, err error) {
	nulls := s.store(call.Args[0]).Nulls()
	if !call.IgnoreNulls || nulls == nil {
		return e, nil
	}
	if e.rows, err = memory.Alloc[uint32](s.account, s.Rows); err != nil {
		return e, err
	}
	if e.before, err = memory.Alloc[uint32](s.account, s.Rows+1); err != nil {
		return e, err
	}
	e.before[0] = 0
	for row, null := range nulls {
		e.rows[e.before[row]] = uint32(row)
		e.before[row+1] = e.before[row] + uint32(vector.Bit(!null))
	}
	return e, nil
}

// picker is one worker's computer of a function that takes its value from another row.
type picker struct {
	*framer
	eligible
	// reordered is nil unless the call has an order of its own.
	reordered *reordering
	// sources has the row to take each value from, unless there is none and it is absent.
	sources, lacking []uint32
	absent           []bool
	pieces, defaults *vector.Vector
}

func (s *sheet) prepareValue(call *Call) (func() computer, error) {
	e, err := s.eligibleFor(call)
	if err != nil {
		return nil, err
	}
	reordered, err := s.reorder(call)
	newFramer := s.framers(call)
	return func() computer {
		return (&picker{framer: newFramer(), eligible: e, reordered: reordered, pieces: vector.New(call.Type), defaults: vector.New(call.Type)}).compute
	}, err
}

func (p *picker) compute(_ *exec.Worker, from, to int, out *vector.Vector) error {
	shifts := p.call.Kind == logical.Lag || p.call.Kind == logical.Lead
	if !shifts || p.reordered != nil {
		if err := p.frames(from, to); err != nil {
			return err
		}
	}
	var arguments []int64
	var nulls []bool
	if len(p.call.Args) > 1 {
		arguments, nulls = p.integers(p.call.Args[1])
	}
	sources, absent := vector.Sized(&p.sources, to-from), vector.Sized(&p.absent, to-from)
	for i := range sources {
		n := 1
		if arguments != nil {
			n = int(min(max(arguments[from+i], -int64(p.Rows)-1), int64(p.Rows)+1))
		}
		var source int
		var found bool
		switch {
		case p.reordered != nil:
			source, found = p.reordered.pick(p.call.Kind, p.spansOf(i), from+i, n)
		case shifts:
			source, found = p.shifted(from+i, n)
		default:
			source, found = p.inFrame(i, n)
		}
		sources[i], absent[i] = uint32(source), !found
	}
	p.store(p.call.Args[0]).Gather(out, sources)
	if len(p.call.Args) > 2 {
		p.fillDefaults(from, out)
	} else if slices.Contains(absent, true) {
		out.Mask(absent)
	}
	if nulls != nil {
		out.Mask(nulls[from:to])
	}
	return nil
}

func (p *picker) shifted(row, n int) (int, bool) {
	if p.call.Kind == logical.Lag {
		n = -n
	}
	switch start, end := p.partitions.around(row); {
	case n < 0:
		return p.nth(span{start, row}, n)
	case n > 0:
		return p.nth(span{row + 1, end}, n)
	}
	return row, true
}

func (p *picker) inFrame(i, n int) (int, bool) {
	pieces := p.framer.pieces
	if p.call.Kind == logical.LastValue {
		for _, piece := range slices.Backward(pieces) {
			if row, ok := p.nth(piece[i], -1); ok {
				return row, true
			}
		}
		return 0, false
	}
	for k := 0; k < len(pieces) && n > 0; k++ {
		if row, ok := p.nth(pieces[k][i], n); ok {
			return row, true
		}
		n -= p.countBefore(pieces[k][i].to) - p.countBefore(pieces[k][i].from)
	}
	return 0, false
}

// fillDefaults puts the third argument where there was no row to take a value from.
func (p *picker) fillDefaults(from int, out *vector.Vector) {
	lacking := vector.Where(&p.lacking, p.absent, true)
	if len(lacking) == 0 {
		return
	}
	rows := out.Len()
	p.store(p.call.Args[2]).Slice(p.defaults, from, from+rows)
	p.pieces.Reset(0)
	p.pieces.AppendRange(out, 0, rows)
	p.pieces.Append(p.defaults, lacking)
	copy(p.sources, vector.Sequence(rows))
	for i, row := range lacking {
		p.sources[row] = uint32(rows + i)
	}
	out.Gather(p.pieces, p.sources)
}
