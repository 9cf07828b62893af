package bigslice

import "syscall"

func adviseHuge(b []byte) {
	_ = syscall.Madvise(b, syscall.MADV_HUGEPAGE) // only a hint
}
