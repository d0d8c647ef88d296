package join

import (
	"fmt"
	"slices"
	"testing"

	"chevron/eval"
	"chevron/logical"
	"chevron/physical/exec"
	"chevron/physical/exectest"
	"chevron/types"
	"chevron/vector"
	"chevron/vector/vectortest"
)

// trial is a random join. Both sides have the keys, then a column for each inequality, then one that is only carried.
type trial struct {
	*Join
	inequalities []logical.CompareOp
	probe, build [][]types.Value
}

var kinds = []struct {
	probe, build Keep
	pairs        bool
}{
	{KeepNone, KeepNone, true}, {KeepUnmatched, KeepNone, true},
	{KeepNone, KeepUnmatched, true}, {KeepUnmatched, KeepUnmatched, true},
	{KeepMatched, KeepNone, false}, {KeepUnmatched, KeepNone, false}, {KeepMarked, KeepNone, false},
	{KeepNone, KeepMatched, false}, {KeepNone, KeepUnmatched, false}, {KeepNone, KeepMarked, false},
}

var orderings = []logical.CompareOp{logical.Less, logical.LessEqual, logical.Greater, logical.GreaterEqual}

func newTrial(g *vectortest.Generator) *trial {
	kind := kinds[g.IntN(len(kinds))]
	t := &trial{Join: &Join{Pairs: kind.pairs}}
	var columns []types.Type
	for key := range g.IntN(3) {
		columns, t.NullsMatch = append(columns, g.Columns(1)...), append(t.NullsMatch, g.IntN(3) == 0)
		t.Probe.Keys, t.Build.Keys = append(t.Probe.Keys, key), append(t.Build.Keys, key)
	}
	for range g.IntN(3) {
		columns = append(columns, g.Columns(1)...)
		t.inequalities = append(t.inequalities, orderings[g.IntN(len(orderings))])
	}
	columns = append(columns, g.Columns(1)...)
	t.Probe.Keep, t.Build.Keep = kind.probe, kind.build
	// Spread keys leave the array for the bitmap, and that for the hash table.
	stride := []int64{1, 1 << 12, 1 << 40}[g.IntN(3)]
	t.probe = t.Probe.fill(g, columns, stride, kind.pairs)
	t.build = t.Build.fill(vectortest.New(g.Uint64()), columns, stride, kind.pairs)
	if t.inequalities != nil {
		t.addInequalities(g)
	}
	return t
}

func (s *Side) fill(g *vectortest.Generator, columns []types.Type, stride int64, pairs bool) [][]types.Value {
	input := exectest.Random(g, columns, g.IntN(8), 40)
	for _, batch := range input {
		if first := batch.Columns[0]; columns[0] == types.BigInt && stride > 1 {
			spread := first.Clone()
			values := vector.Values[int64](spread)
			for i := range values {
				values[i] *= stride
			}
			spread.TightenBounds()
			batch.Columns[0] = spread
		}
	}
	s.Input, s.Columns = input, columns
	for column := 0; column < len(columns) && (pairs || s.Keep != KeepNone); column++ {
		s.Output = append(s.Output, column)
	}
	return input.Rows()
}

func (t *trial) addInequalities(g *vectortest.Generator) {
	var conjuncts []logical.Expr
	var probeIDs, buildIDs []logical.ColumnID
	t.Residual, t.Band = &Condition{}, &Band{Descending: g.IntN(2) == 0}
	for i, op := range t.inequalities {
		column := len(t.NullsMatch) + i
		left := &logical.ColumnRef{ID: logical.ColumnID(2*i + 1), T: t.Probe.Columns[column]}
		right := &logical.ColumnRef{ID: logical.ColumnID(2*i + 2), T: t.Probe.Columns[column]}
		conjuncts = append(conjuncts, &logical.Compare{Op: op, Left: left, Right: right})
		probeIDs = append(probeIDs, left.ID)
		buildIDs = append(buildIDs, right.ID)
		t.Residual.Probe, t.Residual.Build = append(t.Residual.Probe, column), append(t.Residual.Build, column)
		t.Band.Limits = append(t.Band.Limits, Limit{
			Probe: column, Build: column,
			AtLeast: op == logical.Less || op == logical.LessEqual, Strict: op == logical.Less || op == logical.Greater,
		})
	}
	t.Residual.Filter = eval.CompileFilter(conjuncts, slices.Concat(probeIDs, buildIDs))
	if g.IntN(4) == 0 {
		t.Band = nil
	}
}

func (t *trial) matches(probe, build []types.Value) bool {
	for key, nullsMatch := range t.NullsMatch {
		if probe[key].Compare(build[key]) != 0 || probe[key].IsNull() && !nullsMatch {
			return false
		}
	}
	for i, op := range t.inequalities {
		x, y := probe[len(t.NullsMatch)+i], build[len(t.NullsMatch)+i]
		order := x.Compare(y)
		holds := order < 0 && (op == logical.Less || op == logical.LessEqual) ||
			order > 0 && (op == logical.Greater || op == logical.GreaterEqual) ||
			order == 0 && (op == logical.LessEqual || op == logical.GreaterEqual)
		if !holds || x.IsNull() || y.IsNull() {
			return false
		}
	}
	return true
}

// nestedLoops returns the rows that the join should.
func (t *trial) nestedLoops() (rows [][]types.Value) {
	probeMatched, buildMatched := make([]bool, len(t.probe)), make([]bool, len(t.build))
	for p, probe := range t.probe {
		for b, build := range t.build {
			if t.matches(probe, build) {
				probeMatched[p], buildMatched[b] = true, true
				if t.Pairs {
					rows = append(rows, slices.Concat(probe, build))
				}
			}
		}
	}
	var padding []types.Value
	for i := 0; t.Pairs && i < len(t.Probe.Columns); i++ {
		padding = append(padding, types.NullOf(t.Probe.Columns[i]))
	}
	keep := func(k Keep, matched bool, row []types.Value) {
		if k == KeepMarked {
			rows = append(rows, append(row, types.BoolOf(matched)))
		} else if k != KeepNone && matched == (k == KeepMatched) {
			rows = append(rows, row)
		}
	}
	for p, probe := range t.probe {
		keep(t.Probe.Keep, probeMatched[p], slices.Concat(probe, padding))
	}
	for b, build := range t.build {
		keep(t.Build.Keep, buildMatched[b], slices.Concat(padding, build))
	}
	return rows
}

func TestJoinsAgreeWithNestedLoops(t *testing.T) {
	for seed := range uint64(1000) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			g := vectortest.New(seed)
			trial := newTrial(g)
			options := exec.Options{BatchSize: 40, OperatorMemory: []int64{0, 0, 6000}[g.IntN(3)]}
			exectest.SameRows(t, exectest.Run(t, trial.Join, exectest.Vary(g, options)), trial.nestedLoops())
		})
	}
}

// A runtime filter may pass too much, but never a row that has a match.
func TestRuntimeFiltersPassAllMatches(t *testing.T) {
	for seed := range uint64(300) {
		g := vectortest.New(seed)
		trial := newTrial(g)
		nullsMatch := slices.Contains(trial.NullsMatch, true)
		if len(trial.NullsMatch) == 0 || nullsMatch || trial.Probe.Keep.includesUnmatched() {
			continue
		}
		trial.Summaries = []Summary{{RuntimeFilter: logical.RuntimeFilter{ID: 1, Op: logical.Equal},
			Columns: trial.Build.Keys}}
		trial.Probe.Input = filtered{trial.Probe.Input, trial.Probe.Keys}
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			options := exectest.Vary(g, exec.Options{BatchSize: 40})
			exectest.SameRows(t, exectest.Run(t, trial.Join, options), trial.nestedLoops())
		})
	}
}

// filtered applies runtime filter 1 to some columns of its input, as a scan does.
type filtered struct {
	input   exec.Operator
	columns []int
}

func (f filtered) Run(q *exec.Query, out exec.Sink) error {
	return f.input.Run(q, func(w *exec.Worker, batch *vector.Batch) error {
		var keys vector.Batch
		keys.Project(batch, f.columns)
		rows, err := q.Filters[1].New()(&keys)
		if err != nil || len(rows) == 0 {
			return err
		}
		passed := batch.Clone()
		passed.Gather(batch, rows)
		return out(w, passed)
	})
}
