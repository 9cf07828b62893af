// Package drop names the reasons for which an event is not used, and counts
// them. The counts are exact, so they are for operators alone. They hold field
// names and line numbers, and never a value.
package drop

import (
	"cmp"
	"maps"
	"slices"
)

// Reason is why an event was dropped. The zero Reason means that it was not.
type Reason uint8

// The reasons. Their order is that of a tally's counts, and [Reason.Unreadable] depends on it.
const (
	None Reason = iota
	TooLarge
	TooDeep
	Malformed
	WrongColumns
	NotDecrypted
	UnknownSchema
	BadEncoding
	NoPerson
	NoTime
	BadTime
	AmbiguousTime
	Future
	OutOfRange
	BadNumber
	AmbiguousNumber
	BadValue
	NoValue
	Late
	Stopped
	NotArchived
	IntoArray
	TooManyElements
	Repeated
	Tombstone
	OtherChange
	NotAChange
	UntypedTime
	Exported
	OverTopicLimit
)

var words = [...]struct{ code, explanation string }{
	TooLarge:        {"too_large", "larger than 1 MiB"},
	TooDeep:         {"too_deep", "nested more than 64 levels deep"},
	Malformed:       {"malformed", "not a well-formed record"},
	WrongColumns:    {"wrong_columns", "not the same number of columns as the header"},
	NotDecrypted:    {"not_decrypted", "not encrypted to this dataset's public key"},
	UnknownSchema:   {"unknown_schema", "written with a schema that the registry does not have"},
	BadEncoding:     {"bad_encoding", "not UTF-8; set input.encoding, such as windows-1252"},
	NoPerson:        {"no_person", "no person, or a placeholder such as undefined in place of an id"},
	NoTime:          {"no_time", "no time"},
	BadTime:         {"bad_time", "a time that cannot be read; set or check time.format"},
	AmbiguousTime:   {"ambiguous_time", `a date whose day and month could be either way round; set time.format, such as "%d/%m/%Y" or "%m/%d/%Y %H:%M"`},
	Future:          {"future", "a time more than max_future ahead of the clock"},
	OutOfRange:      {"out_of_range", "a time outside --from and --to"},
	BadNumber:       {"bad_number", "not a finite number"},
	AmbiguousNumber: {"ambiguous_number", `a number whose separator could mark decimals or thousands; set input.decimal to "." or ","`},
	BadValue:        {"bad_value", "a value of the wrong shape, or text that is too long for a label or a formula"},
	NoValue:         {"no_value", "no value where the filter or a group needs one"},
	Late:            {"late", "its window had closed, or was before the metric began"},
	Stopped:         {"stopped", "the breaker was tripped"},
	NotArchived:     {"not_archived", "older than the archive keeps, in a period that is anonymised, or of a person who was erased in this one"},
	IntoArray:       {"into_array", "a path that leads into an array, whose elements are not read; set input.unnest to make an event of each, or copy the value to a field outside the array"},
	TooManyElements: {"too_many_elements", "more than 1,000 elements to unnest, or so many that its events would be over 32 times its size"},
	Repeated:        {"repeated", "its person had sent an event with this event_id already"},
	Tombstone:       {"tombstone", "a Kafka message with no value, which marks its key as deleted"},
	OtherChange:     {"other_change", "a change of a kind that kafka.debezium.operations does not list"},
	NotAChange:      {"not_a_change", "not one of Debezium's changes with its row; a row that has been flattened needs add.fields=op"},
	UntypedTime:     {"untyped_time", "a time that could be in UTC or in the dataset's zone; give its column's type under kafka.debezium.columns, such as MicroTimestamp"},
	Exported:        {"exported", "a copy that an export wrote, in a topic that topic_pattern fits; narrow the pattern, or list the topic under topics to read it"},
	OverTopicLimit:  {"over_topic_limit", "larger than the topic takes; raise its max.message.bytes"},
}

// Code is the reason's name in replies and in Prometheus.
func (r Reason) Code() string { return words[r].code }

// String explains the reason, with the fix where there is one.
func (r Reason) String() string { return words[r].explanation }

// Unreadable reports whether r means that the bytes were no event at all.
func (r Reason) Unreadable() bool { return r >= TooLarge && r <= UnknownSchema }

// Routine reports whether r is for a message that a healthy topic has, and that was never meant as an event.
func (r Reason) Routine() bool { return r == Tombstone || r == OtherChange }

// Key is one kind of drop.
type Key struct {
	Reason Reason
	Field  string // the field at fault, if there is one
	Metric string // set if only this metric lost the event
}

// Place is where an event stood. Line counts from 1, and is a row number or an
// offset in a source that has no lines.
type Place struct {
	Source string
	Line   int64
}

// Count is how often one kind of drop happened, and where it first did.
type Count struct {
	Key
	Events int64
	First  []Place
}

const placesKept = 5

// Tally counts drops. The zero Tally is empty.
type Tally struct {
	counts map[Key]*Count
}

// Add counts one event.
func (t *Tally) Add(key Key, at Place) { t.add(key, 1, at) }

// AddMany counts events whose places are not known.
func (t *Tally) AddMany(key Key, events int64) {
	if events > 0 {
		t.add(key, events)
	}
}

func (t *Tally) add(key Key, events int64, places ...Place) {
	c := t.counts[key]
	if c == nil {
		if t.counts == nil {
			t.counts = map[Key]*Count{}
		}
		c = &Count{Key: key}
		t.counts[key] = c
	}
	c.Events += events
	room := placesKept - len(c.First)
	c.First = append(c.First, places[:min(len(places), room)]...)
}

// Merge adds the counts of other.
func (t *Tally) Merge(other *Tally) {
	for _, c := range other.counts {
		t.AddCount(c)
	}
}

// AddCount adds one of another tally's counts.
func (t *Tally) AddCount(c *Count) { t.add(c.Key, c.Events, c.First...) }

// Remove forgets the drops for some reasons.
func (t *Tally) Remove(reasons ...Reason) {
	maps.DeleteFunc(t.counts, func(key Key, _ *Count) bool { return slices.Contains(reasons, key.Reason) })
}

// Reset empties the tally.
func (t *Tally) Reset() { clear(t.counts) }

// Counts returns the counts in a fixed order.
func (t *Tally) Counts() []*Count {
	if len(t.counts) == 0 { // as for most requests, each of which asks several times
		return nil
	}
	return slices.SortedFunc(maps.Values(t.counts), func(a, b *Count) int {
		return cmp.Or(cmp.Compare(a.Metric, b.Metric), cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.Field, b.Field))
	})
}
