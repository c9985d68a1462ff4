//go:build !amd64 || purego

package prefetch

import "runtime"

// Items reads the item at each index, in a loop tight enough for several cache
// misses to be under way at once. It has no use for the reach.
func Items[T any](items []T, indexes []uint32, _ int) {
	var read [8]T
	for i, at := range indexes {
		if int(at) < len(items) {
			read[i%len(read)] = items[at]
		}
	}
	runtime.KeepAlive(&read)
}
