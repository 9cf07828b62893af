package bigslice

import (
	"slices"
	"testing"
)

func TestASliceIsAsMakeWouldGiveIt(t *testing.T) {
	const hugeWords = hugePage / 8
	for _, capacity := range []int{0, hugeWords - 1, hugeWords, 3*hugeWords + 1} {
		for _, length := range []int{0, capacity} {
			s := Make[int64](length, capacity)
			if len(s) != length || cap(s) != capacity {
				t.Fatalf("Make(%d, %d) has length %d and capacity %d", length, capacity, len(s), cap(s))
			}
			if !slices.Equal(s[:capacity], make([]int64, capacity)) {
				t.Errorf("Make(%d, %d) is not all zeros", length, capacity)
			}
		}
	}
}
