package config

import (
	"encoding"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

// binder fills the configuration from a YAML tree, by its json tags.
//
// The library's own decoder turns k: 5.5 into 5 and the label 007 into 7, and
// forgets lines. This one takes each scalar as it was typed and notes its line.
// A scalar may stand for a list of one, or for the field tagged "short". A field
// tagged empty:"no" may be left out, but not left blank or 0, which would pass for that.
type binder struct {
	dir     string
	lines   map[string]int
	anchors map[string]ast.Node
	visited int // nodes, which aliases can multiply
}

// Limits on the nodes visited. A merge has the lower one, since merges that go
// round in a circle also deepen the stack.
const (
	maxNodes         = 1 << 20
	maxNodesForMerge = 1 << 16
)

// bind parses YAML into a struct, and notes each setting's line in c.
func (c origin) bind(source []byte, into any) *Error {
	text := strings.ReplaceAll(string(source), "\r\n", "\n")
	lines := strings.Split(text, "\n")
	if i := slices.IndexFunc(lines, func(line string) bool { return !utf8.ValidString(line) }); i >= 0 {
		return &Error{File: c.file, Line: i + 1, Problem: "this line is not UTF-8; save the file as UTF-8"}
	}
	tokens := lexer.Tokenize(text + "\n") // the parser loses a tag that ends the file
	if line := tooDeepAt(tokens); line > 0 {
		return &Error{File: c.file, Line: line, Problem: "this is nested more than 32 levels deep; check the brackets"}
	}
	file, err := parser.Parse(tokens, 0)
	if err != nil {
		// Only the message: the library's full text quotes lines, which may hold secrets.
		if e, ok := errors.AsType[yaml.Error](err); ok && e.GetToken() != nil {
			line := e.GetToken().Position.Line
			message, _, _ := strings.Cut(e.GetMessage(), ": ") // what follows is text from the file
			fix := syntaxFix(lines[min(max(line, 1), len(lines))-1])
			return &Error{File: c.file, Line: line, Problem: "not valid YAML: " + message + "; " + fix}
		}
		return &Error{File: c.file, Problem: "not valid YAML"}
	}
	docs := slices.DeleteFunc(file.Docs, func(d *ast.DocumentNode) bool { return d.Body == nil || d.Body.Type() == ast.DirectiveType })
	if len(docs) > 1 {
		return &Error{File: c.file, Line: docs[1].Body.GetToken().Position.Line, Problem: "a second YAML document starts here; remove the --- above it"}
	}
	b := binder{dir: filepath.Dir(c.file), lines: c.lines, anchors: map[string]ast.Node{}}
	for _, doc := range docs {
		if err := b.bind("", doc.Body, reflect.ValueOf(into).Elem()); err != nil {
			return c.Locate(err)
		}
	}
	return nil
}

// tooDeepAt returns the first line that nests too deeply, or 0. The parser's memory grows with the square of the depth.
func tooDeepAt(tokens token.Tokens) (line int) {
	var brackets, dashes int
	for _, t := range tokens {
		if t.Position.Line != line {
			line = t.Position.Line
			dashes = 0
		}
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets--
		case token.SequenceEntryType, token.MappingKeyType:
			dashes++
		default:
		}
		if brackets+dashes > 32 {
			return line
		}
	}
	return 0
}

var startsWithMark = regexp.MustCompile(`: +[!&*|>@%]\w`)

// syntaxFix names the causes that are hard to see in an editor.
func syntaxFix(line string) string {
	switch {
	case strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
		return "indent with spaces, not tabs"
	case strings.ContainsRune(line, '\u00a0'):
		return "the line has a no-break space; type an ordinary one"
	case startsWithMark.MatchString(line):
		return "put quotes around a value that starts with one of ! & * | > @ %"
	}
	return "check the indentation, brackets and quotes"
}

func (b *binder) bind(path string, node ast.Node, v reflect.Value) *Error {
	if b.lines[path] == 0 {
		b.lines[path] = node.GetToken().Position.Line
	}
	node, err := b.resolve(path, node)
	if err != nil || node.Type() == ast.NullType {
		return err
	}
	if v.Kind() == reflect.Pointer {
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	_, isText := v.Addr().Interface().(encoding.TextUnmarshaler)
	switch n := node.(type) {
	case *ast.MappingNode:
		if !isText && (v.Kind() == reflect.Struct || v.Kind() == reflect.Map) {
			return b.bindMapping(path, n, v)
		}
		if v.Type() == reflect.TypeFor[[]Secret]() { // a list of one needs no brackets
			return b.bindList(path, []ast.Node{n}, v)
		}
	case *ast.SequenceNode:
		if v.Kind() == reflect.Slice {
			return b.bindList(path, n.Values, v)
		}
	case *ast.LiteralNode:
		return b.bindScalar(path, n.Value, v)
	case ast.ScalarNode:
		return b.bindScalar(path, n, v)
	}
	return wrongShape(path, v, isText)
}

// resolve follows tags, anchors and aliases to the node that they stand for.
func (b *binder) resolve(path string, node ast.Node) (ast.Node, *Error) {
	for {
		b.visited++
		if b.visited > maxNodes {
			return nil, Errorf(path, "the aliases expand too far; write the settings out")
		}
		switch n := node.(type) {
		case *ast.TagNode:
			// To YAML, where: !returned is a tag on nothing, which would keep every event.
			if !strings.HasPrefix(n.GetToken().Value, "!!") {
				return nil, Errorf(path, "a value that starts with ! needs quotes around it")
			}
			node = n.Value
		case *ast.AnchorNode:
			b.anchors[n.Name.GetToken().Value] = n.Value
			node = n.Value
		case *ast.AliasNode:
			node = b.anchors[n.Value.GetToken().Value]
			if node == nil {
				return nil, Errorf(path, "this alias has no anchor above it; add one, or quote the text")
			}
		default:
			return node, nil
		}
	}
}

func (b *binder) bindList(path string, items []ast.Node, v reflect.Value) *Error {
	v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
	for i, item := range items {
		if err := b.bind(fmt.Sprintf("%s[%d]", path, i), item, v.Index(i)); err != nil {
			return err
		}
	}
	return nil
}

func (b *binder) bindMapping(path string, n *ast.MappingNode, v reflect.Value) *Error {
	// Merged keys go first, so that the mapping's own override them.
	for _, merged := range []bool{true, false} {
		for _, pair := range n.Values {
			var err *Error
			switch {
			case pair.Key.IsMergeKey() != merged:
			case merged && b.visited > maxNodesForMerge:
				err = Errorf(path, "the merges go round in a circle, or are too many; write the settings out")
			case merged:
				err = b.merge(path, pair.Value, v)
			case n.IsFlowStyle && pair.Value.Type() == ast.NullType && !hasColon(pair):
				// It is not named, since it may be the end of a secret.
				err = Errorf(path, "an entry in the braces has no value; write name: value with the space, and quote a value that holds a comma")
			default:
				err = b.bindPair(path, pair, v)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// merge takes one mapping or a list of them, of which the first wins.
func (b *binder) merge(path string, node ast.Node, v reflect.Value) *Error {
	list, isList := node.(*ast.SequenceNode)
	if !isList {
		return b.bind(path, node, v)
	}
	for _, item := range slices.Backward(list.Values) {
		if err := b.bind(path, item, v); err != nil {
			return err
		}
	}
	return nil
}

func hasColon(pair *ast.MappingValueNode) bool {
	next := pair.Key.GetToken().Next
	return next != nil && next.Type == token.MappingValueType
}

func (b *binder) bindPair(parent string, pair *ast.MappingValueNode, v reflect.Value) *Error {
	key := pair.Key.GetToken().Value
	path := join(parent, key)
	b.lines[path] = pair.Key.GetToken().Position.Line

	if v.Kind() == reflect.Map {
		if v.IsNil() {
			v.Set(reflect.MakeMap(v.Type()))
		}
		item := reflect.New(v.Type().Elem()).Elem()
		err := b.bind(path, pair.Value, item)
		v.SetMapIndex(reflect.ValueOf(key), item)
		return err
	}
	var known []string
	for _, field := range reflect.VisibleFields(v.Type()) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" {
			continue
		}
		if name == key {
			return b.bindField(path, pair.Value, field, v.FieldByIndex(field.Index))
		}
		known = append(known, name)
	}
	return Errorf(path, "unknown setting; %s", Suggest(key, known))
}

func (b *binder) bindField(path string, node ast.Node, field reflect.StructField, setting reflect.Value) *Error {
	setting.SetZero() // it replaces a merged setting whole
	if err := b.bind(path, node, setting); err != nil {
		return err
	}
	switch {
	case !setting.IsZero() || field.Tag.Get("empty") != "no":
		return nil
	case setting.CanInt() || setting.CanFloat():
		return Errorf(path, "must be above 0; remove it for the default")
	}
	return Errorf(path, "has no value; give one, in quotes if it is a comma, or remove it")
}

func (b *binder) bindScalar(path string, node ast.Node, v reflect.Value) *Error {
	text := node.GetToken().Value
	if u, ok := v.Addr().Interface().(encoding.TextUnmarshaler); ok {
		if err := u.UnmarshalText([]byte(strings.TrimSpace(text))); err != nil {
			return Errorf(path, "%v", err)
		}
		return nil
	}
	number, err := strconv.ParseFloat(strings.ReplaceAll(strings.TrimSpace(text), "_", ""), 64)
	isNumber := err == nil && !math.IsNaN(number) && !math.IsInf(number, 0)
	flag, isFlag := flags[strings.ToLower(text)]

	switch kind := v.Kind(); {
	case v.Type() == reflect.TypeFor[Path]() && strings.HasPrefix(text, "~/"):
		home, err := os.UserHomeDir()
		if err != nil {
			return Errorf(path, "%v; write the path in full", err)
		}
		v.SetString(filepath.Join(home, text[2:]))
	case v.Type() == reflect.TypeFor[Path]() && text != "" && !filepath.IsAbs(text):
		v.SetString(filepath.Join(b.dir, text))
	case kind == reflect.String:
		v.SetString(text)
	case kind == reflect.Float64 && isNumber:
		v.SetFloat(number)
	case v.CanInt() && isNumber && number == math.Trunc(number) && math.Abs(number) < 1<<63:
		v.SetInt(int64(number))
	case kind == reflect.Bool && isFlag:
		v.SetBool(flag)
	case kind == reflect.Slice:
		return b.bindList(path, []ast.Node{node}, v)
	case kind == reflect.Struct && v.Type().Field(0).Tag.Get("short") != "":
		return b.bind(path, node, v.Field(0))
	default:
		return wrongShape(path, v, false)
	}
	return nil
}

var flags = map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}

func wrongShape(path string, v reflect.Value, isText bool) *Error {
	want := "one value, in quotes if it holds a colon or a bracket"
	switch kind := v.Kind(); {
	case isText:
	case kind == reflect.Struct || kind == reflect.Map:
		want = "settings, written as name: value"
	case kind == reflect.Slice:
		want = "a list, with a dash before each item or written as [a, b]"
	case kind == reflect.Float64:
		want = "a number, such as 0.5 or 1e-5"
	case kind == reflect.Bool:
		want = "true or false"
	case v.CanInt():
		want = "a whole number"
	}
	return Errorf(path, "must be %s", want)
}
