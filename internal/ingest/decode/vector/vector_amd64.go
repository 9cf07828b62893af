//go:build !purego

package vector

import "golang.org/x/sys/cpu"

var hasAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2

func mark(text []byte, a, b, c byte, words []uint64) bool {
	if hasAVX2 {
		return markAVX2(text, a, b, c, words)
	}
	return markPlain(text, a, b, c, words)
}

func skip(m *Members, at int, last Member) (int, Member, int) {
	if hasAVX2 {
		return skipAVX2(m, at, last)
	}
	return skipPlain(m, at, last)
}

//go:noescape
func markAVX2(text []byte, a, b, c byte, words []uint64) (isASCII bool)

//go:noescape
func skipAVX2(m *Members, at int, last Member) (end int, newest Member, count int)
