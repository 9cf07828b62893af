package discover

import (
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/pii"
)

// logField returns the policy for a field of an access log whose meaning the format fixes.
// What visitors write is never clear on the strength of a sample: the next may write anything.
func (p *Profile) logField(name string) (f Field, known bool) {
	if !p.isLog {
		return f, false
	}
	switch name {
	case "ip":
		f = p.personal(pii.IP)
		f.Reason = "the visitor's address"
	case "user":
		f = tokenised("the name that a visitor signs in with")
	case "cookie":
		f = p.personal(pii.Secret)
		f.Reason = "cookies, which may sign a visitor in"
	case "status", "method", "protocol", "cs_protocol", "cs_protocol_version":
		f = Field{Class: config.Public, Reason: "a part of HTTP"}
	case "bytes", "cs_bytes", "time_taken", "time_to_first_byte":
		f = Field{Class: config.Internal, Type: config.TypeNumber, Reason: "measured by the server"}
	case "time":
		f = Field{Class: config.Internal, Reason: "times"}
	case "path":
		f = inDoubt("to count pages, list it as public if no path holds a name, an id or a secret")
	case "query", "referrer":
		f = inDoubt("it can hold searches, addresses and secrets")
	case "user_agent":
		f = inDoubt("a rare one singles a visitor out")
	case "host", "x_host_header", "x_forwarded_for":
		f = inDoubt("a visitor may have written it")
	default:
		if !strings.HasPrefix(name, "extra_") && !strings.HasPrefix(name, "cs_") {
			return f, false
		}
		f = inDoubt("a visitor may have written it")
	}
	f.Confidence = 0.9
	return f, true
}
