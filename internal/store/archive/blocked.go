package archive

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"maps"
	"slices"

	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/window"
)

// Listed is a person to erase, by the two tokens that can stand for them.
type Listed struct {
	Person window.Person `json:"person"`
	Token  string        `json:"token,omitempty"` // as the mask token makes it
}

// Block stores an erasure's list of people, whose events dated before until are
// not archived. [Archive.Unblock] destroys the list when that time has passed.
func (a *Archive) Block(b *store.Batch, erasure string, people []Listed, until int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.blocked.add(b, erasure, people, until)
}

// Refuse keeps out all of some people's events, whatever their dates, until stop is called. An
// erasure can outlast its period, and so its block. stop reports whether any such event came.
func (a *Archive) Refuse(people []Listed) (stop func() (anyCame bool)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	came := map[window.Person]bool{}
	for _, p := range people {
		came[p.Person] = false
	}
	a.erasing = came
	return func() bool {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.erasing = nil
		return slices.Contains(slices.Collect(maps.Values(came)), true)
	}
}

// Bar keeps people out of the periods before a time, in which their events have
// new tokens. An event of theirs that came later would make them two people there.
//
// That must last as long as those periods take events, so it keeps only a digest of each token.
func (a *Archive) Bar(b *store.Batch, erasure string, people []Listed, before int64) {
	digests := make([]Listed, len(people))
	for i, p := range people {
		digests[i].Person = digestOf(p.Person)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.barred.add(b, erasure, digests, before)
}

func digestOf(p window.Person) window.Person {
	token := bytesOf(p)
	sum := sha256.Sum256(token[:])
	return window.Person{Hi: binary.LittleEndian.Uint64(sum[:]), Lo: binary.LittleEndian.Uint64(sum[8:])}
}

func bytesOf(p window.Person) (token [16]byte) {
	binary.LittleEndian.PutUint64(token[:], p.Hi)
	binary.LittleEndian.PutUint64(token[8:], p.Lo)
	return token
}

// isBarred needs the archive's lock. It tests the time first, which spares most events the hash.
func (a *Archive) isBarred(e ingest.Event) bool {
	return e.Time < a.barred.latest && a.barred.holds(digestOf(e.Person), e.Time)
}

// LeaveOutBarred takes out of a batch's selections the events that [Archive.Bar] keeps out.
func (a *Archive) LeaveOutBarred(b *ingest.Batch) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.barred.names) > 0 {
		b.Deselect(a.isBarred)
	}
}

// LeaveOutErased takes out of a batch the events that [Archive.Block] or [Archive.Bar] keeps out.
func (a *Archive) LeaveOutErased(b *ingest.Batch) {
	a.mu.Lock()
	defer a.mu.Unlock()
	b.LeaveOut(func(e ingest.Event) bool { return a.blocked.holds(e.Person, e.Time) || a.isBarred(e) })
}

// List returns the people that an erasure has blocked, or none if that list is gone.
func (a *Archive) List(erasure string) ([]Listed, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.blocked.ofErasure(erasure)
}

// Unblock forgets the blocks that end by a time, and the bars on periods that
// take no more events. It must not be called during an erasure.
func (a *Archive) Unblock(by int64) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	blockedErr := a.blocked.forget(by)
	barredErr := a.barred.forget(max(a.marks.Closed, a.marks.Expired))
	return errors.Join(blockedErr, barredErr)
}
