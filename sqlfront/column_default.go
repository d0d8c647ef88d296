package sqlfront

import (
	"slices"

	"github.com/sqlc-dev/darkwing/ast"
	"github.com/sqlc-dev/darkwing/lexer"
	"github.com/sqlc-dev/darkwing/token"

	"chevron/catalog"
	"chevron/fault"
	"chevron/logical"
)

// maxDefaultBytes bounds the text of a default, so that parsing one needs no memory reserved.
const maxDefaultBytes = 4 << 10

// defaultText returns the expression after the word DEFAULT in a clause, as it was written.
func (b *binder) defaultText(clause ast.Node) string {
	text := b.statement.Text[clause.Pos():min(clause.End(), len(b.statement.Text))]
	tokens, err := lexer.Tokenize(text)
	if !b.ok(err) {
		return ""
	}
	tokens = slices.DeleteFunc(tokens, func(t token.Token) bool { return t.Kind == token.EndOfInput })
	first, last := tokens[slices.IndexFunc(tokens, isWord("DEFAULT"))+1], tokens[len(tokens)-1]
	return text[first.Span.Start:last.Span.End]
}

// defaultOf binds the default of a column. Its text is kept with the table, where anyone may have edited it.
func (b *binder) defaultOf(column catalog.ColumnDesign) logical.Expr {
	if column.Default == "" || b.err != nil {
		return logical.NullOf(column.Type)
	}
	value := failed
	if e := b.parseDefault(column.Default); e != nil {
		value = b.cast(b.expr(&scope{clause: clause{name: "a default"}}, e), column.Type)
	}
	if logical.HasSubquery(value) {
		b.refuse("a subquery")
	}
	if b.err != nil {
		b.err = fault.New(fault.CodeOf(b.err), "in the default of the column %q: %s", column.Name, b.err.Error())
	}
	return value
}

func (b *binder) parseDefault(text string) ast.Expr {
	if e, known := b.defaults[text]; known {
		return e
	}
	if len(text) > maxDefaultBytes {
		b.fail(fault.Exhausted, "it is longer than the limit of %d bytes", maxDefaultBytes)
		return nil
	}
	statements, err := parseScript(b.ctx, "SELECT "+text, nil)
	if !b.ok(err) {
		return nil
	}
	var query *ast.SelectNode
	if statement, ok := statements[0].tree.(*ast.SelectStatement); ok {
		query, _ = statement.Node.(*ast.SelectNode)
	}
	if len(statements) > 1 || len(statements[0].Parameters) > 0 || query == nil || len(query.SelectList) != 1 {
		b.fail(fault.Invalid, "it must be one expression without parameters")
		return nil
	}
	if b.defaults == nil {
		b.defaults = map[string]ast.Expr{}
	}
	b.defaults[text] = query.SelectList[0]
	return query.SelectList[0]
}
