package sqlfront

import (
	"slices"
	"time"

	"github.com/sqlc-dev/darkwing/ast"
	"github.com/sqlc-dev/darkwing/token"

	"chevron/catalog"
	"chevron/fault"
	"chevron/types"
)

// Optimize merges the small files of a table, and drops its deleted rows from theirs.
type Optimize struct{ Table catalog.Table }

// Vacuum forgets the versions of a table that were replaced longer ago than Retain, and deletes their files.
type Vacuum struct {
	Table  catalog.Table
	Retain time.Duration
}

func (*Optimize) command()      {}
func (*Optimize) tableCommand() {}
func (*Vacuum) command()        {}
func (*Vacuum) tableCommand()   {}

// defaultRetention outlasts any query of another server or engine, and leaves time to notice a wrong change.
const defaultRetention = 7 * 24 * time.Hour

func maintenanceUsage() error {
	return fault.New(fault.Syntax, "write it as OPTIMIZE table, or as VACUUM table [RETAIN INTERVAL '7 days']")
}

// readMaintenance reads OPTIMIZE table and VACUUM table [RETAIN interval], as FROM table [SELECT interval].
func (x *tokenOptions) readMaintenance(text string, tokens []token.Token) (string, error) {
	x.maintenance = word(tokens[0])
	nameEnd := 2
	for nameEnd < len(tokens) && tokens[nameEnd].Text == "." {
		nameEnd += 2
	}
	if nameEnd > len(tokens) {
		return "", maintenanceUsage()
	}
	text = overwrite(text, tokens[0], "FROM")
	switch rest := tokens[nameEnd:]; {
	case x.maintenance == "VACUUM" && len(rest) > 1 && startsWith(rest, "RETAIN"):
		text = overwrite(text, rest[0], "SELECT")
	case slices.ContainsFunc(rest, func(t token.Token) bool { return t.Text != ";" && t.Text != "" }):
		return "", fault.At(rest[0].Span.Start, maintenanceUsage())
	}
	return text, nil
}

func (b *binder) maintain(query ast.QueryNode) Command {
	n, isSelect := query.(*ast.SelectNode)
	if !isSelect || len(n.SelectList) != 1 || len(n.Children()) != 2 {
		b.ok(maintenanceUsage())
		return nil
	}
	named, isNamed := n.FromTable.(*ast.BaseTableRef)
	if !isNamed {
		b.ok(maintenanceUsage())
		return nil
	}
	table := b.target(b.tableName(named.Qualification, named.CatalogName, named.SchemaName, named.TableName)).table
	b.blame(named)
	if b.statement.tokenOptions.maintenance == "OPTIMIZE" {
		return &Optimize{table}
	}
	if _, isAbsent := n.SelectList[0].(*ast.StarExpression); isAbsent {
		return &Vacuum{table, defaultRetention}
	}
	return &Vacuum{table, b.retention(n.SelectList[0])}
}

func (b *binder) retention(e ast.Expr) time.Duration {
	defer b.blame(e)
	value := b.constant(nil, e, "RETAIN")
	var interval types.Interval
	isInterval := !value.IsNull() && value.Type == types.Duration
	if isInterval {
		interval = types.As[types.Interval](value)
	} else if !value.IsNull() && value.Type == types.Varchar {
		interval, isInterval = types.ParseInterval(value.String())
	}
	days, micros := interval.Normalized()
	if !isInterval && b.env.Inferred == nil || days < 0 {
		b.fail(fault.Invalid, "RETAIN takes an interval that is not negative, such as INTERVAL '7 days'")
	}
	const maxDays = 100 * 365 // a Duration holds three times that
	return time.Duration(min(days, maxDays)*types.MicrosPerDay+micros) * time.Microsecond
}
