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
	"sync/atomic"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
	"github.com/noisefloor-dp/noisefloor/internal/store/keyring"
)

// Each is followed by a dataset and a nonce, so that an old answer cannot be played again.
const (
	keysPath   = "/cluster/keys/"
	visitsPath = "/cluster/visits/"
)

// maxMessage bounds what a worker and the releaser read of each other.
const maxMessage = 32 << 20

// handshake is what the cluster's secret gives. The secret is never sent, and
// whoever overhears the bearer token gets only an answer that they cannot open.
type handshake struct {
	bearer           string
	question, answer cipher.AEAD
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
	return handshake{"Bearer " + hex.EncodeToString(secret.Derive("ask")), aeadOf(secret.Derive("question")), aeadOf(secret.Derive("answer"))}
}

// readSealed reads a message that was sealed for a path.
func readSealed(from io.Reader, aead cipher.AEAD, path string, into any) (isSound bool, _ error) {
	sealed, err := io.ReadAll(io.LimitReader(from, maxMessage))
	if err != nil {
		return false, err
	}
	plain, openErr := aead.Open(nil, nil, sealed, []byte(path))
	return openErr == nil && json.Unmarshal(plain, into) == nil, nil
}

// ServeWorkers adds the routes at which workers fetch their keys, and their gateways visit.
func ServeWorkers(mux *http.ServeMux, e *engine.Engine, all Releasers) *config.Error {
	secret, mistake := followSecret(e.Config().Cluster)
	if mistake != nil {
		return mistake
	}
	handle := func(route string, reply func(*Releaser, *http.Request, handshake) (any, error)) {
		mux.HandleFunc(route+"{dataset}/{nonce}", func(w http.ResponseWriter, request *http.Request) {
			h := handshakeOf(secret)
			if subtle.ConstantTimeCompare([]byte(request.Header.Get("Authorization")), []byte(h.bearer)) != 1 {
				e.Audit.Tally(audit.Record{Principal: audit.Worker, Action: "keys.share", Result: audit.Refused})
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			r := all[request.PathValue("dataset")]
			if r == nil {
				w.WriteHeader(http.StatusNotFound)
				return
			}
			answer, err := reply(r, request, h)
			if err != nil {
				w.WriteHeader(http.StatusServiceUnavailable)
				return
			}
			_, _ = w.Write(h.answer.Seal(nil, nil, encode(answer), []byte(request.URL.Path))) // the worker asks again
		})
	}
	handle("GET "+keysPath, func(r *Releaser, _ *http.Request, _ handshake) (any, error) {
		set, err := keysetOf(e, r.dataset.Name)
		if err == nil {
			e.Audit.Tally(audit.Record{Principal: audit.Worker, Action: "keys.share", Dataset: r.dataset.Name})
		}
		return set, err
	})
	handle("POST "+visitsPath, func(r *Releaser, request *http.Request, h handshake) (any, error) {
		var v visit
		if isSound, _ := readSealed(request.Body, h.question, request.URL.Path, &v); !isSound {
			return nil, errors.New("a visit cannot be read")
		}
		return r.receive(request.Context(), v)
	})
	return nil
}

// link is how a worker reaches the releaser about one dataset.
type link struct {
	secret            *config.Followed[string]
	client            *http.Client
	releaser, dataset string
	hasWorked         atomic.Bool
}

func (l *link) keys(ctx context.Context) (*keyset, error) {
	var set keyset
	err := l.call(ctx, http.MethodGet, keysPath, nil, &set)
	return &set, err
}

func (l *link) visit(ctx context.Context, v visit) (a answer, err error) {
	err = l.call(ctx, http.MethodPost, visitsPath, v, &a)
	return a, err
}

// mistake stops a worker that is starting. One that has had keys goes on, since
// what answers may be a proxy whose releaser is down.
func (l *link) mistake(path, format string, args ...any) error {
	if l.hasWorked.Load() {
		return config.Errorf(path, format, args...)
	}
	return fatal{config.Errorf(path, format, args...)}
}

// call sends a question, unless that is nil, and reads the answer.
func (l *link) call(ctx context.Context, method, route string, question, answer any) error {
	path := route + l.dataset + "/" + rand.Text()
	h := handshakeOf(l.secret)
	var body []byte
	if question != nil {
		body = h.question.Seal(nil, nil, encode(question), []byte(path))
	}
	request, err := http.NewRequestWithContext(ctx, method, l.releaser+path, bytes.NewReader(body))
	if err != nil {
		return l.mistake("cluster.releaser", "%v", err)
	}
	request.Header.Set("Authorization", h.bearer)
	response, err := l.client.Do(request)
	if err != nil {
		return fmt.Errorf("%w; is noisefloor serve running at %s?", errors.Unwrap(err), l.releaser)
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
	case http.StatusUnauthorized:
		return l.mistake("cluster.secret", "%s refuses it; give workers the releaser's secret, and its ops_listen as cluster.releaser", l.releaser)
	case http.StatusNotFound:
		return l.mistake("cluster.releaser", "%s has no cluster that reads %s; name the releaser's ops_listen, and give both the same configuration", l.releaser, l.dataset)
	default:
		return fmt.Errorf("%s answered %s", l.releaser, response.Status)
	}

	isSound, err := readSealed(response.Body, h.answer, path, answer)
	if err != nil {
		return err
	}
	if !isSound {
		return l.mistake("cluster.releaser", "what answers at %s is not the releaser; name its ops_listen", l.releaser)
	}
	l.hasWorked.Store(true)
	return nil
}
