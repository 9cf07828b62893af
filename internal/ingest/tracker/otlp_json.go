package tracker

import (
	"errors"
	"strconv"
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
)

// OTLPJSON reads an export of OpenTelemetry's logs in JSON.
func OTLPJSON(r Request) (*Events, error) {
	export, err := cutObject(r.Body, "resourceLogs", "resource_logs", "resourceSpans", "resourceMetrics")
	if err != nil {
		return nil, err
	}
	// The protocol ignores unknown fields, but to ignore these would acknowledge what was not stored.
	if export["resourceLogs"] == nil && len(export) > 0 {
		return nil, errors.New("the body has no resourceLogs; send logs only, with keys in camel case")
	}
	events := &Events{maxBytes: r.MaxBytes}
	return events, eachElement(export["resourceLogs"], func(text []byte) error {
		logs, err := cutObject(text, "resource", "scopeLogs")
		if err != nil {
			return err
		}
		resource := jsonOrigin(logs["resource"])
		resource.fields = member(resource.fields, "attributes")
		return eachElement(logs["scopeLogs"], func(text []byte) error { return events.addJSONScope(r, resource, text) })
	})
}

func (e *Events) addJSONScope(r Request, resource logOrigin, text []byte) error {
	logs, err := cutObject(text, "scope", "logRecords")
	if err != nil {
		return err
	}
	scope := jsonOrigin(logs["scope"])
	return eachElement(logs["logRecords"], func(text []byte) error { return e.add(jsonRecord(text).event(r, resource, scope)) })
}

func jsonOrigin(text []byte) logOrigin {
	if text == nil {
		return logOrigin{}
	}
	sent, fault := parse(text)
	fields := newObject()
	for _, name := range []string{"name", "version"} {
		set(&fields, name, textNode(string(member(sent, name).Text)))
	}
	set(&fields, "attributes", jsonAttributes(member(sent, "attributes")))
	return logOrigin{fields, fault}
}

func jsonRecord(text []byte) logRecord {
	sent, fault := parse(text)
	if fault != drop.None {
		return logRecord{fault: fault}
	}
	record := logRecord{fields: newObject()}
	textOf := func(name string) string { return string(member(sent, name).Text) }
	nanoseconds := func(name string) uint64 {
		if textOf(name) == "" {
			return 0
		}
		digits, _ := decode.WholeNumber(member(sent, name).Text) // with none, the next line fails
		n, err := strconv.ParseUint(string(digits), 10, 64)
		if err != nil {
			record.fault = drop.BadTime
		}
		return n
	}
	record.time = nanoseconds("timeUnixNano")
	record.observed = nanoseconds("observedTimeUnixNano")

	if textOf("severityNumber") != "0" { // which Protobuf would leave out
		set(&record.fields, "severity_number", member(sent, "severityNumber"))
	}
	set(&record.fields, "severity_text", textNode(textOf("severityText")))
	set(&record.fields, "event_name", textNode(textOf("eventName")))
	set(&record.fields, "trace_id", textNode(strings.ToLower(textOf("traceId"))))
	set(&record.fields, "span_id", textNode(strings.ToLower(textOf("spanId"))))
	set(&record.fields, "body", jsonValue(member(sent, "body")))
	set(&record.fields, "attributes", jsonAttributes(member(sent, "attributes")))
	return record
}

// jsonAttributes makes an object of a list of keys and values.
func jsonAttributes(list decode.Node) decode.Node {
	object := newObject()
	for _, pair := range list.Children {
		value := jsonValue(member(pair, "value"))
		value.Name = string(member(pair, "key").Text)
		object.Children = append(object.Children, value)
	}
	return object
}

// jsonValue unwraps an AnyValue.
func jsonValue(wrapper decode.Node) decode.Node {
	for _, value := range wrapper.Children {
		if value.Kind == decode.Missing {
			continue
		}
		switch value.Name {
		case "stringValue", "boolValue", "bytesValue":
			return value
		case "intValue", "doubleValue":
			return asNumber(value)
		case "kvlistValue":
			return jsonAttributes(member(value, "values"))
		case "arrayValue":
			array := newArray()
			for _, element := range member(value, "values").Children {
				array.Children = append(array.Children, jsonValue(element))
			}
			return array
		}
	}
	return decode.Node{}
}
