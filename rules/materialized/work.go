package materialized

import (
	"chevron/catalog"
	"chevron/costing"
	"chevron/function"
	"chevron/logical"
)

// work is a rough cost of a bound plan, in nanoseconds on one core. Package costing cannot give that: the filters and
// the joins are not yet in their places. So this ignores filters, which a plan and its replacement share, and takes
// each join to be on a foreign key. It needs no statistics, and so reads nothing.
type work struct {
	time, rows float64
	// share is the part of its rows that the plan has, of those that it would have over whole tables.
	share float64
}

// These are the time for each row of the smaller input of a join, for each row that a join makes or an aggregate takes
// in, and for each row that is sorted, which takes some twenty halvings.
const buildTime, lookUpTime, sortTime = 6, 4, 20 * costing.SortCost

// rowsPerGroup is a guess that leaves the work above an aggregate small beside that below it.
const rowsPerGroup = 10

func rowsOf(table catalog.Table) float64 { return max(float64(table.Facts().Rows), 1) }

// workOf returns the time of a plan. wholes has the table of which each box's table is a part.
func (s *source) workOf(n logical.Node, wholes map[catalog.Table]catalog.Table) float64 {
	return (&weigher{s, wholes, map[logical.SharedID]work{}}).weigh(n).time
}

type weigher struct {
	*source
	wholes map[catalog.Table]catalog.Table
	known  map[logical.SharedID]work
}

func (s *weigher) weigh(n logical.Node) work {
	s.AbortIfCanceled()
	switch n := n.(type) {
	case *logical.Barrier:
		return work{time: n.Size * lookUpTime, rows: n.Size, share: 1}
	case *logical.With:
		s.known[n.ID] = s.weigh(n.Definition)
		return s.weigh(n.Body)
	case *logical.Ref:
		// Each reader is charged with all of a shared subplan, which goes once a view has replaced them all.
		if _, found := s.known[n.ID]; !found && s.shared[n.ID] != nil {
			s.known[n.ID] = s.weigh(s.shared[n.ID])
		}
		return work{time: s.known[n.ID].time, rows: s.known[n.ID].rows, share: 1}
	}
	w := work{share: 1}
	var inputs []work
	for _, input := range n.Inputs() {
		below := s.weigh(input)
		inputs = append(inputs, below)
		w = work{time: w.time + below.time, rows: w.rows + below.rows, share: below.share}
	}
	switch n := n.(type) {
	case *logical.Scan:
		// Most of the cost of a column is that of the rows that reach the operators above.
		w.rows = rowsOf(n.Table)
		w.time = w.rows * costing.RuntimeFilterCost
		if whole := s.wholes[n.Table]; whole != nil {
			w.share = w.rows / rowsOf(whole)
		}
	case *logical.Values:
		w.rows = float64(len(n.Rows))
	case *logical.Join:
		left, right := inputs[0], inputs[1]
		w.share = left.share * right.share
		w.rows = max(left.rows/left.share, right.rows/right.share) * w.share
		w.time += min(left.rows, right.rows)*buildTime + w.rows*lookUpTime
	case *logical.Sort, *logical.Window:
		w.time += w.rows * sortTime
	case *logical.Unnest, *logical.Recursive:
		w.time += w.rows * lookUpTime
	}
	w.time += w.rows * rowTime(n)
	eachSubquery(n, func(subquery *logical.Subquery) {
		w.time += s.weigh(subquery.Plan).time + w.rows*lookUpTime
	})
	switch n := n.(type) {
	case *logical.Aggregate:
		w = work{time: w.time + w.rows*lookUpTime, rows: max(w.rows/rowsPerGroup, 1), share: 1}
	case *logical.Limit:
		if n.Count != logical.Unlimited {
			w.rows = min(w.rows, float64(n.Count))
		}
	}
	return w
}

// rowTime returns the time that the expressions of a node take for a row.
func rowTime(n logical.Node) (time float64) {
	for _, e := range logical.ExprsOf(n) {
		logical.Contains(e, func(e logical.Expr) bool {
			switch e := e.(type) {
			case *logical.Compare, *logical.In, *logical.IsNull:
				time += costing.ScanFilterCost
			case *logical.Call:
				time += costing.OperatorCost
				if e.Fn.Traits.Has(function.Costly) {
					time += costing.TextCost
				}
			}
			return false
		})
	}
	return time
}
