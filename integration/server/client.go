package server

import (
	"context"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"

	"chevron/integration/answer"
)

// Client is one Flight SQL session.
type Client struct {
	connection *grpc.ClientConn
	flight     *flightsql.Client
	headers    metadata.MD
	// substrait says that a statement is a Substrait plan, and not SQL.
	substrait bool
}

// Connect opens a session as the stock drivers do: by a handshake, whose token
// then goes with every call.
func (p *Process) Connect(ctx context.Context) (*Client, error) {
	return p.ConnectAs(ctx, "integration")
}

// ConnectAs is [Process.Connect] under a user's name, for a server that checks no passwords.
func (p *Process) ConnectAs(ctx context.Context, user string) (*Client, error) {
	plaintext := grpc.WithTransportCredentials(insecure.NewCredentials())
	connection, err := grpc.NewClient(p.Address, plaintext, grpc.WithNoProxy())
	if err != nil {
		return nil, err
	}
	client := &flightsql.Client{Client: flight.NewClientFromConn(connection, nil), Alloc: memory.DefaultAllocator}
	authenticated, err := client.Client.AuthenticateBasicToken(ctx, user, "")
	if err != nil {
		return nil, errors.Join(fmt.Errorf("handshake: %w", err), connection.Close())
	}
	headers, _ := metadata.FromOutgoingContext(authenticated)
	return &Client{connection: connection, flight: client, headers: headers}, nil
}

// Substrait returns the same session for statements that are Substrait plans.
func (c *Client) Substrait() *Client {
	return &Client{connection: c.connection, flight: c.flight, headers: c.headers, substrait: true}
}

func (c *Client) execute(ctx context.Context, statement string) (*flight.FlightInfo, error) {
	if c.substrait {
		return c.flight.ExecuteSubstrait(ctx, flightsql.SubstraitPlan{Plan: []byte(statement)})
	}
	return c.flight.Execute(ctx, statement)
}

// EndSession ends the session at once. Otherwise it outlives the connection by the server's idle timeout.
func (c *Client) EndSession(ctx context.Context) error {
	_, err := c.flight.CloseSession(metadata.NewOutgoingContext(ctx, c.headers), &flight.CloseSessionRequest{})
	return err
}

// Close closes the connection. Unlike arrow-go's own Close, it is safe during a call.
func (c *Client) Close() error { return c.connection.Close() }

// Stream runs a statement and passes its batches to consume.
func (c *Client) Stream(ctx context.Context, statement string, consume func(array.RecordReader) error) error {
	ctx, cancel := context.WithCancel(metadata.NewOutgoingContext(ctx, c.headers))
	defer cancel()
	info, err := c.execute(ctx, statement)
	if err != nil {
		return err
	}
	if len(info.Endpoint) != 1 {
		return fmt.Errorf("the FlightInfo has %d endpoints, want 1", len(info.Endpoint))
	}
	stream, err := c.flight.DoGet(ctx, info.Endpoint[0].Ticket)
	if err != nil {
		return err
	}
	defer stream.Release()
	return consume(stream)
}

// Query returns a statement's answer, all of whose batches must pass Arrow's full validation.
func (c *Client) Query(ctx context.Context, statement string) (result *answer.Result, err error) {
	err = c.Stream(ctx, statement, func(stream array.RecordReader) error {
		result, err = answer.Read(answer.Validated(stream))
		return err
	})
	return result, err
}
