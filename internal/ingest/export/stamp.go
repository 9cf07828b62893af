package export

import (
	"bytes"
	"crypto/hmac"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/kafka"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/mask"
)

// The headers of an exported record.
const (
	PolicyHeader      = "noisefloor-policy-version"
	IDHeader          = kafka.ExportHeader // the same in a record that is delivered twice
	SourceHeader      = "noisefloor-source"
	FingerprintHeader = "noisefloor-fingerprint"
)

// OverHTTP is the source of a record that came in a request. Any other's is TOPIC/PARTITION/OFFSET.
const OverHTTP = "http"

// Stamper makes the messages of one export, and checks those that claim to be.
type Stamper struct {
	policy  *mask.Policy
	export  string // its name
	isKeyed bool   // by the person's token, which the audience may see
}

// NewStamper returns the stamper of an export.
func NewStamper(p *mask.Policy, x config.Export) Stamper {
	masks := p.Masks(x.Clearance)
	hidesPerson := slices.ContainsFunc(p.Dataset.Person, func(field string) bool { return masks[field].Kind != config.MaskToken })
	return Stamper{p, x.Name, !hidesPerson}
}

// Key returns the key of a record's message, which may be nil.
func (s Stamper) Key(c ingest.Copy) []byte {
	if !s.isKeyed || len(c.Person) == 0 {
		return nil
	}
	return c.Person
}

// Message returns the message of a record that a version of the policy has masked.
func (s Stamper) Message(c ingest.Copy, policy int, id []byte) *kgo.Record {
	m := &kgo.Record{Key: s.Key(c), Value: c.Record, Headers: []kgo.RecordHeader{
		{Key: PolicyHeader, Value: strconv.AppendInt(nil, int64(policy), 10)},
		{Key: IDHeader, Value: id},
	}}
	switch {
	case strings.Contains(c.From.Source, "/"): // only a topic's has a partition
		m.Headers = append(m.Headers, kgo.RecordHeader{Key: SourceHeader, Value: fmt.Appendf(nil, "%s/%d", c.From.Source, c.From.Line)})
	case c.From.Source != "": // format 1 did not store it
		m.Headers = append(m.Headers, kgo.RecordHeader{Key: SourceHeader, Value: []byte(OverHTTP)})
	}
	m.Headers = append(m.Headers, kgo.RecordHeader{Key: FingerprintHeader, Value: s.fingerprint(m)})
	return m
}

// IsGenuine reports whether a message has this export's fingerprint of what it holds and
// says. It must have no other header, since anything could be in one.
func (s Stamper) IsGenuine(m *kgo.Record) bool {
	isForeign := func(h kgo.RecordHeader) bool {
		return !slices.Contains([]string{PolicyHeader, IDHeader, SourceHeader, FingerprintHeader}, h.Key)
	}
	return !slices.ContainsFunc(m.Headers, isForeign) && hmac.Equal(HeaderOf(m, FingerprintHeader), s.fingerprint(m))
}

// fingerprint covers only what the message itself shows, so it tells its audience nothing more,
// and the export's name, so that a record for one audience does not pass in another's topic.
func (s Stamper) fingerprint(m *kgo.Record) []byte {
	sum := s.policy.Fingerprint([]byte(s.export), HeaderOf(m, PolicyHeader), HeaderOf(m, IDHeader), HeaderOf(m, SourceHeader), m.Key, m.Value)
	return hex.AppendEncode(nil, sum[:])
}

// HeaderOf returns the value of a message's header, or nil. If it has several of that name, they are joined.
func HeaderOf(m *kgo.Record, key string) []byte {
	var values [][]byte
	for _, h := range m.Headers {
		if h.Key == key {
			values = append(values, h.Value)
		}
	}
	if len(values) == 0 {
		return nil
	}
	return bytes.Join(values, []byte(","))
}
