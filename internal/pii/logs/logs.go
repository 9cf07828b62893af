// Package logs passes every line of the log through a scrubber. Nothing is meant
// to log a value; this is for what a library's error might quote.
package logs

import (
	"fmt"
	"io"
	"log/slog"
	"net/netip"
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/pii"
)

// New returns a logger at the configuration's level. Each of the secrets is
// hidden too, whatever it looks like.
func New(w io.Writer, c *config.Config, secrets ...string) *slog.Logger {
	var level slog.Level
	_ = level.UnmarshalText([]byte(c.LogLevel)) // checked with the configuration; empty is info
	s := scrubber{finder: c.Discovery.Finder(), config: c, secrets: secrets}
	return slog.New(slog.NewTextHandler(w, &slog.HandlerOptions{Level: level, ReplaceAttr: s.replace}))
}

type scrubber struct {
	finder  *pii.Finder
	config  *config.Config
	secrets []string
}

// replace is given the message too, and the attributes of every derived logger.
func (s scrubber) replace(_ []string, a slog.Attr) slog.Attr {
	if kind := a.Value.Kind(); kind != slog.KindString && kind != slog.KindAny {
		return a
	}
	text, isBytes := a.Value.Any().([]byte)
	if !isBytes {
		text = fmt.Append(nil, a.Value.Any())
	}
	var out strings.Builder
	end := 0
	for _, span := range s.finder.Find(text) {
		if span.Kind != pii.IP || !s.isServer(string(text[span.Start:span.End])) {
			fmt.Fprintf(&out, "%s[%s]", text[end:span.Start], span.Kind)
			end = span.End
		}
	}
	scrubbed := out.String() + string(text[end:])
	for _, secret := range s.secrets {
		if len(secret) >= 8 { // a shorter one would be found in every other word
			scrubbed = strings.ReplaceAll(scrubbed, secret, "[secret]")
		}
	}
	return slog.String(a.Key, scrubbed)
}

// isServer reports whether an address is this machine's or one that the
// configuration names. An operator needs those to find a fault.
func (s scrubber) isServer(text string) bool {
	address, _ := netip.ParseAddr(text)
	return address.IsLoopback() || address.IsUnspecified() || s.config.Mentions(text)
}
