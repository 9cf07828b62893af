package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/engine/catalog"
	"github.com/noisefloor-dp/noisefloor/internal/engine/sharded"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/internal/store/keyring"
	"github.com/noisefloor-dp/noisefloor/window"
)

// sharedKeys starts the purpose of each key that a releaser shares with its workers.
const sharedKeys = "shards-"

// keysAhead is how long workers can go on without their releaser.
const keysAhead = 24 * time.Hour

func (d *Dataset) sharedKeyPrefix() string { return sharedKeys + d.Name + "+" }

// placeAll places each dataset, and destroys the shared keys of any that is not in
// the cluster that it was in.
func (e *Engine) placeAll(b *store.Batch) {
	var kept []string
	for _, d := range e.datasets {
		was := d.placement
		d.place(b)
		if was != "" && d.placement == was {
			kept = append(kept, d.sharedKeyPrefix())
		}
	}
	b.Fail(e.Store.Ring().Destroy(func(purpose string) bool {
		isKept := slices.ContainsFunc(kept, func(prefix string) bool { return strings.HasPrefix(purpose, prefix) })
		return strings.HasPrefix(purpose, sharedKeys) && !isKept
	}))
}

// place notes where the dataset's allowances are kept. They cannot be moved, so
// after a change its open scopes start again, and pay again.
func (d *Dataset) place(b *store.Batch) {
	placement := ""
	if d.isClustered() {
		c := d.engine.Config().Cluster
		placement = fmt.Sprintf("%s/%d", c.Name, c.Shards)
	}
	if placement == d.placement {
		b.Fail(d.Shards.resumeErasure())
		return
	}
	d.Shards.deleteErasure(b) // the allowances that it was for are discarded whole
	for _, l := range d.live {
		d.engine.Log.Warn("a metric's open windows are discarded", "metric", l.Name(), "why", "its dataset has joined, left or changed its cluster")
		l.MissedUntil(d.now())
		d.engine.apply(b, l.Version, catalog.Change{Event: catalog.Interrupt})
	}
	d.placement = placement
	b.Put(placementKey+d.Name, placement)

	// The position was in another topic.
	d.position = nil
	d.positionMoved = false
	b.Delete(positionKey + d.Name)
}

// ScopeKeys is the keys that a releaser shares with its workers.
type ScopeKeys struct {
	Hours map[int64]keyring.Secret // by [KeyHour]
	// Each scope of these routes that starts before Until is closed, or has its key.
	Routes []string
	Until  int64

	// Erasure is the id of the one under way, if any, and People is whom it is for.
	Erasure string
	People  sharded.People
}

// Keys makes the keys that the workers will need, and destroys those that no live
// metric needs, which erases what Kafka still holds of them.
func (s Shards) Keys() (ScopeKeys, error) {
	d := s.d
	d.committing.Lock() // so that a scope has ended on disk before its key goes
	defer d.committing.Unlock()
	if err := context.Cause(d.engine.failed); err != nil {
		return ScopeKeys{}, err
	}
	ring := d.engine.Store.Ring()
	keys, needed := s.neededKeys()
	for hour := range needed {
		if _, err := ring.Key(fmt.Sprint(d.sharedKeyPrefix(), hour)); err != nil {
			return keys, err
		}
	}
	ended := map[string]bool{}
	for name, secret := range ring.Secrets(d.sharedKeyPrefix()) {
		hour, err := strconv.ParseInt(name, 10, 64)
		switch {
		case err == nil && needed[hour]:
			keys.Hours[hour] = secret
		case name != erasureKeyName(keys.Erasure):
			ended[d.sharedKeyPrefix()+name] = true
		}
	}
	return keys, ring.Destroy(func(purpose string) bool { return ended[purpose] })
}

func (s Shards) neededKeys() (keys ScopeKeys, hours map[int64]bool) {
	d := s.d
	d.mu.Lock()
	defer d.mu.Unlock()
	now := d.now()
	if len(d.live) > 0 && d.clock.isLongGap(now) {
		now = d.clock.alive // the clock may have jumped by years
	}
	keys = ScopeKeys{Hours: map[int64]keyring.Secret{}, Until: now + int64((keysAhead + d.settings.MaxFuture.Duration).Seconds())}
	if e := d.erasing; e != nil {
		keys.Erasure = e.ID
		keys.People = e.people
	}
	hours = map[int64]bool{}
	for _, l := range d.live {
		keys.Routes = slices.AppendSeq(keys.Routes, maps.Keys(l.Routes()))
		// Also where it is suspended or about to end, since workers would not notice new keys if it went on.
		for t := max(l.Closed, min(l.From, now)); t < keys.Until; {
			hour := KeyHour(l.Metric().Scopes.At(t))
			hours[hour] = true
			t = (hour + 1) * 3600
		}
		if m := l.Metric(); m.LooksBack() {
			addKeptHours(hours, m, window.Span{Start: m.ReadsFrom(max(l.Closed, min(l.From, now))), End: keys.Until})
		}
	}
	return keys, hours
}

// addKeptHours adds the hours of the keys of the tables that keep some time's events.
func addKeptHours(hours map[int64]bool, m *metric.Metric, span window.Span) {
	if m.Scopes.Count(span)/int64(max(m.Slides, 1)) > (span.End-span.Start)/3600 { // there are more tables than hours
		last := KeyHour(m.KeptAt(span.End - 1).Life)
		for hour := KeyHour(m.KeptAt(span.Start).Life); hour <= last; hour++ {
			hours[hour] = true
		}
		return
	}
	for t := span.Start; t < span.End; {
		kept := m.KeptAt(t)
		hours[KeyHour(kept.Life)] = true
		t = kept.Takes.End
	}
}
