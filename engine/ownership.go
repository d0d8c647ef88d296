package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"chevron/catalog"
	"chevron/fault"
	"chevron/sqlfront"
)

// Ownership says how firmly a client holds its session, and so what may be kept there.
type Ownership uint8

// The kinds of ownership.
const (
	// Owned is a session of one client, who is told if it is lost. It keeps anything.
	Owned Ownership = iota
	// Transient is a session of one client that a blank one may replace unnoticed.
	// It keeps only that whose loss would give an error or cost time, and never change an answer.
	Transient
	// Common is a session that several clients may use. It keeps nothing.
	Common
)

// SetOwnership says what the session may keep from now on. A new session is [Owned].
func (s *Session) SetOwnership(ownership Ownership) { s.ownership.Store(uint32(ownership)) }

// Ownership returns what [Session.SetOwnership] was last given.
func (s *Session) Ownership() Ownership { return Ownership(s.ownership.Load()) }

// ErrNotKept is the cause in each refusal of [Session.MayKeep].
var ErrNotKept = errors.New("this client returns neither the session's token nor its cookie")

// MayKeep refuses a change that the session cannot be trusted with.
// decidesAnswers says that without the change a later statement would succeed with another answer.
func (s *Session) MayKeep(change string, decidesAnswers bool) error {
	var danger string
	switch ownership := s.Ownership(); {
	case ownership == Common:
		danger = "it cannot be told from other clients of a proxy"
	case ownership == Transient && decidesAnswers:
		danger = "a reconnect would undo that unnoticed"
	default:
		return nil
	}
	return fault.New(fault.Invalid, "cannot %s: %w, so %s; log in (without authentication any user name will do) "+
		"and send the token with each call, or return cookies", change, ErrNotKept, danger)
}

// mayCreate is [Session.MayKeep] for a temporary object.
// Using one that was lost is an error, unless it hid something of the same name or was a variable, which is then NULL.
func (s *Session) mayCreate(ctx context.Context, v *view, kind sqlfront.ObjectKind, name string) error {
	if s.Ownership() == Owned {
		return nil
	}
	change := fmt.Sprintf("create the temporary %s %q", kind, name)
	if v.hides(ctx, kind, name) {
		return s.MayKeep(change+", which hides another of that name", true)
	}
	return s.MayKeep(change, kind == sqlfront.VariableObject)
}

// hides reports whether a name has a meaning without the session's temporary objects.
func (v *view) hides(ctx context.Context, kind sqlfront.ObjectKind, name string) bool {
	if kind == sqlfront.VariableObject {
		return false
	}
	if kind == sqlfront.MacroObject {
		macro, err := v.sessionMacro(ctx, catalog.Name{Table: name})
		return v.isBuiltinFunction(name) || macro != nil || err != nil
	}
	schemas := []string{v.settings.schema}
	if mayMeanSystemTable(name) {
		schemas = append(schemas, systemSchema)
	}
	for _, schema := range schemas {
		_, err := v.resolveStored(ctx, catalog.Name{Schema: schema, Table: name})
		if err == nil || fault.CodeOf(err) != fault.NotFound {
			return true
		}
	}
	return false
}

// isBuiltinFunction reports whether a call of a name has a meaning without any macro of a user's.
func (v *view) isBuiltinFunction(name string) bool {
	name = strings.ToLower(name)
	// The system tables can be called, as duckdb_tables() is.
	_, isSystemTable := systemTables()[name]
	_, isSystemView := systemViews()[systemSchema+"."+name]
	return v.options.Functions.Has(name) || sqlfront.IsDialectFunction(name) || v.TableFunctions().Find(name) != nil ||
		isSystemTable || isSystemView
}
