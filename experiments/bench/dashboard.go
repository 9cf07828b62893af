package main

import (
	"fmt"
	"math/rand/v2"
	"os"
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
func dashboardBodies() (bodies [][]byte) {
	random := rand.New(rand.NewPCG(1, 2))
	page := rand.NewZipf(random, 1.1, 10, 999)
	countries := strings.Fields("US GB DE FR IN BR JP CA AU ES IT NL SE PL MX KR TR ZA NG AR")
	devices := strings.Fields("tv pc ios web")
	order := random.Perm(dashboardEvents)
	for batch := range dashboardEvents / eventsInABatch {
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
	locked                float64 // the share of the processor time for which the dataset's lock was held
}

func (b *bench) dashboardCost(program string, metrics int, learns bool) (cost, error) {
	s, err := b.serveWith(program, func(listen string) string { return dashboard(listen, metrics, learns) })
	if err != nil {
		return cost{}, err
	}
	err = s.send(dashboardBodies(), 2, dashboardEvents)
	state := s.gauge("noisefloor_state_bytes")
	locked := s.gauge(lockSeconds)
	stop(s.cmd)
	return cost{
		microseconds: 1e6 * processorTime(s.cmd) / dashboardEvents,
		written:      bytesWritten(s.cmd) / dashboardEvents,
		state:        state / dashboardPeople,
		peak:         float64(peakOf(s.cmd)) / dashboardPeople,
		locked:       locked / processorTime(s.cmd),
	}, err
}

const lockSeconds = `noisefloor_dataset_lock_seconds_total{dataset="web"}`

// dashboard sends the same events to many live metrics, in this program and in the released one.
func (b *bench) dashboard() error {
	fmt.Printf("Unlike live metrics, over %d events of %d people in batches of %d\n", dashboardEvents, dashboardPeople, eventsInABatch)
	show := func(what, program string, metrics int, learns bool) (cost, error) {
		c, err := b.dashboardCost(program, metrics, learns)
		if err == nil {
			fmt.Printf("  %-20s an event: %5.1f µs, %5.0f bytes written; a person: %5.0f bytes of state, %5.0f at the process's peak\n",
				what, c.microseconds, c.written, c.state, c.peak)
		}
		return c, err
	}
	fifty, err := show("50", "noisefloor", 50, false)
	if err != nil {
		return err
	}
	more, err := show("200", "noisefloor", 200, false)
	if err != nil {
		return err
	}
	if _, err := show("50 that learn", "noisefloor", 50, true); err != nil {
		return err
	}
	verdict("state for a person, with 50", fifty.state/1000, " KB", "<=", 2.5)
	verdict("written for an event, with 50", fifty.written/1000, " KB", "<=", 1)
	verdict("written for an event with 200, beside 50", more.written/fifty.written, "x", "<=", 4)
	verdict("time under the dataset's lock, of all processor time", 100*fifty.locked, "%", "<=", 100.0/16)

	if _, err := os.Stat(b.bin + "/" + releasedProgram); err != nil {
		fmt.Printf("  %s is not in %s, so the comparison with it is left out.\n", releasedProgram, b.bin)
		return nil
	}
	released, err := show("50, as released", releasedProgram, 50, false)
	if err != nil {
		return err
	}
	verdict("processor time with 50, beside the released commit's", fifty.microseconds/released.microseconds, "x", "<=", 0.33)
	return nil
}
