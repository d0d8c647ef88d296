package materialized

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"slices"

	"chevron/catalog"
	"chevron/fault"
	"chevron/function"
	"chevron/internal/slice"
	"chevron/logical"
	"chevron/types"
)

// layoutVersion is part of every fingerprint. It must change with the bytes of any aggregate's state, and with the
// result of any function for the same arguments.
const layoutVersion = 1

// Core is the part of a view whose rows are stored. It is immutable, and holds no snapshot.
type Core struct {
	// Fingerprint is equal for two cores only if they have the same Columns and Tables, and make the same rows of them.
	Fingerprint string
	// Columns have distinct names. There is at least one.
	Columns []types.Field
	// Tables has what the core reads. A name may repeat.
	Tables []catalog.Name

	// leaves has the kind of each leaf, and attachments the name of its join, or zero. The first appendable of them
	// are scans of the first Tables.
	leaves, attachments []digest
	appendable          int
	equal               classes
	// joins is equal for cores that agree in the fields above.
	joins      digest
	conditions []condition
	// tells has the columns of the leaves that are in the keys or the conditions, and reads those in the calls.
	tells, reads map[digest]bool
	// names has that of each column. In a core that groups, the first keys of them are the keys, and the next is the
	// number of rows.
	names  []digest
	groups bool
	keys   int
	grains []grain
	// mergers has, for each column after the keys, the aggregate that merges it. It is nil if some column has none.
	mergers []*function.Aggregate
	// zoneName is that of the time zone, if the rows depend on it.
	zoneName string
	template template
}

// Appendable reports whether the core's rows may be computed for some parts of a table at a time.
func (c *Core) Appendable(table int) bool { return table < c.appendable }

// Aggregates reports whether [Core.Merge] can make stored rows fewer.
func (c *Core) Aggregates() bool { return c.mergers != nil }

// NewCore returns the core of a view's plan, whose expressions have been simplified as a query's will be.
func NewCore(b *logical.Builder, plan *logical.Plan) (*Core, error) {
	s := newSource(b, plan.Root)
	root, wanted, withs := belowTop(plan)
	aggregate, groups := root.(*logical.Aggregate)
	var calls []logical.AggregateCall
	if groups {
		calls = wanted.calls(aggregate)
		root = aggregate.Input
		wanted = demand{columns: aggregate.Keys, order: wanted.below(aggregate, root).order}
	}
	k := &coreMaker{Core: &Core{groups: groups}, block: s.newBlock(root, wanted.order), view: plan}
	k.nameBlock()
	for id := range wanted.columns.All() {
		k.addKey(id)
	}
	root = logical.NewProject(k.root, wanted.columns, nil)
	if groups {
		if err := k.addCalls(calls); err != nil {
			return nil, err
		}
		root = logical.New(&logical.Aggregate{Input: k.root, Keys: wanted.columns, Calls: k.calls})
	}
	k.findSources(wanted.columns)
	if err := k.finish(enclose(root, slices.Concat(withs, k.withs))); err != nil {
		return nil, err
	}
	return k.Core, nil
}

// belowTop returns the root of a view's core, the demand on it, and the Withs around it. The core ends with the
// highest aggregate that all rows pass through. Without one, it is all but the final sort.
func belowTop(plan *logical.Plan) (root logical.Node, wanted demand, withs []*logical.With) {
	root, wanted = plan.Root, demand{columns: logical.SetOf(plan.Output...), order: true}
	isScan := func(n logical.Node) bool {
		_, ok := n.(*logical.Scan)
		return ok
	}
	var around []*logical.With
	// isFinal says that only projections and sorts are above n.
	for n, d, isFinal := root, wanted, true; len(n.Inputs()) > 0; {
		input, isSort := n.Inputs()[0], false
		switch n := n.(type) {
		case *logical.Aggregate:
			return n, d, around
		case *logical.Project:
		case *logical.Sort:
			isSort = true
		case *logical.Filter, *logical.Limit, *logical.Window:
			isFinal = false
		case *logical.With:
			// Grouping sets read one aggregate several times.
			if _, ok := n.Definition.(*logical.Aggregate); !ok || anyNode(n.Body, isScan) {
				input, around = n.Body, append(around, n)
			}
		default:
			return root, wanted, withs
		}
		n, d = input, d.below(n, input)
		if isSort && isFinal {
			root, wanted, withs = n, d, around
		}
	}
	return root, wanted, withs
}

type coreMaker struct {
	*Core
	*block
	view  *logical.Plan
	namer *namer
	// ordered has the block's leaves as the core lists them.
	ordered []*leaf
	output  []logical.ColumnID
	labels  uniqueNames
	calls   []logical.AggregateCall
	// hasResults says that some column is a result that does not merge.
	hasResults bool
}

func (k *coreMaker) nameBlock() {
	k.ordered = slices.Concat(
		slice.Filter(k.block.leaves, (*leaf).isScanInProduct),
		slice.Filter(k.block.leaves, func(l *leaf) bool { return !l.isScanInProduct() }))
	k.namer = k.nameLeaves(k.ordered)
	k.equal = k.equalColumns(k.namer)
	k.nameComputed(k.namer, k.equal)
	for _, l := range k.ordered {
		k.Core.leaves = append(k.Core.leaves, l.kind)
		k.attachments = append(k.attachments, k.namer.attachment(l))
	}
	for _, conjunct := range k.conjuncts {
		if _, _, ok := k.equated(conjunct); !ok {
			k.conditions = append(k.conditions, k.namer.condition(conjunct))
		}
	}
	k.conditions = append(k.conditions, k.keysAreNotNull(k.namer)...)
}

// attachment names the join that attaches a leaf, if any.
func (m *namer) attachment(l *leaf) digest {
	if l.join == nil {
		return digest{}
	}
	return m.join(l.join)
}

func (k *coreMaker) addColumn(id logical.ColumnID, name digest) {
	label := k.NameOf(id)
	if at := slices.Index(k.view.Output, id); at >= 0 {
		label = k.view.Names[at]
	}
	k.Columns = append(k.Columns, types.Field{Name: k.labels.add(label), Type: k.TypeOf(id)})
	k.names = append(k.names, name)
	k.output = append(k.output, id)
}

func (k *coreMaker) addKey(id logical.ColumnID) {
	k.grains = append(k.grains, k.grainsOf(k.namer, k.keys, k.Ref(id))...)
	k.addColumn(id, k.namer.column(id))
	k.keys++
}

func (k *coreMaker) addCalls(calls []logical.AggregateCall) error {
	rows, err := k.Aggregate("count_star")
	if err != nil {
		return err
	}
	k.addState(rows)
	for _, call := range calls {
		parts := mergeableParts(call)
		if parts == nil {
			k.hasResults = true
			k.calls = append(k.calls, call)
			k.addColumn(call.ID, k.namer.result(call))
		}
		for _, part := range parts {
			k.addState(part)
			// With a count beside it, a sum also gives the mean.
			if part.Fn.Role == function.RoleSum {
				count, err := k.Aggregate("count", part.Args...)
				if err != nil {
					return err
				}
				count.Filter = part.Filter
				k.addState(count)
			}
		}
	}
	if k.hasResults {
		k.mergers = nil
	}
	return nil
}

func (k *coreMaker) addState(call logical.AggregateCall) {
	name := k.namer.state(call)
	if slices.Contains(k.names, name) {
		return
	}
	k.mergers = append(k.mergers, call.Fn.Final().Partial())
	call = partial(k.Builder, call)
	k.calls = append(k.calls, call)
	k.addColumn(call.ID, name)
}

func (k *coreMaker) findSources(keys logical.ColSet) {
	names := func(columns logical.ColSet) map[digest]bool {
		found := map[digest]bool{}
		for _, id := range k.sourcesOf(columns, k.ordered) {
			found[k.namer.column(id)] = true
		}
		return found
	}
	var read logical.ColSet
	for _, call := range k.calls {
		read = read.Union(call.Columns())
	}
	k.tells, k.reads = names(keys.Union(logical.ColumnsOf(k.conjuncts...))), names(read)
}

// finish lists the tables, and makes the template of the core's plan and the fingerprint.
func (k *coreMaker) finish(root logical.Node) error {
	// Naming the whole plan also comes upon what the core computes and does not store.
	all := k.newNamer()
	all.plan(root, digest{})
	refusal, isArbitrary, usesZone := cmp.Or(all.refusal, k.namer.refusal), k.namer.isArbitrary, k.namer.usesZone
	for _, l := range k.ordered {
		refusal = cmp.Or(refusal, l.local.refusal)
		isArbitrary = isArbitrary || l.local.isArbitrary
		usesZone = usesZone || l.local.usesZone
	}
	if refusal != "" {
		return fault.New(fault.Unsupported, "it has %s", refusal)
	}
	if usesZone {
		k.zoneName = k.zone().String()
	}
	// Rows that were computed at different times fit together only if the other leaves had the same rows each time.
	scans := map[logical.Node]int{}
	for _, l := range k.ordered {
		if l.isScanInProduct() && !k.hasResults && !isArbitrary {
			scans[l.node] = len(k.Tables)
			k.Tables = append(k.Tables, l.node.(*logical.Scan).Table.Name())
		}
	}
	k.appendable = len(k.Tables)
	k.template = newTemplate(k.Builder, root, k.output, func(scan *logical.Scan) int {
		if position, ok := scans[scan]; ok {
			return position
		}
		if !slices.Contains(k.Tables[k.appendable:], scan.Table.Name()) {
			k.Tables = append(k.Tables, scan.Table.Name())
		}
		return k.appendable + slices.Index(k.Tables[k.appendable:], scan.Table.Name())
	})
	if len(k.Tables) == 0 || len(k.Columns) == 0 {
		return fault.New(fault.Unsupported, "it reads no table")
	}
	k.setFingerprint()
	return nil
}

func (k *coreMaker) setFingerprint() {
	var equalities []digest
	for name, class := range k.equal {
		equalities = append(equalities, digestOf("equal", name, class))
	}
	leaves := digestOf("leaves", slices.Concat(k.Core.leaves, k.attachments)...)
	classes := digestOfSet("classes", equalities...)
	k.joins = digestOf("joins", leaves, classes)
	// The state of no rows has the size of any other, which a program's own aggregate may change.
	empty := slice.Map(k.calls, func(call logical.AggregateCall) types.Value { return call.Fn.Empty })
	sum := digestOf(
		fmt.Sprintf("core %d %t %d %d %q %q", layoutVersion, k.groups, k.keys, k.appendable, k.Tables, k.Columns),
		leaves, classes,
		digestOfSet("conditions", slice.Map(k.conditions, func(c condition) digest { return c.name })...),
		digestOf("columns", k.names...),
		digestOfValues("empty", empty),
	)
	k.Fingerprint = hex.EncodeToString(sum[:])
}
