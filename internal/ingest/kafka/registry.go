package kafka

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/kafka/message"
)

// maxReferences ends a chain of references that has no end.
const maxReferences = 10_000

const registryTimeout = 5 * time.Second

var errNoSchemaInAnswer = errors.New("the answer holds no schema; check schema_registry.url")

// refusal is a working registry's answer that one id has no schema that can be
// used. Any other error means that the registry cannot say, and messages must wait.
//
// An id that the registry does not know may be four bytes of a field's value, so
// the text, which is logged, names only ids that the registry has.
type refusal string

func (r refusal) Error() string { return string(r) }

// registry asks a schema registry about schemas. It remembers nothing.
type registry struct {
	client *sr.Client
}

// subjectOf returns the subject of a topic's values, by the default naming strategy.
func subjectOf(topic string) string { return topic + "-value" }

// newRegistry returns nil if the source has none.
func newRegistry(source *config.KafkaSource) (*registry, error) {
	c := source.SchemaRegistry
	if c == nil {
		return nil, nil
	}
	tls, tlsErr := c.TLS.Follow()
	user, userErr := c.Username.Follow()
	password, passwordErr := c.Password.Follow()
	if err := errors.Join(tlsErr, userErr, passwordErr); err != nil {
		return nil, err
	}
	signIn := func(r *http.Request) error {
		if name := user.Current(); name != "" {
			r.SetBasicAuth(name, password.Current())
		}
		return nil
	}
	web := &http.Client{Timeout: registryTimeout, Transport: tls.Transport(http.DefaultTransport.(*http.Transport))}
	client, err := sr.NewClient(sr.URLs(c.URL), sr.UserAgent("noisefloor"), sr.HTTPClient(web), sr.PreReq(signIn))
	return &registry{client}, err
}

// registered is a schema as the registry gives it. The library's type for this
// fails on a kind of schema or of rule that it does not know.
type registered struct {
	Schema     string               `json:"schema"`
	Type       string               `json:"schemaType"` // empty for Avro
	References []sr.SchemaReference `json:"references"`
	MaxID      int                  `json:"maxId"` // only if it is asked for
}

// byID returns the schema with an id, or a [refusal], or why the registry cannot say.
func (r *registry) byID(ctx context.Context, topic string, id int) (*message.Schema, error) {
	schema, err := r.fetch(ctx, idPath(id))
	if ambiguous(err) && r.servesTopic(ctx, topic) {
		// The first answer may be from just before the registry was mended.
		schema, err = r.fetch(ctx, idPath(id))
		if ambiguous(err) {
			return nil, refusal("the registry serves this topic, but forbids or rejects the request for that id or for one of its references")
		}
	}
	if absent(err) {
		return nil, refusal("the registry has no schema with that id, or lacks one that it refers to")
	}
	if why, refused := errors.AsType[refusal](err); refused {
		return nil, refusal(fmt.Sprintf("schema %d: %s", id, why))
	}
	return schema, err
}

// latest returns the newest schema of a topic's values.
func (r *registry) latest(ctx context.Context, topic string) (*message.Schema, error) {
	return r.fetch(ctx, versionPath(subjectOf(topic), -1))
}

// servesTopic reports whether the registry works, and lets these credentials
// read the topic's own subject. It depends on no message.
func (r *registry) servesTopic(ctx context.Context, topic string) bool {
	_, err := r.latest(ctx, topic)
	_, unusable := errors.AsType[refusal](err)
	return err == nil || unusable || absent(err)
}

// highestID returns the highest id in use, or 0 if the registry does not say. It
// says so only along with a schema that it has.
func (r *registry) highestID(ctx context.Context, known int) int {
	found, err := r.get(sr.WithParams(ctx, sr.RawParams(url.Values{"fetchMaxId": {"true"}})), idPath(known))
	if err != nil {
		return 0
	}
	return found.MaxID
}

// absent reports whether a registry has said that it has no such schema, or none
// that is valid. Its own codes are the status and two more digits, as in 40403.
func absent(err error) bool {
	answer, answered := errors.AsType[*sr.ResponseError](err)
	if !answered || answer.ErrorCode/100 != answer.StatusCode {
		return false
	}
	return answer.StatusCode == http.StatusNotFound || answer.StatusCode == http.StatusUnprocessableEntity
}

// ambiguous reports whether an answer could be about one id or about every
// request. A 403 can mean one forbidden subject or revoked rights, and a bare 404
// one odd name or a wrong URL.
func ambiguous(err error) bool {
	answer, answered := errors.AsType[*sr.ResponseError](err)
	if !answered {
		return errors.Is(err, errNoSchemaInAnswer)
	}
	switch answer.StatusCode {
	case http.StatusUnauthorized, http.StatusProxyAuthRequired, http.StatusRequestTimeout, http.StatusTooManyRequests:
		return false
	default:
		return answer.StatusCode/100 == 4 && !absent(err)
	}
}

// fetch gets a schema and all that it refers to, and parses it.
func (r *registry) fetch(ctx context.Context, path string) (*message.Schema, error) {
	root, err := r.get(ctx, path)
	if err != nil {
		return nil, err
	}
	if root.Type == "JSON" { // its messages are read without them
		root.References = nil
	}
	// A version that has been soft-deleted still serves the schemas that refer to it.
	texts, err := r.gather(sr.WithParams(ctx, sr.ShowDeleted), "", root, map[string]bool{})
	if err != nil {
		return nil, err
	}
	schema, err := message.ParseSchema(root.Type, texts...)
	if err != nil {
		return nil, refusal(err.Error())
	}
	return schema, nil
}

// gather lists the texts that a schema refers to, and then its own. Like
// Confluent's serialisers, it follows only the first reference of each name.
func (r *registry) gather(ctx context.Context, ownName string, s registered, followed map[string]bool) (texts []message.Text, err error) {
	for _, reference := range s.References {
		path := versionPath(reference.Subject, reference.Version)
		name := cmp.Or(reference.Name, path)
		if followed[name] {
			continue
		}
		if len(followed) == maxReferences {
			return nil, refusal(fmt.Sprintf("it refers to more than %d others", maxReferences))
		}
		followed[name] = true
		referred, err := r.get(ctx, path)
		if err != nil {
			return nil, err
		}
		more, err := r.gather(ctx, name, referred, followed)
		if err != nil {
			return nil, err
		}
		texts = append(texts, more...)
	}
	return append(texts, message.Text{Name: ownName, Text: s.Schema}), nil
}

func (r *registry) get(ctx context.Context, path string) (found registered, err error) {
	var body []byte
	if err := r.client.Do(ctx, http.MethodGet, path, nil, &body); err != nil {
		return found, err
	}
	if json.Unmarshal(body, &found) != nil || found.Schema == "" {
		return found, errNoSchemaInAnswer
	}
	return found, nil
}

func idPath(id int) string { return "/schemas/ids/" + strconv.Itoa(id) }

// versionPath takes -1 for the latest version.
func versionPath(subject string, version int) string {
	which := strconv.Itoa(version)
	if version == -1 {
		which = "latest"
	}
	return "/subjects/" + url.PathEscape(subject) + "/versions/" + which
}
