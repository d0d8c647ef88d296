package delta

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"reflect"
	"strings"

	"chevron/lakehouse/format"
	"chevron/parquetstore/object"
	"chevron/parquetstore/scan"
	"chevron/types"
	"chevron/vector"
)

// action is a line of a commit or a row of a checkpoint, as far as a reader needs it. Both match names in any letter case.
type action struct {
	Add, Remove *add
	MetaData    *metadata
	Protocol    *protocol
	Sidecar     *struct{ Path string }
	CommitInfo  *struct{ InCommitTimestamp int64 }
}

type add struct {
	Path string
	// PartitionValues has "" for NULL, which the protocol makes the same.
	PartitionValues map[string]string
	Size            int64
	Stats           string
	DeletionVector  *deletionVector
}

type metadata struct {
	Format           struct{ Provider string }
	SchemaString     string
	PartitionColumns []string
	Configuration    map[string]string
}

type protocol struct {
	MinReaderVersion int64
	ReaderFeatures   []string
}

// readActions returns the actions of a file of the log.
func readActions(ctx context.Context, table *format.Table, file object.Info) (actions []action, _ error) {
	if strings.HasSuffix(file.Path, ".json") {
		return readJSON(ctx, table, file)
	}
	opened, err := table.Store.Footer(ctx, table.Objects, file)
	if err != nil {
		return nil, err
	}
	columns := scan.TargetsOf(sqlType(reflect.TypeFor[action]()).Fields())
	err = table.Store.ReadFile(ctx, opened, columns, func(batch *vector.Batch) error {
		for row := range batch.Rows {
			var a action
			for i, column := range batch.Columns {
				// What a checkpoint has removed is in none of its other rows.
				if !column.IsNull(row) && columns[i].Name != "Remove" {
					assign(reflect.ValueOf(&a).Elem().Field(i), column.Value(row))
				}
			}
			actions = append(actions, a)
		}
		return nil
	})
	return actions, err
}

func readJSON(ctx context.Context, table *format.Table, file object.Info) ([]action, error) {
	content, err := object.ReadAll(ctx, table.Objects, file)
	if err != nil {
		return nil, err
	}
	actions, err := parseActions(content)
	if err != nil {
		return nil, table.Damaged("%q cannot be read: %w", file.Path, err)
	}
	return actions, nil
}

func parseActions(content []byte) (actions []action, _ error) {
	for decoder := json.NewDecoder(bytes.NewReader(content)); ; {
		var a action
		switch err := decoder.Decode(&a); {
		case errors.Is(err, io.EOF) && len(actions) > 0:
			return actions, nil
		case errors.Is(err, io.EOF):
			return nil, errors.New("it is empty")
		case err != nil:
			return nil, err
		}
		actions = append(actions, a)
	}
}

// sqlType returns the type in which a checkpoint holds a part of an action.
func sqlType(t reflect.Type) types.Type {
	switch t.Kind() {
	case reflect.Pointer:
		return sqlType(t.Elem())
	case reflect.Slice:
		return types.List(sqlType(t.Elem()))
	case reflect.Map:
		return types.Map(types.Varchar, sqlType(t.Elem()))
	case reflect.Struct:
		var fields []types.Field
		for field := range t.Fields() {
			fields = append(fields, types.Field{Name: field.Name, Type: sqlType(field.Type)})
		}
		return types.Struct(fields...)
	case reflect.Int64:
		return types.BigInt
	}
	return types.Varchar
}

// assign sets a part of an action to a value of its [sqlType].
func assign(to reflect.Value, value types.Value) {
	if value.IsNull() {
		return
	}
	switch to.Kind() {
	case reflect.Pointer:
		to.Set(reflect.New(to.Type().Elem()))
		assign(to.Elem(), value)
	case reflect.Slice:
		to.Set(reflect.MakeSlice(to.Type(), len(value.Members()), len(value.Members())))
		for i, element := range value.Members() {
			assign(to.Index(i), element)
		}
	case reflect.Map:
		to.Set(reflect.MakeMap(to.Type()))
		for _, entry := range value.Members() {
			element := reflect.New(to.Type().Elem()).Elem()
			assign(element, entry.Members()[1])
			to.SetMapIndex(reflect.ValueOf(entry.Members()[0].String()), element)
		}
	case reflect.Struct:
		for i, member := range value.Members() {
			assign(to.Field(i), member)
		}
	case reflect.Int64:
		to.SetInt(types.As[int64](value))
	default:
		to.SetString(types.As[string](value))
	}
}
