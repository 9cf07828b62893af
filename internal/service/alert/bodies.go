package alert

import (
	"fmt"
	"maps"
	"strings"
	"time"
)

// slackText escapes the three characters with which Slack marks mentions and
// links. It decodes no other entity, so package html would garble quotes.
var slackText = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// forSlack has the text that chat services show, and fields for programs, which they ignore.
func forSlack(a alert, from sender) []any {
	status := "firing"
	if !a.Resolved.IsZero() {
		status = "resolved"
	}
	text := func(summary string) string {
		line := fmt.Sprintf("[%s] %s", strings.ToUpper(status), summary)
		if from.isNamed {
			line += " (" + from.instance + ")"
		}
		return slackText.Replace(line)
	}
	type body struct {
		Text     string `json:"text"`
		Status   string `json:"status"`
		Instance string `json:"instance"`
		alert
	}
	bare := a
	bare.Labels = nil
	bare.Summary = a.Name + ". This webhook refused the rest of the alert, which is in the service's log."
	return []any{
		body{text(a.Summary), status, from.instance, a},
		body{text(bare.Summary), status, from.instance, bare},
		map[string]string{"text": text("This webhook refused an alert of Noisefloor's, which is in the service's log.")},
	}
}

const alertsRoute = "/api/v2/alerts"

// noAlerts is a request that any Alertmanager takes.
var noAlerts = []any{}

func forAlertmanager(a alert, from sender) []any {
	labels := map[string]string{"alertname": a.Name, "severity": a.Severity, "instance": from.instance}
	maps.Copy(labels, a.Labels)
	body := map[string]any{"labels": labels, "annotations": map[string]string{"summary": a.Summary}, "startsAt": a.Since}
	if !a.Resolved.IsZero() {
		body["endsAt"] = time.Unix(max(a.Resolved.Unix(), a.Since.Unix()+1), 0).UTC() // it refuses an end before the start
	}
	return []any{[]any{body}, noAlerts}
}
