package flightsvc

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"google.golang.org/protobuf/proto"

	"chevron/engine"
	"chevron/fault"
	"chevron/internal/memory"
	"chevron/types"
)

const (
	maxPreparedStatements = 4096
	maxParameterValues    = 1 << 20
	// valueBytes is about the memory of a boxed value, without its text.
	valueBytes = 64
)

// preparedStatement is a statement with the parameters that were last bound to it.
// Its handle never changes, since some drivers would ignore a new one.
type preparedStatement struct {
	*engine.Statement
	account *memory.Account

	// rows and rowBytes are guarded by the service's lock.
	rows     [][]types.Value
	rowBytes int64
}

func (c caller) prepare(ctx context.Context, request *pb.ActionCreatePreparedStatementRequest) (proto.Message, error) {
	statement, err := c.Prepare(ctx, request.GetQuery())
	if err != nil {
		return nil, err
	}
	return c.keepPrepared(statement, len(request.GetQuery()))
}

// keepPrepared gives a handle to a statement that was sent as so many bytes.
func (c caller) keepPrepared(statement *engine.Statement, bytes int) (_ proto.Message, err error) {
	prepared := &preparedStatement{Statement: statement, account: c.service.engine.Budget().Open("a prepared statement")}
	if len(statement.Parameters) == 0 {
		prepared.rows = [][]types.Value{nil}
	}
	id := rand.Text()
	if err = prepared.account.Reserve(int64(bytes) * engine.SyntaxBytes); err == nil {
		err = c.addStatement(id, prepared)
	}
	if err != nil {
		prepared.account.Close()
		return nil, err
	}
	// Older JDBC drivers tell a command by its having no columns.
	return &pb.ActionCreatePreparedStatementResult{
		PreparedStatementHandle: c.service.sealer.seal(statementHandle, c.user, []byte(id)),
		DatasetSchema:           serializeSchema(describe(c.currentMapping(), statement.Columns)),
		ParameterSchema:         c.parameterSchema(c.currentMapping(), statement.Parameters),
		IsUpdate:                proto.Bool(statement.Columns == nil),
	}, nil
}

func (s *session) addStatement(id string, statement *preparedStatement) error {
	s.service.mu.Lock()
	defer s.service.mu.Unlock()
	switch {
	case s.closed:
		return context.Canceled
	case len(s.statements) >= maxPreparedStatements:
		return fault.New(fault.Exhausted, "the session has the limit of %d prepared statements; close those that are done with", maxPreparedStatements)
	case s.quota.statements >= maxUserStatements:
		return fault.New(fault.Exhausted, "the user has the limit of %d prepared statements in all sessions; close those that are done with", maxUserStatements)
	}
	s.statements[id] = statement
	s.quota.statements++
	return nil
}

var errStatementClosed = fault.New(fault.NotFound, "the prepared statement is closed, or belongs to another connection; prepare it again")

// withStatement calls use, under the service's lock, with the statement of a handle.
func (s *session) withStatement(handle []byte, use func(id string, statement *preparedStatement) error) error {
	id, err := s.service.sealer.open(statementHandle, s.user, handle)
	if err != nil {
		return err
	}
	s.service.mu.Lock()
	defer s.service.mu.Unlock()
	statement := s.statements[string(id)]
	if statement == nil {
		return errStatementClosed
	}
	return use(string(id), statement)
}

// findStatement returns the statement of a handle with the rows of parameters that it now has.
func (s *session) findStatement(handle []byte) (found *preparedStatement, rows [][]types.Value, _ error) {
	err := s.withStatement(handle, func(_ string, statement *preparedStatement) error {
		found, rows = statement, statement.rows
		return nil
	})
	return found, rows, err
}

// closeStatement accepts a handle that is closed already, as JDBC closes twice.
func (c caller) closeStatement(_ context.Context, request *pb.ActionClosePreparedStatementRequest) (proto.Message, error) {
	err := c.withStatement(request.GetPreparedStatementHandle(), func(id string, statement *preparedStatement) error {
		statement.account.Close()
		delete(c.statements, id)
		c.quota.statements--
		return nil
	})
	if fault.CodeOf(err) == fault.NotFound {
		err = nil
	}
	return nil, err
}

// bind replaces the parameters of a statement with those that are uploaded.
func (c caller) bind(handle []byte, records *upload) error {
	statement, _, err := c.findStatement(handle)
	if err != nil {
		return err
	}
	rows, bytes, err := c.readParameters(records, statement.Parameters)
	if err != nil {
		return err
	}
	return c.withStatement(handle, func(_ string, statement *preparedStatement) error {
		if err := statement.account.Reserve(bytes); err != nil {
			return err
		}
		statement.account.Release(statement.rowBytes)
		statement.rows, statement.rowBytes = rows, bytes
		return nil
	})
}

// readParameters returns a row of values for each run of a statement, and about their size.
// The values keep the types that the client gave them: a cast to the inferred type could round one.
func (c caller) readParameters(records *upload, parameters []types.Field) (rows [][]types.Value, bytes int64, _ error) {
	if len(parameters) == 0 && records.Schema().NumFields() == 0 {
		return [][]types.Value{nil}, 0, nil
	}
	columns, err := parameterColumns(records.Schema(), parameters)
	if err != nil {
		return nil, 0, err
	}
	for records.Next() {
		record := records.RecordBatch()
		if record.NumRows() > int64(maxParameterValues/len(columns)-len(rows)) {
			return nil, 0, fault.New(fault.Exhausted, "more than the limit of %d parameter values; ingest them as a temporary table and join that", maxParameterValues)
		}
		for i := range int(record.NumRows()) {
			row := make([]types.Value, len(columns))
			for j, column := range columns {
				if row[j], err = c.parameterValue(record.Column(column), i, parameters[j].Type); err != nil {
					return nil, 0, fmt.Errorf("parameter %s: %w", parameters[j].Name, err)
				}
				size := sizeOfValue(row[j])
				if err := records.account.Reserve(size); err != nil {
					return nil, 0, err
				}
				bytes += size
			}
			rows = append(rows, row)
		}
	}
	return rows, bytes, records.Err()
}

// parameterColumns returns the column of each parameter: by name if the names are all there, else by position.
func parameterColumns(schema *arrow.Schema, parameters []types.Field) ([]int, error) {
	if schema.NumFields() != len(parameters) {
		return nil, fault.New(fault.Invalid, "the statement has %d parameters, but %d values were given", len(parameters), schema.NumFields())
	}
	byName := !slices.ContainsFunc(parameters, func(parameter types.Field) bool { return !schema.HasField(parameter.Name) })
	columns := make([]int, len(parameters))
	for i, parameter := range parameters {
		if columns[i] = i; byName {
			columns[i] = schema.FieldIndices(parameter.Name)[0]
		}
	}
	return columns, nil
}

func sizeOfValue(value types.Value) int64 {
	size := int64(valueBytes)
	if !value.IsNull() && value.Type.Layout() == types.Bytes {
		size += int64(len(types.As[string](value)))
	}
	for _, member := range value.Members() {
		size += sizeOfValue(member)
	}
	return size
}
