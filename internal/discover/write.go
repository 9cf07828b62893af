package discover

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/decode"
)

// Kinds returns what a field holds, as in "email, phone".
func (f Field) Kinds() string {
	if len(f.Contains) == 0 {
		return string(f.Kind)
	}
	var names []string
	for _, kind := range f.Contains {
		names = append(names, string(kind))
	}
	return strings.Join(names, ", ")
}

// Policy returns the fields as the fields: block of a dataset.
func Policy(indent string, fields []Field) string {
	var b strings.Builder
	b.WriteString(indent + "fields:\n")
	for _, f := range nameable(fields) {
		fmt.Fprintf(&b, "%s  %s: {class: %s", indent, Quote(f.Path), f.Class)
		if f.Type != "" {
			b.WriteString(", type: " + f.Type)
		}
		if f.Mask != "" {
			b.WriteString(", mask: " + f.Mask)
		}
		fmt.Fprintf(&b, "}  # %s\n", strings.TrimPrefix(f.Kinds()+": "+f.Reason, ": "))
	}
	return b.String()
}

// nameable returns the fields that a policy can list. It can give only one line
// to names that differ in case or by [], so a personal one among them stands for all.
func nameable(fields []Field) (listed []Field) {
	places := map[string]int{}
	for _, f := range fields {
		key := decode.ColumnKey(config.FieldPath(f.Path))
		switch i, taken := places[key]; {
		case f.Hidden:
		case !taken:
			places[key], listed = len(listed), append(listed, f)
		case listed[i].Kind == "" && f.Kind != "":
			listed[i] = f
		}
	}
	return listed
}

// Quote writes a name so that YAML reads it back as it is.
func Quote(name string) string {
	const first = "abcdefghijklmnopqrstuvwxyz_"
	lower := strings.ToLower(name)
	if strings.IndexAny(lower, first) == 0 && strings.Trim(lower, first+"0123456789.") == "" && !slices.Contains([]string{"null", "true", "false"}, lower) {
		return name
	}
	return strconv.Quote(name)
}
