// Package offheap gives large buffers that the garbage collector does not see.
// They do not raise its goal, which would let garbage grow to their size; they
// take memory only as they are touched; and they give it back at once.
package offheap

// A Block is a zeroed array. T must hold no pointers. The zero Block is empty.
type Block[T any] struct {
	Items  []T
	mapped []byte // nil if Items is on the Go heap
}
