package service

import (
	"crypto/x509"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/config"
)

func TestTheOpsPortKnowsTheNamesThatTheConfigurationGivesIt(t *testing.T) {
	t.Parallel()
	cluster, err := config.Load("../../examples/cluster/noisefloor.yaml")
	if err != nil {
		t.Fatal(err)
	}
	for name, hosts := range map[string]opsHosts{
		"noisefloor:8751":      opsHostsOf(cluster),
		"a.noisefloor.example": {certificate: func() *x509.Certificate { return &x509.Certificate{DNSNames: []string{"*.noisefloor.example"}} }},
	} {
		if !hosts.allow(name) {
			t.Errorf("%s is refused", name)
		}
		if hosts.allow("page.example:8751") {
			t.Errorf("a stranger's name is allowed beside %s", name)
		}
	}
}
