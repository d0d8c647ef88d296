package scan

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"testing"

	"chevron/catalog"
	"chevron/objectstore/storetest"
	"chevron/parquetstore/footer"
	"chevron/types"
	"chevron/vector"
)

// imaginedTable is files that have footers and no bytes.
type imaginedTable struct {
	catalog.Table
	files []*File
}

func imagine(test *testing.T, files, groups int, groupRows int64) imaginedTable {
	var t imaginedTable
	column := []types.Field{{Name: "n", Type: types.BigInt}}
	model := openFooter(test, new(storetest.Memory), encode(column, []*vector.Vector{vector.Of(types.BigInt)}))
	model.RowGroups = nil
	var rows int64
	for i := range files {
		file := &File{Footer: new(*model), FirstRowID: rows}
		file.Part = &catalog.Part{Path: fmt.Sprintf("part-%d.parquet", i), Rows: int64(groups) * groupRows}
		for g := range int64(groups) {
			group := footer.RowGroup{FirstRow: g * groupRows, Rows: groupRows, UncompressedSize: 8 * groupRows}
			file.Footer.RowGroups = append(file.Footer.RowGroups, group)
		}
		t.files = append(t.files, file)
		rows += file.Part.Rows
	}
	t.Table = &catalog.Piecewise{Known: catalog.Facts{Rows: rows}}
	return t
}

// run is the row ids [from, to).
type run struct{ from, to int64 }

// runsOf returns the rows that a scan of a share would read of some files, and how many stripes it reads only in part.
func (t imaginedTable) runsOf(share catalog.Share, files []*File) (runs []run, partial int) {
	p := &plan{scanner: new(Scanner), request: &catalog.ScanRequest{Share: share}, deal: NewDeal(t, share)}
	p.addFiles(slices.DeleteFunc(slices.Clone(files), func(f *File) bool {
		return !p.deal.MayHave(f.Part, f.FirstRowID, f.FirstRowID+f.Part.Rows)
	}), nil)
	for i, stripe := range p.stripes {
		first := p.files[i].FirstRowID + stripe.Group.FirstRow + stripe.From
		runs = append(runs, run{first + int64(p.ranges[i].from), first + int64(p.ranges[i].to)})
		if p.ranges[i].len() < stripe.Rows() {
			partial++
		}
	}
	return runs, partial
}

func TestReplicasGetEachRowOnceAndEvenShares(t *testing.T) {
	for name, table := range map[string]imaginedTable{
		"many row groups": imagine(t, 1, 489, 122_880), "one long row group": imagine(t, 1, 1, 60_000_000),
		"a few long ones": imagine(t, 3, 7, 1<<20), "many small files": imagine(t, 5000, 1, 300),
		"many files of a row group": imagine(t, 700, 1, 1<<20), "small": imagine(t, 2, 1, 5000),
	} {
		for _, replicas := range []int{2, 3, 10} {
			var all []run
			rows := table.Facts().Rows
			for replica := range replicas {
				var own int64
				for _, ids := range []run{{0, rows / 3}, {rows / 3, rows}} {
					share := catalog.Share{Replica: replica, Replicas: replicas, From: ids.from, To: ids.to}
					runs, _ := table.runsOf(share, table.files)
					all = append(all, runs...)
					for _, r := range runs {
						own += r.to - r.from
					}
				}
				if ratio := float64(own) * float64(replicas) / float64(rows); ratio < 0.7 || ratio > 1.3 {
					t.Errorf("%s: replica %d of %d has %.2f of an even share", name, replica, replicas, ratio)
				}
				_, partial := table.runsOf(catalog.ShareOf(replica, replicas), table.files)
				if (partial > 0) != (name == "small") {
					t.Errorf("%s: replica %d of %d reads %d stripes in part", name, replica, replicas, partial)
				}
			}
			slices.SortFunc(all, func(a, b run) int { return cmp.Compare(a.from, b.from) })
			var next int64
			for _, r := range append(all, run{rows, rows}) {
				if r.from != next {
					t.Fatalf("%s among %d: row %d is followed by row %d", name, replicas, next-1, r.from)
				}
				next = r.to
			}
		}
	}
}

func TestAStretchOfAFileIsSharedEvenly(t *testing.T) {
	table := imagine(t, 1, 489, 122_880)
	for replica := range 2 {
		share := catalog.Share{Replica: replica, Replicas: 2, From: 100 * 122_880, To: 106 * 122_880}
		if runs, _ := table.runsOf(share, table.files); len(runs) != 3 {
			t.Errorf("replica %d has %d of 6 row groups", replica, len(runs))
		}
	}
}

func TestNewFilesMoveNoRows(t *testing.T) {
	for _, sizes := range [][2]int{{3, 5}, {1000, 1500}} {
		before, after := imagine(t, sizes[0], 2, 1<<19), imagine(t, sizes[1], 2, 1<<19)
		share := catalog.ShareOf(1, 2)
		was, _ := before.runsOf(share, before.files)
		if is, _ := after.runsOf(share, before.files); len(was) == 0 || !slices.Equal(was, is) {
			t.Errorf("%d files are dealt otherwise among %d", sizes[0], sizes[1])
		}
	}
}

func TestADeferredScanDealsAlike(t *testing.T) {
	table, share := imagine(t, 2, 13, 1<<18), catalog.ShareOf(0, 3)
	deferred := Deferred{
		Files: []uint32{0, 1},
		Rows:  func(file uint32) (int64, bool) { return table.files[file].Part.Rows, true },
		Open:  func(_ context.Context, files []uint32) ([]*File, error) { return table.files[files[0]:][:1], nil },
	}
	p := new(Scanner).PlanDeferred(table, deferred, &catalog.ScanRequest{Share: share}).(*deferredPlan)
	reader, got := p.NewReader().(*deferredReader), map[run]int{}
	for _, morsel := range p.morsels {
		reader.opened, reader.openedFrom = table.files[morsel.files[0]:][:1], morsel.files[0]
		files, err := reader.open(t.Context(), morsel)
		if err != nil {
			t.Fatal(err)
		}
		runs, _ := table.runsOf(share, files)
		for _, r := range runs {
			got[r]++
		}
	}
	runs, _ := table.runsOf(share, table.files)
	want := map[run]int{}
	for _, r := range runs {
		want[r]++
	}
	if len(p.morsels) <= len(table.files) || !maps.Equal(got, want) {
		t.Errorf("%d morsels read %v, want %v", len(p.morsels), got, want)
	}
}
