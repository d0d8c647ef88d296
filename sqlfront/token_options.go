package sqlfront

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/darkwing/token"

	"chevron/catalog"
	"chevron/fault"
)

// tokenOptions is what a statement says that the parser drops or does not know. It is read from the tokens.
type tokenOptions struct {
	explain Explain
	// withNoData marks a CREATE that ends in WITH NO DATA.
	withNoData bool
	layout     tableLayout
	// statistics marks CREATE STATISTICS, whose tree is that of SELECT columns FROM table.
	statistics bool
	// altered is set for ALTER MACRO, whose tree is that of ALTER VIEW.
	altered catalog.DefinitionKind
	// maintenance is empty, or the first word of a statement that [tokenOptions.readMaintenance] has read.
	maintenance string
	// materialized marks a statement about a MATERIALIZED VIEW, and refreshes one whose tree is that of DROP VIEW.
	materialized, refreshes bool
	// dataClauseStart is where a materialized view's WITH DATA or WITH NO DATA starts, or 0 if it has neither.
	dataClauseStart int
}

// read fills x from a statement's tokens. It returns the text for the parser, in which every position is unchanged.
func (x *tokenOptions) read(text string, tokens []token.Token) (string, error) {
	text, err := x.readMaterialized(text, tokens)
	if err != nil {
		return "", err
	}
	switch word(tokens[0]) {
	case "EXPLAIN":
		return text, x.readExplain(tokens[1:])
	case "ALTER":
		return x.readAlter(text, tokens), nil
	case "OPTIMIZE", "VACUUM":
		return x.readMaintenance(text, tokens)
	case "CREATE":
		if startsWith(tokens[1:], "STATISTICS") {
			return x.readStatistics(text, tokens)
		}
		x.withNoData = startsWith(dataClause(tokens), "WITH", "NO")
		for i, t := range tokens {
			if startsWith(tokens[i:], "ON", "COMMIT", "DELETE") {
				return "", fault.At(t.Span.Start, unsupported("CREATE TABLE with ON COMMIT"))
			}
		}
		return x.layout.read(text, tokens)
	}
	return text, nil
}

func startsWith(tokens []token.Token, words ...string) bool {
	return len(tokens) >= len(words) &&
		slices.EqualFunc(tokens[:len(words)], words, func(t token.Token, w string) bool { return word(t) == w })
}

// readStatistics reads CREATE STATISTICS [IF NOT EXISTS] [name] ON columns FROM table.
func (x *tokenOptions) readStatistics(text string, tokens []token.Token) (string, error) {
	on := 2
	if startsWith(tokens[on:], "IF", "NOT", "EXISTS") {
		on += 3
	}
	if on < len(tokens) && word(tokens[on]) != "ON" {
		on++
	}
	if !startsWith(tokens[on:], "ON") {
		return "", statisticsUsage()
	}
	x.statistics = true
	rest := tokens[on].Span.Start + len("ON")
	return "SELECT" + strings.Repeat(" ", rest-len("SELECT")) + text[rest:], nil
}

func statisticsUsage() error {
	return fault.New(fault.Syntax, "write it as CREATE STATISTICS [name] ON column, column, ... FROM table")
}

func (x *tokenOptions) readExplain(tokens []token.Token) error {
	x.explain.Format = FormatText
	if startsWith(tokens, "ANALYZE") || startsWith(tokens, "ANALYSE") {
		x.explain.Analyze = true
		tokens = tokens[1:]
	}
	// A bracket holds options, unless it starts the query itself.
	queryStarts := []string{"(", "SELECT", "FROM", "WITH", "VALUES", "TABLE", "PIVOT", "UNPIVOT"}
	if len(tokens) < 2 || tokens[0].Text != "(" || slices.Contains(queryStarts, word(tokens[1])) {
		return nil
	}
	for tokens[0].Text != ")" {
		tokens = tokens[1:]
		end := slices.IndexFunc(tokens, func(t token.Token) bool { return t.Text == "," || t.Text == ")" })
		if end <= 0 {
			return nil
		}
		if err := x.readExplainOption(tokens[:end]); err != nil {
			return fault.At(tokens[0].Span.Start, err)
		}
		tokens = tokens[end:]
	}
	return nil
}

func (x *tokenOptions) readExplainOption(option []token.Token) error {
	var value string
	for _, t := range option[1:] {
		value += strings.ToLower(strings.Trim(t.Text, `'"`))
	}
	flag := &x.explain.Analyze
	switch word(option[0]) {
	case "FORMAT":
		x.explain.Format = ExplainFormat(value)
		if !slices.Contains([]ExplainFormat{FormatText, FormatJSON, FormatHTML, FormatSubstrait}, x.explain.Format) {
			return fault.New(fault.Unsupported, "EXPLAIN has no format %q; use text, json, html or substrait", value)
		}
		return nil
	case "ANALYZE", "ANALYSE":
	case "RULES":
		flag = &x.explain.Rules
	default:
		return fault.New(fault.Unsupported, "EXPLAIN has no option %s; use ANALYZE, FORMAT or RULES", option[0].Text)
	}
	*flag = slices.Contains([]string{"", "true", "on", "1"}, value)
	if !*flag && !slices.Contains([]string{"false", "off", "0"}, value) {
		return fault.New(fault.Invalid, "the EXPLAIN option %s is true or false, not %q", word(option[0]), value)
	}
	return nil
}

// readAlter reads ALTER MACRO, which the parser does not know, as ALTER VIEW.
func (x *tokenOptions) readAlter(text string, tokens []token.Token) string {
	if !startsWith(tokens[1:], "MACRO") && !startsWith(tokens[1:], "FUNCTION") {
		return text
	}
	x.altered = catalog.MacroDefinition
	return overwrite(text, tokens[1], "VIEW")
}

// overwrite replaces a token by a word, padded to its length, so that no position changes.
func overwrite(text string, t token.Token, with string) string {
	return text[:t.Span.Start] + with + strings.Repeat(" ", len(t.Text)-len(with)) + text[t.Span.Start+len(t.Text):]
}

// word returns a keyword or a bare name in upper case, an operator as it is, and "" for a literal.
func word(t token.Token) string {
	switch t.Kind {
	case token.Keyword, token.Identifier:
		return strings.ToUpper(t.Text)
	case token.Operator:
		return t.Text
	}
	return ""
}
