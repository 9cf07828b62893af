package mask

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
)

// View is what readers with one clearance see of whole records. It is not safe
// for concurrent use.
type View struct {
	policy   *Policy
	loose    bool // names match as a header's do
	rules    map[string]*Rule
	keys     []string         // the column key of each rule
	strict   map[string]*Rule // those that hide something, by column key
	unlisted *Rule            // redacts a field that has no class
	spelt    map[string]*Rule // loose matches already made; nil for none
	path     []byte           // of the node that a walk has reached
}

// maxSpellings limits a view's memory of loose matches, since the data can choose names.
const maxSpellings = 4096

// Rule is what becomes of one field, and of all beneath it that has no rule of its own.
type Rule struct {
	Drop  bool
	Check bool   // the mask hides only what is not of the field's type
	Mask  Masker // nil leaves it in the clear
}

// Masks returns the mask that a clearance gets for each field that has a class,
// and for the person and the time. Any other field is redacted.
func (p *Policy) Masks(clearance config.Class) map[string]config.Mask {
	d := p.Dataset
	masks := map[string]config.Mask{}
	for _, name := range d.Time.Field {
		masks[name] = config.Mask{}
	}
	for name, f := range d.FieldsInRecords() {
		switch {
		case f.Mask.Kind != "":
		case f.Class == config.Confidential:
			f.Mask.Kind = config.MaskDrop
		case f.Class == config.Sensitive || !clearance.Clears(f.Class):
			f.Mask.Kind = config.MaskRedact
		}
		// A class for the time's field holds however the two settings spell its name.
		maps.DeleteFunc(masks, func(other string, _ config.Mask) bool {
			_, listed := d.Fields[other]
			return !listed && decode.SameColumn(other, name)
		})
		masks[config.FieldPath(name)] = f.Mask
		if d.Person.Has(name) {
			delete(masks, name)
		}
	}
	for _, field := range d.Person {
		masks[field] = personMask(d, field)
	}
	return masks
}

// personMask returns the mask of one of the person's fields. An id leaves as a
// token or not at all, whatever its class.
func personMask(d *config.Dataset, field string) config.Mask {
	for name, f := range d.Fields {
		isDropped := f.Mask.Kind == config.MaskDrop || f.Mask.Kind == "" && f.Class == config.Confidential
		if isDropped && decode.SameColumn(name, field) {
			return config.Mask{Kind: config.MaskDrop}
		}
	}
	return config.Mask{Kind: config.MaskToken}
}

// View returns the view of a clearance on records of one format.
func (p *Policy) View(clearance config.Class, format decode.Format) *View {
	v := &View{
		policy:   p,
		loose:    format.HasColumns(),
		rules:    map[string]*Rule{},
		strict:   map[string]*Rule{},
		unlisted: &Rule{Mask: p.Masker("", config.Mask{Kind: config.MaskRedact})},
		spelt:    map[string]*Rule{},
	}
	fields := p.Dataset.FieldsInRecords()
	for name, m := range p.Masks(clearance) {
		rule := &Rule{Drop: m.Kind == config.MaskDrop, Mask: p.Masker(name, m)}
		if slices.Contains(p.Dataset.Person, name) && m.Kind == config.MaskToken {
			rule.Mask = p.personToken
		}
		if _, listed := p.Dataset.Fields[name]; !listed && rule.Mask == nil && slices.Contains(p.Dataset.Time.Field, name) {
			rule.Mask = v.ifTime
			rule.Check = true
		}
		if fields[name].Type == config.TypeNumber && rule.Mask == nil {
			rule.Mask = v.ifNumber
			rule.Check = true
		}
		key := decode.ColumnKey(name)
		if m.Kind != "" {
			v.strict[key] = rule
		}
		if v.loose {
			name = key
		}
		v.rules[name] = rule
		v.keys = append(v.keys, key)
	}
	return v
}

// ifTime leaves a time in the clear only if it is one.
func (v *View) ifTime(value decode.Value, at int64) decode.Value {
	if at == NoTime {
		return v.unlisted.Mask(value, at)
	}
	return value
}

// ifNumber hides what a stray delimiter has pushed into a column of numbers.
func (v *View) ifNumber(value decode.Value, at int64) decode.Value {
	if _, reason := value.Float(decode.DecimalUnset); reason == drop.BadNumber {
		return v.unlisted.Mask(value, at)
	}
	return value
}

// own returns the rule that names a path, or nil.
func (v *View) own(path []byte) *Rule {
	if !v.loose {
		return v.rules[string(path)]
	}
	rule, known := v.spelt[string(path)]
	if !known {
		rule = v.rules[decode.ColumnKey(config.FieldPath(string(path)))]
		if len(v.spelt) < maxSpellings {
			v.spelt[string(path)] = rule
		}
	}
	return rule
}

// Column returns the rule for a leaf of a schema.
func (v *View) Column(leaf string) Rule {
	path := leaf
	rule := v.own([]byte(leaf))
	for rule == nil && strings.Contains(path, ".") {
		parent := path[:strings.LastIndexByte(path, '.')]
		// All the values of a map share a leaf, so they cannot have a rule each.
		if strings.HasSuffix(path, ".value") && v.hasRulesBeneath(parent) {
			break
		}
		path = parent
		rule = v.own([]byte(path))
	}
	rule = cmp.Or(rule, v.unlisted)
	inherited := path != leaf
	if inherited && strings.HasSuffix(leaf, ".key") && rule.Mask != nil && !rule.Drop {
		return Rule{Mask: v.policy.token} // a map's keys must stay apart
	}
	return *rule
}

func (v *View) hasRulesBeneath(path string) bool {
	prefix := decode.ColumnKey(path) + "."
	return slices.ContainsFunc(v.keys, func(key string) bool { return strings.HasPrefix(key, prefix) })
}

// Apply masks a record in place.
func (v *View) Apply(record *decode.Node, at int64) {
	v.path = v.path[:0]
	v.walk(record, v.unlisted, at)
}

// walk masks a node, and reports whether anything of it stays.
func (v *View) walk(n *decode.Node, rule *Rule, at int64) bool {
	if n.Kind != decode.Object && n.Kind != decode.Array {
		if rule.Mask != nil {
			n.Value = rule.Mask(n.Value, at)
		}
		return !rule.Drop
	}
	parent := len(v.path)
	kept := n.Children[:0]
	for i := range n.Children {
		child := &n.Children[i]
		childRule := rule
		if n.Kind == decode.Object {
			childRule = v.enter(child, rule)
		}
		if v.walk(child, childRule, at) {
			kept = append(kept, *child)
		}
		v.path = v.path[:parent]
	}
	n.Children = kept
	return !rule.Drop || len(kept) > 0
}

// enter adds a member to the path, and returns its rule.
func (v *View) enter(member *decode.Node, inherited *Rule) *Rule {
	if len(v.path) > 0 {
		v.path = append(v.path, '.')
	}
	start := len(v.path)
	for _, alias := range member.Aliases { // a field that was renamed keeps its class
		if rule := v.own(append(v.path, alias...)); rule != nil && v.own(append(v.path, member.Name...)) == nil {
			v.path = append(v.path, alias...)
			return rule
		}
	}
	// With an empty name, a member's own members would pass for its parent's.
	v.path = append(v.path, cmp.Or(member.Name, "\x00")...)
	if rule := v.own(v.path); rule != nil {
		return rule
	}
	if inherited != v.unlisted { // another spelling must not slip through under its parent's class
		if rule := v.strict[decode.ColumnKey(string(v.path))]; rule != nil {
			return rule
		}
	}
	// A map may be keyed by e-mail address. Where nobody has vouched for it, it may be by name or number too.
	name := v.path[start:]
	mayBeData := start > 0 && inherited == v.unlisted && looksLikeData(name) && !v.hasRulesBeneath(string(v.path))
	if mayBeData || len(v.policy.Finder.Find(name)) > 0 {
		member.Name = string(v.policy.Token(text(name)))
	}
	return inherited
}

func looksLikeData(key []byte) bool {
	return bytes.ContainsRune(key, ' ') || len(key) > 4 && len(bytes.Trim(key, "+0123456789")) == 0
}
