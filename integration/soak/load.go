package soak

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"

	"chevron/integration/answer"
	"chevron/integration/dataset"
	"chevron/integration/server"
	"chevron/integration/workload"
)

// disruptedShare is the share of the concurrent clients' queries that are canceled, or lose their connection.
const disruptedShare = 0.1

var errWrongAnswer = errors.New("wrong answer")

// load is the clients of one server.
type load struct {
	process *server.Process
	queries []workload.Query
	// right has an answer to each query that the oracle has accepted.
	right []*answer.Result

	verifying sync.Mutex
	data      *dataset.Dataset

	failures failures
}

// ordinaryUser runs TPC-H and the lookups.
const ordinaryUser = "analyst"

type queryCounts struct{ answered, canceled, dropped atomic.Int64 }

// Latency sums up the times of many queries.
type Latency struct {
	Count       int
	Median, P99 time.Duration
}

func (l *load) withClient(ctx context.Context, use func(*server.Client) error) error {
	return l.withClientOf(ctx, ordinaryUser, use)
}

func (l *load) withClientOf(ctx context.Context, user string, use func(*server.Client) error) error {
	client, err := l.process.ConnectAs(ctx, user)
	if err != nil {
		return err
	}
	defer client.Close() //nolint:errcheck // a dropped connection is closed already
	return use(client)
}

func (l *load) warmUp(ctx context.Context) error {
	return l.withClient(ctx, func(client *server.Client) error {
		for _, query := range l.queries {
			got, err := client.Query(ctx, query.SQL)
			if err == nil {
				err = l.verify(ctx, query, got)
			}
			if err != nil {
				return err
			}
			l.right = append(l.right, got)
		}
		return client.EndSession(ctx)
	})
}

func (l *load) verify(ctx context.Context, query workload.Query, got *answer.Result) error {
	l.verifying.Lock()
	defer l.verifying.Unlock()
	if err := l.data.Verify(context.WithoutCancel(ctx), query.SQL, got); err != nil {
		return fmt.Errorf("%w to %s: %w", errWrongAnswer, query.Name, err)
	}
	return nil
}

// client runs the queries, in an order of its own, until ctx ends. Of the share that is disrupted, half are canceled, a
// quarter lose their connection at a random time, and a quarter lose it in the middle of a large result.
func (l *load) client(ctx context.Context, seed uint64, disrupted float64, counts *queryCounts) (err error) {
	random := rand.New(rand.NewPCG(seed, 0))
	order, next := random.Perm(len(l.queries)), 0
	last := 10 * time.Millisecond
	for err == nil {
		err = l.withClient(ctx, func(client *server.Client) error {
			for ; ; next++ {
				i := order[next%len(order)]
				start := time.Now()
				chance := random.Float64()
				switch delay := time.Duration(random.Int64N(int64(last))); {
				case chance < disrupted/2:
					counts.canceled.Add(1)
					cancelAfter(ctx, client, l.queries[i].SQL, delay)
				case chance < disrupted*3/4:
					counts.dropped.Add(1)
					defer time.AfterFunc(delay, func() { _ = client.Close() }).Stop()
					_ = client.Stream(ctx, l.queries[i].SQL, answer.Discard) // it is meant to fail
					return nil
				case chance < disrupted:
					counts.dropped.Add(1)
					err := client.Stream(ctx, "FROM lineitem", func(records array.RecordReader) error {
						records.Next()
						return errors.Join(records.Err(), client.Close())
					})
					return l.failures.count(ctx, "the start of lineitem", err)
				default:
					if err := l.ask(ctx, client, i, counts); err != nil {
						return err
					}
					last = time.Since(start)
				}
			}
		})
	}
	return err
}

func cancelAfter(ctx context.Context, client *server.Client, sql string, delay time.Duration) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer time.AfterFunc(delay, cancel).Stop()
	_ = client.Stream(ctx, sql, answer.Discard) // it is meant to fail
}

func (l *load) ask(ctx context.Context, client *server.Client, i int, counts *queryCounts) error {
	got, err := client.Query(ctx, l.queries[i].SQL)
	if err != nil {
		return l.failures.count(ctx, l.queries[i].Name, err)
	}
	counts.answered.Add(1)
	if answer.Identical(got, l.right[i]) {
		return nil
	}
	return l.verify(ctx, l.queries[i], got)
}

// saturate keeps every core busy until ctx ends.
func (l *load) saturate(ctx context.Context) error {
	return l.withClient(ctx, func(client *server.Client) error {
		return client.Stream(ctx, "SELECT max(hash(range)) FROM range(1000000000000000)", answer.Discard)
	})
}

// lookUp times key lookups, with a pause after each, until ctx ends.
func (l *load) lookUp(ctx context.Context, pause time.Duration, latency *Latency) error {
	var times []time.Duration
	defer func() {
		slices.Sort(times)
		if len(times) > 0 {
			*latency = Latency{len(times), times[len(times)/2], times[len(times)*99/100]}
		}
	}()
	return l.withClient(ctx, func(client *server.Client) error {
		for ; ctx.Err() == nil; time.Sleep(pause) {
			key := 1 + 32*(len(times)*7919%1000) // TPC-H uses the first keys of every 32; the prime scatters them
			start := time.Now()
			const query = "SELECT o_orderkey, o_custkey, o_totalprice FROM orders WHERE o_orderkey = "
			got, err := client.Query(ctx, fmt.Sprint(query, key))
			if err != nil {
				if err := l.failures.count(ctx, "a key lookup", err); err != nil {
					return err
				}
				continue
			}
			times = append(times, time.Since(start))
			if len(got.Rows) != 1 || got.Rows[0][0].String() != fmt.Sprint(key) {
				return fmt.Errorf("%w to the lookup of order %d:\n%s", errWrongAnswer, key, got)
			}
		}
		return nil
	})
}
