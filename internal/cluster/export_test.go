package cluster

import (
	"context"
	"net/http"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/noisefloor-dp/noisefloor/internal/config"
)

// Keys is what a worker is given, for tests that look inside the topics.
type Keys = keyset

func FetchKeys(ctx context.Context, c *config.Config) (*Keys, error) {
	secret, mistake := followSecret(c.Cluster)
	if mistake != nil {
		return nil, mistake
	}
	l := &link{secret: secret, client: http.DefaultClient, releaser: c.Cluster.Releaser, dataset: c.Datasets[0].Name}
	k := &keyCache{ask: l.keys, report: func(error) {}}
	return k.refresh(ctx)
}

func LabelOf(r *kgo.Record) (kind, name string) { return string(labelOf(r).Kind), labelOf(r).Name }

func (set *Keys) Open(r *kgo.Record) []byte { return set.open(r, labelOf(r)) }
