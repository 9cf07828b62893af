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
