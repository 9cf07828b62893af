// Clusters that releases have left in mid-scope. Each must carry on in every later one.

package cluster_test

import (
	"errors"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/noisefloor-dp/noisefloor/internal/cluster"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

var record = flag.Bool("record", false, "write the stored cluster if it is missing")

// formatOne holds only made-up events, so its keys are no secret.
const formatOne = "testdata/topics-1"

// storedRig keeps the broker's files beside the releaser's, and never ages them.
func storedRig(s *Service, t *testing.T) *rig {
	b := NewBroker(t, kfake.DataDir(filepath.Join(s.Dir, "kafka")))
	return &rig{Service: s, t: t, broker: b, configuration: clustered(b, "shards: 2, session_timeout: 6s, retention: 36500d", Hourly)}
}

// writeCluster stops each role in turn, so that every topic has something unread.
func writeCluster(t *testing.T) {
	r := storedRig(NewService(t), t)
	r.serve()
	stopRekeying, stopShards := r.work(cluster.Rekey), r.work(cluster.Shards)
	r.broker.Produce(0, strings.Repeat(Crowd("a", 10, At("9h"), "/"), 2))
	drain(r.broker)
	r.Stop()
	r.broker.Produce(1, Crowd("b", 20, At("9h"), "/"))
	drain(r.broker)
	stopShards()
	r.broker.Produce(2, Crowd("c", 40, At("9h"), "/"))
	awaitGroup(r.broker, "nf.shop.rekey", "orders")
	stopRekeying()
	r.broker.Close()
	Check(t, os.CopyFS(formatOne, os.DirFS(r.Dir)))
}

func TestAClusterOfFormatOneCarriesOn(t *testing.T) {
	t.Parallel()
	if _, err := os.Stat(formatOne); errors.Is(err, fs.ErrNotExist) && *record {
		writeCluster(t)
	}
	s := NewService(t)
	Check(t, os.CopyFS(s.Dir, os.DirFS(formatOne)))
	r := storedRig(s, t)
	r.serve()
	r.work("")
	r.broker.Produce(0, strings.Repeat(Crowd("a", 10, At("9h"), "/"), 5)) // each has one of three events left
	Equal(t, "the rows", r.closeThrough("hourly", 9), "09:00 people=70 views=90")
	Equal(t, "epsilon spent", r.Budget().LifetimeEpsilonSpent, 100)
}
