// Package journal numbers the stored parts of a table that is checkpointed a
// little at a time: one scope's allowances, or one window's accumulators.
//
// A checkpoint writes what has changed and as many unchanged entries again, so it
// goes round the table in passes. Later parts override earlier ones. Once a pass
// is complete, the parts from before it hold nothing that is needed, and go.
package journal

import (
	"fmt"

	"github.com/noisefloor-dp/noisefloor/internal/base/wire"
	"github.com/noisefloor-dp/noisefloor/window"
)

// Parts is where parts are kept, sealed under their scope's key: the store, or a
// shard's changelog. Put must not keep the part.
type Parts interface {
	Put(name string, part []byte)
	Delete(name string)
}

// Place is where one table's parts go. Their names start with Prefix.
type Place struct {
	Parts
	Prefix string
}

// Places returns the place of one of a scope's tables.
type Places func(scope window.Span, table string) Place

// TotalPrefix starts the name of each table of a metric's row for all groups.
const TotalPrefix = "total-"

// Nowhere is the places of tables that are never checkpointed.
func Nowhere(window.Span, string) Place { return Place{} }

// Journal says which of a table's parts are stored: those from First up to Next.
type Journal struct {
	First, Next uint64
	passStart   uint64 // the first part of the pass under way
}

// Name returns the name of a part.
func Name(prefix string, number uint64) string { return fmt.Sprintf("%s%016x", prefix, number) }

// Write stores what checkpoint emits. That reports whether it has completed a pass.
func (j *Journal) Write(to Place, checkpoint func(emit func(part []byte)) (passed bool)) {
	passed := checkpoint(func(part []byte) {
		to.Put(Name(to.Prefix, j.Next), part)
		j.Next++
	})
	if passed {
		j.deleteBefore(to, j.passStart)
		j.passStart = j.Next
	}
}

// Append is Write for a table that is a log. Its checkpoint emits what is new, or
// discards every part and emits the whole table.
func (j *Journal) Append(to Place, checkpoint func(discard func(), emit func(part []byte))) {
	discard := func() { j.Erase(to) }
	checkpoint(discard, func(part []byte) {
		to.Put(Name(to.Prefix, j.Next), part)
		j.Next++
	})
}

// Erase deletes every part.
func (j *Journal) Erase(from Place) { j.deleteBefore(from, j.Next) }

func (j *Journal) deleteBefore(from Place, number uint64) {
	for ; j.First < number; j.First++ {
		from.Delete(Name(from.Prefix, j.First))
	}
}

// Restored notes a part that has been read back. Parts must come in order and with
// no gap, since a missing part of a table of allowances would refill them.
func (j *Journal) Restored(number uint64) error {
	if j.Next == 0 {
		j.First = number
		j.Next = number
	}
	if number != j.Next {
		return wire.ErrDamaged
	}
	j.Next++
	j.passStart = j.Next
	return nil
}
