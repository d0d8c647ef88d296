package sqlfront

import (
	"slices"

	"chevron/catalog"
	"chevron/logical"
)

// TableRead describes the rows that one scan, in a statement that changes a table, looks for in that same table.
// If another writer adds such a row, the statement might have done something else.
type TableRead struct {
	Columns []logical.ScanColumn
	// Conditions hold for each such row. They use only the columns.
	Conditions []logical.Expr
	// Keys, if set, are what a MERGE matches rows by. The last columns of its plan have the source's values for them.
	Keys []logical.Expr
}

// changeRows completes a command with the plan of a relation that has its columns.
// rowID is 0, or that of the target of a MERGE which has no use for the rows that match nothing.
func (b *binder) changeRows(command *ChangeRows, r relation, rowID logical.ColumnID) Command {
	if b.err != nil {
		return nil
	}
	stored := 0
	if command.Inserts {
		stored = len(command.Design.Columns)
	}
	r = b.keepingText(r, stored)
	command.Reads = readsOf(command.Table, r.node)
	if rowID != 0 {
		r = b.withMergeKeys(r, command.Reads, rowID)
	}
	command.Plan = r.plan()
	return command
}

// readsOf returns one for each scan of a table in a plan.
func readsOf(table catalog.Table, root logical.Node) (reads []TableRead) {
	conditions := map[logical.Node][]logical.Expr{}
	eachNode(root, func(n logical.Node) bool {
		above := conditions[n]
		switch n := n.(type) {
		case *logical.Scan:
			if n.Table == table {
				reads = append(reads, TableRead{Columns: n.Columns, Conditions: onlyOf(n, above)})
			}
		case *logical.Filter:
			conditions[n.Input] = slices.Concat(n.Conjuncts, above)
		case *logical.Project:
			conditions[n.Input] = above
		case *logical.Join:
			if n.Kind == logical.InnerJoin && n.Nearest == nil {
				conditions[n.Left] = slices.Concat(n.On, above)
				conditions[n.Right] = conditions[n.Left]
			}
		}
		return true
	})
	return reads
}

// onlyOf returns the conditions that can be computed from a row of a node.
func onlyOf(n logical.Node, conditions []logical.Expr) []logical.Expr {
	return slices.DeleteFunc(slices.Clone(conditions), func(e logical.Expr) bool { return !isComputableFrom(n, e) })
}

func isComputableFrom(n logical.Node, e logical.Expr) bool {
	return logical.ColumnsOf(e).SubsetOf(n.Props().Output) && !logical.HasSubquery(e) && !logical.IsVolatile(e)
}

// withMergeKeys narrows the read of a MERGE's target to the keys of the source, which it adds to the relation.
func (b *binder) withMergeKeys(r relation, reads []TableRead, rowID logical.ColumnID) relation {
	var join *logical.Join
	var target, source logical.Node
	logical.Walk(r.node, func(n logical.Node) bool {
		if found, ok := n.(*logical.Join); ok && found.Props().Output.Has(rowID) {
			join, target, source = found, found.Left, found.Right
		}
		return true
	})
	if join == nil {
		return r
	}
	if !target.Props().Output.Has(rowID) {
		target, source = source, target
	}
	read := &reads[slices.IndexFunc(reads, func(read TableRead) bool {
		return slices.ContainsFunc(read.Columns, func(c logical.ScanColumn) bool { return c.ID == rowID })
	})]
	read.Conditions = onlyOf(target, join.On)
	var wanted []logical.Expr
	for _, condition := range join.On {
		equality, ok := condition.(*logical.Compare)
		if !ok || equality.Op != logical.Equal && equality.Op != logical.NotDistinct {
			continue
		}
		own, other := equality.Left, equality.Right
		if !isComputableFrom(target, own) {
			own, other = other, own
		}
		if isComputableFrom(target, own) && isComputableFrom(source, other) && !isConstant(other) {
			read.Keys, wanted = append(read.Keys, own), append(wanted, other)
		}
	}
	// The keys are computed right above the join, and passed on from there.
	keys := b.Project(join)
	var ids logical.ColSet
	for _, key := range wanted {
		id := keys.Add("key", &logical.Try{Input: key})
		r.columns, ids = appended(r.columns, column{name: "key", id: id}), ids.With(id)
	}
	var passing func(n logical.Node) logical.Node
	passing = func(n logical.Node) logical.Node {
		if n == join {
			return keys.Extended()
		}
		n = logical.MapInputs(n, passing)
		if project, ok := n.(*logical.Project); ok && ids.SubsetOf(project.Input.Props().Output) {
			return logical.NewProject(project.Input, project.Pass.Union(ids), project.Computed)
		}
		return n
	}
	r.node = passing(r.node)
	return r
}
