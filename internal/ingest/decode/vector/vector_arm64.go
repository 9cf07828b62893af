//go:build !purego

package vector

// Every arm64 machine has NEON, so there is nothing to choose.

//go:noescape
func mark(text []byte, a, b, c byte, words []uint64) (isASCII bool)

//go:noescape
func skip(m *Members, at int, last Member) (end int, newest Member, count int)
