package sql

import (
	"context"
	"database/sql"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/ncruces/go-sqlite3"

	"github.com/idemgraph/idemgraph/internal/source/servertest"
)

// server is a database, with a URL for a user who may only read.
type server struct {
	url string
	// session returns the means to run statements as the owner, on one connection.
	session func(t *testing.T) (exec func(statements string))
	// literal spells a text in SQL.
	literal func(string) string
	kill    func()
}

// openDir is a folder that another user can reach.
func openDir(t *testing.T) string {
	dir, err := os.MkdirTemp("", "idemgraph-sql")
	servertest.Must(t, err)
	t.Cleanup(func() { servertest.Must(t, os.RemoveAll(dir)) })
	return dir
}

func startPostgres(t *testing.T) server {
	bin := filepath.Dir(servertest.Installed(t, "/usr/lib/postgresql/*/bin/initdb"))
	dir, port := openDir(t), servertest.Port(t)
	owner := "postgres://owner@127.0.0.1:" + port + "/postgres?sslmode=disable"
	process := &servertest.Server{
		Dir: dir, User: "postgres",
		Command: []string{
			bin + "/postgres", "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", "", "-F",
			"-c", "DateStyle=German", "-c", "TimeZone=Asia/Tokyo", "-c", "hba_file=" + dir + "/hba",
		},
		Ready: func(ctx context.Context) error {
			conn, err := pgconn.Connect(ctx, owner)
			if err != nil {
				return err
			}
			return conn.Close(ctx)
		},
	}
	hba := servertest.WriteFile(t, dir+"/hba", "host all owner 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n")
	servertest.Must(t, os.Chmod(hba, 0o644))
	process.Run(t, bin+"/initdb", "--no-sync", "--no-locale", "--encoding=UTF8", "--username=owner", "data")
	process.Start(t)

	s := server{url: "postgres://reader:secret@127.0.0.1:" + port + "/postgres", literal: quote}
	s.session = func(t *testing.T) func(string) {
		conn, err := pgconn.Connect(t.Context(), owner)
		servertest.Must(t, err)
		t.Cleanup(func() { _ = conn.Close(context.Background()) })
		return func(statements string) {
			t.Helper()
			servertest.Must(t, conn.Exec(t.Context(), statements).Close())
		}
	}
	exec := s.session(t)
	exec("CREATE USER reader PASSWORD 'secret' IN ROLE pg_read_all_data")
	// Each connection has a process in a group of its own, which an immediate
	// shutdown ends and killing the first would not.
	stop := sync.OnceFunc(func() { process.Run(t, bin+"/pg_ctl", "stop", "-D", "data", "-m", "immediate") })
	t.Cleanup(stop)
	s.kill = stop
	return s
}

func startMariaDB(t *testing.T) server {
	program, dir, port := servertest.Installed(t, "/usr/sbin/mariadbd"), openDir(t), servertest.Port(t)
	settings := []string{"--no-defaults", "--datadir=" + dir + "/data", "--innodb-log-file-size=8M", "--innodb-flush-log-at-trx-commit=0"}
	owner, err := sql.Open("mysql", "root@unix("+dir+"/socket)/test?multiStatements=true")
	servertest.Must(t, err)
	t.Cleanup(func() { _ = owner.Close() })
	owner.SetMaxIdleConns(0)
	process := &servertest.Server{
		Dir: dir, User: "nobody", Ready: owner.PingContext,
		Command: slices.Concat([]string{program}, settings, []string{
			"--bind-address=127.0.0.1", "--port=" + port, "--socket=" + dir + "/socket", "--skip-name-resolve",
			"--default-time-zone=+09:00", "--character-set-server=utf8mb4",
		}),
	}
	process.Run(t, slices.Concat([]string{"mariadb-install-db"}, settings, []string{"--auth-root-authentication-method=normal", "--force"})...)
	process.Start(t)

	s := server{
		url: "mysql://reader:secret@127.0.0.1:" + port + "/test", kill: process.Kill,
		literal: func(text string) string { return quote(strings.ReplaceAll(text, `\`, `\\`)) },
	}
	s.session = func(t *testing.T) func(string) {
		conn, err := owner.Conn(t.Context())
		servertest.Must(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		return func(statements string) {
			t.Helper()
			_, err := conn.ExecContext(t.Context(), statements)
			servertest.Must(t, err)
		}
	}
	s.session(t)(`ALTER DATABASE test CHARACTER SET utf8mb4; CREATE USER reader IDENTIFIED BY 'secret', modest IDENTIFIED BY 'secret';
		GRANT SELECT, PROCESS ON *.* TO reader; GRANT SELECT ON test.* TO modest`)
	return s
}

func startSQLite(t *testing.T) server {
	path := filepath.Join(t.TempDir(), "shop.db")
	return server{url: "sqlite://" + path, literal: quote, session: func(t *testing.T) func(string) {
		conn, err := sqlite3.Open(path)
		servertest.Must(t, err)
		t.Cleanup(func() { servertest.Must(t, conn.Close()) })
		servertest.Must(t, conn.Exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF"))
		return func(statements string) {
			t.Helper()
			servertest.Must(t, conn.Exec(statements))
		}
	}}
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// StartPostgres is for the tests that load a graph, which cannot be in this package.
func StartPostgres(t *testing.T) (url string, exec func(statements string)) {
	s := startPostgres(t)
	return s.url, s.session(t)
}
