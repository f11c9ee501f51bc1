package sql

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/source/servertest"
	"github.com/idemgraph/idemgraph/internal/source/sourcetest"
)

func TestPostgres(t *testing.T) {
	s := startPostgres(t)
	s.testTables(t)
	s.testCommon(t)
	t.Run("Types", func(t *testing.T) {
		s.session(t)("CREATE TYPE mood AS ENUM ('calm', 'glad')")
		s.checkRow(t, `SELECT 9007199254740993, 1.50, 0.1::float8, '-Infinity'::float4, true, '', NULL, '\x00ff'::bytea, date '2024-02-29',
			timestamp '2024-02-29 12:00:00.5', timestamptz '2024-02-29 12:00:00+02', interval '1 day 2 hours',
			'{"a": [1, null]}'::jsonb, '"b"'::json, ARRAY['x,"y', NULL], ARRAY[[1, 2], [3, 4]], '{}'::int[], ARRAY['glad'::mood]`,
			`[9007199254740993 1.50 0.1 -Inf true "" null "00ff" "2024-02-29" "2024-02-29T12:00:00.5" "2024-02-29T10:00:00Z" "P1DT2H" `+
				`{a:[1 null]} "b" ["x,\"y" null] [[1 2] [3 4]] [] ["glad"]]`)
	})
	t.Run("TransactionThatHasNotWrittenYet", func(t *testing.T) {
		exec, slow := s.session(t), s.session(t)
		exec("CREATE TABLE stamped (id int, at timestamptz DEFAULT now()); INSERT INTO stamped VALUES (1), (2)")
		reader := s.follower(t, "stamped", "at")
		reader.expect(t, "1 2")
		slow("BEGIN")
		exec("UPDATE stamped SET at = now() WHERE id = 2")
		reader.expect(t, "1 2")
		slow("UPDATE stamped SET at = now() WHERE id = 1; COMMIT")
		reader.expect(t, "1 2")
		reader.expect(t, "2")
	})
	s.testLogins(t, "SELECT ssl::int AS tls FROM pg_stat_ssl WHERE pid = pg_backend_pid()", "sslmode=verify-full", "PGPASSWORD")
	s.testServer(t)
}

func TestMariaDB(t *testing.T) {
	s := startMariaDB(t)
	s.testTables(t)
	s.testCommon(t)
	t.Run("Types", func(t *testing.T) {
		s.session(t)(`CREATE TABLE kinds (a BIGINT UNSIGNED, b DECIMAL(4,2), c DOUBLE, d BOOL, e BIT(9), f TEXT, g TEXT, h BLOB, i DATE, j DATETIME(1), k TIMESTAMP, l FLOAT, m TIME);
			INSERT INTO kinds VALUES (18446744073709551615, 1.5, 0.1, true, 257, '', NULL, x'00ff', '2024-02-29', '2024-02-29 12:00:00.5', '2024-02-29 12:00:00', 1234567, '-100:00:01')`)
		const want = `[18446744073709551615 1.50 0.1 1 257 "" null "00ff" "2024-02-29" "2024-02-29T12:00:00.5" "2024-02-29T03:00:00Z" 1234567 "-100:00:01"]`
		s.checkRow(t, "SELECT * FROM kinds", want)

		reader := s.follower(t, "kinds", "k")
		reader.read(t)
		if got := sourcetest.Spell(reader.read(t)[0].Value); got != want {
			t.Errorf("an increment gives\n%s, want\n%s", got, want)
		}
	})
	t.Run("UserWhoCannotListTransactions", func(t *testing.T) {
		s.session(t)("CREATE TABLE blind (id int); INSERT INTO blind VALUES (1), (2)")
		modest := s
		modest.url = strings.Replace(s.url, "reader", "modest", 1)
		reader := modest.follower(t, "blind", "id")
		reader.expect(t, "1 2")
		reader.expect(t, "1 2")
	})
	s.testLogins(t, "SELECT variable_value <> '' AS tls FROM information_schema.session_status WHERE variable_name = 'ssl_cipher'", "tls=true", "MYSQL_PWD")
	s.testServer(t)
}

func TestSQLite(t *testing.T) {
	s := startSQLite(t)
	s.testTables(t)
	s.testCommon(t)
	t.Run("Types", func(t *testing.T) {
		s.checkRow(t, `SELECT 9007199254740993, 0.1, 1e21, -1e999, '', NULL, x'00ff', '2024-02-29 12:00'`,
			`[9007199254740993 0.1 1e+21 -Inf "" null "00ff" "2024-02-29 12:00"]`)
	})
	t.Run("BadTextCostsOneRow", func(t *testing.T) {
		records, _, err := sourcetest.Read(t.Context(), s.source(t, "SELECT CAST(x'e9' AS TEXT) AS a UNION ALL SELECT 'b'", ""))
		if got := sourcetest.Transcript(records); got != "1 [null] ! column a\n2 {a:\"b\"}" || err != nil {
			t.Errorf("got %q, %v", got, err)
		}
	})
	s.checkRefused(t, "SELECT 1; SELECT 2", "", "one statement")
	s.url += ".none"
	s.checkRefused(t, "SELECT 1", "", "no such file")
}

func TestUnlistedTransactionsAreGivenAnHour(t *testing.T) {
	start := time.Unix(0, 0)
	var p position
	for _, step := range []struct {
		minute  time.Duration
		highest string
		want    *cell
	}{{0, "1", nil}, {59, "2", nil}, {61, "3", &cell{number, []byte("1")}}, {122, "4", &cell{number, []byte("3")}}} {
		p = p.after(&sighting{Value: &cell{number, []byte(step.highest)}, Time: start.Add(step.minute * time.Minute)})
		if fmt.Sprint(p.From) != fmt.Sprint(step.want) {
			t.Fatalf("at minute %d the position is %v, want %v", step.minute, p.From, step.want)
		}
	}
}

func (s server) testCommon(t *testing.T) {
	tables := 0
	sourcetest.Run(t, func(t *testing.T) sourcetest.Harness {
		tables++
		table, exec := fmt.Sprint("suite", tables), s.session(t)
		return sourcetest.Harness{NoDigest: true, Source: s.source(t, "SELECT * FROM "+table+" ORDER BY id;", ""), Put: func(rows []sourcetest.Row) {
			exec("DROP TABLE IF EXISTS " + table + "; CREATE TABLE " + table + " (id int, name text)")
			values := make([]string, len(rows))
			for i, row := range rows {
				values[i] = fmt.Sprintf("(%d, %s)", row.ID, s.literal(row.Name))
			}
			if len(rows) > 0 {
				exec("INSERT INTO " + table + " VALUES " + strings.Join(values, ","))
			}
		}}
	})
	t.Run("Cursor", func(t *testing.T) {
		exec := s.session(t)
		exec("CREATE TABLE events (id int, version int)")
		reader := s.follower(t, "events", "Version")
		reader.expect(t, "")
		exec("INSERT INTO events VALUES (1, 8), (2, 9), (3, 10)")
		reader.expect(t, "1 2 3")
		reader.expect(t, "3")
		exec("INSERT INTO events VALUES (4, 10), (5, 11), (6, NULL); UPDATE events SET version = 12 WHERE id = 1")
		reader.expect(t, "1 3 4 5 6")
		reader.expect(t, "1 6")
		exec("INSERT INTO events VALUES (7, 3)") // Backdated.
		reader.expect(t, "1 2 3 4 5 6 7")
		reader.expect(t, "1 6")
		exec("DELETE FROM events; INSERT INTO events VALUES (8, 1), (9, 2)")
		reader.expect(t, "8 9")
		reader.expect(t, "9")

		other := s.follower(t, "events WHERE id > 0", "version")
		other.cursor = reader.cursor
		other.expect(t, "8 9")
		s.checkRefused(t, "SELECT * FROM events", "updated", "has id, version")
	})
	t.Run("WritesNothing", func(t *testing.T) {
		s.session(t)("CREATE TABLE kept (id int); INSERT INTO kept VALUES (1)")
		s.checkRefused(t, "DELETE FROM kept RETURNING id", "", "check the query")
		s.checkRow(t, "SELECT * FROM kept", "[1]")
	})
}

// testLogins takes a query that gives 1 under TLS, the URL's parameter that has the
// server checked, and the variable that holds a password.
func (s server) testLogins(t *testing.T, query, strict, variable string) {
	open := func(opts source.Options) (source.Source, error) {
		opts.Query = query
		return New(opts, "")
	}
	const encrypted = "1 {tls:1}"
	trust, certified := s.certificate.Trusting(), strings.Replace(s.url, "reader:secret", "test", 1)
	sourcetest.CheckLogins(t, open, encrypted, []sourcetest.Login{
		{Name: "TLSIfOffered", URL: s.url},
		{Name: "Authority", URL: s.url, Connect: source.Connect{TLS: trust}},
		{Name: "Certificate", URL: certified, Connect: source.Connect{TLS: s.certificate.Presenting()}},
		{Name: "WrongPassword", URL: s.url, Connect: source.Connect{Password: "guessed"}, Refusal: "check the user and the password"},
		{Name: "NoCertificate", URL: certified, Connect: source.Connect{TLS: trust}, Refusal: "check the user"},
		{Name: "UnknownAuthority", URL: s.url + "?" + strict, Refusal: "connect.tls.ca"},
		{Name: "OtherAuthority", URL: s.url, Connect: source.Connect{TLS: servertest.NewCertificate(t).Trusting()}, Refusal: "connect.tls.ca"},
	}...)
	t.Run("Environment", func(t *testing.T) {
		t.Setenv(variable, "secret")
		sourcetest.CheckLogins(t, open, encrypted, sourcetest.Login{Name: variable, URL: strings.Replace(s.url, ":secret", "", 1)})
	})
}

// testServer kills the server.
func (s server) testServer(t *testing.T) {
	t.Run("LateCommit", func(t *testing.T) {
		exec, slow := s.session(t), s.session(t)
		exec("CREATE TABLE late (id int PRIMARY KEY, version int); INSERT INTO late VALUES (1, 1), (2, 2), (3, 3)")
		reader := s.follower(t, "late", "version")
		reader.expect(t, "1 2 3")
		slow("BEGIN; UPDATE late SET version = 4 WHERE id = 1")
		exec("INSERT INTO late VALUES (4, 5)")
		reader.expect(t, "3 4")
		reader.expect(t, "3 4")
		slow("COMMIT")
		reader.expect(t, "1 3 4")
		reader.expect(t, "4")
	})
	t.Run("KilledInMidRead", func(t *testing.T) {
		kill := sync.OnceFunc(s.kill)
		_, err := s.source(t, "SELECT a.* FROM suite1 a, suite1 b", "").Read(t.Context(), "", func(*source.Chunk) error {
			kill()
			return nil
		})
		if err == nil || errors.Is(err, model.ErrRefused) {
			t.Fatalf("got %v, want a failure that may pass", err)
		}
	})
}

func (s server) source(t *testing.T, query, cursor string) *Query {
	t.Helper()
	q, err := New(source.Options{URL: s.url, Query: query, Cursor: cursor}, "")
	servertest.Must(t, err)
	return q
}

func (s server) checkRow(t *testing.T, query, want string) {
	t.Helper()
	records, _, err := sourcetest.Read(t.Context(), s.source(t, query, ""))
	servertest.Must(t, err)
	if got := sourcetest.Spell(records[0].Value); got != want || len(records) != 1 {
		t.Errorf("got\n%s, want\n%s", got, want)
	}
}

func (s server) checkRefused(t *testing.T, query, cursor, hint string) {
	t.Helper()
	_, _, err := sourcetest.Read(t.Context(), s.source(t, query, cursor))
	if !errors.Is(err, model.ErrRefused) || !strings.Contains(err.Error(), hint) || strings.Contains(err.Error(), "secret") {
		t.Errorf("got %v, want a refusal that says %q and holds no password", err, hint)
	}
}

// follower reads a table's increments, as runs of a job would.
type follower struct {
	query  *Query
	cursor string
}

func (s server) follower(t *testing.T, table, column string) *follower {
	return &follower{query: s.source(t, "SELECT * FROM "+table+" -- all of it", column)}
}

func (f *follower) read(t *testing.T) []sourcetest.Record {
	t.Helper()
	records, err := sourcetest.Collect(func(emit func(*source.Chunk) error) error {
		summary, err := f.query.Read(t.Context(), f.cursor, emit)
		f.cursor = summary.Cursor
		return err
	})
	servertest.Must(t, err)
	return records
}

func (f *follower) expect(t *testing.T, want string) {
	t.Helper()
	var ids []string
	for _, record := range f.read(t) {
		ids = append(ids, string(record.Field("id").Text))
	}
	slices.Sort(ids)
	if got := strings.Join(ids, " "); got != want {
		t.Fatalf("read the ids %q, want %q", got, want)
	}
}

// testTables runs while the database is empty.
func (s server) testTables(t *testing.T) {
	if _, err := TableQueries(t.Context(), s.url); !errors.Is(err, model.ErrRefused) {
		t.Errorf("with no tables: %v", err)
	}
	d, err := dialectOf(s.url, source.Connect{}, "")
	servertest.Must(t, err)
	odd := d.quoted("a \"b\" `c`")
	s.session(t)("CREATE TABLE " + odd + " (id int); INSERT INTO " + odd + " VALUES (7); CREATE VIEW seen AS SELECT 1 AS id")
	queries, err := TableQueries(t.Context(), s.url)
	if err != nil || len(queries) != 1 {
		t.Fatal(queries, err)
	}
	s.checkRow(t, queries[0], "[7]")
}
