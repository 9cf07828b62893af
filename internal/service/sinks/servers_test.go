// Real databases on loopback, and a line to them that can be cut.

package sinks_test

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

// server is a database server, with an administrator who needs no password.
type server struct {
	sink    string // the name of its sink
	address string
	native  string // ClickHouse's other address
	caFile  string // of PostgreSQL's certificate
	// query returns a line for each row, with | between its fields.
	query func(t *testing.T, database, sql string) string
}

// The user "writer" has this password.
const password = "secret/p@ss"

func (s server) url(address, database string) string {
	if s.sink == "postgres" {
		return fmt.Sprintf("postgres://postgres@%s/%s?sslmode=disable", address, database)
	}
	return fmt.Sprintf("http://%s/%s", address, database)
}

// database is an empty database of one test's own.
type database struct {
	server
	t    *testing.T
	name string
}

func (s server) newDatabase(t *testing.T) database {
	d := database{s, t, "test_" + strings.ToLower(rand.Text())}
	s.query(t, "", "CREATE DATABASE "+d.name)
	if os.Getenv("NOISEFLOOR_TEST_CLICKHOUSE") != "" {
		t.Cleanup(func() { s.query(t, "", "DROP DATABASE "+d.name) })
	}
	return d
}

func (d database) ask(sql string) string {
	d.t.Helper()
	return d.query(d.t, d.name, sql)
}

func (d database) settings() string {
	return fmt.Sprintf("%s: {url: %q}", d.sink, d.url(d.address, d.name))
}

// postgresProgram also looks where Debian keeps the server's programs.
func postgresProgram(t *testing.T, name string) string {
	if found := Must(filepath.Glob("/usr/lib/postgresql/*/bin/" + name)); len(found) > 0 {
		return found[len(found)-1]
	}
	return Program(t, name)
}

func startPostgres(t *testing.T) server {
	initdb := postgresProgram(t, "initdb")
	// PostgreSQL refuses to run as root, and another user cannot enter a test's own folder.
	dir := Must(os.MkdirTemp("", "postgres")) //nolint:usetesting // see above
	t.Cleanup(func() { Check(t, os.RemoveAll(dir)) })
	certificate := NewCertificate(t)
	files := []string{
		dir,
		WriteFile(t, dir, "cert.pem", string(Must(os.ReadFile(certificate.CertFile)))),
		WriteFile(t, dir, "key.pem", string(Must(os.ReadFile(certificate.KeyFile)))),
		WriteFile(t, dir, "hba.conf", "host all postgres 127.0.0.1/32 trust\nhostssl all all 127.0.0.1/32 scram-sha-256\n"),
	}
	var as syscall.SysProcAttr
	if os.Geteuid() == 0 {
		nobody := Must(user.Lookup("nobody"))
		as.Credential = &syscall.Credential{Uid: uint32(Must(strconv.Atoi(nobody.Uid))), Gid: uint32(Must(strconv.Atoi(nobody.Gid)))}
		for _, file := range files {
			Check(t, os.Chown(file, int(as.Credential.Uid), int(as.Credential.Gid)))
		}
	}
	var output Buffer
	command := func(program string, args ...string) *exec.Cmd {
		cmd := exec.Command(program, args...)
		cmd.Dir = dir
		cmd.SysProcAttr = &as
		cmd.Stderr = &output
		return cmd
	}
	// SQL_ASCII, which initdb picks where there is no locale, takes less JSON than UTF8 does.
	if err := command(initdb, "-D", "data", "-U", "postgres", "--no-sync", "--locale=C", "-E", "SQL_ASCII").Run(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, &output)
	}

	s := server{sink: "postgres", address: FreeAddress(), caFile: certificate.CertFile}
	host, port, _ := net.SplitHostPort(s.address)
	cmd := command(postgresProgram(t, "postgres"), "-D", "data", "-h", host, "-p", port, "-k", "", "-F", "--timezone=UTC",
		"--ssl=on", "--ssl_cert_file="+files[1], "--ssl_key_file="+files[2], "--hba_file="+files[3])
	Check(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGQUIT) // so that it ends its children too
		_ = cmd.Wait()
	})
	Eventually(t, "PostgreSQL to start", func() bool {
		conn, err := pgconn.Connect(t.Context(), s.url(s.address, "postgres"))
		return err == nil && conn.Close(t.Context()) == nil
	})
	s.query = func(t *testing.T, database, sql string) string {
		t.Helper()
		ctx := context.WithoutCancel(t.Context())
		conn := Must(pgconn.Connect(ctx, s.url(s.address, cmp.Or(database, "postgres"))))
		defer conn.Close(ctx)
		results, err := conn.Exec(ctx, sql).ReadAll()
		Check(t, err)
		var lines []string
		for _, result := range results {
			for _, row := range result.Rows {
				lines = append(lines, string(bytes.Join(row, []byte("|"))))
			}
		}
		return strings.Join(lines, "\n")
	}
	return s
}

const clickHouseSettings = `<yandex>
	<logger><level>fatal</level><console>1</console></logger>
	<listen_host>127.0.0.1</listen_host><http_port>%s</http_port><tcp_port>%s</tcp_port>
	<path>%s/</path><mark_cache_size>5368709120</mark_cache_size><users_config>users.xml</users_config>
</yandex>`

const clickHouseUsers = `<yandex>
	<profiles><default/><writer><allow_ddl>0</allow_ddl></writer></profiles>
	<quotas><default/></quotas>
	<users>
		<default><password/><profile>default</profile><quota>default</quota><networks><ip>127.0.0.1</ip></networks></default>
		<writer><password>` + password + `</password><profile>writer</profile><quota>default</quota><networks><ip>127.0.0.1</ip></networks></writer>
	</users>
</yandex>`

// startClickHouse uses the HTTP port at the address in NOISEFLOOR_TEST_CLICKHOUSE, if that is set.
func startClickHouse(t *testing.T) server {
	s := server{sink: "clickhouse", address: os.Getenv("NOISEFLOOR_TEST_CLICKHOUSE")}
	if s.address == "" {
		s.address = FreeAddress()
		s.native = FreeAddress()
		_, httpPort, _ := net.SplitHostPort(s.address)
		_, nativePort, _ := net.SplitHostPort(s.native)
		dir := t.TempDir()
		WriteFile(t, dir, "users.xml", clickHouseUsers)
		settings := WriteFile(t, dir, "config.xml", fmt.Sprintf(clickHouseSettings, httpPort, nativePort, dir))
		// With its watchdog, a newer server would outlive the test.
		Server(t, s.address, "env", "CLICKHOUSE_WATCHDOG_ENABLE=0", Program(t, "clickhouse-server"), "--config-file="+settings)
	}
	s.query = func(t *testing.T, database, sql string) string {
		t.Helper()
		if strings.HasPrefix(sql, "SELECT") {
			sql += " FORMAT TabSeparatedRaw"
		}
		response, err := http.Post("http://"+s.address+"/?database="+cmp.Or(database, "default"), "text/plain", strings.NewReader(sql))
		Check(t, err)
		defer response.Body.Close()
		text := string(Must(io.ReadAll(response.Body)))
		if response.StatusCode != http.StatusOK {
			t.Fatalf("%s: %s", sql, text)
		}
		return strings.NewReplacer("\t", "|", `\N`, "", "ᴺᵁᴸᴸ", "").Replace(strings.TrimSuffix(text, "\n"))
	}
	return s
}

// cut says where a line breaks.
type cut struct {
	message int    // at the client's nth message, if this is not 0
	half    bool   // of which the server gets only half
	reply   string // at the reply to the message that has this text
}

// cutLine passes one connection on to a server, until it is cut. wait returns once the server has hung up.
func cutLine(t *testing.T, to string, at cut) (address string, wait func()) {
	listener := Must(net.Listen("tcp", "127.0.0.1:0"))
	var running sync.WaitGroup
	running.Go(func() {
		client, err := listener.Accept()
		_ = listener.Close()
		if err != nil {
			t.Error(err)
			return
		}
		upstream := Must(net.Dial("tcp", to)).(*net.TCPConn)
		var deaf atomic.Bool
		running.Go(func() {
			defer upstream.Close()
			reply := make([]byte, 1<<16)
			for {
				size, err := upstream.Read(reply)
				if err != nil || deaf.Load() {
					_ = client.Close()
				}
				if err != nil {
					return
				}
				_, _ = client.Write(reply[:size])
			}
		})
		message := make([]byte, 1<<16)
		for i := 1; ; i++ {
			size, err := client.Read(message)
			if err != nil {
				break
			}
			if at.reply != "" && bytes.Contains(message[:size], []byte(at.reply)) {
				deaf.Store(true)
			}
			if i == at.message {
				_ = client.Close()
			}
			if i == at.message && at.half {
				size /= 2
			}
			_, _ = upstream.Write(message[:size])
		}
		_ = upstream.CloseWrite()
	})
	return listener.Addr().String(), running.Wait
}
