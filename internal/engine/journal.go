package engine

import (
	"fmt"

	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/internal/store/keyring"
)

// journal numbers the stored parts of one table of allowances or one aggregate.
// Parts from first to next are stored, and the lap under way began at lap.
type journal struct {
	first, lap, next uint64
}

// Parts is where a scope's parts are kept, sealed under its key: the store, or a
// shard's changelog. Put must not keep the part.
type Parts interface {
	Put(name string, part []byte)
	Delete(name string)
}

type storedParts struct {
	*store.Batch
	key *keyring.Key
}

func (s storedParts) Put(name string, part []byte) { s.Seal(name, part, s.key) }

func (s *scope) in(b *store.Batch) Parts { return storedParts{b, s.key} }

func partKey(prefix string, n uint64) string { return fmt.Sprintf("%s%016x", prefix, n) }

func (j *journal) write(to Parts, prefix string, checkpoint func(emit func([]byte)) (lapped bool)) {
	lapped := checkpoint(func(part []byte) {
		to.Put(partKey(prefix, j.next), part)
		j.next++
	})
	if lapped {
		j.erase(to, prefix, j.lap)
		j.lap = j.next
	}
}

func (j *journal) erase(from Parts, prefix string, upTo uint64) {
	for ; j.first < upTo; j.first++ {
		from.Delete(partKey(prefix, j.first))
	}
}
