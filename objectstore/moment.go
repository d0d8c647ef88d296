package objectstore

import (
	"context"
	"sync"
)

// Moment is the time of one statement. A statement has to see only the changes that came
// before it, so a store may answer all its questions from one listing. The zero value is ready.
type Moment struct{ answers sync.Map }

type momentKey struct{}

// In returns a context under which stores may describe objects as they were at any time since its first use.
func (m *Moment) In(ctx context.Context) context.Context {
	return context.WithValue(ctx, momentKey{}, m)
}

// OncePerMoment returns what compute gave for a key in the moment of a context, or the zero value if it has none.
func OncePerMoment[T any](ctx context.Context, key any, compute func() T) (answer T) {
	if m, ok := ctx.Value(momentKey{}).(*Moment); ok {
		once, _ := m.answers.LoadOrStore(key, sync.OnceValue(compute))
		answer = once.(func() T)()
	}
	return answer
}

type unsettledKey struct{}

// Unsettled returns a context for objects that are only ever published whole, and never written in place.
// A store then describes a new one at once, without waiting until a further write would show in its version.
func Unsettled(ctx context.Context) context.Context {
	return context.WithValue(ctx, unsettledKey{}, true)
}

// IsUnsettled reports whether a context comes from [Unsettled].
func IsUnsettled(ctx context.Context) bool { return ctx.Value(unsettledKey{}) != nil }
