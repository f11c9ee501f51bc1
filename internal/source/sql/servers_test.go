package sql

import (
	"context"
	"database/sql"
	"path/filepath"
	"strings"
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
	// certificate is the server's own, and logs the user test in.
	certificate servertest.Certificate
}

func startPostgres(t *testing.T) server {
	certificate := servertest.NewCertificate(t)
	owner, port, stop := servertest.StartPostgres(t, certificate)
	s := server{url: "postgres://reader:secret@127.0.0.1:" + port + "/postgres", literal: quote, kill: stop, certificate: certificate}
	s.session = func(t *testing.T) func(string) {
		conn, err := pgconn.Connect(t.Context(), owner)
		servertest.Must(t, err)
		t.Cleanup(func() { _ = conn.Close(context.Background()) })
		return func(statements string) {
			t.Helper()
			servertest.Must(t, conn.Exec(t.Context(), statements).Close())
		}
	}
	s.session(t)("CREATE USER reader PASSWORD 'secret' IN ROLE pg_read_all_data; CREATE USER test")
	return s
}

func startMariaDB(t *testing.T) server {
	certificate := servertest.NewCertificate(t)
	process, port, socket := servertest.StartMariaDB(t, certificate)
	owner, err := sql.Open("mysql", "root@unix("+socket+")/test?multiStatements=true")
	servertest.Must(t, err)
	t.Cleanup(func() { _ = owner.Close() })
	owner.SetMaxIdleConns(0)

	s := server{
		url: "mysql://reader:secret@127.0.0.1:" + port + "/test", kill: process.Kill, certificate: certificate,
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
		GRANT SELECT, PROCESS ON *.* TO reader; GRANT SELECT ON test.* TO modest;
		CREATE USER test REQUIRE X509; GRANT SELECT ON test.* TO test`)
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
