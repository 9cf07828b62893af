package service

import (
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/noisefloor-dp/noisefloor/internal/config"
)

// opsHosts is the names by which the ops port may be asked for.
//
// That port has exact counts and takes no token. A web page can reach it from an
// operator's browser by pointing its own name at this machine (DNS rebinding). The
// browser then sends the page's name as the Host, which is how it is told apart.
type opsHosts struct {
	names       []string
	certificate func() *x509.Certificate // the one being served; nil without TLS
}

func opsHostsOf(c *config.Config) opsHosts {
	listenHost, _, _ := net.SplitHostPort(c.OpsListen) // checked with the configuration
	hosts := opsHosts{names: append([]string{"localhost", listenHost}, c.OpsHosts...)}
	if c.Cluster != nil {
		if releaser, err := url.Parse(c.Cluster.Releaser); err == nil {
			hosts.names = append(hosts.names, releaser.Hostname())
		}
	}
	if own := c.OpsTLS(); own != nil {
		// A certificate that cannot be read stops the start, when the port is opened.
		if pair, err := own.Follow(); err == nil {
			hosts.certificate = func() *x509.Certificate { return pair.Current().Leaf }
		}
	}
	return hosts
}

// allow reports whether a Host header is one that no stranger's page can cause.
func (h opsHosts) allow(header string) bool {
	if header == "" { // no browser leaves it out
		return true
	}
	name := (&url.URL{Host: header}).Hostname()
	if _, err := netip.ParseAddr(name); err == nil { // an address is not looked up, so it cannot be rebound
		return true
	}
	isName := func(known string) bool {
		return strings.EqualFold(strings.TrimSuffix(known, "."), strings.TrimSuffix(name, "."))
	}
	return slices.ContainsFunc(h.names, isName) || h.certificate != nil && h.certificate().VerifyHostname(name) == nil
}

// guardOps refuses a request under an unknown name, or with an unknown parameter.
func (s *service) guardOps(next http.Handler) http.HandlerFunc {
	const unknownHost = "the ops port does not answer to this Host; ask for it by its address, or add the name to ops_hosts"
	hosts := opsHostsOf(s.config)
	// Prometheus shows only the status, so the log has to give the reason.
	warning := &rate.Sometimes{Interval: time.Minute}
	return func(w http.ResponseWriter, r *http.Request) {
		if !hosts.allow(r.Host) {
			warning.Do(func() { s.engine.Log.Warn(unknownHost) })
			http.Error(w, unknownHost, http.StatusForbidden)
			return
		}
		if problem := opsQueryProblem(r.URL); problem != "" {
			http.Error(w, problem, http.StatusBadRequest)
			return
		}
		next.ServeHTTP(w, r)
	}
}

// opsQueryProblem says what is wrong with a request's parameters, or returns "".
func opsQueryProblem(u *url.URL) string {
	given, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return "the query string cannot be read"
	}
	known := "none"
	if u.Path == "/metrics" {
		known = "name[]" // with which Prometheus's library chooses metrics
		given.Del(known)
	}
	for name := range given {
		return fmt.Sprintf("%.64s: there is no such parameter; this route takes %s", name, known)
	}
	return ""
}
