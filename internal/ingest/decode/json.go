package decode

import (
	"bytes"
	"unicode/utf8"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
)

// jsonParser reads one JSON object. Where a key is repeated, the last one wins.
// One walk serves both a projection and a whole decode, so the two cannot differ.
type jsonParser struct {
	root     pathNode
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
	if !utf8.Valid(b) {
		return drop.BadEncoding
	}
	p.tooDeep = false
	if i := skipSpace(b, 0); byteAt(b, i) == '{' {
		end := p.container(b, i, 1, wanted, whole)
		if end != bad && skipSpace(b, end) == len(b) {
			return drop.None
		}
	}
	if p.tooDeep {
		return drop.TooDeep
	}
	return drop.Malformed
}

// container walks the object or array at i, and returns the position past it.
// It projects the paths under wanted, and adds every member to whole. Either may be nil.
func (p *jsonParser) container(b []byte, i, depth int, wanted *pathNode, whole *Node) int {
	if depth > MaxDepth {
		p.tooDeep = true
		return bad
	}
	closer := b[i] + 2 // in ASCII, } stands two after {, and ] two after [
	i = skipSpace(b, i+1)
	if byteAt(b, i) == closer {
		return i + 1
	}
	for nth := 0; ; nth++ {
		var key []byte
		var path *pathNode
		if known := wanted.expected(nth, b[i:]); known != nil {
			path = known.path
			i = skipSpace(b, i+known.length)
		} else if closer == '}' {
			start := i
			key, i = scanKey(b, i)
			if i == bad {
				return bad
			}
			path = wanted.learn(nth, key, b[start:i])
			i = skipSpace(b, i)
		}
		var member *Node
		if whole != nil {
			whole.Children = append(whole.Children, Node{Name: string(key)})
			member = &whole.Children[len(whole.Children)-1]
		}
		i = p.value(b, i, depth, path, member)
		if i == bad {
			return bad
		}

		i = skipSpace(b, i)
		switch byteAt(b, i) {
		case ',':
			i = skipSpace(b, i+1)
		case closer:
			if whole != nil && closer == '}' {
				whole.Children = LastOfEachName(whole.Children)
			}
			return i + 1
		default:
			return bad
		}
	}
}

// value walks the value at i, and gives it to path or else to member. Both may be nil.
func (p *jsonParser) value(b []byte, i, depth int, path *pathNode, member *Node) (end int) {
	if path != nil && len(path.beyond) > 0 {
		p.repeated = p.repeated || path.metIn == p.records
		path.metIn = p.records
	}
	kind := Number
	escaped := false
	switch byteAt(b, i) {
	case '"':
		kind = Text
		end, escaped = scanString(b, i+1)
	case '{':
		kind = Object
		end = p.container(b, i, depth+1, path, member)
	case '[':
		kind = Array
		end = p.container(b, i, depth+1, nil, member)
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
