package engine

import (
	"cmp"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/store"
)

// Trip opens a dataset's breaker and destroys its open scopes, paid for or not.
// Until it is reset, events are dropped and windows are marked exhausted.
func (e *Engine) Trip(name, by string) error {
	return e.changeDataset(name, by, func(b *store.Batch, d *dataset) error {
		d.ledger.Trip()
		for _, v := range d.live {
			v.destroy(b)
			v.saveProgress(b)
		}
		return nil
	})
}

// Reset closes a dataset's breaker. It gives no budget back.
func (e *Engine) Reset(name, by string) error {
	return e.changeDataset(name, by, func(b *store.Batch, d *dataset) error {
		for _, v := range d.live {
			if d.ledger.Tripped() {
				v.WholeFrom = max(v.WholeFrom, e.Now().Unix()+1)
				v.saveProgress(b)
			}
		}
		d.ledger.Reset()
		return nil
	})
}

// Raise is a new budget. What is left out stays as it is.
type Raise struct {
	Epsilon         *float64 `json:"epsilon,omitempty"`
	Delta           *float64 `json:"delta,omitempty"`
	LifetimeEpsilon *float64 `json:"lifetime_epsilon,omitempty"`
}

// Raise lifts a dataset's budget, until the budget in the file is next changed.
func (e *Engine) Raise(name, by string, to Raise) error {
	return e.changeDataset(name, by, func(_ *store.Batch, d *dataset) error {
		now := d.budgetNow()
		now.Epsilon, now.Delta = *cmp.Or(to.Epsilon, &now.Epsilon), *cmp.Or(to.Delta, &now.Delta)
		now.LifetimeEpsilon = cmp.Or(to.LifetimeEpsilon, now.LifetimeEpsilon)
		limit, err := now.Limit()
		if err != nil {
			return err
		}
		if old := d.ledger.Limit(); !old.Period.Within(limit.Period) || !old.Lifetime.Within(limit.Lifetime) {
			return config.Errorf("", "this can only raise the budget; lower it in the configuration file")
		}
		d.ledger.SetLimit(limit)
		return nil
	})
}

// budgetNow is the budget that the ledger enforces, as the file would write it.
func (d *dataset) budgetNow() config.Budget {
	b, limit := d.Budget, d.ledger.Limit()
	if limit == d.configured {
		return b
	}
	each := cmp.Or(limit.Period, limit.Lifetime)
	if b.Epsilon, b.Delta = each.Epsilon.Float(), each.Delta.Float(); b.LifetimeEpsilon != nil {
		b.LifetimeEpsilon = new(limit.Lifetime.Epsilon.Float())
	}
	return b
}

// Dataset returns a dataset's settings with its budget as it now stands, which
// is what a new metric takes its delta from.
func (e *Engine) Dataset(name string) (*config.Dataset, error) {
	d, err := e.dataset(name)
	if err != nil {
		return nil, err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	settings := *d.policy.Load().Dataset
	settings.Budget = d.budgetNow()
	return &settings, nil
}

func (e *Engine) changeDataset(name, by string, change func(*store.Batch, *dataset) error) error {
	d, err := e.dataset(name)
	if err != nil {
		return err
	}
	return e.commit(func(b *store.Batch) error {
		if err := change(b, d); err != nil {
			return err
		}
		d.save(b)
		e.auditChanges(b, d, by)
		return nil
	})
}
