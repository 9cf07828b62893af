package starter

import (
	"bytes"
	"cmp"
	"fmt"
	"net/netip"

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

// withLogHints settles the time of an access log.
func (s *sample) withLogHints(h Hints) Hints {
	if s.stream.Format.IsLog() && s.find("time") != nil {
		h.Time = cmp.Or(h.Time, "time")
	}
	return h
}

// visitor chooses the person of an access log. That is the address and not the user,
// since a server logs any name that a visitor cares to send. It asks if the address may be a proxy's.
func (s *sample) visitor(ip *idColumn, events int, h Hints) (person, error) {
	for _, c := range s.columns {
		if !holdsOtherAddresses(c, ip) {
			continue
		}
		if other := newIDColumn(c); other.count >= manyValues { // the servers' own are few
			doubt := fmt.Sprintf("%s holds other addresses than %s, which may then be a proxy's.", other, ip)
			return (&idSurvey{events: events}).ask(doubt, ip, other, h)
		}
	}
	p := person{columns: []*idColumn{ip}}
	p.why.add("The person is %s, the visitor's address. It is %s.", ip, ip.evidence(events))
	if user := s.find("user"); user != nil && newIDColumn(user).rows > 0 {
		p.why.add("Not %s, since a server logs any name that a visitor sends.", user)
	}
	p.why.add("People who share an address count as one, and someone who has several counts as several.")
	if ip.count < manyValues && ip.rows >= 10*manyValues {
		p.why.add("So few addresses are probably a proxy's. If so, have the server log the visitor's instead.")
	}
	return p, nil
}

// holdsOtherAddresses reports whether, in most rows, a column starts with an address that is not the row's ip.
func holdsOtherAddresses(c *column, ip *idColumn) bool {
	rows := 0
	for row, v := range c.values {
		first, _, _ := bytes.Cut(v.Text, []byte(","))
		_, err := netip.ParseAddr(string(first))
		rows += points(err == nil && !bytes.Equal(first, ip.values[row].Text), 1)
	}
	return 2*rows > len(c.values)
}

// settleLog has the metrics count requests by their status.
func (w *writer) settleLog() {
	w.amount = nil
	if status := w.find("status"); status != nil && status.Class == config.Public {
		w.group = status
	}
}
