package service_test

import (
	"context"
	"fmt"
	"net"
	"strings"
	"syscall"
	"testing"
	"time"

	goredis "github.com/redis/go-redis/v9"

	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
	"github.com/noisefloor-dp/noisefloor/sink"
	"github.com/noisefloor-dp/noisefloor/sink/redis"
)

func redisClient(t *testing.T, address string) *goredis.Client {
	client := goredis.NewClient(&goredis.Options{Addr: address})
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func latest(cache *goredis.Client) string {
	return cache.Get(context.Background(), "noisefloor:hourly:latest").Val()
}

func awaitLatest(t *testing.T, cache *goredis.Client, want string) {
	t.Helper()
	Eventually(t, want+" in Redis", func() bool {
		text := latest(cache)
		return text != "" && Brief(Decode[struct{ Rows []sink.Row }](Reply{Body: text}).Rows) == want
	})
}

func withRedis(address, ttl string) string {
	return fmt.Sprintf("sinks: {redis: {url: 'redis://%s', ttl: %s}}\n", address, ttl)
}

func TestEventsGoFromKafkaIntoRedis(t *testing.T) {
	t.Parallel()
	address, b := FreeAddress(), NewBroker(t)
	Redis(t, address)
	cache := redisClient(t, address)
	notices := cache.Subscribe(t.Context(), redis.Channel)
	defer notices.Close()
	Must(notices.Receive(t.Context()))

	s := Serve(t, withRedis(address, "10m")+Shop(kFive+b.Source(""), byPage))
	b.Produce(0, Crowd("a", 20, At("9h"), "/common"), Crowd("b", 4, At("9h"), "/rare"))
	s.Clock.Set("10h1m")
	awaitLatest(t, cache, "09:00 /common people=20 views=20")

	for _, key := range []string{"latest", fmt.Sprint(At("9h").Unix())} {
		if ttl := cache.TTL(t.Context(), "noisefloor:hourly:"+key).Val(); ttl <= 0 || ttl > 10*time.Minute {
			t.Errorf("the key %s lives for %v", key, ttl)
		}
	}
	for _, want := range []string{"08:00 suppressed partial", "09:00"} {
		Equal(t, "the notice", Brief(parseRows(Must(notices.ReceiveMessage(t.Context())).Payload)), want)
	}
}

func TestLatestIsRewrittenWithNewServingNoise(t *testing.T) {
	t.Parallel()
	address := FreeAddress()
	Redis(t, address)
	s := Serve(t, withRedis(address, "1s")+Shop(Roomy, "name: hourly, window: 1h, epsilon: 0.0001, max_cells: 1, measures: [{name: people, kind: people}]"))
	s.Clock.Set("9h1m")
	cache, seen := redisClient(t, address), map[string]bool{"": true}
	Eventually(t, "three different answers", func() bool {
		seen[latest(cache)] = true
		return len(seen) > 3
	})
	Eventually(t, "the window's own key to expire", func() bool {
		return fmt.Sprint(cache.Keys(t.Context(), "*").Val()) == "[noisefloor:hourly:latest]"
	})
	Equal(t, "the epsilon spent", s.Budget().LifetimeEpsilonSpent, 0.0001)
}

func TestARedisThatHangsOrDiesNeverHoldsUpAWindow(t *testing.T) {
	t.Parallel()
	address := FreeAddress()
	server, cache := Redis(t, address), redisClient(t, address)
	s := Serve(t, withRedis(address, "30s")+Shop(Roomy, Hourly))
	s.Clock.Set("9h1m")
	awaitLatest(t, cache, "08:00 people=0 views=0 partial")

	Check(t, server.Process.Signal(syscall.SIGSTOP))
	for i, clock := range []string{"10h1m", "11h1m"} {
		s.Clock.Set(clock)
		s.AwaitRows("hourly", 2+i)
	}
	Kill(server)
	s.AwaitSample(`sink_up{sink="redis"}`, 0)

	Redis(t, address)
	awaitLatest(t, cache, "10:00 people=0 views=0")
	Equal(t, "keys of the backlog", Must(cache.Exists(t.Context(), fmt.Sprint("noisefloor:hourly:", At("9h").Unix())).Result()), 0)
}

func TestRedisWithTLSAndAPassword(t *testing.T) {
	const password = "secret-password"
	address, certificate := FreeAddress(), NewCertificate(t)
	_, port, _ := net.SplitHostPort(address)
	Redis(t, address, "--port", "0", "--tls-port", port, "--tls-auth-clients", "no", "--requirepass", password,
		"--tls-cert-file", certificate.CertFile, "--tls-key-file", certificate.KeyFile)
	configuration := fmt.Sprintf("sinks: {redis: {url: 'rediss://%s', password: {env: REDIS_PASSWORD}, tls: {ca_file: %q}}}\n", address, certificate.CertFile) + Shop(Roomy, Hourly)

	s := NewService(t)
	Contains(t, s.Start(configuration), "noisefloor.yaml:1", "REDIS_PASSWORD is not set")
	s.Clock.Set("9h")
	for _, try := range []struct {
		password string
		up       float64
	}{{"secret-but-wrong", 0}, {password, 1}} {
		t.Setenv("REDIS_PASSWORD", try.password)
		Check(t, s.Start(configuration))
		s.Clock.Set("10h1m")
		s.AwaitSample(`sink_up{sink="redis"}`, try.up)
	}
	cache := goredis.NewClient(&goredis.Options{Addr: address, Password: password, TLSConfig: certificate.Client})
	defer cache.Close()
	awaitLatest(t, cache, "09:00 people=0 views=0 partial")
	if strings.Contains(s.Log.String(), "secret-") {
		t.Error("the log holds a password")
	}
}
