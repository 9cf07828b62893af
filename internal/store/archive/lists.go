package archive

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/internal/store/keyring"
	"github.com/noisefloor-dp/noisefloor/window"
)

// lists is one kind of stored list of erased people. Each list bears on the
// events that are dated before its time, and is sealed under a key for that
// time, so that destroying the key erases it. The archive's lock guards it.
type lists struct {
	store         *store.Store
	kind, dataset string

	names  []string                // of the records: {kind}/{dataset}/{time}/{erasure}
	before map[window.Person]int64 // for each listed person, the latest time of their lists
	latest int64                   // of any list's times
	// lostBefore is the latest time of a list whose key is gone, so that nobody knows who was on it.
	lostBefore int64
}

func loadLists(s *store.Store, kind, dataset string) (*lists, error) {
	l := &lists{
		store:      s,
		kind:       kind,
		dataset:    dataset,
		before:     map[window.Person]int64{},
		latest:     math.MinInt64,
		lostBefore: math.MinInt64,
	}
	return l, s.Scan(store.Prefix(l.prefix()), func(name string, sealed []byte) error {
		people, err := l.read(name, sealed)
		l.remember(name, people)
		if errors.Is(err, keyring.ErrLost) {
			l.lostBefore = max(l.lostBefore, timeOf(name))
			return nil
		}
		return err
	})
}

func (l *lists) prefix() string { return l.kind + "/" + l.dataset + "/" }

func (l *lists) keyPrefix() string { return l.kind + "-" + l.dataset + "+" }

func timeOf(name string) int64 {
	t, _ := store.ParseTimeKey(strings.Split(name, "/")[2]) // add wrote the name
	return t
}

func (l *lists) add(b *store.Batch, erasure string, people []Listed, before int64) {
	key, keyErr := l.store.Ring().Key(l.keyPrefix() + store.TimeKey(before))
	list, err := json.Marshal(people)
	b.Fail(errors.Join(keyErr, err))
	name := l.prefix() + store.TimeKey(before) + "/" + erasure
	b.Seal(name, list, key)
	l.remember(name, people)
}

func (l *lists) remember(name string, people []Listed) {
	before := timeOf(name)
	l.names = append(l.names, name)
	l.latest = max(l.latest, before)
	for _, p := range people {
		if earlier, listed := l.before[p.Person]; !listed || earlier < before {
			l.before[p.Person] = before
		}
	}
}

// holds reports whether a list bears on a person's event.
func (l *lists) holds(p window.Person, t int64) bool {
	before, listed := l.before[p]
	return listed && t < before
}

func (l *lists) read(name string, sealed []byte) (people []Listed, err error) {
	list, err := l.store.Unseal(name, sealed)
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(list, &people)
	return people, err
}

// ofErasure returns an erasure's list, or none if that is gone.
func (l *lists) ofErasure(erasure string) ([]Listed, error) {
	i := slices.IndexFunc(l.names, func(name string) bool { return strings.HasSuffix(name, "/"+erasure) })
	if i < 0 {
		return nil, nil
	}
	sealed, err := l.store.Get(l.names[i])
	if err != nil {
		return nil, err
	}
	people, err := l.read(l.names[i], sealed)
	if errors.Is(err, keyring.ErrLost) {
		return nil, nil
	}
	return people, err
}

// forget destroys the lists whose time is not after by.
func (l *lists) forget(by int64) error {
	ended := func(name string) bool { return timeOf(name) <= by }
	if !slices.ContainsFunc(l.names, ended) {
		return nil
	}
	// The keys go first, so that a crash leaves nothing that can be read.
	err := l.store.Ring().Destroy(func(purpose string) bool {
		return strings.HasPrefix(purpose, l.keyPrefix()) && purpose <= l.keyPrefix()+store.TimeKey(by)
	})
	if err != nil {
		return fmt.Errorf("destroying the key of an erasure's list: %w", err)
	}
	b := l.store.NewBatch()
	b.DeleteRange(store.Range{From: l.prefix(), To: l.prefix() + store.TimeKey(by+1)})
	l.names = slices.DeleteFunc(l.names, ended)
	maps.DeleteFunc(l.before, func(_ window.Person, before int64) bool { return before <= by })
	return l.store.Commit(b)
}
