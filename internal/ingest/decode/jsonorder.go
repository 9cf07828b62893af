package decode

import "github.com/noisefloor-dp/noisefloor/internal/ingest/decode/vector"

// keyOrder remembers which key came after which, since the events of a stream tend
// to have the same keys in the same order. Where one is left out or added, the walk
// picks up again at the next.
//
// It only saves work. A member is taken from here when its lead, which is the text
// between the value before it and its own, is byte for byte one that was parsed at
// the same place in an earlier record. Parsing it again would give the same path.
type keyOrder struct {
	vector.Members
	keys   []knownKey // by member
	byLead map[placedLead]vector.Member
}

// knownKey is a member of the objects at one place in the records, or the start of those objects.
type knownKey struct {
	lead string
	path *pathNode // nil unless something is projected from it
	slot int       // the path's, if it has just one and nothing beyond it; or else -1
	// Where its value's own members start. A path does not go on into an array, so those are apart.
	object, array vector.Member
}

type placedLead struct {
	start vector.Member
	lead  string
}

const (
	// Limits on what is remembered, since the data chooses the keys.
	mostKeys    = 2048
	longestLead = 256
	// renewEvery is after how many records a full memory is emptied, so that one odd record does not slow the rest for ever.
	renewEvery = 1 << 14
)

// outermost returns the start of the nth record's own members.
func (o *keyOrder) outermost(nth uint64) vector.Member {
	if len(o.keys) == 0 || len(o.keys) >= mostKeys && nth%renewEvery == 0 {
		o.renew()
	}
	return vector.None + 1
}

func (o *keyOrder) renew() {
	o.Forget()
	o.keys = append(o.keys[:0], knownKey{}) // vector.None
	o.byLead = map[placedLead]vector.Member{}
	o.add(knownKey{})
}

// add returns a new member, or None if there is no room.
func (o *keyOrder) add(key knownKey) vector.Member {
	if len(o.keys) >= mostKeys {
		return vector.None
	}
	o.keys = append(o.keys, key)
	return o.Add([]byte(key.lead), key.path != nil)
}

// inside returns the start of the objects within a member's value, which opens with the given bracket.
func (o *keyOrder) inside(member vector.Member, bracket byte) vector.Member {
	if member == vector.None {
		return vector.None
	}
	key := o.keys[member]
	start := &key.object
	if bracket == '[' {
		start = &key.array
	}
	if *start == vector.None {
		*start = o.add(knownKey{})
		o.keys[member] = key
	}
	return *start
}

// expected returns the member that came after last before, if text starts with all its lead and no more.
func (o *keyOrder) expected(last vector.Member, text []byte) vector.Member {
	next := o.After(last)
	lead := o.keys[next].lead
	if len(text) <= len(lead) || string(text[:len(lead)]) != lead || text[len(lead)] <= ' ' {
		return vector.None
	}
	return next
}

// learn returns the member that has a lead among those with a start, and from now on expects it after last.
func (o *keyOrder) learn(start, last vector.Member, lead []byte, path *pathNode) vector.Member {
	if start == vector.None || len(lead) > longestLead {
		return vector.None
	}
	member, known := o.byLead[placedLead{start, string(lead)}]
	if !known && len(o.keys) < mostKeys {
		key := knownKey{lead: string(lead), path: path, slot: -1}
		if path != nil && len(path.slots) == 1 && len(path.beyond) == 0 {
			key.slot = path.slots[0]
		}
		member = o.add(key)
		o.byLead[placedLead{start, key.lead}] = member
	}
	o.Expect(last, member)
	return member
}
