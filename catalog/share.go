package catalog

import (
	"fmt"
	"math"
)

// Share is the rows of a [Divisible] table that one partition of a query reads. The zero value is all of them.
//
// The table deals its rows out among some replicas, by their files and their places in those, so a row has the same
// replica whatever a scan asks for. A share is the rows of one replica whose ids are in [From, To).
type Share struct {
	Replica, Replicas int
	From, To          int64
	// Of is the number of shares that the table was cut into. Only estimates go by it.
	Of int
}

// ShareOf returns all rows of a replica.
func ShareOf(replica, replicas int) Share {
	return Share{Replica: replica, Replicas: replicas, To: math.MaxInt64, Of: replicas}
}

// IsWhole reports whether the share is the zero value.
func (s Share) IsWhole() bool { return s == Share{} }

// Fraction estimates how much of the table the share is.
func (s Share) Fraction() float64 { return 1 / float64(max(s.Of, 1)) }

func (s Share) String() string { return fmt.Sprintf("1/%d", max(s.Of, 1)) }
