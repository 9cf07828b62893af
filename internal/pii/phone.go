package pii

// These rules go by how a number is written, and not by whether it could be dialled.
// A library of numbering plans, such as nyaruka/phonenumbers, does worse, because text
// does not say which country it is from. Given one country, it misses most numbers.
// Given several, it takes Unix times for phones, since nearly any ten digits are valid
// somewhere, and it still misses a number that is mistyped. That library also has no
// search of free text, so the scanner would have to stay, and it is many times slower.

// phone finds a phone number that is all of a run. The run is whole unless
// groups after a space were left off it.
func (s *scanner) phone(r *run, whole bool) bool {
	start := r.start()
	if s.isDiallingPlus(start-1) && s.isInternational(r) {
		start--
	} else if !s.isNational(r, whole) {
		return false
	}
	if r.groups[0].bracketed && r.n > 1 && s.at(start-1) == '(' {
		start--
	}
	s.found(Phone, start, s.extension(r.end()))
	return true
}

// isDiallingPlus reports whether i is a plus sign that starts a number, as in
// "tel+44", and not one inside a word, as in "1e+12".
func (s *scanner) isDiallingPlus(i int) bool {
	if s.at(i) != '+' {
		return false
	}
	return !s.is(i-1, alnum) || s.isEscape(i-1) || cueOf(s.text[max(i-len("tel"), 0):i]) == phoneCue
}

// isInternational judges the digits after a plus sign.
func (s *scanner) isInternational(r *run) bool {
	digits := r.digits()
	if r.n > 1 && r.groups[1].bracketed && r.size(1) == 1 {
		digits-- // as in +44 (0)20
	}
	switch first := s.at(r.start()); {
	case first == '0':
		return false
	case first == '1' || first == '7':
		return digits == 11 && (r.n != 2 || r.groups[1].before != '.' || r.size(0) == 1)
	case r.n == 2 && r.groups[1].before == '.': // a signed decimal
		return false
	case r.n == 1:
		return digits >= 10 && digits <= 15
	}
	return digits >= 8 && digits <= 15
}

// isNational judges a run with no country's code, by its layout and the words beside it.
func (s *scanner) isNational(r *run, whole bool) bool {
	if r.digits() > 15 || r.n > 2 && r.size(1)+r.size(2) == 2 || s.isDateOrDecimal(r) {
		return false
	}
	cue := s.cueBefore(r.start())
	switch {
	case cue == phoneCue:
		// Even here, the seconds or milliseconds since 1970 are a time.
		return !r.sized(10) && !r.sized(13) || s.at(r.start()) != '1'
	case cue&(otherCue|versionCue) != 0 || s.inCode(r):
		return false
	case s.hasPhoneLayout(r) && (r.separator() != ' ' || r.groups[0].bracketed || r.size(0) > 2 && !s.inList(r)):
		return true
	case !whole || s.inList(r):
		return false
	case s.hasPhoneLayout(r):
		return true
	}
	// Bare digits are too common to go by a weak cue, unless they are as many as a phone's.
	plausible := r.n > 1 || r.sized(10) && s.at(r.start()) != '1'
	if !plausible || r.digits() > 12 || r.size(0) <= 1 {
		return false
	}
	return cue == callCue || s.labelAfter(r.end())
}

// hasPhoneLayout reports whether a run is written as little but a phone number is.
func (s *scanner) hasPhoneLayout(r *run) bool {
	i := r.start()
	digits := r.digits()
	isChineseMobile := func(i int) bool { return s.at(i) == '1' && s.at(i+1) >= '3' }
	switch {
	case r.sized(11):
		return isChineseMobile(i) || s.has(i, "07") // China, and the UK
	case r.sized(3, 4, 4) && isChineseMobile(i):
		return true
	case s.has(i, "86") && (r.sized(13) && isChineseMobile(i+2) || (r.sized(2, 11) || r.sized(2, 3, 4, 4)) && isChineseMobile(r.groups[1].start)):
		return true
	case r.n == 1:
		return s.has(i, "0086") && digits == 15 && isChineseMobile(i+4)
	case r.size(r.n-1) == 1:
		return false // a check digit, as of an ISBN
	case r.groups[0].bracketed:
		return r.size(0) >= 2 && (r.size(0) <= 3 || s.at(i) == '0') && digits >= 8 && digits <= 12
	case r.sized(3, 3, 4): // North America
		return s.at(i) != '1' || r.separator() == '-'
	case r.sized(1, 3, 3, 4), r.sized(1, 3, 3, 2, 2): // the same with its 1, and Russia with its 8
		return s.at(i) == '1' && r.n == 4 || s.at(i) == '8'
	case s.has(i, "00"): // dialled from abroad
		return s.at(i+2) > '0' && digits >= 11 && r.size(0) <= 5
	}
	// Most other countries dial 0 before the area. Five digits and four is a ZIP code.
	return s.at(i) == '0' && r.size(0) >= 2 && r.size(0) <= 5 && digits >= 9 && digits <= 12 && !r.sized(5, 4) && !r.sized(3, 2, 4)
}

func (s *scanner) isDateOrDecimal(r *run) bool {
	part := func(i int) int { return s.value(r.groups[i].start, r.groups[i].end) }
	isYear := func(i int) bool { return r.size(i) == 4 && part(i) >= 1900 && part(i) < 2100 }
	isDay := func(i int) bool {
		return r.size(i) <= 2 && r.size(i+1) <= 2 && min(part(i), part(i+1)) <= 12 && max(part(i), part(i+1)) <= 31
	}
	switch {
	case r.n == 1:
		return false
	case r.n == 2:
		return r.groups[1].before == '.' || isYear(0) && isYear(1)
	case r.groups[r.n-1].before == '.' && r.groups[r.n-2].before == ' ': // 12 345.67
		return true
	case r.opens(2, 2, 2) && r.groups[1].before != ' ' && (r.n == 3 || r.groups[3].before == ' '): // 01-02-24 1030
		return isDay(0)
	}
	return isYear(0) && isDay(1) || isDay(0) && isYear(2)
}

// extension returns the end of any extension at i, such as x123 or " ext. 4".
func (s *scanner) extension(i int) int {
	j := i
	if s.at(j) == ' ' {
		j++
	}
	switch {
	case s.hasFolded(j, "ext"):
		j += len("ext")
		for j < i+6 && (s.at(j) == '.' || s.at(j) == ' ') {
			j++
		}
	case s.at(j) == 'x':
		j++
	default:
		return i
	}
	if end := s.skip(j, digit); end > j && end-j <= 6 && !s.is(end, letter) {
		return end
	}
	return i
}
