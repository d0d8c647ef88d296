package engine

import (
	"context"

	"chevron/catalog"
	"chevron/fault"
	"chevron/sqlfront"
)

// changeDefinition carries out a command about views, macros or schemas.
// If somebody else changes the same one at the same time, it starts again from what they left.
func (s *Session) changeDefinition(ctx context.Context, command sqlfront.DefinitionCommand) error {
	_, err := s.retryConflicts(ctx, func() (int64, error) {
		v := s.newView()
		defer v.close()
		return 0, s.tryDefinition(ctx, v, command)
	})
	return err
}

func (s *Session) tryDefinition(ctx context.Context, v *view, command sqlfront.DefinitionCommand) error {
	switch command := command.(type) {
	case *sqlfront.CreateView:
		return s.createView(ctx, v, command.Name, command.View, command.OnConflict)
	case *sqlfront.CreateMacro:
		return s.createMacro(ctx, v, command.Name, command.Macro, command.OnConflict)
	case *sqlfront.SaveDefinition:
		return s.saveDefinition(ctx, v, command)
	case *sqlfront.CreateSchema:
		return s.createSchema(ctx, v, command)
	case *sqlfront.DropDefinitions:
		if command.Kind == catalog.SchemaDefinition {
			return s.dropSchemas(ctx, v, command)
		}
		return s.dropDefinitions(ctx, v, command)
	case *sqlfront.RenameDefinition:
		if command.Kind == catalog.SchemaDefinition {
			return s.renameSchema(ctx, v, command)
		}
		return s.renameDefinition(ctx, v, command)
	case *sqlfront.CommentOnDefinition:
		if command.Kind == catalog.SchemaDefinition {
			return s.commentOnSchema(ctx, v, command)
		}
		return s.commentOnDefinition(ctx, v, command)
	}
	return fault.New(fault.Unsupported, "the command %T is not supported", command)
}

func (s *Session) createView(
	ctx context.Context, v *view, name string, definition *sqlfront.View, onConflict sqlfront.Conflict,
) error {
	if err := s.mayCreate(ctx, v, sqlfront.ViewObject, name); err != nil {
		return err
	}
	object := v.newTemporary(sqlfront.ViewObject, name)
	object.view = definition
	object.columns = definition.Columns
	return s.define(object, int64(len(definition.SQL)*SyntaxBytes+definition.CommentBytes()), onConflict)
}

func (s *Session) createMacro(
	ctx context.Context, v *view, name string, macro *sqlfront.Macro, onConflict sqlfront.Conflict,
) error {
	if err := s.mayCreate(ctx, v, sqlfront.MacroObject, name); err != nil {
		return err
	}
	object := v.newTemporary(sqlfront.MacroObject, name)
	object.macro = macro
	return s.define(object, int64(len(macro.SQL)*SyntaxBytes+macro.CommentBytes()), onConflict)
}

func (s *Session) saveDefinition(ctx context.Context, v *view, command *sqlfront.SaveDefinition) error {
	definition := command.Definition
	definition.Name = v.storedName(definition.Name)
	old, err := v.mayDefine(ctx, definition.Kind, definition.Name)
	switch {
	case fault.CodeOf(err) == fault.AlreadyExists && command.OnConflict == sqlfront.KeepExisting:
		return nil
	case err != nil:
		return err
	case old != nil && command.OnConflict == sqlfront.KeepExisting:
		return nil
	case old != nil && command.OnConflict == sqlfront.FailIfExists:
		return nameTaken(old)
	}
	header := definitionHeader{Rights: v.user.Tables.texts(), Materialized: v.materializedBy(command)}
	body := definition.Text
	definition.Text = header.before(body)
	v.creating = &saved{Definition: &definition, header: header}
	if err := v.checkCreating(ctx); err != nil {
		return err
	}
	definition.Text = v.creating.header.before(body)
	save := func() error {
		return s.changeLake(ctx, func(t catalog.Transaction) error { return t.SaveDefinition(ctx, &definition, old) })
	}
	if command.Materialized {
		return s.createMaterialized(ctx, v, !command.WithNoData, save)
	}
	if err := save(); err != nil {
		return err
	}
	s.releaseRows(ctx, old)
	return nil
}

func nameTaken(by *catalog.Definition) error {
	return fault.New(fault.AlreadyExists, "a %s named %q exists; drop or replace it", by.Kind, by.Name)
}

// mayDefine checks that the user may give a name to a view or a macro, and returns the one that has it now, or nil.
func (v *view) mayDefine(
	ctx context.Context, kind catalog.DefinitionKind, name catalog.Name,
) (*catalog.Definition, error) {
	if err := v.mayWrite(name); err != nil {
		return nil, err
	}
	if _, err := v.existingSchema(ctx, name.Schema); err != nil {
		return nil, err
	}
	if kind == catalog.MacroDefinition && v.isBuiltinFunction(name.Table) {
		return nil, fault.New(fault.Invalid,
			"%q is a built-in function, which only a temporary macro can hide; choose another name", name.Table)
	}
	if kind == catalog.ViewDefinition {
		if err := sqlfront.CheckRelationName(name.Table); err != nil {
			return nil, err
		}
		if isTable, err := v.isTable(ctx, name); err != nil {
			return nil, err
		} else if isTable {
			return nil, fault.New(fault.AlreadyExists, "a table named %q exists; drop it, or choose another name", name)
		}
	}
	found, err := v.findSaved(ctx, kind, name)
	if found == nil {
		return nil, err
	}
	return found.Definition, nil
}

// isTable reports whether the lake has a table with a name, even one that cannot be read.
func (v *view) isTable(ctx context.Context, name catalog.Name) (bool, error) {
	switch _, err := v.open(ctx, name); fault.CodeOf(err) {
	case fault.NotFound:
		return false, nil
	case fault.Canceled, fault.Timeout, fault.Unavailable, fault.Exhausted:
		return false, err
	}
	return true, nil
}

// checkCreating binds the definition that is being created as its readers will, and completes its header.
func (v *view) checkCreating(ctx context.Context) error {
	h, err := v.newHome(v.creating)
	if err != nil {
		return err
	}
	h.searched = []string{v.bareSchema(), catalog.DefaultSchema}
	if h.Kind == catalog.ViewDefinition {
		_, err = v.environment(ctx).ColumnsOf(ctx, sqlfront.Relation{View: h.parseView(ctx)})
		return err
	}
	macro, err := h.parseMacro(ctx)
	if err != nil {
		return err
	}
	return v.environment(ctx).CheckNames(ctx, macro)
}
