package catalog

import (
	"context"
	"crypto/sha256"
)

// Identity names the rows of a part. Unlike [Part.Version] it is a fact: two parts have one identity only if every
// column with the same name and type has the same values in both, whichever snapshot, table or process they are of.
// The zero value is for a part whose rows cannot be told from what they may soon become.
type Identity [16]byte

// IdentityOf returns the identity of rows that a description decides.
func IdentityOf(description []byte) Identity {
	digest := sha256.Sum256(description)
	return Identity(digest[:])
}

// IsKnown reports whether the identity is not the zero value.
func (i Identity) IsKnown() bool { return i != Identity{} }

// Identified is a [Table] whose parts have identities, so that what was computed from one can be kept.
type Identified interface {
	// Identities has one for each of [Facts.Parts], and no known one twice. The caller must not change the result.
	// A later call may differ, for a file that was overwritten without a new snapshot.
	Identities(ctx context.Context) ([]Identity, error)
}
