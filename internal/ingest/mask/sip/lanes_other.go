//go:build purego || !amd64

package sip

// No text waits on this machine.
type trays struct{}

// Add adds a text, and does not keep it.
func (q *Queue) Add(text []byte) { q.addAlone(text) }

func (*Queue) finish() {}
