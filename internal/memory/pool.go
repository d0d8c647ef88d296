package memory

import (
	"math/bits"
	"sync"
	"unsafe"

	"chevron/internal/check"
)

// Buffers come in four sizes to each power of two, from minPooled up.
const (
	minPooled       = 1 << 10
	classesPerPower = 4
)

var pools [64 * classesPerPower]sync.Pool

func classOf(bytes int) int {
	power := bits.Len(uint(bytes-1)) - 3
	return power*classesPerPower + (bytes-1)>>power - classesPerPower
}

func classSize(class int) int {
	return (classesPerPower + class%classesPerPower + 1) << (class / classesPerPower)
}

// Alloc reserves and returns n elements whose contents are arbitrary. T must
// hold no pointers. The slice dies at [Free] or when the account closes.
func Alloc[T any](a *Account, n int) ([]T, error) {
	width := int(unsafe.Sizeof(*new(T)))
	if a == nil || n*width < minPooled {
		if err := a.Reserve(int64(n * width)); err != nil {
			return nil, err
		}
		return make([]T, n), nil
	}
	class := classOf(n * width)
	size := classSize(class)
	if err := a.Reserve(int64(size)); err != nil {
		return nil, err
	}
	start, ok := pools[class].Get().(*byte)
	if !ok {
		start = unsafe.SliceData(make([]byte, size))
	}
	a.mu.Lock()
	if a.buffers == nil {
		a.buffers = map[*byte]int{}
	}
	a.buffers[start] = class
	a.mu.Unlock()
	return unsafe.Slice((*T)(unsafe.Pointer(start)), size/width)[:n], nil
}

// AllocZeroed is [Alloc] with the elements cleared.
func AllocZeroed[T any](a *Account, n int) ([]T, error) {
	s, err := Alloc[T](a, n)
	clear(s)
	return s, err
}

// Free releases a slice that [Alloc] or [Resize] returned for the same account.
func Free[T any](a *Account, s []T) {
	if a == nil || cap(s) == 0 {
		return
	}
	start := (*byte)(unsafe.Pointer(unsafe.SliceData(s)))
	a.mu.Lock()
	class, pooled := a.buffers[start]
	delete(a.buffers, start)
	a.mu.Unlock()
	if !pooled {
		a.Release(int64(cap(s)) * int64(unsafe.Sizeof(*new(T))))
		return
	}
	recycle(start, class)
	a.Release(int64(classSize(class)))
}

// Resize sets the length of *s, which is nil or came from the same account,
// growing geometrically. Old elements are kept; new ones are arbitrary.
func Resize[T any](a *Account, s *[]T, n int) error {
	if n > cap(*s) {
		grown, err := Alloc[T](a, max(n, 2*cap(*s)))
		if err != nil {
			return err
		}
		copy(grown, *s)
		Free(a, *s)
		*s = grown
	}
	*s = (*s)[:n]
	return nil
}

// Extend is [Resize] to at least n elements, with the new ones cleared.
func Extend[T any](a *Account, s *[]T, n int) error {
	old := len(*s)
	if n <= old {
		return nil
	}
	if err := Resize(a, s, n); err != nil {
		return err
	}
	clear((*s)[old:])
	return nil
}

func recycle(start *byte, class int) {
	check.Scribble(unsafe.Slice(start, classSize(class)))
	pools[class].Put(start)
}
