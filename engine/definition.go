package engine

import (
	"context"
	"slices"
	"strings"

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

// temporaryDefinition returns the temporary object that a name of a view or a macro means, or nil.
func (v *view) temporaryDefinition(kind catalog.DefinitionKind, name catalog.Name) (*temporary, error) {
	if name.Schema != "" && !strings.EqualFold(name.Schema, sqlfront.TemporarySchema) {
		return nil, nil
	}
	object := v.objects[keyOf(sqlfront.ObjectKind(kind), name.Table)]
	if object != nil && object.kind == sqlfront.TableObject {
		return nil, notAView(name)
	}
	return object, nil
}

func notAView(name catalog.Name) error {
	return fault.New(fault.Invalid, "%q is a table; write TABLE in place of VIEW, as in DROP TABLE", name)
}

// changeable returns a saved view or macro that the user may change, or fails with the code NotFound.
func (v *view) changeable(ctx context.Context, kind catalog.DefinitionKind, name catalog.Name) (*saved, error) {
	found, err := v.findSaved(ctx, kind, name)
	if err != nil {
		return nil, err
	}
	if found != nil {
		return found, v.mayWrite(found.Name)
	}
	if kind == catalog.ViewDefinition {
		if isTable, _ := v.isTable(ctx, v.qualify(name)); isTable {
			return nil, notAView(name)
		}
	}
	return nil, catalog.NoDefinition(kind, name)
}

// dropDefinitions removes all of the named views or macros, or none. Those that use them fail from then on.
func (s *Session) dropDefinitions(ctx context.Context, v *view, command *sqlfront.DropDefinitions) error {
	var temporaries []objectKey
	var stored []*catalog.Definition
	for _, name := range command.Names {
		object, err := v.temporaryDefinition(command.Kind, name)
		if object != nil && command.Materialized {
			return notMaterialized(name)
		}
		if object != nil {
			temporaries = append(temporaries, keyOf(object.kind, object.name))
			continue
		}
		var found *saved
		if err == nil {
			found, err = v.changeable(ctx, command.Kind, name)
		}
		switch {
		case fault.CodeOf(err) == fault.NotFound && command.IfExists:
		case err != nil:
			return err
		case command.Materialized && found.broken == nil && !found.isMaterialized():
			return notMaterialized(found.Name)
		case !slices.ContainsFunc(stored, func(d *catalog.Definition) bool { return d.Name == found.Name }):
			stored = append(stored, found.Definition)
		}
	}
	if len(stored) > 0 {
		if err := s.changeLake(ctx, func(t catalog.Transaction) error { return dropAll(ctx, t, stored) }); err != nil {
			return err
		}
	}
	s.releaseRows(ctx, stored...)
	return s.forget(temporaries...)
}

func dropAll(ctx context.Context, t catalog.Transaction, definitions []*catalog.Definition) error {
	for _, definition := range definitions {
		if err := t.DropDefinition(ctx, definition); err != nil {
			return err
		}
	}
	return nil
}

// forget removes those of some temporary objects that exist.
func (s *Session) forget(keys ...objectKey) error {
	return s.change(func(objects objectSet) error {
		for _, key := range keys {
			objects.remove(key)
		}
		return nil
	})
}

// redefine adds a copy of a temporary view or macro.
func (s *Session) redefine(
	ctx context.Context, v *view, object *temporary, name string, comments sqlfront.Comments,
	onConflict sqlfront.Conflict,
) error {
	if object.view != nil {
		changed := *object.view
		changed.Comments = comments
		return s.createView(ctx, v, name, &changed, onConflict)
	}
	changed := *object.macro
	changed.Comments = comments
	return s.createMacro(ctx, v, name, &changed, onConflict)
}

func (t *temporary) comments() sqlfront.Comments {
	if t.view != nil {
		return t.view.Comments
	}
	return t.macro.Comments
}

func (s *Session) renameDefinition(ctx context.Context, v *view, command *sqlfront.RenameDefinition) error {
	object, err := v.temporaryDefinition(command.Kind, command.Name)
	if err != nil {
		return err
	}
	if object != nil && isRespelling(object.name, command.To) {
		return s.redefine(ctx, v, object, command.To, object.comments(), sqlfront.ReplaceExisting)
	}
	if object != nil {
		if err := s.redefine(ctx, v, object, command.To, object.comments(), sqlfront.FailIfExists); err != nil {
			return err
		}
		return s.forget(keyOf(object.kind, object.name))
	}
	old, err := v.changeable(ctx, command.Kind, command.Name)
	if fault.CodeOf(err) == fault.NotFound && command.IfExists {
		return nil
	} else if err != nil {
		return err
	}
	renamed := *old.Definition
	renamed.Name.Table = command.To
	if taken, err := v.mayDefine(ctx, renamed.Kind, renamed.Name); err != nil {
		return err
	} else if taken != nil && !isRespelling(old.Name.Table, command.To) {
		return nameTaken(taken)
	}
	if err := v.mayRename(old); err != nil {
		return err
	}
	if old.Kind == catalog.MacroDefinition {
		macro, err := v.savedMacro(ctx, old.Name)
		if err != nil {
			return err
		}
		renamed.Text = old.header.before(macro.Renamed(command.To))
	}
	err = s.changeLake(ctx, func(t catalog.Transaction) error {
		return moveDefinition(ctx, t, old.Definition, &renamed)
	})
	if err == nil {
		s.engine.renameStoredRows(ctx, old, renamed.Name)
	}
	return err
}

func isRespelling(name, other string) bool { return name != other && strings.EqualFold(name, other) }

// mayRename refuses a user who could not have made a definition. Under another name it would take the place of
// whatever others call by that name, with the standing of its maker.
func (v *view) mayRename(s *saved) error {
	if s.broken != nil {
		return s.brokenError()
	}
	if !v.user.hasRightsOf(s.header.maker()) {
		return fault.New(fault.Denied,
			"the %s %q was saved by a user who sees more than you; ask them to rename it", s.Kind, s.Name)
	}
	return nil
}

func (s *saved) brokenError() error {
	return fault.New(fault.Invalid, "the file of the %s %q is damaged; replace or drop it", s.Kind, s.Name)
}

func moveDefinition(ctx context.Context, t catalog.Transaction, from, to *catalog.Definition) error {
	if from.Name.Schema == to.Name.Schema && isRespelling(from.Name.Table, to.Name.Table) {
		if err := t.DropDefinition(ctx, from); err != nil {
			return err
		}
		return t.SaveDefinition(ctx, to, nil)
	}
	if err := t.SaveDefinition(ctx, to, nil); err != nil {
		return err
	}
	return t.DropDefinition(ctx, from)
}

func (s *Session) commentOnDefinition(ctx context.Context, v *view, command *sqlfront.CommentOnDefinition) error {
	object, err := v.temporaryDefinition(command.Kind, command.Name)
	if err != nil {
		return err
	}
	if object != nil {
		return s.redefine(ctx, v, object, object.name, object.comments().With(command), sqlfront.ReplaceExisting)
	}
	old, err := v.changeable(ctx, command.Kind, command.Name)
	if err != nil {
		return err
	}
	if old.broken != nil {
		return old.brokenError()
	}
	header, body, _ := splitHeader(old.Text)
	header.Comments = header.With(command)
	changed := *old.Definition
	changed.Text = header.before(body)
	return s.changeLake(ctx, func(t catalog.Transaction) error {
		return t.SaveDefinition(ctx, &changed, old.Definition)
	})
}
