package shell

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"chevron/eval"
	"chevron/function"
	"chevron/function/builtin"
	"chevron/logical"
	"chevron/types"
	"chevron/vector"
)

// textCaster turns records into text with the engine's own casts, so that a value is shown as SQL would write it.
type textCaster struct {
	*decoder
	evaluator *eval.Evaluator
}

func newTextCaster(schema *arrow.Schema) (*textCaster, error) {
	d, err := newDecoder(schema)
	if err != nil {
		return nil, err
	}
	b := eval.NewBuilder(builtin.Registry(), &function.Env{Zone: d.zone})
	inputs, casts := make([]logical.ColumnID, len(d.columns)), make([]logical.Expr, len(d.columns))
	for i, column := range d.columns {
		inputs[i] = b.NewColumn(column.Name, column.Type)
		casts[i], err = b.Cast(b.Ref(inputs[i]), types.Varchar)
		if err != nil {
			return nil, err
		}
	}
	return &textCaster{d, eval.Compile(casts, inputs).NewEvaluator(context.Background(), nil)}, nil
}

// eachBatch passes the first rows of a record to visit, some at a time, as the cast columns.
func (s *textCaster) eachBatch(
	record arrow.RecordBatch,
	rows int,
	visit func(columns []*vector.Vector, rows int) error,
) error {
	return s.decode(record, rows, func(batch *vector.Batch) error {
		columns, err := s.evaluator.Evaluate(batch)
		if err != nil {
			return err
		}
		return visit(columns, batch.Rows)
	})
}
