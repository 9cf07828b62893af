package service_test

import (
	"fmt"
	"net/http"
	"testing"

	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

// statusUnder asks the ops port for a path, as if a name had led there.
func statusUnder(t *testing.T, s *Service, host, path string) int {
	request := Must(http.NewRequestWithContext(t.Context(), http.MethodGet, s.OpsURL+path, nil))
	request.Host = host
	response, err := http.DefaultClient.Do(request)
	Check(t, err)
	Check(t, response.Body.Close())
	return response.StatusCode
}

func TestTheOpsPortAnswersOnlyToAddressesAndItsOwnNames(t *testing.T) {
	t.Parallel()
	s := Serve(t, "ops_hosts: [noisefloor.internal]\n"+Shop(Roomy))
	for _, path := range []string{"/metrics", "/status"} {
		for _, host := range []string{"127.0.0.1:8751", "10.1.2.3", "[::1]:8751", "[::1]", "localhost:9000", "LOCALHOST.", "noisefloor.internal:8751"} {
			Equal(t, fmt.Sprint(path, " under ", host), statusUnder(t, s, host, path), http.StatusOK)
		}
		for _, host := range []string{"page.example:8751", "localhost.page.example", "127.0.0.1.page.example:8751", "x.noisefloor.internal", "noisefloor"} {
			Equal(t, fmt.Sprint(path, " under ", host), statusUnder(t, s, host, path), http.StatusForbidden)
		}
	}
	Contains(t, &s.Log, "add the name to ops_hosts")
}

func TestTheOpsPortRefusesUnknownParameters(t *testing.T) {
	t.Parallel()
	ops := Client{T: t, URL: Serve(t, Shop(Roomy)).OpsURL}
	Contains(t, ops.Want(http.StatusBadRequest, "GET /status?dataset=shop", "").Body, "dataset: there is no such parameter; this route takes none")
	Contains(t, ops.Want(http.StatusBadRequest, "GET /metrics?name=x", "").Body, "this route takes name[]")
	Contains(t, ops.Want(http.StatusOK, "GET /metrics?name[]=noisefloor_releases_total", "").Body, "noisefloor_releases_total")
}
