// Package soak puts a server under many clients that run TPC-H, cancel queries and
// drop connections, if asked beside users who take all that they can. It checks every
// answer, that no ordinary query fails, and that the server is left holding nothing.
package soak

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"chevron/integration/dataset"
	"chevron/integration/server"
	"chevron/integration/workload"
)

// Options says how hard and how long.
type Options struct {
	Scale       float64
	Clients     int
	Duration    time.Duration
	MemoryLimit string
	// Workers, if not zero, is the server's GOMAXPROCS.
	Workers int
	// Hogs adds statements that want all memory or time, readers that stall, and large temporary tables.
	Hogs bool
	// AfterLoad, if set, is called once the clients have stopped, before the wait for the server to let go of all.
	AfterLoad func()
}

// Report is what a soak measured.
type Report struct {
	Answered, Canceled, Dropped int64
	// Failures has the errors of statements that should have worked.
	Failures []error
	// Hogs, Stalls and TemporaryTables count those that came to an end as they should.
	Hogs, Stalls, TemporaryTables int64
	// Exhausted is how many of the hogs ran out of memory.
	Exhausted int64
	// AloneRate and ConcurrentRate are the answers a second of one client, and of all.
	AloneRate, ConcurrentRate float64
	// Beside is a key lookup beside one endless query, and Among the same among all clients.
	Beside, Among Latency
	Before, After Held
	PeakMemory    int64
}

// Err returns the first of the failures, or nil if there are none.
func (r Report) Err() error {
	const shown = 20
	return errors.Join(r.Failures[:min(len(r.Failures), shown)]...)
}

// Held is what an idle server holds. Reserved leaves out the cache.
type Held struct{ Goroutines, Descriptors, Reserved, Spilled, Sessions int64 }

// Run soaks a new server. It goes on after a statement fails, so the caller must look at [Report.Err].
// peakMemory returns the most resident memory that a process has had.
func Run(ctx context.Context, binary server.Binary, o Options, peakMemory func(pid int) int64) (r Report, err error) {
	data, err := workload.TPCH.Dataset(ctx, o.Scale)
	if err != nil {
		return r, err
	}
	defer func() { err = errors.Join(err, data.Close()) }()
	l := &load{data: data}
	l.queries, err = workload.TPCH.Queries(ctx, o.Scale)
	if err != nil {
		return r, err
	}
	lake, err := data.Lake(ctx, dataset.Layout{})
	if err != nil {
		return r, err
	}
	var environment []string
	if o.Workers > 0 {
		environment = append(environment, fmt.Sprint("GOMAXPROCS=", o.Workers))
	}
	// A session outlives its connection, so it must expire well within the time that the server has to settle.
	l.process, err = binary.ServeWith(environment, lake,
		"--memory-limit", o.MemoryLimit, "--idle-timeout", "10s", server.WithMetrics)
	if err != nil {
		return r, err
	}
	defer func() { err = errors.Join(err, l.process.Drain()) }()
	if err := l.warmUp(ctx); err != nil {
		return r, err
	}
	r.Before, err = l.settle(ctx, func(h Held) bool { return h.Sessions == 0 })
	if err != nil {
		return r, err
	}
	if err := l.measure(ctx, o, &r); err != nil {
		return r, err
	}
	r.PeakMemory = peakMemory(l.process.PID())
	if o.AfterLoad != nil {
		o.AfterLoad()
	}
	r.After, err = l.settle(ctx, func(h Held) bool {
		return h.Goroutines <= r.Before.Goroutines && h.Descriptors <= r.Before.Descriptors &&
			h.Reserved <= r.Before.Reserved && h.Spilled+h.Sessions == 0
	})
	if err != nil {
		return r, fmt.Errorf("%w; it began with %+v", err, r.Before)
	}
	return r, nil
}

func (l *load) measure(ctx context.Context, o Options, r *Report) (err error) {
	brief := min(o.Duration/4, 20*time.Second)
	var alone, concurrent queryCounts
	if err := during(ctx, brief, func(ctx context.Context) error { return l.client(ctx, 0, 0, &alone) }); err != nil {
		return err
	}
	lookUpBeside := func(ctx context.Context) error { return l.lookUp(ctx, time.Millisecond, &r.Beside) }
	if err := during(ctx, brief, l.saturate, lookUpBeside); err != nil {
		return err
	}
	lookUpAmong := func(ctx context.Context) error { return l.lookUp(ctx, 20*time.Millisecond, &r.Among) }
	tasks := []func(context.Context) error{lookUpAmong}
	for seed := range uint64(o.Clients) {
		client := func(ctx context.Context) error { return l.client(ctx, seed, disruptedShare, &concurrent) }
		tasks = append(tasks, client)
	}
	var greedy greedyCounts
	if o.Hogs {
		more, err := l.greedyClients(ctx, &greedy)
		if err != nil {
			return err
		}
		tasks = append(tasks, more...)
	}
	err = during(ctx, o.Duration, tasks...)
	r.Failures = l.failures.list
	r.Hogs = greedy.hogs.Load()
	r.Exhausted = greedy.exhausted.Load()
	r.Stalls = greedy.stalls.Load()
	r.TemporaryTables = greedy.temporaryTables.Load()
	r.Answered = concurrent.answered.Load()
	r.Canceled = concurrent.canceled.Load()
	r.Dropped = concurrent.dropped.Load()
	r.AloneRate = float64(alone.answered.Load()) / brief.Seconds()
	r.ConcurrentRate = float64(r.Answered) / o.Duration.Seconds()
	return err
}

// during runs tasks at once until the time is up or one fails.
func during(ctx context.Context, duration time.Duration, tasks ...func(context.Context) error) error {
	limited, cancel := context.WithCancel(ctx)
	defer cancel()
	defer time.AfterFunc(duration, cancel).Stop()
	group, limited := errgroup.WithContext(limited)
	for _, task := range tasks {
		group.Go(func() error {
			if err := task(limited); limited.Err() == nil || errors.Is(err, errWrongAnswer) {
				return err
			}
			return nil
		})
	}
	return errors.Join(group.Wait(), ctx.Err())
}

// settle waits until what the server holds is acceptable twice in a row.
func (l *load) settle(ctx context.Context, acceptable func(Held) bool) (held Held, _ error) {
	const timeout, pause = 30 * time.Second, 200 * time.Millisecond
	wasAcceptable := false
	for deadline := time.Now().Add(timeout); time.Now().Before(deadline); time.Sleep(pause) {
		m, err := l.process.Metrics(ctx)
		if err != nil {
			return held, err
		}
		held = Held{
			Goroutines:  int64(m["go_goroutines"]),
			Descriptors: int64(m["process_open_fds"]),
			Reserved:    int64(m["chevron_memory_reserved_bytes"] - m["chevron_cache_bytes"]),
			Spilled:     int64(m["chevron_spill_bytes"]),
			Sessions:    int64(m["chevron_sessions"]),
		}
		isAcceptable := acceptable(held)
		if isAcceptable && wasAcceptable {
			return held, nil
		}
		wasAcceptable = isAcceptable
	}
	return held, fmt.Errorf("the idle server still holds %+v", held)
}
