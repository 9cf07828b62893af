package ingest

import (
	"slices"
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/mask"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
)

// Each of a record's events has a copy of the fields around the array. These keep
// a small record from making a great deal.
const (
	mostElements  = 1000
	mostGrowth    = 32 // times the record's own size
	bytesPerEvent = 32
)

// unnester makes an event of each element of a record's array.
//
// Under unnest: items, an element's price is the field items.price. It is also the
// field price, in place of the record's own, where [config.Dataset.ElementCanFill] allows.
// It never stands in for the person, the time or the id, whose slots are not the unnester's.
type unnester struct {
	array     string
	arraySlot int
	// In Parquet a projection does not show lists, so every record must be looked into.
	looksIntoAll bool

	slots   []elementSlot
	members *decode.Projection // of an element, for each of slots
	found   []decode.Value

	// The fields that any metric may use. They decide whether a record grows too
	// much, since the ones that metrics do use must have no say in each other's events.
	usable       *decode.Projection
	usableValues []decode.Value
}

// elementSlot is a slot that an element can fill.
type elementSlot struct {
	slot      int
	isElement bool // it is the array's own name, which stands for an element that is no object
	isOwn     bool // it is named under the array, so the record has nothing else for it
	mask      mask.Masker
	around    decode.Value // the newest record's own
}

func (r *Router) newUnnester(format decode.Format) *unnester {
	array := r.dataset.Input.Unnest
	if array == "" {
		return nil
	}
	u := &unnester{array: array, arraySlot: r.firstUsed, looksIntoAll: format == decode.Parquet}
	var members []string
	for slot := r.firstUsed; slot < len(r.paths); slot++ {
		path := r.paths[slot]
		member, isOwn := strings.CutPrefix(path, array+".")
		if !isOwn && path != array && !r.dataset.ElementCanFill(path) {
			continue
		}
		u.slots = append(u.slots, elementSlot{
			slot:      slot,
			isElement: path == array,
			isOwn:     isOwn || path == array,
			mask:      r.policy.Masker(path, r.fields[slot].Mask),
		})
		members = append(members, member)
	}
	u.members = decode.NewProjection(members)
	u.found = make([]decode.Value, len(members))

	var usable []string
	for _, field := range metric.UsableFields(r.dataset) {
		usable = append(usable, field.Name)
	}
	u.usable = decode.NewProjection(usable)
	u.usableValues = make([]decode.Value, len(usable))
	return u
}

// elements returns the elements of the newest record's array. A record with none, or with no array, is one event.
func (w *Worker) elements(record []byte) ([]decode.Node, drop.Reason) {
	u := w.unnester
	if u == nil || !u.looksIntoAll && !w.event.values[u.arraySlot].IsNested() {
		return nil, drop.None
	}
	whole, _ := w.parser.Whole(record) // it has been parsed once already
	array := whole.At(u.array)
	switch {
	case array.Kind == decode.Object: // as converters from XML write a list of one
		return []decode.Node{array}, drop.None
	case array.Kind == decode.InArray:
		return nil, drop.IntoArray
	case len(array.Children) > mostElements:
		return nil, drop.TooManyElements
	}

	each := bytesPerEvent
	u.usable.Of(whole, u.usableValues)
	for _, v := range u.usableValues {
		each += len(v.Text)
	}
	if len(array.Children)*each > mostGrowth*len(record) {
		return nil, drop.TooManyElements
	}
	return array.Children, drop.None
}

// keepAround notes the record's own values, which are masked, and empties the slots that only an element can fill.
func (u *unnester) keepAround(values []decode.Value) {
	for i := range u.slots {
		s := &u.slots[i]
		if s.isOwn && values[s.slot].IsNested() {
			values[s.slot] = decode.Value{}
		}
		s.around = values[s.slot]
	}
}

// enter puts an element's values, masked, in their slots.
func (w *Worker) enter(element decode.Node, b *Batch) {
	u := w.unnester
	u.members.Of(element, u.found)
	for i, s := range u.slots {
		value := u.found[i]
		if s.isElement {
			value = element.Value
		}
		switch {
		case value.Kind == decode.Missing:
			value = s.around
		case s.mask != nil && !value.IsNested():
			b.seen[s.slot] = true
			value = s.mask(value, w.event.Time)
		default:
			b.seen[s.slot] = true
		}
		w.event.values[s.slot] = value
	}
}

// withArraySlot gives the array the first slot after what identifies an event.
func (r *Router) withArraySlot() {
	if array := r.dataset.Input.Unnest; array != "" {
		r.slotsFor(&metric.Selector{Fields: []string{array}})
	}
}

// mayLack reports whether ordinary files can be without a path in every row: one
// of several fields for the person, or the array, on a day with no order.
func (r *Router) mayLack(slot int, seen []bool) bool {
	if slices.Contains(r.personSlots, slot) {
		return slices.ContainsFunc(r.personSlots, func(other int) bool { return seen[other] })
	}
	return r.paths[slot] == r.dataset.Input.Unnest
}
