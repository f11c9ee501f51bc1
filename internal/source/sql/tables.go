package sql

import (
	"context"
	"strings"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source"
)

// The queries for the names of a database's own tables that the user may read.
const (
	postgresTables = `SELECT relname FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace WHERE nspname = current_schema()
		AND relkind IN ('r', 'p') AND NOT relispartition AND has_table_privilege(pg_class.oid, 'SELECT') ORDER BY 1`
	mysqlTables  = `SELECT table_name FROM information_schema.tables WHERE table_schema = DATABASE() AND table_type = 'BASE TABLE' ORDER BY 1`
	sqliteTables = `SELECT name FROM pragma_table_list WHERE type = 'table' AND name NOT GLOB 'sqlite_*' ORDER BY 1`
)

// TableQueries returns a query for each table of the database at a URL. There is
// at least one.
func TableQueries(ctx context.Context, url string) (queries []string, err error) {
	d, err := dialectOf(url, source.Connect{}, "")
	if err != nil {
		return nil, err
	}
	_, err = (&Query{dialect: d, text: d.tables}).Read(ctx, "", func(chunk *source.Chunk) error {
		return chunk.Decode(func(r *source.Record) error {
			if r.Err == nil {
				queries = append(queries, "SELECT * FROM "+d.quoted(string(r.Value.Items[0].Text)))
			}
			return r.Err
		})
	})
	if err == nil && len(queries) == 0 {
		return nil, model.Refusef("%s has no table that this user may read: check the address, or give a `query`", d.name)
	}
	return queries, err
}

func (d *dialect) quoted(identifier string) string {
	return d.quote + strings.ReplaceAll(identifier, d.quote, d.quote+d.quote) + d.quote
}
