package cloud

import (
	"strconv"
	"time"
)

// ExpiryProperty is where some catalogs state when the credentials of any vendor expire.
const ExpiryProperty = "expiration-time"

// ParseExpiry reads a time in Unix milliseconds, as catalogs state those of credentials. It is zero if there is none.
func ParseExpiry(text string) time.Time {
	millis, err := strconv.ParseInt(text, 10, 64)
	if err != nil || millis <= 0 {
		return time.Time{}
	}
	return time.UnixMilli(millis)
}
