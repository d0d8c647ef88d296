package sqlfront

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/darkwing/ast"
	"github.com/sqlc-dev/darkwing/lexer"
	"github.com/sqlc-dev/darkwing/token"

	"chevron/catalog"
	"chevron/internal/slice"
)

// savedQuery returns a query that means what a CREATE VIEW statement does. Its own query stays as it was written.
func savedQuery(statement string, n *ast.CreateViewInfo) string {
	query := textAfter(statement, "AS")
	name := quoteName(n.Name)
	header := name
	if len(n.Aliases) > 0 {
		header += "(" + strings.Join(slice.Map(n.Aliases, quoteName), ", ") + ")"
	}
	switch {
	case n.Recursive:
		return "WITH RECURSIVE " + header + " AS (\n" + query + "\n)\nSELECT * FROM " + name
	case len(n.Aliases) > 0:
		return "SELECT * FROM (\n" + query + "\n) AS " + header
	}
	return query
}

// savedMacro returns a CREATE MACRO statement with another name, and without OR REPLACE or the like.
func savedMacro(statement, name string) string {
	return "CREATE MACRO " + quoteName(name) + "(" + textAfter(statement, "(")
}

// Renamed returns the statement that defines the macro under another name.
func (m *Macro) Renamed(name string) string { return savedMacro(m.SQL, name) }

// textAfter returns what follows the first use of a word or a bracket in a statement that has been parsed.
func textAfter(statement, first string) string {
	tokens, _ := lexer.Tokenize(statement)
	at := slices.IndexFunc(tokens, func(t token.Token) bool { return strings.EqualFold(t.Text, first) })
	return strings.TrimSpace(statement[tokens[at].Span.Start+len(first):])
}

func quotedName(name catalog.Name) string {
	if name.String() == name.Table {
		return quoteName(name.Table)
	}
	return QualifiedName(name)
}

// QualifiedName spells the name of a table, with its schema, for a statement.
func QualifiedName(name catalog.Name) string {
	return quoteName(name.Schema) + "." + quoteName(name.Table)
}
