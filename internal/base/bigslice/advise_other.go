//go:build !linux

package bigslice

func adviseHuge([]byte) {}
