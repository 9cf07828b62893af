package formula

import "time"

// The worst case of each operator, in nanoseconds on one core of a server.
// BenchmarkOperators sets each beside a measurement with its worst operands.
const (
	stepWork             = 10 // a call, and a few instructions
	memoWork             = 40
	numberComparisonWork = 30  // two ids of 309 digits
	productWork          = 60  // some processors take 150 cycles over a subnormal number
	remainderWork        = 600 // 34 divisions, or 309 digits
	powerWork            = 400
	printWork            = 200
	bucketWork           = 7 * productWork

	zoneWork     = 600 // past the zone's last listed change, its rule is parsed each time
	calendarWork = 50

	setWork      = 60
	hashByteWork = 0.1

	compareByteWork    = 0.05
	joinWork           = 40
	copyByteWork       = 0.1
	trimWork           = 40
	trimByteWork       = 5
	countByteWork      = 2.5
	searchByteWork     = 1.5
	longSearchByteWork = 4
	caseByteWork       = 15
	composeByteWork    = 150
	urlWork            = 400 // looking for space at both ends
	urlByteWork        = 1   // one search backwards, a byte at a time, and six quick ones

	automatonByteWork = 3.5
	farSearchWork     = 1 // more for each byte, for each step of the search for a far character's class
	regexpWork        = 500
	regexpStepWork    = 20 // for each step of the pattern at each byte

	// readWork is for reading an ordinary value. An awkward one takes longer, but
	// takes that for every event that has it, whatever the formulas say.
	readWork = 30
)

func comparisonWork(bytes int) float64 { return stepWork + compareByteWork*float64(bytes) }

// Work returns the worst case, for one event, of all the formulas compiled so far.
func (c *Compiler) Work() time.Duration {
	s := c.survey()
	return time.Duration(s.work)
}

// Views returns how the formulas compiled so far read each of [Compiler.Fields].
func (c *Compiler) Views() []Views { return c.survey().views }

// survey is what a walk over the formulas' parts finds.
type survey struct {
	work    float64
	views   []Views
	counted map[*part]bool // the shared parts whose work is in the total
}

func (c *Compiler) survey() *survey {
	s := &survey{views: make([]Views, len(c.fields)), counted: map[*part]bool{}}
	for _, root := range c.roots {
		work := s.visit(root)
		s.work += work
	}
	return s
}

// visit returns the worst case of one call of a part. That leaves out what lies
// under shared parts, which goes straight into the total, once.
func (s *survey) visit(p *part) float64 {
	if s.counted[p] {
		return p.work
	}
	if p.views != 0 && s.views[p.field]&p.views == 0 {
		s.views[p.field] |= p.views
		s.work += readWork
	}

	var below float64
	for _, branch := range p.branches {
		below = max(below, s.visit(branch))
	}
	for _, operand := range p.operands {
		below += s.visit(operand)
	}
	if !p.shared {
		return p.work + below
	}
	s.counted[p] = true
	s.work += below
	return p.work
}
