// Package clickhouse keeps releases in ClickHouse, through its HTTP interface.
//
// ClickHouse has no transactions, and merges repeated rows only in its own time. So
// what readers query is a view of two tables. NAME_rows has the rows, and
// NAME_releases has a line for each release, which is written once all of its rows
// are. The view shows the rows of the top release of each window, each once.
// Nothing is ever updated or deleted, so a write can be cut short or repeated.
package clickhouse

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/publish/table"
)

// Sink writes one store's releases. It connects anew for each write, and is not safe for concurrent use.
type Sink struct {
	Server func() table.Server
	Table  string // the view's name, in the URL's database
	Store  string

	// httpPorts has the port that last worked for a URL's address. Asking the native
	// port each time would fill the server's log.
	httpPorts map[string]string
}

// Write adds releases. If the database lacks the release that previous names, it
// adds none and returns [table.ErrLacks].
func (s *Sink) Write(ctx context.Context, previous *table.Key, releases []table.Release) error {
	c, err := newClient(s.Server())
	if err != nil {
		return err
	}
	defer c.transport.CloseIdleConnections()
	address := c.address()
	if port, known := s.httpPorts[address]; known {
		c.port = port
	} else if err := c.findHTTP(ctx); err != nil {
		return err
	}
	s.httpPorts = nil
	if err := s.makeTables(ctx, c); err != nil {
		return err
	}
	s.httpPorts = map[string]string{address: c.port}

	if previous != nil {
		if err := s.check(ctx, c, *previous); err != nil {
			return err
		}
	}
	return s.add(ctx, c, releases)
}

// What the names of the two tables add to the view's.
const (
	ofRows     = "_rows"
	ofReleases = "_releases"
)

func identifier(name string) string {
	return "`" + strings.NewReplacer(`\`, `\\`, "`", "\\`").Replace(name) + "`"
}

func literal(text string) string {
	return "'" + strings.NewReplacer(`\`, `\\`, "'", `\'`).Replace(text) + "'"
}

// makeTables looks first, since even CREATE TABLE IF NOT EXISTS needs the right to create.
func (s *Sink) makeTables(ctx context.Context, c *client) error {
	reply, err := c.query(ctx, fmt.Sprintf("SELECT name, engine FROM system.tables WHERE database = currentDatabase() AND name IN (%s, %s, %s) FORMAT TabSeparated",
		literal(s.Table), literal(s.Table+ofRows), literal(s.Table+ofReleases)))
	if err != nil {
		return err
	}
	engines := map[string]string{}
	for line := range strings.Lines(reply) {
		name, engine, _ := strings.Cut(strings.TrimSpace(line), "\t")
		engines[name] = engine
	}
	if engine := engines[s.Table]; engine != "" && engine != "View" {
		return fmt.Errorf("%s is some other table, and the sink needs that name for a view; drop it, or choose another name with table", s.Table)
	}

	var columns strings.Builder
	for _, column := range table.Columns {
		fmt.Fprintf(&columns, "%s %s, ", column.Name, column.ClickHouse)
	}
	rows := identifier(s.Table + ofRows)
	releases := identifier(s.Table + ofReleases)
	for _, part := range []struct{ name, sql string }{
		{s.Table + ofRows, "CREATE TABLE IF NOT EXISTS " + rows + " (" + columns.String() + "release_id UInt64)" +
			" ENGINE = ReplacingMergeTree ORDER BY (metric, window_start, release_id, ordinal)"},
		{s.Table + ofReleases, "CREATE TABLE IF NOT EXISTS " + releases +
			" (metric String, window_start Int64, window_end Int64, store String, paid UInt8, made Int64, release_number UInt64, release_id UInt64)" +
			" ENGINE = ReplacingMergeTree ORDER BY (metric, window_start, window_end, store, release_id)"},
		{s.Table, "CREATE VIEW IF NOT EXISTS " + identifier(s.Table) + " AS SELECT " + table.Names() + " FROM " + rows + " FINAL WHERE release_id IN" +
			" (SELECT argMax(release_id, (paid, made, release_number)) FROM " + releases + " GROUP BY metric, window_start, window_end, store)"},
	} {
		if engines[part.name] != "" {
			continue
		}
		if _, err := c.query(ctx, part.sql); err != nil {
			return fmt.Errorf("%s is missing or hidden from this user, and could not be made; grant SELECT on it, or connect once as a user who can create it: %w", part.name, err)
		}
	}
	return nil
}

// id is the same for a release each time that it is written.
func (s *Sink) id(k table.Key) uint64 {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %d %d %t %d %d", s.Store, k.Metric, k.Start, k.End, k.Paid, k.Made, k.Number))
	return binary.LittleEndian.Uint64(sum[:])
}

// check returns [table.ErrLacks] unless both tables have a release.
func (s *Sink) check(ctx context.Context, c *client, k table.Key) error {
	starts := map[string]string{
		ofRows:     fmt.Sprintf("toDateTime(%d)", dateTime(k.Start)),
		ofReleases: fmt.Sprint(k.Start),
	}
	for suffix, start := range starts {
		reply, err := c.query(ctx, fmt.Sprintf("SELECT 1 FROM %s WHERE metric = %s AND window_start = %s AND release_id = %d LIMIT 1 FORMAT TabSeparated",
			identifier(s.Table+suffix), literal(k.Metric), start, s.id(k)))
		if err != nil {
			return err
		}
		if reply == "" {
			return table.ErrLacks
		}
	}
	return nil
}

func (s *Sink) add(ctx context.Context, c *client, releases []table.Release) error {
	if len(releases) == 0 {
		return nil
	}
	rows := newBody()
	lines := newBody()
	for _, r := range releases {
		k := r.Key()
		id := s.id(k)
		for row := range r.Rows(s.Store) {
			for i, field := range row {
				rows.add(field, strings.HasPrefix(table.Columns[i].ClickHouse, "Nullable"))
			}
			rows.add(id, false)
		}
		for _, field := range []any{k.Metric, k.Start, k.End, s.Store, k.Paid, k.Made, k.Number, id} {
			lines.add(field, false)
		}
	}
	if err := c.insert(ctx, identifier(s.Table+ofRows), table.Names()+", release_id", rows); err != nil {
		return err
	}
	const columns = "metric, window_start, window_end, store, paid, made, release_number, release_id"
	return c.insert(ctx, identifier(s.Table+ofReleases), columns, lines)
}
