package aggregate

import "chevron/vector"

// The innermost loops of counts and sums. They check nothing.
//
// A tagged total is twice the sum, plus 1 once a value has been added: one
// word, and so one cache miss, tells both the sum and whether it is NULL.

// With few groups, neighbouring rows often share one, and each addition would wait
// for the last. So rows take turns among several lanes of totals, which are added up at the end.
const (
	fewGroups       = 32
	minRowsForLanes = 8 * fewGroups
)

type lanes [4][fewGroups]int64

func countGroups(counts []int64, groups []uint32) {
	for _, group := range groups {
		counts[group]++
	}
}

func countFewGroups(counts []int64, groups []uint32) {
	var l lanes
	i := 0
	for ; i+4 <= len(groups); i += 4 {
		g := groups[i : i+4 : i+4]
		l[0][g[0]%fewGroups]++
		l[1][g[1]%fewGroups]++
		l[2][g[2]%fewGroups]++
		l[3][g[3]%fewGroups]++
	}
	countGroups(counts, groups[i:])
	for group := range counts {
		counts[group] += l[0][group] + l[1][group] + l[2][group] + l[3][group]
	}
}

func countPresent(counts []int64, groups []uint32, nulls []bool) {
	if len(counts) == 1 {
		absent := 0
		for _, null := range nulls {
			absent += vector.Bit(null)
		}
		counts[0] += int64(len(nulls) - absent)
		return
	}
	for i, null := range nulls[:len(groups)] {
		counts[groups[i]] += int64(1 - vector.Bit(null))
	}
}

func sumAll(values []int64) int64 {
	var a, b, c, d int64
	for ; len(values) >= 4; values = values[4:] {
		a, b, c, d = a+values[0], b+values[1], c+values[2], d+values[3]
	}
	for _, x := range values {
		a += x
	}
	return a + b + c + d
}

func sumGroups(tagged []int64, groups []uint32, values []int64) {
	for i, x := range values[:len(groups)] {
		total := &tagged[groups[i]]
		*total = (*total + 2*x) | 1
	}
}

func sumFewGroups(tagged []int64, groups []uint32, values []int64) {
	var l lanes
	i := 0
	for ; i+4 <= len(groups); i += 4 {
		g, x := groups[i:i+4:i+4], values[i:i+4:i+4]
		l[0][g[0]%fewGroups] = (l[0][g[0]%fewGroups] + 2*x[0]) | 1
		l[1][g[1]%fewGroups] = (l[1][g[1]%fewGroups] + 2*x[1]) | 1
		l[2][g[2]%fewGroups] = (l[2][g[2]%fewGroups] + 2*x[2]) | 1
		l[3][g[3]%fewGroups] = (l[3][g[3]%fewGroups] + 2*x[3]) | 1
	}
	sumGroups(tagged, groups[i:], values[i:])
	for group := range tagged {
		for lane := range l {
			part := l[lane][group]
			tagged[group] = (tagged[group] + part&^1) | part&1
		}
	}
}

func sumPresent(tagged []int64, groups []uint32, values []int64, nulls []bool) {
	values, nulls = values[:len(groups)], nulls[:len(groups)]
	for i, group := range groups {
		present := int64(1 - vector.Bit(nulls[i]))
		tagged[group] = (tagged[group] + 2*values[i]&-present) | present
	}
}
