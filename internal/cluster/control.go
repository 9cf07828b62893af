package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/mask"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/window"
)

// format is the version of all that the internal topics hold.
const format = "1"

// claim ends each of the releaser's transactions.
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
	return map[string]string{
		"version of the topics' format": format,
		"cluster.shards":                strconv.Itoa(b.cluster.Shards),
		"person":                        d.Person,
		"placeholder_ids":               strings.Join(slices.Sorted(slices.Values(d.PlaceholderIDs)), ", "),
		"time":                          fmt.Sprintf("%q %s %q", d.Time.Field, d.Time.Zone, d.Time.Format),
		"budget.period":                 d.Budget.Period.String(),
		"max_future":                    d.MaxFuture.String(),
		"max_label":                     strconv.Itoa(d.MaxLabel),
		"input":                         string(encode(d.Input)),
		"kafka.topic":                   d.Kafka.Topic,
		"kafka.encrypted":               strconv.FormatBool(d.Kafka.Encrypted),
	}
}

// route is an [engine.Route], compiled.
type route struct {
	name   string
	metric *metric.Metric
	span   window.Span
}

// orders is the control topic as a worker uses it. It never changes.
type orders struct {
	policy *mask.Policy
	routes []route
}

// follower keeps one goroutine's orders up to date.
type follower struct {
	tail   *tail
	keys   *keys
	claim  claim
	orders *orders
	from   map[label]*kgo.Record // that those were compiled from
}

var errNoOrders = errors.New("the releaser has yet to give any orders")

// catchUp takes all that the releaser had published before the call.
func (f *follower) catchUp(ctx context.Context) error {
	if err := f.tail.catchUp(ctx); err != nil {
		return err
	}
	g, records, l := f.keys.current.Load(), maps.Clone(f.tail.newest), label{Kind: claimKind}
	if records[l] == nil {
		return errNoOrders
	}
	if f.claim = (claim{}); !g.decode(records[l], l, &f.claim) {
		return f.unreadable()
	}
	if delete(records, l); f.orders != nil && maps.Equal(records, f.from) {
		return nil
	}
	o, err := f.compile(g, records)
	f.orders, f.from = o, records
	return err
}

func (f *follower) unreadable() error {
	return fatal{fmt.Errorf("%s was not written by the releaser at %s; two clusters need two values of cluster.name", f.tail.topic, f.keys.releaser)}
}

func (f *follower) compile(g *grant, records map[label]*kgo.Record) (*orders, error) {
	var p policy
	if l := (label{Kind: policyKind}); records[l] == nil || !g.decode(records[l], l, &p) {
		return nil, f.unreadable()
	}
	d, own := *f.tail.dataset, f.tail.settings()
	for _, name := range slices.Sorted(maps.Keys(own)) {
		if own[name] != p.Settings[name] {
			return nil, fatal{config.Errorf("", "dataset %s: this worker's %s is %s, and the releaser's is %s; give both the same configuration and binary", d.Name, name, own[name], p.Settings[name])}
		}
	}
	d.Fields = p.Fields
	o := &orders{policy: mask.NewPolicy(&d, g.Token, p.Discovery.Finder())}
	o.policy.Version = p.Version
	for l, record := range records {
		if l.Kind != routeKind {
			continue
		}
		var r engine.Route
		if !g.decode(record, l, &r) {
			return nil, f.unreadable()
		}
		m, mistake := r.Compile(&d)
		if mistake != nil {
			return nil, fatal{fmt.Errorf("this worker cannot run the metric %s: %w; give it the releaser's configuration and binary", r.Definition.Name, mistake)}
		}
		o.routes = append(o.routes, route{l.Name, m, r.Span})
	}
	return o, nil
}
