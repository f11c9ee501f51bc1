package sql

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/source/remote"
)

const mysqlTransactions = `SELECT concat(trx_mysql_thread_id, ' ', trx_started) FROM information_schema.innodb_trx
		WHERE trx_mysql_thread_id <> connection_id() AND trx_is_read_only = 0`

// mysqlTransactionCache is a little longer than InnoDB keeps the answer to that.
const mysqlTransactionCache = 110 * time.Millisecond

// mysqlSettings has a long write timeout, since rows are taken no faster than the
// graph takes them.
var mysqlSettings = []string{
	"SET SESSION time_zone = '+00:00', SESSION net_write_timeout = 3600",
	"SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",
}

func mysqlDialect(address remote.Address, parameters string) (dialect, error) {
	config, err := mysql.ParseDSN("/?" + parameters)
	if err != nil {
		// The error is not passed on, since it may quote a password.
		return dialect{}, model.Refusef("%s: check the URL's parameters", address)
	}
	config.Net, config.Addr, config.DBName = "tcp", address.Hosts("3306")[0], address.Path
	config.User, config.Passwd = address.User, cmp.Or(address.Password, os.Getenv("MYSQL_PWD"))
	config.Timeout = cmp.Or(config.Timeout, remote.DialTimeout)
	config.ParseTime, config.MultiStatements, config.Logger = false, false, &mysql.NopLogger{}
	// The connector makes the TLS settings anew, now that the host is known.
	config.TLS, config.TLSConfig = nil, cmp.Or(config.TLSConfig, "preferred")
	if address.TLS != (source.TLS{}) {
		if config.TLS, err = address.TLSConfig(); err != nil {
			return dialect{}, err
		}
	}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return dialect{}, model.Refusef("%s: %w", address, err)
	}

	return dialect{name: address.String(), quote: "`", placeholder: "?", connect: func(ctx context.Context) (database, error) {
		m := &mysqlDatabase{pool: sql.OpenDB(connector)}
		if err := m.open(ctx); err != nil {
			m.close()
			return nil, classifyMySQL(err)
		}
		return m, nil
	}}, nil
}

type mysqlDatabase struct {
	pool *sql.DB
	conn *sql.Conn
}

func (m *mysqlDatabase) open(ctx context.Context) (err error) {
	if m.conn, err = m.pool.Conn(ctx); err != nil {
		return err
	}
	for _, setting := range mysqlSettings {
		if err := m.exec(ctx, setting); err != nil {
			return err
		}
	}
	return nil
}

func (m *mysqlDatabase) exec(ctx context.Context, statement string) error {
	_, err := m.conn.ExecContext(ctx, statement)
	return err
}

func (m *mysqlDatabase) begin(ctx context.Context) error {
	return m.exec(ctx, "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY")
}

func (m *mysqlDatabase) commit(ctx context.Context) error { return m.exec(ctx, "COMMIT") }

// close has nothing to report, since nothing was written.
func (m *mysqlDatabase) close() {
	if m.conn != nil {
		_ = m.conn.Close()
	}
	_ = m.pool.Close()
}

func (m *mysqlDatabase) transactions(ctx context.Context) ([]string, bool, error) {
	time.Sleep(mysqlTransactionCache)
	open, err := firstColumn(ctx, m, mysqlTransactions)
	if errors.Is(err, model.ErrRefused) {
		return nil, false, nil // The user lacks the PROCESS privilege.
	}
	return open, true, err
}

func (m *mysqlDatabase) query(ctx context.Context, statement string, argument *cell, head func([]string), row func([]cell) error) error {
	var arguments []any
	if argument != nil {
		arguments = append(arguments, string(argument.Text))
	}
	ctx, abandon := context.WithCancel(ctx)
	defer abandon()
	rows, err := m.conn.QueryContext(ctx, statement, arguments...)
	if err != nil {
		return classifyMySQL(err)
	}
	if err := scanMySQL(rows, head, row); err != nil {
		abandon() // Close would otherwise read the rest of the result.
		_ = rows.Close()
		return classifyMySQL(err)
	}
	return classifyMySQL(rows.Close())
}

func scanMySQL(rows *sql.Rows, head func([]string), row func([]cell) error) error {
	columns, err := rows.ColumnTypes()
	if err != nil {
		return err
	}
	names, kinds := make([]string, len(columns)), make([]kind, len(columns))
	cells, targets := make([]cell, len(columns)), make([]any, len(columns))
	for i, column := range columns {
		names[i], kinds[i], targets[i] = column.Name(), mysqlKind(column.DatabaseTypeName()), (*sql.RawBytes)(&cells[i].Text)
	}
	head(names)
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		for i := range cells {
			if cells[i].Kind = kinds[i]; cells[i].Text == nil {
				cells[i].Kind = null
			}
		}
		if err := row(cells); err != nil {
			return err
		}
	}
	return rows.Err()
}

func mysqlKind(name string) kind {
	switch strings.TrimPrefix(name, "UNSIGNED ") {
	case "TINYINT", "SMALLINT", "MEDIUMINT", "INT", "BIGINT", "YEAR", "DECIMAL", "FLOAT", "DOUBLE":
		return number
	case "DATETIME":
		return localTime
	case "TIMESTAMP":
		return utcTime
	case "BINARY", "VARBINARY", "TINYBLOB", "BLOB", "MEDIUMBLOB", "LONGBLOB", "GEOMETRY", "VECTOR":
		return binary
	case "BIT":
		return bits
	case "JSON":
		return document
	}
	return text
}

func appendBits(to, raw []byte) []byte {
	var value uint64
	for _, b := range raw {
		value = value<<8 | uint64(b)
	}
	return strconv.AppendUint(to, value, 10)
}

func classifyMySQL(err error) error {
	if failure, ok := errors.AsType[*mysql.MySQLError](err); ok {
		return refuseState(string(failure.SQLState[:]), failure.Message, err)
	}
	if errors.Is(err, mysql.ErrInvalidConn) {
		return errors.New("the connection to the server was lost")
	}
	return err
}
