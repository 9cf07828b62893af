package cluster

import (
	"bytes"
	"context"
	"crypto/cipher"
	"crypto/rand"
	"crypto/subtle"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
	"github.com/noisefloor-dp/noisefloor/internal/store/keyring"
)

// maxKeysAnswer bounds what a worker reads of the releaser's answer.
const maxKeysAnswer = 8 << 20

const (
	keysPath = "/cluster/keys/"
	// refreshEvery is how long a worker can keep a key that the releaser has destroyed.
	refreshEvery = 10 * time.Second
)

// handshake is what the cluster's secret gives. The secret is never sent, and
// whoever overhears the bearer token gets only an answer that they cannot open.
type handshake struct {
	bearer string
	answer cipher.AEAD
}

// followSecret returns the cluster's secret, which may be replaced in its file.
func followSecret(c *config.Cluster) (*config.Followed[string], *config.Error) {
	secret, err := c.FollowSecret()
	if err != nil {
		return nil, config.Errorf("cluster.secret", "%v", err)
	}
	return secret, nil
}

func handshakeOf(followed *config.Followed[string]) handshake {
	secret := keyring.Secret(strings.TrimSpace(followed.Current()))
	return handshake{"Bearer " + hex.EncodeToString(secret.Derive("ask")), aeadOf(secret.Derive("answer"))}
}

func keysetOf(e *engine.Engine, dataset string) (*keyset, error) {
	keys, err := e.Dataset(dataset).Shards.Keys()
	set := &keyset{e.Store.TokenKey(), map[int64][]byte{}, keys.Routes, keys.Until}
	for hour, secret := range keys.Hours {
		set.Hours[hour] = secret
	}
	return set, err
}

// ServeKeys adds the route at which workers fetch their keys.
func ServeKeys(mux *http.ServeMux, e *engine.Engine) *config.Error {
	secret, mistake := followSecret(e.Config().Cluster)
	if mistake != nil {
		return mistake
	}
	mux.HandleFunc("GET "+keysPath+"{dataset}/{nonce}", func(w http.ResponseWriter, r *http.Request) {
		h := handshakeOf(secret)
		record := audit.Record{Principal: audit.Worker, Action: "keys.share"}
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte(h.bearer)) != 1 {
			record.Result = audit.Refused
			e.Audit.Tally(record)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		d := e.Config().Dataset(r.PathValue("dataset"))
		if d == nil || !e.Config().Clustered(d) {
			w.WriteHeader(http.StatusNotFound)
			return
		}
		set, err := keysetOf(e, d.Name)
		if err != nil {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		record.Dataset = d.Name
		e.Audit.Tally(record)
		_, _ = w.Write(h.answer.Seal(nil, nil, encode(set), []byte(r.URL.Path))) // the worker asks again
	})
	return nil
}

// keyCache is a worker's copy of one dataset's keys, which it keeps in memory only.
type keyCache struct {
	secret            *config.Followed[string]
	client            *http.Client
	releaser, dataset string
	report            func(error)

	fetching sync.Mutex // so that an older keyset never replaces a newer
	current  atomic.Pointer[keyset]
}

// refresh returns a keyset that was made after the call, however long that takes.
func (k *keyCache) refresh(ctx context.Context) (*keyset, error) {
	err := retry(ctx, k.report, func() error { return k.fetch(ctx) })
	return k.current.Load(), err
}

// mistake stops a worker that is starting. One that has had keys goes on, since
// what answers may be a proxy whose releaser is down.
func (k *keyCache) mistake(path, format string, args ...any) error {
	if k.current.Load() != nil {
		return config.Errorf(path, format, args...)
	}
	return fatal{config.Errorf(path, format, args...)}
}

func (k *keyCache) fetch(ctx context.Context) error {
	k.fetching.Lock()
	defer k.fetching.Unlock()
	path := keysPath + k.dataset + "/" + rand.Text() // so that an old answer cannot be played again
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, k.releaser+path, nil)
	if err != nil {
		return k.mistake("cluster.releaser", "%v", err)
	}
	h := handshakeOf(k.secret)
	request.Header.Set("Authorization", h.bearer)
	response, err := k.client.Do(request)
	if err != nil {
		return fmt.Errorf("%w; is noisefloor serve running at %s?", errors.Unwrap(err), k.releaser)
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
	case http.StatusUnauthorized:
		return k.mistake("cluster.secret", "%s refuses it; give workers the releaser's secret, and its ops_listen as cluster.releaser", k.releaser)
	case http.StatusNotFound:
		return k.mistake("cluster.releaser", "%s has no cluster that reads %s; name the releaser's ops_listen, and give both the same configuration", k.releaser, k.dataset)
	default:
		return fmt.Errorf("%s answered %s", k.releaser, response.Status)
	}

	sealed, err := io.ReadAll(io.LimitReader(response.Body, maxKeysAnswer))
	if err != nil {
		return err
	}
	var set keyset
	plain, err := h.answer.Open(nil, nil, sealed, []byte(path))
	if err != nil || json.Unmarshal(plain, &set) != nil {
		return k.mistake("cluster.releaser", "what answers at %s is not the releaser; name its ops_listen", k.releaser)
	}
	if old := k.current.Load(); old != nil && !bytes.Equal(old.Token, set.Token) {
		return fatal{errors.New("the releaser has a new token key; start this worker again")}
	}
	k.current.Store(&set)
	return nil
}
