package engine

import (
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
