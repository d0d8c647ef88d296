package sqlfront

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/darkwing/token"

	"chevron/fault"
)

// The limits on what is parsed.
const (
	// maxScriptBytes bounds the memory that tokenizing takes.
	maxScriptBytes = 16 << 20
	// maxTokens bounds the parser's memory and time. It is for a whole script, and does not count the members of long
	// lists of literals.
	maxTokens = 400_000
	// maxBrackets bounds how deep brackets nest, since the parser recurses at each.
	maxBrackets = 1000
	// maxRecursion bounds how deep the parser may be led by tokens of any kind.
	maxRecursion = 5000
	// maxGroupEntries bounds one GROUP BY, each entry of which the parser compares with all before it.
	maxGroupEntries = 1000
)

func tooDeep() error {
	return fault.New(fault.Exhausted,
		"the statement is nested more than %d levels deep; split it with WITH or temporary views", maxBrackets)
}

// mostTokens estimates, from above, the number of tokens in a text, without making them. It counts each word, each
// run of digits and each other character but a space.
func mostTokens(text string) int {
	count, inWord := 1, false
	for i := range len(text) {
		c := text[i]
		letter := 'a' <= c|0x20 && c|0x20 <= 'z' // c|0x20 is a letter in lower case
		digit := '0' <= c && c <= '9'
		startsToken := c != ' ' && !inWord && (!digit || i == 0 || text[i-1] < '0' || text[i-1] > '9')
		if startsToken || inWord && !letter && !digit && c != ' ' {
			count++
		}
		inWord = letter || inWord && digit
	}
	return count
}

// nestingLevel counts, within one pair of brackets, the tokens at which the parser may have recursed.
type nestingLevel struct {
	// clauses last until the bracket closes, and operators until the next item of a list.
	clauses, operators int
	inLambdaHead       bool
}

// checkNesting refuses a statement that could overflow the parser's stack, which would end the
// process. It overestimates the depth of every rule of the grammar that can reach itself.
func checkNesting(tokens []token.Token) error {
	levels := []nestingLevel{{}}
	depth, previous := 0, ""
	for i, t := range tokens {
		level := &levels[len(levels)-1]
		before := level.clauses + level.operators
		current := word(t)
		switch current {
		case "(", "[", "{":
			levels = append(levels, nestingLevel{})
		case ")", "]", "}":
			if len(levels) > 1 {
				depth -= before
				levels = levels[:len(levels)-1]
			}
		case ",":
			if !level.inLambdaHead {
				level.operators = 0
			}
		case ":":
			level.inLambdaHead = false
		case "LAMBDA":
			level.operators++
			level.inLambdaHead = true
		case "CASE", "SETOF", "REPLACE":
			level.operators++
		case "NOT":
			if strings.ContainsAny(previous, "=<>") {
				level.operators++
			}
		case "DESC":
			if i+1 < len(tokens) && tokens[i+1].Text != "," {
				level.clauses++
			}
		case "JOIN", "DESCRIBE", "SHOW", "SUMMARIZE", "PIVOT", "UNPIVOT", "PIVOT_WIDER", "PIVOT_LONGER", "EXPLAIN",
			"PREPARE", "CREATE":
			level.clauses++
		case "+", "-", "*", "/", "%", "=", "==", "<>", "!=", "<", ">", "<=", ">=", ".", "::", "?", "$":
		default:
			if t.Kind == token.Operator {
				level.operators++
			}
		}
		depth += level.clauses + level.operators - before
		if depth > maxRecursion || len(levels) > maxBrackets {
			return fault.At(t.Span.Start, tooDeep())
		}
		previous = current
	}
	return nil
}

// checkGroupings refuses a GROUP BY that would hold the parser for long, which cannot be stopped.
func checkGroupings(tokens []token.Token) error {
	// levels has an item for each open bracket. If the bracket's commas separate the entries of a GROUP BY, the item
	// points to the count of those entries. Otherwise it is nil.
	levels := []*int{nil}
	previous := ""
	for _, t := range tokens {
		entries := &levels[len(levels)-1]
		current := word(t)
		switch current {
		case "BY":
			*entries = nil
			if previous == "GROUP" {
				*entries = new(1)
			}
		case "SELECT", "FROM", "WITH", "VALUES", "HAVING", "WINDOW", "QUALIFY", "UNION", "EXCEPT", "INTERSECT":
			if previous != "DISTINCT" {
				*entries = nil
			}
		case "(", "[", "{":
			levels = append(levels, nil)
			if current == "(" && slices.Contains([]string{"BY", ",", "(", "CUBE", "ROLLUP", "SETS"}, previous) {
				levels[len(levels)-1] = *entries
			}
		case ")", "]", "}":
			levels = levels[:max(1, len(levels)-1)]
		case ",":
			if *entries == nil {
				break
			}
			**entries++
			if **entries > maxGroupEntries {
				return fault.At(t.Span.Start, fault.New(fault.Exhausted,
					"GROUP BY has more than the limit of %d entries; use GROUP BY ALL", maxGroupEntries))
			}
		}
		previous = current
	}
	return nil
}
