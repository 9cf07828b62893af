package budget

import (
	"errors"
	"math"
	"math/big"
)

// Price is what one scope costs.
type Price struct {
	// Inside is charged to the lifetime once, and to the period if the scope
	// lies inside one.
	Inside Cost
	// Across is charged to each period that a scope touches if it does not.
	//
	// Removing one period of a person's events leaves their other events, which
	// can then take other cells. That is one removal and one addition, so group
	// privacy gives (2 epsilon, (1 + e^epsilon) delta). In rho it is at most four
	// times as much, with the same delta.
	Across Cost
}

// NewPrice returns the price of an (epsilon, delta)-differentially private scope.
func NewPrice(epsilon, delta float64) (Price, error) {
	inside, err := RoundUp(epsilon, delta)
	if err != nil {
		return Price{}, err
	}
	across := Cost{Epsilon: inside.Times(2).Epsilon}
	if delta > 0 {
		delta = min(delta*acrossFactor(epsilon), 1)
		across.Delta = Delta(toSteps(delta, deltaSteps, true))
	}
	return Price{inside, across}, nil
}

// NewRhoPrice returns the price of a scope that is rho-zCDP apart from a chance of
// delta. Changing one person's part in it for any other costs swap times its rho,
// which is from 1 to 4.
func NewRhoPrice(rho, delta, swap float64) (Price, error) {
	inside, err := RoundUp(0, delta)
	switch {
	case err != nil:
		return Price{}, err
	case !(rho >= 0 && rho <= maxRho):
		return Price{}, errors.New("rho must be from 0 to 1e6")
	case !(swap >= 1 && swap <= 4):
		return Price{}, errors.New("swap must be from 1 to 4")
	}
	inside.Rho = Rho(toSteps(rho, rhoSteps, true))
	across := Cost{Rho: Rho(toSteps(swap, int64(inside.Rho), true)), Delta: inside.Delta}
	return Price{inside, across}, nil
}

// acrossFactor is 1 + e^epsilon, raised past any floating-point error.
func acrossFactor(epsilon float64) float64 { return (1 + math.Exp(epsilon)) * (1 + 0x1p-48) }

// FairDelta returns the largest delta whose charge takes no greater share of
// the limit's delta than of its epsilon, so that neither runs out first. Set
// across if scopes can cross periods. It returns 0 if there is no such delta.
func FairDelta(epsilon float64, limit Cost, across bool) float64 {
	price, err := NewPrice(epsilon, 0)
	if err != nil || limit.Epsilon == 0 {
		return 0
	}
	charge := price.Inside.Epsilon
	if across {
		charge = price.Across.Epsilon
	}
	// limit.Delta * charge / limit.Epsilon, whose product can outgrow an int64.
	room := big.NewInt(int64(limit.Delta))
	room.Mul(room, big.NewInt(int64(min(charge, limit.Epsilon))))
	steps := room.Quo(room, big.NewInt(int64(limit.Epsilon))).Int64()

	delta := toFloat(steps, deltaSteps)
	if across {
		return delta / acrossFactor(epsilon) * (1 - 0x1p-48)
	}
	for toSteps(delta, deltaSteps, true) > steps { // the nearest float can print as a hair more
		delta = math.Nextafter(delta, 0)
	}
	return delta
}
