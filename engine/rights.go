package engine

import (
	"slices"

	"chevron/catalog"
	"chevron/fault"
)

// SetUser gives the session's user, whose name stays, other rights and quotas. They hold for each statement that
// is planned from now on, prepared or not. [Session.CheckRights] applies them to a query that was planned before.
func (s *Session) SetUser(user User) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.user = user
}

func (s *Session) currentUser() User {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.user
}

// access is the rights that a statement was planned with, and what it used them for.
type access struct {
	plannedFor User
	// opened has the tables and definitions that the statement uses and the user may see.
	opened []catalog.Name
	// isIndirect says that it may also show others: it has a listing, a system table or a source's table function.
	isIndirect bool
}

// CheckRights fails if a query, of this or another session, relies on a right that the session's user no longer has.
func (s *Session) CheckRights(q *Query) error {
	user := s.currentUser()
	if q.isCommand || user.hasRightsOf(q.access.plannedFor) {
		return nil
	}
	isHidden := func(name catalog.Name) bool { return !s.engine.mayRead(user, name) }
	if q.access.isIndirect || slices.ContainsFunc(q.access.opened, isHidden) {
		return fault.New(fault.Denied,
			"the user has lost a right since the query was planned; run the query again")
	}
	return nil
}

// hasRightsOf reports whether u plainly may do all that another may. It compares patterns as text.
func (u User) hasRightsOf(other User) bool {
	switch {
	case other.Admin && !u.Admin:
		return false
	case u.Tables == nil || u.Tables == other.Tables || u.Tables.hasPattern("*"):
		return true
	case other.Tables == nil:
		return false
	}
	isMissing := func(p tablePattern) bool { return !u.Tables.hasPattern(p.text) }
	return !slices.ContainsFunc(other.Tables.patterns, isMissing)
}

// seesAs reports whether u plainly may see the same as another.
func (u User) seesAs(other User) bool {
	u.Admin = other.Admin
	return u.hasRightsOf(other) && other.hasRightsOf(u)
}

func (l *AllowList) hasPattern(text string) bool {
	return slices.ContainsFunc(l.patterns, func(p tablePattern) bool { return p.text == text })
}
