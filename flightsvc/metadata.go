package flightsvc

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql/schema_ref"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	arrowmemory "github.com/apache/arrow-go/v18/arrow/memory"
	"google.golang.org/protobuf/proto"

	"chevron/catalog"
	"chevron/engine"
	"chevron/fault"
	"chevron/sqlfront"
	"chevron/vector"
	"chevron/vector/arrowconv"
)

// maxPatternBytes is far over the length of any name.
const maxPatternBytes = 4096

// metadataSchema returns the standard schema of a catalog command, and nil for any other command.
func metadataSchema(command proto.Message) *arrow.Schema {
	switch command := command.(type) {
	case *pb.CommandGetCatalogs:
		return schema_ref.Catalogs
	case *pb.CommandGetDbSchemas:
		return schema_ref.DBSchemas
	case *pb.CommandGetTables:
		if command.GetIncludeSchema() {
			return schema_ref.TablesWithIncludedSchema
		}
		return schema_ref.Tables
	case *pb.CommandGetTableTypes:
		return schema_ref.TableTypes
	case *pb.CommandGetPrimaryKeys:
		return schema_ref.PrimaryKeys
	case *pb.CommandGetImportedKeys, *pb.CommandGetExportedKeys, *pb.CommandGetCrossReference:
		return schema_ref.ImportedExportedKeysAndCrossReference
	case *pb.CommandGetSqlInfo:
		return schema_ref.SqlInfo
	case *pb.CommandGetXdbcTypeInfo:
		return schema_ref.XdbcTypeInfo
	}
	return nil
}

func (c caller) metadataRows(ctx context.Context, command proto.Message) ([][]any, error) {
	switch command := command.(type) {
	case *pb.CommandGetCatalogs:
		return [][]any{{catalog.DefaultCatalog}, {engine.TemporaryCatalog}}, nil
	case *pb.CommandGetDbSchemas:
		return c.schemaRows(ctx, command)
	case *pb.CommandGetTables:
		return c.tableRows(ctx, command)
	case *pb.CommandGetTableTypes:
		return [][]any{
			{c.tableType(engine.TemporaryTable)}, {c.tableType(engine.SystemTable)}, {c.tableType(engine.BaseTable)},
			{c.tableType(engine.View)},
		}, nil
	case *pb.CommandGetSqlInfo:
		return c.infoRows(command.GetInfo()), nil
	case *pb.CommandGetXdbcTypeInfo:
		return typeInfoRows(command.DataType), nil
	}
	return nil, nil // Parquet declares no keys
}

func (c caller) sendMetadata(ctx context.Context, ticket []byte, out download) error {
	encoded, err := c.service.sealer.open(metadataTicket, c.user, ticket)
	if err != nil {
		return err
	}
	command, err := commandOf(&flight.FlightDescriptor{Cmd: encoded})
	if err != nil {
		return err
	}
	rows, err := c.metadataRows(ctx, command)
	if err != nil {
		return err
	}
	schema := metadataSchema(command)
	err = out.sendSchema(schema)
	for len(rows) > 0 && err == nil {
		var record arrow.RecordBatch
		record, rows = takeRecord(schema, rows)
		err = out.sendRecord(ctx, record)
		record.Release()
	}
	return err
}

// takeRecord returns as many rows as fit one message, and the rest.
func takeRecord(schema *arrow.Schema, rows [][]any) (arrow.RecordBatch, [][]any) {
	builder := array.NewRecordBuilder(arrowmemory.DefaultAllocator, schema)
	defer builder.Release()
	for bytes := 0; len(rows) > 0 && bytes < arrowconv.RecordBytes; rows = rows[1:] {
		for i, value := range rows[0] {
			bytes += appendValue(builder.Field(i), value)
		}
	}
	return builder.NewRecordBatch(), rows
}

// appendValue adds a value, which is nil or has the Go type of the builder, and returns about its size.
func appendValue(builder array.Builder, value any) int {
	if union, ok := builder.(*array.DenseUnionBuilder); ok {
		code := infoTypeCode(value)
		union.Append(code)
		builder = union.Child(int(code))
	}
	switch value := value.(type) {
	case nil:
		builder.AppendNull()
	case string:
		builder.(*array.StringBuilder).Append(value)
		return 4 + len(value)
	case []byte:
		builder.(*array.BinaryBuilder).Append(value)
		return 4 + len(value)
	case bool:
		builder.(*array.BooleanBuilder).Append(value)
	case int32:
		builder.(*array.Int32Builder).Append(value)
	case uint32:
		builder.(*array.Uint32Builder).Append(value)
	case int64:
		builder.(*array.Int64Builder).Append(value)
	case []string:
		builder.(*array.ListBuilder).Append(true)
		builder.(*array.ListBuilder).ValueBuilder().(*array.StringBuilder).AppendValues(value, nil)
	case noConversions:
		builder.(*array.MapBuilder).Append(true)
	}
	return 8
}

// like compiles a pattern in which % is any text, _ any character and \ an escape. An absent one matches everything.
func like(pattern *string) (func(string) bool, error) {
	if pattern == nil {
		return func(string) bool { return true }, nil
	}
	if len(*pattern) > maxPatternBytes {
		return nil, fault.New(fault.Invalid, "a name pattern is over the limit of %d bytes", maxPatternBytes)
	}
	var expression strings.Builder
	escaped := false
	for _, r := range *pattern {
		switch {
		case escaped || !strings.ContainsRune(`%_\`, r):
			expression.WriteString(regexp.QuoteMeta(string(r)))
		case r == '%':
			expression.WriteString(".*")
		case r == '_':
			expression.WriteString(".")
		}
		escaped = r == '\\' && !escaped
	}
	return regexp.MustCompile("(?is)^" + expression.String() + "$").MatchString, nil
}

// schemaFilter compiles the filters on catalog and schema. Drivers send an empty catalog for the current one.
// As in SQL, the schema "temp" stands for that of the temporary catalog; pandas looks for a table where it wrote it.
func schemaFilter(wantedCatalog, pattern *string) (func(catalogName, schema string) bool, error) {
	matches, err := like(pattern)
	temporary := pattern != nil && strings.EqualFold(*pattern, sqlfront.TemporarySchema)
	return func(catalogName, schema string) bool {
		inCatalog := wantedCatalog == nil ||
			strings.EqualFold(cmp.Or(*wantedCatalog, catalog.DefaultCatalog), catalogName)
		return inCatalog && (matches(schema) || temporary && catalogName == engine.TemporaryCatalog)
	}, err
}

func (c caller) schemaRows(ctx context.Context, command *pb.CommandGetDbSchemas) (rows [][]any, _ error) {
	matches, err := schemaFilter(command.Catalog, command.DbSchemaFilterPattern)
	if err != nil {
		return nil, err
	}
	add := func(catalogName string, schemas ...string) {
		for _, schema := range schemas {
			if matches(catalogName, schema) {
				rows = append(rows, []any{catalogName, schema})
			}
		}
	}
	schemas, err := c.Schemas(ctx)
	add(catalog.DefaultCatalog, schemas...)
	add(engine.TemporaryCatalog, catalog.DefaultSchema)
	return rows, err
}

func (c caller) matchingTables(ctx context.Context, command *pb.CommandGetTables) ([]engine.TableInfo, error) {
	schemaMatches, err := schemaFilter(command.Catalog, command.DbSchemaFilterPattern)
	if err != nil {
		return nil, err
	}
	nameMatches, err := like(command.TableNameFilterPattern)
	if err != nil {
		return nil, err
	}
	tables, err := c.Tables(ctx)
	if err != nil {
		return nil, err
	}
	isWanted := func(kind engine.TableKind) bool {
		return slices.ContainsFunc(command.GetTableTypes(), func(wanted string) bool {
			return strings.EqualFold(wanted, c.tableType(kind)) || strings.EqualFold(wanted, string(kind))
		})
	}
	// A client that lists everything is after its user's data, so the server's own tables have to be asked for.
	if isWanted(engine.SystemTable) || strings.EqualFold(command.GetDbSchemaFilterPattern(), sqlfront.SystemSchema) {
		tables = append(tables, engine.SystemTables()...)
	}
	tables = slices.DeleteFunc(tables, func(t engine.TableInfo) bool {
		ofType := len(command.GetTableTypes()) == 0 || isWanted(t.Kind)
		return !ofType || !schemaMatches(t.Catalog, t.Schema) || !nameMatches(t.Table)
	})
	// Drivers pass a name as a pattern and take the first row, though a_b also matches a1b.
	inexact := func(t engine.TableInfo) int { return vector.Bit(t.Table != command.GetTableNameFilterPattern()) }
	slices.SortStableFunc(tables, func(a, b engine.TableInfo) int { return inexact(a) - inexact(b) })
	if command.GetIncludeSchema() {
		return c.Describe(ctx, tables)
	}
	return tables, nil
}

func (c caller) tableRows(ctx context.Context, command *pb.CommandGetTables) ([][]any, error) {
	tables, err := c.matchingTables(ctx, command)
	rows := make([][]any, len(tables))
	for i, t := range tables {
		rows[i] = []any{t.Catalog, t.Schema, t.Table, c.tableType(t.Kind)}
		if command.GetIncludeSchema() {
			rows[i] = append(rows[i], serializeSchema(c.describeTable(t)))
		}
	}
	return rows, err
}
