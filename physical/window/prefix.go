package window

import (
	"math"
	"slices"

	"chevron/function"
	"chevron/internal/memory"
	"chevron/physical/exec"
	"chevron/types"
	"chevron/vector"
)

// prefixSums has running totals over all rows, so that an exact sum or a count of any frame is a difference.
type prefixSums struct {
	// counts is nil if every row counts.
	sums, counts []int64
}

// preparePrefixSums returns nil unless the call is a sum that cannot overflow, a count, or made of those.
func (s *sheet) preparePrefixSums(call *Call, passes []bool) (func() computer, error) {
	parts := call.Fn.Parts
	if parts == nil {
		parts = []*function.Aggregate{call.Fn}
	}
	var values []int64
	for _, part := range parts {
		switch part.Role {
		case function.RoleCountRows, function.RoleCount:
		case function.RoleSum:
			all, bounds, ok := s.store(call.Args[0]).Int64s()
			if limit := math.MaxInt64 / int64(s.Rows); !ok || bounds.Max > limit || bounds.Min < -limit || part.Result.Layout() == types.Float {
				return nil, nil
			}
			values = all
		default:
			return nil, nil
		}
	}
	var nulls []bool
	if len(call.Args) > 0 {
		nulls = s.store(call.Args[0]).Nulls()
	}
	totals, err := s.newPrefixSums(values, nulls, passes)
	newFramer := s.framers(call)
	return func() computer { return totals.computer(newFramer(), parts) }, err
}

func (s *sheet) newPrefixSums(values []int64, nulls, passes []bool) (p *prefixSums, err error) {
	total := func(value func(row int) int64) (totals []int64) {
		if err == nil {
			totals, err = memory.AllocZeroed[int64](s.account, s.Rows+1)
		}
		for row := range len(totals) - 1 {
			totals[row+1] = totals[row]
			if (nulls == nil || !nulls[row]) && (passes == nil || passes[row]) {
				totals[row+1] += value(row)
			}
		}
		return totals
	}
	p = &prefixSums{}
	if values != nil {
		p.sums = total(func(row int) int64 { return values[row] })
	}
	if nulls != nil || passes != nil {
		p.counts = total(func(int) int64 { return 1 })
	}
	return p, err
}

func (p *prefixSums) computer(f *framer, parts []*function.Aggregate) computer {
	var counts []int64
	var empty []bool
	var combine function.Kernel
	results := make([]*vector.Vector, len(parts))
	for i, part := range parts {
		results[i] = vector.New(part.Result)
	}
	if f.call.Fn.Combine != nil {
		combine = f.call.Fn.Combine.New(&function.Site{Context: f.query.Context, Account: f.account})
	}
	return func(_ *exec.Worker, from, to int, out *vector.Vector) error {
		if err := f.frames(from, to); err != nil {
			return err
		}
		differences(p.counts, f.pieces, vector.Sized(&counts, to-from))
		for i, part := range parts {
			if result := results[i].ResetNarrow(to - from); part.Role == function.RoleSum {
				differences(p.sums, f.pieces, result)
			} else {
				copy(result, counts)
			}
		}
		if out.Reset(to - from); combine == nil {
			out.Alias(results[0])
		} else if err := combine(results, out); err != nil {
			return err
		}
		if f.call.Fn.Empty.IsNull() && slices.Contains(counts, 0) {
			for i, count := range counts {
				vector.Sized(&empty, len(counts))[i] = count == 0
			}
			out.Mask(empty)
		}
		return nil
	}
}

// differences sets each row's total over its frame. Without totals it counts rows.
func differences(totals []int64, pieces [][]span, results []int64) {
	clear(results)
	for _, piece := range pieces {
		for i, rows := range piece {
			if totals == nil {
				results[i] += int64(rows.to - rows.from)
			} else {
				results[i] += totals[rows.to] - totals[rows.from]
			}
		}
	}
}
