package engine

import (
	"context"
	"math"
	"slices"

	"github.com/zeebo/xxh3"

	"chevron/catalog"
	"chevron/costing"
	"chevron/logical"
	"chevron/physical"
	"chevron/rules/materialized"
)

const (
	// leastPartitionRows keeps a small table from being cut into partitions that cost more to plan than to read.
	leastPartitionRows = 1000
	// leastFurtherRows is about a stripe, which is decoded whole. A replica gets no second partition for less.
	leastFurtherRows = 128 << 10
	// fewRows is a partial result that one client takes in before a second could have started.
	fewRows = 100_000

	// The costs are nanoseconds of one core, as in package costing.

	// sendCost is for a value of a result, at about a gigabyte a second.
	sendCost = 8
	// callCost is what any partition takes to be asked for and planned. Repeated work below that is not weighed.
	callCost = 1e6
	// Nor is it below smallTableCost, about a hash table of a million rows, for a caller that names no replicas.
	// Each of its partitions may have a machine of its own.
	smallTableCost = 30e6
	// furtherRepeats is the share of the work that a replica may add by having more than one partition.
	// It uses all its cores for one, so more help only the client.
	furtherRepeats = 0.25
)

// choice is how a query is cut.
type choice struct {
	// shares is nil if it stays whole.
	shares []catalog.Share
	// whole is the query, and rows what all partitions return.
	whole *optimized
	rows  float64
}

// optimized is a plan that is only weighed. The replica that runs a partition makes its own.
type optimized struct {
	*logical.Plan
	estimator *costing.Estimator
	// rows is of the result, and cost includes sending that.
	rows, cost float64
}

func (o *optimized) scansOf(table catalog.Table) []*logical.Scan {
	return slices.DeleteFunc(scansIn(o.Root), func(scan *logical.Scan) bool { return scan.Table != table })
}

func (p *pinned) optimized(ctx context.Context, bound *logical.Plan) (*optimized, error) {
	e := costing.New(ctx, p.builder, p.view.statistics)
	plan, err := p.view.settings.rules.Run(ctx, p.builder, e, bound, nil)
	if err != nil {
		return nil, err
	}
	defer p.builder.Watch(ctx)()
	profile := e.Profile(plan.Root)
	rows := profile(plan.Root)
	cost := e.FinishedCost(plan.Root, profile) + rows*e.Width(logical.SetOf(plan.Output...))*sendCost
	return &optimized{plan, e, rows, cost}, nil
}

// optimizedShare returns the plan of one of so many partitions.
func (p *pinned) optimizedShare(ctx context.Context, count int) (*optimized, error) {
	return p.optimized(ctx, withShare(p.plan, p.driver(), catalog.ShareOf(0, count)))
}

func (p *pinned) choose(ctx context.Context, options SplitOptions) (*choice, error) {
	whole, err := p.optimizedWhole(ctx)
	if err != nil {
		return nil, err
	}
	c := &choice{whole: whole, rows: whole.rows}
	driver := p.driver()
	// Partitions would compute what the whole takes from the table's facts or from a materialized view.
	if driver == nil || p.local || len(whole.scansOf(driver.Table)) == 0 {
		return c, nil
	}
	most := int(min(int64(options.Most), driver.Table.Facts().Rows/leastPartitionRows))
	replicas := options.dealtAmong()
	if most < max(replicas, 2) {
		return c, nil
	}
	tried := max(replicas, 2)
	share := whole
	if len(p.scans) > 1 || p.merged != nil {
		if share, err = p.optimizedShare(ctx, tried); err != nil {
			return nil, err
		}
		most = min(most, worthwhile(whole.cost, share.cost, tried, options.Replicas))
	}
	if p.merged != nil && options.Replicas > 0 {
		most = min(most, replicas*int(min(math.Ceil(share.rows/fewRows), MaxPartitions)))
	}
	if most < tried {
		return c, nil
	}
	c.shares = p.shares(ctx, whole, options, most)
	if p.merged == nil || c.shares == nil {
		return c, nil
	}
	if len(c.shares) != tried {
		if share, err = p.optimizedShare(ctx, len(c.shares)); err != nil {
			return nil, err
		}
	}
	c.rows = share.rows * float64(len(c.shares))
	return c, nil
}

// optimizedWhole reads the rows of materialized views, unless that fails.
func (p *pinned) optimizedWhole(ctx context.Context) (*optimized, error) {
	if search := p.view.newSearch(ctx); search != nil {
		if whole, err := p.optimized(materialized.NewContext(ctx, search), p.plan); err == nil {
			return whole, nil
		}
	}
	return p.optimized(ctx, p.plan)
}

// worthwhile returns the most partitions that pay, from the costs of the whole query and of one of some shares.
//
// Each partition repeats some work, such as building on the other tables or sending the same groups, and has its share
// of the rest. So one of k partitions costs repeated + shared/k, which the two costs are solved for.
func worthwhile(whole, share float64, shares, replicas int) int {
	repeated := min((float64(shares)*share-whole)/float64(shares-1), whole)
	// With so many partitions, each spends half of its time on what is repeated.
	balanced := (whole - repeated) / repeated
	switch {
	case repeated <= callCost, replicas == 0 && repeated <= smallTableCost:
		return MaxPartitions
	case replicas == 0:
		return int(min(balanced, MaxPartitions))
	case balanced < 2: // two replicas would save less than a third of the time
		return 1
	}
	return max(replicas, int(min(balanced*furtherRepeats, MaxPartitions)))
}

// dealtAmong returns the number of replicas that get rows.
func (o SplitOptions) dealtAmong() int { return max(min(o.Replicas, o.Most), 1) }

// shares cuts the driver into up to so many shares, or returns nil if that makes only one. Each replica's rows are cut
// at the same ids. Any would be right; these even out what the driver's filters leave.
func (p *pinned) shares(
	ctx context.Context, whole *optimized, options SplitOptions, most int,
) (shares []catalog.Share) {
	var cuts []int64
	replicas := options.dealtAmong()
	if each := most / replicas; each > 1 {
		leastRows := int64(leastPartitionRows)
		if options.Replicas > 0 {
			leastRows = leastFurtherRows * int64(replicas)
		}
		cuts = catalog.Cuts(p.rowRanges(ctx, whole), each, leastRows)
	}
	count, from := replicas*(len(cuts)+1), int64(0)
	if count == 1 {
		return nil
	}
	for _, to := range append(cuts, math.MaxInt64) {
		for replica := range replicas {
			shares = append(shares, catalog.Share{Replica: replica, Replicas: replicas, From: from, To: to, Of: count})
		}
		from = to
	}
	return shares
}

// rowRanges returns the rows of the driver that its filters do not rule out at once.
func (p *pinned) rowRanges(ctx context.Context, whole *optimized) []catalog.RowRange {
	driver := p.driver()
	filtered := whole.scansOf(driver.Table)
	if len(filtered) != 1 {
		filtered = []*logical.Scan{driver}
	}
	account := p.view.budget.Open("splitting the query")
	defer account.Close()
	return physical.RowRanges(ctx, driver.Table.(catalog.Divisible), filtered[0], account)
}

// replica returns the one for a query that stays whole, by the name of its largest table.
// A view over hidden tables counts as a table.
func (p *pinned) replica(replicas int) int {
	var largest catalog.Name
	most := -1.0
	weigh := func(name catalog.Name, rows float64) {
		if rows > most {
			largest, most = name, rows
		}
	}
	var hidden []*logical.Scan
	for _, barrier := range p.barriers() {
		weigh(barrier.View, barrier.Size)
		hidden = append(hidden, scansIn(barrier)...)
	}
	for _, scan := range p.scans {
		if !slices.Contains(hidden, scan) {
			weigh(scan.Table.Name(), float64(scan.Table.Facts().Rows))
		}
	}
	return int(xxh3.HashString(largest.String()) % uint64(max(replicas, 1)))
}
