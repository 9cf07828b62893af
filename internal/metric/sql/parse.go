package sql

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/wasilibs/go-pgquery/parser"
	"google.golang.org/protobuf/encoding/protowire"
)

// The parser is PostgreSQL's own, as WebAssembly that the library compiles at its
// first use. It writes its tree out by recursion with no check on depth. A chain of 8,000
// additions overflows its stack, and a later call can then hang. So these limits are
// checked before it parses, and no tree is deeper than the words in its statement.
const (
	maxText  = 16 << 10 // bytes
	maxWords = 1000     // keywords, names and operators
)

// library admits one call at a time, since each further one would keep a stack of its own for good.
var library struct {
	sync.Mutex
	failure error // set if it has ever panicked, after which its memory cannot be trusted
}

func callLibrary[T any](call func(string) (T, error), source string) (result T, err error) {
	library.Lock()
	defer library.Unlock()
	if library.failure != nil {
		return result, library.failure
	}
	defer func() {
		if cause := recover(); cause != nil {
			library.failure = fmt.Errorf("the SQL parser has failed (%.100v), and needs a restart of the program; metrics that are registered go on", cause)
			err = library.failure
		}
	}()
	result, err = call(source)
	if e, ok := errors.AsType[*parser.Error](err); ok {
		return result, syntaxMistake(e, source)
	}
	return result, err
}

func syntaxMistake(e *parser.Error, source string) error {
	characters := []rune(source)
	at := -1
	if e.Cursorpos > 0 { // it counts characters, from 1
		at = len(string(characters[:min(e.Cursorpos-1, len(characters))]))
	}
	return mistakeAt(at, `%.200s; the dialect is PostgreSQL's, with text in 'single quotes', and in "double quotes" a name that is a keyword or has spaces`, e.Message)
}

const example = "SELECT country, count(*) FROM shop GROUP BY country"

// parse returns the tree of a text that is one SELECT.
func parse(source string) (*node, error) {
	switch {
	case len(source) > maxText:
		return nil, fmt.Errorf("longer than %d KiB; shorten it", maxText>>10)
	case !utf8.ValidString(source) || strings.ContainsRune(source, 0): // the parser would stop at a NUL
		return nil, errors.New("it must be UTF-8 text, with no NUL character")
	}
	if err := checkWords(source); err != nil {
		return nil, err
	}
	text, err := callLibrary(parser.ParseToJSON, source)
	if err != nil {
		return nil, err
	}
	var tree struct {
		Stmts []struct{ Stmt map[string]any }
	}
	if err := json.Unmarshal([]byte(text), &tree); err != nil {
		return nil, fmt.Errorf("the parser's tree cannot be read: %w", err)
	}
	if len(tree.Stmts) != 1 { // a second has been refused
		return nil, errors.New("it is empty; write one SELECT, such as " + example)
	}
	return newNode(tree.Stmts[0].Stmt, 0, 0)
}

// checkWords refuses, from its tokens alone, a statement that the parser must not be
// given, and those whose trees would not say where the trouble is.
func checkWords(source string) error {
	scanned, err := callLibrary(parser.ScanToProtobuf, source)
	if err != nil {
		return err
	}
	count := 0
	seen := map[string]bool{}
	for _, at := range tokenStarts(scanned) {
		rest := source[min(at, len(source)):]
		if rest == "" || strings.HasPrefix(rest, "--") || strings.HasPrefix(rest, "/*") {
			continue
		}
		if !strings.ContainsAny(rest[:1], ",)'0123456789") { // none of these adds a level to the tree
			count++
		}
		word := cmp.Or(leadingWord(rest), rest[:1])
		// After a dot, a keyword is a name. That decides only which message is given.
		isName := strings.HasSuffix(source[:at], ".")

		switch {
		case count > maxWords:
			return mistakeAt(at, "a statement can have at most %d keywords, names and operators; simplify it", maxWords)
		case seen[";"] && word != ";":
			return mistakeAt(at, "there can be only one statement; ask each by itself")
		case word == "with" && !seen["select"]:
			return mistakeAt(at, "WITH is not supported; write one SELECT over one dataset, with the conditions in WHERE or FILTER (WHERE ...)")
		// UPDATE's SET (a, b) = x is written out with x once for each column, so nested ones are vast.
		case word == "set" && seen["update"], word != "select" && word != "(" && !seen["select"]:
			return mistakeAt(at, "only SELECT is supported, as in %s", example)
		case isName:
		case word == "select" && (seen["union"] || seen["intersect"] || seen["except"]):
			return mistakeAt(at, "two SELECTs cannot be combined; ask each by itself, or put both in one with FILTER (WHERE ...)")
		case word == "select" && seen["select"]:
			return mistakeAt(at, "a subquery is not supported, since each event must count by itself; write one SELECT over one dataset. "+
				"For a part of the events use FILTER (WHERE ...), and for an amount for each person, sum(x) / count(DISTINCT person)")
		case word == "join" && seen["from"]:
			return mistakeAt(at, noJoins)
		}
		seen[word] = true
	}
	return nil
}

const noJoins = "a join is not supported, since each event must count by itself; read one dataset, " +
	"and add the other table's columns to the events before they are sent, or map values with CASE"

// leadingWord returns the keyword or the name that a text starts with, in lower case.
func leadingWord(text string) string {
	end := strings.IndexFunc(text, func(r rune) bool {
		return r < utf8.RuneSelf && !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '$'
	})
	if end >= 0 {
		text = text[:end]
	}
	return strings.ToLower(text)
}

// tokenStarts reads the library's ScanResult. The generated types for it would bring in
// cgo, and every command would register them as it starts.
func tokenStarts(scanned []byte) (starts []int) {
	const tokensField, startField = 2, 1

	for len(scanned) > 0 {
		field, wireType, length := protowire.ConsumeField(scanned)
		if length < 0 {
			break
		}
		if field == tokensField && wireType == protowire.BytesType {
			token, _ := protowire.ConsumeBytes(scanned[protowire.SizeTag(field):])
			var start uint64 // which is left out if it is 0
			if first, _, n := protowire.ConsumeTag(token); first == startField {
				start, _ = protowire.ConsumeVarint(token[n:])
			}
			starts = append(starts, int(start))
		}
		scanned = scanned[length:]
	}
	return starts
}
