package window

import (
	"cmp"

	"chevron/function"
	"chevron/internal/memory"
	"chevron/physical/exec"
	"chevron/vector"
)

// fanout is how many rows or nodes a node of the tree covers. A frame takes up to 2*(fanout-1) nodes of each
// level, and the tree has 1/(fanout-1) of a state for each row.
const fanout = 4

// tree is a segment tree of partial states: level k has one for each fanout^(k+1) rows.
// A frame is a few nodes of each level.
type tree []*vector.Table

// feeder adds rows and nodes to the groups of an accumulator, a batch at a time.
type feeder struct {
	accumulator function.Accumulator
	arguments   *vector.Table
	passes      []bool // nil without a FILTER
	// taken, if it is listed, stands in for passes: the rows that it leaves out then cost nothing.
	taken eligible
	nodes tree

	// level is that of the pending members: -1 for rows.
	level           int
	groups, members []uint32
	rows, states    *vector.Batch
	// batchRows is how many members are gathered at a time.
	batchRows int
}

func (s *sortedRows) newFeeder(call *Call, passes []bool, nodes tree) *feeder {
	f := newFeeder(s.account, s.Project(call.Args), call.Fn)
	f.passes, f.nodes = passes, nodes
	return f
}

func newFeeder(account *memory.Account, arguments *vector.Table, fn *function.Aggregate) *feeder {
	return &feeder{
		accumulator: fn.New(account), arguments: arguments,
		batchRows: vector.RowsPerGather(arguments.Columns, arguments.Rows),
		groups:    make([]uint32, 0, vector.DefaultSize), members: make([]uint32, 0, vector.DefaultSize),
		rows: arguments.NewBatch().ChargeTo(account), states: vector.NewBatch(fn.State).ChargeTo(account),
	}
}

// add puts the rows or nodes of a range into a group, after all that was added before.
func (f *feeder) add(w *exec.Worker, level, group int, members rowRange) error {
	if level != f.level {
		if err := f.flush(); err != nil {
			return err
		}
		f.level = level
	}
	if level < 0 {
		members = rowRange{f.taken.countBefore(members.from), f.taken.countBefore(members.to)}
	}
	for from := members.from; from < members.to; {
		at, to := len(f.members), min(members.to, from+f.batchRows-len(f.members))
		f.groups, f.members = f.groups[:at+to-from], f.members[:at+to-from]
		for ; from < to; from++ {
			f.groups[at], f.members[at] = uint32(group), uint32(from)
			at += vector.Bit(level >= 0 || f.passes == nil || f.passes[from])
		}
		f.groups, f.members = f.groups[:at], f.members[:at]
		if at == f.batchRows {
			if err := cmp.Or(f.flush(), w.Check()); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *feeder) flush() error {
	groups, members := f.groups, f.members
	f.groups, f.members = groups[:0], members[:0]
	if len(groups) == 0 {
		return nil
	}
	if f.level < 0 {
		if f.taken.before != nil {
			vector.Pick(members, f.taken.rows, members)
		}
		f.arguments.Gather(f.rows, members)
		return f.accumulator.Update(groups, f.rows.Columns)
	}
	f.nodes[f.level].Gather(f.states, members)
	return f.accumulator.Merge(groups, f.states.Columns)
}

func (f *feeder) restart(groups int) error {
	f.accumulator.Clear()
	return f.accumulator.Grow(groups)
}

// addRanges puts range i into group i, left to right: up the tree along its left end, then down along its right.
func (f *feeder) addRanges(w *exec.Worker, level int, ranges []rowRange, rests [][]rowRange) error {
	if level+1 == len(f.nodes) {
		for group, members := range ranges {
			if err := f.add(w, level, group, members); err != nil {
				return err
			}
		}
		return nil
	}
	above, remaining := vector.Sized(&rests[0], len(ranges)), false
	for group, members := range ranges {
		above[group] = rowRange{(members.from + fanout - 1) / fanout, members.to / fanout}
		if above[group].from >= above[group].to {
			above[group] = rowRange{}
		} else {
			members.to = above[group].from * fanout
			remaining = true
		}
		if err := f.add(w, level, group, members); err != nil {
			return err
		}
	}
	if !remaining {
		return nil
	}
	err := f.addRanges(w, level+1, above, rests[1:])
	for group := 0; group < len(ranges) && err == nil; group++ {
		if above[group].to > 0 {
			err = f.add(w, level, group, rowRange{above[group].to * fanout, ranges[group].to})
		}
	}
	return err
}

func (s *sortedRows) buildTree(call *Call, passes []bool) (nodes tree, err error) {
	for count := s.Rows / fanout; count > 0; count /= fanout {
		level, err := s.buildLevel(call, passes, nodes, count)
		if err != nil {
			return nil, err
		}
		nodes = append(nodes, level)
	}
	return nodes, nil
}

// buildLevel returns the count nodes above the given ones.
func (s *sortedRows) buildLevel(call *Call, passes []bool, below tree, count int) (*vector.Table, error) {
	level := vector.NewTable(call.Fn.State, s.account)
	feeders := exec.NewLocal(s.query, func() *feeder { return s.newFeeder(call, passes, below) })
	return level, s.query.Ranges(count, func(w *exec.Worker, from, to int) error {
		f := feeders.Of(w)
		err := f.restart(to - from)
		for node := from; node < to && err == nil; node++ {
			err = f.add(w, len(below)-1, node-from, rowRange{node * fanout, (node + 1) * fanout})
		}
		if err := cmp.Or(err, f.flush()); err != nil {
			return err
		}
		if err := f.accumulator.Save(0, to-from, f.states.Columns); err != nil {
			return err
		}
		f.states.Rows = to - from
		states := f.states.Clone()
		return w.InOrder(0, func() error { return level.Append(states) })
	})
}
