package config

import (
	"strings"
)

// Alerts is where on-call hears of trouble, and when.
type Alerts struct {
	Webhook      Secret    `json:"webhook"`      // takes a body that Slack accepts
	Alertmanager Secret    `json:"alertmanager"` // the base URL
	Forecast     *Duration `json:"forecast"`     // how near exhaustion must be
	Overdue      *Duration `json:"overdue"`      // how late a release must be
}

// IsHTTP reports whether an address is an http or https URL.
func IsHTTP(address string) bool {
	return strings.HasPrefix(address, "http://") || strings.HasPrefix(address, "https://")
}
