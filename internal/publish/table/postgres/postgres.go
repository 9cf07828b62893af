// Package postgres keeps releases in one table of PostgreSQL.
//
// A write is one transaction, which first reads what the table has of its windows.
// Writers take turns, so a retry waits for the try whose reply was lost, and then
// finds its work done.
package postgres

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/noisefloor-dp/noisefloor/internal/publish/table"
)

// Sink writes one store's releases. It connects anew for each write.
type Sink struct {
	Server func() table.Server
	Table  string // a name, or a schema's and a table's with a dot between
	Store  string
}

// Write adds releases, which are of different windows. If the table lacks the release
// that previous names, it adds none and returns [table.ErrLacks].
func (s *Sink) Write(ctx context.Context, previous *table.Key, releases []table.Release) error {
	conn, err := connect(ctx, s.Server())
	if err != nil {
		return err
	}
	defer conn.Close(ctx) // which rolls back whatever is not committed

	tx := transaction{conn: conn, table: quote(s.Table), store: s.Store}
	if err := tx.begin(ctx); err != nil {
		return err
	}
	if err := tx.makeTable(ctx); err != nil {
		return err
	}
	if previous != nil {
		held, err := tx.ranks(ctx, []table.Key{*previous})
		if err != nil {
			return err
		}
		if rank, has := held[0]; !has || previous.Outranks(rank) {
			return table.ErrLacks
		}
	}
	if err := tx.add(ctx, releases); err != nil {
		return err
	}
	return conn.Exec(ctx, "COMMIT").Close()
}

func quote(name string) string {
	return `"` + strings.NewReplacer(`"`, `""`, ".", `"."`).Replace(name) + `"`
}

type transaction struct {
	conn  *pgconn.PgConn
	table string // quoted
	store string
}

// begin waits for the table's other writers. Each later statement then sees all that they wrote.
//
// The settings free the lock if this machine vanishes, and lift a role's limits, which a
// large release might never meet. The caller's deadline takes their place.
func (tx transaction) begin(ctx context.Context) error {
	var limit time.Duration
	if deadline, has := ctx.Deadline(); has {
		limit = max(time.Until(deadline), time.Second)
	}
	lock := crc32.ChecksumIEEE([]byte(tx.table[strings.LastIndex(tx.table, ".")+1:])) // with or without its schema
	return tx.conn.Exec(ctx, fmt.Sprintf(`BEGIN ISOLATION LEVEL READ COMMITTED;
		SET LOCAL statement_timeout = %[1]d;
		SET LOCAL idle_in_transaction_session_timeout = %[1]d;
		SET LOCAL tcp_keepalives_idle = 30;
		SET LOCAL tcp_keepalives_interval = 5;
		SELECT pg_advisory_xact_lock(%[2]d)`, limit.Milliseconds(), lock)).Close()
}

func (tx transaction) query(ctx context.Context, sql string, parameters ...string) ([][][]byte, error) {
	values := make([][]byte, len(parameters))
	for i, p := range parameters {
		values[i] = []byte(p)
	}
	result := tx.conn.ExecParams(ctx, sql, values, nil, nil, nil).Read()
	return result.Rows, result.Err
}

// makeTable looks first, since even CREATE TABLE IF NOT EXISTS needs the right to create.
func (tx transaction) makeTable(ctx context.Context) error {
	found, err := tx.query(ctx, "SELECT 1 WHERE to_regclass($1) IS NOT NULL", tx.table)
	if err != nil || len(found) > 0 {
		return err
	}
	var columns strings.Builder
	for _, c := range table.Columns {
		fmt.Fprintf(&columns, "%s %s, ", c.Name, c.Postgres)
	}
	_, err = tx.query(ctx, "CREATE TABLE IF NOT EXISTS "+tx.table+" ("+columns.String()+"PRIMARY KEY (metric, window_start, window_end, store, ordinal))")
	if err != nil {
		return fmt.Errorf("the table %s is missing, and could not be made; grant CREATE on its schema, or connect once as a user who has that: %w", tx.table, err)
	}
	return nil
}

// A statement takes a JSON array of keys as $1, and the store as $2.
const (
	keys       = `jsonb_array_elements($1::jsonb) WITH ORDINALITY AS k (key, place)`
	sameWindow = `t.metric = key->>'metric' AND t.store = $2
		AND t.window_start = to_timestamp((key->>'start')::bigint) AND t.window_end = to_timestamp((key->>'end')::bigint)`
)

func (tx transaction) forWindows(ctx context.Context, sql string, windows []table.Key) ([][][]byte, error) {
	if len(windows) == 0 {
		return nil, nil
	}
	array, err := json.Marshal(windows)
	if err != nil {
		return nil, err
	}
	return tx.query(ctx, sql, string(array), tx.store)
}

// ranks returns the rank of what the table has of each window, by the window's index.
func (tx transaction) ranks(ctx context.Context, windows []table.Key) (map[int]table.Rank, error) {
	// The LIMIT keeps the planner to one look-up for each window, however stale its statistics are.
	rows, err := tx.forWindows(ctx, `SELECT json_build_object('index', place - 1, 'paid', status IN ('released', 'suppressed'),
			'made', extract(epoch FROM released_at)::bigint, 'number', release_number)
		FROM `+keys+`, LATERAL (SELECT * FROM `+tx.table+` t WHERE `+sameWindow+` AND NOT total ORDER BY ordinal LIMIT 1) first`, windows)
	if err != nil {
		return nil, err
	}
	ranks := map[int]table.Rank{}
	for _, row := range rows {
		var held struct {
			Index int
			table.Rank
		}
		if err := json.Unmarshal(row[0], &held); err != nil {
			return nil, err
		}
		ranks[held.Index] = held.Rank
	}
	return ranks, nil
}

// add writes the releases that outrank what the table has, in its place.
func (tx transaction) add(ctx context.Context, releases []table.Release) error {
	var windows []table.Key
	for _, r := range releases {
		windows = append(windows, r.Key())
	}
	held, err := tx.ranks(ctx, windows)
	if err != nil {
		return err
	}
	var added []table.Release
	var replaced []table.Key
	for i, window := range windows {
		rank, has := held[i]
		if has && !window.Outranks(rank) {
			continue
		}
		added = append(added, releases[i])
		if has {
			replaced = append(replaced, window)
		}
	}
	if _, err := tx.forWindows(ctx, "DELETE FROM "+tx.table+" t USING "+keys+" WHERE "+sameWindow, replaced); err != nil {
		return err
	}
	if len(added) == 0 {
		return nil
	}

	rows, w := io.Pipe()
	defer rows.Close() // which ends the encoding, if the server has given up
	go func() { w.CloseWithError(encode(w, tx.store, added)) }()
	_, err = tx.conn.CopyFrom(ctx, rows, "COPY "+tx.table+" ("+table.Names()+") FROM STDIN")
	return err
}

// escape is for the text format of COPY, which has no way to write NUL.
var escape = strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`, "\r", `\r`, "\x00", "\ufffd")

// encode writes rows in the text format of COPY.
func encode(to io.Writer, store string, releases []table.Release) error {
	w := bufio.NewWriterSize(to, 64<<10)
	for _, r := range releases {
		for row := range r.Rows(store) {
			line := w.AvailableBuffer()
			for _, field := range row {
				line = append(appendField(line, field), '\t')
			}
			line[len(line)-1] = '\n'
			if _, err := w.Write(line); err != nil {
				return err
			}
		}
	}
	return w.Flush()
}

func appendField(line []byte, field any) []byte {
	switch v := field.(type) {
	case nil:
		return append(line, `\N`...)
	case string:
		return append(line, escape.Replace(v)...)
	case time.Time:
		return v.AppendFormat(line, time.RFC3339)
	case float64:
		return strconv.AppendFloat(line, v, 'g', -1, 64)
	default:
		return fmt.Append(line, v)
	}
}
