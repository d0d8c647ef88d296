package sqlfront

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/darkwing/ast"

	"chevron/catalog"
	"chevron/fault"
	"chevron/filewriter"
	"chevron/logical"
	"chevron/types"
)

// Copy writes the rows of a query to files.
type Copy struct {
	// Plan has the columns of the files, and then those of PARTITION_BY as text.
	Plan   *logical.Plan
	Keys   int
	Target catalog.FileTarget
	Format filewriter.Format
	// FileBytes is the size at which a file of a folder ends, or zero.
	FileBytes int64
}

// Input implements [CommandWithInput].
func (c *Copy) Input() *logical.Plan { return c.Plan }

func (*Copy) command() {}

func (b *binder) copy(statement *ast.CopyStatement) Command {
	n := statement.Info
	if n.IsFrom {
		b.fail(fault.Unsupported, "COPY FROM is not supported; write INSERT INTO %s FROM 'path'",
			types.QuoteName(n.Table))
		return nil
	}
	if n.FilePath == "/dev/stdout" { // as the parser spells STDOUT
		b.fail(fault.Unsupported, "COPY TO STDOUT is not supported; run the query with chevron sql --format csv")
		return nil
	}
	rows := b.asTable(b.query(nil, copiedQuery(n)), "", nil)
	location := types.VarcharOf(n.FilePath)
	if n.FilePathExpr != nil {
		location = b.constant(nil, n.FilePathExpr, "the path of COPY")
	}
	options := b.copyOptions(n)
	switch {
	case b.err != nil:
		return nil
	case b.env.Inferred != nil: // the path and the options may be parameters
		return &Copy{Plan: rows.plan()}
	case location.IsNull() || location.String() == "":
		b.fail(fault.Invalid, "the path of COPY is empty")
		return nil
	}
	command := &Copy{Target: catalog.FileTarget{Location: location.String()}}
	keys := options.columns("partition_by", rows.names())
	options.layOutFiles(command, len(keys) > 0)
	kind := options.fileKind(command)

	var written relation
	withKeys := options.flag("write_partition_columns", false)
	for i, c := range rows.columns {
		if withKeys || !slices.Contains(keys, i) {
			written.columns = append(written.columns, c)
		}
	}
	if len(written.columns) == 0 {
		b.fail(fault.Invalid, "PARTITION_BY leaves no column for the files; add WRITE_PARTITION_COLUMNS")
	}
	command.Format = options.format(kind, written.names())
	names, values := written.names(), options.values(kind, written.columns)
	for _, key := range keys {
		names = append(names, rows.columns[key].name)
		values = append(values, b.cast(b.ref(rows.columns[key]), types.Varchar))
	}
	options.refuseRest(kind)
	command.Plan, command.Keys = b.changes(rows.node, values).plan(), len(keys)
	command.Plan.Names = names
	return command
}

func copiedQuery(n *ast.CopyInfo) ast.QueryNode {
	if n.Query != nil {
		return n.Query
	}
	table := &ast.BaseTableRef{CatalogName: n.Catalog, SchemaName: n.Schema, TableName: n.Table}
	query := &ast.SelectNode{FromTable: table}
	for _, name := range n.Columns {
		query.SelectList = append(query.SelectList, &ast.ColumnRefExpression{ColumnNames: []string{name}})
	}
	if n.Columns == nil {
		query.SelectList = []ast.Expr{&ast.StarExpression{}}
	}
	return query
}

// layOutFiles decides whether the target is a file or a folder.
func (o *copyOptions) layOutFiles(c *Copy, isPartitioned bool) {
	c.FileBytes = o.size("file_size_bytes")
	c.Target.IsFolder = o.flag("per_thread_output", false) || isPartitioned || c.FileBytes > 0
	// No file is ever replaced, so OVERWRITE only has to be accepted where there is nothing yet.
	o.flag("overwrite", false)
	appends := o.flag("append", false)
	c.Target.Appends = o.flag("overwrite_or_ignore", false) || appends
	c.Target.FileName = "data_{i}"
	if appends {
		c.Target.FileName = "data_{uuid}"
	}
	pattern := o.text("filename_pattern", "")
	switch {
	case !c.Target.IsFolder && (appends || pattern != ""):
		o.fail(fault.Invalid,
			"APPEND and FILENAME_PATTERN are for a folder of files; add PARTITION_BY or FILE_SIZE_BYTES")
	case strings.Contains(pattern, "/"):
		o.fail(fault.Invalid, "FILENAME_PATTERN is the name of a file, and must have no slash")
	case pattern != "":
		pattern = strings.NewReplacer("{uuidv4}", "{uuid}", "{uuidv7}", "{uuid}").Replace(pattern)
		if !strings.Contains(pattern, "{i}") && !strings.Contains(pattern, "{uuid}") {
			pattern += "{i}"
		}
		c.Target.FileName = pattern
	}
}

// values returns what is written for some columns: themselves, or their text if an option gives its format.
func (o *copyOptions) values(kind fileKind, columns []column) (values []logical.Expr) {
	var dateFormat, timestampFormat string
	if kind.format != parquetFormat {
		dateFormat, timestampFormat = o.text("dateformat", ""), o.text("timestampformat", "")
	}
	for _, c := range columns {
		value := o.ref(c)
		if value.Type() == types.Date && dateFormat != "" {
			value = o.call("strftime", value, textOf(dateFormat))
		} else if value.Type().IsTimestamp() && timestampFormat != "" {
			value = o.call("strftime", value, textOf(timestampFormat))
		}
		values = append(values, value)
	}
	return values
}
