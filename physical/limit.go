package physical

import (
	"errors"
	"math"

	"chevron/logical"
	"chevron/physical/exec"
	"chevron/types"
	"chevron/vector"
)

func (l *lowerer) limit(n *logical.Limit, needed logical.ColSet) stream {
	columns, count := needed.List(), n.Count
	if count == logical.Unlimited {
		count = math.MaxInt64
	}
	input := l.feed(n.Input, &shape{exprs: l.refs(columns)})
	return l.profiled(n, "limit", &limit{input.operator, l.typesOf(columns), n.Offset, count}, columns, input)
}

// limit counts rows in order: a worker that has found some waits for its turn.
type limit struct {
	input         exec.Operator
	types         []types.Type
	offset, count int64
}

func (l *limit) Run(q *exec.Query, out exec.Sink) error {
	if l.count == 0 {
		return nil
	}
	skip, wanted, part, enough := l.offset, l.count, vector.NewBatch(l.types), new(exec.Enough)
	err := l.input.Run(q, func(w *exec.Worker, batch *vector.Batch) error {
		if err := w.AwaitTurn(); err != nil {
			return err
		}
		from := min(skip, int64(batch.Rows))
		taken := min(wanted, int64(batch.Rows)-from)
		if skip, wanted = skip-from, wanted-taken; taken == 0 {
			return nil
		}
		part.Slice(batch, int(from), int(from+taken))
		if err := out(w, part); err != nil || wanted > 0 {
			return err
		}
		return enough
	})
	if errors.Is(err, enough) {
		return nil
	}
	return err
}
