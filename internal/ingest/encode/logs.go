package encode

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
)

// Combined appends a request as nginx and Apache log it, with no line ending. A
// field that the record lacks is a dash, and one that the format lacks is left out.
func Combined(dst []byte, record decode.Node) []byte {
	fields := map[string][]byte{}
	for _, field := range record.Children {
		fields[field.Name] = field.Text
	}
	word := func(name string) []byte { return escaped(fields[name], `\x%02X`, `"\ `) }
	quoted := func(name string) []byte { return escaped(fields[name], `\x%02X`, `"\`) }
	count := func(name string) []byte {
		if len(bytes.Trim(fields[name], "0123456789")) > 0 { // the format has no room for a mask's text here
			return []byte("-")
		}
		return word(name)
	}

	if len(fields["host"]) > 0 && len(fields["ip"]) > 0 {
		dst = fmt.Appendf(dst, "%s ", word("host"))
	}
	time := escaped(fields["time"], `\x%02X`, `"\[]`)
	dst = fmt.Appendf(dst, `%s - %s [%s] "%s`, word("ip"), word("user"), time, word("method"))
	if len(fields["path"]) > 0 || len(fields["protocol"]) > 0 {
		dst = fmt.Appendf(dst, " %s", word("path"))
	}
	if len(fields["query"]) > 0 {
		dst = fmt.Appendf(dst, "?%s", word("query"))
	}
	if len(fields["protocol"]) > 0 {
		dst = fmt.Appendf(dst, " %s", word("protocol"))
	}
	dst = fmt.Appendf(dst, `" %s %s "%s" "%s"`, count("status"), count("bytes"), quoted("referrer"), quoted("user_agent"))

	// An extra field is known by its place, so one that was dropped leaves a dash.
	written := 0
	for _, field := range record.Children {
		var place int
		if _, err := fmt.Sscanf(field.Name, "extra_%d", &place); err != nil || place <= written || place > decode.MostExtras {
			continue
		}
		dst = fmt.Appendf(dst, `%s "%s"`, strings.Repeat(` "-"`, place-written-1), quoted(field.Name))
		written = place
	}
	return dst
}

// W3C returns the function that appends a request's #Fields directive, a line
// break and then its line. With tabs it escapes as CloudFront does, and with spaces as IIS does.
func W3C(delimiter string) func(dst []byte, record decode.Node) []byte {
	return func(dst []byte, record decode.Node) []byte {
		var cells [][]byte
		dst = append(dst, "#Fields:"...)
		for _, field := range record.Children {
			text := field.Text
			if date, clock, isWhole := bytes.Cut(text, []byte("T")); field.Name == "time" && isWhole && bytes.HasSuffix(clock, []byte("Z")) {
				dst = append(dst, " date"...)
				cells = append(cells, w3cCell(date, delimiter))
				text = bytes.TrimSuffix(clock, []byte("Z"))
			}
			dst = append(dst, " "+decode.W3CIdentifier(field.Name)...)
			cells = append(cells, w3cCell(text, delimiter))
		}
		dst = append(dst, '\n')
		return append(dst, bytes.Join(cells, []byte(delimiter))...)
	}
}

func w3cCell(text []byte, delimiter string) []byte {
	if delimiter == " " {
		return escaped(bytes.ReplaceAll(text, []byte(" "), []byte("+")), "%%%02X", "#")
	}
	return escaped(text, "%%%02X", "# %")
}

// escaped returns text with its control characters and special bytes written in a format, or a dash for no text.
func escaped(text []byte, format, special string) (out []byte) {
	if len(text) == 0 {
		return []byte("-")
	}
	for _, b := range text {
		if b < ' ' || b == 0x7f || strings.IndexByte(special, b) >= 0 {
			out = fmt.Appendf(out, format, b)
		} else {
			out = append(out, b)
		}
	}
	return out
}
