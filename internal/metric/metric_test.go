package metric_test

import (
	"strings"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

func TestADescriptionIsMeasuredInCharacters(t *testing.T) {
	c := Must(config.Parse("shop.yaml", []byte(Shop(Roomy, Hourly))))
	def := c.Metrics[0]
	def.Description = strings.Repeat("销", 2000)
	if _, err := metric.CompileIn(c, def); err != nil {
		t.Errorf("2000 characters are refused: %v", err)
	}
	def.Description += "售"
	if _, err := metric.CompileIn(c, def); err == nil || !strings.Contains(err.Error(), "at most 2000 characters") {
		t.Errorf("2001 characters give %v", err)
	}
}

func TestAFunnelsTimeLimitMustFitItsWindow(t *testing.T) {
	for settings, fits := range map[string]bool{"window: 1d": false, "window: 1w": true, "window: 7d, every: 1d": true, "window: 1mo": true} {
		const funnel = ", measures: [{name: f, kind: funnel, within: 7d, steps: [{name: a, where: amount == 1}, {name: b, where: amount == 2}]}]"
		_, err := metric.CompileAll(Must(config.Parse("shop.yaml", []byte(Shop(Roomy, "name: m, "+settings+funnel)))))
		if fits {
			Check(t, err)
		} else if err == nil || !strings.Contains(err.Error(), "within: a funnel's steps must lie in one window, of 1d") {
			t.Errorf("%s: the error is %v", settings, err)
		}
	}
}
