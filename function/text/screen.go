package text

import (
	"chevron/internal/simd"
	"chevron/vector"
)

// screen spares a costly test the rows that lack a literal which it requires. It serves one goroutine.
type screen struct{ rows []uint32 }

// candidates returns the rows that may contain a literal, and clears the flags of the others.
func (s *screen) candidates(flags []bool, texts []string, literal string, ignoreCase bool) []uint32 {
	if literal == "" {
		return vector.Sequence(len(texts))
	}
	simd.Screen(flags, texts, literal, ignoreCase)
	return vector.Where(&s.rows, flags, true)
}
