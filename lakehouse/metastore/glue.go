package metastore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"golang.org/x/sync/errgroup"

	"chevron/catalog"
	"chevron/fault"
)

// The parameters that make a table of Glue an Iceberg table.
const (
	typeParameter     = "table_type"
	currentParameter  = "metadata_location"
	previousParameter = "previous_metadata_location"
)

// glueStore is the Data Catalog of AWS Glue, whose databases are the namespaces. It implements [Store].
// Glue keeps all names in lower case.
type glueStore struct {
	*glueClient
	warehouse string
}

func openGlue(ctx context.Context, properties map[string]string) (Store, error) {
	client, err := newGlueClient(ctx, properties)
	if err != nil {
		return nil, err
	}
	if err := client.read(ctx, "GetDatabases", object{"MaxResults": 1}, nil); err != nil {
		return nil, err
	}
	return &glueStore{client, properties["warehouse"]}, nil
}

func (*glueStore) Close() {}

// glueTable is a table as Glue describes it.
type glueTable object

// fieldOf returns the zero value unless an object has a field of that type.
func fieldOf[T any](of object, name string) T {
	value, _ := of[name].(T)
	return value
}

// url returns "" unless it is an Iceberg table.
func (t glueTable) url() string {
	parameters := fieldOf[object](t, "Parameters")
	if !strings.EqualFold(fieldOf[string](parameters, typeParameter), "iceberg") {
		return ""
	}
	return fieldOf[string](parameters, currentParameter)
}

// list returns the items on all pages of a listing.
func (g *glueStore) list(ctx context.Context, action string, input object, items string) (all []object, _ error) {
	for {
		var page object
		if err := g.read(ctx, action, input, &page); err != nil {
			return nil, err
		}
		all = append(all, objectsOf(page, items)...)
		if input["NextToken"] = page["NextToken"]; fieldOf[string](page, "NextToken") == "" {
			return all, nil
		}
	}
}

func objectsOf(of object, name string) (objects []object) {
	for _, item := range fieldOf[[]any](of, name) {
		if item, ok := item.(object); ok {
			objects = append(objects, item)
		}
	}
	return objects
}

func (g *glueStore) Tables(ctx context.Context) (names []catalog.Name, _ error) {
	databases, err := g.list(ctx, "GetDatabases", object{}, "DatabaseList")
	if err != nil {
		return nil, err
	}
	const listingsAtOnce = 8 // Glue throttles an account that asks much more
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(listingsAtOnce)
	for _, database := range databases {
		group.Go(func() error {
			schema := fieldOf[string](database, "Name")
			tables, err := g.list(ctx, "GetTables", object{"DatabaseName": schema}, "TableList")
			if errors.Is(err, ErrNoTable) || fault.CodeOf(err) == fault.Denied {
				return nil // it is gone, or is not for this server
			}
			mu.Lock()
			defer mu.Unlock()
			for _, t := range tables {
				if glueTable(t).url() != "" {
					names = append(names, catalog.Name{Schema: schema, Table: fieldOf[string](t, "Name")})
				}
			}
			return err
		})
	}
	err = group.Wait()
	return names, err
}

func folded(name catalog.Name) catalog.Name {
	return catalog.Name{Schema: strings.ToLower(name.Schema), Table: strings.ToLower(name.Table)}
}

func keyOf(name catalog.Name) object {
	name = folded(name)
	return object{"DatabaseName": name.Schema, "Name": name.Table}
}

func (g *glueStore) get(ctx context.Context, name catalog.Name) (glueTable, error) {
	var answer struct{ Table glueTable }
	switch err := g.read(ctx, "GetTable", keyOf(name), &answer); {
	case fault.CodeOf(err) == fault.Invalid: // no table can have the name
		return nil, ErrNoTable
	case err != nil:
		return nil, err
	case answer.Table.url() == "":
		return nil, fault.New(fault.Unsupported,
			"table %q of Glue is not an Iceberg table; serve its files with --table", name)
	}
	return answer.Table, nil
}

// getAt fails unless a pointer is current.
func (g *glueStore) getAt(ctx context.Context, old Pointer) (glueTable, error) {
	current, err := g.get(ctx, old.Name)
	if err == nil && current.url() != old.URL {
		return nil, ErrMoved
	}
	return current, err
}

func (g *glueStore) Current(ctx context.Context, name catalog.Name) (Pointer, error) {
	current, err := g.get(ctx, name)
	return Pointer{Name: folded(name), URL: current.url()}, err
}

// ofDatabase returns the error of a request that can miss only a database.
func ofDatabase(err error) error {
	if errors.Is(err, ErrNoTable) {
		return ErrNoSchema
	}
	return err
}

func (g *glueStore) Place(ctx context.Context, name catalog.Name) (string, error) {
	name = folded(name)
	var answer struct{ Database struct{ LocationURI string } }
	if err := g.read(ctx, "GetDatabase", object{"Name": name.Schema}, &answer); err != nil {
		return "", ofDatabase(err)
	}
	return placeIn(answer.Database.LocationURI, g.warehouse, name.Schema+".db", name)
}

func (g *glueStore) Create(ctx context.Context, first Pointer, metadata table.Metadata) error {
	name := folded(first.Name)
	input := glueTable{"Name": name.Table, "TableType": "EXTERNAL_TABLE"}.movedTo(first.URL, metadata)
	return ofDatabase(g.call(ctx, "CreateTable", object{"DatabaseName": name.Schema, "TableInput": input}, nil))
}

func (g *glueStore) Move(ctx context.Context, old Pointer, url string, metadata table.Metadata) error {
	current, err := g.getAt(ctx, old)
	if err != nil {
		return err
	}
	version := fieldOf[string](current, "VersionId")
	if version == "" {
		return fault.New(fault.Unsupported,
			"Glue gives table %q no version, so a commit could overwrite that of another writer", old.Name)
	}
	// Glue limits the versions that an account keeps, and Iceberg has its own.
	return g.call(ctx, "UpdateTable", object{
		"DatabaseName": folded(old.Name).Schema, "TableInput": current.movedTo(url, metadata),
		"VersionId": version, "SkipArchive": true,
	}, nil)
}

func (*glueStore) Rename(_ context.Context, old Pointer, _ catalog.Name) error {
	return fault.New(fault.Unsupported,
		"table %q cannot be renamed, since Glue cannot do that in one step; use CREATE TABLE ... AS", old.Name)
}

func (g *glueStore) Drop(ctx context.Context, old Pointer) error {
	if _, err := g.getAt(ctx, old); err != nil {
		return err
	}
	return g.call(ctx, "DeleteTable", keyOf(old.Name), nil)
}

// inputFields has those fields of a table that an update takes. It removes each that it is not given.
var inputFields = []string{
	"Name", "Description", "Owner", "LastAccessTime", "LastAnalyzedTime", "Retention", "PartitionKeys", "TableType",
}

// movedTo returns the input that points the table to a metadata file. It also describes the columns, for Glue's
// console and for the engines that look there.
func (t glueTable) movedTo(url string, metadata table.Metadata) object {
	input := maps.Clone(t)
	maps.DeleteFunc(input, func(field string, _ any) bool { return !slices.Contains(inputFields, field) })
	parameters, storage := object{}, object{}
	maps.Copy(parameters, fieldOf[object](t, "Parameters"))
	maps.Copy(storage, fieldOf[object](t, "StorageDescriptor"))
	if previous := t.url(); previous != "" {
		parameters[previousParameter] = previous
	}
	parameters[typeParameter], parameters[currentParameter] = "ICEBERG", url
	storage["Location"], storage["Columns"] = metadata.Location(), columnsOf(metadata, objectsOf(storage, "Columns"))
	input["Parameters"], input["StorageDescriptor"] = parameters, storage
	return input
}

// columnsOf keeps the comments that have been given to the old columns in Glue alone.
func columnsOf(metadata table.Metadata, old []object) (columns []object) {
	comments := map[string]string{}
	for _, column := range old {
		comments[strings.ToLower(fieldOf[string](column, "Name"))] = fieldOf[string](column, "Comment")
	}
	for _, field := range metadata.CurrentSchema().Fields() {
		column := object{"Name": field.Name, "Type": hiveType(field.Type), "Parameters": object{
			"iceberg.field.id":       strconv.Itoa(field.ID),
			"iceberg.field.optional": strconv.FormatBool(!field.Required),
			"iceberg.field.current":  "true",
		}}
		if comment := cmp.Or(field.Doc, comments[strings.ToLower(field.Name)]); comment != "" {
			const maxComment = 255 // Glue refuses a longer one, and one of several lines
			column["Comment"] = fmt.Sprintf("%.*s", maxComment, strings.Join(strings.Fields(comment), " "))
		}
		columns = append(columns, column)
	}
	return columns
}

func hiveType(t iceberg.Type) string {
	switch t := t.(type) {
	case *iceberg.StructType:
		var members []string
		for _, member := range t.FieldList {
			members = append(members, member.Name+":"+hiveType(member.Type))
		}
		return "struct<" + strings.Join(members, ",") + ">"
	case *iceberg.ListType:
		return "array<" + hiveType(t.Element) + ">"
	case *iceberg.MapType:
		return "map<" + hiveType(t.KeyType) + "," + hiveType(t.ValueType) + ">"
	case iceberg.DecimalType:
		return fmt.Sprintf("decimal(%d,%d)", t.Precision(), t.Scale())
	case iceberg.Int64Type:
		return "bigint"
	case iceberg.TimestampTzType:
		return "timestamp"
	case iceberg.TimeType, iceberg.UUIDType:
		return "string"
	case iceberg.FixedType:
		return "binary"
	}
	return t.String()
}
