package fault

import (
	"log/slog"
	"runtime/debug"
)

// Recover turns a panic into an [Internal] error in *err and logs its stack.
// Defer it directly, wherever one query's work meets the rest of the process.
func Recover(err *error) {
	if cause := recover(); cause != nil {
		slog.Error("recovered from a panic", "cause", cause, "stack", string(debug.Stack()))
		*err = New(Internal, "internal error: %v", cause)
	}
}
