package sqlfront

import (
	"context"
	"slices"
	"strings"

	"github.com/sqlc-dev/darkwing/ast"
	"github.com/sqlc-dev/darkwing/parser"
	"github.com/sqlc-dev/darkwing/token"

	"chevron/fault"
)

// tableLayout is the PARTITIONED BY and SORTED BY of CREATE TABLE. The parser drops both, and takes no DESC in them.
type tableLayout struct{ partitionBy, sortBy []ast.OrderByNode }

// maxLayoutTokens is enough for dozens of keys, and so few that parsing them needs no memory reserved.
const maxLayoutTokens = 256

// read fills l from the tokens of a CREATE statement, and returns its text with spaces in place of the two clauses.
func (l *tableLayout) read(text string, tokens []token.Token) (string, error) {
	const longestHead = 6 // CREATE OR REPLACE LOCAL TEMP TABLE
	if !slices.ContainsFunc(tokens[:min(len(tokens), longestHead)], isWord("TABLE")) {
		return text, nil
	}
	for i := 0; i < len(tokens) && word(tokens[i]) != "AS"; i++ {
		var keys *[]ast.OrderByNode
		switch rest := tokens[i:]; {
		case startsWith(rest, "("):
			i += closingBracket(rest)
			continue
		case startsWith(rest, "PARTITIONED", "BY", "("):
			keys = &l.partitionBy
		case startsWith(rest, "SORTED", "BY", "("):
			keys = &l.sortBy
		default:
			continue
		}
		first, open := tokens[i], i+2
		i = open + closingBracket(tokens[open:])
		if i >= len(tokens) || i-open > maxLayoutTokens || *keys != nil {
			return "", fault.At(first.Span.Start, fault.New(fault.Syntax,
				"write %s BY once, with a short list of keys in brackets", word(first)))
		}
		end := tokens[i].Span.Start
		var err error
		if *keys, err = parseKeys(text[:end], tokens[open].Span.Start+1); err != nil {
			return "", err
		}
		text = text[:first.Span.Start] + strings.Repeat(" ", end+1-first.Span.Start) + text[end+1:]
	}
	return text, nil
}

func isWord(wanted string) func(token.Token) bool {
	return func(t token.Token) bool { return word(t) == wanted }
}

// closingBracket returns the index of the bracket that closes the first token, or the number of tokens if none does.
func closingBracket(tokens []token.Token) int {
	depth := 0
	for i, t := range tokens {
		switch word(t) {
		case "(":
			depth++
		case ")":
			depth--
		}
		if depth == 0 {
			return i
		}
	}
	return len(tokens)
}

// parseKeys parses the text from a position on as the terms of an ORDER BY, which keep their positions.
func parseKeys(text string, from int) ([]ast.OrderByNode, error) {
	const lead = "SELECT 1 ORDER BY " // shorter than what must precede the keys
	tree, err := parser.ParseStatement(context.Background(),
		lead+strings.Repeat(" ", max(from-len(lead), 0))+text[from:])
	if err != nil {
		return nil, syntaxError(err)
	}
	if query, ok := tree.(*ast.SelectStatement).Node.(*ast.SelectNode); ok && len(query.Modifiers) == 1 {
		return query.Modifiers[0].(*ast.OrderModifier).Orders, nil
	}
	return nil, fault.At(from, fault.New(fault.Syntax, "a list of keys is expected here"))
}
