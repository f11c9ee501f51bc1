// Package sql reads the rows of a query from PostgreSQL, MySQL or SQLite, as a
// stream from one read-only snapshot.
package sql

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/source/remote"
)

// database is one connection. Errors that need the user match model.ErrRefused.
type database interface {
	// begin starts a read-only transaction that sees one snapshot.
	begin(ctx context.Context) error
	commit(ctx context.Context) error
	// query gives the result's column names to head, and then each row to row. The
	// statement has one placeholder if argument is not nil, and otherwise none.
	query(ctx context.Context, statement string, argument *cell, head func([]string), row func([]cell) error) error
	// transactions names those that others have open and that may yet add rows
	// below the highest cursor value. known is false if the database will not tell.
	transactions(ctx context.Context) (open []string, known bool, err error)
	close()
}

// dialect is one kind of database at one address.
type dialect struct {
	connect func(context.Context) (database, error)
	// name is the address with no secret.
	name string
	// quote goes around an identifier, and placeholder stands for the argument.
	quote, placeholder string
	// tables is the query for the names of its tables.
	tables string
}

// Query is the source of one query's rows.
type Query struct {
	dialect
	text, cursor string
	nulls        source.NullMarkers
}

// New returns the source that opts.URL and opts.Query describe. A SQLite file may
// also be named by opts.Path, and starts at dir. New connects to nothing.
func New(opts source.Options, dir string) (*Query, error) {
	d, err := dialectOf(cmp.Or(opts.URL, opts.Path), opts.Connect, dir)
	if err != nil {
		return nil, err
	}
	text := strings.TrimRight(opts.Query, "; \t\r\n")
	if text == "" {
		return nil, model.Refusef("%s: a database source needs a query, such as SELECT * FROM customers", d.name)
	}
	return &Query{dialect: d, text: text, cursor: opts.Cursor, nulls: opts.Nulls}, nil
}

// driverString matches the ways other than URLs in which drivers take a server and a login.
var driverString = regexp.MustCompile(`(?i):.*@|\b(host|server|password|pwd) *=`)

func dialectOf(location string, connect source.Connect, dir string) (dialect, error) {
	scheme := remote.Scheme(location)
	if scheme == "" && driverString.MatchString(location) {
		// It is not quoted, since it may hold a password.
		return dialect{}, model.Refusef("write the database as a URL, such as postgres://USER@HOST/DATABASE or mysql://USER@HOST/DATABASE")
	}
	if scheme == "" || scheme == "sqlite" || scheme == "sqlite3" || scheme == "file" {
		return sqliteDialect(location, dir), nil
	}
	bare, parameters, _ := strings.Cut(location, "?")
	address, err := remote.Parse(bare, connect, dir)
	if err != nil {
		return dialect{}, err
	}
	switch scheme {
	case "postgres", "postgresql":
		return postgresDialect(address, parameters)
	case "mysql", "mariadb":
		return mysqlDialect(address, parameters)
	}
	return dialect{}, model.Refusef("%s:// is no database that can be queried: use postgres://, mysql:// or sqlite://", scheme)
}

// Digest implements source.Source. Only reading shows what a query gives.
func (q *Query) Digest(context.Context) (string, error) { return "", nil }

// Read implements source.Source.
func (q *Query) Read(ctx context.Context, cursor string, emit func(*source.Chunk) error) (source.Summary, error) {
	rows := &chunker{file: q.name, nulls: q.nulls, emit: emit}
	next, err := q.read(ctx, cursor, rows)
	switch {
	case rows.emitErr != nil:
		return source.Summary{}, rows.emitErr
	case ctx.Err() != nil:
		return source.Summary{}, context.Cause(ctx)
	case err != nil:
		return source.Summary{}, fmt.Errorf("%s: %w", q.name, remote.RefuseUntrusted(err))
	}
	return source.Summary{Cursor: next}, nil
}

func (q *Query) read(ctx context.Context, cursor string, rows *chunker) (next string, err error) {
	db, err := q.connect(ctx)
	if err != nil {
		return "", err
	}
	defer db.close()

	if q.cursor != "" {
		next, err = q.readIncrement(ctx, db, cursor, rows)
	} else if err = db.begin(ctx); err == nil {
		err = db.query(ctx, q.text, nil, rows.head, rows.add)
	}
	if err != nil {
		return "", err
	}
	if rows.header.Width == 0 {
		return "", model.Refusef("the query gives no columns: it has to be a SELECT")
	}
	return next, rows.finish()
}

// refuseState returns a refusal if the SQLSTATE blames the login or the query,
// and otherwise err.
func refuseState(state, message string, err error) error {
	switch state[:min(len(state), 2)] {
	case "28":
		return model.Refusef("%s: check the user and the password", message)
	case "3D":
		return model.Refusef("%s: check the database's name in the URL", message)
	case "0A", "21", "22", "23", "25", "3F", "42":
		return model.Refusef("%s: check the query, and that this user may run it", message)
	}
	return err
}
