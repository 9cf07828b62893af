package config

import (
	"errors"
	"net/url"
	"time"
)

// Alerts is where on-call hears of trouble, and when.
type Alerts struct {
	Webhook      Secret    `json:"webhook"`      // takes a body that Slack accepts
	Alertmanager []Secret  `json:"alertmanager"` // base URLs, each of which gets every alert
	Instance     string    `json:"instance"`     // tells this service's alerts from another's
	Forecast     *Duration `json:"forecast"`     // how near exhaustion must be
	Overdue      *Duration `json:"overdue"`      // how late a release must be
}

func (a *Alerts) settle() *Error {
	a.Forecast = a.Forecast.or(24 * time.Hour)
	a.Overdue = a.Overdue.or(30 * time.Second)
	if a.Instance == "" {
		return nil
	}
	return CheckName("alerts.instance", a.Instance)
}

// FollowURL is [Secret.Follow] for the address of a web server.
func (s Secret) FollowURL() (*Followed[string], error) {
	return s.follow(func(text string) error {
		u, err := url.Parse(text)
		if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
			return errors.New("must be a URL that starts with http:// or https://")
		}
		return nil
	})
}
