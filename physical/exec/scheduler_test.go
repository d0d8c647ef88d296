package exec

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"chevron/fault"
)

func newTestQuery(ctx context.Context, s *Scheduler) *Query {
	return NewQuery(ctx, Options{Scheduler: s, BatchSize: 4})
}

func TestActionsRunInMorselOrder(t *testing.T) {
	// Free actions are deferred; heavy ones make their workers wait.
	for _, bytes := range []int64{0, maxDeferredBytes} {
		var got, want []int
		for morsel := range 500 {
			for step := range morsel % 4 {
				want = append(want, 4*morsel+step)
			}
		}
		err := newTestQuery(t.Context(), NewScheduler(8)).Parallel(500, func(w *Worker, morsel int) error {
			for step := range morsel % 4 {
				runtime.Gosched()
				if err := w.InOrder(bytes, func() error { got = append(got, 4*morsel+step); return nil }); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil || !slices.Equal(got, want) {
			t.Fatalf("actions of %d bytes ran as %v, error %v", bytes, got, err)
		}
	}
}

func TestABlockedConsumerHoldsNoSlotAndBoundsItsQuery(t *testing.T) {
	scheduler, blocked, release, done := NewScheduler(2), make(chan struct{}), make(chan struct{}), make(chan error)
	var started atomic.Int32
	go func() {
		done <- newTestQuery(t.Context(), scheduler).Parallel(100, func(w *Worker, morsel int) error {
			started.Add(1)
			return w.InOrder(maxDeferredBytes, func() error {
				if morsel == 0 {
					close(blocked)
					<-release
				}
				return nil
			})
		})
	}()
	<-blocked
	// Both morsels of this query must run at once, so it needs every slot.
	meet := make(chan struct{})
	err := newTestQuery(t.Context(), scheduler).Parallel(2, func(_ *Worker, morsel int) error {
		if morsel == 0 {
			meet <- struct{}{}
		} else {
			<-meet
		}
		return nil
	})
	if n := started.Load(); n > 4 {
		t.Errorf("%d morsels ran ahead of a blocked consumer", n)
	}
	close(release)
	if err := errors.Join(err, <-done); err != nil {
		t.Fatal(err)
	}
}

func TestAFailureWakesWaitingWorkersAndFreesTheirSlots(t *testing.T) {
	scheduler := NewScheduler(4)
	err := newTestQuery(t.Context(), scheduler).Parallel(10, func(w *Worker, morsel int) error {
		if morsel == 0 {
			panic("an operator's bug")
		}
		return w.AwaitTurn()
	})
	if fault.CodeOf(err) != fault.Internal || !strings.Contains(err.Error(), "an operator's bug") {
		t.Fatalf("error %v", err)
	}
	// A worker that came too late to join may hold a slot for a moment.
	for taken := range scheduler.Workers() {
		select {
		case <-scheduler.free:
		case <-time.After(time.Minute):
			t.Fatalf("only %d slots are free", taken)
		}
	}
}

func TestAWorkerThatNeverYieldsLosesItsSlot(t *testing.T) {
	scheduler := NewScheduler(1)
	stuck, release, ended := make(chan struct{}), make(chan struct{}), make(chan error)
	go func() {
		ended <- newTestQuery(t.Context(), scheduler).Parallel(1, func(*Worker, int) error {
			close(stuck)
			<-release
			return nil
		})
	}()
	<-stuck
	err := newTestQuery(t.Context(), scheduler).Parallel(1, func(*Worker, int) error {
		close(release)
		return nil
	})
	if other := <-ended; err != nil || other != nil || len(scheduler.free) != 1 {
		t.Fatalf("errors %v and %v, with %d free slots", err, other, len(scheduler.free))
	}
}

func TestNewQueriesPassTheQueueButCannotStarveIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		scheduler := NewScheduler(1)
		held := scheduler.acquire(false)
		order := make(chan string, 5)
		for _, name := range []string{"a", "b", "c", "new1", "new2"} {
			go func() {
				turn := scheduler.acquire(strings.HasPrefix(name, "new"))
				order <- name
				scheduler.release(turn)
			}()
			synctest.Wait()
		}
		scheduler.release(held)
		for _, want := range []string{"new1", "a", "new2", "b", "c"} {
			if got := <-order; got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		}
		time.Sleep(overdue) // the watch ends
	})
}

func TestCancellationEndsAMorsel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	err := newTestQuery(ctx, NewScheduler(2)).Parallel(2, func(w *Worker, _ int) (err error) {
		for cancel(); err == nil; {
			err = w.Check()
		}
		return err
	})
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("error %v, want cancellation", err)
	}
}

func TestTheEarliestMorselDecidesTheError(t *testing.T) {
	early, late, lateHasFailed := errors.New("early"), errors.New("late"), make(chan struct{})
	var delivered []int
	err := newTestQuery(t.Context(), NewScheduler(3)).Parallel(3, func(w *Worker, morsel int) error {
		if morsel == 2 {
			defer close(lateHasFailed)
			return late
		}
		<-lateHasFailed
		for w.job.isWanted(2) {
			runtime.Gosched()
		}
		err := w.InOrder(maxDeferredBytes*4, func() error {
			delivered = append(delivered, morsel)
			return nil
		})
		if morsel == 1 {
			return early
		}
		return err
	})
	if !errors.Is(err, early) || !slices.Equal(delivered, []int{0, 1}) {
		t.Fatalf("error %v, after the actions of %v", err, delivered)
	}
}

func TestAWorkerHoldsNoSlotWhileItAwaitsTheNetwork(t *testing.T) {
	scheduler := NewScheduler(1)
	err := newTestQuery(t.Context(), scheduler).Parallel(3, func(w *Worker, _ int) error {
		w.Await(func() {
			if scheduler.IsBusy() {
				t.Error("the slot is held during the wait")
			}
		})
		if !scheduler.IsBusy() {
			t.Error("the worker goes on without a slot")
		}
		return nil
	})
	if err != nil || scheduler.IsBusy() {
		t.Errorf("the error is %v, and the slot is held: %v", err, scheduler.IsBusy())
	}
}
