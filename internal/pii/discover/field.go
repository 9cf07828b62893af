package discover

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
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
	// Unlisted is set if the field is in doubt. A draft gives it no class, so it is redacted.
	Unlisted bool `json:"-"`
	// TakenOnTrust is set for labels that are clear by their field's name, and whose values are not known ones.
	TakenOnTrust bool `json:"-"`
}

func (f Field) isClear() bool { return f.Class == config.Public || f.Class == config.Internal }

// policyKey is the same for all the paths that one line of a policy can name.
func (f Field) policyKey() string { return decode.ColumnKey(config.FieldPath(f.Path)) }

// Doubted returns the field as one that a draft leaves unlisted.
func (f Field) Doubted(reason string) Field {
	doubted := inDoubt(reason)
	doubted.Path = f.Path
	doubted.Hidden = f.Hidden
	doubted.Confidence = f.Confidence
	return doubted
}

// Fields judges each field, in the order in which they were first seen.
func (p *Profile) Fields() []Field {
	var fields []Field
	p.walk(&p.root, place{}, &fields)
	settleOverlaps(fields)
	return fields
}

// settleOverlaps keeps one field's class from uncovering another. A line of a
// policy also covers other spellings of its name, and all that lies beneath it.
func settleOverlaps(fields []Field) {
	present := map[string]bool{}
	guarded := map[string]bool{} // some spelling of it is not clear
	for _, f := range fields {
		present[f.policyKey()] = true
		if !f.isClear() {
			guarded[f.policyKey()] = true
		}
	}
	for i, f := range fields {
		key := f.policyKey()
		if f.isClear() && guarded[key] {
			fields[i] = f.Doubted("another field of the same name is not harmless")
		}
		for end := range len(key) {
			if key[end] == '.' && present[key[:end]] {
				fields[i].Unlisted = false // or it would take the class of the field above it
			}
		}
	}
}

// place is where a node stands.
type place struct {
	path, name, parent  string
	amongPeople, hidden bool
	amongPatients       bool
}

func (at place) under(key string) place {
	if at.path != "" {
		at.path += "."
	}
	at.path += key
	at.parent = at.name
	at.name = key
	return at
}

// walk appends the fields at and below a node to out.
func (p *Profile) walk(n *node, at place, out *[]Field) {
	isContainer := n.objects > 0 || n.elements != nil
	if at.path != "" && (!isContainer || n.values.filled > 0 || n.values.declared != decode.Missing) {
		f := p.field(&n.values, at)
		if isContainer && f.isClear() {
			f = f.Doubted("it is sometimes an object or an array")
		}
		*out = append(*out, f)
	} else if kind := specialByName(at.name); kind != "" && n.objects > 0 && !p.isVouchedFor(at.path) {
		// Which keys it has can tell as much as their values, so the whole object has to go.
		f := p.special(kind, byName)
		f.Path = at.path
		f.Hidden = at.hidden
		*out = append(*out, f)
	}
	if n.elements != nil {
		inside := at
		inside.path += "[]"
		p.walk(n.elements, inside, out)
	}
	children, hidden := n.split(at.name)
	at.amongPeople = describePerson(children)
	at.amongPatients = at.amongPatients || slices.ContainsFunc(children, func(child *node) bool {
		return Named(child.key, "patient paciente paziente mrn nhs pharmacy prescriber prescription rx")
	})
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
	keys.Contains = ranked(n.keyKinds)
	if len(keys.Contains) > 0 {
		keys.Kind = keys.Contains[0]
		keys.Confidence = 0.9
	}
	if at.path == "" {
		keys.Path = AnyKey
		keys.Hidden = true
	}
	if !p.isVouchedFor(at.path) {
		*out = slices.DeleteFunc(*out, func(f Field) bool { return f.Path == keys.Path })
		*out = append(*out, keys)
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
		at.parent = at.name[:i]
		at.name = at.name[i+1:]
	}
	c := column{tally: values, path: at.path, name: at.name, hint: hintOf(at.name, at.parent), amongPeople: at.amongPeople, amongPatients: at.amongPatients}
	f := p.classify(c)
	f.Path = at.path
	f.Hidden = at.hidden
	f.Confidence = math.Round(f.Confidence*100) / 100
	return f
}

// classify goes by an override first, then by the operator's rules, then by the evidence.
func (p *Profile) classify(c column) Field {
	if kind, ok := p.override(c.path); ok {
		c.vouched = true
		f := c.ordinary()
		if kind != config.NotPersonal {
			f = p.personal(pii.Kind(kind))
		}
		f.Confidence = 1
		f.Reason = "an override"
		return f
	}
	namesColumn := func(r rule) bool {
		return r.name != nil && (r.name.MatchString(c.path) || r.name.MatchString(c.name))
	}
	if i := slices.IndexFunc(p.rules, namesColumn); i >= 0 {
		f := p.personal(pii.Kind(p.rules[i].Kind))
		f.Confidence = 1
		f.Reason = "by its name, under a rule"
		return f
	}
	if f, known := p.logField(c.path); known {
		return f
	}
	v := c.judge()
	f := p.personal(v.kind)
	f.Confidence = v.confidence
	f.Reason = "by its " + v.by
	// An e-mail address is a token even among medical fields, but a mask that shows
	// part of a value is no way to hide a special category.
	showsPart := f.Mask == config.MaskPartial || f.Mask == config.MaskGeneralize
	if v.kind == "" || showsPart {
		if kind := specialByName(c.path); kind != "" {
			return p.special(kind, byName)
		}
		if kind := c.specialByValues(); kind != "" {
			return p.special(kind, byValues)
		}
	}
	if f.Mask == config.MaskPartial && c.holdsWords() {
		f.Mask = config.MaskRedact // partial would show the ends of the words too
	}
	if v.kind != "" {
		return f
	}
	if kinds := c.found(); len(kinds) > 0 {
		// Never scrub: text that holds one phone number also holds names, which scrub leaves.
		f := inDoubt("in some of its text")
		f.Kind = kinds[0]
		f.Contains = kinds
		f.Confidence = 0.9 - 0.3/float64(c.inside[kinds[0]]+c.whole[kinds[0]])
		return f
	}
	return c.ordinary()
}

func (p *Profile) special(kind pii.Kind, by string) Field {
	f := p.personal(kind)
	f.Confidence = 0.7
	f.Reason = "by its " + by
	return f
}

// isVouchedFor reports whether the operator has said that a field is not personal.
func (p *Profile) isVouchedFor(path string) bool {
	kind, _ := p.override(path)
	return kind == config.NotPersonal
}

func (p *Profile) override(path string) (kind string, ok bool) {
	if kind, ok := p.overrides[path]; ok {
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
		f.Class = config.Confidential
		f.Mask = config.MaskDrop
	case pii.Phone:
		f.Mask = config.MaskPartial
	case pii.IP, pii.Coordinates, pii.BirthDate:
		f.Mask = config.MaskGeneralize
	case pii.Name, pii.Address:
		f.Mask = config.MaskRedact
	}
	// Tokens of a few values are read by counting them, and a redacted cell shows that it was filled.
	if kind.IsSpecial() {
		f.Class = config.Confidential
		f.Mask = config.MaskDrop
	}
	if i := slices.IndexFunc(p.rules, func(r rule) bool { return r.Kind == string(kind) && r.Class != "" }); i >= 0 {
		f.Class = p.rules[i].Class
		switch {
		case f.Class == config.Public || f.Class == config.Internal:
			f.Mask = ""
		case f.Class == config.Confidential && (f.Mask == config.MaskPartial || f.Mask == config.MaskGeneralize):
			f.Mask = config.MaskDrop
		}
	}
	return f
}
