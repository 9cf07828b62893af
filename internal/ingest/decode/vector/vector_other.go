//go:build purego || !(amd64 || arm64)

package vector

func mark(text []byte, a, b, c byte, words []uint64) bool { return markPlain(text, a, b, c, words) }

func skip(m *Members, at int, last Member) (int, Member, int) { return skipPlain(m, at, last) }
