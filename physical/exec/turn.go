package exec

import "sync"

// maxDeferredBytes bounds, for each worker, the results that wait for earlier morsels.
const maxDeferredBytes = 24 << 20

// turns puts the effects of a run's morsels in order. The run's mutex guards it.
type turns struct {
	changed sync.Cond
	// head is the first morsel that has not finished or still has deferred actions.
	head     int
	finished map[int]bool
	deferred map[int][]action
	bytes    int64
	// draining is set while a worker runs the head's deferred actions.
	draining bool
}

type action struct {
	bytes int64
	do    func() error
}

func (t *turns) isTurnOf(morsel int) bool { return t.head == morsel && !t.draining }

// AwaitTurn returns once all earlier morsels are finished. What the worker then
// does until its morsel ends is ordered with, and exclusive of, the other workers' turns.
func (w *Worker) AwaitTurn() error {
	if w.hasTurn {
		return nil
	}
	r := w.run
	r.mu.Lock()
	w.hasTurn = r.isTurnOf(w.morsel)
	r.mu.Unlock()
	if !w.hasTurn {
		w.idle(func() {
			r.mu.Lock()
			defer r.mu.Unlock()
			for !r.isTurnOf(w.morsel) && r.err == nil {
				r.changed.Wait()
			}
			w.hasTurn = r.err == nil
		})
	}
	if !w.hasTurn {
		return errAbandoned
	}
	return nil
}

// InOrder runs do after the actions of all earlier batches: now, or later and on
// another worker, so do must own the given bytes of data that it uses. It may
// block, as on a slow client; that holds back the query but takes no slot.
func (w *Worker) InOrder(bytes int64, do func() error) (err error) {
	if r := w.run; !w.hasTurn {
		r.mu.Lock()
		later := !r.isTurnOf(w.morsel) && r.bytes+bytes <= maxDeferredBytes*int64(len(w.query.workers))
		if later {
			if r.deferred == nil {
				r.deferred = map[int][]action{}
			}
			r.deferred[w.morsel], r.bytes = append(r.deferred[w.morsel], action{bytes, do}), r.bytes+bytes
		}
		r.mu.Unlock()
		if later {
			return nil
		}
	}
	if err := w.AwaitTurn(); err != nil {
		return err
	}
	w.idle(func() { err = do() })
	return err
}

// finishMorsel passes the turn on, running the actions that were waiting for it.
func (w *Worker) finishMorsel() (err error) {
	r := w.run
	for actions, more := r.advance(w.morsel, false); more; actions, more = r.advance(w.morsel, true) {
		w.idle(func() {
			for i := 0; i < len(actions) && err == nil; i++ {
				err = actions[i].do()
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// advance moves the head past finished morsels. It returns true if the caller is to run some actions and call again.
func (r *run) advance(finished int, draining bool) ([]action, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !draining {
		if r.isTurnOf(finished) {
			r.head++
		} else {
			if r.finished == nil {
				r.finished = map[int]bool{}
			}
			r.finished[finished] = true
			return nil, false
		}
	}
	for r.err == nil {
		if actions := r.deferred[r.head]; actions != nil {
			delete(r.deferred, r.head)
			for _, a := range actions {
				r.bytes -= a.bytes
			}
			r.draining = true
			return actions, true
		}
		if !r.finished[r.head] {
			break
		}
		delete(r.finished, r.head)
		r.head++
	}
	r.draining = false
	r.changed.Broadcast()
	return nil, false
}
