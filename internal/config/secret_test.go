package config

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func withPassword(yaml string) string {
	return "datasets: [{SHOP}]\nsinks:\n  redis:\n    url: redis://localhost\n    password: " + yaml
}

func TestASecretComesFromTheTextTheEnvironmentOrAFile(t *testing.T) {
	file := filepath.Join(t.TempDir(), "password")
	if err := os.WriteFile(file, []byte("hunter2\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("TEST_PASSWORD", "hunter2")
	t.Setenv("test-password", "hunter2")
	t.Setenv("TEST_UNSET", "")
	for yaml, want := range map[string]string{
		"pa$$word":                      "pa$$word",
		"a:${TEST_PASSWORD}@b":          "a:hunter2@b",
		"{env: TEST_PASSWORD}":          "hunter2",
		"{env: test-password}":          "hunter2",
		"{file: " + file + "}":          "hunter2",
		"${TEST_UNSET}${TEST_PASSWORD}": "the environment variable TEST_UNSET is not set; set it",
		"{env: $TEST_PASSWORD}":         "the environment variable $TEST_PASSWORD is not set; set it",
		"{file: absent}":                "open etc/absent: no such file or directory",
	} {
		got, err := mustParse(t, withPassword(yaml)).Sinks.Redis.Password.Reveal()
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", yaml, got, want)
		}
	}
}

func TestASecretNeverPrints(t *testing.T) {
	redis := *mustParse(t, withPassword("hunter2")).Sinks.Redis
	var out strings.Builder
	fmt.Fprintf(&out, "%v %+[1]v %#[1]v %s %q\n", redis, redis.Password, &redis.Password)
	slog.New(slog.NewTextHandler(&out, nil)).Info("", "redis", redis, "password", redis.Password)
	if err := json.NewEncoder(&out).Encode(redis); err != nil || strings.Contains(out.String(), "hunter2") {
		t.Errorf("got %s, %v", &out, err)
	}
}

func TestAMistakeBesideASecretDoesNotQuoteIt(t *testing.T) {
	for _, yaml := range []string{`"hunter2`, "hunter2: a: b", "[hunter2]", "{hunter2}", "{value: a,hunter2}", "!hunter2", "*hunter2", "@hunter2", "|hunter2", ">hunter2", "hunter2\n   ttl: 5s"} {
		if _, err := parse(withPassword(yaml)); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", yaml, err)
		}
	}
}
