package config

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
)

// Class is how freely a field may be used. As a clearance, it is the highest
// class that someone may read.
type Class string

// The classes, lowest first.
const (
	Public       Class = "public"
	Internal     Class = "internal"
	Sensitive    Class = "sensitive"
	Confidential Class = "confidential"
)

var classes = []Class{Public, Internal, Sensitive, Confidential}

// Clears reports whether a clearance reaches a class. The empty one reaches none.
func (c Class) Clears(class Class) bool {
	return c != "" && slices.Index(classes, class) <= slices.Index(classes, c)
}

// The types that a field may declare.
const (
	TypeNumber = "number"
	TypeString = "string"
)

// Field is the policy for one field.
type Field struct {
	Class Class  `json:"class" short:"yes"`
	Type  string `json:"type,omitempty"`
	Mask  Mask   `json:"mask,omitzero"`
}

// The kinds of mask.
const (
	MaskDrop       = "drop"
	MaskRedact     = "redact"
	MaskPartial    = "partial"
	MaskToken      = "token"
	MaskGeneralize = "generalize"
	MaskScrub      = "scrub"
	MaskFPE        = "fpe"
)

// What a value can be generalised to.
const (
	ToIP          = "ip"
	ToCoordinates = "coordinates"
	ToAge         = "age"
	ToMonth       = "month"
)

// Mask is what replaces a field's value at ingest. The zero Mask leaves it alone.
type Mask struct {
	Kind string `json:"kind" short:"yes"`

	First *int `json:"first,omitempty" for:"partial"` // letters and digits left in the clear
	Last  *int `json:"last,omitempty" for:"partial"`

	To       string `json:"to,omitempty" for:"generalize"` // if empty, the field's name and then the value decide
	Prefix   *int   `json:"prefix,omitempty" for:"generalize"`
	Prefix6  *int   `json:"prefix6,omitempty" for:"generalize"`
	Decimals *int   `json:"decimals,omitempty" for:"generalize"`
	Band     *int   `json:"band,omitempty" for:"generalize"`   // in years
	Format   string `json:"format,omitempty" for:"generalize"` // of a date

	Domain string `json:"domain,omitempty" for:"fpe"` // fields of one domain can be joined
}

// Equal reports whether two masks are written alike.
func (m Mask) Equal(other Mask) bool { return reflect.DeepEqual(m, other) }

// FieldPath returns a field's name without the marks of arrays, so that
// items[].sku and items.sku are one field.
var FieldPath = strings.NewReplacer("[]", "", "[*]", "").Replace

// ArrayIn returns the array that a field's path leads into, if the dataset's
// fields say that there is one: items[].sku does so for itself, and also for
// items.price, items[0].price and items.0.price.
//
// An index alone says nothing, since files that were flattened have columns and
// keys that are spelt items[0].sku. In CSV every name is that of a column.
func (d *Dataset) ArrayIn(path string) (array string, found bool) {
	if d.Input.Format == "csv" {
		return "", false
	}
	for _, listed := range slices.Sorted(maps.Keys(d.Fields)) {
		array, _, marked := strings.Cut(strings.ReplaceAll(listed, "[*]", "[]"), "[]")
		if marked && (strings.HasPrefix(path, array+".") || strings.HasPrefix(path, array+"[")) {
			return array, true
		}
	}
	return "", false
}

func (d *Dataset) settleFields() *Error {
	for _, name := range slices.Sorted(maps.Keys(d.Fields)) {
		f := d.Fields[name]
		if err := f.settle(name); err != nil {
			return err.Under("fields.%s", name)
		}
		d.Fields[name] = f
	}
	// Headers are matched loosely, so a second spelling could reach a column
	// under a weaker class.
	first := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(d.Fields)) {
		column := decode.ColumnKey(FieldPath(name))
		other := cmp.Or(first[column], name)
		f := d.Fields[name]
		g := d.Fields[other]
		if f.Class != g.Class || !f.Mask.Equal(g.Mask) {
			return Errorf("fields."+other, "%q can name the same column; remove one, or give both the same class and mask", name)
		}
		first[column] = other
	}
	return nil
}

func (f *Field) settle(name string) *Error {
	m := &f.Mask
	err := cmp.Or(
		oneOf("class", f.Class, classes...),
		oneOf("type", f.Type, "", TypeNumber, TypeString),
		oneOf("mask", m.Kind, "", MaskDrop, MaskRedact, MaskPartial, MaskToken, MaskGeneralize, MaskScrub, MaskFPE),
		oneOf("mask.to", m.To, "", ToIP, ToCoordinates, ToAge, ToMonth),
		within("first", m.First, 0, 64),
		within("last", m.Last, 0, 64),
		within("prefix", m.Prefix, 0, 32),
		within("prefix6", m.Prefix6, 0, 128),
		within("decimals", m.Decimals, 0, 6),
		within("band", m.Band, 1, 100),
	)
	if err != nil {
		return err
	}
	// Each of a mask's settings names, in its "for" tag, the kind that it belongs to.
	for setting, value := range reflect.ValueOf(*m).Fields() {
		if kind := setting.Tag.Get("for"); kind != "" && kind != m.Kind && !value.IsZero() {
			return Errorf("mask."+strings.ToLower(setting.Name), "applies only to kind: %s", kind)
		}
	}
	if f.Class == Confidential && (m.Kind == MaskPartial || m.Kind == MaskGeneralize || m.Kind == MaskScrub) {
		return Errorf("mask", "%s leaves part of a value in the clear, which a confidential field never is; use fpe or token, or class it sensitive", m.Kind)
	}
	if m.Kind == MaskFPE {
		m.Domain = cmp.Or(m.Domain, decode.ColumnKey(FieldPath(name)))
	}
	if m.Format != "" {
		var err error
		if m.Format, err = decode.CheckTimeFormat(m.Format); err != nil {
			return Errorf("mask.format", "%v", err)
		}
	}
	return nil
}

func within(setting string, n *int, low, high int) *Error {
	if n != nil && (*n < low || *n > high) {
		return Errorf("mask."+setting, "must be from %d to %d", low, high)
	}
	return nil
}
