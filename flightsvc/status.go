package flightsvc

import (
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"chevron/fault"
)

// maxStatusBytes keeps a message, which may triple when it is escaped, within the 8 KiB of headers that clients accept.
const maxStatusBytes = 2400

var statusCodes = map[fault.Code]codes.Code{
	fault.Internal:      codes.Internal,
	fault.Syntax:        codes.InvalidArgument,
	fault.Invalid:       codes.InvalidArgument,
	fault.NotFound:      codes.NotFound,
	fault.AlreadyExists: codes.AlreadyExists,
	fault.Unsupported:   codes.Unimplemented,
	fault.Data:          codes.InvalidArgument,
	fault.Corrupt:       codes.DataLoss,
	fault.Changed:       codes.Aborted,
	fault.Exhausted:     codes.ResourceExhausted,
	fault.Denied:        codes.PermissionDenied,
	fault.Canceled:      codes.Canceled,
	fault.Timeout:       codes.DeadlineExceeded,
	fault.Unavailable:   codes.Unavailable,
}

// StatusCode returns the code by which clients learn of a kind of error.
func StatusCode(code fault.Code) codes.Code { return statusCodes[code] }

func (s *service) statusOf(method string, err error) error {
	if _, isStatus := status.FromError(err); isStatus {
		return err
	}
	code, message := fault.CodeOf(err), err.Error()
	if code == fault.Internal || code == fault.Corrupt {
		s.Logger.Error("a call failed", "method", method, "error", err)
	}
	if len(message) > maxStatusBytes {
		message = message[:maxStatusBytes/2] + " ... " + message[len(message)-maxStatusBytes/2:]
	}
	return status.Error(StatusCode(code), strings.ToValidUTF8(message, "\uFFFD"))
}
