package metric

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/noisefloor-dp/noisefloor/budget"
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/mechanism"
)

// defaultShare is what a metric takes if it gives neither a share nor an epsilon.
const defaultShare = 0.1

// mostRho is the most that a scope spends, however large its share: what Laplace
// noise costs at the largest epsilon.
const mostRho = mechanism.MaxEpsilon * mechanism.MaxEpsilon / 2

// calendarFrom is where the search for a metric's dearest period starts. It is
// fixed, so that a definition has the same terms on any day.
var calendarFrom = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)

// ShareAsked returns the part of the budget that a definition with no epsilon asks for.
func ShareAsked(def config.Metric) float64 { return *cmp.Or(def.Share, new(defaultShare)) }

func (m *Metric) share() float64 { return ShareAsked(m.Definition) }

// price settles what a scope spends, and calibrates the plan to that. The price is
// made from the plan's own parameters, so what is charged is what is spent.
func (m *Metric) price(params mechanism.Params, terms *Terms) *config.Error {
	def := m.Definition
	switch {
	case def.Share != nil && def.Epsilon != 0:
		return config.Errorf("share", "give share or epsilon, and not both; share: 0.1 is a tenth of the budget")
	case !(m.share() > 0 && m.share() <= 1):
		return config.Errorf("share", "must be above 0 and at most 1; share: 0.1 is a tenth of the budget")
	case !(def.Epsilon >= 0 && def.Epsilon <= mechanism.MaxEpsilon):
		return config.Errorf("epsilon", "must be above 0 and at most %d; 1 is a common choice", mechanism.MaxEpsilon)
	case terms != nil:
		return m.spend(params, *terms)
	}
	limit, err := m.Dataset.Budget.Limit()
	if err != nil {
		return err
	}

	// What a share pays for depends on the plan's exposure, and that on the law, which auto
	// picks by what is paid. So assume the least, and go round again while it proves more.
	a := m.allotment(limit)
	assumed := exposure{swap: 1, origins: make([]float64, len(m.Measures))}
	for {
		offer, err := m.offer(params, a, assumed)
		if err == nil {
			err = m.spend(params, offer)
		}
		if err != nil || !assumed.widenTo(m.exposure()) {
			return err
		}
	}
}

// spend calibrates the plan to some terms, and prices it.
func (m *Metric) spend(params mechanism.Params, terms Terms) *config.Error {
	params.Delta = terms.Delta
	if terms.Rho > 0 {
		params.Rho = terms.Rho
		params.Law = cmp.Or(params.Law, mechanism.Auto)
		m.Terms.Noise = params.Law
	} else {
		params.Epsilon = cmp.Or(terms.Epsilon, m.Definition.Epsilon)
	}
	if err := m.calibrateParts(params); err != nil {
		return m.asShare(m.paramError(err))
	}
	m.Terms.Epsilon = terms.Epsilon
	m.Terms.Rho = terms.Rho
	m.Terms.Delta = 0
	if slices.ContainsFunc(m.parts(), func(part *Metric) bool { return part.Plan.Delta() > 0 }) {
		m.Terms.Delta = params.Delta
	}
	price, err := m.exposure().price(params.Epsilon, params.Rho, m.Terms.Delta)
	if err != nil {
		return m.asShare(config.Errorf("epsilon", "%v", err))
	}
	m.Price = price.Price
	m.originCosts = price.origins
	return nil
}

// calibrateParts gives the metric its plan and, if it asks for totals, its Total.
func (m *Metric) calibrateParts(params mechanism.Params) (err error) {
	m.params = params
	if m.Definition.Totals {
		var ofTotal mechanism.Params
		m.params, ofTotal = m.splitOffTotal(params)
		if m.Total, err = m.newTotal(ofTotal); err != nil {
			return err
		}
	}
	m.Plan, err = mechanism.Calibrate(m.params)
	return err
}

// asShare lays a mistake in epsilon at the door of the share, if that is what it follows from.
func (m *Metric) asShare(err *config.Error) *config.Error {
	if err.Path == "epsilon" && m.Definition.Epsilon == 0 {
		return config.Errorf("share", "%s", strings.Replace(err.Problem, "raise epsilon", "raise the share", 1))
	}
	return err
}

// allotment is what a new metric may take of its budget.
type allotment struct {
	zcdp  bool
	room  budget.Cost // the whole of a period's budget, or with no period the lifetime's
	part  budget.Cost // the most that any of loads may cost
	loads []load

	perScope bool // part is for a scope alone, whatever other periods it charges
}

func (m *Metric) allotment(limit budget.Limit) allotment {
	a := allotment{zcdp: limit.ZCDP, room: limit.Room(), loads: []load{{inside: 1}}}
	if m.Definition.Epsilon > 0 { // it is for each scope, however many a period has
		// One above the whole budget's is priced as that, for the ledger to refuse.
		fraction := m.Definition.Epsilon / m.Dataset.Budget.Epsilon
		wholes := math.Floor(fraction)
		a.perScope = true
		a.part = a.room.Times(int64(wholes)).Plus(a.room.Part(fraction - wholes))
		return a
	}
	a.part = a.room.Part(m.share())
	if _, periodic := m.Dataset.Periods(); periodic && !m.PerPeriod {
		a.loads = m.loads(calendarFrom)
	}
	return a
}

// offer returns the most that a scope can spend within an allotment, at a given exposure.
func (m *Metric) offer(params mechanism.Params, a allotment, e exposure) (Terms, *config.Error) {
	def := m.Definition
	fits := func(epsilon, rho, delta float64) bool {
		price, err := e.price(epsilon, rho, delta)
		if a.perScope {
			price.origins = nil
		}
		return err == nil && m.dearest(a.loads, price).Within(a.part)
	}
	var t Terms
	isTyped := def.Epsilon > 0 && !a.zcdp
	switch {
	case a.zcdp:
		t.Rho = largest(mostRho, func(rho float64) bool { return fits(0, rho, 0) })
	case !isTyped:
		t.Epsilon = largest(mechanism.MaxEpsilon, func(epsilon float64) bool { return fits(epsilon, 0, 0) })
	}
	if !isTyped && t == (Terms{}) {
		return t, m.asShare(config.Errorf("epsilon", "it leaves nothing for each %s; raise epsilon, or the budget", m.ScopeName()))
	}

	// Delta follows the share, unless the definition gives its own.
	switch {
	case def.Delta != nil && a.room.Delta > 0:
		t.Delta = *def.Delta
		return t, nil
	case isTyped:
		t.Delta = min(budget.FairDelta(def.Epsilon, a.room, m.CrossesPeriods()), config.MaxDelta)
	default:
		t.Delta = largest(config.MaxDelta, func(delta float64) bool { return fits(t.Epsilon, t.Rho, delta) })
	}
	needsDelta := params.Selects() || params.Law == mechanism.Gaussian && !a.zcdp
	if t.Delta == 0 && needsDelta {
		return t, config.Errorf("delta", "hiding small groups, and Gaussian noise, need some delta, and the budget of %s has too little to share; give it more, such as delta: 1e-5", m.Dataset.Name)
	}
	return t, nil
}

// largest returns the largest number up to most that fits, or 0. It asks the price
// itself, so no rounding can take a metric past its share.
func largest(most float64, fits func(float64) bool) float64 {
	// Positive numbers are in the same order as their bits.
	var low uint64
	high := math.Float64bits(most) + 1
	for high-low > 1 {
		middle := low + (high-low)/2
		if fits(math.Float64frombits(middle)) {
			low = middle
		} else {
			high = middle
		}
	}
	return math.Float64frombits(low)
}
