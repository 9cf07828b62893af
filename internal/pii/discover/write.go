package discover

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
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

// Policy returns the fields as the fields: block of a dataset. Those in doubt
// follow it, as comments.
func Policy(indent string, fields []Field) string {
	var b strings.Builder
	var unlisted []string
	b.WriteString(indent + "fields:\n")
	for _, f := range nameable(fields) {
		why := strings.TrimPrefix(f.Kinds()+": "+f.Reason, ": ")
		if f.Unlisted {
			line := fmt.Sprintf("%s  #   %s (%s)\n", indent, Quote(withoutStrangeKeys(f.Path)), why)
			if !slices.Contains(unlisted, line) {
				unlisted = append(unlisted, line)
			}
			continue
		}
		fmt.Fprintf(&b, "%s  %s: {class: %s", indent, Quote(f.Path), f.Class)
		if f.Type != "" {
			b.WriteString(", type: " + f.Type)
		}
		if f.Mask != "" {
			b.WriteString(", mask: " + f.Mask)
		}
		fmt.Fprintf(&b, "}  # %s\n", why)
	}
	if unlisted != nil {
		b.WriteString(indent + "  # These are in doubt, so they stay unlisted and redacted. List any that you know to be harmless:\n")
		b.WriteString(strings.Join(unlisted, ""))
	}
	return b.String()
}

// withoutStrangeKeys ends a path with [AnyKey] at the first nested key that could be
// a person's name. A draft gets shared, and a comment is not worth that risk.
func withoutStrangeKeys(path string) string {
	keys := strings.Split(path, ".")
	for i := 1; i < len(keys); i++ {
		if !isMeaningful(keys[i]) || slices.ContainsFunc(wordsOf(keys[i]), isPersonsName) {
			return strings.Join(append(keys[:i], AnyKey), ".")
		}
	}
	return path
}

// nameable returns the fields that a policy can list. It can give only one line
// to names that differ in case or by [], so a personal one among them stands for all.
func nameable(fields []Field) (listed []Field) {
	places := map[string]int{}
	for _, f := range fields {
		key := f.policyKey()
		switch i, taken := places[key]; {
		case f.Hidden:
		case !taken:
			places[key] = len(listed)
			listed = append(listed, f)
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
