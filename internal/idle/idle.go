// Package idle lets code that is about to wait for a network tell whoever lent it a core.
package idle

import "context"

// Waiter calls wait, and lets others compute meanwhile.
type Waiter func(wait func())

type waiterKey struct{}

// With returns a context under which [Wait] goes through a waiter. Only the calling goroutine may wait under it.
func With(ctx context.Context, waiter Waiter) context.Context {
	return context.WithValue(ctx, waiterKey{}, waiter)
}

// Without returns a context that other goroutines may wait under.
func Without(ctx context.Context) context.Context {
	if waiterOf(ctx) == nil {
		return ctx
	}
	return With(ctx, nil)
}

func waiterOf(ctx context.Context) Waiter {
	waiter, _ := ctx.Value(waiterKey{}).(Waiter)
	return waiter
}

// Wait calls something that mostly waits, with a context that it may pass to other goroutines.
func Wait(ctx context.Context, wait func(context.Context) error) (err error) {
	waiter := waiterOf(ctx)
	if waiter == nil {
		return wait(ctx)
	}
	waiter(func() { err = wait(With(ctx, nil)) })
	return err
}
