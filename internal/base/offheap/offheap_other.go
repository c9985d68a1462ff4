//go:build !linux

package offheap

// New returns a Block of n items.
func New[T any](n int) (Block[T], error) { return Block[T]{Items: make([]T, n)}, nil }

// Free empties the Block. No slice of its items may be used afterwards.
func (b *Block[T]) Free() { *b = Block[T]{} }
