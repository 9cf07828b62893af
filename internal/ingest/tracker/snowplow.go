package tracker

import (
	"cmp"
	"encoding/base64"
	"errors"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
)

// Snowplow reads a POST of Snowplow's tracker protocol. Its events get the names
// that their fields have in Snowplow's own warehouse tables.
func Snowplow(r Request) (*Events, error) {
	envelope, err := cutObject(r.Body, "data")
	if err != nil {
		return nil, err
	}
	if envelope["data"] == nil {
		return nil, errors.New(`the body has no data; send {"schema": "iglu:com.snowplowanalytics.snowplow/payload_data/...", "data": [...]}`)
	}
	events := &Events{maxBytes: r.MaxBytes}
	return events, eachElement(envelope["data"], func(text []byte) error { return events.add(snowplowEvent(r, text)) })
}

func snowplowEvent(r Request, text []byte) (decode.Node, drop.Reason) {
	sent, fault := parse(text)
	if fault != drop.None {
		return sent, fault
	}
	event := newObject()
	for _, parameter := range sent.Children {
		if name, known := snowplowTexts[parameter.Name]; known {
			set(&event, name, parameter)
		} else if name, known := snowplowNumbers[parameter.Name]; known {
			set(&event, name, asNumber(parameter))
		}
	}
	kind := snowplowKinds[string(member(sent, "e").Text)]
	set(&event, "event", textNode(kind.event))
	set(&event, "event_name", textNode(kind.name))
	addURLs(&event)
	fault = cmp.Or(addTimes(&event, sent, r), addSelfDescribing(&event, sent), addContexts(&event, sent))
	return event, fault
}

// addTimes works out derived_tstamp: the time that the caller vouches for, or else
// the device's once it is corrected, or else the time of receipt.
func addTimes(event *decode.Node, sent decode.Node, r Request) drop.Reason {
	times := map[string]time.Time{}
	for _, field := range [][2]string{{"dtm", "dvce_created_tstamp"}, {"stm", "dvce_sent_tstamp"}, {"ttm", "true_tstamp"}} {
		value := member(sent, field[0])
		if value.Kind == decode.Missing {
			continue
		}
		milliseconds, err := strconv.ParseInt(string(value.Text), 10, 64)
		if err != nil {
			return drop.BadTime
		}
		times[field[0]] = time.UnixMilli(milliseconds)
		set(event, field[1], timeNode(times[field[0]]))
	}

	derived := r.Received
	switch {
	case !times["ttm"].IsZero():
		derived = times["ttm"]
	case !times["dtm"].IsZero() && !times["stm"].Before(times["dtm"]):
		derived = r.corrected(times["dtm"], times["stm"])
	}
	set(event, "collector_tstamp", timeNode(r.Received))
	set(event, "derived_tstamp", timeNode(derived))
	return drop.None
}

// addURLs adds the parts of the page's and the referrer's addresses that people group by.
func addURLs(event *decode.Node) {
	if page, err := url.Parse(string(member(*event, "page_url").Text)); err == nil {
		set(event, "page_urlhost", validText(page.Hostname()))
		set(event, "page_urlpath", validText(page.EscapedPath()))
		query := page.Query()
		for _, name := range []string{"source", "medium", "campaign", "term", "content"} {
			set(event, "mkt_"+name, validText(query.Get("utm_"+name)))
		}
	}
	if referrer, err := url.Parse(string(member(*event, "page_referrer").Text)); err == nil {
		set(event, "refr_urlhost", validText(referrer.Hostname()))
		set(event, "refr_urlpath", validText(referrer.EscapedPath()))
	}
}

// validText is for what was percent-encoded. A link in another encoding should not cost its page view.
func validText(text string) decode.Node { return textNode(strings.ToValidUTF8(text, "\ufffd")) }

// addSelfDescribing adds a custom event's data, under a name such as unstruct_event_com_acme_purchase_1.
func addSelfDescribing(event *decode.Node, sent decode.Node) drop.Reason {
	described, fault := embedded(sent, "ue_pr", "ue_px")
	if fault != drop.None || described.Kind == decode.Missing {
		return fault
	}
	s, ok := schemaOf(described)
	if !ok {
		return drop.Malformed
	}
	set(event, "event_vendor", textNode(s.vendor))
	set(event, "event_name", textNode(s.name))
	set(event, "unstruct_event_"+s.field(), member(described, "data"))
	return drop.None
}

// addContexts adds the entities of each schema as an array, such as contexts_com_acme_user_1.
// No path leads into an array, so the first of them is also context_com_acme_user_1.
func addContexts(event *decode.Node, sent decode.Node) drop.Reason {
	entities, fault := embedded(sent, "co", "cx")
	if fault != drop.None {
		return fault
	}
	bySchema := map[string][]decode.Node{}
	for _, entity := range entities.Children {
		s, ok := schemaOf(entity)
		if !ok {
			return drop.Malformed
		}
		field := s.field()
		bySchema[field] = append(bySchema[field], member(entity, "data"))
	}
	for _, field := range slices.Sorted(maps.Keys(bySchema)) {
		all := newArray()
		all.Name = "contexts_" + field
		all.Children = bySchema[field]
		first := all.Children[0]
		first.Name = "context_" + field
		event.Children = append(event.Children, all, first)
	}
	return drop.None
}

// Trackers differ in their alphabet and their padding.
var toURLAlphabet = strings.NewReplacer("+", "-", "/", "_", "=", "")

// embedded returns the data of the JSON that an event holds as text, under one name, or in base64, under another.
func embedded(sent decode.Node, plain, encoded string) (decode.Node, drop.Reason) {
	text := member(sent, plain).Text
	if len(text) == 0 {
		var err error
		text, err = base64.RawURLEncoding.DecodeString(toURLAlphabet.Replace(string(member(sent, encoded).Text)))
		if err != nil {
			return decode.Node{}, drop.Malformed
		}
	}
	if len(text) == 0 {
		return decode.Node{}, drop.None
	}
	wrapper, fault := parse(text)
	return member(wrapper, "data"), fault
}

// schema names the shape of some data. Versions with one model are compatible.
type schema struct{ vendor, name, model string }

var (
	igluURI   = regexp.MustCompile(`^iglu:([\w.-]+)/([\w-]+)/[\w-]+/(\d+)-\d+-\d+$`)
	wordStart = regexp.MustCompile(`([^A-Z_])([A-Z])`)
	separator = strings.NewReplacer(".", "_", "-", "_")
)

func schemaOf(described decode.Node) (schema, bool) {
	parts := igluURI.FindStringSubmatch(string(member(described, "schema").Text))
	if parts == nil {
		return schema{}, false
	}
	return schema{vendor: parts[1], name: parts[2], model: parts[3]}, true
}

// field returns the schema in snake case, as in com_acme_add_to_cart_1.
func (s schema) field() string {
	name := wordStart.ReplaceAllString(separator.Replace(s.name), "${1}_$2")
	return strings.ToLower(separator.Replace(s.vendor) + "_" + name + "_" + s.model)
}
