package sqlfront

import (
	"cmp"
	"strings"

	"github.com/sqlc-dev/darkwing/ast"

	"chevron/fault"
	"chevron/logical"
)

func (b *binder) createTable(n *ast.CreateTableInfo) Command {
	b.checkTemporary(n.Base(), "TABLE")
	return &CreateTable{n.Name, b.newTable(n).plan(), conflictOf(n.Base())}
}

func (b *binder) newTable(n *ast.CreateTableInfo) relation {
	if len(n.Constraints) > 0 || len(n.Options) > 0 {
		b.refuse("a table with constraints or options")
	}
	if n.Query != nil {
		r := b.asTable(b.query(nil, n.Query.Node), n.Name, n.QueryAliases)
		if b.statement.tokenOptions.withNoData {
			r.node = logical.NewEmpty(logical.SetOf(r.ids()...))
		}
		return r
	}
	var r relation
	for _, definition := range n.Columns {
		name := strings.Join(definition.Names, ".")
		if definition.Type == nil || definition.Default != nil || len(definition.Constraints) > 0 ||
			cmp.Or(definition.Collation, definition.Compression) != "" {
			b.refuse("more than a name and a type for the column %q", name)
			break
		}
		if indexOfName(r.names(), name) >= 0 {
			b.fail(fault.Invalid, "the table has two columns named %q", name)
		}
		r.columns = append(r.columns, column{name: name, id: b.NewColumn(name, b.typeOf(definition.Type))})
	}
	r.node = logical.NewEmpty(logical.SetOf(r.ids()...))
	return r
}
