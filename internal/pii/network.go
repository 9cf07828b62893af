package pii

func (s *scanner) ipv4(start int) bool {
	end := s.dottedQuad(start)
	if end < 0 || s.at(start-1) == '.' && s.is(start-2, digit) || s.isVersion(start) {
		return false
	}
	s.found(IP, start, end)
	return true
}

// dottedQuad returns the end of the four octets at i, or -1.
func (s *scanner) dottedQuad(i int) int {
	for octet := 1; ; octet++ {
		end := s.skip(i, digit)
		// Some systems pad octets to three digits, but only dates and phones to two.
		if end == i || end-i > 3 || s.value(i, end) > 255 || end-i == 2 && s.at(i) == '0' {
			return -1
		}
		more := s.at(end) == '.' && s.is(end+1, digit)
		if octet == 4 && (!more || s.isDumpedPort(end+1)) && !s.is(end, letter) {
			return end
		}
		if octet == 4 || !more {
			return -1
		}
		i = end + 1
	}
}

// isDumpedPort reports whether i starts a port as tcpdump writes it, after a fourth dot.
func (s *scanner) isDumpedPort(i int) bool {
	end := s.skip(i, digit)
	return end-i <= 5 && (s.has(end, " >") || s.has(end, ": "))
}

// isVersion reports whether i follows a word such as "version", or a product
// such as "Chrome/".
func (s *scanner) isVersion(i int) bool {
	if s.at(i-1) != '/' {
		return s.cueBefore(i) == versionCue
	}
	start := i - 1
	for s.is(start-1, letter) {
		start--
	}
	return s.is(start, upper) && !s.is(i-2, upper) && s.at(start-1) != '/'
}

// ipv6 finds an address with its zone, and without its brackets or its port.
func (s *scanner) ipv6(start int) {
	if start < s.hexRead {
		return
	}
	var groups, longest, eighth int
	var hasDigit bool
	i, end, compressed := start, start, false
	for {
		if s.has(i, "::") && !compressed {
			i, end, compressed = i+2, i+2, true
		} else if i > start {
			if s.at(i) != ':' {
				break
			}
			i++
		}
		if quad := s.dottedQuad(i); quad >= 0 && (compressed || groups == 6) {
			groups, longest, hasDigit, end = groups+2, 4, true, quad
			s.numbersRead = max(s.numbersRead, end)
			break
		}
		next := s.skip(i, hex)
		if next == i || next-i > 4 || s.is(next, letter) {
			break
		}
		for longest = max(longest, next-i); i < next; i++ {
			hasDigit = hasDigit || s.is(i, digit)
		}
		if groups, end = groups+1, next; groups == 8 {
			eighth = end
		}
	}
	if groups == 9 && s.skip(eighth+1, digit) == end {
		groups, end = 8, eighth
	}
	// The rest are times, fingerprints, slices and names such as abc::def.
	isAddress := groups <= 9 && (compressed || groups >= 8) && hasDigit &&
		(longest >= 3 || end-start == 3 && s.has(start, "::1")) && (s.at(end-1) != ':' || !s.is(end, alnum))
	if !isAddress {
		if groups > 9 {
			s.hexRead = end
		}
		return
	}
	if s.at(end) == '%' && s.is(end+1, alnum) {
		end = s.skip(end+1, alnum)
	}
	s.add(IP, start, end)
	s.hexRead = end
}

// mac finds six pairs of hex digits, or three fours as Cisco writes them. The
// first group is given.
func (s *scanner) mac(start, end int) bool {
	size, separator := end-start, s.at(end)
	if start < s.hexRead || (size != 2 || separator != ':' && separator != '-') && (size != 4 || separator != '.') {
		return false
	}
	digits, lettered := size, s.skip(start, digit) < end
	for s.at(end) == separator && s.skip(end+1, hex) == end+1+size && !s.is(end+1+size, letter) {
		lettered = lettered || s.skip(end+1, digit) <= end+size
		digits, end = digits+size, end+1+size
	}
	if digits < 12 || s.has(end, "::") {
		return false
	}
	// A longer chain is a fingerprint, and with no letter it may be a date and a time.
	if s.hexRead = end; digits == 12 && (lettered || separator == ':' || s.has(start, "00")) {
		s.add(MAC, start, end)
		s.numbersRead = max(s.numbersRead, end)
	}
	return true
}
