package flightsvc

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"chevron/engine"
	"chevron/fault"
)

const (
	// maxTicketBytes bounds the tickets of one reply, each of which repeats the query, to what any client receives.
	maxTicketBytes = 3 << 20
	// concealedBytes is what a snapshot of hidden tables is padded to a multiple of. It holds about ten.
	concealedBytes = 2 << 10
)

// claims is the content of a ticket or of a snapshot token, which need nothing from the server that issued them.
type claims[T any] struct {
	Content T
	Expires time.Time
}

// splitMetadata is the app_metadata of a FlightInfo.
type splitMetadata struct {
	Partial  bool                      `json:"partial"`
	Snapshot string                    `json:"snapshot"`
	Columns  []engine.ColumnStatistics `json:"columns,omitempty"`
}

// partitionedInfo describes a query as partitions, or returns nil if none were asked for or the command cannot
// have any.
func (c caller) partitionedInfo(
	ctx context.Context, descriptor *flight.FlightDescriptor, command proto.Message,
) (*flight.FlightInfo, error) {
	options, err := c.splitOptions(ctx)
	if err != nil || options.Most == 0 {
		return nil, err
	}
	for {
		split, err := c.split(ctx, command, options.SplitOptions)
		if err == nil && split == nil && options.Snapshots != nil {
			err = fault.New(fault.Invalid, "the header %s is only for a query that any replica can read: "+
				"no command, script or EXPLAIN, and none of temporary objects or in a transaction", SnapshotHeader)
		}
		if split == nil {
			return nil, err
		}
		info, err := c.splitInfo(descriptor, split, options)
		if err != nil || len(info.Endpoint) == len(split.Partitions) {
			return info, err
		}
		options.Most = max(1, len(info.Endpoint))
	}
}

// split returns nil unless the command is SQL, with at most one row of parameters, that any replica can run.
func (c caller) split(ctx context.Context, command proto.Message, options engine.SplitOptions) (*engine.Split, error) {
	switch command := command.(type) {
	case *pb.CommandStatementQuery:
		return c.Split(ctx, command.GetQuery(), options)
	case *pb.CommandPreparedStatementQuery:
		statement, rows, err := c.findStatement(ctx, command.GetPreparedStatementHandle())
		if err != nil || len(rows) != 1 || statement.Columns == nil {
			return nil, err
		}
		return statement.Split(ctx, options, rows[0]...)
	}
	return nil, nil
}

// splitInfo has as many endpoints as fit into a reply.
func (c caller) splitInfo(
	descriptor *flight.FlightDescriptor, split *engine.Split, options splitOptions,
) (*flight.FlightInfo, error) {
	expires, snapshot := options.expires, split.Partitions[0].Snapshot
	padding, err := paddingFor(snapshot)
	if err != nil {
		return nil, err
	}
	issue := func(p purpose, content any) ([]byte, error) {
		encoded, err := json.Marshal(claims[any]{content, expires})
		return c.service.sealer.encrypt(p, c.user, append(encoded, padding...)), err
	}
	token, err := issue(snapshotToken, snapshot)
	if err != nil {
		return nil, err
	}
	info := newInfo(descriptor, c.describe(split.Columns), nil)
	info.Endpoint, info.Ordered = nil, len(split.Partitions) == 1
	info.TotalRecords, info.TotalBytes = split.Rows, split.Bytes
	metadata := splitMetadata{split.IsPartial, base64.RawURLEncoding.EncodeToString(token), split.Statistics}
	if info.AppMetadata, err = json.Marshal(metadata); err != nil {
		return nil, err
	}
	size := 0
	for _, partition := range split.Partitions {
		ticket, err := issue(partitionTicket, partition)
		if err != nil {
			return nil, err
		}
		size += len(ticket)
		if size > maxTicketBytes && len(split.Partitions) > 1 {
			break
		}
		endpoint := &flight.FlightEndpoint{
			Ticket: &flight.Ticket{Ticket: ticket}, ExpirationTime: timestamppb.New(expires),
		}
		if options.Replicas > 0 {
			endpoint.AppMetadata = fmt.Appendf(nil, `{"replica": %d}`, partition.Replica)
		}
		info.Endpoint = append(info.Endpoint, endpoint)
	}
	return info, nil
}

// paddingFor returns the spaces that keep the length of what holds a snapshot from telling of hidden tables.
func paddingFor(snapshot engine.Snapshot) ([]byte, error) {
	if !snapshot.Conceals() {
		return nil, nil
	}
	encoded, err := json.Marshal(snapshot)
	return bytes.Repeat([]byte(" "), concealedBytes-len(encoded)%concealedBytes), err
}

// redeem opens a ticket or a token, as the noun calls it, that any replica gave to the caller's user.
func redeem[T any](c caller, p purpose, noun string, encrypted []byte) (claimed claims[T], _ error) {
	encoded, ok := c.service.sealer.decrypt(p, c.user, encrypted)
	if !ok {
		return claimed, fault.New(fault.Denied,
			"the %s was not issued to this user by a server with this one's key; "+
				"replicas need the same --signing-key-file", noun)
	}
	if err := json.Unmarshal(encoded, &claimed); err != nil {
		return claimed, fault.New(fault.Invalid, "the %s is from another version of the server: %w", noun, err)
	}
	if expired(claimed.Expires) {
		return claimed, errTicketExpired
	}
	return claimed, nil
}

// planPartition returns the result of a ticket.
func (c caller) planPartition(ctx context.Context, ticket []byte) (*result, error) {
	partition, err := redeem[engine.Partition](c, partitionTicket, "ticket", ticket)
	if err != nil {
		return nil, err
	}
	query, err := c.PlanPartition(ctx, partition.Content)
	if err != nil {
		return nil, err
	}
	return c.newResult(query), nil
}
