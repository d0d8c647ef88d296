package aggregate

import (
	"context"

	"chevron/function"
	"chevron/internal/memory"
	"chevron/internal/simd"
	"chevron/types"
	"chevron/vector"
)

// rowChoice says which of its rows a group keeps. The result is that row's first argument.
type rowChoice struct {
	// required lists the arguments in which a NULL rules a row out.
	required []int
	// wanted says whether the least or the greatest last argument is best. NULL is worst, and of equal
	// rows the earlier is kept.
	wanted direction
	// byPosition ranks rows by when they came instead.
	byPosition bool
}

func (c rowChoice) aggregate(traits function.AggregateTrait, params ...types.Type) *function.Aggregate {
	fn := &function.Aggregate{Params: params, Result: params[0], Traits: traits, State: params}
	fn.Best = &function.BestRows{Count: 1, Key: len(params) - 1, Descending: c.wanted == greatest, Required: c.required}
	if c.byPosition {
		fn.Best.Key = -1
	}
	if len(c.required) == 0 {
		// The kept row may be all NULL. One more column, which is NULL for a group without rows, tells the two apart.
		fn.State = append(params[:len(params):len(params)], types.Boolean)
	}
	fn.New = func(account *memory.Account) function.Accumulator {
		made := &bestRow{
			rowChoice: c,
			account:   account,
			params:    params,
			picked:    vector.NewBatch(params).ChargeTo(account),
			keptKeys:  vector.New(params[len(params)-1]),
		}
		made.keptKeys.ChargeTo(account)
		return made
	}
	return fn
}

// bestRow keeps, for each group, the row that a [rowChoice] prefers. A better row is appended to a table instead of
// overwriting the old one, since rows vary in size. The table is rewritten when most of its rows have been replaced.
//
// For arg_min(name, age), after ('Ann', 40) and ('Bo', 30) in group 0, and a later batch with ('Cy', 20) in group 0
// and ('Di', 50) in group 2:
//
//	table   0: (NULL, NULL)   1: ('Bo', 30)   2: ('Cy', 20)   3: ('Di', 50)
//	kept    2 0 3             group 1 has no row yet, and no group refers to row 1 any more
type bestRow struct {
	rowChoice
	account *memory.Account
	params  []types.Type
	table   *vector.Table // its row 0 is all NULL
	states  []groupRows
	// compactAt is the size of the table at which it is next rewritten.
	compactAt int64
	text      bestText

	// The rest are buffers, reused from batch to batch.
	present                    function.Present
	needed                     []*vector.Vector
	picked                     *vector.Batch
	keptKeys                   *vector.Vector
	batchGroups                []uint32
	betterRows, keptRowsBuffer []uint32
}

// groupRows is the state of a group.
type groupRows struct {
	kept      uint32 // the best row so far, in the table, or 0 if there is none
	candidate uint32 // 1 + the group's best row in the current batch, or 0 if there is none
}

func (c *bestRow) Grow(n int) error {
	if c.table == nil {
		c.table = vector.NewTable(c.params, c.account)
		for i, column := range c.picked.Columns {
			column.SetConstant(types.NullOf(c.params[i]), 1)
		}
		c.picked.Rows = 1
		if err := c.table.Append(c.picked); err != nil {
			return err
		}
	}
	return memory.Extend(c.account, &c.states, n)
}

func (c *bestRow) Clear() {
	if c.table != nil {
		c.table.Free()
	}
	c.table = nil
	c.states = c.states[:0]
	c.compactAt = 0
	c.text = bestText{}
}

func (c *bestRow) Update(groups []uint32, args []*vector.Vector) error {
	c.needed = c.needed[:0]
	for _, i := range c.required {
		c.needed = append(c.needed, args[i])
	}
	return c.keepBetter(c.present.Rows(groups, args, c.needed))
}

func (c *bestRow) Merge(groups []uint32, state []*vector.Vector) error {
	if len(c.required) > 0 {
		return c.Update(groups, state)
	}
	return c.keepBetter(c.present.Rows(groups, state[:len(c.params)], state[len(c.params):]))
}

// keepBetter finds each group's best row in the batch, and keeps it if it is better than the one kept so far.
func (c *bestRow) keepBetter(groups []uint32, args []*vector.Vector) error {
	if len(groups) == 0 {
		return nil
	}
	key, states := args[len(args)-1], c.states
	if len(states) == 1 && !c.byPosition && key.Type().Layout() == types.Bytes && flagsIfAny(key.Nulls()) == nil {
		row, ok := c.text.find(key, c.wanted)
		if !ok {
			return nil
		}
		c.picked.Slice(&vector.Batch{Columns: args}, int(row), int(row)+1)
		groups, args = groups[:1], c.picked.Columns
		key = args[len(args)-1]
	}
	return c.keepBest(groups, args, key)
}

func (c *bestRow) keepBest(groups []uint32, args []*vector.Vector, key *vector.Vector) error {
	states := c.states
	simd.Prefetch(states, groups)
	if key.Form() == vector.Dictionary && key.Type().Layout() == types.Bytes && !c.byPosition {
		simd.PrefetchTexts(vector.Values[string](key))
	}
	isBetter := c.betterThan(key, key)
	batchGroups := c.findCandidates(groups, key)
	if !c.byPosition {
		c.table.Columns[len(args)-1].Gather(c.keptKeys, c.keptRows(batchGroups))
		isBetter = c.betterThan(key, c.keptKeys)
	}
	c.betterRows = c.betterRows[:0]
	for i, group := range batchGroups {
		s := &states[group]
		if s.kept == 0 || isBetter(s.candidate-1, uint32(i)) {
			s.kept = uint32(c.table.Rows + len(c.betterRows))
			c.betterRows = append(c.betterRows, s.candidate-1)
		}
		s.candidate = 0
	}
	if err := c.table.AppendRows(&vector.Batch{Columns: args}, c.betterRows); err != nil {
		return err
	}
	return c.compact()
}

// findCandidates sets the candidate of each group that occurs in a batch, and returns those groups.
func (c *bestRow) findCandidates(groups []uint32, key *vector.Vector) []uint32 {
	batchGroups, states := c.batchGroups[:0], c.states
	for i, group := range groups {
		if s := &states[group]; s.candidate == 0 {
			s.candidate = uint32(i) + 1
			batchGroups = append(batchGroups, group)
		}
	}
	plain := !c.byPosition && flagsIfAny(key.Nulls()) == nil
	c.batchGroups = batchGroups
	switch {
	case len(batchGroups) == len(groups) || c.byPosition && c.wanted == least:
		// Each group has one row, or the first is wanted: the candidates stand.
	case plain && key.Type().Layout() == types.Int:
		improveCandidates(states, groups, vector.Values[int64](key), c.wanted)
	case plain && key.Type().Layout() == types.Bytes:
		improveCandidates(states, groups, vector.Values[string](key), c.wanted)
	default:
		isBetter := c.betterThan(key, key)
		for i, group := range groups {
			if s := &states[group]; isBetter(uint32(i), s.candidate-1) {
				s.candidate = uint32(i) + 1
			}
		}
	}
	return batchGroups
}

// improveCandidates makes each row the candidate of its group if its key is better than the candidate's.
func improveCandidates[T int64 | string](states []groupRows, groups []uint32, keys []T, wanted direction) {
	for i, key := range keys[:len(groups)] {
		s := &states[groups[i]]
		if wanted == least && key < keys[s.candidate-1] || wanted == greatest && key > keys[s.candidate-1] {
			s.candidate = uint32(i) + 1
		}
	}
}

// betterThan returns a test of whether row i of later is better than row j of earlier.
func (c *bestRow) betterThan(later, earlier *vector.Vector) func(i, j uint32) bool {
	if c.byPosition {
		return func(_, _ uint32) bool { return c.wanted == greatest }
	}
	compare := vector.Comparer(later, earlier, c.wanted == greatest, false)
	return func(i, j uint32) bool { return compare(i, j) < 0 }
}

func (c *bestRow) keptRows(groups []uint32) []uint32 {
	rows := vector.Sized(&c.keptRowsBuffer, len(groups))
	for i, group := range groups {
		rows[i] = c.states[group].kept
	}
	return rows
}

func (c *bestRow) keptRowsOfRange(from, to int) []uint32 {
	rows := vector.Sized(&c.keptRowsBuffer, to-from)
	for i, s := range c.states[from:to] {
		rows[i] = s.kept
	}
	return rows
}

// compact rewrites the table without the rows that have been replaced, once it has about tripled in size.
func (c *bestRow) compact() error {
	const slack = 1 << 16 // bytes; rewriting a smaller table would free too little to be worth the time
	if c.table.Bytes() < c.compactAt+slack {
		return nil
	}
	old := c.table
	defer old.Free()
	c.table = nil
	if err := c.Grow(0); err != nil {
		return err
	}
	for from := 0; from < len(c.states); from += vector.DefaultSize {
		states := c.states[from:min(from+vector.DefaultSize, len(c.states))]
		rows := c.keptRowsBuffer[:0]
		for i, s := range states {
			if s.kept != 0 {
				states[i].kept = uint32(c.table.Rows + len(rows))
				rows = append(rows, s.kept)
			}
		}
		c.keptRowsBuffer = rows
		old.Gather(c.picked, rows)
		if err := c.table.Append(c.picked); err != nil {
			return err
		}
	}
	c.compactAt = 3*c.table.Bytes() + int64(len(c.states))
	return nil
}

func (c *bestRow) Save(from, to int, state []*vector.Vector) error {
	rows := c.keptRowsOfRange(from, to)
	for i := range c.params {
		c.gather(i, state[i], rows)
	}
	if len(c.required) == 0 {
		held := state[len(c.params)]
		held.Reset(len(rows))
		clear(vector.Values[bool](held))
		for i, row := range rows {
			if row == 0 {
				held.SetNull(i)
			}
		}
	}
	return nil
}

func (c *bestRow) Finish(_ context.Context, from, to int, out *vector.Vector) error {
	c.gather(0, out, c.keptRowsOfRange(from, to))
	return nil
}

func (c *bestRow) gather(column int, out *vector.Vector, rows []uint32) {
	out.Reset(0)
	if len(rows) > 0 {
		c.table.Columns[column].Gather(out, rows)
	}
}
