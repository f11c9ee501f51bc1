package sqlite

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
	"github.com/idemgraph/idemgraph/internal/target/targettest"
	"github.com/idemgraph/idemgraph/internal/value"
)

func TestConforms(t *testing.T) {
	targettest.Run(t, func(t *testing.T) target.Target { return Open(filepath.Join(t.TempDir(), "new folder", "a?b#c.db")) })
}

// file is a database that the test reaches both as a target and as its user.
type file struct {
	testing.TB
	*Target
	user *sqlite3.Conn
}

func newFile(t testing.TB, sql string) file {
	f := file{TB: t, Target: Open(filepath.Join(t.TempDir(), "graph.db"))}
	var err error
	f.user, err = sqlite3.Open(f.path)
	f.must(err)
	t.Cleanup(func() { f.must(errors.Join(f.user.Close(), f.Close())) })
	f.must(f.user.Exec(sql))
	return f
}

func (f file) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f file) label(name string) *model.Label {
	f.Helper()
	schema, err := f.Describe(f.Context())
	f.must(err)
	return schema.Label(name)
}

func (f file) write(l *model.Label, mode target.Mode, id string, vs ...model.Value) error {
	change := target.Change{Key: model.Key{Src: model.ID(id)}, Row: model.Row{}.AppendAll(vs)}
	return f.Write(f.Context(), &target.Batch{Label: l, Mode: mode, Changes: []target.Change{change}})
}

// shows checks the user's view: the rows of a query, cells parted by bars.
func (f file) shows(sql string, want ...string) {
	f.Helper()
	var got []string
	f.must(transact(f.Context(), f.user, "BEGIN", func(s *session) error {
		return s.query(sql, func(row *sqlite3.Stmt) error {
			var cells []string
			for i := range row.ColumnCount() {
				cells = append(cells, row.ColumnText(i))
			}
			got = append(got, strings.Join(cells, "|"))
			return nil
		})
	}))
	if !slices.Equal(got, want) {
		f.Errorf("%s\n got %q\nwant %q", sql, got, want)
	}
}

// reads checks the target's view, with values spelt as JSON.
func (f file) reads(l *model.Label, want ...string) {
	f.Helper()
	var got []string
	f.must(f.Scan(f.Context(), l, func(key model.Key, row model.Row) error {
		line := slices.Clone(key.Src)
		for i, c := range l.Columns {
			line = value.AppendJSON(append(line, ' '), c.Type, row.At(i))
		}
		got = append(got, string(line))
		return nil
	}))
	if !slices.Equal(got, want) {
		f.Errorf("Scan\n got %q\nwant %q", got, want)
	}
}

func text(s string) model.Value { return model.TextValue([]byte(s)) }

func tag(name string, kinds ...model.Kind) *model.Label {
	l := &model.Label{Name: name}
	for i, kind := range kinds {
		l.Columns = append(l.Columns, model.Column{Name: string(rune('a' + i)), Type: model.Type{Kind: kind}})
	}
	return l
}

func TestReadsLeaveNoFiles(t *testing.T) {
	dir := t.TempDir()
	f := file{TB: t, Target: Open(filepath.Join(dir, "graph.db"))}
	lists := func(want ...string) {
		t.Helper()
		f.must(f.Close())
		if got, _ := filepath.Glob(filepath.Join(dir, "*")); !slices.Equal(got, want) {
			t.Errorf("the folder holds %q, want %q", got, want)
		}
	}
	f.label("t")
	lists()
	f.must(f.Prepare(t.Context(), model.Space{}, []*model.Label{tag("t")}))
	lists(f.path)
	f.reads(f.label("t"))
	lists(f.path)
}

func TestValuesAreOrdinarySQL(t *testing.T) {
	f := newFile(t, "")
	l := tag("excluded", model.String, model.Bool, model.Float, model.Double, model.Date, model.DateTime)
	f.must(f.Prepare(t.Context(), model.Space{}, []*model.Label{l}))
	f.must(f.write(l, target.Put, "007"))
	f.must(f.write(l, target.Put, "007", text("010"), model.BoolValue(true), model.FloatValue(float64(float32(0.1))),
		model.FloatValue(math.Copysign(0, -1)), model.IntValue(1), model.IntValue(1_500_000)))
	f.shows(`SELECT _vid, a, b, c = 0.1, typeof(d), d = 0, e, f, datetime(f) FROM excluded`,
		"007|010|1|1|real|1|1970-01-02|1970-01-01T00:00:01.500000Z|1970-01-01 00:00:01")
}

func TestTablesThatUsersMade(t *testing.T) {
	f := newFile(t, `CREATE TABLE notes (body); CREATE VIEW v AS SELECT 1 AS _vid; PRAGMA user_version = 7;
		CREATE TABLE t (id INTEGER PRIMARY KEY, name VARCHAR(5) NOT NULL UNIQUE, _vid TEXT UNIQUE,
			code STRING, score REAL DEFAULT 1.5, loud TEXT AS (upper(name)))`)
	l := f.label("t")
	want := []model.Column{
		{Name: "name", NotNull: true}, {Name: "code"},
		{Name: "score", Type: model.Type{Kind: model.Double}, HasDefault: true, Default: string(model.Row{}.Append(model.FloatValue(1.5)))},
	}
	if !slices.Equal(l.Columns, want) || f.label("notes") != nil || f.label("v") != nil {
		t.Fatalf("columns are %+v, want %+v and no other label", l.Columns, want)
	}
	f.must(f.Prepare(t.Context(), model.Space{}, []*model.Label{l}))
	var unset model.Value
	f.must(f.write(l, target.Put, "a", text("Ada"), text("x"), model.FloatValue(9)))
	f.must(f.write(l, target.Put, "a", text("Ada"), text("007"), unset))
	f.must(f.write(l, target.Put, "b", text("Bo"), unset, unset))
	f.must(f.write(l, target.Patch, "b", unset, text(""), model.FloatValue(math.Copysign(0, -1))))
	for _, name := range []model.Value{model.NullValue(), text("Ada")} {
		if err := f.write(l, target.Put, "c", name, unset, unset); target.Classify(err) != target.BadRow {
			t.Errorf("a broken constraint gave %v, want a bad row", err)
		}
	}
	f.reads(l, `a "Ada" "007" 1.5`, `b "Bo" "" -0`)
	f.shows(`SELECT id, loud, user_version FROM t, pragma_user_version ORDER BY id`, "1|ADA|7", "2|BO|7")
}

func TestDescribedDefaults(t *testing.T) {
	f := newFile(t, `CREATE TABLE t (_vid TEXT PRIMARY KEY, a TEXT DEFAULT 'it''s', b INT DEFAULT -7, c BOOL DEFAULT TRUE, d INT DEFAULT NULL,
		e TEXT DEFAULT CURRENT_TIMESTAMP, f INT DEFAULT (random()), g TEXT DEFAULT ('a' || 'b'), h STRING DEFAULT '007')`)
	var got []model.Value
	for _, column := range f.label("t").Columns {
		got = append(got, column.Omitted())
	}
	want := []model.Value{text("it's"), model.IntValue(-7), model.BoolValue(true), model.NullValue(), {}, {}, {}, {}}
	if !slices.EqualFunc(got, want, model.Value.Equal) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestValuesThatUsersEdited(t *testing.T) {
	f := newFile(t, `CREATE TABLE t (_vid TEXT PRIMARY KEY, n INTEGER, x DOUBLE BLOB, at DATETIME);
		INSERT INTO t VALUES ('a', 'many', 2, '1970-01-01 00:00:01'), ('b', 2.5, 'none', 'soon')`)
	f.reads(f.label("t"), `a "many" 2 "1970-01-01T00:00:01.000000Z"`, `b "2.5" "none" "soon"`)
}

func TestRefusals(t *testing.T) {
	describe := func(f file) error { _, err := f.Describe(f.Context()); return err }
	prepare := func(l *model.Label) func(file) error {
		return func(f file) error { return f.Prepare(f.Context(), model.Space{}, []*model.Label{l}) }
	}
	scan := func(f file) error {
		return f.Scan(f.Context(), f.label("t"), func(model.Key, model.Row) error { return nil })
	}
	for _, c := range []struct {
		sql  string
		call func(file) error
		want string
	}{
		{"PRAGMA application_id = 0x69646702", describe, "has format 2"},
		{"CREATE TABLE a (_vid TEXT); CREATE TABLE b (_vid INT)", describe, "one has integer ids"},
		{"CREATE TABLE a (_vid STRING)", describe, "declare _vid as TEXT"},
		{"CREATE TABLE t (_vid TEXT); INSERT INTO t VALUES (x'61')", scan, "WHERE typeof(_vid) != 'text'"},
		{"CREATE TABLE t (_src TEXT, _dst TEXT, _rank INT); INSERT INTO t VALUES ('a', 'b', 1.5)", scan, "WHERE typeof(_rank) != 'integer'"},
		{"CREATE TABLE t (id)", prepare(tag("t")), "must have the key _vid"},
		{"CREATE TABLE T (_vid TEXT)", prepare(tag("t")), "already exists"},
		{"", prepare(tag("sqlite_t")), "reserved"},
		{"", prepare(&model.Label{Name: "e", Edge: true, Columns: []model.Column{{Name: "_vid"}}}), "kept for ids"},
		{"CREATE TABLE t (_vid TEXT)", func(f file) error { return f.write(tag("t"), target.Put, "a") }, `CREATE UNIQUE INDEX "t_key" ON "t" (_vid)`},
		{"", func(f file) error {
			f.must(os.WriteFile(f.path, []byte(strings.Repeat("id,name\n", 100)), 0o600))
			return describe(f)
		}, "is not a SQLite database"},
	} {
		if err := c.call(newFile(t, c.sql)); !errors.Is(err, model.ErrRefused) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("after %q: got %v, want a refusal with %q", c.sql, err, c.want)
		}
	}
}

func TestACutFileIsAnErrorWithACure(t *testing.T) {
	f := file{TB: t, Target: Open(filepath.Join(t.TempDir(), "graph.db"))}
	f.must(f.Prepare(t.Context(), model.Space{}, []*model.Label{tag("a"), tag("b")}))
	f.must(f.Close())
	f.must(os.Truncate(f.path, 20_000))
	if _, err := f.Describe(t.Context()); err == nil || !strings.Contains(err.Error(), "restore the file") {
		t.Errorf("got %v, want the cure", err)
	}
	f.must(f.Close())
}

func TestFailuresThatPass(t *testing.T) {
	f, l := newFile(t, ""), tag("t")
	f.must(f.Prepare(t.Context(), model.Space{}, []*model.Label{l}))
	f.must(f.user.Exec("BEGIN IMMEDIATE"))
	if err := f.write(l, target.Put, "a"); target.Classify(err) != target.Transient {
		t.Errorf("a locked database gave %v, want a transient error", err)
	}
	f.must(f.user.Exec("COMMIT"))

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	batch := &target.Batch{Label: l, Changes: []target.Change{{Key: model.Key{Src: model.ID("a")}}}}
	if err := f.Write(ctx, batch); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled write gave %v", err)
	}
	f.must(f.write(l, target.Put, "b"))
	f.reads(l, "b")
}

func TestInboundIndexFollowsTheFile(t *testing.T) {
	f := newFile(t, `CREATE TABLE e (_src TEXT, _dst TEXT, _rank INTEGER, PRIMARY KEY (_src, _dst, _rank));
		INSERT INTO e VALUES ('a', 'z', 0), ('b', 'y', 0), ('c', 'z', 1)`)
	l := f.label("e")
	reach := func(want ...string) {
		t.Helper()
		for range scansPerIndex + 2 {
			var got []string
			f.must(f.Edges(t.Context(), l, []model.ID{model.ID("z")}, target.In, func(key model.Key, _ model.Row) error {
				got = append(got, model.Space{}.FormatKey(key))
				return nil
			}))
			if slices.Sort(got); !slices.Equal(got, want) {
				t.Errorf("got %q, want %q", got, want)
			}
		}
		if scans := f.inbound.scans["e"]; scans != scansPerIndex {
			t.Errorf("the table was scanned %d times, want %d", scans, scansPerIndex)
		}
	}
	reach("a -> z", "c -> z @1")
	f.must(f.user.Exec(`UPDATE e SET _dst = iif(_dst = 'z', 'y', 'z')`))
	reach("b -> z")
	f.shows(`SELECT name FROM sqlite_schema WHERE sql IS NOT NULL`, "e")
}

// BenchmarkInsert loads edges in key order. An operation is one row.
func BenchmarkInsert(b *testing.B) {
	f, l := newFile(b, ""), tag("e", model.Int64, model.Double)
	l.Edge = true
	f.must(f.Prepare(b.Context(), model.Space{}, []*model.Label{l}))
	row := model.Row{}.Append(model.IntValue(2011)).Append(model.FloatValue(0.31))
	changes := make([]target.Change, b.N)
	for i := range changes {
		changes[i] = target.Change{Key: model.Key{Src: fmt.Appendf(nil, "%016x", i/4), Dst: fmt.Appendf(nil, "%016x", i)}, Row: row}
	}
	b.ReportAllocs()
	b.ResetTimer()
	for batch := range slices.Chunk(changes, f.Traits(model.Space{}).BatchRows) {
		f.must(f.Write(b.Context(), &target.Batch{Label: l, Changes: batch}))
	}
}
