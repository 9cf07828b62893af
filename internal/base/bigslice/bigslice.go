// Package bigslice makes large slices that will be read at random.
package bigslice

import "unsafe"

const hugePage = 2 << 20

// Make is make([]T, length, capacity). For a large slice it asks the kernel for
// huge pages, which saves most page faults and misses in the address cache.
func Make[T ~int64 | ~uint64](length, capacity int) []T {
	s := make([]T, length, capacity)
	if size := 8 * capacity; size >= hugePage {
		adviseHuge(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), size))
	}
	return s
}
