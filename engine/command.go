package engine

import (
	"context"
	"strings"

	"chevron/catalog"
	"chevron/fault"
	"chevron/logical"
	"chevron/sqlfront"
)

// SyntaxBytes is roughly the memory that a parsed statement takes for each byte of its text.
const SyntaxBytes = 64

// carryOut does what a command that is not a query says, and returns the number of rows that it wrote.
func (s *Session) carryOut(ctx context.Context, v *view, b *logical.Builder, command sqlfront.Command) (int64, error) {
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
	case *sqlfront.CreateView:
		return 0, s.createView(command)
	case *sqlfront.CreateTable:
		return s.createTable(ctx, v, b, command)
	case *sqlfront.Drop:
		return 0, s.drop(ctx, v, command)
	case *sqlfront.Analyze:
		return v.analyze(ctx, command.Table)
	case *sqlfront.CreateStatistics:
		return v.createStatistics(ctx, command)
	case *sqlfront.CancelQuery:
		return 0, s.CancelQuery(command.ID)
	case *sqlfront.Transaction:
		[...]func(){sqlfront.Begin: s.Begin, sqlfront.Commit: s.Commit, sqlfront.Rollback: s.Rollback}[command.Step]()
		return 0, nil
	}
	return 0, fault.New(fault.Unsupported, "the command %T is not supported", command)
}

func (s *Session) createView(command *sqlfront.CreateView) error {
	object := s.engine.newTemporary(command.Name, command.View.Columns)
	defer object.release()
	object.view = command.View
	if err := object.account.Reserve(int64(len(command.View.SQL)) * SyntaxBytes); err != nil {
		return err
	}
	return s.create(object, command.OnConflict)
}

func (s *Session) createTable(ctx context.Context, v *view, b *logical.Builder, command *sqlfront.CreateTable) (int64, error) {
	if admitted, err := v.scratch.admit(command.Name, command.OnConflict); !admitted {
		return 0, err
	}
	query, err := v.optimize(ctx, b, command.Plan, nil)
	if err != nil {
		return 0, err
	}
	object, rows := s.engine.newTable(command.Name, query.Columns)
	defer object.release()
	if err := query.Batches(ctx, rows.Append); err != nil {
		return 0, err
	}
	return int64(rows.Rows), s.create(object, command.OnConflict)
}

// drop removes all of the named objects or none.
func (s *Session) drop(ctx context.Context, v *view, command *sqlfront.Drop) error {
	var keys []string
	for _, name := range command.Names {
		key := strings.ToLower(name.Table)
		object := v.scratch[key]
		if object == nil || name.Schema != "" && !strings.EqualFold(name.Schema, sqlfront.TemporarySchema) {
			if _, err := v.Resolve(ctx, name); fault.CodeOf(err) != fault.NotFound {
				return readOnlyError(name, "only temporary tables and views can be dropped")
			} else if !command.IfExists {
				return err
			}
			continue
		}
		if kind := kindName(object.view != nil); kind != kindName(command.Views) {
			return fault.New(fault.Invalid, "%q is a %s; use DROP %s", object.name, kind, strings.ToUpper(kind))
		}
		keys = append(keys, key)
	}
	return s.change(func(objects scratch) error {
		for _, key := range keys {
			objects[key].release()
			delete(objects, key)
		}
		return nil
	})
}

func readOnlyError(name catalog.Name, wayOut string) error {
	return fault.New(fault.Denied, "cannot change %q: the lake is read-only; %s", name, wayOut)
}
