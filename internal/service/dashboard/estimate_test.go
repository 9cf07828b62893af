package dashboard_test

import (
	"testing"

	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

func TestTheTableNeverShowsLessThanTheInterval(t *testing.T) {
	t.Parallel()
	s := Serve(t, Shop(Roomy, Hourly))
	b := open(t, s.Client, "/")
	b.eval(`void import("./assets/values.js").then((values) => { window.estimate = values.estimate; })`)
	b.await(`window.estimate`)
	for value, want := range map[string]string{
		"{value: 30, low: 5, high: 36}":                 "30 (5 to 36)",
		"{value: 910, low: 889, high: 928}":             "910 (889 to 928)",
		"{value: 910, low: 892, high: 928}":             "910 ±18",
		"{value: 1234.56, low: 1234.36, high: 1234.76}": "1,234.56 ±0.2",
		"{value: 40, low: 12.38, high: 50.01}":          "40 (12.3 to 50.1)",
	} {
		Equal(t, value, b.eval(`estimate(%s).textContent`, value), want)
	}
}
