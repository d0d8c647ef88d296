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
// computed for those too, and could be written to take long or to exhaust memory for just one. So they are left behind,
// but for a small dictionary whose entries have all been in rows that passed.
type barrier struct {
	input exec.Operator
	view  catalog.Name
	types []types.Type
}

type barrierWorker struct {
	plain *vector.Batch
	// shown has one for each column.
	shown []shownEntries
}

// shownEntries is which entries of one frozen dictionary have passed a barrier.
type shownEntries struct {
	base    *vector.Vector
	isShown [maxShownEntries]bool
	count   int
}

// maxShownEntries covers the columns that queries group by, whose entries all turn up in the first few batches.
const maxShownEntries = 256

// areAll takes in the rows of a dictionary, and reports whether it has no entry left that could be hidden.
func (s *shownEntries) areAll(column *vector.Vector) bool {
	base := column.Base()
	if !base.IsFrozen() || base.Len() > maxShownEntries {
		return false
	}
	if base != s.base {
		*s = shownEntries{base: base}
		for entry := range base.Len() {
			s.isShown[entry] = base.IsNull(entry)
			s.count += vector.Bit(s.isShown[entry])
		}
	}
	for codes := column.Codes(); len(codes) > 0 && s.count < base.Len(); codes = codes[1:] {
		s.count += vector.Bit(!s.isShown[codes[0]])
		s.isShown[codes[0]] = true
	}
	return s.count == base.Len()
}

func (b *barrier) Run(q *exec.Query, out exec.Sink) error {
	account := q.Account.Open("a view")
	defer account.Close()
	copies := exec.NewChargedLocal(q, account, func(own *memory.Account) *barrierWorker {
		return &barrierWorker{vector.NewBatch(b.types).ChargeTo(own), make([]shownEntries, len(b.types))}
	})
	var mu sync.Mutex
	var fromAbove []error
	err := b.input.Run(q, func(w *exec.Worker, batch *vector.Batch) error {
		worker := copies.Of(w)
		plain := worker.plain
		plain.Rows = batch.Rows
		for i, column := range plain.Columns {
			source := batch.Columns[i]
			if source.Type().IsNested() || source.Form() == vector.Dictionary && !worker.shown[i].areAll(source) {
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
