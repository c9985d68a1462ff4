package offheap

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

// smallBytes is the size below which a mapping is not worth its system calls.
// That much of each mapping stays on small pages, so that a task that hardly
// uses a buffer does not pay for zeroing a huge one.
const smallBytes = 64 << 10

// New returns a Block of n items, on huge pages where the kernel grants them.
func New[T any](n int) (Block[T], error) {
	size := n * int(unsafe.Sizeof(*new(T)))
	if size <= smallBytes {
		return Block[T]{Items: make([]T, n)}, nil
	}
	const flags = unix.MAP_ANON | unix.MAP_PRIVATE | unix.MAP_NORESERVE
	mapped, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, flags)
	if err != nil {
		return Block[T]{}, fmt.Errorf("reserve a buffer of %d bytes (a lower io.sort.mb needs less): %w", size, err)
	}
	// No child needs it. By this mark, --memory tells it from the program's memory.
	_ = unix.Madvise(mapped, unix.MADV_DONTFORK)
	_ = unix.Madvise(mapped[smallBytes:], unix.MADV_HUGEPAGE) // only advice
	return Block[T]{unsafe.Slice((*T)(unsafe.Pointer(&mapped[0])), n), mapped}, nil
}

// Free empties the Block. No slice of its items may be used afterwards.
func (b *Block[T]) Free() {
	if b.mapped != nil {
		_ = unix.Munmap(b.mapped) // fails only for what is not a mapping
	}
	*b = Block[T]{}
}
