package sql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source/remote"
)

const (
	// The settings are local, so that they are gone before a pooler lends the
	// connection to another client.
	postgresBegin = `BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
		SET LOCAL client_encoding = 'UTF8'; SET LOCAL DateStyle = 'ISO'; SET LOCAL TimeZone = 'UTC';
		SET LOCAL IntervalStyle = 'iso_8601'; SET LOCAL bytea_output = 'hex'; SET LOCAL extra_float_digits = 3`

	// A transaction has a virtual id from its start, which is when now() is fixed,
	// and any user may list those. A standby does not see its primary's, and a
	// prepared transaction has lost its own.
	postgresTransactions = `SELECT l.virtualxid FROM pg_locks l JOIN pg_stat_activity a USING (pid)
		WHERE l.locktype = 'virtualxid' AND l.mode = 'ExclusiveLock' AND l.pid <> pg_backend_pid()
			AND a.datname = current_database() AND a.usesysid IS NOT NULL AND a.application_name <> '` + applicationName + `'
		UNION ALL SELECT '` + unlisted + `' WHERE pg_is_in_recovery() OR EXISTS (SELECT FROM pg_prepared_xacts)`

	applicationName = "idemgraph"
	unlisted        = "unlisted"
)

// postgresDialect takes what the URL leaves out from PGPASSWORD, ~/.pgpass and the
// rest of libpq's settings.
func postgresDialect(address remote.Address, parameters string) (dialect, error) {
	// Errors are not passed on here, since they may quote a password.
	malformed := model.Refusef("%s: check the URL's parameters, the files that they name, and the PG variables", address)
	settings, err := url.ParseQuery(parameters)
	if err != nil {
		return dialect{}, malformed
	}
	if address.HasTLS() && !settings.Has("sslmode") {
		settings.Set("sslmode", "verify-full")
	}
	for name, value := range map[string]string{
		"user": address.User, "password": address.Password,
		"sslrootcert": address.TLS.CA, "sslcert": address.TLS.Cert, "sslkey": address.TLS.Key,
	} {
		if value != "" {
			settings.Set(name, value)
		}
	}
	config, err := pgconn.ParseConfig(address.String() + "?" + strings.ReplaceAll(settings.Encode(), "+", "%20"))
	if err != nil {
		return dialect{}, malformed
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, remote.DialTimeout)
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], applicationName)

	return dialect{name: address.String(), quote: `"`, placeholder: "$1", tables: postgresTables, connect: func(ctx context.Context) (database, error) {
		conn, err := pgconn.ConnectConfig(ctx, config)
		return postgres{conn}, classifyPostgres(err)
	}}, nil
}

type postgres struct{ conn *pgconn.PgConn }

func (p postgres) begin(ctx context.Context) error  { return p.conn.Exec(ctx, postgresBegin).Close() }
func (p postgres) commit(ctx context.Context) error { return p.conn.Exec(ctx, "COMMIT").Close() }

func (p postgres) close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	// Nothing was written. The commit only spares the server's log a complaint.
	_ = p.commit(ctx)
	_ = p.conn.Close(ctx)
}

func (p postgres) transactions(ctx context.Context) ([]string, bool, error) {
	open, err := firstColumn(ctx, p, postgresTransactions)
	return open, !slices.Contains(open, unlisted), err
}

func (p postgres) query(ctx context.Context, statement string, argument *cell, head func([]string), row func([]cell) error) error {
	description, err := p.conn.Prepare(ctx, "", statement, nil)
	if err != nil {
		return classifyPostgres(err)
	}
	kinds, err := p.kinds(ctx, description.Fields)
	if err != nil {
		return err
	}
	names := make([]string, len(kinds))
	for i, field := range description.Fields {
		names[i] = field.Name
	}
	head(names)

	var arguments [][]byte
	if argument != nil {
		arguments = [][]byte{append([]byte{}, argument.Text...)}
	}
	result := p.conn.ExecParams(ctx, statement, arguments, nil, nil, nil)
	cells := make([]cell, len(kinds))
	for result.NextRow() {
		for i, value := range result.Values() {
			if cells[i] = (cell{kinds[i], value}); value == nil {
				cells[i].Kind = null
			}
		}
		if err := row(cells); err != nil {
			return err
		}
	}
	_, err = result.Close()
	return classifyPostgres(err)
}

var postgresKinds = map[uint32]kind{
	pgtype.BoolOID: boolean, pgtype.ByteaOID: hexBinary,
	pgtype.Int2OID: number, pgtype.Int4OID: number, pgtype.Int8OID: number, pgtype.OIDOID: number,
	pgtype.Float4OID: number, pgtype.Float8OID: number, pgtype.NumericOID: number,
	pgtype.TimestampOID: localTime, pgtype.TimestamptzOID: utcTime,
	pgtype.JSONOID: document, pgtype.JSONBOID: document,
	pgtype.TextOID: text, pgtype.VarcharOID: text, pgtype.BPCharOID: text, pgtype.DateOID: text, pgtype.UUIDOID: text,
}

// kinds asks the server about the types that it does not know, which may be arrays.
func (p postgres) kinds(ctx context.Context, fields []pgconn.FieldDescription) ([]kind, error) {
	kinds := make([]kind, len(fields))
	for i, field := range fields {
		if kinds[i] = postgresKinds[field.DataTypeOID]; kinds[i] != null {
			continue
		}
		found, err := firstColumn(ctx, p, fmt.Sprint(
			"SELECT typelem FROM pg_type WHERE typinput = 'array_in'::regproc AND typdelim = ',' AND oid = ", field.DataTypeOID))
		if err != nil {
			return nil, err
		}
		kinds[i] = text
		if len(found) > 0 {
			element, err := strconv.ParseUint(found[0], 10, 32)
			if err != nil {
				return nil, err
			}
			kinds[i] = arrayOf | cmp.Or(postgresKinds[uint32(element)], text)
		}
	}
	return kinds, nil
}

func classifyPostgres(err error) error {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refuseState(failure.Code, failure.Message, err)
	}
	return err
}
