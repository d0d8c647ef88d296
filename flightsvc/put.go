package flightsvc

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"google.golang.org/protobuf/proto"

	"chevron/catalog"
	"chevron/engine"
	"chevron/fault"
	"chevron/sqlfront"
)

// DoPut binds parameters, runs a statement for its effect, or ingests rows into a table.
func (s *service) DoPut(stream flight.FlightService_DoPutServer) error {
	reply, err := s.receive(stream)
	if err != nil {
		// After a timeout, a receive may still be waiting.
		isInterrupted := fault.CodeOf(err) == fault.Timeout || fault.CodeOf(err) == fault.Canceled
		if callerOf(stream.Context()).hidesEarlyErrors() && !isInterrupted {
			skipUpload(stream)
		}
		return err
	}
	encoded, err := proto.Marshal(reply)
	if err != nil {
		return err
	}
	return stream.Send(&flight.PutResult{AppMetadata: encoded})
}

func (s *service) receive(stream flight.FlightService_DoPutServer) (proto.Message, error) {
	records, err := s.newUpload(timeoutReader{stream, s.StallTimeout})
	if err != nil {
		return nil, err
	}
	defer records.Release()
	return callerOf(stream.Context()).put(stream.Context(), records)
}

// skipTimeout is how long the error of an upload is held back for the client to finish sending.
const skipTimeout = 5 * time.Second

// skipUpload discards the rest of an upload that has failed, so how that goes does not matter.
func skipUpload(stream flight.FlightService_DoPutServer) {
	_, _ = awaitClient(stream.Context(), skipTimeout, func() (_ *flight.FlightData, err error) {
		for err == nil {
			_, err = stream.Recv()
		}
		return nil, err
	})
}

// put never answers with the count -1, on which JDBC would run the statement again as a query.
func (c caller) put(ctx context.Context, records *upload) (proto.Message, error) {
	var count int64
	if path := records.descriptor.GetPath(); len(path) > 0 {
		if err := c.reportLoss(); err != nil {
			return nil, err
		}
		name := catalog.Name{Schema: strings.Join(path[:len(path)-1], "."), Table: path[len(path)-1]}
		count, err := c.Ingest(ctx, name, engine.IngestCreateOrAppend, records)
		return &pb.DoPutUpdateResult{RecordCount: count}, err
	}
	command, err := commandOf(records.descriptor)
	if err != nil {
		return nil, err
	}
	if err := c.startStatement(command); err != nil {
		return nil, err
	}
	switch command := command.(type) {
	case *pb.CommandPreparedStatementQuery:
		handle := command.GetPreparedStatementHandle()
		return &pb.DoPutPreparedStatementResult{PreparedStatementHandle: handle}, c.bind(ctx, handle, records)
	case *pb.CommandPreparedStatementUpdate:
		count, err = c.updatePrepared(ctx, command.GetPreparedStatementHandle(), records)
	case *pb.CommandStatementUpdate:
		count, err = c.updateText(ctx, command.GetQuery())
	case *pb.CommandStatementIngest:
		count, err = c.ingest(ctx, command, records)
	default:
		err = unsupportedCommand(command)
	}
	return &pb.DoPutUpdateResult{RecordCount: count}, err
}

func (c caller) updateText(ctx context.Context, sql string) (int64, error) {
	query, err := c.Plan(ctx, sql)
	if err != nil {
		return 0, err
	}
	return query.Update(ctx)
}

func (c caller) updatePrepared(ctx context.Context, handle []byte, records *upload) (int64, error) {
	statement, _, err := c.findStatement(ctx, handle)
	if err != nil {
		return 0, err
	}
	if statement.InsertsParameters() && c.sendsPlainColumns(records.Schema()) {
		columns, err := parameterColumns(records.Schema(), statement.Parameters)
		if err != nil {
			return 0, err
		}
		return statement.InsertRecords(ctx, records, columns)
	}
	rows, _, err := c.readParameters(ctx, records, statement)
	if err != nil {
		return 0, err
	}
	query, err := statement.PlanBatch(ctx, rows)
	if err != nil {
		return 0, err
	}
	return query.Update(ctx)
}

func (c caller) ingest(ctx context.Context, command *pb.CommandStatementIngest, records *upload) (int64, error) {
	if options := slices.Sorted(maps.Keys(command.GetOptions())); len(options) > 0 {
		return 0, fault.New(fault.Unsupported, "the ingest option %q is not supported", options[0])
	}
	name := catalog.Name{Schema: command.GetSchema(), Table: command.GetTable()}
	if command.GetTemporary() || strings.EqualFold(command.GetCatalog(), engine.TemporaryCatalog) {
		name.Schema = sqlfront.TemporarySchema
	} else if named := command.GetCatalog(); named != "" && !strings.EqualFold(named, catalog.DefaultCatalog) {
		return 0, fault.New(fault.NotFound, "there is no catalog %q; the only one is %q", named, catalog.DefaultCatalog)
	}
	mode, definition := engine.IngestCreate, command.GetTableDefinitionOptions()
	ifAbsent := definition.GetIfNotExist()
	mustExist := ifAbsent == pb.CommandStatementIngest_TableDefinitionOptions_TABLE_NOT_EXIST_OPTION_FAIL
	switch ifExists := definition.GetIfExists(); {
	case ifExists == pb.CommandStatementIngest_TableDefinitionOptions_TABLE_EXISTS_OPTION_APPEND && mustExist:
		mode = engine.IngestAppend
	case ifExists == pb.CommandStatementIngest_TableDefinitionOptions_TABLE_EXISTS_OPTION_REPLACE && mustExist:
		mode = engine.IngestReplaceExisting
	case mustExist:
		return 0, fault.New(fault.Invalid, "the ingest fails whether or not its table exists; let it append or replace")
	case ifExists == pb.CommandStatementIngest_TableDefinitionOptions_TABLE_EXISTS_OPTION_APPEND:
		mode = engine.IngestCreateOrAppend
	case ifExists == pb.CommandStatementIngest_TableDefinitionOptions_TABLE_EXISTS_OPTION_REPLACE:
		mode = engine.IngestReplace
	}
	return c.Ingest(ctx, name, mode, records)
}
