package engine

import (
	"cmp"
	"context"
	"strings"

	"chevron/catalog"
	"chevron/fault"
	"chevron/sqlfront"
)

// saved is a definition as one statement has read it.
type saved struct {
	*catalog.Definition
	header definitionHeader
	// broken is the fault in the file or in its header, if any.
	broken error
}

func readSaved(definition *catalog.Definition) *saved {
	header, _, err := splitHeader(definition.Text)
	return &saved{definition, header, cmp.Or(definition.Unreadable, err)}
}

type definitionKey struct {
	kind catalog.DefinitionKind
	name catalog.Name
}

func (s *saved) is(kind catalog.DefinitionKind, name catalog.Name) bool {
	return s.Kind == kind && strings.EqualFold(s.Name.Schema, name.Schema) &&
		strings.EqualFold(s.Name.Table, name.Table)
}

// findSaved returns a definition that may be seen, or nil. A statement sees one text of each.
func (v *view) findSaved(ctx context.Context, kind catalog.DefinitionKind, name catalog.Name) (*saved, error) {
	name = v.storedName(name)
	if isReservedSchema(name.Schema) || !v.maySee(name) {
		return nil, nil
	}
	if v.creating != nil && v.creating.is(kind, name) {
		return v.creating, nil
	}
	key := definitionKey{kind, name}
	found, isKnown := v.definitions[key]
	if !isKnown {
		switch definition, err := catalog.DefinitionsOf(v.stored).Definition(ctx, kind, name); {
		case err == nil:
			found = readSaved(definition)
		case fault.CodeOf(err) != fault.NotFound:
			return nil, err
		}
		if v.definitions == nil {
			v.definitions = map[definitionKey]*saved{}
		}
		v.definitions[key] = found
	}
	if found != nil {
		v.noteUse(found.Name)
	}
	return found, nil
}

// isSavedView reports whether a name is that of a view of the lake that the user may see.
func (v *view) isSavedView(ctx context.Context, name catalog.Name) (bool, error) {
	found, err := v.findSaved(ctx, catalog.ViewDefinition, name)
	return found != nil, err
}

// savedView returns a view of the lake, or fails with the code NotFound.
func (v *view) savedView(ctx context.Context, name catalog.Name) (*sqlfront.View, error) {
	found, err := v.findSaved(ctx, catalog.ViewDefinition, name)
	if found == nil {
		return nil, cmp.Or(err, errNoTable)
	}
	h, err := v.newHome(found)
	if err != nil {
		return nil, err
	}
	return h.parseView(ctx), nil
}

// savedMacro returns a macro of the lake, or nil.
func (v *view) savedMacro(ctx context.Context, name catalog.Name) (*sqlfront.Macro, error) {
	found, err := v.findSaved(ctx, catalog.MacroDefinition, name)
	if found == nil {
		return nil, err
	}
	h, err := v.newHome(found)
	if err != nil {
		return nil, err
	}
	return h.parseMacro(ctx)
}

// sessionMacro is [view.savedMacro] for the statement's own text, in which a bare name may be of the default schema.
func (v *view) sessionMacro(ctx context.Context, name catalog.Name) (*sqlfront.Macro, error) {
	macro, err := v.savedMacro(ctx, name)
	if macro == nil && err == nil && name.Schema == "" {
		return v.savedMacro(ctx, catalog.Name{Schema: v.defaultSchema(), Table: name.Table})
	}
	return macro, err
}

func (s *saved) brokenError() error {
	return fault.New(fault.Invalid, "the file of the %s %q is damaged; replace or drop it", s.Kind, s.Name)
}
