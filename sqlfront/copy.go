package sqlfront

import "github.com/sqlc-dev/darkwing/ast"

func (b *binder) copy(*ast.CopyStatement) Command {
	b.readOnly("COPY",
		"save a result with chevron sql --output FILE or in the client, and ingest rows into a temporary table")
	return nil
}
