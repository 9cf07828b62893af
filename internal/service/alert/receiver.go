package alert

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
)

const (
	sendTimeout = 5 * time.Second
	// longestPause bounds Retry-After, so that one odd answer cannot silence on-call for a day.
	longestPause = 15 * time.Minute
)

// sender is the service that alerts come from.
type sender struct {
	instance string
	isNamed  bool // whether a person chose that name
}

// receiver is one place that hears of alerts.
type receiver struct {
	name    string // of its stored queue, and in the metrics
	address *config.Followed[string]
	route   string // which the address may be given with or without
	// bodies returns an alert, and then ever plainer stand-ins for if it is refused.
	bodies func(alert, sender) []any
	// remind is how often it must hear a firing alert again, if it forgets them.
	remind time.Duration
}

func newReceivers(c config.Alerts) (receivers []*receiver, _ *config.Error) {
	if !c.Webhook.IsZero() {
		address, err := c.Webhook.FollowURL()
		if err != nil {
			return nil, config.Errorf("alerts.webhook", "%v", err)
		}
		receivers = append(receivers, &receiver{name: "webhook", address: address, bodies: forSlack})
	}
	for i, secret := range c.Alertmanager {
		if secret.IsZero() {
			continue
		}
		// They go by their places in the list, since an address is a secret, and may change.
		name := "alertmanager"
		setting := "alerts.alertmanager"
		if i > 0 {
			name = fmt.Sprint("alertmanager-", i+1)
			setting = fmt.Sprintf("alerts.alertmanager[%d]", i)
		}
		address, err := secret.FollowURL()
		if err != nil {
			return nil, config.Errorf(setting, "%v", err)
		}
		receivers = append(receivers, &receiver{name: name, address: address, route: alertsRoute, bodies: forAlertmanager, remind: time.Minute})
	}
	return receivers, nil
}

// refusal is an answer other than a success.
type refusal struct {
	status int
	code   string // Slack's, such as channel_is_archived
	header http.Header
}

func (r *refusal) Error() string {
	return strings.TrimSpace(fmt.Sprintf("it answered %d %s", r.status, r.code))
}

// blamesBody reports whether an error says that the same request will never be taken.
func blamesBody(err error) bool {
	r, refused := errors.AsType[*refusal](err)
	return refused && (r.status == http.StatusBadRequest || r.status == http.StatusRequestEntityTooLarge || r.status == http.StatusUnprocessableEntity)
}

// pauseAfter returns how long an error's Retry-After asks for, or 0.
func pauseAfter(err error, now time.Time) time.Duration {
	r, refused := errors.AsType[*refusal](err)
	if !refused {
		return 0
	}
	value := r.header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return min(time.Duration(seconds)*time.Second, longestPause)
	}
	until, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	if theirs, err := http.ParseTime(r.header.Get("Date")); err == nil { // its clock need not agree with ours
		now = theirs
	}
	return min(max(until.Sub(now), 0), longestPause)
}

// offer sends an alert. A refusal of its body could be of this alert or, at a wrong
// address, of every one. So the alert is given up only if a stand-in is taken, and
// then givenUp says why.
func (r *receiver) offer(ctx context.Context, a alert, from sender) (givenUp, err error) {
	for _, body := range r.bodies(a, from) {
		err = r.send(ctx, body)
		if !blamesBody(err) {
			break
		}
		if givenUp == nil {
			givenUp = err
		}
	}
	if err != nil {
		return nil, err
	}
	return givenUp, nil
}

// A redirect would turn the POST into a GET, and lose the alert with a 200.
var client = &http.Client{
	Timeout:       sendTimeout,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// errorCode is all of an answer that is logged, since other text may repeat the address.
var errorCode = regexp.MustCompile(`^[a-z]+(_[a-z]+)+$`)

func (r *receiver) send(ctx context.Context, body any) error {
	encoded, err := json.Marshal(body)
	if err != nil {
		return err
	}
	address := r.address.Current()
	if r.route != "" {
		address = strings.TrimSuffix(strings.TrimRight(address, "/"), r.route) + r.route
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(encoded))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	if e, ok := errors.AsType[*url.Error](err); ok {
		return e.Err // a webhook's URL is its password
	}
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 == 2 {
		return nil
	}
	answer, _ := io.ReadAll(io.LimitReader(response.Body, 64)) // the status is enough without it
	code := errorCode.Find(bytes.TrimSpace(answer))
	return &refusal{status: response.StatusCode, code: string(code), header: response.Header}
}
