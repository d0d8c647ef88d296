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
	logical.LeftJoin: join.KeepUnmatched, logical.FullJoin: join.KeepUnmatched, logical.SingleJoin: join.KeepUnmatched,
	logical.SemiJoin: join.KeepMatched, logical.AntiJoin: join.KeepUnmatched, logical.MarkJoin: join.KeepMarked,
}

// joinLowering is the state of lowering one join.
type joinLowering struct {
	*lowerer
	node         *logical.Join
	join         *join.Join
	probe, build shape
}

func (l *lowerer) join(n *logical.Join, needed logical.ColSet) stream {
	if n.IsDependent() {
		l.fail(fault.New(fault.Internal, "a dependent join was not unnested"))
	}
	if n.Test != nil {
		return l.lower(l.expandTest(n), needed)
	}
	j := &joinLowering{lowerer: l, node: n, join: &join.Join{Pairs: n.Kind.EmitsRight(), Single: n.Kind == logical.SingleJoin, FirstOnly: n.Nearest != nil}}
	probeNode, buildNode := n.Sides()
	left, right := &j.join.Probe, &j.join.Build
	if n.BuildLeft {
		left, right = right, left
	}
	if left.Keep = keeps[n.Kind]; n.Kind == logical.FullJoin {
		right.Keep = join.KeepUnmatched
	}
	probeColumns, buildColumns := needed.Intersect(probeNode.Props().Output).List(), needed.Intersect(buildNode.Props().Output).List()
	j.join.Probe.Output, j.join.Build.Output = j.probe.addAll(l.refs(probeColumns)), j.build.addAll(l.refs(buildColumns))
	gate := j.conditions()
	for _, filter := range n.Produces {
		j.join.Summaries = append(j.join.Summaries, join.Summary{ID: filter.ID, Columns: j.build.addAll(filter.Keys), Op: filter.Op})
	}

	probe, build := l.feed(probeNode, &j.probe), l.feed(buildNode, &j.build)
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

// conditions sets the keys, the band and the residual, and returns the conjuncts that need only the probe side.
func (j *joinLowering) conditions() (gate []logical.Expr) {
	keys, rest := j.node.Keys()
	for _, key := range keys {
		op, probe, build := j.oriented(key)
		j.join.Probe.Keys, j.join.Build.Keys = append(j.join.Probe.Keys, j.probe.add(probe)), append(j.join.Build.Keys, j.build.add(build))
		j.join.NullsMatch = append(j.join.NullsMatch, op == logical.NotDistinct)
	}
	if j.node.Nearest != nil {
		rest = append([]logical.Expr{j.node.Nearest}, rest...)
	}
	probeNode, buildNode := j.node.Sides()
	var residual []logical.Expr
	for _, conjunct := range rest {
		if used := logical.ColumnsOf(conjunct); used.SubsetOf(probeNode.Props().Output) && !logical.CanFail(conjunct) && !logical.IsVolatile(conjunct) {
			j.probe.addAll(j.refs(used.List()))
			gate = append(gate, conjunct)
			continue
		}
		residual = append(residual, conjunct)
	}
	if residual == nil {
		return gate
	}
	if !j.node.Kind.EmitsRight() {
		// Most rows stop at their first match, but one with a NULL would try all its candidates.
		for id := range logical.RejectsNulls(residual...).Intersect(probeNode.Props().Output).Minus(probeNode.Props().NotNull).All() {
			gate = append(gate, &logical.Not{Input: &logical.IsNull{Input: j.Ref(id)}})
		}
	}
	j.band(residual, len(keys) > 0)
	used := logical.ColumnsOf(residual...)
	probeUsed, buildUsed := used.Intersect(probeNode.Props().Output).List(), used.Intersect(buildNode.Props().Output).List()
	j.join.Residual = &join.Condition{
		Filter: eval.CompileFilter(residual, slices.Concat(probeUsed, buildUsed)),
		Probe:  j.probe.addAll(j.refs(probeUsed)), Build: j.build.addAll(j.refs(buildUsed)),
	}
	return gate
}

// minBandChain is how many candidates a probe row must be expected to have for sorting the build side to pay.
const minBandChain = 16

// band picks the inequalities that narrow the candidates. For an ASOF join that is Nearest alone.
func (j *joinLowering) band(residual []logical.Expr, hasKeys bool) {
	band := &join.Band{}
	add := func(c *logical.Compare) {
		op, probe, build := j.oriented(c)
		band.Limits = append(band.Limits, join.Limit{
			Probe: j.probe.add(probe), Build: j.build.add(build),
			AtLeast: op == logical.Less || op == logical.LessEqual, Strict: op == logical.Less || op == logical.Greater,
		})
	}
	if j.node.Nearest != nil {
		add(j.node.Nearest)
		band.Descending, j.join.Band = !band.Limits[0].AtLeast, band
		return
	}
	var inequalities []*logical.Compare
	for _, conjunct := range residual {
		// One that can fail must not be computed for rows that earlier conjuncts would have spared it.
		if c, ok := j.node.Across(conjunct); ok && c.Op.IsOrdering() && (!logical.CanFail(c) || len(inequalities) == slices.Index(residual, conjunct) && !hasKeys) {
			inequalities = append(inequalities, c)
		}
	}
	if inequalities == nil || hasKeys && j.candidatesPerRow() < minBandChain {
		return
	}
	for _, c := range inequalities {
		add(c)
	}
	j.join.Band = band
}

func (j *joinLowering) candidatesPerRow() float64 {
	keys, _ := j.node.Keys()
	on := make([]logical.Expr, len(keys))
	for i, key := range keys {
		on[i] = key
	}
	probe, _ := j.node.Sides()
	return j.estimate(logical.NewJoin(logical.InnerJoin, j.node.Left, j.node.Right, on)) / max(j.estimate(probe), 1)
}
