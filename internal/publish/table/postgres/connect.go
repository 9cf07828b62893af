package postgres

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/noisefloor-dp/noisefloor/internal/publish/table"
)

const connectTimeout = 10 * time.Second

var errURL = errors.New("the url must be like postgres://user:password@127.0.0.1:5432/database?sslmode=verify-full, " +
	"with any of @ / ? # % in the password percent-encoded; or give the password apart, as password")

// Check reports whether a server's settings can be read. Its error never quotes them.
func Check(server table.Server) error {
	_, err := configure(server)
	return err
}

func configure(server table.Server) (*pgconn.Config, error) {
	url := strings.TrimSpace(server.URL)
	if url == "" { // which would mean whatever server is on this machine
		return nil, errURL
	}
	c, err := pgconn.ParseConfig(url)
	if unread, isFile := errors.AsType[*fs.PathError](err); isFile {
		return nil, unread
	}
	// The parser's message would quote the URL. And where a stray character ends a password early,
	// the rest of it lands in the host or the database, which errors name.
	if err != nil || strings.Contains(c.Host+c.Database, "@") {
		return nil, errURL
	}
	for name := range c.RuntimeParams {
		if strings.Contains(name, "@") {
			return nil, errURL
		}
	}
	c.Password = cmp.Or(server.Password, c.Password)
	c.ConnectTimeout = cmp.Or(c.ConnectTimeout, connectTimeout)
	c.RuntimeParams["application_name"] = cmp.Or(c.RuntimeParams["application_name"], "noisefloor")
	c.RuntimeParams["client_encoding"] = "UTF8"
	if server.TLS != nil { // for every host, so that nothing falls back to the clear
		c.TLSConfig = forHost(server.TLS, c.Host)
		for _, fallback := range c.Fallbacks {
			fallback.TLSConfig = forHost(server.TLS, fallback.Host)
		}
	}
	return c, nil
}

func forHost(c *tls.Config, host string) *tls.Config {
	c = c.Clone()
	c.ServerName = cmp.Or(c.ServerName, host)
	return c
}

func connect(ctx context.Context, server table.Server) (*pgconn.PgConn, error) {
	c, err := configure(server)
	if err != nil {
		return nil, err
	}
	conn, err := pgconn.ConnectConfig(ctx, c)
	if err != nil {
		return nil, err
	}
	// Otherwise all would be well until some visitor's label had no place in the encoding.
	if encoding := conn.ParameterStatus("server_encoding"); encoding != "UTF8" && encoding != "SQL_ASCII" {
		_ = conn.Close(ctx)
		return nil, fmt.Errorf("the database's encoding is %s, which cannot hold every label; use a database that is made with ENCODING 'UTF8'", encoding)
	}
	return conn, nil
}
