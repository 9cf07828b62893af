package starter

import (
	"cmp"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/pii/discover"
)

// options returns how to take a first look at a file.
func (h Hints) options() decode.Options {
	return decode.Options{
		Encoding:     h.Encoding,
		GuessWrapper: func(head []byte) string { return discover.Wrapper(head, h.Person) },
	}
}

// formatSettings returns the settings under input that the sample's format calls for.
func (w *writer) formatSettings() []string {
	switch {
	case w.stream.Format.IsLog(): // so that a log whose first line is damaged is still read
		return []string{"format: " + string(w.stream.Format)}
	case w.stream.Wrapper != "":
		return []string{"wrapper: " + discover.Quote(w.stream.Wrapper)}
	}
	return nil
}

// withLogHints settles the person and the time of an access log. The person is the
// address and not the user, since a server logs any name that a visitor cares to send.
func (s *sample) withLogHints(h Hints) Hints {
	if !s.stream.Format.IsLog() {
		return h
	}
	if s.find("ip") != nil {
		h.Person = cmp.Or(h.Person, "ip")
	}
	if s.find("time") != nil {
		h.Time = cmp.Or(h.Time, "time")
	}
	return h
}

// settleLog has the metrics count requests by their status.
func (w *writer) settleLog() {
	w.amount = nil
	if status := w.find("status"); status != nil && status.Class == config.Public {
		w.group = status
	}
}
