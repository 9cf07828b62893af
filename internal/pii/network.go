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
	var (
		groups     int
		longest    int  // the most digits in a group
		eighth     int  // where the eighth group ends
		hasDigit   bool // and not only the letters a to f
		compressed bool // it has "::"
	)
	i := start
	end := start
	for {
		if s.has(i, "::") && !compressed {
			i += 2
			end = i
			compressed = true
		} else if i > start {
			if s.at(i) != ':' {
				break
			}
			i++
		}
		if quad := s.dottedQuad(i); quad >= 0 && (compressed || groups == 6) {
			// An IPv4 address stands for the last two groups.
			groups += 2
			longest = 4
			hasDigit = true
			end = quad
			s.numbersRead = max(s.numbersRead, end)
			break
		}
		next := s.skip(i, hex)
		if next == i || next-i > 4 || s.is(next, letter) {
			break
		}
		longest = max(longest, next-i)
		for ; i < next; i++ {
			hasDigit = hasDigit || s.is(i, digit)
		}
		groups++
		end = next
		if groups == 8 {
			eighth = end
		}
	}
	if groups == 9 && s.skip(eighth+1, digit) == end {
		// The ninth is a port.
		groups = 8
		end = eighth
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
	size := end - start
	separator := s.at(end)
	inPairs := size == 2 && (separator == ':' || separator == '-')
	inFours := size == 4 && separator == '.'
	if start < s.hexRead || !inPairs && !inFours {
		return false
	}
	digits := size
	lettered := s.skip(start, digit) < end
	for s.at(end) == separator && s.skip(end+1, hex) == end+1+size && !s.is(end+1+size, letter) {
		lettered = lettered || s.skip(end+1, digit) <= end+size
		digits += size
		end += 1 + size
	}
	if digits < 12 || s.has(end, "::") {
		return false
	}
	s.hexRead = end
	// A longer chain is a fingerprint, and with no letter it may be a date and a time.
	if digits == 12 && (lettered || separator == ':' || s.has(start, "00")) {
		s.add(MAC, start, end)
		s.numbersRead = max(s.numbersRead, end)
	}
	return true
}
