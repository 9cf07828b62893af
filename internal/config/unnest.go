package config

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
)

// settleUnnest checks input.unnest, and drops the array's marks from the names of
// its fields: each event has one element, so items[].sku is just items.sku.
func (d *Dataset) settleUnnest() *Error {
	array := strings.TrimSuffix(strings.TrimSuffix(d.Input.Unnest, "[]"), "[*]")
	d.Input.Unnest = array
	if array == "" {
		return nil
	}
	if FieldPath(array) != array {
		return Errorf("input.unnest", "this is an array inside another; name the outer one, such as items")
	}
	for _, field := range d.EventOptions().Paths {
		if field == array || strings.HasPrefix(FieldPath(field), array+".") {
			return Errorf("input.unnest", "%s is in this array, and an element cannot set an event's person, time or id. "+
				"If each element is a whole event, this is a wrapper, and needs no unnest", field)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(d.Fields)) {
		for _, mark := range []string{"[]", "[*]"} {
			if rest, isMarked := strings.CutPrefix(name, array+mark); isMarked {
				d.Fields[array+rest] = d.Fields[name] // any other spelling has the same class and mask
				delete(d.Fields, name)
			}
		}
	}
	return nil
}

var arrayIndex = regexp.MustCompile(`\[\d*\*?\]|\.\d+\b`)

// ElementCanFill reports whether a field that is not named under the array of
// input.unnest is read from an element too, as price is from items.price.
//
// It is not if the dataset says anything else of that place, in any spelling: by
// listing it, or by protecting what lies around it more than the field.
func (d *Dataset) ElementCanFill(name string) bool {
	array := d.Input.Unnest
	if array == "" || name == array || strings.HasPrefix(name, array+".") || d.Person.Has(name) {
		return false
	}
	key := func(path string) string { return decode.ColumnKey(arrayIndex.ReplaceAllString(path, "")) }
	place := key(array + "." + name)
	own := d.Fields[name]
	for listed, f := range d.Fields {
		isStricter := !own.Class.Clears(f.Class) || f.Mask.Kind != "" && !f.Mask.Equal(own.Mask)
		if key(listed) == place || isStricter && strings.HasPrefix(place, key(listed)+".") {
			return false
		}
	}
	return true
}

// FieldsInRecords returns the policy of each field as it stands in a whole record.
// A field that an element can fill is listed under the array too.
func (d *Dataset) FieldsInRecords() map[string]Field {
	if d.Input.Unnest == "" {
		return d.Fields
	}
	fields := maps.Clone(d.Fields)
	for name, f := range d.Fields {
		if d.ElementCanFill(name) {
			fields[d.Input.Unnest+"."+name] = f
		}
	}
	return fields
}
