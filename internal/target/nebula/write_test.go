package nebula

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
	"github.com/idemgraph/idemgraph/internal/target/nebula/nebulatest"
)

func TestRequestsAreSplitByBytes(t *testing.T) {
	t.Parallel()
	f := newFixture(t, nebulatest.Shared(t))
	var rows []target.Change
	for n := range 100 {
		rows = append(rows, change(strconv.Itoa(n), text(strings.Repeat("x", 100_000)), num(n)))
	}
	f.write(thing, target.Insert, rows...)
	wantClass(t, f.try(thing, target.Insert, change("huge", text(strings.Repeat("x", 5_000_000)))), target.BadRow)

	// A row that fills a request to its last byte still goes in.
	const frame = len("INSERT VERTEX `thing`(`colour`,`n`) VALUES \"full\":(\"\",1)")
	full := change("full", text(strings.Repeat("x", defaultMaxRequest-frame)), num(1))
	f.write(thing, target.Put, full)
	f.holds(thing, append(rows, full)...)
}

func TestColumnsWithRules(t *testing.T) {
	t.Parallel()
	f := newFixture(t, nebulatest.Shared(t))
	const columns = `(a int DEFAULT 7, b fixed_string(2) DEFAULT "", c int8 NOT NULL)`
	schema := f.define("CREATE TAG ruled" + columns + "; CREATE EDGE ruling" + columns)
	for prefix, label := range map[string]*model.Label{"": schema.Label("ruled"), "p>": schema.Label("ruling")} {
		f.write(thing, target.Put, change("p"))
		f.write(label, target.Put, change(prefix+"p", unset, text("x"), num(1)), change(prefix+"q", null, unset, num(2)),
			change(prefix+"r", unset, unset, num(3)), change(prefix+"s", num(4), null, num(4)))
		for _, mode := range []target.Mode{target.Put, target.Patch} {
			for _, bad := range []target.Change{
				change(prefix+"z", null, null, null), change(prefix+"z", null, null, unset), change(prefix+"z", null, null, num(128)),
				change(prefix+"z", null, text("abc"), num(1)), change(prefix+"z", null, text("a\x00"), num(1)),
			} {
				wantClass(t, f.try(label, mode, bad), target.BadRow)
			}
		}
		long := change(prefix + "far too long an id")
		wantClass(t, f.try(label, target.Delete, long), target.BadRow)
		must(t, f.tgt.Get(t.Context(), label, []model.Key{long.Key}, nil))
		f.holds(label, change(prefix+"p", num(7), text("x"), num(1)), change(prefix+"q", null, text(""), num(2)),
			change(prefix+"r", num(7), text(""), num(3)), change(prefix+"s", num(4), null, num(4)))
	}
}

func TestPatchComparesDoublesExactly(t *testing.T) {
	t.Parallel()
	f := newFixture(t, nebulatest.Shared(t))
	label := &model.Label{Name: "measure", Columns: []model.Column{{Name: "x", Type: model.Type{Kind: model.Double}}}}
	must(t, f.tgt.Prepare(t.Context(), textIDs, []*model.Label{label}))
	stored, patch := change("a", model.FloatValue(1)), change("a", model.FloatValue(2))
	patch.Expect = model.Row{}.Append(model.FloatValue(math.Nextafter(1, 2)))
	f.write(label, target.Put, stored)
	f.write(label, target.Patch, patch)
	f.holds(label, stored)
}

func TestAnExpiredRowIsAbsent(t *testing.T) {
	t.Parallel()
	f := newFixture(t, nebulatest.Shared(t))
	const columns = `(colour string, born int) ttl_duration=100, ttl_col="born"`
	schema := f.define("CREATE TAG brief" + columns + "; CREATE EDGE passing" + columns)
	f.write(thing, target.Put, change("a"))
	expired, lasting := num(1), num(1<<40)
	for prefix, label := range map[string]*model.Label{"": schema.Label("brief"), "a>": schema.Label("passing")} {
		f.write(label, target.Put, change(prefix+"a", text("old"), lasting), change(prefix+"b", text("old"), expired), change(prefix+"c", text("old"), expired))
		f.write(label, target.Create, change(prefix+"a", text("new"), lasting), change(prefix+"b", text("new"), lasting))
		f.write(label, target.Patch, change(prefix+"c", unset, lasting))
		f.holds(label, change(prefix+"a", text("old"), lasting), change(prefix+"b", text("new"), lasting), change(prefix+"c", null, lasting))
	}
}

func TestDescribedDefaultsAreWhatRowsGet(t *testing.T) {
	t.Parallel()
	f := newFixture(t, nebulatest.Shared(t))
	label := f.define(`CREATE TAG preset(a int8 DEFAULT -1-1, b bool DEFAULT true, c float DEFAULT 0.1, d double DEFAULT 0.1,
		e string DEFAULT "x\"y", f fixed_string(2) DEFAULT "abc", g date DEFAULT date("2024-02-29"), h time DEFAULT time("01:02:03"),
		i datetime DEFAULT datetime("2024-02-29T01:02:03"), j timestamp DEFAULT 5, k duration DEFAULT duration({days: 1}), l int,
		clock timestamp DEFAULT now(), chance string DEFAULT toString(rand32()))`).Label("preset")
	constant := &model.Label{Name: label.Name, Columns: label.Columns[:label.Column("clock")]}
	var want []model.Value
	for i, column := range label.Columns {
		if i < len(constant.Columns) {
			want = append(want, column.Omitted())
		} else if v := column.Omitted(); v.Form != model.Unset {
			t.Errorf("%s is said to default to %+v", column.Name, v)
		}
	}
	f.write(label, target.Put, change("a", make([]model.Value, len(label.Columns))...))
	f.holds(constant, change("a", want...))
}

func TestPatchComparesAWideRow(t *testing.T) {
	t.Parallel()
	f := newFixture(t, nebulatest.Shared(t))
	const width = 600
	label := &model.Label{Name: "wide"}
	for n := range width {
		label.Columns = append(label.Columns, model.Column{Name: "c" + strconv.Itoa(n), Type: model.Type{Kind: model.Int64}})
	}
	must(t, f.tgt.Prepare(t.Context(), textIDs, []*model.Label{label}))
	ones, twos := slices.Repeat([]model.Value{num(1)}, width), slices.Repeat([]model.Value{num(2)}, width)
	other := change("other", append(ones[1:], num(3))...)
	f.write(label, target.Put, change("same", ones...), other)
	patches := []target.Change{change("same", twos...), change("other", twos...)}
	for i := range patches {
		patches[i].Expect = model.Row{}.AppendAll(ones)
	}
	f.write(label, target.Patch, patches...)
	f.holds(label, patches[0], other)
}
