package physical

import (
	"errors"
	"log/slog"
	"slices"
	"sync"

	"chevron/catalog"
	"chevron/fault"
	"chevron/internal/memory"
	"chevron/logical"
	"chevron/physical/exec"
	"chevron/types"
	"chevron/vector"
)

func (l *lowerer) barrier(n *logical.Barrier, needed logical.ColSet) stream {
	columns := needed.List()
	input := l.feed(n.Input, &projectionList{exprs: l.refs(columns)})
	return l.profiled(n, "barrier", &barrier{input.operator, n.View, l.typesOf(columns)}, columns, input)
}

// barrier passes on its input's rows and nothing else.
//
// A dictionary, or the child of a list, may hold the values of rows that were dropped. A function above would be
// computed for those too, and could be written to take long or to exhaust memory for just one. So they are left behind.
type barrier struct {
	input exec.Operator
	view  catalog.Name
	types []types.Type
}

func (b *barrier) Run(q *exec.Query, out exec.Sink) error {
	account := q.Account.Open("a view")
	defer account.Close()
	copies := exec.NewChargedLocal(q, account, func(own *memory.Account) *vector.Batch {
		return vector.NewBatch(b.types).ChargeTo(own)
	})
	var mu sync.Mutex
	var fromAbove []error
	err := b.input.Run(q, func(w *exec.Worker, batch *vector.Batch) error {
		plain := copies.Of(w)
		plain.Rows = batch.Rows
		for i, column := range plain.Columns {
			if source := batch.Columns[i]; source.Form() == vector.Dictionary || source.Type().IsNested() {
				column.Reset(0)
				column.AppendRange(source, 0, batch.Rows)
			} else {
				column.Alias(source)
			}
		}
		err := out(w, plain)
		if err != nil {
			mu.Lock()
			defer mu.Unlock()
			fromAbove = append(fromAbove, err)
		}
		return err
	})
	if slices.ContainsFunc(fromAbove, func(above error) bool { return errors.Is(err, above) }) {
		return err
	}
	return b.withoutCause(err)
}

// withoutCause takes the message from an error, since that may quote a value or name a file.
func (b *barrier) withoutCause(err error) error {
	// The errors by which operators end each other early have no code.
	cause, hasCode := errors.AsType[*fault.Error](err)
	if !hasCode {
		return err
	}
	what := "failed"
	switch cause.Code {
	case fault.Canceled, fault.Timeout:
		return err
	case fault.Changed:
		return fault.New(fault.Changed,
			"a table of the view %q changed while the query was reading it; run the query again", b.view)
	case fault.Exhausted:
		what = "reached a limit, such as that of memory"
	}
	slog.Warn("a view failed for a user who may not see why", "view", b.view.String(), "error", err)
	return fault.New(cause.Code,
		"the view %q %s; the cause may show what you cannot see, so it is only in the server's log", b.view, what)
}
