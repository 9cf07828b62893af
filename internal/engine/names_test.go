package engine_test

import (
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/engine/catalog"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
	"github.com/noisefloor-dp/noisefloor/window"
)

func TestANameWithResultsStaysWithItsOwner(t *testing.T) {
	bob := catalog.Owner{Name: "bob", Analyst: true}
	r := started(t, Shop(Roomy))
	Check(t, r.register(Hourly, analyst))
	Check(t, r.Metrics.Delete("hourly", analyst))
	Check(t, r.register(Hourly, bob)) // it had released nothing
	r.advance("10h1m")
	Check(t, r.Metrics.Delete("hourly", bob))

	Contains(t, r.register(Hourly, analyst), "has results under it")
	Contains(t, r.register(Hourly, admin), "has results under it")
	Check(t, r.register(Hourly, bob))
}

func TestANameThatOnlyARunHasReleasedIsTaken(t *testing.T) {
	const other = "  - {name: other, person: user, grace: 10s, time: {field: ts}, " + Roomy + "}\nmetrics:\n"
	r := started(t, With(Shop(Roomy), "metrics:\n", other))
	run := Must(r.shop().NewRun([]*metric.Metric{r.compile(Hourly)}, window.Span{Start: At("-24h").Unix(), End: Day.Unix()}, false))
	Must(run.Commit())

	definition := r.compile(Hourly).Definition
	definition.Dataset = "other"
	for _, by := range []catalog.Owner{analyst, admin} {
		_, err := r.Metrics.Register(t.Context(), Must(r.Metrics.Compile(definition)), by)
		Contains(t, err, "has results under it")
	}
	Contains(t, r.register(Hourly, analyst), "has results under it")
	Check(t, r.register(Hourly, admin))
}
