// Package sweep runs statements on huge values against a server with a small memory limit and a short timeout.
// It measures the memory that each takes, and how long each works on after its deadline.
package sweep

import (
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"chevron/integration/calls"
	"chevron/integration/server"
)

const (
	// MemoryLimit is that of the server.
	MemoryLimit = 512_000_000
	// MaxResident is what it may really take.
	MaxResident = MemoryLimit * 5 / 4
	// patience is how long a statement may go on after its deadline, by the clock, before its server is killed.
	patience = 2 * time.Minute
	// maxStretch keeps a statement that waits, as for a disk, from lengthening the timeouts without end.
	maxStretch = 10
)

// Sizes are the ways in which arguments can be huge. A batch of copies of the shared value is over the memory limit.
var Sizes = []calls.Size{
	{Name: "one huge value", Rows: 1, Bytes: 32 << 20},
	{Name: "many large values", Rows: 100_000, Bytes: 64 << 10},
	{Name: "a shared value", Rows: 100_000, Bytes: 1 << 20, Shared: true},
	{Name: "huge frames", Rows: 4_000_000, Bytes: 32, Frames: true},
}

// Case is a statement to measure.
type Case struct{ Name, SQL string }

// Cases returns each call of some functions that can be given huge values, in each of the [Sizes].
func Cases(g *calls.Generator, functions []string) (cases []Case) {
	for _, function := range functions {
		for _, call := range g.Calls(function) {
			for _, size := range Sizes {
				if sql, ok := g.HugeQuery(call, size); ok {
					cases = append(cases, Case{fmt.Sprintf("%s: %s of %s", function, call.Expr, size.Name), sql})
				}
			}
		}
	}
	return cases
}

// Outcome is how a statement ended.
type Outcome struct {
	// Code is OK, DeadlineExceeded, ResourceExhausted or another refusal.
	Code codes.Code
	// Resident is the server's peak so far. One that is over [MaxResident] is due to this statement.
	Resident int64
	// Late is the processor time that the server used from the deadline until the client had its error, and Busy that
	// until the work had ended too. Unlike times by the clock, they do not grow when the machine is busy.
	Late, Busy time.Duration
	// LateByClock is how long after the deadline the client had its error. It tells only on a quiet machine.
	LateByClock time.Duration
}

// Runner runs one statement at a time. It starts a new server after one that broke a limit.
type Runner struct {
	Binary server.Binary
	Lake   string
	// Timeout is stretched on a busy machine, so that a statement gets about that much processor time.
	Timeout time.Duration

	// stretch is how much longer by the clock the last statement took than it computed.
	stretch float64
	process *server.Process
	client  *server.Client
}

func (r *Runner) start(ctx context.Context) (err error) {
	r.process, err = r.Binary.Serve(r.Lake, fmt.Sprintf("--memory-limit=%d", MemoryLimit))
	if err != nil {
		return err
	}
	r.client, err = r.process.Connect(ctx)
	return err
}

// Close stops the server, if one is running.
func (r *Runner) Close() (err error) {
	if r.client != nil {
		err = r.client.Close()
	}
	if r.process != nil {
		r.process.Stop()
	}
	r.process = nil
	r.client = nil
	return err
}

// Run measures a statement. It returns an error if that hangs, crashes the server or meets an internal error.
func (r *Runner) Run(ctx context.Context, sql string) (outcome Outcome, err error) {
	if r.process == nil {
		err = r.start(ctx)
	}
	if err == nil {
		outcome, err = r.measure(ctx, sql)
	}
	if err != nil || outcome.Resident > MaxResident {
		err = errors.Join(err, r.Close())
	}
	return outcome, err
}

func (r *Runner) measure(ctx context.Context, sql string) (Outcome, error) {
	timeout := time.Duration(float64(r.Timeout) * min(max(r.stretch, 1), maxStretch))
	ctx, cancel := context.WithTimeout(ctx, timeout+patience)
	defer cancel()
	setTimeout := fmt.Sprintf("SET statement_timeout = '%dms'", timeout.Milliseconds())
	if _, err := r.client.Query(ctx, setTimeout); err != nil {
		return Outcome{}, err
	}
	before, err := r.process.Usage()
	if err != nil {
		return Outcome{}, err
	}
	ended := make(chan error, 1)
	deadline := time.Now().Add(timeout)
	go func(client *server.Client) {
		_, err := client.Query(ctx, sql)
		ended <- err
	}(r.client)

	var failure error
	var atDeadline *server.Usage
	select {
	case failure = <-ended:
	case <-time.After(timeout):
		usage, err := r.process.Usage()
		if err != nil {
			return Outcome{}, err
		}
		atDeadline = &usage
		r.stretch = float64(timeout) / float64(usage.ProcessorTime-before.ProcessorTime+1)
		failure = <-ended
	}
	lateByClock := max(0, time.Since(deadline))
	_, refused := server.Refusal(failure)
	code := status.Code(failure)
	if failure != nil && !refused && (code != codes.DeadlineExceeded || ctx.Err() != nil) {
		return Outcome{}, failure
	}
	answered, err := r.process.Usage()
	if err == nil && code == codes.DeadlineExceeded {
		err = r.awaitIdle(ctx)
	}
	if err != nil {
		return Outcome{}, err
	}
	idle, err := r.process.Usage()
	outcome := Outcome{Code: code, Resident: idle.PeakResidentBytes, LateByClock: lateByClock}
	if atDeadline != nil {
		outcome.Late = answered.ProcessorTime - atDeadline.ProcessorTime
		outcome.Busy = idle.ProcessorTime - atDeadline.ProcessorTime
	}
	return outcome, err
}

// awaitIdle returns once no other query is running.
func (r *Runner) awaitIdle(ctx context.Context) error {
	// Asking takes about a millisecond, which counts as the server's.
	const interval = 50 * time.Millisecond
	for {
		others, err := r.client.Query(ctx, "SELECT 1 FROM system.running_queries OFFSET 1")
		if status.Code(err) != codes.DeadlineExceeded || ctx.Err() != nil {
			if err != nil || len(others.Rows) == 0 {
				return err
			}
		}
		time.Sleep(interval)
	}
}
