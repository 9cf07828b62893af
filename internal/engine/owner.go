package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/noisefloor-dp/noisefloor/budget"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
)

// Errors about who asks.
var (
	ErrNotOwner  = errors.New("the metric belongs to someone else; choose another name, or ask an admin")
	ErrBarred    = errors.New("an admin has suspended the metric; ask an admin to resume or delete it")
	ErrOverShare = errors.New("over the analyst's limit")
)

// Owner is who registers or changes a metric.
type Owner struct {
	Name          string  `json:"name,omitempty"`
	Configuration bool    `json:"configuration,omitempty"` // the file, which has no name
	Analyst       bool    `json:"analyst,omitempty"`       // may change only their own metrics
	Share         float64 `json:"share,omitempty"`         // of each budget; 0 is whatever is free
}

func (o Owner) String() string {
	if o.Configuration {
		return "configuration"
	}
	return o.Name
}

// succeededBy keeps an analyst's metric theirs when an admin changes it.
func (o Owner) succeededBy(by Owner) Owner {
	if o.Analyst && !by.Analyst {
		return o
	}
	return by
}

// mayChange checks a change to a metric; m is its new definition, if it gets one.
func (e *Engine) mayChange(current []*version, m *metric.Metric, by Owner) error {
	for _, v := range current {
		switch {
		case m != nil && v.Definition.Dataset != m.Dataset.Name:
			return errNameTaken()
		case by.Analyst && (!v.Owner.Analyst || v.Owner.Name != by.Name):
			return ErrNotOwner
		case by.Analyst && v.Barred:
			return ErrBarred
		}
	}
	if m != nil && len(current) == 0 {
		if slices.ContainsFunc(e.versions[m.Name()], isFilling) {
			return config.Errorf("name", "a metric with this name is filling its history; wait for it, or choose another name")
		}
		if err := e.checkNameIsFree(m, by); err != nil {
			return err
		}
	}
	if !by.Analyst || m == nil {
		return nil
	}
	// The number of its version would tell of the other dataset's.
	if slices.ContainsFunc(e.versions[m.Name()], func(v *version) bool { return v.Definition.Dataset != m.Dataset.Name }) {
		return errNameTaken()
	}
	if err := e.checkMaxCells(m, by); err != nil {
		return err
	}
	isTheirs := func(v *version) bool {
		return v.Owner.Name == by.Name && v.Definition.Dataset == m.Dataset.Name && (!v.ended() || v.filling)
	}
	owned := 0
	for name, versions := range e.versions {
		if name != m.Name() && slices.ContainsFunc(versions, isTheirs) {
			owned++
		}
	}
	if most := e.Config().Limits.MetricsPerAnalyst; owned >= most {
		return fmt.Errorf("%w of %d metrics; delete one first", ErrOverShare, most)
	}
	return nil
}

func isFilling(v *version) bool { return v.filling }

func (e *Engine) checkMaxCells(m *metric.Metric, by Owner) error {
	if most := e.Config().Limits.MaxCells; by.Analyst && m.MaxCells > most {
		return config.Errorf("max_cells", "the operator allows at most %d", most)
	}
	return nil
}

// heldBy adds up what an owner's versions have spent, deleted ones too, and what
// they have reserved, leaving out the reservations of those being replaced.
func (e *Engine) heldBy(owner string, holdings []budget.Holding, replaced []*version) (total budget.Cost) {
	owners := e.owners()
	for _, h := range holdings {
		if ownerOf(h.Holder, owners).Name != owner {
			continue
		}
		if total = total.Plus(h.Spent); !slices.ContainsFunc(replaced, func(v *version) bool { return v.holder() == h.Holder }) {
			total = total.Plus(h.Reserved)
		}
	}
	return total
}

// owners returns the owner of each of the ledger's holders.
func (e *Engine) owners() map[string]Owner {
	owners := map[string]Owner{}
	for _, versions := range e.versions {
		for _, v := range versions {
			owners[v.holder()] = v.Owner
		}
	}
	return owners
}

// ownerOf returns the owner of one of the ledger's holders.
func ownerOf(holder string, owners map[string]Owner) Owner {
	if name, ok := strings.CutPrefix(holder, queryHolder); ok {
		return Owner{Name: name}
	}
	return owners[holder]
}

// checkShare holds a new version's owner to their share, over the lifetime and in
// each period where they can hold more than in the one before.
func (e *Engine) checkShare(d *dataset, next *version, replaced []*version) error {
	if next.Owner.Share == 0 {
		return nil
	}
	err := e.checkLifetimeShare(d, next)
	if periods, periodic := d.Periods(); periodic {
		first := periods.At(next.From)
		starts := []int64{first.Start, first.End}
		for _, r := range d.ledger.Account().Reservations {
			starts = append(starts, max(r.From, first.Start))
		}
		for _, start := range starts {
			held := e.heldBy(next.Owner.Name, d.ledger.Holdings(start), replaced)
			err = cmp.Or(err, overShare(next.Owner, "each period's", held, next.PeriodCost, d.ledger.Limit().Period))
		}
	}
	return err
}

// checkUnreserved checks an analyst's charge that goes past its reservation, as
// when a metric pays again after it was suspended.
func (e *Engine) checkUnreserved(d *dataset, v *version, charge budget.Charge) error {
	for _, start := range charge.Periods {
		spent := d.ledger.Period(start)[v.holder()]
		over := spent.Plus(charge.Period).Minus(spent.Max(v.PeriodCost))
		if !v.Owner.Analyst || over == (budget.Cost{}) {
			continue
		}
		if err := d.ledger.Check(charge); err != nil {
			return err
		}
		if v.Owner.Share > 0 {
			held := e.heldBy(v.Owner.Name, d.ledger.Holdings(start), nil)
			if err := overShare(v.Owner, "each period's", held, over, d.ledger.Limit().Period); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *Engine) checkLifetimeShare(d *dataset, v *version) error {
	if v.Owner.Share == 0 {
		return nil
	}
	held := e.heldBy(v.Owner.Name, d.ledger.LifetimeHoldings(), nil)
	return overShare(v.Owner, "the lifetime", held, v.job.metric.Price.Inside, d.ledger.Limit().Lifetime)
}

// checkOwnPart checks a live version's charge against what its owner may spend.
func (e *Engine) checkOwnPart(d *dataset, v *version, charge budget.Charge) error {
	return cmp.Or(e.checkLifetimeShare(d, v), e.checkUnreserved(d, v, charge))
}

// whyStopped returns why a version's owner cannot pay for its next window, or nil.
func (e *Engine) whyStopped(v *version) error {
	m := v.job.metric
	scope := m.Scopes.At(max(v.Closed, v.From))
	if !v.Owner.Analyst || v.PaidUntil == scope.End {
		return nil
	}
	d := e.datasets[m.Dataset.Name]
	return d.explain(e.checkOwnPart(d, v, m.Charge(v.holder(), scope, v.From)))
}

// checkCharges holds an owner to their share in each period that some charges reach.
func (e *Engine) checkCharges(d *dataset, by Owner, charges []budget.Charge) error {
	if by.Share == 0 {
		return nil
	}
	lifetime, periods := sumCharges(charges)
	err := overShare(by, "the lifetime", e.heldBy(by.Name, d.ledger.LifetimeHoldings(), nil), lifetime, d.ledger.Limit().Lifetime)
	for start, need := range periods {
		err = cmp.Or(err, overShare(by, "each period's", e.heldBy(by.Name, d.ledger.Holdings(start), nil), need, d.ledger.Limit().Period))
	}
	return err
}

// sumCharges returns what some charges add to the lifetime, and to each period by its start.
func sumCharges(charges []budget.Charge) (lifetime budget.Cost, periods map[int64]budget.Cost) {
	periods = map[int64]budget.Cost{}
	for _, c := range charges {
		lifetime = lifetime.Plus(c.Lifetime)
		for _, start := range c.Periods {
			periods[start] = periods[start].Plus(c.Period)
		}
	}
	return lifetime, periods
}

func overShare(o Owner, which string, held, need, limit budget.Cost) error {
	allowed := limit.Part(o.Share)
	if held.Plus(need).Within(allowed) {
		return nil
	}
	return fmt.Errorf("%w: %s may use %v of %s budget and has %v left, but this needs %v; ask for less, or for a larger share",
		ErrOverShare, o.Name, allowed, which, allowed.Minus(held), need)
}
