package decode

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
)

// jsonParser reads one JSON object. Where a key is repeated, the last one wins.
// One walk serves both a projection and a whole decode, so the two cannot differ.
type jsonParser struct {
	root     pathNode
	out      []Value
	records  uint64
	tooDeep  bool
	repeated bool // a key with paths below it came twice
}

// NewJSONParser returns a parser for single JSON objects.
func NewJSONParser(paths []string) Parser { return &jsonParser{root: newPathTree(paths)} }

func (p *jsonParser) Project(record []byte, out []Value) drop.Reason {
	clear(out)
	p.out, p.records, p.repeated = out, p.records+1, false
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
		if i = p.container(b, i, 1, wanted, whole); i != bad && skipSpace(b, i) == len(b) {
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
	closer := b[i] + 2 // of both { and [
	if i = skipSpace(b, i+1); byteAt(b, i) == closer {
		return i + 1
	}
	for nth := 0; ; nth++ {
		var key []byte
		var path *pathNode
		if known := wanted.expected(nth, b[i:]); known != nil {
			path, i = known.path, skipSpace(b, i+known.length)
		} else if closer == '}' {
			start := i
			if key, i = scanKey(b, i); i == bad {
				return bad
			}
			path, i = wanted.learn(nth, key, b[start:i]), skipSpace(b, i)
		}
		var member *Node
		if whole != nil {
			whole.Children = append(whole.Children, Node{Name: string(key)})
			member = &whole.Children[len(whole.Children)-1]
		}
		if i = p.value(b, i, depth, path, member); i == bad {
			return bad
		}

		switch i = skipSpace(b, i); byteAt(b, i) {
		case ',':
			i = skipSpace(b, i+1)
		case closer:
			if whole != nil && closer == '}' {
				whole.Children = lastOfEachName(whole.Children)
			}
			return i + 1
		default:
			return bad
		}
	}
}

func (p *jsonParser) value(b []byte, i, depth int, path *pathNode, member *Node) (end int) {
	if path != nil && len(path.beyond) > 0 {
		p.repeated, path.metIn = p.repeated || path.metIn == p.records, p.records
	}
	kind, escaped := Number, false
	switch byteAt(b, i) {
	case '"':
		kind = Text
		end, escaped = scanString(b, i+1)
	case '{':
		kind, end = Object, p.container(b, i, depth+1, path, member)
	case '[':
		kind, end = Array, p.container(b, i, depth+1, nil, member)
	case 't':
		kind, end = Bool, scanWord(b, i, "true")
	case 'f':
		kind, end = Bool, scanWord(b, i, "false")
	case 'n':
		kind, end = Missing, scanWord(b, i, "null")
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
