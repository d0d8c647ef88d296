package engine

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/bits-and-blooms/bitset"

	"chevron/catalog"
	"chevron/fault"
	"chevron/internal/memory"
	"chevron/logical"
	"chevron/vector"
)

// rowChanger passes the rows of a [sqlfront.ChangeRows], or those of a new table, to a write.
type rowChanger struct {
	name                     catalog.Name
	design                   *catalog.TableDesign
	write                    catalog.Write
	inserts, deletes, merges bool

	count atomic.Int64
	// deleted is used only by a merge.
	deleted rowSet
	// phantoms is nil if no row that others add can conflict.
	phantoms *phantomFinder
}

// run returns the number of changes.
func (c *rowChanger) run(ctx context.Context, input *Query) (int64, error) {
	c.deleted.account = input.engine.activityOf(ctx).account.Open("the rows that a MERGE has changed")
	defer c.deleted.account.Close()
	err := input.feed(ctx, func(worker catalog.Worker, batch *vector.Batch) error {
		return c.add(ctx, worker, batch)
	})
	return c.count.Load(), err
}

func (c *rowChanger) add(ctx context.Context, worker catalog.Worker, batch *vector.Batch) error {
	c.count.Add(int64(batch.Rows))
	width := 0
	if c.inserts {
		width = len(c.design.Columns)
	}
	if c.deletes {
		if err := c.delete(ctx, batch.Columns[width]); err != nil {
			return err
		}
	}
	rows := &vector.Batch{Rows: batch.Rows, Columns: slices.Clip(batch.Columns[:width])}
	if c.merges {
		if keys := batch.Columns[width+2:]; len(keys) > 0 {
			if err := c.phantoms.addKeys(keys, batch.Rows); err != nil {
				return err
			}
		}
		if inserted := vector.WhereTrue(new([]uint32), batch.Columns[width+1]); len(inserted) < rows.Rows {
			all := rows
			rows = all.NewLike()
			rows.Gather(all, inserted)
		}
	}
	if !c.inserts || rows.Rows == 0 {
		return nil
	}
	for i, column := range c.design.Columns {
		if column.NotNull && hasNull(rows.Columns[i]) {
			return fault.New(fault.Data,
				"the column %q of %q is NOT NULL, and a row has NULL there", column.Name, c.name)
		}
	}
	return c.write.Insert(ctx, worker, rows)
}

func hasNull(column *vector.Vector) bool {
	return column.MayHaveNulls() && slices.Contains(column.Flat().Nulls(), true)
}

func (c *rowChanger) delete(ctx context.Context, column *vector.Vector) error {
	column = column.Flat()
	rowIDs := make([]int64, 0, column.Len())
	for row, id := range vector.Values[int64](column) {
		if !column.IsNull(row) {
			rowIDs = append(rowIDs, id)
		}
	}
	if len(rowIDs) == 0 {
		return nil
	}
	if c.merges {
		if allNew, err := c.deleted.add(rowIDs); err != nil {
			return err
		} else if !allNew {
			return fault.New(fault.Data,
				"the MERGE would change a row of %q twice, as it matches several rows of the source; "+
					"keep one for each key, such as with QUALIFY or DISTINCT ON", c.name)
		}
	}
	return c.write.Delete(ctx, rowIDs)
}

// rowSet is a set of row ids, as a bitmap of which only the pages with a member exist. It is safe for concurrent use.
type rowSet struct {
	account *memory.Account
	mu      sync.Mutex
	pages   map[int64]*bitset.BitSet
}

// rowSetPage is the ids in a page. Scattered rows then cost about 600 bytes each, and neighbours a bit.
const rowSetPage = 4096

// add reports whether none of the ids was in the set.
func (s *rowSet) add(ids []int64) (allNew bool, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pages == nil {
		s.pages = map[int64]*bitset.BitSet{}
	}
	allNew = true
	for _, id := range ids {
		page, bit := s.pages[id/rowSetPage], uint(id%rowSetPage)
		if page == nil {
			const overhead = 96
			if err := s.account.Reserve(rowSetPage/8 + overhead); err != nil {
				return false, err
			}
			page = bitset.New(rowSetPage)
			s.pages[id/rowSetPage] = page
		}
		allNew = allNew && !page.Test(bit)
		page.Set(bit)
	}
	return allNew, nil
}

// between returns, in order, the members from one id up to another, counted from the first. No add may be running.
func (s *rowSet) between(from, to int) (members []int) {
	for start := from - from%rowSetPage; start < to; start += rowSetPage {
		page := s.pages[int64(start/rowSetPage)]
		if page == nil {
			continue
		}
		for bit := range page.EachSet() {
			if id := start + int(bit); from <= id && id < to {
				members = append(members, id-from)
			}
		}
	}
	return members
}

// sortedAs orders a plan whose first columns are those of a table as its design asks.
func sortedAs(design *catalog.TableDesign, plan *logical.Plan) *logical.Plan {
	if len(design.SortBy) == 0 {
		return plan
	}
	sort := &logical.Sort{Input: plan.Root, Limit: logical.Unlimited}
	for _, key := range design.SortBy {
		sort.Keys = append(sort.Keys,
			logical.SortKey{Column: plan.Output[key.Column], Descending: key.Descending, NullsFirst: key.NullsFirst})
	}
	return &logical.Plan{Root: logical.New(sort), Output: plan.Output, Names: plan.Names}
}
