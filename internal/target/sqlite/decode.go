package sqlite

import (
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
	"github.com/idemgraph/idemgraph/internal/value"
)

// A decoder reads the results of table.selecting, and reuses its memory.
type decoder struct {
	table    *table
	parsers  []*value.Parser
	src, dst model.ID
	row      model.Row
}

func newDecoder(t *table, width int) *decoder {
	d := &decoder{table: t, src: model.ID{}, dst: model.ID{}}
	for _, c := range t.Columns[:width] {
		d.parsers = append(d.parsers, value.Plain(c.Type.Kind))
	}
	return d
}

// into returns a function that passes each result row to visit.
func (d *decoder) into(visit target.Visit) func(*sqlite3.Stmt) error {
	return func(stmt *sqlite3.Stmt) error {
		if err := d.checkKey(stmt); err != nil {
			return err
		}
		d.src = d.appendID(d.src[:0], stmt, 0)
		key := model.Key{Src: d.src}
		if d.table.Edge {
			d.dst = d.appendID(d.dst[:0], stmt, 1)
			key.Dst, key.Rank = d.dst, stmt.ColumnInt64(2)
		}
		d.row = d.row[:0]
		for column := range d.parsers {
			d.row = d.row.Append(d.value(stmt, column))
		}
		return visit(key, d.row)
	}
}

// checkKey refuses a key that others stored as another type. No write would find
// its row again.
func (d *decoder) checkKey(stmt *sqlite3.Stmt) error {
	const rank = 2
	for at, name := range d.table.key() {
		want := sqlite3.TEXT
		if d.table.intIDs || at == rank {
			want = sqlite3.INTEGER
		}
		if got := stmt.ColumnType(at); got != want {
			return model.Refusef("table %q has a row whose %s is %v and not %v; correct or delete the rows WHERE typeof(%[2]s) != '%[5]s'",
				d.table.Name, name, got, want, strings.ToLower(want.String()))
		}
	}
	return nil
}

func (d *decoder) appendID(id model.ID, stmt *sqlite3.Stmt, at int) model.ID {
	if d.table.intIDs {
		return model.AppendIntID(id, stmt.ColumnInt64(at))
	}
	return append(id, stmt.ColumnRawText(at)...)
}

// value reads one cell. SQLite lets others store anything anywhere, so what does
// not fit the column's type comes back as text, which equals no sound value.
func (d *decoder) value(stmt *sqlite3.Stmt, column int) model.Value {
	kind, at := d.table.Columns[column].Type.Kind, len(d.table.key())+column
	stored := stmt.ColumnType(at)
	number := stored == sqlite3.INTEGER || stored == sqlite3.FLOAT
	switch {
	case stored == sqlite3.NULL:
		return model.NullValue()
	case number && kind == model.Double:
		return model.FloatValue(stmt.ColumnFloat(at))
	case number && kind == model.Float:
		return model.FloatValue(float64(float32(stmt.ColumnFloat(at))))
	case stored == sqlite3.INTEGER && (kind >= model.Bool && kind <= model.Int64 || kind == model.Timestamp):
		return model.IntValue(stmt.ColumnInt64(at))
	}
	text := stmt.ColumnRawText(at)
	if kind != model.String && kind != model.FixedString {
		if v, err := d.parsers[column].Parse(text, value.Text); err == nil && v.Given() {
			return v
		}
	}
	return model.TextValue(text)
}
