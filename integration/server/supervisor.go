package server

import (
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"chevron/integration/answer"
)

// Settings are the session settings that must never change an answer.
type Settings struct {
	TinyBatches bool
	NoRules     bool
	// TinyThresholds makes operators partition and split at a few rows.
	TinyThresholds bool
	// FalseEstimates makes estimates far too high or too low. With TinyThresholds, every join is planned again.
	FalseEstimates bool
	// SpillPast, if not zero, makes every operator spill once it needs this many bytes.
	SpillPast int
}

// Sweep has the combinations of settings that tests run with, the default first.
var Sweep = []Settings{
	{},
	{TinyBatches: true},
	{NoRules: true},
	{TinyBatches: true, NoRules: true},
	{TinyBatches: true, TinyThresholds: true},
	{TinyBatches: true, SpillPast: 1},
	{TinyBatches: true, TinyThresholds: true, FalseEstimates: true, SpillPast: 400},
}

func (s Settings) statements() []string {
	var statements []string
	if s.TinyBatches {
		statements = append(statements, "SET batch_size = 3")
	}
	if s.TinyThresholds {
		statements = append(statements, "SET shrink_thresholds = true")
	}
	if s.FalseEstimates {
		statements = append(statements, "SET false_estimates = 'mixed'")
	}
	if s.NoRules {
		statements = append(statements, "SET disabled_rules = 'all'")
	}
	if s.SpillPast > 0 {
		statements = append(statements, fmt.Sprintf("SET operator_memory = %d", s.SpillPast))
	}
	return statements
}

func (s Settings) String() string {
	if s == (Settings{}) {
		return "default settings"
	}
	return fmt.Sprintf("%q", s.statements())
}

// Supervisor keeps a server running over a lake, with a session for each
// combination of settings. After a statement that kills the server or runs out
// of time, the next one gets a new server. It is not safe for concurrent use.
type Supervisor struct {
	Binary  Binary
	Lake    string
	Flags   []string
	Timeout time.Duration // for each statement

	process  *Process
	sessions map[Settings]*Client
}

// Query returns a statement's answer. An error that is no [Refusal] carries what the server printed.
func (s *Supervisor) Query(ctx context.Context, settings Settings, statement string) (*answer.Result, error) {
	session, err := s.session(ctx, settings)
	if err != nil {
		return nil, err
	}
	s.process.output.take()
	ctx, cancel := context.WithTimeout(ctx, s.Timeout)
	defer cancel()
	result, err := session.Query(ctx, statement)
	if _, refused := Refusal(err); err == nil || refused {
		return result, err
	}
	output := s.process.output
	if code := status.Code(err); code == codes.Unavailable || code == codes.DeadlineExceeded || ctx.Err() != nil {
		err = errors.Join(err, s.Close())
	}
	return nil, fmt.Errorf("%w\n%s", err, output.take())
}

func (s *Supervisor) session(ctx context.Context, settings Settings) (session *Client, err error) {
	if s.process == nil {
		s.process, err = s.Binary.Serve(s.Lake, s.Flags...)
		if err != nil {
			return nil, err
		}
		s.sessions = map[Settings]*Client{}
	}
	if session, ok := s.sessions[settings]; ok {
		return session, nil
	}
	session, err = s.process.Connect(ctx)
	if err != nil {
		return nil, err
	}
	for _, statement := range settings.statements() {
		if _, err := session.Query(ctx, statement); err != nil {
			// Flattened, so that it cannot pass for a refusal of the caller's statement.
			return nil, errors.Join(errors.New(statement+": "+err.Error()), session.Close())
		}
	}
	s.sessions[settings] = session
	return session, nil
}

// Usage is [Process.Usage] for the server that the next statement will find.
func (s *Supervisor) Usage(ctx context.Context) (Usage, error) {
	if _, err := s.session(ctx, Settings{}); err != nil {
		return Usage{}, err
	}
	return s.process.Usage()
}

// Close stops the server, if one is running. It fails if the race detector has reported anything.
func (s *Supervisor) Close() (err error) {
	if s.process == nil {
		return nil
	}
	for _, session := range s.sessions {
		err = errors.Join(err, session.Close())
	}
	s.process.Stop()
	err = errors.Join(err, s.process.Races())
	s.process = nil
	return err
}

// Refusal returns the status of an error by which the server declined a
// statement in good order. An internal error, a crash or a timeout is no refusal.
func Refusal(err error) (*status.Status, bool) {
	var carrier interface{ GRPCStatus() *status.Status }
	if !errors.As(err, &carrier) {
		return nil, false
	}
	switch refusal := carrier.GRPCStatus(); refusal.Code() {
	case codes.Internal, codes.Unknown, codes.Unavailable, codes.DeadlineExceeded, codes.Canceled:
		return nil, false
	default:
		return refusal, true
	}
}
