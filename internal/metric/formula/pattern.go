package formula

import (
	"errors"
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Limits on patterns, which keep compiling quick.
const (
	stepNodes = 8 // what each step of a pattern counts towards maxNodes

	maxParsingEffort = 4_000_000 // for all of a metric's patterns; see parsingEffort
	maxTableEffort   = 2_000_000 // for all of their automata, in steps of a pattern that are looked at
)

var errPatternsTooLarge = errors.New("the patterns are too large; simplify them")

// pattern is a compiled regular expression.
type pattern struct {
	steps     int
	automaton *automaton     // nil if it would be too large
	regexp    *regexp.Regexp // set in that case
}

func (c *Compiler) matches(s *scope, left, right *node) (*part, error) {
	if !right.isLiteral(Text) {
		return nil, errors.New(`matches needs a pattern in quotes, such as page matches "^/docs/"`)
	}
	pattern, err := c.pattern(right.text)
	if err != nil {
		return nil, err
	}
	c.nodes += stepNodes * pattern.steps
	if c.nodes > maxNodes {
		return nil, errPatternsTooLarge
	}
	subject, err := c.compile(s, left, Text)
	if err != nil {
		return nil, err
	}

	a := pattern.automaton
	if a == nil {
		// The library may try every step of the pattern at every byte.
		subject = c.limited(subject)
		work := regexpWork + regexpStepWork*float64(pattern.steps)*float64(subject.longest+1)
		return flagPart(work, func(e *Event) bool { return pattern.regexp.Match(subject.text(e)) }, subject), nil
	}
	if a.reach > c.maxText {
		subject = c.limited(subject)
	}
	work := joinWork + a.byteWork()*float64(min(subject.longest, a.reach))
	return flagPart(work, func(e *Event) bool { return a.matches(subject.text(e)) }, subject), nil
}

func (c *Compiler) pattern(source string) (*pattern, error) {
	if p := c.patterns[source]; p != nil {
		return p, nil
	}
	c.parsingEffort += parsingEffort(source)
	if c.parsingEffort > maxParsingEffort {
		return nil, errPatternsTooLarge
	}
	parsed, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return nil, err
	}
	if writtenOutSize(parsed) > maxWrittenOut {
		return nil, errPatternsTooLarge
	}
	program, err := syntax.Compile(parsed.Simplify())
	if err != nil {
		return nil, err
	}
	p := &pattern{steps: len(program.Inst)}
	if stepNodes*p.steps > maxNodes {
		return nil, errPatternsTooLarge
	}

	automaton, effort := newAutomaton(program, maxTableEffort-c.tableEffort)
	c.tableEffort += effort
	p.automaton = automaton
	if automaton == nil {
		p.regexp, err = regexp.Compile(source)
	}
	c.patterns[source] = p
	return p, err
}

// writtenOutSize is about how many steps a pattern will have, with its repeats
// written out. It spares compiling millions only to refuse them.
func writtenOutSize(re *syntax.Regexp) int {
	size := 1
	if re.Op == syntax.OpLiteral {
		size = len(re.Rune)
	}
	for _, sub := range re.Sub {
		size += writtenOutSize(sub)
	}
	if re.Op == syntax.OpRepeat {
		size *= max(re.Min, re.Max, 1) // the parser keeps the product of nested counts within 1,000
	}
	return size
}

var (
	ignoresCase = regexp.MustCompile(`\(\?[imsU]*i`)
	// The upper end of a range in a class, where that is far beyond ASCII.
	rangeEnd = regexp.MustCompile(`-(?:\\x\{([[:xdigit:]]+)\}|([^[:ascii:]]))`)
)

// parsingEffort bounds, in characters looked at, the two things that make a short
// pattern slow to parse. A class such as \pL copies a large table, and where case is
// ignored the parser goes through a range one character at a time.
func parsingEffort(source string) int {
	const tableEffort = 4000

	effort := tableEffort * (strings.Count(source, `\p`) + strings.Count(source, `\P`))
	if !ignoresCase.MatchString(source) {
		return effort
	}
	lastWithCase := unicode.CaseRanges[len(unicode.CaseRanges)-1].Hi
	for _, match := range rangeEnd.FindAllStringSubmatch(source, -1) {
		end, _ := strconv.ParseUint(match[1], 16, 32) // 0 if the end is not in hexadecimal
		if match[2] != "" {
			r, _ := utf8.DecodeRuneInString(match[2])
			end = uint64(r)
		}
		effort += int(min(end, uint64(lastWithCase)))
	}
	return effort
}
