package engine

import (
	"context"
	"slices"
	"strings"

	"chevron/catalog"
	"chevron/fault"
	"chevron/sqlfront"
)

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
