package flightsvc

import (
	"context"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"chevron/engine"
	"chevron/fault"
	"chevron/types"
)

// commandOf returns the Flight SQL command of a descriptor. What a plain
// Flight client sends, SQL text or the path of a table, becomes a query.
func commandOf(descriptor *flight.FlightDescriptor) (proto.Message, error) {
	if descriptor.GetType() == flight.DescriptorPATH {
		return &pb.CommandStatementQuery{Query: selectAll(descriptor.GetPath())}, nil
	}
	var wrapped anypb.Any
	if proto.Unmarshal(descriptor.GetCmd(), &wrapped) == nil &&
		strings.HasPrefix(wrapped.GetTypeUrl(), "type.googleapis.com/") {
		command, err := wrapped.UnmarshalNew()
		if err != nil {
			return nil, fault.New(fault.Invalid, "the command %s cannot be read: %w", wrapped.MessageName(), err)
		}
		return command, nil
	}
	if len(descriptor.GetCmd()) == 0 || !utf8.Valid(descriptor.GetCmd()) {
		return nil, fault.New(fault.Invalid, "expected a Flight SQL command, SQL text in UTF-8, or the path of a table")
	}
	return &pb.CommandStatementQuery{Query: string(descriptor.GetCmd())}, nil
}

func selectAll(path []string) string {
	quoted := make([]string, len(path))
	for i, part := range path {
		quoted[i] = `"` + strings.ReplaceAll(part, `"`, `""`) + `"`
	}
	return "SELECT * FROM " + strings.Join(quoted, ".")
}

func unsupportedCommand(command proto.Message) error {
	return fault.New(fault.Unsupported, "%s is not supported in this call", command.ProtoReflect().Descriptor().Name())
}

// newInfo describes a result with one endpoint on this server, which is all that some clients read.
func newInfo(descriptor *flight.FlightDescriptor, schema *arrow.Schema, ticket []byte) *flight.FlightInfo {
	return &flight.FlightInfo{
		Schema: serializeSchema(schema), FlightDescriptor: descriptor, TotalRecords: -1, TotalBytes: -1, Ordered: true,
		Endpoint: []*flight.FlightEndpoint{{Ticket: &flight.Ticket{Ticket: ticket}}},
	}
}

// GetFlightInfo plans a query or carries out a command.
func (s *service) GetFlightInfo(ctx context.Context, descriptor *flight.FlightDescriptor) (*flight.FlightInfo, error) {
	c := callerOf(ctx)
	command, err := commandOf(descriptor)
	if err != nil {
		return nil, err
	}
	if schema := metadataSchema(command); schema != nil {
		return newInfo(descriptor, schema, s.sealer.seal(metadataTicket, c.user, descriptor.GetCmd())), nil
	}
	if err := c.startStatement(command); err != nil {
		return nil, err
	}
	if info, err := c.partitionedInfo(ctx, descriptor, command); info != nil || err != nil {
		return info, err
	}
	r, bytes, err := c.plan(engine.RunSoon(ctx, c.mapping), command)
	if err != nil {
		return nil, err
	}
	ticket, err := c.keep(r, bytes)
	if err != nil {
		return nil, err
	}
	return newInfo(descriptor, r.schema, ticket), nil
}

// startStatement comes before a request that depends on the session's state. One that names the transaction
// begins it again if it is not open, as happens when a session ends with nothing else to lose.
func (c caller) startStatement(request proto.Message) error {
	transacted, ok := request.(interface{ GetTransactionId() []byte })
	if ok && len(transacted.GetTransactionId()) > 0 {
		c.Begin()
	}
	return c.reportLoss()
}

// plan returns the result of a command, and about how many bytes that holds.
// Any effect happens now, because many clients never fetch the result of a statement that has one.
func (c caller) plan(ctx context.Context, command proto.Message) (*result, int64, error) {
	switch command := command.(type) {
	case *pb.CommandStatementQuery:
		query, err := c.Plan(ctx, command.GetQuery())
		if err != nil {
			return nil, 0, err
		}
		r, err := c.execute(ctx, query)
		return r, int64(len(command.GetQuery())) * engine.SyntaxBytes, err
	case *pb.CommandStatementSubstraitPlan:
		return c.planSubstrait(ctx, command.GetPlan().GetPlan())
	case *pb.CommandPreparedStatementQuery:
		statement, rows, err := c.findStatement(ctx, command.GetPreparedStatementHandle())
		if err != nil {
			return nil, 0, err
		}
		r, err := c.planRows(ctx, statement.Statement, rows)
		return r, statement.account.Used(), err
	}
	return nil, 0, unsupportedCommand(command)
}

func (c caller) execute(ctx context.Context, query *engine.Query) (*result, error) {
	if err := query.Execute(ctx); err != nil {
		return nil, err
	}
	return c.newResult(query), nil
}

// planText is [caller.plan] for SQL that comes as a ticket. Clients read a ticket again after a failure.
func (c caller) planText(ctx context.Context, sql string) (*result, error) {
	if err := c.reportLoss(); err != nil {
		return nil, err
	}
	query, err := c.Plan(ctx, sql)
	if err != nil {
		return nil, err
	}
	if query.ChangesTable {
		return nil, fault.New(fault.Invalid, "a statement that changes a table cannot be a ticket, "+
			"which may be read twice; send it as the command of GetFlightInfo")
	}
	return c.execute(ctx, query)
}

// planRows plans a statement for each row of parameters. A command is carried out for all of them now.
func (c caller) planRows(ctx context.Context, statement *engine.Statement, rows [][]types.Value) (*result, error) {
	if len(rows) == 0 {
		return nil, fault.New(fault.Invalid,
			"the statement has %d parameters, but no values were bound", len(statement.Parameters))
	}
	if statement.Columns == nil {
		query, err := statement.PlanBatch(ctx, rows)
		if err != nil {
			return nil, err
		}
		return c.execute(ctx, query)
	}
	query, err := statement.Plan(ctx, rows[0]...)
	if err != nil {
		return nil, err
	}
	r := c.newResult(query)
	r.statement = statement
	r.laterParameters = rows[1:]
	return r, nil
}

// PollFlightInfo is done at once, since rows are computed only when they are read.
func (s *service) PollFlightInfo(ctx context.Context, descriptor *flight.FlightDescriptor) (*flight.PollInfo, error) {
	info, err := s.GetFlightInfo(ctx, descriptor)
	return &flight.PollInfo{Info: info, Progress: proto.Float64(1)}, err
}

// GetSchema describes a result and has no effect.
func (s *service) GetSchema(ctx context.Context, descriptor *flight.FlightDescriptor) (*flight.SchemaResult, error) {
	c := callerOf(ctx)
	command, err := commandOf(descriptor)
	if err != nil {
		return nil, err
	}
	schema := metadataSchema(command)
	if schema != nil {
		return &flight.SchemaResult{Schema: serializeSchema(schema)}, nil
	}
	if err := c.startStatement(command); err != nil {
		return nil, err
	}
	switch command := command.(type) {
	case *pb.CommandStatementQuery:
		statement, err := c.Prepare(ctx, command.GetQuery())
		if err != nil {
			return nil, err
		}
		schema = c.describe(statement.Columns)
	case *pb.CommandStatementSubstraitPlan:
		statement, err := c.describeSubstrait(ctx, command.GetPlan().GetPlan())
		if err != nil {
			return nil, err
		}
		schema = c.describe(statement.Columns)
	case *pb.CommandPreparedStatementQuery:
		statement, _, err := c.findStatement(ctx, command.GetPreparedStatementHandle())
		if err != nil {
			return nil, err
		}
		schema = c.describe(statement.Columns)
	}
	if schema == nil {
		return nil, unsupportedCommand(command)
	}
	return &flight.SchemaResult{Schema: serializeSchema(schema)}, nil
}

// DoGet streams the result of a ticket, which may also be SQL text.
func (s *service) DoGet(request *flight.Ticket, stream flight.FlightService_DoGetServer) error {
	ctx, ticket := stream.Context(), request.GetTicket()
	c := callerOf(ctx)
	out, err := c.newDownload(stream)
	if err != nil {
		return err
	}
	if metadataTicket.marks(ticket) {
		return c.sendMetadata(ctx, ticket, out)
	}
	var r *result
	switch {
	case resultTicket.marks(ticket):
		r, err = c.findResult(ticket)
	case partitionTicket.marks(ticket):
		r, err = c.planPartition(ctx, ticket)
	case utf8.Valid(ticket):
		r, err = c.planText(ctx, string(ticket))
	default:
		err = errNotIssued
	}
	if err != nil {
		return err
	}
	return r.send(ctx, out)
}

// ListFlights lists the tables, or those whose names match the criteria as a LIKE pattern.
func (s *service) ListFlights(criteria *flight.Criteria, stream flight.FlightService_ListFlightsServer) error {
	c, request := callerOf(stream.Context()), &pb.CommandGetTables{IncludeSchema: true}
	if pattern := string(criteria.GetExpression()); pattern != "" {
		request.TableNameFilterPattern = &pattern
	}
	tables, err := c.matchingTables(stream.Context(), request)
	if err != nil {
		return err
	}
	for _, table := range tables {
		descriptor := &flight.FlightDescriptor{Type: flight.DescriptorPATH, Path: pathOf(table)}
		ticket := selectAll([]string{table.Catalog, table.Schema, table.Table})
		if err := stream.Send(newInfo(descriptor, c.describe(table.Columns), []byte(ticket))); err != nil {
			return err
		}
	}
	return nil
}

func pathOf(table engine.TableInfo) []string {
	switch {
	case table.Catalog == engine.TemporaryCatalog:
		return []string{table.Catalog, table.Table}
	case table.String() != table.Table:
		return []string{table.Schema, table.Table}
	}
	return []string{table.Table}
}
