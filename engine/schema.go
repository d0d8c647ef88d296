package engine

import (
	"context"
	"slices"
	"strings"

	"chevron/catalog"
	"chevron/fault"
	"chevron/sqlfront"
)

// namedDefinitions are the kinds that a schema holds besides tables.
var namedDefinitions = []catalog.DefinitionKind{catalog.ViewDefinition, catalog.MacroDefinition}

// wholeSchema is a name that only a pattern for all of a schema matches.
func wholeSchema(schema string) catalog.Name { return catalog.Name{Schema: schema, Table: "*"} }

// schemas lists the default schema, those in which the user sees something, and those that the user sees whole.
func (v *view) schemas(ctx context.Context) ([]string, error) {
	names, err := v.lakeTables(ctx)
	if err != nil {
		return nil, err
	}
	for _, kind := range namedDefinitions {
		defined, err := v.definitionNames(ctx, kind)
		if err != nil {
			return nil, err
		}
		names = append(names, defined...)
	}
	schemas, err := catalog.DefinitionsOf(v.stored).Schemas(ctx)
	schemas = slices.DeleteFunc(schemas, func(schema string) bool {
		return isReservedSchema(schema) || !v.mayRead(v.user, wholeSchema(schema))
	})
	schemas = append(schemas, catalog.DefaultSchema)
	for _, name := range names {
		schemas = append(schemas, name.Schema)
	}
	slices.Sort(schemas)
	return slices.Compact(schemas), err
}

// existingSchema returns the name of a schema as the lake spells it, or fails with the code NotFound.
// The caller has asked [view.mayWrite] about something in it, so it need not be one that the user sees anything in.
func (v *view) existingSchema(ctx context.Context, schema string) (string, error) {
	if isMain(schema) || strings.EqualFold(schema, v.defaultSchema()) {
		return v.defaultSchema(), nil
	}
	if isReservedSchema(schema) {
		return "", fault.New(fault.Invalid, "the schema %q is the server's own; choose another", schema)
	}
	isSchema := func(other string) bool { return strings.EqualFold(other, schema) }
	schemas, err := catalog.DefinitionsOf(v.stored).Schemas(ctx)
	if err == nil && !slices.ContainsFunc(schemas, isSchema) {
		schemas, err = v.schemas(ctx)
	}
	if err != nil {
		return "", err
	}
	if at := slices.IndexFunc(schemas, isSchema); at >= 0 {
		return schemas[at], nil
	}
	return "", fault.New(fault.NotFound,
		"there is no schema %q; CREATE SCHEMA makes one%s", schema, fault.DidYouMean(schema, schemas))
}

// changeableSchema is [view.existingSchema] for a user who must be allowed to change all of it.
func (v *view) changeableSchema(ctx context.Context, schema string) (string, error) {
	if err := v.mayWrite(v.storedName(wholeSchema(schema))); err != nil {
		return "", err
	}
	return v.existingSchema(ctx, schema)
}

// checkFreeSchema fails with the code AlreadyExists if a schema does.
func (v *view) checkFreeSchema(ctx context.Context, schema string) error {
	_, err := v.changeableSchema(ctx, schema)
	if err == nil {
		return fault.New(fault.AlreadyExists, "a schema named %q exists", schema)
	}
	if fault.CodeOf(err) == fault.NotFound {
		return nil
	}
	return err
}

func (s *Session) createSchema(ctx context.Context, v *view, command *sqlfront.CreateSchema) error {
	err := v.checkFreeSchema(ctx, command.Schema)
	switch {
	case err == nil:
		return s.changeLake(ctx, func(t catalog.Transaction) error { return t.CreateSchema(ctx, command.Schema) })
	case fault.CodeOf(err) != fault.AlreadyExists || command.OnConflict == sqlfront.FailIfExists:
		return err
	case command.OnConflict == sqlfront.KeepExisting:
		return nil
	}
	// To replace a schema that is empty changes nothing.
	contents, err := v.contentsOf(ctx, command.Schema)
	if err != nil {
		return err
	}
	return contents.checkEmpty()
}

// schemaContents is all that is in a schema.
type schemaContents struct {
	schema      string
	tables      []catalog.Name
	definitions []*saved
}

func (v *view) contentsOf(ctx context.Context, schema string) (*schemaContents, error) {
	schema, err := v.changeableSchema(ctx, schema)
	if err != nil {
		return nil, err
	}
	if schema == v.defaultSchema() {
		return nil, fault.New(fault.Invalid, "the default schema %q cannot be dropped, replaced or renamed", schema)
	}
	isOutside := func(name catalog.Name) bool { return name.Schema != schema }
	tables, err := v.lakeTables(ctx)
	if err != nil {
		return nil, err
	}
	contents := &schemaContents{schema: schema, tables: slices.DeleteFunc(tables, isOutside)}
	for _, kind := range namedDefinitions {
		names, err := v.definitionNames(ctx, kind)
		if err != nil {
			return nil, err
		}
		for _, name := range slices.DeleteFunc(names, isOutside) {
			found, err := v.findSaved(ctx, kind, name)
			if err != nil {
				return nil, err
			}
			if found != nil {
				contents.definitions = append(contents.definitions, found)
			}
		}
	}
	return contents, nil
}

func (c *schemaContents) checkEmpty() error {
	names := slices.Clone(c.tables)
	for _, definition := range c.definitions {
		names = append(names, definition.Name)
	}
	if len(names) == 0 {
		return nil
	}
	return fault.New(fault.Invalid,
		"the schema %q still has %q; DROP SCHEMA ... CASCADE drops all that is in it", c.schema, names[0].Table)
}

// writableTables opens the tables of a schema, and fails if any is read-only, before anything is changed.
func (v *view) writableTables(ctx context.Context, contents *schemaContents) (tables []catalog.Table, _ error) {
	for _, name := range contents.tables {
		table, err := v.stored.Open(ctx, name)
		if err != nil {
			return nil, err
		}
		if designed, ok := table.(catalog.Designed); !ok || designed.Design() == nil {
			return nil, fault.New(fault.Denied,
				"the schema %q has the read-only table %q; move its files away first", contents.schema, name.Table)
		}
		tables = append(tables, table)
	}
	return tables, nil
}

func (s *Session) dropSchemas(ctx context.Context, v *view, command *sqlfront.DropDefinitions) error {
	dropped := map[string]*schemaContents{}
	for _, name := range command.Names {
		contents, err := v.contentsOf(ctx, name.Schema)
		switch {
		case fault.CodeOf(err) == fault.NotFound && command.IfExists:
			continue
		case err != nil:
		case command.Cascade:
			_, err = v.writableTables(ctx, contents)
		default:
			err = contents.checkEmpty()
		}
		if err == nil {
			err = v.checkDroppable(ctx, contents.schema)
		}
		if err != nil {
			return err
		}
		dropped[contents.schema] = contents
	}
	err := s.changeLake(ctx, func(t catalog.Transaction) error {
		for _, contents := range dropped {
			if err := contents.drop(ctx, t); err != nil {
				return err
			}
		}
		return nil
	})
	for _, contents := range dropped {
		for _, definition := range contents.definitions {
			s.releaseRows(ctx, definition.Definition)
		}
	}
	return err
}

// checkDroppable asks the lake whether it would drop a schema, so that an open transaction is not left with it emptied.
func (v *view) checkDroppable(ctx context.Context, schema string) error {
	schemas, err := catalog.DefinitionsOf(v.stored).Schemas(ctx)
	if err != nil {
		return err
	}
	if !slices.Contains(schemas, schema) {
		return fault.New(fault.Denied,
			"the schema %q is not a folder; only one from CREATE SCHEMA can be dropped", schema)
	}
	// The trial does not find a schema that the open transaction has made.
	trial := v.source.Begin()
	defer trial.Rollback()
	if err := trial.DropSchema(ctx, schema); fault.CodeOf(err) != fault.NotFound {
		return err
	}
	return nil
}

func (c *schemaContents) drop(ctx context.Context, t catalog.Transaction) error {
	for _, name := range c.tables {
		if err := t.DropTable(ctx, name); err != nil {
			return err
		}
	}
	for _, definition := range c.definitions {
		if err := t.DropDefinition(ctx, definition.Definition); err != nil {
			return err
		}
	}
	return t.DropSchema(ctx, c.schema)
}

// renameSchema moves all that is in a schema to a new one.
func (s *Session) renameSchema(ctx context.Context, v *view, command *sqlfront.RenameDefinition) error {
	contents, err := v.contentsOf(ctx, command.Name.Schema)
	if fault.CodeOf(err) == fault.NotFound && command.IfExists {
		return nil
	} else if err != nil {
		return err
	}
	if err := v.checkFreeSchema(ctx, command.To); err != nil {
		return err
	}
	if err := v.checkDroppable(ctx, contents.schema); err != nil {
		return err
	}
	for _, definition := range contents.definitions {
		if err := v.mayRename(definition); err != nil {
			return err
		}
	}
	tables, err := v.writableTables(ctx, contents)
	if err != nil {
		return err
	}
	comment, err := schemaComment(ctx, v.stored, contents.schema)
	if err != nil {
		return err
	}
	return s.changeLake(ctx, func(t catalog.Transaction) error {
		if err := t.CreateSchema(ctx, command.To); err != nil {
			return err
		}
		for i, table := range tables {
			to := catalog.Name{Schema: command.To, Table: contents.tables[i].Table}
			if err := t.RenameTable(ctx, table, to); err != nil {
				return err
			}
		}
		for _, old := range contents.definitions {
			moved := *old.Definition
			moved.Name.Schema = command.To
			if err := moveDefinition(ctx, t, old.Definition, &moved); err != nil {
				return err
			}
		}
		if err := setSchemaComment(ctx, t, command.To, comment); err != nil {
			return err
		}
		return t.DropSchema(ctx, contents.schema)
	})
}

func (s *Session) commentOnSchema(ctx context.Context, v *view, command *sqlfront.CommentOnDefinition) error {
	schema, err := v.changeableSchema(ctx, command.Name.Schema)
	if err != nil {
		return err
	}
	return s.changeLake(ctx, func(t catalog.Transaction) error {
		return setSchemaComment(ctx, t, schema, command.Comment)
	})
}

// schemaDefinition returns nil for a schema that has none.
func schemaDefinition(ctx context.Context, stored catalog.View, schema string) (*catalog.Definition, error) {
	found, err := catalog.DefinitionsOf(stored).Definition(ctx, catalog.SchemaDefinition, catalog.Name{Schema: schema})
	if fault.CodeOf(err) == fault.NotFound {
		return nil, nil
	}
	return found, err
}

func schemaComment(ctx context.Context, stored catalog.View, schema string) (string, error) {
	found, err := schemaDefinition(ctx, stored, schema)
	if found == nil {
		return "", err
	}
	return strings.TrimSuffix(found.Text, "\n"), nil
}

func setSchemaComment(ctx context.Context, t catalog.Transaction, schema, comment string) error {
	old, err := schemaDefinition(ctx, t.View(func(catalog.Name) bool { return true }), schema)
	if err != nil {
		return err
	}
	name := catalog.Name{Schema: schema}
	commented := &catalog.Definition{Kind: catalog.SchemaDefinition, Name: name, Text: comment + "\n"}
	return t.SaveDefinition(ctx, commented, old)
}
