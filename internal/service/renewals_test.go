package service_test

import (
	"crypto/tls"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

// hearsInTime is hears for trouble that must last: it moves the clock on meanwhile.
func hearsInTime(s *Service, what string) {
	s.T.Helper()
	Eventually(s.T, what, func() bool {
		s.Clock.Set((s.Clock.Now().Sub(Day) + 10*time.Second).String())
		return strings.Contains(s.Log.String(), what)
	})
}

func TestACertificateIsRenewedUnderTheService(t *testing.T) {
	t.Parallel()
	old, renewed := NewCertificate(t), NewCertificate(t)
	s := NewService(t)
	expires := old.Server.Certificates[0].Leaf.NotAfter
	s.Clock.Set((expires.Sub(Day) - time.Minute).String())
	Check(t, s.Start(fmt.Sprintf("tls: {cert_file: '%s', key_file: '%s'}\n", old.CertFile, old.KeyFile)+Shop(Roomy)))
	serves := func(c Certificate) {
		t.Helper()
		Check(t, Must(tls.Dial("tcp", strings.TrimPrefix(s.URL, "https://"), c.Client)).Close())
	}
	hears(s, "alert=NoisefloorCredentialExpiring")
	s.AwaitSample(`credential_expiring{setting="tls.cert_file"}`, 1)
	s.AwaitSample(`credential_expiry_timestamp_seconds{setting="tls.cert_file"}`, float64(expires.Unix()))
	s.Clock.Set("9h")
	hears(s, `resolved" alert=NoisefloorCredentialExpiring`)

	Check(t, os.Rename(renewed.CertFile, old.CertFile))
	serves(old)
	hearsInTime(s, "alert=NoisefloorRenewalFailing")
	s.AwaitSample(`renewal_failing{setting="tls.cert_file"}`, 1)
	Check(t, os.Rename(renewed.KeyFile, old.KeyFile))
	serves(renewed)
	hearsInTime(s, `resolved" alert=NoisefloorRenewalFailing`)
}
