package boards

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/service/auth"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
)

const boardKey = "board/"

// mostPerOwner has no limit on all owners beside it, which a few of them could use up for the rest.
const mostPerOwner = 50

// The reasons for which a request is refused.
var (
	ErrNotFound = errors.New("there is no such board, or it shows only datasets that you do not reach")
	ErrNotOwner = errors.New("only its owner or an admin can change this board; save a copy of your own")
	ErrChanged  = errors.New("someone has changed this board since you read it; read it again, or save a copy")
	ErrTooMany  = fmt.Errorf("one owner may have %d boards; delete one first", mostPerOwner)
)

// Store is every board. It is safe for concurrent use.
type Store struct {
	store     *store.Store
	audit     *audit.Log
	datasetOf func(metric string) (dataset string, found bool)

	mu   sync.RWMutex
	byID map[string]record
}

// Open loads the stored boards. datasetOf finds the dataset of a metric that is registered or has results.
func Open(s *store.Store, log *audit.Log, datasetOf func(metric string) (dataset string, found bool)) (*Store, error) {
	boards := &Store{store: s, audit: log, datasetOf: datasetOf, byID: map[string]record{}}
	err := s.Scan(store.Prefix(boardKey), func(_ string, value []byte) error {
		var r record
		err := json.Unmarshal(value, &r)
		boards.byID[r.ID] = r
		return err
	})
	return boards, err
}

// List returns the boards that a caller sees, by title.
func (s *Store) List(g auth.Grant) []Board {
	s.mu.RLock()
	defer s.mu.RUnlock()
	boards := []Board{}
	for _, r := range s.byID {
		if b, exists := r.seenBy(g); exists {
			boards = append(boards, b)
		}
	}
	slices.SortFunc(boards, func(a, b Board) int {
		return cmp.Or(cmp.Compare(strings.ToLower(a.Title), strings.ToLower(b.Title)), cmp.Compare(a.ID, b.ID))
	})
	return boards
}

// Get returns a board as a caller sees it.
func (s *Store) Get(g auth.Grant, id string) (Board, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	b, exists := s.byID[id].seenBy(g)
	if !exists {
		return Board{}, ErrNotFound
	}
	return b, nil
}

// Create stores a new board. Its id is random, since a name that was taken would betray a hidden board.
func (s *Store) Create(g auth.Grant, l Layout) (Board, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	owned := 0
	for _, r := range s.byID {
		if r.Owner == ownerOf(g) {
			owned++
		}
	}
	if owned >= mostPerOwner {
		return Board{}, ErrTooMany
	}
	return s.lay(g, "board.create", record{ID: strings.ToLower(rand.Text()[:12]), Owner: ownerOf(g)}, l)
}

// Change replaces what a caller sees of a board, unless that has changed since they read the revision.
func (s *Store) Change(g auth.Grant, id, revision string, l Layout) (Board, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	b, err := s.editable(g, id)
	if err != nil {
		return Board{}, err
	}
	if b.Revision != revision {
		return Board{}, ErrChanged
	}
	return s.lay(g, "board.change", s.byID[id], l)
}

// Delete removes the panels that a caller reaches, and the board if that is all of them.
func (s *Store) Delete(g auth.Grant, id string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, err := s.editable(g, id); err != nil {
		return err
	}
	return s.save(g, "board.delete", s.byID[id].withPanels(g, nil))
}

// editable returns a board that a caller may change. It needs mu.
func (s *Store) editable(g auth.Grant, id string) (Board, error) {
	b, exists := s.byID[id].seenBy(g)
	switch {
	case !exists:
		return Board{}, ErrNotFound
	case !b.Editable:
		return Board{}, ErrNotOwner
	}
	return b, nil
}

// lay gives a board a caller's layout, and saves it. It needs mu.
func (s *Store) lay(g auth.Grant, action string, r record, l Layout) (Board, error) {
	if err := l.check(); err != nil {
		return Board{}, err
	}
	var panels []tiedPanel
	for i, p := range l.Panels {
		dataset, found := s.datasetOf(p.Metric)
		if !found || !g.Sees(dataset) {
			// A panel whose metric has gone does not stand in the way of other changes.
			dataset, found = r.datasetOf(g, p.Metric)
		}
		if !found {
			return Board{}, config.Errorf(fmt.Sprintf("panels[%d].metric", i), "there is no such metric; GET /v1/metrics lists them")
		}
		panels = append(panels, tiedPanel{p, dataset})
	}
	r = r.withPanels(g, panels)
	r.Title = l.Title
	r.Last = l.Last
	b, _ := r.seenBy(g)
	return b, s.save(g, action, r)
}

// save commits a board with its audit record, and only then shows it. One with no panel is deleted. It needs mu.
func (s *Store) save(g auth.Grant, action string, r record) error {
	b := s.store.NewBatch()
	if len(r.Panels) == 0 {
		b.Delete(boardKey + r.ID)
	} else {
		b.Put(boardKey+r.ID, r)
	}
	// Titles and labels are people's own words, so the log has only the id.
	s.audit.Add(b, audit.Record{Principal: g.Name, Action: action, Target: r.ID})
	if err := s.store.Commit(b); err != nil {
		return err
	}
	if len(r.Panels) == 0 {
		delete(s.byID, r.ID)
	} else {
		s.byID[r.ID] = r
	}
	return nil
}
