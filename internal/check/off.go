//go:build !checked

package check

// Enabled reports whether this is a checked build.
const Enabled = false
