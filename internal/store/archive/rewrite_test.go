package archive_test

import (
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/mask"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/internal/store/archive"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
	"github.com/noisefloor-dp/noisefloor/window"
)

var (
	ann = window.Person{Hi: 1}
	bob = window.Person{Hi: 2}

	// The starts of two periods.
	firstDay  = At("0h").Unix()
	secondDay = At("24h").Unix()
)

type shop struct {
	*archive.Archive
	t       *testing.T
	store   *store.Store
	dataset *config.Dataset
}

func newShop(t *testing.T) *shop {
	s := Must(store.Open(store.Options{Dir: t.TempDir(), KeysDir: t.TempDir()}))
	t.Cleanup(func() { Check(t, s.Close()) })
	dataset := Must(config.Parse("noisefloor.yaml", []byte(Shop(Roomy)))).Dataset("shop")
	return &shop{Must(archive.Open(s, dataset, nil)), t, s, dataset}
}

// add archives and commits one event for each person.
func (s *shop) add(at int64, people ...window.Person) {
	events := &ingest.Batch{Archived: ingest.Block{Header: ingest.Layout{}.Encode()}}
	for _, p := range people {
		e := ingest.Event{Person: p, Time: at}
		events.Events = append(events.Events, e)
		events.Archived.Rows = ingest.AppendRow(events.Archived.Rows, e, nil)
		events.RowEnds = append(events.RowEnds, len(events.Archived.Rows))
	}
	s.Add(events, firstDay)
	b := s.store.NewBatch()
	writeBlocks := s.Checkpoint(b)
	writeBlocks()
	Check(s.t, s.store.Commit(b))
}

// people returns whose each of a period's events is.
func (s *shop) people(start int64) (people []window.Person) {
	snapshot := s.Snapshot()
	var buf []byte
	for n := range snapshot.Blocks(start) {
		block := Must(snapshot.Block(start, n, &buf))
		Check(s.t, block.Each(nil, func(e ingest.Event) { people = append(people, e.Person) }))
	}
	return people
}

// copyWithoutAnn begins to rewrite a period, as an erasure on the second day does.
func (s *shop) copyWithoutAnn(start int64, meanwhile func()) *archive.Rewriter {
	w := Must(s.Snapshot().Rewriter(start, archive.Rewrite{
		ID:     "erasure",
		Policy: mask.NewPolicy(s.dataset, s.store.TokenKey(), nil),
		Listed: []archive.Listed{{Person: ann, Token: "ann"}},
		Ended:  secondDay,
	}))
	w.Detach()
	meanwhile()
	Check(s.t, w.Copy())
	return w
}

func (s *shop) install(w *archive.Rewriter) {
	b := s.store.NewBatch()
	w.Install(b)
	Check(s.t, s.store.Commit(b))
	Check(s.t, s.Sweep())
}

func (s *shop) eraseAnn(start int64) archive.Change {
	w := s.copyWithoutAnn(start, func() {})
	s.install(w)
	return w.Change
}

func (s *shop) restart() { s.Archive = Must(archive.Open(s.store, s.dataset, nil)) }

func TestEventsThatComeDuringARewriteFollowItsOwnEvenIfItIsCutShort(t *testing.T) {
	s := newShop(t)
	cat, dan, eve := window.Person{Hi: 3}, window.Person{Hi: 4}, window.Person{Hi: 5}
	s.add(secondDay, ann, bob)
	s.copyWithoutAnn(secondDay, func() { s.add(secondDay, cat) })
	s.restart()
	Equal(t, "after a crash", s.people(secondDay), []window.Person{ann, bob, cat})

	s.install(s.copyWithoutAnn(secondDay, func() { s.add(secondDay, dan) }))
	s.add(secondDay, eve)
	s.restart()
	Equal(t, "in the end", s.people(secondDay), []window.Person{bob, cat, dan, eve})
	Empty(t, "the unreadable periods", s.Unreadable())
	Equal(t, "the keys, of the copy and of what came after", len(s.store.Ring().Secrets(archive.KeyPrefix)), 2)

	var blocks uint64
	Check(t, s.store.Scan(store.Prefix("archive/"), func(string, []byte) error {
		blocks++
		return nil
	}))
	Equal(t, "the stored blocks", blocks, s.Snapshot().Blocks(secondDay))
}

func TestAnErasureDeletesInAnOpenPeriodAndAnonymisesInAnEndedOne(t *testing.T) {
	s := newShop(t)
	s.add(firstDay, ann, bob, ann)
	s.add(secondDay, ann, bob)

	Equal(t, "the open period's change", s.eraseAnn(secondDay), archive.Change{Deleted: 1})
	Equal(t, "its people", s.people(secondDay), []window.Person{bob})

	Equal(t, "the ended period's change", s.eraseAnn(firstDay), archive.Change{Anonymised: 2})
	people := s.people(firstDay)
	stranger := people[len(people)-1]
	if stranger == ann {
		t.Error("the erased person kept their token")
	}
	Equal(t, "its people, of whom the erased one is still one person", people, []window.Person{bob, stranger, stranger})
}

func TestABarredPersonIsKeptOutOfEarlierPeriodsOnly(t *testing.T) {
	s := newShop(t)
	b := s.store.NewBatch()
	s.Bar(b, "erasure", []archive.Listed{{Person: ann}}, secondDay)
	Check(t, s.store.Commit(b))

	s.restart()
	s.add(secondDay-1, ann, bob)
	s.add(secondDay, ann, bob)
	Equal(t, "before the bar's time", s.people(firstDay), []window.Person{bob})
	Equal(t, "from then on", s.people(secondDay), []window.Person{ann, bob})
}
