package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

const (
	dashboardEvents = 300_000
	dashboardPeople = 100_000
	eventsInABatch  = 1000

	// releasedProgram is the released commit's binary, in the bin folder.
	releasedProgram = "noisefloor-released"
)

// Each metric of a dashboard takes the next of each list. Their lengths have no common factor, so no two are alike.
var (
	groupings = []string{"[]", "[page]", "[country]", "[device]", "[country, device]", "[page, device]", "[country]"}
	windows   = []string{"1d", "1h", "5m"}
	filters   = []string{"", "", "", "ms > 300", `device != "tv"`, "", "", "", "ms < 800", "", ""}

	// A measure, and the bounds that are typed for it.
	measures = []struct{ kind, bounds string }{
		{"kind: count", ", max_events: 5"},
		{"kind: people", ""},
		{"kind: sum, field: ms", ", min_total: 0, max_total: 5000"},
		{"kind: mean, field: ms", ", min: 0, max: 1000, max_events: 3"},
		{"kind: count", ", max_events: 2"},
		{"kind: variance, field: ms", ", min: 0, max: 1000, max_events: 3"},
		{"kind: sum, field: ms", ", min_total: 0, max_total: 2000"},
		{"kind: quantile, field: ms, q: 0.95", ", min: 0, max: 1000, max_events: 3"},
	}
)

// dashboard is a configuration with so many unlike metrics. If they learn, they have no bounds, and count in rho.
func dashboard(listen string, metrics int, learns bool) string {
	accounting := ""
	if learns {
		accounting = ", accounting: zcdp"
	}
	var b strings.Builder
	fmt.Fprintf(&b, `%sdata_dir: data
keys: {dir: keys}
datasets:
  - name: web
    person: user
    time: {field: ts}
    budget: {period: 1d, epsilon: 200, delta: 0.001%s}
    fields: {page: {class: public}, country: {class: public}, device: {class: public}, ms: {class: public}}
metrics:
`, listen, accounting)
	for i := range metrics {
		fmt.Fprintf(&b, "  - {name: m%d, dataset: web, window: %s, group_by: %s, epsilon: 0.5", i, windows[i%len(windows)], groupings[i%len(groupings)])
		if filter := filters[i%len(filters)]; filter != "" {
			fmt.Fprintf(&b, ", where: '%s'", filter)
		}
		measure := measures[i%len(measures)]
		if learns {
			fmt.Fprintf(&b, ", measures: [{name: value, %s}]}\n", measure.kind)
		} else {
			fmt.Fprintf(&b, ", delta: 1e-6, max_cells: %d, measures: [{name: value, %s%s}]}\n", 4+i%5, measure.kind, measure.bounds)
		}
	}
	return b.String()
}

// dashboardBodies returns requests of events that are dated now. Each person sends as many as any other, and keeps to one country.
func dashboardBodies(events int) (bodies [][]byte) {
	random := rand.New(rand.NewPCG(1, 2))
	page := rand.NewZipf(random, 1.1, 10, 999)
	countries := strings.Fields("US GB DE FR IN BR JP CA AU ES IT NL SE PL MX KR TR ZA NG AR")
	devices := strings.Fields("tv pc ios web")
	order := random.Perm(events)
	for batch := range events / eventsInABatch {
		var body []byte
		for _, n := range order[batch*eventsInABatch:][:eventsInABatch] {
			person := n % dashboardPeople
			body = fmt.Appendf(body, `{"user":"u%d","ts":%d,"page":"/p%d","country":"%s","device":"%s","ms":%d}`+"\n",
				person, time.Now().Unix(), page.Uint64(), countries[person%len(countries)], devices[random.IntN(len(devices))], 100+random.IntN(900))
		}
		bodies = append(bodies, body)
	}
	return bodies
}

// cost is what a service took, from its start to its end.
type cost struct {
	microseconds, written float64 // for each event
	state, peak           float64 // bytes for each person
	locked                float64 // the time for which the dataset's lock was held, in per cent of the processor time
}

// dashboardLoad is a dashboard, and the events that it is sent.
type dashboardLoad struct {
	name, program   string
	metrics, events int
	learns          bool
}

func (b *bench) dashboardCost(l dashboardLoad) (cost, error) {
	s, err := b.serveWith(l.program, func(listen string) string { return dashboard(listen, l.metrics, l.learns) })
	if err != nil {
		return cost{}, err
	}
	err = s.send(dashboardBodies(l.events), 2, l.events)
	state := s.gauge("noisefloor_state_bytes")
	locked := s.gauge(lockSeconds)
	stop(s.cmd)
	if err != nil {
		return cost{}, err
	}
	c := cost{
		microseconds: 1e6 * processorTime(s.cmd) / float64(l.events),
		written:      bytesWritten(s.cmd) / float64(l.events),
		state:        state / dashboardPeople,
		peak:         float64(peakOf(s.cmd)) / dashboardPeople,
		locked:       100 * locked / processorTime(s.cmd),
	}
	fmt.Printf("  %-24s %8.1f %10.0f %10.0f %10.0f %8.1f\n", l.name, c.microseconds, c.written, c.state, c.peak, c.locked)
	return c, nil
}

const lockSeconds = `noisefloor_dataset_lock_seconds_total{dataset="web"}`

// dashboard sends the same events to many live metrics, in this program and in the released one.
func (b *bench) dashboard() error {
	fmt.Printf("Unlike live metrics, over %d events of %d people in batches of %d\n", dashboardEvents, dashboardPeople, eventsInABatch)
	fmt.Printf("  %-24s %19s %21s\n", "", "for an event", "bytes for a person")
	fmt.Printf("  %-24s %8s %10s %10s %10s %8s\n", "metrics", "µs", "written", "state", "peak", "% locked")
	loads := []dashboardLoad{
		{name: "50", program: "noisefloor", metrics: 50, events: dashboardEvents},
		{name: "200", program: "noisefloor", metrics: 200, events: dashboardEvents},
		// The first two never fill the log, so they take no checkpoint. This one takes several.
		{name: "50, ten times the events", program: "noisefloor", metrics: 50, events: 10 * dashboardEvents},
		{name: "50 that learn", program: "noisefloor", metrics: 50, events: dashboardEvents, learns: true},
		{name: "50, as released", program: releasedProgram, metrics: 50, events: dashboardEvents},
	}
	var costs []cost
	for _, l := range loads {
		c, err := b.dashboardCost(l)
		if err != nil {
			return err
		}
		costs = append(costs, c)
	}
	fifty, more, longer, released := costs[0], costs[1], costs[2], costs[4]
	verdict("processor time with 50, beside the released commit's", fifty.microseconds/released.microseconds, "x", "<=", 0.33)
	verdict("state for a person, with 50", fifty.state/1000, " KB", "<=", 2.5)
	verdict("written for an event, with 50", fifty.written/1000, " KB", "<=", 1)
	verdict("the same over ten times the events", longer.written/1000, " KB", "<=", 1)
	verdict("written for an event with 200, beside 50", more.written/fifty.written, "x", "<=", 4)
	verdict("time under the dataset's lock, over ten times the events", longer.locked, "%", "<=", 100.0/16)
	return nil
}
