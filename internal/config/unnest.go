package config

import (
	"maps"
	"slices"
	"strings"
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
				d.Fields[array+rest] = d.Fields[name]
				delete(d.Fields, name)
			}
		}
	}
	return nil
}

// FieldsInRecords returns the policy of each field as it stands in a whole record.
// A field that an element of input.unnest can fill is listed under the array too.
func (d *Dataset) FieldsInRecords() map[string]Field {
	array := d.Input.Unnest
	if array == "" {
		return d.Fields
	}
	fields := maps.Clone(d.Fields)
	for name, f := range d.Fields {
		_, hasOwnName := d.Fields[array+"."+name]
		isUnder := name == array || strings.HasPrefix(name, array+".")
		if !hasOwnName && !isUnder && !d.Person.Has(name) {
			fields[array+"."+name] = f
		}
	}
	return fields
}
