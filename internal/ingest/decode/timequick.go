package decode

// The two ways in which most programs write a time are read here at fixed places.
// Each reader takes only what the general ones would read alike, and leaves them the rest.

// readStandard reads 2026-03-02T09:05:30, perhaps with a space for the T, a fraction, and Z or +05:30.
func readStandard(text []byte, c *civil) bool {
	const length = len("2026-03-02T09:05:30")
	const longestFraction = 12
	if len(text) < length || text[4] != '-' || text[7] != '-' || text[10] != 'T' && text[10] != ' ' || text[13] != ':' || text[16] != ':' {
		return false
	}
	century := twoDigits(text[0], text[1])
	year := twoDigits(text[2], text[3])
	c.year = 100*century + year
	c.month = twoDigits(text[5], text[6])
	c.day = twoDigits(text[8], text[9])
	c.hour = twoDigits(text[11], text[12])
	c.minute = twoDigits(text[14], text[15])
	c.second = twoDigits(text[17], text[18])
	if century|year|c.month|c.day|c.hour|c.minute|c.second < 0 {
		return false
	}

	zone := text[length:]
	if byteAt(zone, 0) == '.' {
		end := scanDigits(zone, 1)
		if end == bad || end-1 > longestFraction {
			return false
		}
		zone = zone[end:]
	}
	c.zoned = len(zone) > 0
	if len(zone) == len("+05:30") && (zone[0] == '+' || zone[0] == '-') && zone[3] == ':' {
		hours := twoDigits(zone[1], zone[2])
		minutes := twoDigits(zone[4], zone[5])
		c.offset = hours*3600 + minutes*60
		if zone[0] == '-' {
			c.offset = -c.offset
		}
		return hours|minutes >= 0 && hours <= 23 && minutes <= 59
	}
	return len(zone) == 0 || string(zone) == "Z"
}

// twoDigits returns their number, or -1 if either is no digit.
func twoDigits(tens, units byte) int {
	if !isDigit(tens) || !isDigit(units) {
		return -1
	}
	return 10*int(tens-'0') + int(units-'0')
}

// readUnix reads the ten digits of a Unix time in seconds, with three more for each finer unit.
func readUnix(text []byte) (seconds int64, ok bool) {
	const digits = 10
	if len(text) != digits && len(text) != digits+3 && len(text) != digits+6 || text[0] == '0' || scanDigits(text, 0) != len(text) {
		return 0, false
	}
	for _, b := range text[:digits] {
		seconds = 10*seconds + int64(b-'0')
	}
	return seconds, true
}
