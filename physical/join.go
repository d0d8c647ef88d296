package physical

import (
	"slices"

	"chevron/eval"
	"chevron/fault"
	"chevron/logical"
	"chevron/physical/join"
)

// keeps says what each kind of join emits of its left input, besides pairs.
var keeps = [...]join.Keep{
	logical.LeftJoin:   join.KeepUnmatched,
	logical.FullJoin:   join.KeepUnmatched,
	logical.SingleJoin: join.KeepUnmatched,
	logical.SemiJoin:   join.KeepMatched,
	logical.AntiJoin:   join.KeepUnmatched,
	logical.MarkJoin:   join.KeepMarked,
}

// joinLowering is the state of lowering one join.
type joinLowering struct {
	*lowerer
	node         *logical.Join
	join         *join.Join
	probe, build projectionList
}

func (l *lowerer) join(n *logical.Join, needed logical.ColSet) stream {
	if n.IsDependent() {
		l.fail(fault.New(fault.Internal, "the plan has a dependent join; the rule unnest must run on it"))
	}
	if n.Test != nil {
		l.fail(fault.New(fault.Internal, "a mark join has a test; the rule expand_mark_tests must run on it"))
	}
	j := &joinLowering{lowerer: l, node: n, join: &join.Join{
		Pairs: n.Kind.EmitsRight(), Single: n.Kind == logical.SingleJoin, FirstOnly: n.Nearest != nil,
	}}
	probeNode, buildNode := n.Sides()
	left, right := &j.join.Probe, &j.join.Build
	if n.BuildLeft {
		left, right = right, left
	}
	left.Keep = keeps[n.Kind]
	if n.Kind == logical.FullJoin {
		right.Keep = join.KeepUnmatched
	}
	probeColumns := needed.Intersect(probeNode.Props().Output).List()
	buildColumns := needed.Intersect(buildNode.Props().Output).List()
	j.join.Probe.Output = j.probe.addAll(l.refs(probeColumns))
	j.join.Build.Output = j.build.addAll(l.refs(buildColumns))
	gate := j.conditions()
	for _, filter := range n.Produces {
		summary := join.Summary{RuntimeFilter: filter, Columns: j.build.addAll(filter.Keys)}
		j.join.Summaries = append(j.join.Summaries, summary)
	}

	probe := l.feed(probeNode, &j.probe)
	build, checkpoint := l.collected(n, buildNode, &j.build)
	j.join.Checkpoint = checkpoint
	j.join.Probe.Input, j.join.Probe.Columns = probe.operator, j.probe.types()
	j.join.Build.Input, j.join.Build.Columns = build.operator, j.build.types()
	for i := range j.join.Summaries {
		j.join.Summaries[i].Tested = l.tested[j.join.Summaries[i].ID]
	}
	if gate != nil {
		j.join.Gate = eval.CompileFilter(gate, probe.columns)
	}
	columns := slices.Concat(probeColumns, buildColumns)
	if n.Kind == logical.MarkJoin {
		columns = append(columns, n.Mark)
	}
	return l.profiled(n, "join", j.join, columns, probe, build)
}

// oriented returns a comparison of left with right as one of probe with build.
func (j *joinLowering) oriented(c *logical.Compare) (op logical.CompareOp, probe, build logical.Expr) {
	if j.node.BuildLeft {
		return c.Op.Commuted(), c.Right, c.Left
	}
	return c.Op, c.Left, c.Right
}

func (j *joinLowering) addKey(op logical.CompareOp, probe, build logical.Expr) {
	j.join.Probe.Keys = append(j.join.Probe.Keys, j.probe.add(probe))
	j.join.Build.Keys = append(j.join.Build.Keys, j.build.add(build))
	j.join.NullsMatch = append(j.join.NullsMatch, op == logical.NotDistinct)
}

// conditions sets the keys, the band and the residual, and returns the conjuncts that need only the probe side.
func (j *joinLowering) conditions() (gate []logical.Expr) {
	keys, rest := j.node.Keys()
	for _, key := range keys {
		j.addKey(j.oriented(key))
	}
	if j.node.Nearest != nil {
		rest = append([]logical.Expr{j.node.Nearest}, rest...)
	}
	probeNode, buildNode := j.node.Sides()
	var residual []logical.Expr
	for _, conjunct := range rest {
		if j.node.IsProbeCondition(conjunct) {
			j.probe.addAll(j.refs(logical.ColumnsOf(conjunct).List()))
			gate = append(gate, conjunct)
			continue
		}
		if j.node.IsBuildCondition(conjunct) {
			// As a key that must be TRUE, it is computed once for each build row, and no probe row finds the others.
			j.addKey(logical.Equal, logical.True, conjunct)
			continue
		}
		residual = append(residual, conjunct)
	}
	if residual == nil {
		return gate
	}
	if !j.node.Kind.EmitsRight() {
		// Most rows stop at their first match, but one with a NULL would try all its candidates.
		rejected := logical.RejectsNulls(residual...).Intersect(probeNode.Props().Output)
		for id := range rejected.Minus(probeNode.Props().NotNull).All() {
			gate = append(gate, logical.NewNotNull(j.Ref(id)))
		}
	}
	switch {
	case j.node.Nearest != nil:
		j.join.Band = j.band(j.node.Nearest)
		// The nearest match must be the first that a search comes to.
		j.join.Band.Descending = !j.join.Band.Limits[0].AtLeast
	case j.node.Band:
		j.join.Band = j.band(j.node.BandConditions()...)
		if leading := j.node.Leading; leading.Count > 0 {
			j.join.Band.Leading = int(leading.Count)
			j.join.Band.Descending = leading.OrderBy[0].Descending
			j.join.Band.Ties = j.orderKeys(&j.build, leading.OrderBy[1:])
		}
	}
	used := logical.ColumnsOf(residual...)
	probeUsed := used.Intersect(probeNode.Props().Output).List()
	buildUsed := used.Intersect(buildNode.Props().Output).List()
	j.join.Residual = &join.Condition{
		Filter: eval.CompileFilter(residual, slices.Concat(probeUsed, buildUsed)),
		Probe:  j.probe.addAll(j.refs(probeUsed)),
		Build:  j.build.addAll(j.refs(buildUsed)),
	}
	return gate
}

// band restates inequalities between the inputs as limits on the build side.
func (j *joinLowering) band(inequalities ...*logical.Compare) *join.Band {
	band := &join.Band{}
	for _, c := range inequalities {
		op, probe, build := j.oriented(c)
		band.Limits = append(band.Limits, join.Limit{
			Probe:   j.probe.add(probe),
			Build:   j.build.add(build),
			AtLeast: op == logical.Less || op == logical.LessEqual,
			Strict:  op == logical.Less || op == logical.Greater,
		})
	}
	return band
}
