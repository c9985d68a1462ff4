//go:build !purego

package prefetch

import "unsafe"

// Items loads, for each index, the memory from the start of that item to reach
// bytes on. It does not wait.
func Items[T any](items []T, indexes []uint32, reach int) {
	lines(unsafe.Pointer(unsafe.SliceData(items)), unsafe.Sizeof(*new(T)), indexes, reach)
}

// lines never faults, whatever the addresses.
//
//go:noescape
func lines(base unsafe.Pointer, stride uintptr, indexes []uint32, reach int)
