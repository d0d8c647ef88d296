package engine

import (
	"regexp"
	"strings"

	"chevron/catalog"
)

// User is whom a session works for. The zero value is nameless and sees every table.
type User struct {
	Name string
	// Tables, if not nil, has all that the user may see of the lake.
	// To that user the other tables do not exist.
	Tables *AllowList
	// Admin lets the user see and cancel the queries of others.
	Admin bool
}

// AllowList is a set of tables. A nil list has them all.
type AllowList struct{ pattern *regexp.Regexp }

// Allow returns the tables that match any pattern. A pattern is `table` or
// `schema.table`, in any letter case, where * stands for any text.
func Allow(patterns ...string) *AllowList {
	alternatives := []string{`[^\s\S]`} // matches nothing, as a list with no patterns must
	for _, pattern := range patterns {
		alternatives = append(alternatives, strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(pattern, "\uFFFD")), `\*`, `.*`))
	}
	return &AllowList{regexp.MustCompile(`(?is)^(?:` + strings.Join(alternatives, "|") + `)$`)}
}

// Has reports whether a table is on the list.
func (l *AllowList) Has(name catalog.Name) bool {
	return l == nil || l.pattern.MatchString(name.String()) || l.pattern.MatchString(name.Schema+"."+name.Table)
}
