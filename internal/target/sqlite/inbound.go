package sqlite

import (
	"context"
	"fmt"
	"sync"

	"github.com/ncruces/go-sqlite3"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
)

// inbound finds edges by their destination. An index in the file would slow every
// load, and a plan may not add one. So a few reads just scan the table, and more
// get a temporary index, which serves until the file changes.
type inbound struct {
	sync.Mutex
	conn *sqlite3.Conn
	// version is the file's data_version, to which scans and indexed belong.
	version int64
	scans   map[string]int
	indexed map[string]bool
}

// scansPerIndex is about how many scans cost as much as making an index.
const scansPerIndex = 4

func (t *Target) edgesIn(ctx context.Context, label *model.Label, ids []model.ID, visit target.Visit) error {
	if len(ids) == 0 {
		return nil
	}
	in := &t.inbound
	in.Lock()
	defer in.Unlock()
	if err := t.connect(&in.conn, 0, readerSettings); err != nil {
		return t.classify(ctx, err)
	}
	err := transact(ctx, in.conn, "BEGIN", func(s *session) error {
		r, err := newReader(s, label, visit)
		if err != nil {
			return err
		}
		return in.read(r, ids)
	})
	if err != nil {
		// The rollback took any new index with it.
		in.scans = nil
	}
	return t.classify(ctx, err)
}

func (in *inbound) read(r *reader, ids []model.ID) error {
	version, err := r.number("PRAGMA main.data_version")
	if err != nil {
		return err
	}
	if in.scans == nil || version != in.version {
		in.version, in.scans, in.indexed = version, map[string]int{}, map[string]bool{}
	}
	name := r.table.Name
	if !in.indexed[name] && in.scans[name] >= scansPerIndex {
		if err := r.conn.Exec(createIndex(r.table)); err != nil {
			return err
		}
		in.indexed[name] = true
	}

	among := "_dst IN (" + repeat("?", len(ids)) + ")"
	sql := r.where(among)
	if in.indexed[name] {
		sql = fmt.Sprintf("%s temp.%s i CROSS JOIN %s t USING (_src, _dst, _rank) WHERE i.%s",
			r.table.selecting(r.width), quote(name), r.table.ref(), among)
	}
	err = r.run(sql, 1, func(int) {
		for _, id := range ids {
			r.bindID(id)
		}
	})
	// With an index of the user's own there is no scan, and no need for ours.
	if err == nil && r.stmt.Status(sqlite3.STMTSTATUS_FULLSCAN_STEP, false) > 0 {
		in.scans[name]++
	}
	return err
}

func createIndex(t *table) string {
	return fmt.Sprintf(`DROP TABLE IF EXISTS temp.%[1]s;
		CREATE TABLE temp.%[1]s (_dst, _src, _rank, PRIMARY KEY (_dst, _src, _rank)) WITHOUT ROWID;
		INSERT OR IGNORE INTO temp.%[1]s SELECT _dst, _src, _rank FROM %[2]s ORDER BY 1, 2, 3`, quote(t.Name), t.ref())
}
