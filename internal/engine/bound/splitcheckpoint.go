package bound

import (
	"fmt"
	"strings"
	"sync"

	"github.com/noisefloor-dp/noisefloor/internal/engine/journal"
	"github.com/noisefloor-dp/noisefloor/window"
)

// Each lane stores its own tables, under names such as allowances@2of4. A lone lane adds nothing to the name.
const laneMark = "@"

func (s *Split) suffix(number int) string {
	if len(s.tables) == 1 {
		return ""
	}
	return fmt.Sprintf("%s%dof%d", laneMark, number+1, len(s.tables))
}

func (s *Split) placesOf(number int, places journal.Places) journal.Places {
	return func(scope window.Span, table string) journal.Place { return places(scope, table+s.suffix(number)) }
}

// stray is a table that was stored with another number of lanes, as on a machine with other cores.
type stray struct {
	scope window.Span
	name  string
}

// Checkpoint is [Table.Checkpoint]. It must follow any call that deletes stored
// parts in the same commit, since it alone deletes those of strays.
func (s *Split) Checkpoint(places journal.Places) {
	for table, j := range s.strays {
		j.Erase(places(table.scope, table.name))
	}
	clear(s.strays)

	var mu sync.Mutex
	shared := func(scope window.Span, table string) journal.Place {
		place := places(scope, table)
		place.Parts = lockedParts{&mu, place.Parts}
		return place
	}
	inParallel(len(s.tables), func(number int) { s.tables[number].Checkpoint(s.placesOf(number, shared)) })
}

type lockedParts struct {
	mu    *sync.Mutex
	parts journal.Parts
}

func (p lockedParts) Put(name string, part []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.parts.Put(name, part)
}

func (p lockedParts) Delete(name string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.parts.Delete(name)
}

// Owns is [Table.Owns].
func (s *Split) Owns(name string) bool {
	table, _, _ := strings.Cut(name, laneMark)
	return s.tables[0].Owns(table)
}

// Restore is [Table.Restore]. Each person goes to the lane that they have now, whichever stored them.
func (s *Split) Restore(scope window.Span, name string, number uint64, part []byte) error {
	table, _, _ := strings.Cut(name, laneMark)
	for lane, t := range s.tables {
		if name == table+s.suffix(lane) {
			return t.Restore(scope, table, number, part)
		}
	}

	if s.strays[stray{scope, name}] == nil {
		s.strays[stray{scope, name}] = &journal.Journal{}
	}
	if err := s.strays[stray{scope, name}].Restored(number); err != nil {
		return err
	}
	for lane, t := range s.tables {
		_, into, err := t.toRestore(scope, table)
		if err != nil {
			return err
		}
		if err := into.Adopt(part, func(p window.Person) bool { return s.lanes.of(p) == lane }); err != nil {
			return err
		}
	}
	return nil
}
