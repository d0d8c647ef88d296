package vector

import (
	"sync/atomic"

	"chevron/internal/simd"
)

var sequence atomic.Pointer[[]uint32]

// Sequence returns 0, 1, ... n-1: the selection of every row. It must not be written.
func Sequence(n int) []uint32 {
	if s := sequence.Load(); s != nil && len(*s) >= n {
		return (*s)[:n:n]
	}
	s := make([]uint32, max(2*n, 4*DefaultSize))
	for i := range s {
		s[i] = uint32(i)
	}
	sequence.Store(&s)
	return s[:n:n]
}

// Sized returns *buffer with length n and arbitrary content, growing it if need be.
func Sized[T any](buffer *[]T, n int) []T {
	if n > cap(*buffer) || *buffer == nil {
		*buffer = make([]T, n, max(n, 2*cap(*buffer)))
	}
	*buffer = (*buffer)[:n]
	return *buffer
}

// Fill sets every element of s to x.
func Fill[T any](s []T, x T) {
	for i := range s {
		s[i] = x
	}
}

// Where returns the positions at which flags has the wanted value, in *buffer.
func Where(buffer *[]uint32, flags []bool, wanted bool) []uint32 {
	return simd.Where(Sized(buffer, simd.RoomForWhere(len(flags))), flags, wanted)
}

// Bit returns 1 for true and 0 for false. It compiles without a branch.
func Bit(flag bool) int {
	if flag {
		return 1
	}
	return 0
}

// WhereTrue returns the rows for which a BOOLEAN vector is true, in *buffer.
func WhereTrue(buffer *[]uint32, condition *Vector) []uint32 {
	rows, nulls := Where(buffer, Values[bool](condition), true), condition.Nulls()
	if nulls == nil {
		return rows
	}
	n := 0
	for _, row := range rows {
		rows[n] = row
		n += Bit(!nulls[row])
	}
	return rows[:n]
}
