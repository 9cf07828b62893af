package kafka

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/config"
)

func TestTheRegistrysPasswordIsFollowed(t *testing.T) {
	heard := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		heard <- password
	}))
	defer server.Close()
	file := filepath.Join(t.TempDir(), "password")
	write := func(password string) {
		if err := os.WriteFile(file, []byte(password), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("old")
	r, err := newRegistry(&config.KafkaSource{SchemaRegistry: &config.Registry{
		URL: server.URL, Username: config.Secret{Value: "reader"}, Password: config.Secret{File: config.Path(file)},
	}})
	if err != nil {
		t.Fatal(err)
	}
	for _, password := range []string{"old", "new"} {
		write(password)
		_, _ = r.latest(t.Context(), "orders") // only the request matters
		if got := <-heard; got != password {
			t.Errorf("it sent %q, not %q", got, password)
		}
	}
}
