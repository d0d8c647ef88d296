package engine

import (
	"context"

	"chevron/fault"
	"chevron/sqlfront"
)

// changeDefinition carries out a command about views, macros or schemas.
func (s *Session) changeDefinition(ctx context.Context, v *view, command sqlfront.DefinitionCommand) error {
	switch command := command.(type) {
	case *sqlfront.CreateView:
		return s.createView(ctx, v, command)
	case *sqlfront.CreateMacro:
		return s.createMacro(ctx, v, command)
	}
	return fault.New(fault.Unsupported, "the command %T is not supported", command)
}

func (s *Session) createView(ctx context.Context, v *view, command *sqlfront.CreateView) error {
	if err := s.mayCreate(ctx, v, sqlfront.ViewObject, command.Name); err != nil {
		return err
	}
	object := v.newTemporary(sqlfront.ViewObject, command.Name)
	object.view = command.View
	object.columns = command.View.Columns
	return s.define(object, int64(len(command.View.SQL))*SyntaxBytes, command.OnConflict)
}

func (s *Session) createMacro(ctx context.Context, v *view, command *sqlfront.CreateMacro) error {
	if err := s.mayCreate(ctx, v, sqlfront.MacroObject, command.Name); err != nil {
		return err
	}
	object := v.newTemporary(sqlfront.MacroObject, command.Name)
	object.macro = command.Macro
	return s.define(object, int64(len(command.Macro.SQL))*SyntaxBytes, command.OnConflict)
}
