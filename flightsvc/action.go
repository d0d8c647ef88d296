package flightsvc

import (
	"context"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"chevron/engine"
	"chevron/fault"
)

// action is one kind of DoAction. run returns the reply's body, or nil for no reply.
type action struct {
	name, description string
	run               func(ctx context.Context, body []byte) ([]byte, error)
}

var actions = []action{
	newAction(flightsql.CreatePreparedStatementActionType, "Prepare a statement.", caller.prepare),
	newAction(flightsql.CreatePreparedSubstraitPlanActionType, "Prepare a Substrait plan.", caller.prepareSubstrait),
	newAction(flightsql.ClosePreparedStatementActionType, "Close a prepared statement.", caller.closeStatement),
	newAction(flightsql.BeginTransactionActionType, "Begin the session's transaction.",
		caller.beginTransaction),
	newAction(flightsql.EndTransactionActionType, "Commit or roll back the transaction.", caller.endTransaction),
	newAction(flightsql.CancelQueryActionType, "Cancel a query; the older form of CancelFlightInfo.",
		caller.cancelQuery),
	newAction(flight.CancelFlightInfoActionType, "Cancel a query.", caller.cancelFlightInfo),
	newAction(flight.SetSessionOptionsActionType, "Change settings of the session.", caller.setOptions),
	newAction(flight.GetSessionOptionsActionType, "List the settings of the session.", caller.getOptions),
	newAction(flight.CloseSessionActionType, "Close the session and drop its temporary objects.", caller.closeSession),
}

// newAction adds decoding and encoding to a handler. Flight SQL wraps its messages in Any, and Flight does not.
func newAction[Request proto.Message](
	name, description string, handle func(caller, context.Context, Request) (proto.Message, error),
) action {
	kind := (*new(Request)).ProtoReflect().Type()
	wrapped := strings.HasSuffix(string(kind.Descriptor().FullName().Parent()), ".sql")
	return action{name, description, func(ctx context.Context, body []byte) ([]byte, error) {
		request := kind.New().Interface().(Request)
		if err := unmarshal(body, request, wrapped); err != nil {
			return nil, fault.New(fault.Invalid, "the body of the action %s cannot be read: %w", name, err)
		}
		reply, err := handle(callerOf(ctx), ctx, request)
		if err == nil && reply != nil && wrapped {
			reply, err = anypb.New(reply)
		}
		if err != nil || reply == nil {
			return nil, err
		}
		return proto.MarshalOptions{}.MarshalAppend([]byte{}, reply)
	}}
}

func unmarshal(body []byte, message proto.Message, wrapped bool) error {
	if !wrapped {
		return proto.Unmarshal(body, message)
	}
	var wrapper anypb.Any
	if err := proto.Unmarshal(body, &wrapper); err != nil {
		return err
	}
	return wrapper.UnmarshalTo(message)
}

// ListActions lists the actions that work.
func (s *service) ListActions(_ *flight.Empty, stream flight.FlightService_ListActionsServer) error {
	for _, a := range actions {
		if err := stream.Send(&flight.ActionType{Type: a.name, Description: a.description}); err != nil {
			return err
		}
	}
	return nil
}

// DoAction runs one of the actions.
func (s *service) DoAction(request *flight.Action, stream flight.FlightService_DoActionServer) error {
	for _, a := range actions {
		if a.name != request.GetType() {
			continue
		}
		reply, err := a.run(stream.Context(), request.GetBody())
		if err != nil || reply == nil {
			return err
		}
		return stream.Send(&flight.Result{Body: reply})
	}
	return fault.New(fault.Unsupported, "the action %q is not supported", request.GetType())
}

// transactionID stands for the one transaction of the caller's session, so it gives no access and is valid anywhere.
const transactionID = "session"

// beginTransaction begins the session's one transaction, which covers all that the session does until it ends.
func (c caller) beginTransaction(context.Context, *pb.ActionBeginTransactionRequest) (proto.Message, error) {
	c.Begin()
	return &pb.ActionBeginTransactionResult{TransactionId: []byte(transactionID)}, nil
}

func (c caller) endTransaction(ctx context.Context, request *pb.ActionEndTransactionRequest) (proto.Message, error) {
	if string(request.GetTransactionId()) != transactionID {
		return nil, errNotIssued
	}
	switch request.GetAction() {
	case flightsql.EndTransactionCommit:
		if err := c.reportLoss(); err != nil {
			return nil, err
		}
		err := c.Commit(ctx)
		if err != nil && c.keepsFailedTransaction() {
			c.Begin()
		}
		return nil, err
	case flightsql.EndTransactionRollback:
		c.Rollback()
	default:
		return nil, fault.New(fault.Invalid, "a transaction ends with either a commit or a rollback")
	}
	return nil, nil
}

func (c caller) cancel(info *flight.FlightInfo) error {
	for _, endpoint := range info.GetEndpoint() {
		if partitionTicket.marks(endpoint.GetTicket().GetTicket()) {
			return fault.New(fault.Unsupported,
				"a partition cannot be canceled by its ticket, since any replica may be running it; "+
					"cancel the call that reads it")
		}
		r, err := c.findResult(endpoint.GetTicket().GetTicket())
		if err != nil {
			return err
		}
		r.cancel()
	}
	return nil
}

func (c caller) cancelFlightInfo(_ context.Context, request *pb.CancelFlightInfoRequest) (proto.Message, error) {
	return &pb.CancelFlightInfoResult{Status: flight.CancelStatusCancelled}, c.cancel(request.GetInfo())
}

//nolint:staticcheck // the action is deprecated, but older clients have no other
func (c caller) cancelQuery(_ context.Context, request *pb.ActionCancelQueryRequest) (proto.Message, error) {
	var info flight.FlightInfo
	if err := proto.Unmarshal(request.GetInfo(), &info); err != nil {
		return nil, fault.New(fault.Invalid, "the FlightInfo to cancel cannot be read: %w", err)
	}
	return &pb.ActionCancelQueryResult{Result: pb.ActionCancelQueryResult_CANCEL_RESULT_CANCELLED}, c.cancel(&info)
}

func (c caller) closeSession(context.Context, *pb.CloseSessionRequest) (proto.Message, error) {
	c.service.mu.Lock()
	defer c.service.mu.Unlock()
	if c.Ownership() != engine.Common {
		c.lose("a client closed it") // others may hold the same token
	}
	return &pb.CloseSessionResult{Status: flight.CloseSessionResultClosed}, nil
}
