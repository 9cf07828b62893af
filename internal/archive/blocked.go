package archive

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/keyring"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/window"
)

const (
	listKey       = "erased/" // {dataset}/{until}/{job}
	listKeyPrefix = "erased-"
)

// Listed is a person to erase, by the two tokens that can stand for them.
type Listed struct {
	Person window.Person `json:"person"`
	Token  string        `json:"token"` // as the mask token makes it
}

func (a *Archive) listPurpose(until string) string { return listKeyPrefix + a.dataset + "+" + until }

// Block stores a list of people, whose events dated before until are no longer
// taken. The list has a key of its own, which [Archive.Unblock] destroys.
func (a *Archive) Block(b *store.Batch, job string, people []Listed, until int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	key, keyErr := a.store.Ring().Key(a.listPurpose(store.TimeKey(until)))
	list, err := json.Marshal(people)
	b.Fail(errors.Join(keyErr, err))
	name := listKey + a.dataset + "/" + store.TimeKey(until) + "/" + job
	b.Seal(name, list, key)
	a.block(name, people)
}

func untilOf(list string) int64 {
	until, _ := store.ParseTimeKey(strings.Split(list, "/")[2]) // it wrote the name itself
	return until
}

func (a *Archive) block(list string, people []Listed) {
	a.lists = append(a.lists, list)
	for _, p := range people {
		a.blocked[p.Person] = max(a.blocked[p.Person], untilOf(list))
	}
}

func (a *Archive) readList(name string, sealed []byte) (people []Listed, err error) {
	list, err := a.store.Unseal(name, sealed)
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(list, &people)
	return people, err
}

// loadBlocked takes a list whose key is gone for one that has expired, as in a restored backup.
func (a *Archive) loadBlocked() error {
	a.blocked = map[window.Person]int64{}
	return a.store.Scan(store.Prefix(listKey+a.dataset+"/"), func(name string, sealed []byte) error {
		people, err := a.readList(name, sealed)
		if a.block(name, people); errors.Is(err, keyring.ErrLost) {
			return nil
		}
		return err
	})
}

// List returns the people that a job has blocked, or none if that list is gone.
func (a *Archive) List(job string) ([]Listed, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	i := slices.IndexFunc(a.lists, func(name string) bool { return strings.HasSuffix(name, "/"+job) })
	if i < 0 {
		return nil, nil
	}
	sealed, err := a.store.Get(a.lists[i])
	if err != nil {
		return nil, err
	}
	people, err := a.readList(a.lists[i], sealed)
	if errors.Is(err, keyring.ErrLost) {
		return nil, nil
	}
	return people, err
}

// Unblock forgets the lists that end by a time. It must not be called during a job.
func (a *Archive) Unblock(by int64) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	ended := func(list string) bool { return untilOf(list) <= by }
	if !slices.ContainsFunc(a.lists, ended) {
		return nil
	}
	// The keys go first, so that a crash leaves nothing that can be read.
	prefix := a.listPurpose("")
	err := a.store.Ring().Destroy(func(purpose string) bool {
		return strings.HasPrefix(purpose, prefix) && purpose <= prefix+store.TimeKey(by)
	})
	if err != nil {
		return fmt.Errorf("destroying the key of an erasure's list: %w", err)
	}
	b := a.store.NewBatch()
	b.DeleteRange(store.Range{From: listKey + a.dataset + "/", To: listKey + a.dataset + "/" + store.TimeKey(by+1)})
	a.lists = slices.DeleteFunc(a.lists, ended)
	maps.DeleteFunc(a.blocked, func(_ window.Person, until int64) bool { return until <= by })
	return a.store.Commit(b)
}
