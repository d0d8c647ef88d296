package engine

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"chevron/catalog"
)

// User is whom a session works for. The zero value is nameless and sees every table.
type User struct {
	Name string
	// Tables, if not nil, has all that the user may see of the lake.
	// To that user the other tables do not exist.
	Tables *AllowList
	// Write has those of them that the user may create, change and drop, on a lake that is writable.
	// If it is nil, a user with Tables writes nothing and any other everything.
	Write *AllowList
	// Admin lets the user see and cancel the queries of others, and see and end their sessions.
	Admin bool
	// Quota bounds the user's temporary objects.
	Quota Quota
}

// AllowList is a set of tables. A nil list has them all.
type AllowList struct{ patterns []tablePattern }

// tablePattern matches the two parts of a name apart, so that a * never runs from one into the other.
type tablePattern struct {
	text string
	// schema is nil for the default schema.
	schema, table *regexp.Regexp
}

// Allow returns the tables that match any pattern. A pattern is `table`, which is one of the default
// schema, or `schema.table`, in any letter case, where * stands for any text. A lone * is every table.
// The first dot ends the schema, unless it is between double quotes.
func Allow(patterns ...string) *AllowList {
	list := &AllowList{}
	for _, text := range patterns {
		list.patterns = append(list.patterns, parsePattern(text))
	}
	return list
}

var qualifiedPattern = regexp.MustCompile(`(?s)^("[^"]*"|[^".][^.]*)\.(.*)$`)

func parsePattern(text string) tablePattern {
	if text == "*" {
		return tablePattern{text, wildcard("*"), wildcard("*")}
	}
	parts := qualifiedPattern.FindStringSubmatch(text)
	switch {
	case parts == nil:
		return tablePattern{text, nil, wildcard(text)}
	case strings.EqualFold(unquoted(parts[1]), catalog.DefaultSchema):
		return tablePattern{text, nil, wildcard(parts[2])}
	}
	return tablePattern{text, wildcard(parts[1]), wildcard(parts[2])}
}

func unquoted(part string) string {
	if len(part) >= 2 && strings.HasPrefix(part, `"`) && strings.HasSuffix(part, `"`) {
		return part[1 : len(part)-1]
	}
	return part
}

func wildcard(part string) *regexp.Regexp {
	literal := regexp.QuoteMeta(strings.ToValidUTF8(unquoted(part), "\uFFFD"))
	return regexp.MustCompile(`(?is)^` + strings.ReplaceAll(literal, `\*`, `.*`) + `$`)
}

func (p tablePattern) matches(name catalog.Name, defaultSchema string) bool {
	switch {
	case !p.table.MatchString(name.Table):
		return false
	case p.schema == nil:
		return isMain(name.Schema) || strings.EqualFold(name.Schema, defaultSchema)
	}
	return p.schema.MatchString(name.Schema)
}

func isMain(schema string) bool {
	return schema == "" || strings.EqualFold(schema, catalog.DefaultSchema)
}

// Has reports whether a table is on the list, in a lake that looks up bare names in the given schema.
func (l *AllowList) Has(name catalog.Name, defaultSchema string) bool {
	return l == nil || slices.ContainsFunc(l.patterns, func(p tablePattern) bool {
		return p.matches(name, defaultSchema)
	})
}

// defaultSchema is where the lake looks for a table that is named with no schema, or with main.
func (e *Engine) defaultSchema() string { return e.source.DefaultSchema }

// mayRead reports whether a user may see the table that the lake calls name.
func (e *Engine) mayRead(user User, name catalog.Name) bool {
	return user.Tables == nil || user.Tables.Has(name, e.defaultSchema())
}

// mayLookUp reports whether a name in a statement can lead to a table that a user may see.
func (e *Engine) mayLookUp(user User, name catalog.Name) bool {
	return e.mayRead(user, name) ||
		isMain(name.Schema) && e.mayRead(user, catalog.Name{Schema: e.defaultSchema(), Table: name.Table})
}

// UnmatchedPatterns returns, by user, the patterns that match no table, view or macro of the lake as it is now.
func (e *Engine) UnmatchedPatterns(ctx context.Context, users []User) (map[string][]string, error) {
	source := e.sourceFor(User{})
	names, err := source.Tables(ctx)
	if err != nil {
		return nil, err
	}
	for _, kind := range namedDefinitions {
		defined, err := catalog.DefinitionsOf(source).DefinitionNames(ctx, kind)
		if err != nil {
			return nil, err
		}
		names = slices.Concat(names, defined)
	}
	unmatched, defaultSchema := map[string][]string{}, e.defaultSchema()
	for _, user := range users {
		if user.Tables == nil {
			continue
		}
		for _, p := range user.Tables.patterns {
			if !slices.ContainsFunc(names, func(name catalog.Name) bool { return p.matches(name, defaultSchema) }) {
				unmatched[user.Name] = append(unmatched[user.Name], p.text)
			}
		}
	}
	return unmatched, nil
}
