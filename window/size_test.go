package window_test

import (
	"testing"

	"github.com/noisefloor-dp/noisefloor/window"
)

func size(t *testing.T, text string) window.Size {
	t.Helper()
	s, err := window.ParseSize(text)
	if err != nil {
		t.Fatalf("ParseSize(%q): %v", text, err)
	}
	return s
}

func TestEachSizeHasOneSpelling(t *testing.T) {
	for text, want := range map[string]string{
		"1s": "1s", "90s": "90s", "300s": "5m", "1h30m": "90m", "60m": "1h", "36h": "36h",
		"24h": "1d", "168h": "1w", "14d": "2w", "30d": "30d", "3mo": "3mo", "1y": "12mo", "100y": "1200mo",
	} {
		if s := size(t, text); s.String() != want || s != size(t, want) {
			t.Errorf("%s is spelt %s, want %s", text, s, want)
		}
	}
}

func TestWhatIsNotASizeIsRefused(t *testing.T) {
	for _, text := range []string{
		"", "5", "d", "0s", "0d", "0mo", "-1h", "-1d", "500ms", "1500ms", "1.5d", "1 d", "1D", "1d12h",
		"101y", "36601d", "900000h", "900001h", "99999999999999999999w",
	} {
		if s, err := window.ParseSize(text); err == nil || !s.IsZero() {
			t.Errorf("ParseSize(%q) = %v, %v", text, s, err)
		}
	}
}

func TestWhichSizesTileAPeriod(t *testing.T) {
	for _, c := range []struct {
		size, period string
		want         bool
	}{
		{"5m", "1h", true}, {"5m", "1d", true}, {"1h", "1mo", true}, {"1d", "1d", true},
		{"1d", "1w", true}, {"1d", "1mo", true}, {"1w", "2w", true}, {"3mo", "1y", true},
		{"7m", "1h", false}, {"7h", "1w", false}, {"2h", "1h", false}, {"1d", "36h", false},
		{"2d", "1w", false}, {"1w", "1mo", false}, {"1mo", "1d", false}, {"5mo", "1y", false},
	} {
		if got := size(t, c.size).Tiles(size(t, c.period)); got != c.want {
			t.Errorf("%s tiles %s: %v", c.size, c.period, got)
		}
	}
	if hour, none := size(t, "1h"), (window.Size{}); hour.Tiles(none) || none.Tiles(hour) {
		t.Error("the zero Size tiles or is tiled")
	}
}
