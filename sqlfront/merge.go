package sqlfront

import (
	"slices"

	"github.com/sqlc-dev/darkwing/ast"

	"chevron/fault"
	"chevron/internal/slice"
	"chevron/logical"
	"chevron/types"
)

// merging is a MERGE while it is bound. Its plan is
//
//	Project(CASE arm WHEN 1 THEN ... WHEN 2 THEN ..., Filter(arm IS NOT NULL, Project(arm, Join(target, source))))
//
// where arm numbers the first WHEN clause that applies to a row, and is NULL if none does or that does nothing.
type merging struct {
	*binder
	into   targetRows
	source *namespace
	// scopes has what each kind of WHEN clause sees, and applies the condition for a row to be of that kind.
	scopes  map[ast.MergeMatchKind]*scope
	applies map[ast.MergeMatchKind]logical.Expr
}

func (b *binder) merge(n *ast.MergeIntoStatement) Command {
	m := &merging{binder: b, into: b.scanTarget(n.Target)}
	rows := b.changing(n, n.CTEs, n.Returning, func(outer *scope) relation {
		joined := m.joinSource(outer, n)
		arm := b.Assign("arm", m.chosenArm(n.Actions))
		if b.err != nil {
			return emptyRelation()
		}
		node := logical.NewFilter(logical.Extend(joined, arm), []logical.Expr{logical.NewNotNull(b.Ref(arm.ID))})
		return b.changes(node, m.outcome(n.Actions, arm.ID))
	})
	command := &ChangeRows{Table: m.into.table, Design: m.into.design, Inserts: true, Deletes: true, Merges: true}
	if hasClause(n, ast.MergeWhenNotMatchedBySource) {
		return b.changeRows(command, rows, 0)
	}
	return b.changeRows(command, rows, m.into.rowID)
}

func hasClause(n *ast.MergeIntoStatement, kind ast.MergeMatchKind) bool {
	return slices.ContainsFunc(n.Actions, func(action ast.MergeIntoAction) bool { return action.Kind == kind })
}

// joinSource keeps the rows without a partner on each side that a clause is about.
func (m *merging) joinSource(outer *scope, n *ast.MergeIntoStatement) logical.Node {
	join := &ast.JoinRef{JoinType: ast.JoinInner, Condition: n.JoinCondition, UsingColumns: n.UsingColumns}
	keepsTarget := hasClause(n, ast.MergeWhenNotMatchedBySource)
	switch keepsSource := hasClause(n, ast.MergeWhenNotMatchedByTarget); {
	case keepsTarget && keepsSource:
		join.JoinType = ast.JoinFull
	case keepsTarget:
		join.JoinType = ast.JoinLeft
	case keepsSource:
		join.JoinType = ast.JoinRight
	}
	m.source = m.from(outer, n.Source)
	present := m.Assign("in_source", logical.True)
	m.source.node = logical.Extend(m.source.node, present)
	joined := m.joinSides(outer, m.into.from, m.source, join)

	seeing := func(from *namespace) *scope { return &scope{parent: outer, from: from, clause: clause{name: "MERGE"}} }
	m.scopes = map[ast.MergeMatchKind]*scope{
		ast.MergeWhenMatched:            seeing(joined),
		ast.MergeWhenNotMatchedBySource: seeing(m.into.from),
		ast.MergeWhenNotMatchedByTarget: seeing(m.source),
	}
	inTarget, inSource := logical.NewNotNull(m.Ref(m.into.rowID)), logical.NewNotNull(m.Ref(present.ID))
	m.applies = map[ast.MergeMatchKind]logical.Expr{
		ast.MergeWhenMatched:            logical.Conjunction(inTarget, inSource),
		ast.MergeWhenNotMatchedBySource: &logical.Not{Input: inSource},
		ast.MergeWhenNotMatchedByTarget: &logical.Not{Input: inTarget},
	}
	return joined.node
}

func (m *merging) chosenArm(actions []ast.MergeIntoAction) logical.Expr {
	none := logical.NullOf(types.BigInt)
	choice := &logical.Case{Else: none}
	for i, action := range actions {
		s, applies := m.scopes[action.Kind], m.applies[action.Kind]
		if action.Condition != nil {
			// The condition may fail for rows of another kind.
			applies = logical.NewIf(applies, m.condition(s, action.Condition), logical.False)
		}
		arm := bigIntOf(int64(i))
		switch action.Action {
		case ast.MergeDoNothing:
			arm = none
		case ast.MergeError:
			message := textOf("a row met the ERROR clause of the MERGE")
			if action.ErrorExpr != nil {
				message = m.call("concat", message, textOf(": "), m.cast(m.expr(s, action.ErrorExpr), types.Varchar))
			}
			arm = m.cast(m.call("error", message), types.BigInt)
		}
		choice.Conditions = append(choice.Conditions, applies)
		choice.Results = append(choice.Results, arm)
	}
	return choice
}

// outcome returns the columns of a [ChangeRows], each of which picks the value that a row's arm gives it.
func (m *merging) outcome(actions []ast.MergeIntoAction, arm logical.ColumnID) []logical.Expr {
	columnTypes := append(slice.Map(m.into.from.ids(), m.TypeOf), types.BigInt, types.Boolean)
	choices := slice.Map(columnTypes, func(t types.Type) *logical.Case {
		return &logical.Case{Else: logical.NullOf(t)}
	})
	for i := range actions {
		isChosen := m.compare(logical.Equal, m.Ref(arm), bigIntOf(int64(i)))
		for j, value := range m.armOutcome(&actions[i]) {
			if value != nil {
				choices[j].Conditions = append(choices[j].Conditions, isChosen)
				choices[j].Results = append(choices[j].Results, value)
			}
		}
	}
	return slice.Map(choices, func(choice *logical.Case) logical.Expr {
		if len(choice.Conditions) == 0 {
			return choice.Else
		}
		return choice
	})
}

// armOutcome returns the columns of a [ChangeRows] for one clause, with nil for those that it leaves NULL.
func (m *merging) armOutcome(action *ast.MergeIntoAction) []logical.Expr {
	defer m.blame(action)
	t, s := m.into, m.scopes[action.Kind]
	if action.Kind == ast.MergeWhenNotMatchedByTarget &&
		(action.Action == ast.MergeUpdate || action.Action == ast.MergeDelete) {
		m.fail(fault.Invalid,
			"WHEN NOT MATCHED has no row of the table to %s; use NOT MATCHED BY SOURCE", action.Action)
	}
	switch {
	case action.Action == ast.MergeDelete:
		return append(make([]logical.Expr, len(t.design.Columns)), m.Ref(t.rowID), nil)
	case action.Action == ast.MergeUpdate && action.SetInfo != nil:
		return append(m.updatedRow(s, t, action.SetInfo), m.Ref(t.rowID), logical.True)
	case action.Action == ast.MergeUpdate:
		return append(m.sourceRow(action, t.from.columns), m.Ref(t.rowID), logical.True)
	case action.Action != ast.MergeInsert:
		return nil
	case action.DefaultValues:
		return append(m.row(t.target, nil, nil, nil), nil, logical.True)
	case len(action.Expressions) == 0:
		return append(m.sourceRow(action, nil), nil, logical.True)
	}
	positions := m.positions(t.target, action.Columns)
	values := m.assigned(s, t.target, positions, action.Expressions)
	return append(m.row(t.target, positions, values, nil), nil, logical.True)
}

// sourceRow is [binder.row] for a clause that lists no values, and so takes all columns of the source.
func (m *merging) sourceRow(action *ast.MergeIntoAction, old []column) []logical.Expr {
	if action.Kind == ast.MergeWhenNotMatchedBySource {
		m.fail(fault.Invalid, "WHEN NOT MATCHED BY SOURCE has no row of the source to copy; list the values")
	}
	var names []string
	if action.ColumnOrder == ast.InsertByName {
		names = m.source.names()
	}
	return m.row(m.into.target, m.positions(m.into.target, names), slice.Map(m.source.columns, m.ref), old)
}
