package alert

import (
	"github.com/noisefloor-dp/noisefloor/internal/pii/discover"
	"github.com/noisefloor-dp/noisefloor/internal/pii/drift"
	"github.com/noisefloor-dp/noisefloor/internal/service/ops"
)

// securityConditions is trouble with the policy, the keys and tokens.
func (w *Watcher) securityConditions() (found []condition) {
	if w.monitor.Failing(ops.PolicyReload) {
		found = append(found, newCondition("PolicyInvalid", critical, nil, 0, "The configuration file is invalid, so the old policy stays in force. The log gives the line and the fix."))
	}
	if w.monitor.Failing(ops.KeyRotation) {
		found = append(found, newCondition("KeyRotationFailing", warning, nil, 0, "The master key is due to be rotated, and that fails. Work goes on under the present one; the log says why."))
	}
	for _, g := range w.tokens.List() {
		if g.Suspended != "" {
			found = append(found, newCondition("TokenSuspended", critical, map[string]string{"token": g.ID}, 0,
				"The token %s of %q is suspended, for %s. Look at the audit log, then revoke it.", g.ID, g.Name, g.Suspended))
		}
	}
	for _, u := range w.tokens.Users.List() {
		if u.Suspended != "" {
			found = append(found, newCondition("TokenSuspended", critical, map[string]string{"token": u.Name}, 0,
				"The user %q is suspended, for %s. Look at the audit log, then resume them or take away their groups.", u.Name, u.Suspended))
		}
	}
	for _, name := range w.engine.Config().DatasetNames() {
		policy := w.engine.Dataset(name).Policy()
		for _, f := range w.engine.Dataset(name).Drift.Findings(policy) {
			found = append(found, driftCondition(name, f))
		}
	}
	return found
}

func driftCondition(dataset string, f drift.Finding) condition {
	labels := map[string]string{"dataset": dataset, "field": f.Field}
	if f.Kind == "" && f.IsUnnamed() {
		return newCondition("NewField", warning, labels, 0, "Events of %s have a new field, %q, with no class. Its key is withheld, since a key can be somebody's name. "+
			"No metric can use it, and exports redact it. Find it with noisefloor discover, and add it under fields.", dataset, f.Field)
	}
	if f.Kind == "" {
		return newCondition("NewField", warning, labels, 0, "Events of %s have a new field, %q, with no class. No metric can use it, and exports redact it. Add it under fields.", dataset, f.Field)
	}
	labels["kind"] = f.Kind
	return newCondition("PersonalDataInPublicField", critical, labels, 0,
		"The field %q of %s is classed public, and holds personal values (%s). Give it a mask or a higher class.", f.Field, dataset, f.Kind)
}

// rememberDrift keeps a restart from resolving what has merely not been sampled again.
func (w *Watcher) rememberDrift() {
	w.withholdStoredKeys()
	for _, a := range w.Firing {
		if dataset := a.Labels["dataset"]; a.Labels["field"] != "" && w.engine.Config().Dataset(dataset) != nil {
			w.engine.Dataset(dataset).Drift.Remember(drift.Finding{Field: a.Labels["field"], Kind: a.Labels["kind"]})
		}
	}
}

// withholdStoredKeys rewrites the stored alerts that name a key of the data. They
// are yet to be sent, or will be sent again when they resolve.
func (w *Watcher) withholdStoredKeys() {
	firing := map[string]alert{}
	for _, a := range w.firing() {
		a = w.withholdKey(a)
		firing[a.key()] = a
	}
	w.Firing = firing
	for _, queue := range w.Queued {
		for i, a := range queue {
			queue[i] = w.withholdKey(a)
		}
	}
	for i, a := range w.Resolved {
		w.Resolved[i] = w.withholdKey(a)
	}
}

func (w *Watcher) withholdKey(a alert) alert {
	if a.Name != "NoisefloorNewField" {
		return a
	}
	dataset := a.Labels["dataset"]
	finding := drift.Finding{Field: discover.AnyKey}
	if w.engine.Config().Dataset(dataset) != nil {
		policy := w.engine.Dataset(dataset).Policy()
		finding = w.engine.Dataset(dataset).Drift.Printable(policy, drift.Finding{Field: a.Labels["field"]})
	}
	rewritten := driftCondition(dataset, finding)
	a.Labels = rewritten.Labels
	a.Summary = rewritten.Summary
	return a
}
