package sqlite

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/idemgraph/idemgraph/internal/model"
)

var (
	tagKey  = []string{"_vid"}
	edgeKey = []string{"_src", "_dst", "_rank"}
)

// A table is a label as it is stored now, with all of its columns.
type table struct {
	model.Label
	intIDs bool
	// coerces has an entry for each column.
	coerces []bool
}

// findTable returns the table of that name in any case, or nil if there is none
// or it has no key columns.
func findTable(s *session, name string) (*table, error) {
	stmt, err := s.prepare(`SELECT t.name, c.name, c.type, c."notnull", iif(c.dflt_value LIKE 'null', NULL, c.dflt_value), c.pk
		FROM sqlite_schema t, pragma_table_info(t.name, 'main') c
		WHERE t.type = 'table' AND t.rootpage > 0 AND t.name = ? COLLATE NOCASE ORDER BY c.cid`)
	if err != nil {
		return nil, err
	}
	if err := stmt.BindText(1, name); err != nil {
		return nil, err
	}
	type storedColumn struct {
		model.Column
		declared string
		primary  bool
	}
	var t table
	var columns []storedColumn
	declared := map[string]string{}
	err = step(stmt, func(row *sqlite3.Stmt) error {
		c := storedColumn{declared: row.ColumnText(2), primary: row.ColumnBool(5)}
		c.Column = model.Column{Name: row.ColumnText(1), Type: typeOf(c.declared), NotNull: row.ColumnBool(3)}
		if c.HasDefault = row.ColumnType(4) != sqlite3.NULL; c.HasDefault {
			c.Default = constantDefault(c.declared, row.ColumnText(4))
		}
		t.Name, columns = row.ColumnText(0), append(columns, c)
		declared[strings.ToLower(c.Name)] = c.declared
		return nil
	})
	if err != nil {
		return nil, err
	}
	lacks := func(column string) bool { _, has := declared[column]; return !has }
	if t.Edge = lacks(tagKey[0]); slices.ContainsFunc(t.key(), lacks) {
		return nil, nil
	}
	idType := declared[t.key()[0]]
	if t.intIDs = typeOf(idType).Kind == model.Int64; !t.intIDs && coerces(idType) {
		return nil, model.Refusef("table %q: SQLite would change ids stored as %s; declare %s as TEXT or INTEGER", t.Name, idType, t.key()[0])
	}
	for _, c := range columns {
		// A primary key of the user's own is no prop: it must never be reset.
		if !c.primary && !slices.Contains(t.key(), strings.ToLower(c.Name)) {
			t.Columns, t.coerces = append(t.Columns, c.Column), append(t.coerces, coerces(c.declared))
		}
	}
	return &t, nil
}

// tableOf returns the table of a label that must exist.
func tableOf(s *session, l *model.Label) (*table, error) {
	t, err := findTable(s, l.Name)
	if err != nil {
		return nil, err
	}
	sameName := func(a, b model.Column) bool { return a.Name == b.Name }
	if t == nil || t.Edge != l.Edge || len(t.Columns) < len(l.Columns) || !slices.EqualFunc(l.Columns, t.Columns[:len(l.Columns)], sameName) {
		return nil, fmt.Errorf("table %q was dropped or altered during the run", l.Name)
	}
	return t, nil
}

func (t *table) key() []string { return keyOf(&t.Label) }

func keyOf(l *model.Label) []string {
	if l.Edge {
		return edgeKey
	}
	return tagKey
}

// ref names the table in SQL.
func (t *table) ref() string { return "main." + quote(t.Name) }

// byKey is a condition with a parameter for each key column.
func (t *table) byKey() string { return strings.Join(t.key(), " = ? AND ") + " = ?" }

// selecting starts a query of the key and the first width columns, in which the
// table goes by the name t.
func (t *table) selecting(width int) string {
	names := slices.Clone(t.key())
	for _, c := range t.Columns[:width] {
		names = append(names, quote(c.Name))
	}
	return "SELECT t." + strings.Join(names, ", t.") + " FROM "
}

func quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// repeat joins n copies of an item with commas.
func repeat(item string, n int) string { return item + strings.Repeat(", "+item, n-1) }
