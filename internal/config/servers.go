package config

import (
	"strings"
)

// IsHTTP reports whether an address is an http or https URL.
func IsHTTP(address string) bool {
	return strings.HasPrefix(address, "http://") || strings.HasPrefix(address, "https://")
}
