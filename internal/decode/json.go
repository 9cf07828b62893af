package decode

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/go-faster/jx"

	"github.com/noisefloor-dp/noisefloor/internal/drop"
)

// jsonParser reads one JSON object. Where a key is repeated, the last one wins.
type jsonParser struct {
	root pathNode
	d    jx.Decoder
}

// NewJSONParser returns a parser for single JSON objects.
func NewJSONParser(paths []string) Parser { return &jsonParser{root: newPathTree(paths)} }

var errMalformed = errors.New("malformed")

func (p *jsonParser) Project(record []byte, out []Value) drop.Reason {
	clear(out)
	if reason := p.begin(record); reason != drop.None {
		return reason
	}
	return p.end(p.project(&p.root, out))
}

func (p *jsonParser) Whole(record []byte) (Node, drop.Reason) {
	if reason := p.begin(record); reason != drop.None {
		return Node{}, reason
	}
	node, err := p.whole()
	return node, p.end(err)
}

func (p *jsonParser) begin(record []byte) drop.Reason {
	switch {
	case len(record) > MaxRecord && len(bytes.TrimSpace(record)) > MaxRecord:
		return drop.TooLarge
	case !utf8.Valid(record): // jx does not check
		return drop.BadEncoding
	case tooDeep(record):
		return drop.TooDeep
	}
	if p.d.ResetBytes(record); p.d.Next() != jx.Object {
		return drop.Malformed
	}
	return drop.None
}

func (p *jsonParser) end(err error) drop.Reason {
	if err != nil || !errors.Is(p.d.Skip(), io.EOF) {
		return drop.Malformed
	}
	return drop.None
}

func (p *jsonParser) project(at *pathNode, out []Value) error {
	return p.d.ObjBytes(func(d *jx.Decoder, key []byte) error {
		child := at.child(key)
		if child == nil {
			return d.Skip()
		}
		child.forget(out)
		if len(child.children) > 0 && d.Next() == jx.Object {
			child.set(out, Value{Kind: Object})
			return p.project(child, out)
		}
		v, err := p.value()
		child.set(out, v)
		return err
	})
}

func (p *jsonParser) value() (Value, error) {
	switch p.d.Next() {
	case jx.String:
		text, err := p.d.StrBytes()
		return Value{Text, text}, err
	case jx.Number:
		text, err := p.d.Raw()
		return Value{Number, bytes.TrimSpace(text)}, err
	case jx.Bool:
		text, err := p.d.Raw()
		return Value{Bool, bytes.TrimSpace(text)}, err
	case jx.Null:
		return Value{}, p.d.Null()
	case jx.Object:
		return Value{Kind: Object}, p.d.Skip()
	case jx.Array:
		return Value{Kind: Array}, p.d.Skip()
	default:
		return Value{}, errMalformed
	}
}

func (p *jsonParser) whole() (n Node, err error) {
	add := func(name string) error {
		child, err := p.whole()
		child.Name = name
		n.Children = append(n.Children, child)
		return err
	}
	switch p.d.Next() {
	case jx.Object:
		n.Kind = Object
		err = p.d.Obj(func(_ *jx.Decoder, key string) error { return add(key) })
		n.Children = lastOfEachName(n.Children)
	case jx.Array:
		n.Kind = Array
		err = p.d.Arr(func(*jx.Decoder) error { return add("") })
	default:
		n.Value, err = p.value()
	}
	return n, err
}

func lastOfEachName(nodes []Node) []Node {
	left := make(map[string]int, len(nodes))
	for _, n := range nodes {
		left[n.Name]++
	}
	return slices.DeleteFunc(nodes, func(n Node) bool {
		left[n.Name]--
		return left[n.Name] > 0
	})
}

func tooDeep(record []byte) bool {
	if len(record) <= 2*MaxDepth || bytes.Count(record, []byte("{"))+bytes.Count(record, []byte("[")) <= MaxDepth {
		return false
	}
	var v valueCutter
	for _, b := range record {
		if v.take(b); v.depth > MaxDepth {
			return true
		}
	}
	return false
}
