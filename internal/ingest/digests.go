package ingest

import (
	"github.com/noisefloor-dp/noisefloor/internal/ingest/mask"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/mask/sip"
	"github.com/noisefloor-dp/noisefloor/window"
)

// digester makes a worker's tokens and digests. Between begin and finish it puts
// them off, since several at once cost less. Until finish, a batch has zeros for those.
type digester struct {
	mask.Tokeniser
	people, groups *sip.Queue // nil until they are needed, or if the tokeniser has none

	queuesPeople, queuesGroups bool
	firstEvent                 int     // the first of the batch's events whose person is queued; so are all after it
	queuedGroups               []int32 // their places in the batch
}

// fewestQueued is how many records repay the memory of the queues, and the lanes that are left empty at the end.
const fewestQueued = 64

// begin starts on some records. People are queued only if each will be just one
// event of the batch, and nothing reads its token before finish.
func (d *digester) begin(b *Batch, records int, peopleMayWait bool) {
	isMany := records >= fewestQueued
	if isMany && d.groups == nil {
		d.people, d.groups = mask.Queues(d.Tokeniser)
	}
	d.queuesGroups = isMany && d.groups != nil
	d.queuesPeople = d.queuesGroups && peopleMayWait
	d.firstEvent = len(b.Events)
}

// person returns the token for the batch's next event, or zero if that is put off.
func (d *digester) person(id []byte) window.Person {
	if !d.queuesPeople {
		return d.Person(id)
	}
	d.people.Add(id)
	return window.Person{}
}

// addGroup is [Batch.addGroup], and works out the digest.
func (d *digester) addGroup(b *Batch, keys []byte) {
	key := keys[len(b.keys):]
	if !d.queuesGroups || len(key) > longKey { // a long key is looked up by its digest
		b.addGroup(d.Group(key), keys)
		return
	}
	d.groups.Add(key)
	d.queuedGroups = append(d.queuedGroups, int32(len(b.groups)))
	b.groups = append(b.groups, group{start: len(b.keys), end: len(keys)})
	b.keys = keys
}

// finish fills in all that was put off.
func (d *digester) finish(b *Batch) {
	if d.queuesPeople {
		sums := d.people.Sums()
		events := b.Events[d.firstEvent:]
		for i := range events {
			events[i].Person = window.Person{Hi: sums[i][0], Lo: sums[i][1]}
		}
	}
	if d.queuesGroups {
		for i, sum := range d.groups.Sums() {
			b.groups[d.queuedGroups[i]].digest = sum[0]
		}
	}
	d.queuedGroups = d.queuedGroups[:0]
	d.queuesPeople = false
	d.queuesGroups = false
}
