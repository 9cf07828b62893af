package pii

import "time"

// Limits on a run. The longest value is a card's number, and the shortest a local phone's.
const (
	maxGroups = 8
	maxDigits = 19
	minDigits = 7
)

// run is groups of digits with separators between them, such as (020) 7946-0958.
type run struct {
	groups [maxGroups]group
	n      int
}

type group struct {
	start, end int
	digits     int  // in the run, up to here
	before     byte // the separator: one of " -./", or 0 for the first group
	bracketed  bool
}

func (r *run) size(i int) int { return r.groups[i].end - r.groups[i].start }
func (r *run) start() int     { return r.groups[0].start }
func (r *run) end() int       { return r.groups[r.n-1].end }
func (r *run) digits() int    { return r.groups[r.n-1].digits }

// sized reports whether the groups have exactly these sizes.
func (r *run) sized(sizes ...int) bool { return r.n == len(sizes) && r.opens(sizes...) }

// opens reports whether the first groups have these sizes.
func (r *run) opens(sizes ...int) bool {
	for i, size := range sizes {
		if i >= r.n || r.size(i) != size {
			return false
		}
	}
	return true
}

// separator returns the one separator between all the groups, or 0.
func (r *run) separator() byte {
	for i := 2; i < r.n; i++ {
		if r.groups[i].before != r.groups[1].before {
			return 0
		}
	}
	return r.groups[min(1, r.n-1)].before
}

// shorten drops the groups from the last space on, since a space may as well
// stand between two numbers. It may leave none.
func (r *run) shorten() {
	r.n--
	for r.n > 0 && r.groups[r.n].before != ' ' {
		r.n--
	}
}

// number looks for a value that starts with the digit at i.
func (s *scanner) number(i int) {
	end := s.skip(i, digit)
	if end-i < minDigits && (s.is(end, letter) || s.at(end) == ':' || s.at(end) == ' ' && s.is(end+1, letter)) {
		return // most numbers
	}
	if s.at(end) == '.' && s.ipv4(i) || end-i >= 17 && s.chineseID(i) {
		return
	}
	if c := s.at(i - 1); s.is(i-2, digit) && (c == '.' || end-i < 11 && c == '-' || end-i < 3 && (c == ':' || c == '/')) {
		return // the tail of a decimal, a date or a time
	}
	var r run
	s.readRun(&r, i)
	if r.n == 0 || r.digits() < minDigits {
		return
	}
	// Cards go first at every length, since a check digit outweighs a layout.
	groups := r.n
	for r.n > 0 && r.digits() >= 12 {
		if s.isCard(&r) {
			s.found(Card, i, r.end())
			return
		}
		r.shorten()
	}
	r.n = groups
	for r.n > 0 && r.digits() >= minDigits {
		whole := r.n == groups
		if s.isSSN(&r, whole) {
			s.found(SSN, i, r.end())
			return
		}
		if s.phone(&r, whole) {
			return
		}
		r.shorten()
	}
}

// found adds a value, and keeps its digits from starting another number.
func (s *scanner) found(kind Kind, start, end int) {
	s.add(kind, start, end)
	s.numbersRead = end
}

// readRun reads the groups from i, without any that belong to something else.
func (s *scanner) readRun(r *run, i int) {
	var digits int
	var before byte
	for {
		end := s.skip(i, digit)
		digits += end - i
		if digits > maxDigits || r.n == maxGroups {
			if before != ' ' && r.n > 0 && (before != '-' || r.size(r.n-1) < 11) {
				r.shorten()
			}
			return
		}
		bracketed := s.at(end) == ')' && (s.at(i-1) == '(' || s.has(i-2, "(+"))
		r.groups[r.n] = group{start: i, end: end, digits: digits, before: before, bracketed: bracketed}
		r.n++
		before, i = s.separatorAfter(r)
		if !s.is(i, digit) || before == 0 {
			break
		}
	}
	if r.n == 2 && r.size(0) >= 11 && r.size(1) == 1 && s.has(r.groups[0].end, ".0") {
		r.n-- // as data frames write whole numbers
	}
	end := r.end()
	isClock := r.size(r.n-1) <= 2 && (s.at(end) == ':' || s.at(end) == '/') && s.is(end+1, digit)
	if isClock || s.is(end, letter) && s.extension(end) == end {
		r.shorten()
	}
}

// separatorAfter returns what follows a run's last group, and where the next starts.
func (s *scanner) separatorAfter(r *run) (separator byte, next int) {
	g := r.groups[r.n-1]
	next = g.end
	if g.bracketed {
		separator = '-'
		next++
	}
	switch c := s.at(next); {
	case s.has(next, " - ") && (g.bracketed || s.at(r.start()) == '0' || s.at(r.start()-1) == '+'):
		separator = '-'
		next += len(" - ")
	case c == ' ' || c == '-' || c == '.':
		separator = c
		next++
	case c == '/' && r.n == 1 && s.at(g.start) == '0' && r.size(0) >= 3: // a German area code
		separator = c
		next++
	case s.has(next, "\u00a0"): // a no-break space
		separator = ' '
		next += len("\u00a0")
	case s.has(next, "\u202f"): // a narrow one
		separator = ' '
		next += len("\u202f")
	case s.has(next, "\u2011"), s.has(next, "\u2013"): // a no-break hyphen, an en dash
		separator = '-'
		next += len("\u2011")
	}
	if s.at(next) == '(' && r.n <= 2 && r.digits() <= 5 && s.at(s.skip(next+1, digit)) == ')' {
		return '-', next + 1
	}
	return separator, next
}

// inList reports whether a run follows another short number and a space.
func (s *scanner) inList(r *run) bool {
	i := r.start() - 1
	if s.at(i) != ' ' || !s.is(i-1, digit) || i == s.numbersRead {
		return false
	}
	for limit := i - 4; i > limit && s.is(i-1, digit); {
		i--
	}
	return i == 0 || s.at(i-1) == ' '
}

// inCode reports whether a run is the tail of a code, such as INV-123-45-6789.
func (s *scanner) inCode(r *run) bool {
	c := s.at(r.start() - 1)
	return c == '-' && s.is(r.start()-2, alnum) && r.start()-1 != s.numbersRead || c == '$' || c == '#'
}

func (s *scanner) isSSN(r *run, whole bool) bool {
	if !r.sized(9) && (!r.sized(3, 2, 4) || r.separator() == 0) {
		return false
	}
	cue := s.cueBefore(r.start())
	if cue == ssnCue || r.n == 1 {
		return cue == ssnCue
	}
	area := s.value(r.start(), r.groups[0].end)
	issued := area != 0 && area != 666 && area < 900 && !s.has(r.groups[1].start, "00") && !s.has(r.groups[2].start, "0000")
	return issued && cue&(phoneCue|otherCue|versionCue) == 0 && !s.inCode(r) &&
		(r.separator() == '-' || r.separator() == ' ' && whole && !s.inList(r))
}

// chineseID finds a resident identity number (GB 11643): a region, a date of
// birth, a serial number and a check character.
func (s *scanner) chineseID(i int) bool {
	if s.skip(i, alnum) != i+18 || s.at(i) == '0' || s.at(i) == '9' {
		return false
	}
	sum := 0
	for _, c := range s.text[i : i+17] {
		sum = (sum + int(c-'0')) * 2 % 11
	}
	year := s.value(i+6, i+10)
	month := time.Month(s.value(i+10, i+12))
	day := s.value(i+12, i+14)
	born := time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
	if lower(s.at(i+17)) != "10x98765432"[sum] || year < 1900 || year > 2099 || born.Month() != month || born.Day() != day {
		return false
	}
	s.found(CNID, i, i+18)
	return true
}
