package testkit

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
	"github.com/noisefloor-dp/noisefloor/internal/store/keyring"
	"github.com/noisefloor-dp/noisefloor/internal/store/rotation"
	"github.com/noisefloor-dp/noisefloor/sink"
)

// AdminToken is the first token of the services that tests start.
const AdminToken = "the-admin-token"

// Client calls a service with one token.
type Client struct {
	T           testing.TB
	URL, OpsURL string
	Token       string
	HTTP        *http.Client // nil for the default
}

// Reply is a response, read to its end.
type Reply struct {
	Status int
	Header http.Header
	Body   string
}

// Try makes a request such as "GET /healthz". Headers are names and values in turn.
func (c Client) Try(route, body string, headers ...string) (Reply, error) {
	method, path, _ := strings.Cut(route, " ")
	request := Must(http.NewRequest(method, c.URL+path, strings.NewReader(body)))
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := cmp.Or(c.HTTP, http.DefaultClient).Do(request)
	if err != nil {
		return Reply{}, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return Reply{response.StatusCode, response.Header, string(text)}, err
}

// Want makes a request, and ends the test unless it gets the status.
func (c Client) Want(status int, route, body string, headers ...string) Reply {
	c.T.Helper()
	reply, err := c.Try(route, body, headers...)
	if Check(c.T, err); reply.Status != status {
		c.T.Fatalf("%s answered %d, not %d: %s", route, reply.Status, status, reply.Body)
	}
	return reply
}

// Decode reads a reply's JSON.
func Decode[T any](r Reply) (value T) { return Must(value, json.Unmarshal([]byte(r.Body), &value)) }

// Send posts events to the shop.
func (c Client) Send(events ...string) Reply {
	c.T.Helper()
	return c.Want(http.StatusOK, "POST /v1/datasets/shop/events", strings.Join(events, ""))
}

// Rows returns a metric's results.
func (c Client) Rows(metric string) []sink.Row {
	c.T.Helper()
	return Decode[struct{ Rows []sink.Row }](c.Want(http.StatusOK, "GET /v1/metrics/"+metric+"/results", "")).Rows
}

// AwaitRows returns a metric's results once there are at least n.
func (c Client) AwaitRows(metric string, n int) (rows []sink.Row) {
	c.T.Helper()
	Eventually(c.T, "rows of "+metric, func() bool {
		rows = c.Rows(metric)
		return len(rows) >= n
	})
	return rows
}

// Budget returns the shop's ledger.
func (c Client) Budget() report.Budget {
	c.T.Helper()
	return Decode[report.Budget](c.Want(http.StatusOK, "GET /v1/datasets/shop/budget", ""))
}

// As returns a client with a new token, asked for with the given JSON.
func (c Client) As(grant string) Client {
	c.T.Helper()
	c.Token = Decode[struct{ Token string }](c.Want(http.StatusCreated, "POST /v1/tokens", grant)).Token
	return c
}

// Metrics returns the operators' Prometheus metrics.
func (c Client) Metrics() string {
	c.T.Helper()
	return Client{T: c.T, URL: c.OpsURL}.Want(http.StatusOK, "GET /metrics", "").Body
}

// AwaitSample waits until the operators' metrics give a series a value.
func (c Client) AwaitSample(series string, value float64) {
	c.T.Helper()
	line := "\nnoisefloor_" + series + " " + strconv.FormatFloat(value, 'g', -1, 64) + "\n"
	Eventually(c.T, line, func() bool { return strings.Contains(c.Metrics(), line) })
}

// AwaitRewrap waits until only the current master key wraps anything, and returns its version.
func (c Client) AwaitRewrap() (current int) {
	c.T.Helper()
	Eventually(c.T, "the rewrapping", func() bool {
		versions := Decode[rotation.Status](c.Want(http.StatusOK, "GET /v1/keys", "")).Versions
		current = versions[len(versions)-1].Number
		return !slices.ContainsFunc(versions, func(v keyring.Version) bool { return !v.Current && v.DataKeys > 0 })
	})
	return current
}

// Audited returns the audit records that match a query, as in "admin charge done; ann unmask refused".
func (c Client) Audited(query string) string {
	c.T.Helper()
	var lines []string
	for _, r := range Decode[struct{ Records []audit.Record }](c.Want(http.StatusOK, "GET /v1/audit?"+query, "")).Records {
		lines = append(lines, strings.Join(append([]string{r.Principal, r.Action, r.Result}, r.Fields...), " "))
	}
	return strings.Join(lines, "; ")
}
