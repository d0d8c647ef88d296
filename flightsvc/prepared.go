package flightsvc

import (
	"context"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"time"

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
type preparedStatement struct {
	*engine.Statement
	account *memory.Account
	// fits is set for JDBC alone.
	fits []engine.DoubleFit

	// The rest is guarded by the service's lock.
	rows     [][]types.Value
	rowBytes int64
	lastUsed time.Time
	closed   bool
}

// handleHead is the start of a handle, after which comes the SQL or the Substrait plan. So a session that lacks the
// statement prepares it again, which no driver would do. A handle never changes, since some would ignore a new one.
type handleHead struct {
	KeyID, Statement randomID
	IsSubstrait      bool
}

func (c caller) prepare(ctx context.Context, request *pb.ActionCreatePreparedStatementRequest) (proto.Message, error) {
	if err := c.startStatement(request); err != nil {
		return nil, err
	}
	return c.createPrepared(ctx, false, []byte(request.GetQuery()))
}

// scriptColumns stands in for those of a script, which are known only when it runs.
// JDBC would take a statement with no columns for a command, and drop its result.
var scriptColumns = []types.Field{{Name: "unknown", Type: types.Varchar}}

func (c caller) createPrepared(ctx context.Context, isSubstrait bool, source []byte) (proto.Message, error) {
	head := handleHead{KeyID: c.service.sealer.current().id, Statement: newID(), IsSubstrait: isSubstrait}
	content, err := binary.Append(nil, binary.LittleEndian, head)
	if err != nil {
		return nil, err
	}
	statement, err := c.addStatement(ctx, head, source)
	if err != nil {
		return nil, err
	}
	columns, parameters := statement.Columns, statement.Parameters
	if c.driver == jdbcDriver {
		c.timesAsText = c.needsTimesAsText(ctx) // JDBC's first call, which has no cookie yet, is often this one
		parameters = statement.declaredToJDBC(c.timesAsText)
		if statement.IsQuery && columns == nil {
			columns = scriptColumns
		}
	}
	return &pb.ActionCreatePreparedStatementResult{
		PreparedStatementHandle: c.service.sealer.seal(statementHandle, c.user, append(content, source...)),
		DatasetSchema:           serializeSchema(c.describe(columns)),
		ParameterSchema:         c.parameterSchema(c.currentMapping(), parameters),
		IsUpdate:                proto.Bool(!statement.IsQuery),
	}, nil
}

// addStatement prepares a statement and keeps it in the session.
func (c caller) addStatement(ctx context.Context, head handleHead, source []byte) (_ *preparedStatement, err error) {
	prepared := &preparedStatement{lastUsed: time.Now()}
	if head.IsSubstrait {
		prepared.Statement, err = c.describeSubstrait(ctx, source)
	} else {
		prepared.Statement, err = c.PrepareApproximately(ctx, string(source))
	}
	if err == nil && c.driver == jdbcDriver {
		prepared.fits, err = prepared.DoubleFits(ctx)
	}
	if err != nil {
		return nil, err
	}
	if len(prepared.Parameters) == 0 {
		prepared.rows = [][]types.Value{nil}
	}
	prepared.account = c.service.engine.Budget().Open("a prepared statement")
	err = prepared.account.Reserve(int64(len(source)) * engine.SyntaxBytes)
	if err == nil {
		err = c.keepStatement(head.Statement, prepared)
	}
	if err != nil {
		prepared.account.Close()
		return nil, err
	}
	return prepared, nil
}

func (s *session) keepStatement(id randomID, statement *preparedStatement) error {
	s.service.mu.Lock()
	defer s.service.mu.Unlock()
	s.forgetStatement(id)
	// The clients of a common session come and go, and none can close what the others left.
	if len(s.statements) >= maxPreparedStatements && s.Ownership() == engine.Common {
		s.forgetStatement(slices.MinFunc(slices.Collect(maps.Keys(s.statements)), func(a, b randomID) int {
			return s.statements[a].lastUsed.Compare(s.statements[b].lastUsed)
		}))
	}
	if s.quota.statements >= maxUserStatements {
		s.quota.forgetAbandonedStatements()
	}
	switch {
	case s.closed:
		return context.Canceled
	case len(s.statements) >= maxPreparedStatements:
		return fault.New(fault.Exhausted,
			"the session has the limit of %d prepared statements; close those that are done with",
			maxPreparedStatements)
	case s.quota.statements >= maxUserStatements:
		return fault.New(fault.Exhausted,
			"the user has the limit of %d prepared statements in all sessions; close those that are done with",
			maxUserStatements)
	}
	s.statements[id] = statement
	s.quota.statements++
	if statement.Columns == nil {
		s.commands++
	}
	return nil
}

// forgetStatement frees a statement, if the session has it. The service is locked.
func (s *session) forgetStatement(id randomID) {
	statement := s.statements[id]
	if statement == nil {
		return
	}
	statement.closed = true
	statement.account.Close()
	delete(s.statements, id)
	s.quota.statements--
	if statement.Columns == nil {
		s.commands--
	}
}

// openHandle checks a handle that bears this server's key. One from before
// a restart is taken at its word, since it holds only what its user could send anyway.
func (s *session) openHandle(handle []byte) (head handleHead, source []byte, _ error) {
	content := unverified(handle)
	size, err := binary.Decode(content, binary.LittleEndian, &head)
	if err != nil || !statementHandle.marks(handle) {
		return head, nil, errNotIssued
	}
	if head.KeyID == s.service.sealer.current().id {
		_, err = s.service.sealer.open(statementHandle, s.user, handle)
	}
	return head, content[size:], err
}

// findStatement returns the statement of a handle with the rows of parameters that it now has.
func (c caller) findStatement(ctx context.Context, handle []byte) (*preparedStatement, [][]types.Value, error) {
	head, source, err := c.openHandle(handle)
	if err != nil {
		return nil, nil, err
	}
	c.service.mu.Lock()
	statement := c.statements[head.Statement]
	c.service.mu.Unlock()
	if statement == nil {
		statement, err = c.addStatement(ctx, head, source)
		if err != nil {
			return nil, nil, err
		}
	}
	c.service.mu.Lock()
	defer c.service.mu.Unlock()
	statement.lastUsed = time.Now()
	return statement, statement.rows, nil
}

// closeStatement accepts a handle that is closed already, as JDBC closes twice.
func (c caller) closeStatement(
	_ context.Context, request *pb.ActionClosePreparedStatementRequest,
) (proto.Message, error) {
	head, _, err := c.openHandle(request.GetPreparedStatementHandle())
	if err != nil {
		return nil, err
	}
	c.service.mu.Lock()
	defer c.service.mu.Unlock()
	c.forgetStatement(head.Statement)
	return nil, nil
}

// bind replaces the parameters of a statement with those that are uploaded.
func (c caller) bind(ctx context.Context, handle []byte, records *upload) error {
	statement, _, err := c.findStatement(ctx, handle)
	if err != nil {
		return err
	}
	rows, bytes, err := c.readParameters(ctx, records, statement)
	if err != nil {
		return err
	}
	c.service.mu.Lock()
	defer c.service.mu.Unlock()
	if statement.closed {
		return fault.New(fault.NotFound, "the prepared statement was closed while its parameters were being bound")
	}
	if err := statement.account.Reserve(bytes); err != nil {
		return err
	}
	statement.account.Release(statement.rowBytes)
	statement.rows = rows
	statement.rowBytes = bytes
	return nil
}

// readParameters returns a row of values for each run of a statement, and about their size.
// The values keep the types that the client gave them: a cast to the inferred type could round one.
func (c caller) readParameters(
	ctx context.Context, records *upload, statement *preparedStatement,
) (rows [][]types.Value, bytes int64, _ error) {
	parameters := statement.Parameters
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
			return nil, 0, fault.New(fault.Exhausted,
				"more than the limit of %d parameter values; "+
					"ingest them as a temporary table and join that", maxParameterValues)
		}
		for i := range int(record.NumRows()) {
			row := make([]types.Value, len(columns))
			for j, column := range columns {
				row[j], err = c.parameterValue(record.Column(column), i, parameters[j].Type)
				if err != nil {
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
	if err := records.Err(); err != nil || c.driver != jdbcDriver {
		return rows, bytes, err
	}
	return rows, bytes, statement.restoreNumbers(ctx, rows)
}

// parameterColumns returns the column of each parameter: by name if the names are all there, else by position.
func parameterColumns(schema *arrow.Schema, parameters []types.Field) ([]int, error) {
	if schema.NumFields() != len(parameters) {
		return nil, fault.New(fault.Invalid,
			"the statement has %d parameters, but %d values were given", len(parameters), schema.NumFields())
	}
	byName := !slices.ContainsFunc(parameters, func(parameter types.Field) bool {
		return !schema.HasField(parameter.Name)
	})
	columns := make([]int, len(parameters))
	for i, parameter := range parameters {
		columns[i] = i
		if byName {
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
