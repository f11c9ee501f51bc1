package sqlite

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/idemgraph/idemgraph/internal/model"
)

// The application_id of our files is "idg" and then the format's version. That
// leaves user_version to the user.
const (
	signature     = 'i'<<24 | 'd'<<16 | 'g'<<8
	formatVersion = 1
)

// Describe implements target.Target. Tables without key columns are not labels,
// and a file with no labels is a space that has yet to be created.
func (t *Target) Describe(ctx context.Context) (*model.Schema, error) {
	schema := &model.Schema{}
	switch info, err := os.Stat(t.path); {
	case errors.Is(err, fs.ErrNotExist):
		return schema, nil
	case err != nil:
		return nil, model.Refusef("cannot use the target: %w", err)
	case info.IsDir():
		return nil, model.Refusef("the target %s is a folder; name a SQLite file", t.path)
	}
	err := t.view(ctx, func(s *session) error {
		if _, err := t.applicationID(s); err != nil {
			return err
		}
		return s.query(`SELECT name FROM sqlite_schema WHERE type = 'table' ORDER BY name`, func(row *sqlite3.Stmt) error {
			table, err := findTable(s, row.ColumnText(0))
			if table == nil {
				return err
			}
			if schema.Exists && schema.Space.IntIDs != table.intIDs {
				return model.Refusef("%s: of the tables %q and %q one has integer ids and one text; give them the same",
					t.path, schema.Labels[0].Name, table.Name)
			}
			schema.Exists, schema.Space = true, model.Space{IntIDs: table.intIDs, Partitions: 1, Replicas: 1}
			schema.Labels = append(schema.Labels, &table.Label)
			return nil
		})
	})
	if err != nil {
		return nil, err
	}
	return schema, nil
}

// applicationID refuses a file of ours in a format that we do not know.
func (t *Target) applicationID(s *session) (int64, error) {
	id, err := s.number("PRAGMA application_id")
	if version := id & 0xff; id-version == signature && version != formatVersion {
		return 0, model.Refusef("%s has format %d, and this idemgraph knows only format %d; upgrade it", t.path, version, formatVersion)
	}
	return id, err
}

// Prepare implements target.Target. It does all of its changes or none.
func (t *Target) Prepare(ctx context.Context, space model.Space, labels []*model.Label) error {
	if err := os.MkdirAll(filepath.Dir(t.path), 0o777); err != nil {
		return err
	}
	return t.update(ctx, sqlite3.OPEN_CREATE, func(s *session) error {
		id, err := t.applicationID(s)
		if err == nil && id == 0 {
			err = s.conn.Exec(fmt.Sprintf("PRAGMA application_id = %d", signature|formatVersion))
		}
		if err != nil {
			return err
		}
		for _, l := range labels {
			// ERROR is SQLite's code for a name that is taken or reserved.
			if err := prepareTable(s, space, l); errors.Is(err, sqlite3.ERROR) {
				return model.Refusef("%s cannot hold %q, whose table must have the key %s (%s); choose another name",
					t.path, l.Name, strings.Join(keyOf(l), ", "), err.Error())
			} else if err != nil {
				return err
			}
		}
		return nil
	})
}

func prepareTable(s *session, space model.Space, l *model.Label) error {
	stored, err := findTable(s, l.Name)
	if err != nil {
		return err
	}
	var added []string
	for _, c := range l.Columns {
		if strings.EqualFold(c.Name, tagKey[0]) {
			return model.Refusef("%q: the name %s is kept for ids; rename the prop", l.Name, c.Name)
		}
		if stored == nil || stored.Column(c.Name) < 0 {
			added = append(added, quote(c.Name)+" "+declare(c.Type))
		}
	}
	if stored == nil || stored.Name != l.Name || stored.Edge != l.Edge {
		return s.conn.Exec(createTable(space, l, added))
	}
	for _, column := range added {
		if err := s.conn.Exec("ALTER TABLE " + stored.ref() + " ADD COLUMN " + column); err != nil {
			return err
		}
	}
	return nil
}

func createTable(space model.Space, l *model.Label, columns []string) string {
	id := " TEXT NOT NULL"
	if space.IntIDs {
		id = " INTEGER NOT NULL"
	}
	key := []string{"_vid" + id}
	if l.Edge {
		key = []string{"_src" + id, "_dst" + id, "_rank INTEGER NOT NULL DEFAULT 0"}
	}
	return fmt.Sprintf("CREATE TABLE %s (%s, PRIMARY KEY (%s)) WITHOUT ROWID",
		quote(l.Name), strings.Join(slices.Concat(key, columns), ", "), strings.Join(keyOf(l), ", "))
}
