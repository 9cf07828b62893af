package engine

import (
	"fmt"
	"math"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/store/archive"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
)

// Retention deletes and anonymises a dataset's events: those that have come of
// age, and those of people who are erased.
type Retention struct{ d *Dataset }

// Erase erases people, by their ids. When it returns, their events in open
// periods are deleted and those in ended ones anonymised.
func (r Retention) Erase(ids []config.Label, by string, dryRun bool) (report.Receipt, error) {
	d := r.d
	if d.isClustered() && !dryRun { // see [Shards.Erase]
		return report.Receipt{}, config.Errorf("", "workers hold the allowances of %s; start noisefloor serve and the workers, and erase again", d.Name)
	}
	if err := d.checkReachable(); err != nil && !dryRun {
		return report.Receipt{}, err
	}
	listed, err := d.listPeople(ids)
	if err != nil {
		return report.Receipt{}, err
	}
	p := &purge{dataset: d, By: by, Aged: math.MinInt64, Expired: math.MinInt64, listed: listed}
	return p.run(dryRun)
}

// checkReachable refuses an erasure while the configuration cannot run some metric. If that is
// this dataset's, its state would keep the erased people. If it is another's, no scope's key can
// be destroyed, since nothing says which keys it needs. So the old log would stay readable.
func (d *Dataset) checkReachable() error {
	defer d.engine.lockAll()()
	for _, v := range d.engine.catalog.All() {
		if v.Unfit != nil {
			return config.Errorf("", "nobody can be erased while the store has open windows of %s, which this configuration cannot run: %v; "+
				"use the service's configuration as it was, or start noisefloor serve, which discards those windows, and erase again", v.Name(), v.Unfit)
		}
	}
	return nil
}

// listPeople returns the tokens of some ids.
func (d *Dataset) listPeople(ids []config.Label) (listed []archive.Listed, _ error) {
	for i, text := range ids {
		value := decode.Value{Kind: decode.Text, Text: []byte(text)}
		id := d.Policy().PersonID(value)
		if id == nil {
			return nil, config.Errorf(fmt.Sprintf("persons[%d]", i), "this is empty, or a placeholder that stands for no person; give a person's id")
		}
		listed = append(listed, archive.Listed{Person: d.tokeniser.Person(id), Token: string(d.Policy().Token(value))})
	}
	return listed, nil
}

// Apply deletes and anonymises what has come of age.
func (r Retention) Apply(by string, dryRun bool) (report.Receipt, error) {
	d := r.d
	if err := d.needArchive("dataset"); err != nil {
		return report.Receipt{}, err
	}
	p := &purge{dataset: d, By: by, Aged: d.agedBefore(), Expired: d.keptFrom()}
	if by == audit.System && p.Aged <= d.archive.Marks().Aged { // only expiry is due, and history may still be coming in
		p.Aged = math.MinInt64
	}
	return p.run(dryRun)
}

// Due reports whether another period has come of age since [Retention.Apply]
// last ran. A clock that has jumped makes nothing due.
func (r Retention) Due() bool {
	d := r.d
	if d.settings.Archive == nil || d.engine.Held() {
		return false
	}
	marks := d.archive.Marks()
	return d.agedBefore() > marks.Aged || d.keptFrom() > marks.Expired
}

// resume finishes a purge that a crash cut short.
func (r Retention) resume() error {
	p := &purge{dataset: r.d}
	found, err := r.d.engine.Store.Read(p.key(), p)
	if err != nil || !found {
		return err
	}
	p.listed, err = r.d.archive.List(p.ID)
	if err != nil {
		return err
	}
	// It settles the state even if it had done so, since the listed people may have sent events after that.
	return p.finish(p.settleState, p.rewriteArchive)
}
