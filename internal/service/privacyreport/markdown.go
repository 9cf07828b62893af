package privacyreport

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/publish/rows"
)

// markup matches what Markdown, or a site that shows it, would act on in the middle
// of a line: emphasis, links, HTML, cells, formulas, mentions, emoji and bare addresses.
var markup = regexp.MustCompile("(?i)[\\\\`*_\\[\\]<>|&~#$@]|:\\S|www\\.")

// prose returns typed text as one line of Markdown that shows just that text. It must
// not start a line, where more characters have a meaning.
func prose(text string) string {
	text = rows.Printable(strings.Join(strings.Fields(text), " "))
	return markup.ReplaceAllStringFunc(text, func(match string) string {
		switch {
		case match[0] == ':':
			return `\:` + prose(match[1:])
		case len(match) > 1:
			return strings.TrimSuffix(match, ".") + `\.`
		}
		return `\` + match
	})
}

var plainName = regexp.MustCompile(`^[\pL\pN_][\pL\pN_.\[\] -]*$`)

// name returns a name as code, unless it holds something that could end that.
func name(text string) string {
	if plainName.MatchString(text) {
		return "`" + text + "`"
	}
	return "“" + prose(text) + "”"
}

// names lists names as a sentence would.
func names(all []string) string {
	written := make([]string, len(all))
	for i, text := range all {
		written[i] = name(text)
	}
	return listed(written)
}

func listed(words []string) string {
	last := len(words) - 1
	if last < 1 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:last], ", ") + " and " + words[last]
}

func date(t time.Time) string   { return t.UTC().Format("2 January 2006") }
func moment(t time.Time) string { return t.UTC().Format("2 January 2006, 15:04 UTC") }

// lasting writes a length of time in the largest unit that divides it.
func lasting(d time.Duration) string {
	for _, unit := range []struct {
		size time.Duration
		word string
	}{{24 * time.Hour, "day"}, {time.Hour, "hour"}, {time.Minute, "minute"}, {time.Second, "second"}} {
		if d >= unit.size && d%unit.size == 0 {
			return counted(fmt.Sprint(int64(d/unit.size)), unit.word)
		}
	}
	return d.String()
}

var (
	sizePattern = regexp.MustCompile(`^(\d+)([a-z]+)$`)
	sizeUnits   = map[string]string{"s": "second", "m": "minute", "h": "hour", "d": "day", "w": "week", "mo": "month", "y": "year"}
)

// spelt writes the size of a window, such as 5m, in words.
func spelt(size string) string {
	match := sizePattern.FindStringSubmatch(size)
	if match == nil || sizeUnits[match[2]] == "" {
		return prose(size)
	}
	return counted(match[1], sizeUnits[match[2]])
}

// each is [spelt] without the number 1, as in "each day" and "the last 5 minutes".
func each(size string) string { return strings.TrimPrefix(spelt(size), "1 ") }

func counted(n, unit string) string {
	if n == "1" {
		return "1 " + unit
	}
	return n + " " + unit + "s"
}
