// Package check holds the assertions that are too costly for the product.
// The build tag "checked" turns them on, and the tests use it.
package check

import "fmt"

// That panics in a checked build if an invariant does not hold. Guard the call
// with [Enabled] where computing the arguments costs anything.
func That(holds bool, format string, args ...any) {
	if Enabled && !holds {
		panic(fmt.Sprintf(format, args...))
	}
}

// Scribble overwrites a dead buffer in a checked build, so that a late reader gets a wrong answer at once.
func Scribble(buffer []byte) {
	if Enabled {
		for i := range buffer {
			buffer[i] = 0xA5
		}
	}
}
