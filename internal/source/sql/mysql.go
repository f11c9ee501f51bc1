package sql

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/go-sql-driver/mysql"

	"github.com/idemgraph/idemgraph/internal/model"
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
	if address.HasTLS() {
		if config.TLS, err = address.TLSConfig(); err != nil {
			return dialect{}, err
		}
	}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return dialect{}, model.Refusef("%s: %w", address, err)
	}

	return dialect{name: address.String(), quote: "`", placeholder: "?", tables: mysqlTables, connect: func(ctx context.Context) (database, error) {
		conn, err := connector.Connect(ctx)
		if err != nil {
			return nil, classifyMySQL(err)
		}
		m := mysqlDatabase{conn.(mysqlConn)}
		for _, setting := range mysqlSettings {
			if err := m.exec(ctx, setting); err != nil {
				m.close()
				return nil, err
			}
		}
		return m, nil
	}}, nil
}

// mysqlConn is the driver's own connection, which spares each cell a conversion.
type mysqlConn interface {
	driver.ExecerContext
	driver.ConnPrepareContext
	io.Closer
}

type mysqlDatabase struct{ conn mysqlConn }

func (m mysqlDatabase) exec(ctx context.Context, statement string) error {
	_, err := m.conn.ExecContext(ctx, statement, nil)
	return classifyMySQL(err)
}

func (m mysqlDatabase) begin(ctx context.Context) error {
	return m.exec(ctx, "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY")
}

func (m mysqlDatabase) commit(ctx context.Context) error { return m.exec(ctx, "COMMIT") }

func (m mysqlDatabase) close() { _ = m.conn.Close() } // Nothing was written.

func (m mysqlDatabase) transactions(ctx context.Context) ([]string, bool, error) {
	time.Sleep(mysqlTransactionCache)
	open, err := firstColumn(ctx, m, mysqlTransactions)
	if errors.Is(err, model.ErrRefused) {
		return nil, false, nil // The user lacks the PROCESS privilege.
	}
	return open, true, err
}

// query prepares every statement, since the text protocol rounds a FLOAT to six digits.
func (m mysqlDatabase) query(ctx context.Context, statement string, argument *cell, head func([]string), row func([]cell) error) error {
	var arguments []driver.NamedValue
	if argument != nil {
		arguments = append(arguments, driver.NamedValue{Ordinal: 1, Value: string(argument.Text)})
	}
	ctx, abandon := context.WithCancel(ctx)
	defer abandon()
	prepared, err := m.conn.PrepareContext(ctx, statement)
	if err != nil {
		return classifyMySQL(err)
	}
	defer func() { _ = prepared.Close() }() // A broken connection fails the next call too.
	if prepared.NumInput() != len(arguments) {
		return model.Refusef("the query has a ?, and no value for it: write the value there")
	}
	result, err := prepared.(driver.StmtQueryContext).QueryContext(ctx, arguments)
	if err != nil {
		return classifyMySQL(err)
	}
	if err := scanMySQL(result.(driver.RowsColumnTypeDatabaseTypeName), head, row); err != nil {
		abandon() // Closing the result would read the rest of it.
		return classifyMySQL(err)
	}
	return classifyMySQL(result.Close())
}

func scanMySQL(result driver.RowsColumnTypeDatabaseTypeName, head func([]string), row func([]cell) error) error {
	names := result.Columns()
	kinds, values, cells := make([]kind, len(names)), make([]driver.Value, len(names)), make([]cell, len(names))
	for i := range kinds {
		kinds[i] = mysqlKind(result.ColumnTypeDatabaseTypeName(i))
	}
	head(names)
	for {
		if err := result.Next(values); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for i, value := range values {
			switch buffer := cells[i].Text[:0]; value := value.(type) {
			case nil:
				cells[i] = cell{null, buffer}
			case []byte:
				cells[i] = cell{kinds[i], append(buffer, value...)}
			case int64:
				cells[i] = cell{number, strconv.AppendInt(buffer, value, 10)}
			case float32:
				cells[i] = cell{number, jsontext.AppendFloat(buffer, float64(value), 32)}
			case float64:
				cells[i] = cell{number, jsontext.AppendFloat(buffer, value, 64)}
			default:
				return fmt.Errorf("column %s has the unexpected type %T", names[i], value)
			}
		}
		if err := row(cells); err != nil {
			return err
		}
	}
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
	switch {
	case errors.Is(err, mysql.ErrInvalidConn), errors.Is(err, driver.ErrBadConn):
		return errors.New("the connection to the server was lost")
	case errors.Is(err, mysql.ErrNoTLS):
		return model.Refusef("%w: turn it on there, or do not ask for it", err)
	}
	return err
}
