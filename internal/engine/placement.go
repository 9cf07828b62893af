package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/internal/store/keyring"
)

const sharedKeys = "shards-"

// keysAhead is how long workers can go on without their releaser.
const keysAhead = 24 * time.Hour

func (e *Engine) clustered(d *dataset) bool { return e.Config().Clustered(d.Dataset) }

// placeAll also destroys the keys of each dataset that is not in the cluster that it was in.
func (e *Engine) placeAll(b *store.Batch) {
	var kept []string
	for _, d := range e.datasets {
		was := d.placement
		if e.place(b, d); d.placement == was && was != "" {
			kept = append(kept, d.sharedKeyPrefix())
		}
	}
	b.Fail(e.store.Ring().Destroy(func(purpose string) bool {
		return strings.HasPrefix(purpose, sharedKeys) && !slices.ContainsFunc(kept, func(prefix string) bool { return strings.HasPrefix(purpose, prefix) })
	}))
}

// place notes where a dataset's allowances are kept. They cannot be moved, so
// after a change its open scopes start again, and pay again.
func (e *Engine) place(b *store.Batch, d *dataset) {
	placement := ""
	if c := e.Config().Cluster; e.clustered(d) {
		placement = fmt.Sprintf("%s/%d", c.Name, c.Shards)
	}
	if placement == d.placement {
		return
	}
	for _, v := range d.live {
		e.Log.Warn("a metric's open windows are discarded", "metric", v.name(), "why", "its dataset has joined, left or changed its cluster")
		v.destroy(b)
		v.WholeFrom = max(v.WholeFrom, e.Now().Unix()+1)
		v.saveProgress(b)
	}
	d.placement, d.position, d.positionMoved = placement, nil, false
	b.Delete(positionKey + d.Name)
	b.Put(placementKey+d.Name, placement)
}

func (d *dataset) sharedKeyPrefix() string { return sharedKeys + d.Name + "+" }

// ScopeKeys is the keys that a releaser shares with its workers.
type ScopeKeys struct {
	Hours map[int64]keyring.Secret // by [KeyHour]
	// Each scope of these routes that starts before Until is closed, or has its key.
	Routes []string
	Until  int64
}

// ScopeKeys makes the keys that a dataset's workers will need, and destroys
// those that no live version needs, which erases what Kafka still holds of them.
func (e *Engine) ScopeKeys(dataset string) (ScopeKeys, error) {
	e.committing.Lock() // so that a scope has ended on disk before its key goes
	defer e.committing.Unlock()
	if err := context.Cause(e.failed); err != nil {
		return ScopeKeys{}, err
	}
	d, ring := e.datasets[dataset], e.store.Ring()
	keys, needed := e.neededKeys(d)
	for hour := range needed {
		if _, err := ring.Key(fmt.Sprint(d.sharedKeyPrefix(), hour)); err != nil {
			return keys, err
		}
	}
	ended := map[string]bool{}
	for name, secret := range ring.Secrets(d.sharedKeyPrefix()) {
		if hour, _ := strconv.ParseInt(name, 10, 64); needed[hour] {
			keys.Hours[hour] = secret
		} else {
			ended[d.sharedKeyPrefix()+name] = true
		}
	}
	return keys, ring.Destroy(func(purpose string) bool { return ended[purpose] })
}

func (e *Engine) neededKeys(d *dataset) (keys ScopeKeys, hours map[int64]bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	now := e.Now().Unix()
	if len(d.live) > 0 && now-d.alive > int64(d.MaxCatchup.Seconds()) {
		now = d.alive // the clock may have jumped by years
	}
	keys = ScopeKeys{Hours: map[int64]keyring.Secret{}, Until: now + int64((keysAhead + d.MaxFuture.Duration).Seconds())}
	hours = map[int64]bool{}
	for _, v := range d.live {
		keys.Routes = slices.AppendSeq(keys.Routes, maps.Keys(v.routes()))
		// Also where it is suspended or about to end, since workers would not notice new keys if it went on.
		for t := max(v.Closed, min(v.From, now)); t < keys.Until; {
			hour := KeyHour(v.job.metric.Scopes.At(t))
			hours[hour], t = true, (hour+1)*3600
		}
	}
	return keys, hours
}
