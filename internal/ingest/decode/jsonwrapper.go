package decode

// wrapper follows the keys of an outermost object, to find the array of events
// that Options.Wrapper names. It holds none of the object, which may be of any size.
type wrapper struct {
	path    string
	entered []int  // for each object on the way that is open, how much of path leads to it
	key     []byte // the last string in the innermost of them, as far as it could match

	inside bool // the cutter is among the array's elements
	found  bool // the object has had such an array, and so is no event itself

	// What the cutter goes back to after the array:
	depth   int
	objects uint64
	inArray bool
}

// opensEvents takes each byte of an outermost value before the cutter does, and
// reports whether it opens the array.
func (w *wrapper) opensEvents(v *valueCutter, b byte) bool {
	switch {
	case v.depth == 0:
		w.entered = w.entered[:0]
		if b == '{' && !v.quoted {
			w.entered = append(w.entered, 0)
		}
	case v.depth != len(w.entered): // off the way
	case v.quoted:
		if len(w.key) <= len(w.path) && (b != '"' || v.escaping) {
			w.key = append(w.key, b)
		}
	case b == '"':
		w.key = w.key[:0]
	case b == '}':
		w.entered = w.entered[:v.depth-1]
	case (b == '[' || b == '{') && v.last == ':':
		start := w.entered[v.depth-1]
		end := start + len(w.key)
		if end > len(w.path) || w.path[start:end] != string(w.key) {
			return false
		}
		if b == '{' && end < len(w.path) && w.path[end] == '.' {
			w.entered = append(w.entered, end+1)
		}
		return b == '[' && end == len(w.path)
	}
	return false
}

// enter leaves the object, to cut the array's elements as those of any array are cut.
func (w *wrapper) enter(v *valueCutter) {
	w.inside = true
	w.found = true
	w.depth = v.depth
	w.objects = v.objects
	w.inArray = v.inArray

	v.depth = 0
	v.objects = 0
	v.inArray = true
	v.begun = false
	v.skipping = false
}

// leave goes back to the rest of the object, which is followed to its end and not kept.
func (w *wrapper) leave(v *valueCutter) {
	w.inside = false
	v.depth = w.depth
	v.objects = w.objects
	v.inArray = w.inArray
	v.last = ']'
	v.begun = true
	v.skipping = true
}
