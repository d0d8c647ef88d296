package function

import (
	"strings"

	"chevron/types"
)

// Signature returns an overload whose kernel keeps nothing between calls.
func Signature(result types.Type, traits Trait, kernel Kernel, params ...types.Type) Overload {
	return Overload{Params: params, Result: result, Traits: traits, Kernel: kernel}
}

// Stateful returns an overload with a kernel for each goroutine, which may so keep buffers.
func Stateful(result types.Type, traits Trait, newKernel func(*Site) Kernel, params ...types.Type) Overload {
	prepare := func(*Call) (func(*Site) Kernel, error) { return newKernel, nil }
	return Overload{Params: params, Result: result, Traits: traits, Prepare: prepare}
}

// Text returns the value of an argument that is a constant string.
func (a Arg) Text() (string, bool) {
	if a.Value == nil || a.Value.IsNull() || a.Type != types.Varchar {
		return "", false
	}
	return types.As[string](*a.Value), true
}

// IsNull reports whether the argument is a constant NULL.
func (a Arg) IsNull() bool { return a.Value != nil && a.Value.IsNull() }

// Memo compiles the patterns, formats or paths that one kernel meets. An argument
// of that kind is nearly always constant, and then costs a comparison for each row.
type Memo[T any] struct {
	Compile func(source string) (T, error)

	source string
	last   T
	known  map[string]T
}

// Get returns the compiled form of source.
func (m *Memo[T]) Get(source string) (T, error) {
	if m.source == source && m.known != nil {
		return m.last, nil
	}
	return m.find(source)
}

func (m *Memo[T]) find(source string) (T, error) {
	const maxKnown = 256
	source = strings.Clone(source) // the row's own bytes die with its batch
	compiled, ok := m.known[source]
	if !ok {
		var err error
		if compiled, err = m.Compile(source); err != nil {
			return compiled, err
		}
		if m.known == nil || len(m.known) == maxKnown {
			m.known = map[string]T{}
		}
		m.known[source] = compiled
	}
	m.source, m.last = source, compiled
	return compiled, nil
}
