package service_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

func TestRotatingUnderLoadLosesNothing(t *testing.T) {
	t.Parallel()
	halfHourly := With(Hourly, "hourly", "half_hourly", "1h", "30m")
	configuration := With(Shop(Roomy, Hourly, halfHourly), "dir: keys", "dir: keys, rotate_every: 30m")
	s := Serve(t, configuration)
	Contains(t, s.Want(http.StatusConflict, "POST /v1/keys/retire", "").Body, "rotate first")
	var load sync.WaitGroup
	load.Go(func() {
		for i := range 100 {
			_, _ = s.Try("POST /v1/datasets/shop/events", Crowd(fmt.Sprint(i, "-"), 10, At("9h"), "/")) // the total shows a failure
		}
	})
	for range 3 {
		s.Want(http.StatusOK, "POST /v1/keys/rotate", "")
	}
	load.Wait()
	s.Clock.Set("9h45m")
	Eventually(t, "the scheduled rotation", func() bool { return s.AwaitRewrap() == 5 })
	s.Want(http.StatusOK, "POST /v1/keys/retire", "")
	s.Want(http.StatusNotFound, "POST /v1/keys/retire?version=1", "")
	Equal(t, "the master keys", Must(filepath.Glob(s.Dir+"/keys/master*")), []string{s.Dir + "/keys/master.5.key"})

	// If the service stopped before its closing clock had seen 09:45, the next start would
	// find an outage since 09:00, and rightly mark the hour as partial. A release shows that it has.
	s.AwaitRows("half_hourly", 2)
	Check(t, s.Start(configuration))
	s.Clock.Set("10h1m")
	Equal(t, "the rows", fromNine(s, 1), "09:00 people=1000 views=1000")
}

func TestTheMasterKeyInVault(t *testing.T) {
	t.Parallel()
	address := FreeAddress()
	server := Server(t, address, "vault", "server", "-dev", "-dev-no-store-token", "-dev-root-token-id=vault-root-token", "-dev-listen-address="+address)
	vault := Client{T: t, URL: "http://" + address, Token: "vault-root-token"}
	Eventually(t, "Vault's transit engine", func() bool {
		reply, err := vault.Try("POST /v1/sys/mounts/transit", `{"type":"transit"}`)
		return err == nil && reply.Status == http.StatusNoContent
	})
	vault.Want(http.StatusOK, "POST /v1/transit/keys/noisefloor", "{}")
	local := Shop(Roomy, With(Hourly, "100", "40")+", per: window")
	guarded := With(local, "dir: keys", "dir: keys, rotate_every: 2h, vault: {address: '"+vault.URL+"', token: vault-root-token}")

	s := Serve(t, local)
	s.Send(Crowd("a", 10, At("9h"), "/"))
	Check(t, s.Start(guarded)) // which moves the key there
	Contains(t, s.Want(http.StatusOK, "POST /v1/keys/rotate", "").Body, `"version":3,"current":true,"kept_in":"vault v3"`)
	masterKeys := Must(filepath.Glob(s.Dir + "/keys/master*"))
	Equal(t, "the master keys", len(masterKeys), 2)
	for _, file := range masterKeys {
		Contains(t, string(Must(os.ReadFile(file))), "vault:v")
	}
	Contains(t, s.Start(local), "add keys.vault")
	Contains(t, s.Start(With(guarded, "vault-root-token", "wrong")), "answered 403")

	// A token with three hours to live, which follows the transit key at the start and by the clock.
	token := Decode[struct{ Auth map[string]any }](vault.Want(http.StatusOK, "POST /v1/auth/token/create", `{"ttl":"3h","renewable":false}`)).Auth["client_token"]
	vault.Want(http.StatusOK, "POST /v1/transit/keys/noisefloor/rotate", "{}")
	Check(t, s.Start(With(guarded, "vault-root-token", fmt.Sprint(token))))
	s.AwaitSample(`credential_expiring{setting="keys.vault.token"}`, 0)
	keptIn := func(version string) int {
		return strings.Count(s.Want(http.StatusOK, "GET /v1/keys", "").Body, version)
	}
	Equal(t, "the master keys that followed at the start", keptIn("vault v4"), 2)
	vault.Want(http.StatusOK, "POST /v1/transit/keys/noisefloor/rotate", "{}")
	vault.Want(http.StatusOK, "POST /v1/transit/keys/noisefloor/config", `{"min_decryption_version":5}`)
	s.Clock.Set("9h6m")
	Eventually(t, "the scheduled rewrap", func() bool { return keptIn("vault v5") == 2 })
	s.Stop()
	s.Clock.Set("8h59m59s")
	Check(t, s.Start(guarded))

	Kill(server)
	s.Clock.Set("11h")
	s.Send(Crowd("a", 20, At("11h"), "/")) // this needs a new data key
	s.Clock.Set("12h1m")
	Equal(t, "the rows", fromNine(s, 3), "09:00 people=10 views=10; 10:00 people=0 views=0; 11:00 people=20 views=20")
	s.Want(http.StatusServiceUnavailable, "POST /v1/keys/rotate", "")
	hears(s, "NoisefloorKeyRotationFailing")
	hearsInTime(s, "NoisefloorRenewalFailing")
	hearsInTime(s, "NoisefloorKeyRewrapFailing")

	err := s.Start(guarded)
	if Contains(t, err, "needs Vault at "+vault.URL, "up and unsealed"); strings.Contains(fmt.Sprint(err, &s.Log), "vault-root-token") || strings.Contains(fmt.Sprint(err), "recover") {
		t.Errorf("got %v", err)
	}
}
