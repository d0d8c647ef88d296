package physical

import (
	"errors"
	"log/slog"
	"slices"
	"sync"

	"chevron/catalog"
	"chevron/fault"
	"chevron/logical"
	"chevron/physical/exec"
	"chevron/vector"
)

func (l *lowerer) barrier(n *logical.Barrier, needed logical.ColSet) stream {
	input := l.lower(n.Input, needed)
	return l.profiled(n, "barrier", &barrier{input.operator, n.View}, input.columns, input)
}

// barrier passes rows on, and takes the message from each error that arises below it.
type barrier struct {
	input exec.Operator
	view  catalog.Name
}

func (b *barrier) Run(q *exec.Query, out exec.Sink) error {
	var mu sync.Mutex
	var fromAbove []error
	err := b.input.Run(q, func(w *exec.Worker, batch *vector.Batch) error {
		err := out(w, batch)
		if err != nil {
			mu.Lock()
			defer mu.Unlock()
			fromAbove = append(fromAbove, err)
		}
		return err
	})
	// The errors by which operators end each other early have no code.
	cause, hasCode := errors.AsType[*fault.Error](err)
	if !hasCode || slices.ContainsFunc(fromAbove, func(above error) bool { return errors.Is(err, above) }) {
		return err
	}
	switch cause.Code {
	case fault.Canceled, fault.Timeout, fault.Exhausted:
		return err
	case fault.Changed:
		return fault.New(fault.Changed,
			"a table of the view %q changed while the query was reading it; run the query again", b.view)
	}
	slog.Warn("a view failed for a user who may not see why", "view", b.view.String(), "error", err)
	return fault.New(cause.Code,
		"the view %q failed; the cause may show what you cannot see, so it is only in the server's log", b.view)
}
