package decode

import (
	"bytes"
	"unicode/utf8"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode/vector"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
)

// jsonParser reads one JSON object. Where a key is repeated, the last one wins.
// One walk serves both a projection and a whole decode, so the two cannot differ.
type jsonParser struct {
	root     pathNode
	order    keyOrder
	out      []Value
	records  uint64 // numbers them, so that pathNode.metIn need not be cleared between two
	tooDeep  bool
	repeated bool // a key with paths below it came twice
}

// NewJSONParser returns a parser for single JSON objects.
func NewJSONParser(paths []string) Parser { return &jsonParser{root: newPathTree(paths)} }

func (p *jsonParser) Project(record []byte, out []Value) drop.Reason {
	clear(out)
	p.out = out
	p.records++
	p.repeated = false
	reason := p.parse(record, &p.root, nil)
	if p.repeated && reason == drop.None { // undo what the earlier key gave
		clear(out)
		whole, _ := p.Whole(record)
		p.root.take(whole, out)
	}
	return reason
}

func (p *jsonParser) Whole(record []byte) (Node, drop.Reason) {
	whole := Node{Value: Value{Kind: Object}}
	reason := p.parse(record, nil, &whole)
	return whole, reason
}

func (p *jsonParser) parse(b []byte, wanted *pathNode, whole *Node) drop.Reason {
	if len(b) > MaxRecord && len(bytes.TrimSpace(b)) > MaxRecord {
		return drop.TooLarge
	}
	start := vector.None
	isASCII := false
	// Keys are remembered only for a projection, and not for a request that brings one event.
	if whole == nil && p.records > 1 && len(b) <= MaxRecord {
		start = p.order.outermost(p.records)
		isASCII = p.order.Load(b)
	}
	if !isASCII && !utf8.Valid(b) {
		return drop.BadEncoding
	}
	p.tooDeep = false
	if i := skipSpace(b, 0); byteAt(b, i) == '{' {
		end := p.object(b, i, 1, start, wanted, whole)
		if end != bad && skipSpace(b, end) == len(b) {
			return drop.None
		}
	}
	if p.tooDeep {
		return drop.TooDeep
	}
	return drop.Malformed
}

// object walks the object at i, and returns the position past it. It projects the
// paths under wanted, and adds every member to whole. Either may be nil.
//
// Unless start is None, it stands for this place in p.order, which has b loaded.
func (p *jsonParser) object(b []byte, i, depth int, start vector.Member, wanted *pathNode, whole *Node) int {
	if depth > MaxDepth {
		p.tooDeep = true
		return bad
	}
	brace := i
	last := start
	for i != bad { // i is at the brace, or just past a value
		if last != vector.None {
			var found []vector.Found
			i, last, found = p.order.Skip(i, last)
			p.takeSimple(b, found)
			if byteAt(b, i) == '}' {
				return i + 1
			}
			if next := p.order.expected(last, b[i:]); next != vector.None {
				key := &p.order.keys[next]
				i = p.value(b, i+len(key.lead), depth, next, key.path, nil)
				last = next
				continue
			}
		}

		keyAt, isClosed := nextItem(b, i, i == brace, '}')
		if isClosed {
			if whole != nil {
				whole.Children = LastOfEachName(whole.Children)
			}
			return keyAt
		}
		key, valueAt := scanKey(b, keyAt)
		if valueAt == bad {
			return bad
		}
		valueAt = skipSpace(b, valueAt)
		path := wanted.child(key)
		last = p.order.learn(start, last, b[i:valueAt], path)
		i = p.value(b, valueAt, depth, last, path, whole.addChild(key))
	}
	return bad
}

// array is object for an array, into which no path leads. start is for the objects in it.
func (p *jsonParser) array(b []byte, i, depth int, start vector.Member, whole *Node) int {
	if depth > MaxDepth {
		p.tooDeep = true
		return bad
	}
	for bracket := i; i != bad; {
		at, isClosed := nextItem(b, i, i == bracket, ']')
		if isClosed {
			return at
		}
		element := whole.addChild(nil)
		if byteAt(b, at) == '{' && element == nil {
			i = p.object(b, at, depth+1, start, nil, nil)
		} else {
			i = p.value(b, at, depth, vector.None, nil, element)
		}
	}
	return bad
}

// addChild returns a new member or element of n, or nil if n is.
func (n *Node) addChild(name []byte) *Node {
	if n == nil {
		return nil
	}
	n.Children = append(n.Children, Node{Name: string(name)})
	return &n.Children[len(n.Children)-1]
}

// takeSimple projects values that p.order has checked.
func (p *jsonParser) takeSimple(b []byte, found []vector.Found) {
	keys := p.order.keys
	out := p.out
	for _, f := range found {
		start := int(f.Start)
		end := int(f.End)
		kind := Number
		switch first := b[start]; {
		case first == '"':
			kind = Text
			start++
			end--
		case first == 'n':
			p.take(keys[f.Member].path, Value{})
			continue
		case first > '9':
			kind = Bool
		}
		if key := &keys[f.Member]; key.slot >= 0 {
			out[key.slot] = Value{kind, b[start:end]}
		} else {
			p.take(key.path, Value{kind, b[start:end]})
		}
	}
}

func (p *jsonParser) take(path *pathNode, v Value) {
	p.meet(path)
	path.set(p.out, v.Kind, v.Text)
}

// meet notes that the record has a key.
func (p *jsonParser) meet(path *pathNode) {
	if len(path.beyond) > 0 {
		p.repeated = p.repeated || path.metIn == p.records
		path.metIn = p.records
	}
}

// value walks the value at i, and gives it to path or else to member. Both may be nil.
// key is what p.order knows its key as.
func (p *jsonParser) value(b []byte, i, depth int, key vector.Member, path *pathNode, member *Node) (end int) {
	if path != nil {
		p.meet(path)
	}
	kind := Number
	escaped := false
	switch byteAt(b, i) {
	case '"':
		kind = Text
		end, escaped = scanString(b, i+1)
	case '{':
		kind = Object
		end = p.object(b, i, depth+1, p.order.inside(key, '{'), path, member)
	case '[':
		kind = Array
		end = p.array(b, i, depth+1, p.order.inside(key, '['), member)
	case 't':
		kind = Bool
		end = scanWord(b, i, "true")
	case 'f':
		kind = Bool
		end = scanWord(b, i, "false")
	case 'n':
		kind = Missing
		end = scanWord(b, i, "null")
	default:
		end = scanNumber(b, i)
	}
	if end == bad || path == nil && member == nil {
		return end
	}

	var text []byte
	switch {
	case escaped:
		text = unescape(b[i:end])
	case kind == Text:
		text = b[i+1 : end-1]
	case kind == Number || kind == Bool:
		text = b[i:end]
	}
	if path != nil {
		path.set(p.out, kind, text)
	} else {
		member.Value = Value{kind, text}
	}
	return end
}
