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
	buffer, class, err := a.obtain(n * width)
	if err != nil {
		return nil, err
	}
	start := unsafe.SliceData(buffer)
	a.mu.Lock()
	if a.buffers == nil {
		a.buffers = map[*byte]int{}
	}
	a.buffers[start] = class
	a.mu.Unlock()
	return unsafe.Slice((*T)(unsafe.Pointer(start)), len(buffer)/width)[:n], nil
}

func (a *Account) obtain(bytes int) (buffer []byte, class int, err error) {
	if a.mapper != nil && bytes >= minMapped {
		buffer, err = a.mapper(bytes)
		return buffer, mapped, err
	}
	class = classOf(bytes)
	size := classSize(class)
	if err := a.Reserve(int64(size)); err != nil {
		return nil, 0, err
	}
	if start, ok := pools[class].Get().(*byte); ok {
		return unsafe.Slice(start, size), class, nil
	}
	buffer = make([]byte, size)
	preferHugePages(buffer)
	return buffer, class, nil
}

// Buffers from minMapped bytes on may come from a mapper, and then have the class mapped.
const (
	minMapped = 1 << 20
	mapped    = -1
)

// OpenMapped is [Account.Open] for an account whose large buffers come from
// mapper, cost nothing of the budget, and are the mapper's to take back.
func (a *Account) OpenMapped(name string, mapper func(bytes int) ([]byte, error)) *Account {
	child := a.Open(name)
	child.mapper = mapper
	return child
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
	switch {
	case !pooled:
		a.Release(int64(cap(s)) * int64(unsafe.Sizeof(*new(T))))
	case class != mapped:
		recycle(start, class)
		a.Release(int64(classSize(class)))
	}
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
