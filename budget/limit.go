package budget

import (
	"cmp"
	"fmt"
	"math"
)

// Limit is a dataset's budget: its promise in (epsilon, delta), and how that is kept.
type Limit struct {
	Period   Cost `json:"period"`   // for each period; zero if the dataset has none
	Lifetime Cost `json:"lifetime"` // may be Unlimited

	// ZCDP is set if charges are counted in rho. The budget then needs some delta.
	ZCDP bool `json:"zcdp,omitempty"`
}

// conversionDelta returns the half of the budget's delta at which rho becomes epsilon.
func (l Limit) conversionDelta() Delta { return cmp.Or(l.Period, l.Lifetime).Delta / 2 }

// Room returns what charges may add up to in one period or, if there are no
// periods, ever. It is what a share is a share of. Under zCDP it is rho, and the
// half of delta that pays for thresholds.
func (l Limit) Room() Cost { return l.roomIn(cmp.Or(l.Period, l.Lifetime)) }

// LifetimeRoom returns what all charges may add up to.
func (l Limit) LifetimeRoom() Cost { return l.roomIn(l.Lifetime) }

func (l Limit) roomIn(promise Cost) Cost {
	if !l.ZCDP {
		return promise
	}
	room := Cost{Rho: math.MaxInt64, Delta: math.MaxInt64}
	if promise.Epsilon != Unlimited().Epsilon {
		room.Rho = promise.Epsilon.Rho(l.conversionDelta())
	}
	if promise.Delta != Unlimited().Delta {
		room.Delta = max(promise.Delta-l.conversionDelta(), 0)
	}
	return room
}

// Loss returns the (epsilon, delta) that some spending amounts to: its rho converted
// at half of the budget's delta, beside any epsilon and delta that it has.
// Losses do not add up, so add the spending first.
func (l Limit) Loss(spent Cost) Cost {
	loss := Cost{Epsilon: spent.Epsilon, Delta: spent.Delta}
	if spent.Rho == 0 {
		return loss
	}
	delta := l.conversionDelta()
	return loss.Plus(Cost{Epsilon: spent.Rho.Epsilon(delta), Delta: delta})
}

// InLifetime returns what some spending takes of [Limit.LifetimeRoom]. Under zCDP,
// epsilon that basic accounting charged comes off the promise first, so it takes
// the rho that this removes.
func (l Limit) InLifetime(spent Cost) Cost {
	if !l.ZCDP || spent.Epsilon == 0 {
		return spent
	}
	taken := Cost{Rho: spent.Rho, Delta: spent.Delta}
	switch {
	case l.Lifetime.Epsilon == Unlimited().Epsilon:
		return taken
	case spent.Epsilon > l.Lifetime.Epsilon: // more than there is
		return taken.Plus(Cost{Rho: l.LifetimeRoom().Rho + 1})
	}
	rest := (l.Lifetime.Epsilon - spent.Epsilon).Rho(l.conversionDelta())
	return taken.Plus(Cost{Rho: max(l.LifetimeRoom().Rho-rest, 0)})
}

// Amount says what a cost is, leaving delta out. Rho is given with the epsilon that
// it would amount to if nothing else were spent.
func (l Limit) Amount(c Cost) string {
	if c.Rho == 0 {
		return c.withoutDelta().String()
	}
	return fmt.Sprintf("%v, which alone is epsilon %s", c.withoutDelta(), significant(l.Loss(c).Epsilon.Float(), 4))
}
