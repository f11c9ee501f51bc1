package sql

import (
	"context"
	"errors"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/ncruces/go-sqlite3"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source/remote"
)

// sqliteBusyWait is how long a writer may keep the file locked.
const sqliteBusyWait = 30 * time.Second

// SQLiteFile takes a file's name, with or without sqlite: or sqlite:// before it.
func SQLiteFile(location string) string {
	for _, scheme := range []string{"sqlite:", "sqlite3:", "file:"} {
		if rest, ok := strings.CutPrefix(location, scheme); ok {
			return strings.TrimPrefix(rest, "//")
		}
	}
	return location
}

func sqliteDialect(location, dir string) dialect {
	location = SQLiteFile(location)
	path := remote.Resolve(dir, location)
	return dialect{name: location, quote: `"`, placeholder: "?", tables: sqliteTables, connect: func(context.Context) (database, error) {
		if _, err := os.Stat(path); err != nil {
			return nil, model.Refusef("%w: check the source's url", err)
		}
		conn, err := sqlite3.OpenFlags(path, sqlite3.OPEN_READONLY)
		if err != nil {
			return nil, classifySQLite(err)
		}
		if err := conn.BusyTimeout(sqliteBusyWait); err != nil {
			return nil, errors.Join(err, conn.Close())
		}
		return sqlite{conn}, nil
	}}
}

type sqlite struct{ conn *sqlite3.Conn }

func (s sqlite) begin(context.Context) error  { return s.conn.Exec("BEGIN") }
func (s sqlite) commit(context.Context) error { return s.conn.Exec("COMMIT") }
func (s sqlite) close()                       { _ = s.conn.Close() } // Nothing was written.

// transactions lists none: with one writer at a time, rows commit in their order.
func (s sqlite) transactions(context.Context) ([]string, bool, error) { return nil, true, nil }

func (s sqlite) query(ctx context.Context, statement string, argument *cell, head func([]string), row func([]cell) error) error {
	defer s.conn.SetInterrupt(s.conn.SetInterrupt(ctx))
	stmt, rest, err := s.conn.Prepare(statement)
	if err != nil || stmt == nil {
		return classifySQLite(err)
	}
	defer func() { _ = stmt.Close() }() // It repeats the error of the last step.
	if more, _, err := s.conn.Prepare(rest); err != nil || more != nil {
		return errors.Join(model.Refusef("the query has to be one statement"), more.Close())
	}
	if argument != nil {
		if err := bindSQLite(stmt, *argument); err != nil {
			return err
		}
	}
	names := make([]string, stmt.ColumnCount())
	for i := range names {
		names[i] = stmt.ColumnName(i)
	}
	head(names)

	cells := make([]cell, len(names))
	for stmt.Step() {
		for i := range cells {
			readSQLite(stmt, i, &cells[i])
		}
		if err := row(cells); err != nil {
			return err
		}
	}
	return classifySQLite(stmt.Err())
}

// readSQLite copies a value into c, whose memory it reuses.
func readSQLite(stmt *sqlite3.Stmt, column int, c *cell) {
	switch buffer := c.Text[:0]; stmt.ColumnType(column) {
	case sqlite3.INTEGER:
		*c = cell{number, strconv.AppendInt(buffer, stmt.ColumnInt64(column), 10)}
	case sqlite3.FLOAT:
		*c = cell{number, jsontext.AppendFloat(buffer, stmt.ColumnFloat(column), 64)}
	case sqlite3.TEXT:
		*c = cell{text, append(buffer, stmt.ColumnRawText(column)...)}
	case sqlite3.BLOB:
		*c = cell{binary, stmt.ColumnBlob(column, buffer)}
	default:
		*c = cell{null, buffer}
	}
}

// bindSQLite keeps the value's storage class, by which SQLite orders first.
func bindSQLite(stmt *sqlite3.Stmt, value cell) error {
	switch value.Kind {
	case number:
		if whole, err := strconv.ParseInt(string(value.Text), 10, 64); err == nil {
			return stmt.BindInt64(1, whole)
		}
		fraction, err := strconv.ParseFloat(string(value.Text), 64)
		if err != nil {
			return err
		}
		return stmt.BindFloat(1, fraction)
	case binary:
		return stmt.BindBlob(1, value.Text)
	default:
		return stmt.BindText(1, string(value.Text))
	}
}

func classifySQLite(err error) error {
	switch {
	case errors.Is(err, sqlite3.ERROR), errors.Is(err, sqlite3.READONLY):
		return model.Refusef("%w: check the query", err)
	case errors.Is(err, sqlite3.NOTADB), errors.Is(err, sqlite3.CORRUPT), errors.Is(err, sqlite3.CANTOPEN):
		return model.Refusef("%w: check the file", err)
	}
	return err
}
