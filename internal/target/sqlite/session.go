package sqlite

import (
	"context"
	"errors"

	"github.com/ncruces/go-sqlite3"
)

// A session is one transaction, with the statements prepared in it.
type session struct {
	conn       *sqlite3.Conn
	statements map[string]*sqlite3.Stmt
}

// transact commits what work does, or undoes it if work fails.
func transact(ctx context.Context, c *sqlite3.Conn, begin string, work func(*session) error) error {
	s := &session{conn: c, statements: map[string]*sqlite3.Stmt{}}
	c.SetInterrupt(ctx)
	err := c.Exec(begin)
	if err == nil {
		err = work(s)
	}
	c.SetInterrupt(context.Background())
	for _, stmt := range s.statements {
		_ = stmt.Close() // It would only repeat the error of the last step.
	}
	if err == nil {
		err = c.Exec("COMMIT")
	}
	if !c.GetAutocommit() {
		if failure := c.Exec("ROLLBACK"); failure != nil {
			return errors.Join(err, failure)
		}
	}
	return err
}

// prepare returns a statement that lasts as long as the session.
func (s *session) prepare(sql string) (*sqlite3.Stmt, error) {
	if stmt := s.statements[sql]; stmt != nil {
		return stmt, nil
	}
	stmt, _, err := s.conn.Prepare(sql)
	if err != nil {
		return nil, err
	}
	s.statements[sql] = stmt
	return stmt, nil
}

// query calls each for every result row.
func (s *session) query(sql string, each func(*sqlite3.Stmt) error) error {
	stmt, err := s.prepare(sql)
	if err != nil {
		return err
	}
	return step(stmt, each)
}

// number runs a query that yields one integer.
func (s *session) number(sql string) (n int64, err error) {
	err = s.query(sql, func(row *sqlite3.Stmt) error {
		n = row.ColumnInt64(0)
		return nil
	})
	return n, err
}

// step runs a bound statement, calls each for every result row, and leaves the
// statement ready to be bound again.
func step(stmt *sqlite3.Stmt, each func(*sqlite3.Stmt) error) error {
	for stmt.Step() {
		if err := each(stmt); err != nil {
			return err
		}
	}
	if err := stmt.Err(); err != nil {
		return err
	}
	return stmt.Reset()
}
