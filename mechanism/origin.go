package mechanism

import "github.com/noisefloor-dp/noisefloor/window"

// OriginShare returns what a Retention measure costs the period of its origin, as a
// share of what the scope spends: of its rho or, if it has none, of its epsilon.
//
// Taking a person's events out of an earlier scope changes only whether they count as
// having returned. They are in the same cells as before, so the threshold reads the
// same, and needs no delta. All that moves is this measure's track, and its questions.
//
// For Gaussian noise at (epsilon, delta) a share is of the sensitivity's square, and
// not of epsilon. All that can be said then is that one of at most 1 costs no more
// than the scope does, and any other no more than a removal and an addition.
func (p *Plan) OriginShare(measure int) float64 {
	// What moves from one cell or bin to another changes two of them. That is twice
	// the rho of Gaussian noise, or twice the epsilon of Laplace.
	const elsewhere = 2
	at := p.measures[measure].track
	t := p.tracks[at]

	// Under typed bounds each of the person's cells moves by at most its part of the allowance.
	// Under a learned one, a return that goes can leave the others more room.
	share := t.share
	if t.lengths == nil {
		share *= elsewhere
	}
	for i, q := range p.layout.Questions {
		if q.Track == at && q.Topic != window.Groups && q.Topic != window.Arrivals {
			share += elsewhere * p.questionShares[i]
		}
	}
	share *= 1 + 0x1p-40 // rounded up
	if p.params.Rho > 0 && p.params.Law == Laplace {
		return share * share
	}
	return share
}
