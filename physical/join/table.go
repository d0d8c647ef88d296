package join

import (
	"slices"

	"chevron/internal/memory"
	"chevron/physical/exec"
	"chevron/types"
	"chevron/vector"
)

// The text of a small build side is emitted as a dictionary, so that what follows handles each build row's text
// once. Past these sizes, copying it would cost more than is likely to be saved.
const (
	maxDictionaryRows  = 1 << 15
	maxDictionaryBytes = 2 << 20
)

// table is an indexed build side. Any number of workers may read it.
type table struct {
	*vector.Table
	account    *memory.Account
	keyColumns []int
	coding     *coding
	index      index
	// chains is nil if the index leads straight to rows.
	chains *chains
	// sharesRows says that codes repeat and the index leads to one row of each, which stands for all of them.
	sharesRows bool
	band       *bandIndex
	// dictionaries has, for some columns, all rows as a frozen vector.
	dictionaries []*vector.Vector
	// packer has the columns that the join emits.
	packer *exec.Packer
}

// need is what a join must learn from its index about a code.
type need uint8

const (
	// needPresence is enough where only probe rows are kept, by whether their key is on the build side.
	needPresence need = iota
	// needAnyRow is enough where only build rows are kept, and all with one code match or none does.
	needAnyRow
	needAllRows
)

func (j *Join) need(c *coding) need {
	switch {
	case j.Pairs || j.Residual != nil || !c.exact:
		return needAllRows
	case j.Build.Keep != KeepNone:
		return needAnyRow
	}
	return needPresence
}

func buildTable(q *exec.Query, j *Join, collected *vector.Table, account *memory.Account) (_ *table, err error) {
	keys := collected.Project(j.Build.Keys)
	t := &table{Table: collected, account: account, keyColumns: j.Build.Keys}
	t.packer = q.NewPacker(collected.Project(j.Build.Output), account)
	t.coding = newCoding(keys.Columns, j.NullsMatch)
	b := &builder{query: q, account: account, keys: keys, coding: t.coding, need: j.need(t.coding)}
	t.index, err = b.buildIndex()
	if err != nil {
		return nil, err
	}
	t.chains = b.chains
	t.sharesRows = b.need == needAnyRow && b.repeats.Load()
	if j.Band != nil && t.chains != nil {
		t.band, err = newBandIndex(q, t, j.Band)
		if err != nil {
			return nil, err
		}
	}
	return t, t.makeDictionaries(q, j.Build.Output)
}

func (t *table) makeDictionaries(q *exec.Query, output []int) error {
	t.dictionaries = make([]*vector.Vector, len(t.Columns))
	var wanted []int
	for column, store := range t.Columns {
		base, _ := store.Dictionary()
		isPlainText := store.Type().Layout() == types.Bytes && base == nil
		isSmall := t.Rows <= q.Thresholds.Of(maxDictionaryRows) && store.Bytes() <= maxDictionaryBytes
		if isPlainText && isSmall && slices.Contains(output, column) {
			wanted = append(wanted, column)
		}
	}
	return q.Parallel(len(wanted), func(_ *exec.Worker, i int) error {
		store := t.Columns[wanted[i]]
		// A vector has a header for each string beside its text.
		if err := t.account.Reserve(2 * store.Bytes()); err != nil {
			return err
		}
		whole := vector.New(store.Type())
		store.Slice(whole, 0, t.Rows)
		// Later operators may keep the dictionary after the join has ended, so it owns its text.
		t.dictionaries[wanted[i]] = whole.Clone().Freeze()
		return nil
	})
}

// candidatesPerRow returns how many build rows a probe row that finds its code meets on average.
func (t *table) candidatesPerRow() int {
	if t.chains == nil {
		return 1
	}
	return len(t.chains.members) / max(t.chains.count, 1)
}

// gather makes out the given rows of a column. The rows must outlive it.
func (t *table) gather(out *vector.Vector, column int, rows []uint32) {
	switch {
	case t.Rows == 1:
		t.Columns[column].Repeat(out, 0, len(rows))
	case t.dictionaries[column] != nil:
		out.SetDictionary(t.dictionaries[column], rows)
	default:
		t.Columns[column].Gather(out, rows)
	}
}
