package protobuf

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"unicode/utf8"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
)

// maxValues stops a few bytes from standing for endless fields that have their defaults.
const maxValues = 1 << 18

// NoBytes is how a field of bytes is read if it is empty. Any bytes follow this in hexadecimal.
const NoBytes = "0x"

// Read reads what follows the schema's id in a frame: the indexes of a message's type, and the message.
func (s *Schema) Read(body []byte) (decode.Node, drop.Reason) {
	descriptor, data := s.typeOf(body)
	if descriptor == nil {
		return decode.Node{}, drop.Malformed
	}
	message := dynamicpb.NewMessage(descriptor)
	if !unmarshal(data, message) {
		return decode.Node{}, drop.Malformed
	}
	r := reader{left: maxValues}
	whole := r.message(message, 1)
	if r.fault == drop.None && whole.Kind != decode.Object {
		r.fault = drop.Malformed
	}
	return whole, r.fault
}

// unmarshal reports whether the data is well formed.
func unmarshal(data []byte, into *dynamicpb.Message) (ok bool) {
	// The library panics on a map's entry whose key comes again with another wire
	// type. One such message would stop the service at every start.
	defer func() { _ = recover() }()
	// The limit is above ours, so that a message which is a little too deep is dropped as that.
	options := proto.UnmarshalOptions{AllowPartial: true, DiscardUnknown: true, RecursionLimit: 4 * decode.MaxDepth}
	return options.Unmarshal(data, into) == nil
}

// typeOf follows the indexes, which are a count and then that many, as zigzag
// varints. A count of 0 is short for the first message. It returns nil if they lead nowhere.
func (s *Schema) typeOf(body []byte) (_ protoreflect.MessageDescriptor, rest []byte) {
	count, size := binary.Varint(body)
	if size <= 0 || count < 0 {
		return nil, nil
	}
	rest = body[size:]
	found := s.messages[0]
	among := s.messages
	for range count {
		index, size := binary.Varint(rest)
		if size <= 0 || index < 0 || index >= int64(len(among)) {
			return nil, nil
		}
		rest = rest[size:]
		found = among[index]
		among = found.nested
	}
	return found.descriptor, rest
}

// reader turns one message into nodes.
type reader struct {
	left  int // of maxValues
	fault drop.Reason
}

// message gives a field that is not set its default, unless the field can tell
// the two apart: proto3 writes nothing at all for a plain 0, false or first enum value.
func (r *reader) message(m protoreflect.Message, depth int) decode.Node {
	if depth > decode.MaxDepth {
		r.fault = drop.TooDeep
	}
	fields := m.Descriptor().Fields()
	r.spend(fields.Len())
	if r.fault != drop.None {
		return decode.Node{}
	}
	n := decode.Node{Value: decode.Value{Kind: decode.Object}, Children: make([]decode.Node, 0, fields.Len())}
	for i := range fields.Len() {
		field := fields.Get(i)
		hasValue := m.Has(field) || !field.HasPresence() || field.HasDefault() && field.ContainingOneof() == nil
		if hasValue {
			child := r.field(field, m.Get(field), depth)
			child.Name = string(field.Name())
			n.Children = append(n.Children, child)
		}
	}
	return wellKnown(m.Descriptor().FullName(), n)
}

func (r *reader) field(field protoreflect.FieldDescriptor, v protoreflect.Value, depth int) (n decode.Node) {
	switch {
	case field.IsMap():
		n.Kind = decode.Object
		r.spend(v.Map().Len())
		for _, key := range sortedKeys(v.Map()) {
			child := r.single(field.MapValue(), v.Map().Get(key), depth+1)
			child.Name = key.String()
			r.checkText(child.Name)
			n.Children = append(n.Children, child)
		}
	case field.IsList():
		n.Kind = decode.Array
		r.spend(v.List().Len())
		for i := range v.List().Len() {
			n.Children = append(n.Children, r.single(field, v.List().Get(i), depth+1))
		}
	default:
		return r.single(field, v, depth)
	}
	return n
}

func (r *reader) spend(values int) {
	r.left -= values
	if r.left < 0 {
		r.fault = drop.TooLarge
	}
}

// sortedKeys gives a map one order, where the library's is random.
func sortedKeys(m protoreflect.Map) []protoreflect.MapKey {
	keys := make([]protoreflect.MapKey, 0, m.Len())
	for key := range m.Range {
		keys = append(keys, key)
	}
	slices.SortFunc(keys, func(a, b protoreflect.MapKey) int { return cmp.Compare(a.String(), b.String()) })
	return keys
}

func (r *reader) single(field protoreflect.FieldDescriptor, v protoreflect.Value, depth int) decode.Node {
	switch field.Kind() {
	case protoreflect.MessageKind, protoreflect.GroupKind:
		return r.message(v.Message(), depth+1)
	case protoreflect.BoolKind:
		return leaf(decode.Bool, strconv.AppendBool(nil, v.Bool()))
	case protoreflect.StringKind:
		r.checkText(v.String())
		return leaf(decode.Text, []byte(v.String()))
	case protoreflect.BytesKind:
		return leaf(decode.Text, fmt.Appendf([]byte(NoBytes), "%x", v.Bytes()))
	case protoreflect.EnumKind:
		if value := field.Enum().Values().ByNumber(v.Enum()); value != nil {
			return leaf(decode.Text, []byte(value.Name()))
		}
		return leaf(decode.Number, strconv.AppendInt(nil, int64(v.Enum()), 10))
	case protoreflect.FloatKind:
		text, kind := decode.AppendFloat(nil, v.Float(), 32)
		return leaf(kind, text)
	case protoreflect.DoubleKind:
		text, kind := decode.AppendFloat(nil, v.Float(), 64)
		return leaf(kind, text)
	case protoreflect.Uint32Kind, protoreflect.Uint64Kind, protoreflect.Fixed32Kind, protoreflect.Fixed64Kind:
		return leaf(decode.Number, strconv.AppendUint(nil, v.Uint(), 10))
	default:
		return leaf(decode.Number, strconv.AppendInt(nil, v.Int(), 10))
	}
}

// checkText is for proto2, whose strings the library does not check.
func (r *reader) checkText(text string) {
	if !utf8.ValidString(text) {
		r.fault = drop.BadEncoding
	}
}

func leaf(kind decode.Kind, text []byte) decode.Node {
	return decode.Node{Value: decode.Value{Kind: kind, Text: text}}
}
