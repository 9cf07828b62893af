package sinks_test

import (
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	goredis "github.com/redis/go-redis/v9"

	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
	"github.com/noisefloor-dp/noisefloor/sink"
	"github.com/noisefloor-dp/noisefloor/sink/redis"
)

type node struct {
	*goredis.Client
	process             *exec.Cmd
	address, host, port string
}

func startNode(t *testing.T, args ...string) node {
	n := node{address: FreeAddress()}
	n.host, n.port, _ = net.SplitHostPort(n.address)
	n.process = Redis(t, n.address, append(args, "--repl-diskless-sync-delay", "0")...)
	n.Client = goredis.NewClient(&goredis.Options{Addr: n.address})
	t.Cleanup(func() { _ = n.Close() })
	return n
}

func (n node) await(t *testing.T, part string, command ...any) {
	t.Helper()
	Eventually(t, part, func() bool { return strings.Contains(fmt.Sprint(n.Do(t.Context(), command...).Val()), part) })
}

func held(t *testing.T, client goredis.Cmdable, suffix any) string {
	text := client.Get(t.Context(), fmt.Sprint("noisefloor:hourly:", suffix)).Val()
	if text == "" {
		return "nothing"
	}
	return Brief(Decode[struct{ Rows []sink.Row }](Reply{Body: text}).Rows)
}

func TestAnOlderWindowDoesNotBecomeRedissLatest(t *testing.T) {
	t.Parallel()
	n := startNode(t)
	s := newShop(t, "redis: {url: 'redis://"+n.address+"'}")
	Check(t, s.deliver(views(10, 5, "/a")))
	Check(t, s.deliver(views(9, 4, "/a")))
	Equal(t, "the older window", held(t, n, At("9h").Unix()), "09:00 /a views=4")
	Equal(t, "the latest", held(t, n, "latest"), "10:00 /a views=5")
	Check(t, s.deliver(views(10, 6, "/a"), blank(10, sink.Lost)))
	Equal(t, "the latest, released again and then lost", held(t, n, "latest"), "10:00 /a views=6")
}

func TestARedisUserWithNoChannelGetsKeysAndCanChangePassword(t *testing.T) {
	t.Parallel()
	n := startNode(t)
	ctx := t.Context()
	Check(t, n.Do(ctx, "ACL", "SETUSER", "writer", "on", ">first", "~noisefloor:*", "+@all", "resetchannels").Err())
	passwordFile := WriteFile(t, t.TempDir(), "password", "first")
	s := newShop(t, fmt.Sprintf("redis: {url: 'redis://writer@%s', password: {file: %q}}", n.address, passwordFile))
	opened := s.open()
	s.add(views(8, 1, "/a"), views(9, 2, "/a"))
	Check(t, opened.Drain(ctx))

	Check(t, n.Do(ctx, "ACL", "SETUSER", "writer", "resetpass", ">second").Err())
	Check(t, n.Do(ctx, "CLIENT", "KILL", "USER", "writer").Err())
	WriteFile(t, filepath.Dir(passwordFile), "password", "second")
	s.add(views(10, 3, "/a"))
	Eventually(t, "a write on a new connection", func() bool { return opened.Drain(ctx) == nil })
	Equal(t, "the latest", held(t, n, "latest"), "10:00 /a views=3")

	Equal(t, "our warnings", strings.Count(s.log.String(), "no notices"), 1)
	var refusals []string
	for _, entry := range Must(n.ACLLog(ctx, 10).Result()) {
		refusals = append(refusals, fmt.Sprint(entry.Count, " ", entry.Reason))
	}
	Equal(t, "the server's refusals", refusals, []string{"1 channel"})
}

func TestARedisClusterGetsKeysThroughAFailover(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	var nodes []node
	for i := range 3 {
		_, bus, _ := net.SplitHostPort(FreeAddress())
		n := startNode(t, "--cluster-enabled", "yes", "--cluster-port", bus, "--cluster-node-timeout", "1000", "--cluster-require-full-coverage", "no",
			"--cluster-allow-reads-when-down", "yes")
		if i < 2 {
			Check(t, n.ClusterAddSlotsRange(ctx, i*8192, i*8192+8191).Err())
		}
		for _, other := range nodes {
			Check(t, other.Do(ctx, "CLUSTER", "MEET", n.host, n.port, bus).Err())
		}
		nodes = append(nodes, n)
	}
	first, second, replica := nodes[0], nodes[1], nodes[2]
	Eventually(t, "the replica to join", func() bool {
		return replica.ClusterReplicate(ctx, first.Do(ctx, "CLUSTER", "MYID").Val().(string)).Err() == nil
	})
	for _, n := range nodes {
		n.await(t, "cluster_slots_ok:16384", "CLUSTER", "INFO")
		n.await(t, "cluster_state:ok", "CLUSTER", "INFO")
		n.await(t, "slave", "CLUSTER", "NODES")
	}

	s := newShop(t, "redis: {url: 'redis://"+first.address+"'}")
	var day []sink.Release
	for hour := range 20 { // whose keys fall on both masters
		day = append(day, views(hour, 1, "/a"))
	}
	Contains(t, s.deliver(day...), "set cluster: true")

	notices := second.Subscribe(ctx, redis.Channel)
	defer notices.Close()
	Must(notices.Receive(ctx))
	s.configure(fmt.Sprintf("redis: {url: 'redis://%s', cluster: true, nodes: [%q]}", FreeAddress(), first.address))
	opened := s.open()
	Check(t, opened.Drain(ctx))
	Equal(t, "the keys", first.DBSize(ctx).Val()+second.DBSize(ctx).Val(), 21)
	Contains(t, Must(notices.ReceiveMessage(ctx)).Payload, `"metric":"hourly"`)

	Kill(first.process) // the only node that the settings name
	Check(t, replica.Do(ctx, "CLUSTER", "FAILOVER", "TAKEOVER").Err())
	s.add(views(20, 2, "/a"))
	Eventually(t, "a write after the failover", func() bool { return opened.Drain(ctx) == nil })
	Equal(t, "the keys after it", replica.DBSize(ctx).Val()+second.DBSize(ctx).Val(), 22)
}

func TestSentinelsLeadToTheMasterOfTheMoment(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	master := startNode(t)
	replica := startNode(t, "--replicaof", master.host, master.port)
	replica.await(t, "master_link_status:up", "INFO", "replication")
	sentinel := FreeAddress()
	host, port, _ := net.SplitHostPort(sentinel)
	settings := fmt.Sprintf("bind %s\nport %s\nrequirepass watchword\nsentinel monitor results %s %s 1\nsentinel down-after-milliseconds results 500\n"+
		"sentinel failover-timeout results 2000\n", host, port, master.host, master.port)
	Server(t, sentinel, "redis-server", WriteFile(t, t.TempDir(), "sentinel.conf", settings), "--sentinel")
	watcher := node{Client: goredis.NewClient(&goredis.Options{Addr: sentinel, Password: "watchword"})}
	defer watcher.Close()
	watcher.await(t, "master-link-status:ok", "SENTINEL", "REPLICAS", "results")

	s := newShop(t, fmt.Sprintf("redis: {url: 'redis://%s/3', nodes: [%q], sentinel: {master: results, password: watchword}}", FreeAddress(), sentinel))
	latest := func(n node) string {
		client := goredis.NewClient(&goredis.Options{Addr: n.address, DB: 3})
		defer client.Close()
		return held(t, client, "latest")
	}
	opened := s.open()
	s.add(views(9, 1, "/a"))
	Eventually(t, "a write", func() bool { return opened.Drain(ctx) == nil })
	Equal(t, "the master", latest(master), "09:00 /a views=1")

	Kill(master.process)
	s.add(views(10, 2, "/a"))
	Eventually(t, "a write after the failover", func() bool { return opened.Drain(ctx) == nil })
	Equal(t, "its successor", latest(replica), "10:00 /a views=2")
}
