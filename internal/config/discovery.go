package config

import (
	"cmp"
	"maps"
	"regexp"
	"slices"

	"github.com/noisefloor-dp/noisefloor/internal/pii"
)

// Discovery is what an operator adds to the built-in search for personal data.
type Discovery struct {
	Rules     []Rule            `json:"rules"`
	Overrides map[string]string `json:"overrides"` // a field's kind, or NotPersonal
}

// NotPersonal is the override for a field that discovery is wrong to report.
const NotPersonal = "none"

// Rule is a kind of personal data, known by its field's name or by its text.
type Rule struct {
	Kind    string `json:"kind"`
	Name    string `json:"name"`    // a regular expression for the field
	Pattern string `json:"pattern"` // a regular expression for the value
	Class   Class  `json:"class"`
}

// Finder returns the search of free text, with the rules' patterns. It compiles
// them, so keep the result.
func (d *Discovery) Finder() *pii.Finder {
	var rules []pii.Rule
	for _, r := range d.Rules {
		if r.Pattern != "" {
			rules = append(rules, pii.Rule{Kind: pii.Kind(r.Kind), Pattern: regexp.MustCompile(r.Pattern)})
		}
	}
	return pii.NewFinder(rules)
}

// NamePattern returns Name compiled to ignore case, as headers do, or nil if
// there is none.
func (r Rule) NamePattern() *regexp.Regexp {
	if r.Name == "" {
		return nil
	}
	return regexp.MustCompile("(?i)" + r.Name)
}

func (d *Discovery) settle() *Error {
	kinds := []string{NotPersonal}
	for _, kind := range pii.Kinds() {
		kinds = append(kinds, string(kind))
	}
	for i, r := range d.Rules {
		if err := r.check(); err != nil {
			return err.Under("discovery.rules[%d]", i)
		}
		if !slices.Contains(kinds, r.Kind) {
			kinds = append(kinds, r.Kind)
		}
	}
	for _, field := range slices.Sorted(maps.Keys(d.Overrides)) {
		if err := oneOf("discovery.overrides."+field, d.Overrides[field], kinds...); err != nil {
			return err
		}
	}
	return nil
}

func (r Rule) check() *Error {
	switch {
	case !namePattern.MatchString(r.Kind): // it stands in brackets in scrubbed text
		return Errorf("kind", "name what the rule finds, in letters, digits and underscores, such as staff_id")
	case r.Kind == NotPersonal:
		return Errorf("kind", "a rule only adds findings; to clear a field, list it under discovery.overrides")
	case r.Name == "" && r.Pattern == "":
		return Errorf("", "give a regular expression for the field's name, as name, or for its values, as pattern")
	}
	return cmp.Or(
		checkExpression("name", r.Name),
		checkExpression("pattern", r.Pattern),
		oneOf("class", r.Class, append([]Class{""}, classes...)...),
	)
}

func checkExpression(path, source string) *Error {
	expression, err := regexp.Compile(source)
	switch {
	case err != nil:
		return Errorf(path, "%v; write it in RE2 syntax, between single quotes", err)
	case source != "" && expression.MatchString(""):
		return Errorf(path, "it matches empty text; make it need at least one character, such as with + in place of *")
	}
	return nil
}
