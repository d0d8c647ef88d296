package materialized

import "fmt"

// miss says why a view was not used. Its text quotes only the query: a view may read others that its user cannot see.
type miss struct {
	stage stage
	// format and args make the reason, which only EXPLAIN needs.
	format string
	args   []any
}

func (m *miss) reason() string { return fmt.Sprintf(m.format, m.args...) }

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
	return &miss{at, format, args}
}
