package sqlfront

import (
	"slices"

	"github.com/sqlc-dev/darkwing/token"

	"chevron/catalog"
	"chevron/fault"
)

// RefreshView brings the stored rows of a materialized view up to date.
type RefreshView struct{ Name catalog.Name }

func (*RefreshView) command() {}

// readMaterialized takes the word MATERIALIZED out of a statement about such a view, since the parser knows only
// plain ones. REFRESH is read as DROP, which has the same form.
func (x *tokenOptions) readMaterialized(text string, tokens []token.Token) (string, error) {
	verb := word(tokens[0])
	rest := tokens[1:]
	switch verb {
	case "CREATE":
		for len(rest) > 0 && slices.Contains([]string{"OR", "REPLACE", "TEMP", "TEMPORARY", "LOCAL"}, word(rest[0])) {
			rest = rest[1:]
		}
	case "COMMENT":
		rest = rest[min(1, len(rest)):]
	case "ALTER", "DROP", "REFRESH":
	default:
		return text, nil
	}
	x.materialized = startsWith(rest, "MATERIALIZED", "VIEW")
	if clause := dataClause(rest); x.materialized && clause != nil && (verb == "CREATE" || verb == "REFRESH") {
		if verb == "REFRESH" && startsWith(clause, "WITH", "NO") {
			return "", fault.At(clause[0].Span.Start, unsupported("REFRESH ... WITH NO DATA"))
		}
		x.dataClauseStart = clause[0].Span.Start
		text, rest = text[:x.dataClauseStart], rest[:len(rest)-len(clause)]
	}
	if verb == "REFRESH" {
		const nameStart = 2
		nameEnd := nameStart + 1
		for nameEnd < len(rest) && rest[nameEnd].Text == "." {
			nameEnd += 2
		}
		if !x.materialized || nameEnd != len(rest) {
			return "", fault.New(fault.Syntax, "write it as REFRESH MATERIALIZED VIEW name")
		}
		x.refreshes = true
		text = overwrite(text, tokens[0], "DROP")
	}
	if x.materialized {
		text = overwrite(text, rest[0], "")
	}
	return text, nil
}

// dataClause returns the WITH DATA or WITH NO DATA that ends a statement, or nil.
func dataClause(tokens []token.Token) []token.Token {
	for _, words := range [][]string{{"WITH", "DATA"}, {"WITH", "NO", "DATA"}} {
		if end := tokens[max(0, len(tokens)-len(words)):]; startsWith(end, words...) {
			return end
		}
	}
	return nil
}
