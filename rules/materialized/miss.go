package materialized

import "fmt"

// miss says why a view was not used. Its text quotes only the query: a view may read others that its user cannot see.
type miss struct {
	stage  stage
	reason string
}

// stage says how near a view came. Of several misses, the nearest is reported.
type stage int

const (
	otherTables stage = iota
	otherJoins
	otherRows
	otherColumns
	otherCalls
	notStored
	costlier
	used
	usedBehind
)

func missed(at stage, format string, args ...any) *miss {
	return &miss{at, fmt.Sprintf(format, args...)}
}
