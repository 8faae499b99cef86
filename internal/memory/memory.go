// Package memory holds what the simulator's loops need to wait less for memory.
package memory

import "unsafe"

const cacheLine = 64

// Warmer draws values into the processor's cache. A loop that does nothing else
// waits for many at once, where the work on them would wait for each in turn.
type Warmer struct {
	sum byte // keeps the compiler from dropping the reads
}

const (
	// Batch is how many values are best warmed at once.
	Batch = 32
	// Cached is about how many running tasks stay in the cache unaided.
	Cached = 512
)

// Warm reads each cache line of the values that are not nil.
func Warm[T any](w *Warmer, values *[Batch]*T) {
	var sum byte
	size := unsafe.Sizeof(*values[0])
	for line := uintptr(0); line < size+cacheLine-1; line += cacheLine {
		for _, value := range values {
			if value != nil {
				sum += *(*byte)(unsafe.Add(unsafe.Pointer(value), min(line, size-1)))
			}
		}
	}
	w.sum += sum
}

// Spares holds values that nothing refers to any more. The latest comes back first,
// since it is most likely in the cache. The zero value is empty.
type Spares[T any] struct {
	values []*T
}

// Take returns a value as it was put, or a new one.
func (s *Spares[T]) Take() *T {
	last := len(s.values) - 1
	if last < 0 {
		return new(T)
	}
	value := s.values[last]
	s.values = s.values[:last]
	return value
}

// Put gives a value up.
func (s *Spares[T]) Put(value *T) { s.values = append(s.values, value) }
