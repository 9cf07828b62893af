package tracker

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"iter"
	"math"
	"strconv"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
)

// A tag is a field's number and its wire type. A field with another type than
// these say is unknown, and so is passed over, as Protobuf has it.
type tag uint64

const (
	varint    = tag(protowire.VarintType)
	fixed64   = tag(protowire.Fixed64Type)
	delimited = tag(protowire.BytesType)
)

// The fields that are read, from OpenTelemetry's logs.proto, resource.proto and common.proto.
const (
	exportResourceLogs = 1<<3 | delimited

	// ResourceLogs and ScopeLogs have one shape: where the logs are from, and then the logs.
	logsOrigin  = 1<<3 | delimited
	logsContent = 2<<3 | delimited

	resourceAttributes = 1<<3 | delimited

	scopeName       = 1<<3 | delimited
	scopeVersion    = 2<<3 | delimited
	scopeAttributes = 3<<3 | delimited

	recordTime           = 1<<3 | fixed64
	recordSeverityNumber = 2<<3 | varint
	recordSeverityText   = 3<<3 | delimited
	recordBody           = 5<<3 | delimited
	recordAttributes     = 6<<3 | delimited
	recordTraceID        = 9<<3 | delimited
	recordSpanID         = 10<<3 | delimited
	recordObservedTime   = 11<<3 | fixed64
	recordEventName      = 12<<3 | delimited

	pairKey   = 1<<3 | delimited
	pairValue = 2<<3 | delimited

	valueString = 1<<3 | delimited
	valueBool   = 2<<3 | varint
	valueInt    = 3<<3 | varint
	valueDouble = 4<<3 | fixed64
	valueArray  = 5<<3 | delimited
	valuePairs  = 6<<3 | delimited
	valueBytes  = 7<<3 | delimited

	listValues = 1<<3 | delimited
)

// OTLPProtobuf reads an export of OpenTelemetry's logs in Protobuf.
func OTLPProtobuf(r Request) (*Events, error) {
	events := &Events{maxBytes: r.MaxBytes}
	var envelope protoReader
	for resourceLogs := range envelope.each(r.Body, exportResourceLogs) {
		resource := protoResource(envelope.last(resourceLogs, logsOrigin))
		for scopeLogs := range envelope.each(resourceLogs, logsContent) {
			scope := protoScope(envelope.last(scopeLogs, logsOrigin))
			for record := range envelope.each(scopeLogs, logsContent) {
				if err := events.add(protoRecord(record).event(r, resource, scope)); err != nil {
					return nil, err
				}
			}
		}
	}
	if envelope.fault != drop.None {
		return events, errors.New("the body is not an ExportLogsServiceRequest in Protobuf; for JSON, send Content-Type: application/json")
	}
	return events, nil
}

func protoResource(message []byte) logOrigin {
	if message == nil {
		return logOrigin{}
	}
	if len(message) > decode.MaxRecord {
		return logOrigin{fault: drop.TooLarge}
	}
	var p protoReader
	fields := p.attributes(message, resourceAttributes, 0)
	return logOrigin{fields, p.fault}
}

func protoScope(message []byte) logOrigin {
	if message == nil {
		return logOrigin{}
	}
	if len(message) > decode.MaxRecord {
		return logOrigin{fault: drop.TooLarge}
	}
	var p protoReader
	fields := newObject()
	set(&fields, "name", textNode(p.text(p.last(message, scopeName))))
	set(&fields, "version", textNode(p.text(p.last(message, scopeVersion))))
	set(&fields, "attributes", p.attributes(message, scopeAttributes, 0))
	return logOrigin{fields, p.fault}
}

func protoRecord(message []byte) logRecord {
	if len(message) > decode.MaxRecord {
		return logRecord{fault: drop.TooLarge}
	}
	var p protoReader
	record := logRecord{fields: newObject()}
	for f := range p.fields(message) {
		switch f.tag {
		case recordTime:
			record.time = f.number
		case recordObservedTime:
			record.observed = f.number
		case recordSeverityNumber:
			if f.number != 0 {
				set(&record.fields, "severity_number", scalar(decode.Number, strconv.FormatUint(f.number, 10)))
			}
		case recordSeverityText:
			set(&record.fields, "severity_text", textNode(p.text(f.bytes)))
		case recordEventName:
			set(&record.fields, "event_name", textNode(p.text(f.bytes)))
		case recordTraceID:
			set(&record.fields, "trace_id", textNode(hex.EncodeToString(f.bytes)))
		case recordSpanID:
			set(&record.fields, "span_id", textNode(hex.EncodeToString(f.bytes)))
		case recordBody:
			set(&record.fields, "body", p.value(f.bytes, 0))
		}
	}
	set(&record.fields, "attributes", p.attributes(message, recordAttributes, 0))
	record.fault = p.fault
	return record
}

// protoReader reads messages, and remembers the first fault that it meets. Each record has its own.
type protoReader struct{ fault drop.Reason }

type protoField struct {
	tag    tag
	number uint64
	bytes  []byte
}

func (p *protoReader) fail(reason drop.Reason) { p.fault = cmp.Or(p.fault, reason) }

func (p *protoReader) fields(message []byte) iter.Seq[protoField] {
	return func(yield func(protoField) bool) {
		for rest := message; len(rest) > 0; {
			number, kind, n := protowire.ConsumeTag(rest)
			if n < 0 {
				p.fail(drop.Malformed)
				return
			}
			rest = rest[n:]
			f := protoField{tag: tag(protowire.EncodeTag(number, kind))}
			switch kind {
			case protowire.VarintType:
				f.number, n = protowire.ConsumeVarint(rest)
			case protowire.Fixed64Type:
				f.number, n = protowire.ConsumeFixed64(rest)
			case protowire.BytesType:
				f.bytes, n = protowire.ConsumeBytes(rest)
			default:
				n = protowire.ConsumeFieldValue(number, kind, rest)
			}
			if n < 0 {
				p.fail(drop.Malformed)
				return
			}
			rest = rest[n:]
			if !yield(f) {
				return
			}
		}
	}
}

// each gives the contents of a repeated field.
func (p *protoReader) each(message []byte, wanted tag) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for f := range p.fields(message) {
			if f.tag == wanted && !yield(f.bytes) {
				return
			}
		}
	}
}

// last returns the content of a single field, or nil.
func (p *protoReader) last(message []byte, wanted tag) []byte {
	var last []byte
	for content := range p.each(message, wanted) {
		last = content
	}
	return last
}

func (p *protoReader) text(content []byte) string {
	if !utf8.Valid(content) {
		p.fail(drop.BadEncoding)
	}
	return string(content)
}

// attributes makes an object of a repeated field of keys and values.
func (p *protoReader) attributes(message []byte, field tag, depth int) decode.Node {
	object := newObject()
	for pair := range p.each(message, field) {
		value := p.value(p.last(pair, pairValue), depth+1)
		value.Name = p.text(p.last(pair, pairKey))
		object.Children = append(object.Children, value)
	}
	return object
}

// value unwraps an AnyValue.
func (p *protoReader) value(message []byte, depth int) decode.Node {
	var value decode.Node
	if depth > decode.MaxDepth {
		p.fail(drop.TooDeep)
		return value
	}
	for f := range p.fields(message) {
		switch f.tag {
		case valueString:
			value = scalar(decode.Text, p.text(f.bytes))
		case valueBool:
			value = scalar(decode.Bool, strconv.FormatBool(f.number != 0))
		case valueInt:
			value = scalar(decode.Number, strconv.FormatInt(int64(f.number), 10))
		case valueDouble: // NaN and the infinities stay text, since JSON has no such numbers
			value = asNumber(textNode(strconv.FormatFloat(math.Float64frombits(f.number), 'f', -1, 64)))
		case valueBytes:
			value = scalar(decode.Text, base64.StdEncoding.EncodeToString(f.bytes))
		case valuePairs:
			value = p.attributes(f.bytes, listValues, depth)
		case valueArray:
			value = newArray()
			for element := range p.each(f.bytes, listValues) {
				value.Children = append(value.Children, p.value(element, depth+1))
			}
		}
	}
	return value
}
