package discover

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/decode"
	"github.com/noisefloor-dp/noisefloor/internal/pii"
)

// Field is what was found in one field, and the policy that would suit it.
type Field struct {
	Path string   `json:"field"`          // such as items[].email
	Kind pii.Kind `json:"kind,omitempty"` // empty unless it is personal
	// Contains is set when only parts of the field are personal: some of its text,
	// or its keys. The commonest kind is first, and is also Kind.
	Contains   []pii.Kind   `json:"contains,omitempty"`
	Class      config.Class `json:"class"`
	Confidence float64      `json:"confidence"` // ranks findings, and is not a probability
	Mask       string       `json:"mask,omitempty"`
	Type       string       `json:"type,omitempty"`
	Reason     string       `json:"reason"`

	// Hidden is set if the path has [AnyKey] in it, so that no policy can name it.
	Hidden bool `json:"-"`
}

// Fields judges each field, in the order in which they were first seen.
func (p *Profile) Fields() []Field {
	var fields []Field
	p.walk(&p.root, place{}, &fields)
	return fields
}

// place is where a node stands.
type place struct {
	path, name, parent  string
	amongPeople, hidden bool
}

func (at place) under(key string) place {
	if at.path != "" {
		at.path += "."
	}
	at.path, at.name, at.parent = at.path+key, key, at.name
	return at
}

func (p *Profile) walk(n *node, at place, out *[]Field) {
	isContainer := n.objects > 0 || n.elements != nil
	if at.path != "" && (!isContainer || n.values.filled > 0 || n.values.declared != decode.Missing) {
		*out = append(*out, p.field(&n.values, at))
	}
	if n.elements != nil {
		inside := at
		inside.path += "[]"
		p.walk(n.elements, inside, out)
	}
	children, hidden := n.split(at.name)
	at.amongPeople = describePerson(children)
	for _, child := range children {
		if child.key != "" { // such as a data frame's index, which no policy can name
			p.walk(child, at.under(child.key), out)
		} else if f := p.field(&child.values, at.under(AnyKey)); f.Kind != "" {
			hidden = merge(hidden, child)
		}
	}
	if hidden == nil {
		return
	}
	inside := at.under(AnyKey)
	inside.hidden = true
	// No mask reaches a key, so the whole object has to go.
	keys := Field{Path: at.path, Class: config.Confidential, Mask: config.MaskDrop, Confidence: 0.6, Reason: "its keys are data", Hidden: at.hidden}
	if keys.Contains = ranked(n.keyKinds); len(keys.Contains) > 0 {
		keys.Kind, keys.Confidence = keys.Contains[0], 0.9
	}
	if at.path == "" {
		keys.Path, keys.Hidden = AnyKey, true
	}
	if kind, ok := p.override(at.path); kind != config.NotPersonal || !ok {
		*out = append(slices.DeleteFunc(*out, func(f Field) bool { return f.Path == keys.Path }), keys)
	}
	if at.path != "" || hidden.objects > 0 || hidden.elements != nil {
		p.walk(hidden, inside, out)
	}
}

// describePerson reports whether an object's keys are those of a person, and not of a product.
func describePerson(children []*node) (personal bool) {
	for _, child := range children {
		if Named(child.key, "sku price brand stock isbn") {
			return false
		}
		kind := hintOf(child.key, "").kind
		personal = personal || slices.Contains([]pii.Kind{pii.Email, pii.Phone, pii.BirthDate, pii.SSN, pii.CNID}, kind) || Named(child.key, "age gender")
	}
	return personal
}

func (p *Profile) field(values *tally, at place) Field {
	// A dot in a column's name is as good as a level.
	if i := strings.LastIndexByte(at.name, '.'); i > 0 && i < len(at.name)-1 && at.name[i+1] != ' ' && at.name[i+1] != '-' {
		at.parent, at.name = at.name[:i], at.name[i+1:]
	}
	c := column{tally: values, path: at.path, name: at.name, hint: hintOf(at.name, at.parent), amongPeople: at.amongPeople}
	f := p.classify(c)
	f.Path, f.Hidden, f.Confidence = at.path, at.hidden, math.Round(f.Confidence*100)/100
	return f
}

func (p *Profile) classify(c column) Field {
	if kind, ok := p.override(c.path); ok {
		f := c.ordinary()
		if kind != config.NotPersonal {
			f = p.personal(pii.Kind(kind))
		}
		f.Confidence, f.Reason = 1, "an override"
		return f
	}
	v := c.judge()
	if i := slices.IndexFunc(p.rules, func(r rule) bool { return r.name != nil && (r.name.MatchString(c.path) || r.name.MatchString(c.name)) }); i >= 0 {
		v = verdict{pii.Kind(p.rules[i].Kind), 1, "name, under a rule"}
	}
	if v.kind != "" {
		f := p.personal(v.kind)
		f.Confidence, f.Reason = v.confidence, "by its "+v.by
		return f
	}
	if kinds := c.found(); len(kinds) > 0 {
		n := float64(c.inside[kinds[0]] + c.whole[kinds[0]])
		return Field{Kind: kinds[0], Contains: kinds, Class: config.Sensitive, Mask: config.MaskScrub, Confidence: 0.9 - 0.3/n, Reason: "in some of its text"}
	}
	return c.ordinary()
}

func (p *Profile) override(path string) (kind string, ok bool) {
	if kind, ok = p.overrides[path]; ok {
		return kind, true
	}
	for _, name := range slices.Sorted(maps.Keys(p.overrides)) {
		if decode.SameColumn(config.FieldPath(name), config.FieldPath(path)) {
			return p.overrides[name], true
		}
	}
	return "", false
}

// personal returns the policy for a kind: the mask that leaves it of most use.
func (p *Profile) personal(kind pii.Kind) Field {
	f := Field{Kind: kind, Class: config.Sensitive, Mask: config.MaskToken}
	switch kind {
	case pii.Secret, pii.Card, pii.IBAN, pii.SSN, pii.CNID, pii.NationalID:
		f.Class, f.Mask = config.Confidential, config.MaskDrop
	case pii.Phone:
		f.Mask = config.MaskPartial
	case pii.IP, pii.Coordinates, pii.BirthDate:
		f.Mask = config.MaskGeneralize
	case pii.Name, pii.Address:
		f.Mask = config.MaskRedact
	}
	if i := slices.IndexFunc(p.rules, func(r rule) bool { return r.Kind == string(kind) && r.Class != "" }); i >= 0 {
		switch f.Class = p.rules[i].Class; {
		case f.Class == config.Public || f.Class == config.Internal:
			f.Mask = ""
		case f.Class == config.Confidential && (f.Mask == config.MaskPartial || f.Mask == config.MaskGeneralize):
			f.Mask = config.MaskDrop
		}
	}
	return f
}

// ordinary returns the policy for a field in which nothing personal was found.
// When in doubt it is sensitive, since a person reviews it.
func (c column) ordinary() Field {
	confidence := 0.9 - 0.4/math.Sqrt(float64(c.filled+1))
	as := func(class config.Class, mask string, reason string) Field {
		return Field{Class: class, Mask: mask, Confidence: confidence, Reason: reason}
	}
	isNumber := c.mostly(numeric) || c.declared == decode.Number
	switch {
	case Named(c.path, PersonWords) && Named(c.name, IDWords) && !Named(c.name, "code of"), Named(c.name, "userid customerid uid"):
		return as(config.Sensitive, config.MaskToken, "a person's id")
	case c.share(birthday) >= 0.5 && c.years[1]-c.years[0] >= 25 && !c.isThing() && !Named(c.name, "release published created founded start end"):
		return as(config.Sensitive, "", "dates over many years, which may be of birth")
	case c.mostly(serial) && c.bytes%c.filled == 0 && !c.isCategory() && !c.isThing():
		return as(config.Sensitive, config.MaskToken, "long numbers of one length, which may be ids")
	case isNumber && Named(c.name, "version ver firmware"): // 2.10 is not 2.1
		return as(config.Internal, "", "versions")
	case c.mostly(date) && (!isNumber || Named(c.name, "date day dt datum")):
		return as(config.Internal, "", "times")
	case isNumber && (Named(c.name, AmountWords) || !Named(c.name, "id uid key no code ref")):
		f := as(config.Internal, "", "numbers")
		f.Type = config.TypeNumber
		return f
	case c.filled == 0 && c.declared != decode.Bool:
		return as(config.Sensitive, "", "no values to go by")
	case c.isCategory() && (len(c.distinct) <= 50 || !Named(c.name, IDWords)), c.mostly(flag):
		return as(config.Public, "", "few different values")
	case Named(c.name, IDWords) || c.mostly(digest):
		return as(config.Sensitive, config.MaskToken, "an id")
	}
	return as(config.Sensitive, "", "many different values; make it public if none is personal")
}
