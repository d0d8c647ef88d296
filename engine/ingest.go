package engine

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"chevron/catalog"
	"chevron/eval"
	"chevron/fault"
	"chevron/internal/memory"
	"chevron/internal/slice"
	"chevron/logical"
	"chevron/sqlfront"
	"chevron/types"
	"chevron/vector"
	"chevron/vector/arrowconv"
)

// IngestMode says what [Session.Ingest] does about a table that exists, and one that does not.
type IngestMode uint8

// The modes. The first four are ADBC's.
const (
	IngestCreate IngestMode = iota
	IngestAppend
	IngestReplace
	IngestCreateOrAppend
	IngestReplaceExisting
)

// Ingest puts all of some records, or none, into a table, and returns the number of rows. The table is temporary if its
// schema is [sqlfront.TemporarySchema]. In appending, columns are matched by name and cast, and those left out have
// their defaults.
func (s *Session) Ingest(
	ctx context.Context, name catalog.Name, mode IngestMode, records array.RecordReader,
) (int64, error) {
	return s.runUnplanned(ctx, "INGEST INTO "+types.QuoteName(name.Table), func(ctx context.Context) (int64, error) {
		return s.ingest(ctx, name, mode, records)
	})
}

// runUnplanned carries out a change that has no plan as a statement, which is logged and can be canceled.
func (s *Session) runUnplanned(
	ctx context.Context, text string, apply func(context.Context) (int64, error),
) (int64, error) {
	query, err := s.observePlanning(ctx, text, func(context.Context) (*Query, error) {
		v := s.newView()
		defer v.close()
		return v.newCommand(apply), nil
	})
	if err != nil {
		return 0, err
	}
	return query.Update(ctx)
}

// InsertsParameters reports whether the statement is an INSERT that [Statement.InsertRecords] can carry out.
func (s *Statement) InsertsParameters() bool {
	return len(s.steps) == 1 && s.steps[0].insertsParameters
}

// InsertRecords carries out the statement for each row of some records, as one change, and returns their number.
// columns has the position in the records of each parameter. Unlike [Statement.PlanBatch] it keeps no rows,
// so there may be any number, and it cannot try again if the table is altered or replaced meanwhile.
func (s *Statement) InsertRecords(ctx context.Context, records array.RecordReader, columns []int) (int64, error) {
	if !s.InsertsParameters() {
		return 0, fault.New(fault.Invalid, "the statement is no INSERT of one row of parameters; use PlanBatch")
	}
	return s.session.runUnplanned(ctx, s.text, func(ctx context.Context) (_ int64, err error) {
		defer showPosition(s.text, &err)
		v := s.session.newView()
		defer v.close()
		arriving, err := arrowconv.SQLFields(records.Schema().Fields())
		if err != nil {
			return 0, err
		}
		in, env := v.newIngestion(ctx, records, arriving)
		env.ParameterColumns = slice.Map(columns, func(column int) logical.ColumnID { return in.inputs[column] })
		command, err := s.steps[0].Bind(ctx, env)
		if err = cmp.Or(err, s.session.mayChange()); err != nil {
			return 0, err
		}
		insert := command.(*sqlfront.InsertRow)
		in.name, in.design, in.row = insert.Table.Name(), insert.Design, insert.Row
		return s.session.writeTable(ctx, v, insert.Table, func(write catalog.Write) (int64, error) {
			return in.fill(ctx, write)
		})
	})
}

func (s *Session) ingest(
	ctx context.Context, name catalog.Name, mode IngestMode, records array.RecordReader,
) (int64, error) {
	v := s.newView()
	defer v.close()
	name = v.storedName(name)
	if v.source.Begin == nil && !isTemporary(name) {
		return 0, readOnlyError(name,
			"start the server with --writable, or ingest into a temporary table, with temporary=True in ADBC")
	}
	if err := cmp.Or(v.mayChangeTable(name), s.mayChange()); err != nil {
		return 0, err
	}
	arriving, err := ingestColumns(name, records.Schema())
	if err != nil {
		return 0, err
	}
	in, env := v.newIngestion(ctx, records, arriving)
	in.name = name
	fill := func(write catalog.Write) (_ int64, err error) {
		if in.row, err = sqlfront.BindByName(ctx, env, name, in.design, in.inputs); err != nil {
			return 0, err
		}
		return in.fill(ctx, write)
	}
	existing, err := s.tableToAppendTo(ctx, v, name, mode)
	if err != nil {
		return 0, err
	}
	if existing != nil {
		if in.design, err = v.designOf(ctx, existing); err != nil {
			return 0, err
		}
		return s.writeTable(ctx, v, existing, fill)
	}
	in.design = &catalog.TableDesign{}
	for _, field := range arriving {
		in.design.Columns = append(in.design.Columns, catalog.ColumnDesign{Field: field})
	}
	onConflict := sqlfront.FailIfExists
	if mode == IngestReplace || mode == IngestReplaceExisting {
		onConflict = sqlfront.ReplaceExisting
	}
	return s.createTable(ctx, v, name, in.design, onConflict, fill)
}

// tableToAppendTo returns nil if a table is to be created.
func (s *Session) tableToAppendTo(
	ctx context.Context, v *view, name catalog.Name, mode IngestMode,
) (catalog.Table, error) {
	if mode == IngestCreate || mode == IngestReplace {
		return nil, nil
	}
	relation, err := v.Resolve(ctx, name)
	switch {
	case fault.CodeOf(err) == fault.NotFound && mode == IngestCreateOrAppend:
		return nil, nil
	case mode == IngestReplaceExisting:
		return nil, err
	case err != nil || !isTemporary(name):
		return relation.Table, err // for a view, creating a table then fails
	}
	// Had the table been lost, the same call would create it with these rows alone.
	change := fmt.Sprintf("append to the temporary table %q", name.Table)
	return relation.Table, s.MayKeep(change, mode == IngestCreateOrAppend)
}

func ingestColumns(name catalog.Name, schema *arrow.Schema) ([]types.Field, error) {
	if name.Table == "" || schema.NumFields() == 0 {
		return nil, fault.New(fault.Invalid, "a table needs a name and at least one column")
	}
	seen := map[string]bool{}
	for _, field := range schema.Fields() {
		if seen[strings.ToLower(field.Name)] {
			return nil, fault.New(fault.Invalid, "the data has two columns named %q; rename one", field.Name)
		}
		seen[strings.ToLower(field.Name)] = true
	}
	return arrowconv.SQLFields(schema.Fields())
}

// ingestion is records on their way into a table. They can be read only once, and at the client's pace,
// so they are no input for a plan, which may be sampled or run again, and holds a slot.
type ingestion struct {
	view     *view
	name     catalog.Name
	design   *catalog.TableDesign
	records  array.RecordReader
	arriving []types.Field
	// row computes the columns of the table from inputs, which are those of the records.
	inputs []logical.ColumnID
	row    []logical.Expr
}

// newIngestion returns an ingestion that has no table yet, and the environment in which to bind its row.
func (v *view) newIngestion(
	ctx context.Context, records array.RecordReader, arriving []types.Field,
) (*ingestion, *sqlfront.Environment) {
	env := v.environment(ctx)
	inputs := slice.Map(arriving, func(f types.Field) logical.ColumnID { return env.Builder.NewColumn(f.Name, f.Type) })
	return &ingestion{view: v, records: records, arriving: arriving, inputs: inputs}, env
}

// fill passes the records to a write, and returns the number of rows.
func (in *ingestion) fill(ctx context.Context, write catalog.Write) (int64, error) {
	changer := &rowChanger{name: in.name, design: in.design, write: write, inserts: true}
	if len(in.design.SortBy) == 0 {
		err := in.convert(ctx, func(batch *vector.Batch) error { return changer.add(ctx, nil, batch) })
		return changer.count.Load(), err
	}
	// The rows are sorted from a temporary table that has no name in the session.
	staged := in.view.newTableVersion(in.name.Table, in.design, in.view.newTableFile())
	defer staged.release()
	writer := in.view.newTableWriter(staged)
	err := in.convert(ctx, writer.append)
	if err == nil {
		staged.segments, err = writer.finish()
	}
	if err != nil {
		return 0, err
	}
	b := in.view.environment(ctx).Builder
	scan := b.Scan(staged.relation().Table)
	plan := &logical.Plan{Root: scan}
	for _, column := range scan.Columns {
		plan.Output = append(plan.Output, column.ID)
		plan.Names = append(plan.Names, b.NameOf(column.ID))
	}
	input, err := in.view.optimize(ctx, b, sortedAs(in.design, plan), nil)
	if err != nil {
		return 0, err
	}
	return changer.run(ctx, input)
}

// convert emits the records as rows of the table.
func (in *ingestion) convert(ctx context.Context, emit func(*vector.Batch) error) error {
	casts := in.view.budget.Open("the data being ingested")
	defer casts.Close()
	evaluator := eval.Compile(in.row, in.inputs).NewEvaluator(ctx, casts)
	return in.view.decodeRecords(ctx, in.records, in.arriving, func(batch *vector.Batch) error {
		converted, err := evaluator.Evaluate(batch)
		if err != nil {
			return err
		}
		return emit(&vector.Batch{Rows: batch.Rows, Columns: converted})
	})
}

func (e *Engine) decodeRecords(
	ctx context.Context, records array.RecordReader, columns []types.Field, emit func(*vector.Batch) error,
) error {
	account := e.budget.Open("the data being ingested")
	defer account.Close()
	batch, size := vector.NewBatch(typesOf(columns)), vector.DefaultSize
	for records.Next() {
		record := records.RecordBatch()
		for from := 0; from < int(record.NumRows()); {
			if err := ctx.Err(); err != nil {
				return err
			}
			batch.Rows = min(size, int(record.NumRows())-from)
			err := decodeBatch(batch, record, from, account)
			if fault.CodeOf(err) == fault.Exhausted && batch.Rows > 1 {
				size = batch.Rows / 2
				batch = vector.NewBatch(typesOf(columns))
				continue
			}
			if err == nil {
				err = emit(batch)
			}
			if err != nil {
				return err
			}
			from += batch.Rows
		}
	}
	return records.Err()
}

// decodeBatch fills the batch's rows, and leaves the account charged with them alone.
func decodeBatch(batch *vector.Batch, record arrow.RecordBatch, from int, account *memory.Account) error {
	account.Release(account.Used())
	for i, column := range batch.Columns {
		if err := arrowconv.Decode(column, record.Column(i), from, from+batch.Rows); err != nil {
			return fmt.Errorf("column %q: %w", record.ColumnName(i), err)
		}
		if err := account.Reserve(column.Bytes()); err != nil {
			return err
		}
	}
	return nil
}
