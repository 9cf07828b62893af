package config

import (
	"fmt"
	"regexp"
	"strings"
)

// originPattern is an origin as a browser writes it. An app's web view may have
// a scheme of its own. A wildcard stands only for the subdomains of a domain.
var originPattern = regexp.MustCompile(`(?i)^[a-z][a-z0-9+.-]*://((\*\.[\w-]+\.)?[\w-]+(\.[\w-]+)*|\[[0-9a-f:]+\])(:\d{1,5})?$`)

// checkOrigins refuses an origin that no browser would send, since its pages would be turned away.
func (d *Dataset) checkOrigins() *Error {
	for i, origin := range d.Origins {
		path := fmt.Sprintf("origins[%d]", i)
		if !originPattern.MatchString(origin) {
			return Errorf(path, "must be a scheme and a host, with no path or last slash, such as https://shop.example, https://*.shop.example or http://localhost:3000")
		}
		for scheme, port := range map[string]string{"http:": ":80", "https:": ":443"} {
			if strings.HasPrefix(origin, scheme) && strings.HasSuffix(origin, port) {
				return Errorf(path, "a browser leaves out this port; remove %s", port)
			}
		}
	}
	return nil
}
