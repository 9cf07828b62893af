package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine/catalog"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
)

// theFile owns the metrics that the configuration file lists.
var theFile = catalog.Owner{Configuration: true}

// Start brings the registered metrics into line with the configuration file's.
// It registers all of them or, if the budget refuses one, returns that error,
// after which the engine must not be used. One with history to fill from a Kafka
// topic is only checked: register it once that has been read.
func (e *Engine) Start(configured []*metric.Metric) error {
	return e.start(e.datasets, true, configured)
}

// StartOnly is [Engine.Start] for one dataset, whose files are loaded while no service
// runs. The other datasets are left as they are, even those that are not configured.
func (e *Engine) StartOnly(d *Dataset, configured []*metric.Metric) error {
	own := slices.DeleteFunc(slices.Clone(configured), func(m *metric.Metric) bool { return m.Dataset.Name != d.Name })
	return e.start([]*Dataset{d}, false, own)
}

func (e *Engine) start(datasets []*Dataset, isWhole bool, configured []*metric.Metric) error {
	s := &start{Engine: e, datasets: datasets, isWhole: isWhole, suspensions: map[string]catalog.Suspension{}, cutShort: map[string]bool{}}
	for _, m := range configured {
		s.proposals = append(s.proposals, e.propose(m, theFile))
	}
	err := e.commitAll(s.change)
	if err == nil && isWhole {
		err = e.resumePurges() // an erasure may have waited until keys could be destroyed
	}
	for i := 0; err == nil && i < len(s.withHistory); i++ {
		err = s.backfill(s.withHistory[i])
	}
	if err != nil {
		e.fail(err)
	}
	return err
}

// start is the work of [Engine.Start].
type start struct {
	*Engine
	datasets  []*Dataset         // those that start
	isWhole   bool               // the whole store does
	proposals []catalog.Proposal // the file's metrics

	suspensions map[string]catalog.Suspension // as they were stored, by name
	cutShort    map[string]bool               // the names with a version that is no longer allowed
	renewals    []*catalog.Version            // from the API, and in need of a new version to go on
	withHistory []catalog.Proposal            // left until after the commit
}

func (s *start) change(b *store.Batch) error {
	for _, d := range s.datasets {
		d.followClosing(b) // first, since it asks whether there was an archive before
		d.startArchive(b)
	}
	if s.isWhole {
		s.placeAll(b)
		s.retire(b)
		s.keys.keepAll(false) // every scope that is left has been loaded
		s.followPolicy(b)
	} else {
		s.retire(b)
		s.datasets[0].followPolicy(b)
	}
	moving := s.makeWay(b)
	for d := range moving {
		if err := d.account.CheckMove(); err != nil {
			return err
		}
	}
	if err := s.registerTheFile(b); err != nil {
		return err
	}
	for _, v := range s.renewals {
		if err := s.renew(b, v); err != nil {
			return err
		}
	}
	for name, was := range s.suspensions { // retire may have ended the version that was suspended
		for _, v := range s.catalog.Current(name) {
			s.keepSuspended(b, v, was)
		}
	}
	for _, d := range s.datasets {
		d.account.Touch()
		d.auditPolicy(b)
		d.account.Checkpoint(b, audit.Configuration)
	}
	return nil
}

func (s *start) inFile(name string) bool {
	return slices.ContainsFunc(s.proposals, func(p catalog.Proposal) bool { return p.Metric.Name() == name })
}

// retire ends the versions that the configuration has dropped or no longer allows.
func (s *start) retire(b *store.Batch) {
	for _, name := range s.catalog.Names() {
		current := s.catalog.Current(name)
		if len(current) == 0 || !s.isWhole && current[0].Dataset() != s.datasets[0].Name {
			continue
		}
		s.suspensions[name] = catalog.SuspensionOf(current)
		newest := current[len(current)-1]
		dropped := newest.Owner.Configuration && !s.inFile(name)
		d := s.Dataset(newest.Dataset())
		if d != nil && !dropped && !s.inFile(name) && (newest.Unfit != nil || newest.Terms.K != *d.settings.K || d.mustMove(newest)) {
			s.renewals = append(s.renewals, newest)
		}
		if d == nil { // all its metrics end
			b.DeleteRange(store.Prefix(logPrefix(newest.Dataset())))
		}
		for _, v := range current {
			if v.Unfit != nil {
				s.Log.Warn("a metric's open windows are discarded", "metric", name, "why", v.Unfit)
				s.cutShort[name] = true
			}
			if v.Unfit != nil || dropped {
				s.endByConfiguration(b, v)
			}
		}
	}
	// One that ended while its dataset was not configured could not free its
	// reservation, and nor could a backfill that a crash cut short.
	for _, v := range s.catalog.All() {
		if d := s.Dataset(v.Dataset()); d != nil && v.Ended() {
			d.account.Shrink(b, v)
		}
	}
}

func (e *Engine) endByConfiguration(b *store.Batch, v *catalog.Version) {
	e.Audit.Add(b, v.AuditRecord("metric.end", audit.Configuration))
	e.end(b, v)
}

// mustMove reports whether a version that could go on was priced in epsilon, in a dataset that is now under zCDP.
func (d *Dataset) mustMove(v *catalog.Version) bool {
	return v.Runs() && v.Terms.Rho == 0 && d.account.Limit().ZCDP
}

// makeWay frees the future reservations of all the versions that are about to be
// replaced. A new budget changes every share at once, and none of the new versions
// might fit beside all the other old ones. It returns the datasets that are moving to zCDP.
func (s *start) makeWay(b *store.Batch) (moving map[*Dataset]bool) {
	proposals := slices.Clone(s.proposals)
	for _, v := range s.renewals {
		if m, mistake := s.recompile(v); mistake == nil { // renew deals with a mistake
			proposals = append(proposals, s.propose(m, v.Owner))
		}
	}
	moving = map[*Dataset]bool{}
	for _, p := range proposals {
		d := s.Dataset(p.Metric.Dataset.Name)
		if s.catalog.Unchanged(p.Metric) != nil || d.mayRegister(p) != nil {
			continue
		}
		succession := d.succeed(p)
		d.account.MakeWay(b, succession)
		if succession.Running != nil && d.mustMove(succession.Running) {
			moving[d] = true
		}
	}
	return moving
}

func (s *start) registerTheFile(b *store.Batch) error {
	// A changed metric goes first, so that a new one cannot take its room.
	var registered, fresh []catalog.Proposal
	for _, p := range s.proposals {
		if len(s.catalog.Current(p.Metric.Name())) > 0 {
			registered = append(registered, p)
		} else {
			fresh = append(fresh, p)
		}
	}
	for _, p := range slices.Concat(registered, fresh) {
		name := p.Metric.Name()
		if s.catalog.WantsBackfill(p.Metric) && !s.suspensions[name].Suspended {
			s.withHistory = append(s.withHistory, p)
			continue
		}
		if err := s.replace(b, p, s.cutShort[name]); err != nil {
			s.Dataset(p.Metric.Dataset.Name).account.AuditRefusal(p.Metric, "metric.register", audit.Configuration)
			return fmt.Errorf("metric %s: %w", name, err)
		}
	}
	return nil
}

// replace registers a metric. One that a stricter policy has cut short pays
// again, and if this period cannot afford that, it may wait for the next: an
// operator must be able to tighten the policy at any time.
func (s *start) replace(b *store.Batch, p catalog.Proposal, mayWait bool) error {
	d := s.Dataset(p.Metric.Dataset.Name)
	_, err := d.register(b, p)
	periods, periodic := d.settings.Periods()
	if err != nil && mayWait && periodic {
		p.NotBefore = periods.At(d.reached()).End
		_, err = d.register(b, p)
	}
	return err
}

// recompile compiles a metric that came through the API as that would: for its share
// of the budget as it stands, which an admin may have changed from the file's.
func (s *start) recompile(v *catalog.Version) (*metric.Metric, *config.Error) {
	return metric.Compile(v.Definition, s.Dataset(v.Dataset()).presentSettings())
}

// renew registers a metric again under its dataset's new settings, or ends it. A move
// to zCDP that can still be undone is refused rather than end a metric. One that
// cannot must go on, since only a running service can change or delete the metric.
func (s *start) renew(b *store.Batch, old *catalog.Version) error {
	var err error
	if m, mistake := s.recompile(old); mistake != nil {
		err = mistake
	} else {
		err = s.replace(b, s.propose(m, old.Owner), true)
	}
	if err == nil {
		return nil
	}
	if d := s.Dataset(old.Dataset()); d.mustMove(old) && d.account.CanGoBack() {
		return fmt.Errorf("metric %s, of %s, cannot move to zcdp: %w; or put back accounting: basic, and change or delete it first", old.Name(), old.Owner, err)
	}
	s.Log.Error("a metric has ended, because the configuration no longer allows it", "metric", old.Name(), "why", err)
	for _, v := range s.catalog.Current(old.Name()) {
		s.endByConfiguration(b, v)
	}
	return nil
}

func (s *start) backfill(p catalog.Proposal) (err error) {
	if p.Metric.Dataset.Kafka != nil {
		_, err = s.Dataset(p.Metric.Dataset.Name).checkRegister(p)
	} else {
		_, err = s.Metrics.Register(context.Background(), p.Metric, theFile)
	}
	if err != nil {
		return fmt.Errorf("metric %s: %w", p.Metric.Name(), err)
	}
	return nil
}
