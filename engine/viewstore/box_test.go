package viewstore

import (
	"math/rand/v2"
	"testing"

	"github.com/bits-and-blooms/bitset"
)

const testTables, testParts = 3, 5

func randomBox(random *rand.Rand) (b box) {
	for range testTables {
		b = append(b, bitset.FromWithLength(testParts, []uint64{1 + random.Uint64N(1<<testParts-1)}))
	}
	return b
}

// counts says how many of some boxes have each combination of parts.
func counts(boxes ...box) map[[testTables]int]int {
	found := map[[testTables]int]int{}
	for _, b := range boxes {
		for _, x := range positionsOf(b[0]) {
			for _, y := range positionsOf(b[1]) {
				for _, z := range positionsOf(b[2]) {
					found[[testTables]int{x, y, z}]++
				}
			}
		}
	}
	return found
}

func TestADivisionHasEachCombinationOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for trial := range 2000 {
		whole, boxes := randomBox(random), []box{}
		for range random.IntN(5) {
			boxes = append(boxes, randomBox(random))
		}
		d := divide(whole, boxes, random.Perm(testTables))
		all, given, inside, outside := counts(whole), counts(boxes...), counts(d.inside...), counts(d.outside...)
		overlaps := false
		for combination := range all {
			want := min(given[combination], 1)
			overlaps = overlaps || given[combination] > 1
			if inside[combination] != want || outside[combination] != 1-want {
				t.Fatalf("trial %d: %v is in %d boxes, but %d times inside and %d times outside",
					trial, combination, given[combination], inside[combination], outside[combination])
			}
		}
		if len(inside)+len(outside) != len(all) || d.overlaps != overlaps {
			t.Fatalf("trial %d: %d + %d of %d combinations, and overlaps is %t",
				trial, len(inside), len(outside), len(all), d.overlaps)
		}
	}
}

func TestGrowthLeavesOneBoxForEachTable(t *testing.T) {
	of := func(words ...uint64) (b box) {
		for _, word := range words {
			b = append(b, bitset.FromWithLength(testParts, []uint64{word}))
		}
		return b
	}
	segments := []box{of(0b0011, 0b111, 0b1), of(0b0100, 0b111, 0b1), of(0b1000, 0b111, 0b1)}
	d := divide(of(0b11111, 0b1111, 0b11), segments, []int{0, 1, 2})
	if len(d.inside) != 1 || len(d.outside) != testTables {
		t.Errorf("got %v inside and %v outside", d.inside, d.outside)
	}
}
