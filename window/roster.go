package window

// Roster numbers the people of one scope, for the tables that are packed with it. So
// a person's token is held once, however many metrics count them.
//
// It is as secret as [Allowances], and must go when they do. The tables that share a
// roster must not be used at the same time. Nothing that a person may add depends on their number.
type Roster struct {
	index  index    // whose refs are numbers
	tokens []Person // by number
}

// NewRoster returns an empty roster.
func NewRoster() *Roster { return &Roster{index: newIndex()} }

// number returns a person's number. Someone new gets the next one.
func (r *Roster) number(p Person) int {
	i := r.index.home(p.Hi)
	for ; r.index[i] != 0; i = r.index.after(i) {
		if s := r.index[i]; s.mayBe(p) && r.tokens[s.ref()] == p {
			return int(s.ref())
		}
	}
	number := len(r.tokens)
	r.index[i] = newSlot(p, ref(number))
	r.tokens = append(r.tokens, p)
	r.index.makeRoom(len(r.tokens))
	return number
}

// Bytes returns the memory that the roster holds.
func (r *Roster) Bytes() int64 { return int64(8*len(r.index) + 16*cap(r.tokens)) }
