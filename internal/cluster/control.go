package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine/catalog"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/mask"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/window"
)

// format is the version of all that the internal topics hold.
const format = "1"

// claim is the releaser's fencing token, which ends each of its transactions.
type claim struct {
	Link    string `json:"link"` // random, and in the releaser's store before it is in Kafka
	Paused  bool   `json:"paused,omitempty"`
	Tripped bool   `json:"tripped,omitempty"`
}

// policy is how workers read events. They take it from the releaser, and not from their own file.
type policy struct {
	Settings  map[string]string       `json:"settings"`
	Version   int                     `json:"version"`
	Fields    map[string]config.Field `json:"fields"`
	Discovery config.Discovery        `json:"discovery"`
}

// settings are those that every process must share. A worker with another person
// or another count of shards would give one person two allowances.
func (b *brokers) settings() map[string]string {
	d := b.dataset
	debezium := "" // as in a policy that does not have the setting
	if d.Kafka.Debezium != nil {
		debezium = string(encode(d.Kafka.Debezium))
	}
	return map[string]string{
		"version of the topics' format": format,
		"cluster.shards":                strconv.Itoa(b.cluster.Shards),
		"person":                        d.Person.String(),
		"event_id":                      d.EventID,
		"placeholder_ids":               strings.Join(slices.Sorted(slices.Values(d.PlaceholderIDs)), ", "),
		"time":                          fmt.Sprintf("%q %s %q", d.Time.Field, d.Time.Zone, d.Time.Format),
		"budget.period":                 d.Budget.Period.String(),
		"max_future":                    d.MaxFuture.String(),
		"max_label":                     strconv.Itoa(d.MaxLabel),
		"input":                         string(encode(d.Input)),
		"kafka.topic":                   d.Kafka.Subscription(),
		"kafka.debezium":                debezium,
		"kafka.encrypted":               strconv.FormatBool(d.Kafka.Encrypted),
	}
}

// route is an [catalog.Route], compiled.
type route struct {
	name   string
	metric *metric.Metric
	span   window.Span
}

// routing is the policy and the metrics of the control topic, compiled. It never changes.
type routing struct {
	policy *mask.Policy
	routes []route
}

// newRouter returns a router whose selections are in the order of the routes.
func (r *routing) newRouter(now func() time.Time) *ingest.Router {
	metrics := make([]*metric.Metric, len(r.routes))
	for i, rt := range r.routes {
		metrics[i] = rt.metric
	}
	return ingest.NewRouter(r.policy, metrics, now)
}

// made reports whether a batch came from a router of this routing's.
func (r *routing) made(b *ingest.Batch) bool {
	return slices.EqualFunc(r.routes, b.Selections, func(rt route, s ingest.Selection) bool { return rt.metric == s.Metric })
}

// controlReader keeps one goroutine's view of the control topic up to date.
type controlReader struct {
	tail    *tail
	keys    *keyCache
	claim   claim
	routing *routing
	from    map[label]*kgo.Record // that the routing was compiled from
}

var errNoClaim = errors.New("the releaser has yet to give any orders")

// catchUp takes all that the releaser had published before the call.
func (c *controlReader) catchUp(ctx context.Context) error {
	if err := c.tail.catchUp(ctx); err != nil {
		return err
	}
	records := maps.Clone(c.tail.newest)
	claimLabel := label{Kind: claimKind}
	if records[claimLabel] == nil {
		return errNoClaim
	}
	keys := c.keys.current.Load()
	c.claim = claim{} // decoding leaves alone the fields that the JSON omits
	if !keys.decode(records[claimLabel], claimLabel, &c.claim) {
		return c.unreadable()
	}

	// The claim changes every few seconds, and the rest seldom.
	delete(records, claimLabel)
	if c.routing != nil && maps.Equal(records, c.from) {
		return nil
	}
	compiled, err := c.compile(keys, records)
	c.routing = compiled
	c.from = records
	return err
}

func (c *controlReader) unreadable() error {
	return fatal{fmt.Errorf("%s was not written by the releaser at %s; two clusters need two values of cluster.name", c.tail.topic, c.tail.cluster.Releaser)}
}

// compile refuses for good if this worker is not set up as the releaser is.
func (c *controlReader) compile(keys *keyset, records map[label]*kgo.Record) (*routing, error) {
	var p policy
	policyLabel := label{Kind: policyKind}
	if records[policyLabel] == nil || !keys.decode(records[policyLabel], policyLabel, &p) {
		return nil, c.unreadable()
	}
	d := *c.tail.dataset // a copy, which takes the releaser's fields
	own := c.tail.settings()
	for _, name := range slices.Sorted(maps.Keys(own)) {
		if own[name] != p.Settings[name] {
			return nil, fatal{config.Errorf("", "dataset %s: this worker's %s is %s, and the releaser's is %s; give both the same configuration and binary", d.Name, name, own[name], p.Settings[name])}
		}
	}
	d.Fields = p.Fields
	compiled := &routing{policy: mask.NewPolicy(&d, keys.Token, p.Discovery.Finder())}
	compiled.policy.Version = p.Version
	for l, record := range records {
		if l.Kind != routeKind {
			continue
		}
		var r catalog.Route
		if !keys.decode(record, l, &r) {
			return nil, c.unreadable()
		}
		m, mistake := r.Compile(&d)
		if mistake != nil {
			return nil, fatal{fmt.Errorf("this worker cannot run the metric %s: %w; give it the releaser's configuration and binary", r.Definition.Name, mistake)}
		}
		compiled.routes = append(compiled.routes, route{l.Name, m, r.Span})
	}
	return compiled, nil
}
