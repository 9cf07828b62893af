package ops

import (
	"github.com/noisefloor-dp/noisefloor/internal/pii/drift"
	"github.com/noisefloor-dp/noisefloor/internal/service/auth"
)

// findings gives only how many there are. The data chooses the names of new fields,
// and Prometheus would keep each for good; the log has them.
func (e emitter) findings(dataset string, findings []drift.Finding) {
	unclassed := 0
	personal := map[string]bool{} // a field has a finding for each kind of value
	for _, f := range findings {
		if f.Kind == "" {
			unclassed++
		} else {
			personal[f.Field] = true
		}
	}
	e.gauge("new_fields", "Fields in a sample of the events that have no class.", float64(unclassed), "dataset", dataset)
	e.gauge("public_fields_with_personal_data", "Public fields in which a sample of the events has personal values.", float64(len(personal)), "dataset", dataset)
}

func (e emitter) tokens(grants []auth.Grant) {
	suspended := 0
	for _, g := range grants {
		if g.Suspended != "" {
			suspended++
		}
	}
	e.gauge("tokens_suspended", "Tokens that are suspended, and not yet revoked.", float64(suspended))
}
