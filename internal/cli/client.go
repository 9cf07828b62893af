package cli

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/noisefloor-dp/noisefloor/internal/config"
)

// client calls a running service.
type client struct {
	base, token    string
	idempotencyKey string
	http           http.Client
}

// newClient returns a client for the service at url, or else for the one that c describes.
func newClient(c *config.Config, url string) (*client, error) {
	out := &client{
		base:  strings.TrimRight(url, "/"),
		token: cmp.Or(os.Getenv("NOISEFLOOR_TOKEN"), os.Getenv("NOISEFLOOR_ADMIN_TOKEN")),
	}
	if out.token == "" {
		return nil, usagef("set NOISEFLOOR_TOKEN or NOISEFLOOR_ADMIN_TOKEN to a token for the API")
	}
	if url != "" {
		return out, nil
	}
	return out, out.useLocalPort(c.Listen, c.TLS)
}

// useLocalPort aims the client at a port of the service on this machine.
func (c *client) useLocalPort(listen string, own *config.Certificate) error {
	address := config.LocalAddress(listen)
	if own == nil {
		c.base = "http://" + address
		return nil
	}
	// The service's own certificate is the one to trust, whatever address reaches it.
	secure, err := (&config.TLS{CAFile: own.CertFile}).Client()
	if err != nil {
		return err
	}
	if pair, err := tls.LoadX509KeyPair(string(own.CertFile), string(own.KeyFile)); err == nil && len(pair.Leaf.DNSNames) > 0 {
		secure.ServerName = strings.Replace(pair.Leaf.DNSNames[0], "*", "any", 1)
	}
	c.base = "https://" + address
	c.http.Transport = &http.Transport{TLSClientConfig: secure}
	return nil
}

// call sends in as JSON and reads the reply into out. Either may be nil, and
// if out is a writer it gets the reply as it is.
func (c *client) call(ctx context.Context, method, path string, in, out any) error {
	var body bytes.Buffer
	if in != nil {
		if err := json.NewEncoder(&body).Encode(in); err != nil {
			return err
		}
	}
	return c.send(ctx, method, path, "application/json", &body, out)
}

// send is call for a body of any type.
func (c *client) send(ctx context.Context, method, path, contentType string, body io.Reader, out any) error {
	request, err := http.NewRequestWithContext(ctx, method, c.base+path, body)
	if err != nil {
		return usagef("%v; write the service's address like http://127.0.0.1:8750", err)
	}
	request.Header.Set("Authorization", "Bearer "+c.token)
	if group := os.Getenv("NOISEFLOOR_GROUP"); group != "" { // for a provider's token with several
		request.Header.Set("Noisefloor-Group", group)
	}
	request.Header.Set("Content-Type", contentType)
	request.Header.Set("Idempotency-Key", c.idempotencyKey)
	response, err := c.http.Do(request)
	if err != nil {
		return fmt.Errorf("%w; is noisefloor serve running there?", err)
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return problemOf(response)
	}
	switch out := out.(type) {
	case nil:
		return nil
	case io.Writer:
		_, err = io.Copy(out, response.Body)
		return err
	}
	return json.NewDecoder(response.Body).Decode(out)
}

// problemOf gives the API's refusal the exit code that it would have had without the API.
func problemOf(response *http.Response) error {
	var problem huma.ErrorModel
	if json.NewDecoder(response.Body).Decode(&problem) != nil || problem.Detail == "" {
		return errors.New("the service answered " + response.Status)
	}
	e := &exitError{exitFailed, problem.Detail}
	for _, detail := range problem.Errors {
		if !strings.Contains(problem.Detail, detail.Message) {
			e.message += fmt.Sprintf("\n  %s: %s", strings.TrimPrefix(detail.Location, "body."), detail.Message)
		}
	}
	switch response.StatusCode {
	case http.StatusConflict:
		if !strings.HasPrefix(response.Request.URL.Path, "/v1/keys") { // that is no matter of budget
			e.code = exitRefused
		}
	case http.StatusBadRequest, http.StatusUnprocessableEntity:
		e.code = exitUsage
	}
	return e
}
