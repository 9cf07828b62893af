package clickhouse

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/publish/table"
)

var errURL = errors.New("the url must be like http://user:password@127.0.0.1:8123/database, or start with https:// or clickhouse://, " +
	"with any of @ / ? # % in the password percent-encoded; or give the password apart, as password")

var errParameter = errors.New("the url may have only the parameters database, user, password and secure. " +
	"For a private authority give tls, with ca_file, and percent-encode any ? in a password")

// schemes are those that ClickHouse's clients take, and whether each means TLS.
var schemes = map[string]bool{
	"http": false, "clickhouse": false, "clickhouse+http": false, "tcp": false,
	"https": true, "clickhouses": true, "clickhouse+https": true,
}

// The usual ports of the two interfaces with TLS, and of HTTP without.
const (
	secureNativePort = "9440"
	httpsPort        = "8443"
	httpPort         = "8123"
)

// client talks to one server's HTTP interface.
type client struct {
	transport          *http.Transport
	scheme, host, port string
	user, password     string
	database           string // empty for the user's own
}

// Check reports whether a server's settings can be read. Its error never quotes them.
func Check(server table.Server) error {
	_, err := newClient(server)
	return err
}

func newClient(server table.Server) (*client, error) {
	u, err := url.Parse(strings.TrimSpace(server.URL))
	// The parser's message would quote the URL. And where a stray character ends a password early,
	// a part of it lands in the port or the database, which errors name.
	if err != nil || u.Hostname() == "" || strings.Contains(u.Path, "@") || u.Fragment != "" {
		return nil, errURL
	}
	secure, known := schemes[u.Scheme]
	query, err := url.ParseQuery(u.RawQuery)
	if !known || err != nil {
		return nil, errURL
	}
	for name := range query {
		switch name {
		case "database", "user", "username", "password":
		case "secure":
			on, err := strconv.ParseBool(cmp.Or(query.Get(name), "true"))
			if err != nil {
				return nil, errParameter
			}
			secure = secure || on
		case "dial_timeout", "read_timeout", "compress": // these tune other clients
		default:
			return nil, errParameter
		}
	}

	password, _ := u.User.Password()
	c := &client{
		transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: server.TLS},
		scheme:    "http",
		host:      u.Hostname(),
		port:      cmp.Or(u.Port(), httpPort),
		user:      cmp.Or(u.User.Username(), query.Get("user"), query.Get("username"), "default"),
		password:  cmp.Or(server.Password, password, query.Get("password")),
		database:  cmp.Or(query.Get("database"), strings.Trim(u.Path, "/")),
	}
	if secure || server.TLS != nil || u.Port() == secureNativePort {
		c.scheme = "https"
		c.port = cmp.Or(u.Port(), httpsPort)
	}
	if u.Port() == "" && u.Scheme == c.scheme { // as in any URL of the web
		c.port = map[string]string{"http": "80", "https": "443"}[c.scheme]
	}
	return c, nil
}

func (c *client) address() string { return net.JoinHostPort(c.host, c.port) }

// do returns a reply, or enough of it to explain a failure. It follows no redirect,
// which could take the password elsewhere.
func (c *client) do(request *http.Request) (status int, reply string, err error) {
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return 0, "", fmt.Errorf("no answer from ClickHouse at %s://%s: %w", c.scheme, c.address(), err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(io.LimitReader(response.Body, 2000))
	return response.StatusCode, strings.TrimSpace(string(text)), err
}

// What the port of the native protocol answers to HTTP.
var (
	nativeNotice = regexp.MustCompile(`^Port (\d+) is for clickhouse-client`)
	httpNotice   = regexp.MustCompile(`You must use port (\d+) for HTTP`)
)

// findHTTP moves to the server's HTTP port, if the URL has its native one.
func (c *client) findHTTP(ctx context.Context) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.scheme+"://"+c.address()+"/ping", nil)
	if err != nil {
		return errURL
	}
	status, reply, err := c.do(request)
	native := nativeNotice.FindStringSubmatch(reply)
	if status != http.StatusBadRequest || native == nil {
		return err
	}
	// If the server knows this port by another number, ports are mapped, and the one that it names may be another server's.
	port := httpNotice.FindStringSubmatch(reply)
	if port == nil || native[1] != c.port {
		return fmt.Errorf("%s speaks ClickHouse's native protocol; give the url the port of its HTTP interface, usually %s, or %s with TLS", c.address(), httpPort, httpsPort)
	}
	c.port = port[1]
	return nil
}

// query runs a statement, and returns its short answer.
func (c *client) query(ctx context.Context, sql string) (string, error) {
	b := newBody()
	b.pending = []byte(sql)
	return c.post(ctx, url.Values{}, b)
}

func (c *client) insert(ctx context.Context, into, columns string, rows *body) error {
	sql := "INSERT INTO " + into + " (" + columns + ") FORMAT RowBinary"
	reply, err := c.post(ctx, url.Values{"query": {sql}}, rows)
	if err == nil && reply != "" {
		return fmt.Errorf("ClickHouse answered an insert with %q", reply)
	}
	return err
}

func (c *client) post(ctx context.Context, parameters url.Values, b *body) (string, error) {
	if c.database != "" {
		parameters.Set("database", c.database)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.scheme+"://"+c.address()+"/?"+parameters.Encode(), bytes.NewReader(b.finish()))
	if err != nil {
		return "", errURL
	}
	request.SetBasicAuth(c.user, c.password)
	request.Header.Set("Content-Encoding", "gzip")
	status, reply, err := c.do(request)
	if err != nil {
		return "", err
	}
	// A failure that comes after the status has been sent is only in the body.
	if status != http.StatusOK || strings.Contains(reply, "DB::Exception") {
		firstLine, _, _ := strings.Cut(reply, "\n")
		return "", fmt.Errorf("ClickHouse answered %d: %s", status, firstLine)
	}
	return reply, nil
}
