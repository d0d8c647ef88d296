package engine

import (
	"context"

	"chevron/catalog"
	"chevron/fault"
	"chevron/logical"
	"chevron/sqlfront"
	"chevron/vector"
)

// SyntaxBytes is roughly the memory that a parsed statement takes for each byte of its text.
const SyntaxBytes = 64

// planCommand optimises the query inside a command, if it has one, and leaves all else to its execution.
func (s *Session) planCommand(
	ctx context.Context, v *view, b *logical.Builder, command sqlfront.Command,
) (_ *Query, err error) {
	var input *Query
	if plan := inputOf(command); plan != nil {
		input, err = v.optimize(ctx, b, plan, nil)
		if err != nil {
			return nil, err
		}
	}
	return v.newCommand(func(ctx context.Context) (int64, error) { return s.carryOut(ctx, command, input) }), nil
}

// inputOf is [planOf] with the rows in the order that the table which gets them asks for.
func inputOf(command sqlfront.Command) *logical.Plan {
	switch command := command.(type) {
	case *sqlfront.CreateTable:
		return sortedAs(command.Design, command.Plan)
	case *sqlfront.ChangeRows:
		if command.Inserts {
			return sortedAs(command.Design, command.Plan)
		}
	}
	return planOf(command)
}

// carryOut does what a command says, and returns the number of rows that it wrote. input is the query inside it.
func (s *Session) carryOut(ctx context.Context, command sqlfront.Command, input *Query) (int64, error) {
	// Whether a name is free or taken is decided now, and not when the command was planned.
	v := s.newView()
	defer v.close()
	if input != nil {
		if err := s.CheckRights(input); err != nil {
			return 0, err
		}
	}
	switch command := command.(type) {
	case *sqlfront.Set:
		if command.Value.IsNull() {
			return 0, fault.New(fault.Invalid, "%s cannot be NULL; RESET gives it its default", command.Name)
		}
		return 0, s.Set(ctx, command.Name, command.Value.String())
	case *sqlfront.Reset:
		return 0, s.Reset(ctx, command.Name)
	case *sqlfront.Use:
		return 0, s.Set(ctx, "schema", command.Schema)
	case sqlfront.DefinitionCommand:
		return 0, s.changeDefinition(ctx, command)
	case *sqlfront.RefreshView:
		return s.refreshView(ctx, v, command.Name)
	case *sqlfront.SetVariable:
		return 0, s.setVariable(ctx, v, command, input)
	case sqlfront.TableCommand:
		if err := s.mayChange(); err != nil {
			return 0, err
		}
		return s.changeTable(ctx, v, command, input)
	case *sqlfront.ResetVariable:
		return 0, s.forget(keyOf(sqlfront.VariableObject, command.Name))
	case *sqlfront.Copy:
		return s.copyTo(ctx, v, command, input)
	case *sqlfront.Analyze:
		return v.analyze(ctx, command.Table)
	case *sqlfront.CreateStatistics:
		return v.createStatistics(ctx, command)
	case *sqlfront.CancelQuery:
		return 0, s.CancelQuery(command.ID)
	case *sqlfront.EndSession:
		return 0, s.EndSession(command.ID)
	case *sqlfront.Transaction:
		switch command.Step {
		case sqlfront.Begin:
			s.Begin()
		case sqlfront.BeginReadOnly:
			s.begin(true)
		case sqlfront.Commit:
			return 0, s.Commit(ctx)
		case sqlfront.Rollback:
			s.Rollback()
		}
		return 0, nil
	}
	return 0, fault.New(fault.Unsupported, "the command %T is not supported", command)
}

func (s *Session) setVariable(ctx context.Context, v *view, command *sqlfront.SetVariable, input *Query) error {
	if err := s.mayCreate(ctx, v, sqlfront.VariableObject, command.Name); err != nil {
		return err
	}
	return input.Batches(ctx, func(batch *vector.Batch) error {
		// A value that is taken out of a vector has a box for each of its members.
		const overhead, boxing = 1 << 10, 16
		object := v.newTemporary(sqlfront.VariableObject, command.Name)
		object.value = batch.Columns[0].Value(0)
		return s.define(object, overhead+boxing*bytesOf(batch), sqlfront.ReplaceExisting)
	})
}

// define charges a new object with its size, and hands it over to the session.
func (s *Session) define(object *temporary, bytes int64, onConflict sqlfront.Conflict) error {
	defer object.release()
	if err := object.keepUnspillable(bytes); err != nil {
		return err
	}
	return s.create(object, onConflict)
}

func readOnlyError(name catalog.Name, wayOut string) error {
	return fault.New(fault.Denied, "cannot change %q: the lake is read-only; %s", name, wayOut)
}
