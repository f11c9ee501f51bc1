package nebula

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
	"github.com/idemgraph/idemgraph/internal/target/nebula/nebulatest"
)

// index creates an index on one column, and waits until every daemon knows it.
func (f fixture) index(label *model.Label, column, size string) {
	f.Helper()
	f.space.Query(fmt.Sprintf("CREATE %s INDEX %[2]s_%[3]s ON %[2]s(%[3]s%s)", keyword(label.Edge), label.Name, column, size))
	// The tag reaches each daemon no sooner than the index.
	must(f.T, f.tgt.Prepare(f.Context(), textIDs, []*model.Label{{Name: "after_" + label.Name + column}}))
}

func (f fixture) faults(label *model.Label, repair bool, want ...string) {
	f.Helper()
	var got []string
	must(f.T, f.tgt.CheckIndexes(f.Context(), label, repair, func(fault target.IndexFault) {
		problem, _, _ := strings.Cut(fault.Problem, ",")
		got = append(got, fmt.Sprintf("%s %s: %s, mended %t", fault.Index, textIDs.FormatKey(fault.Key), problem, fault.Mended))
	}))
	sameLines(f.T, got, want)
}

func TestWritesKeepIndexesRight(t *testing.T) {
	t.Parallel()
	f := newFixture(t, nebulatest.Shared(t))
	f.index(thing, "colour", "(8)")
	f.index(link, "colour", "(8)")
	for prefix, label := range map[string]*model.Label{"": thing, "a>": link} {
		f.write(label, target.Insert, change(prefix+"a", text("red")), change(prefix+"b", text("red")), change(prefix+"c", text("red")))
		f.write(label, target.Put, change(prefix+"a", text("blue")))
		f.write(label, target.Patch, change(prefix+"b", text("blue"), unset))
		f.write(label, target.Delete, change(prefix+"c"))
		f.write(label, target.Create, change(prefix+"a", text("red")), change(prefix+"d", text("blue")))
		f.faults(label, false)
	}
	f.answers(`LOOKUP ON thing WHERE thing.colour == "red" YIELD id(vertex)`)
	f.answers(`LOOKUP ON thing WHERE thing.colour == "blue" YIELD id(vertex)`, "a", "b", "d")
	f.answers(`LOOKUP ON link WHERE link.colour == "red" YIELD dst(edge)`)
	f.answers(`LOOKUP ON link WHERE link.colour == "blue" YIELD dst(edge)`, "a", "b", "d")

	// Create leaves both sides of an edge alone, even in columns that it does not know.
	f.write(link, target.Put, change("x>y", text("blue"), num(1)))
	f.write(&model.Label{Name: link.Name, Edge: true, Columns: colours[:1]}, target.Create, change("x>y", text("red")))
	f.answers(`GO FROM "x" OVER link YIELD link.colour, link.n`, "blue 1")
	f.answers(`GO FROM "y" OVER link REVERSELY YIELD link.colour, link.n`, "blue 1")
}

func TestCheckIndexes(t *testing.T) {
	t.Parallel()
	for prefix, label := range map[string]*model.Label{"": thing, "a>": link} {
		t.Run(label.Name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, nebulatest.Shared(t))
			fault := func(column, key, problem string, mended bool) string {
				return fmt.Sprintf("%s_%s %s: a %s entry, mended %t", label.Name, column, textIDs.FormatKey(change(prefix+key).Key), problem, mended)
			}
			f.write(thing, target.Put, change("a"))
			early := []target.Change{change(prefix+"a", text("red"), num(-1)), change(prefix+"null", null, null)}
			f.write(label, target.Put, early...)
			f.index(label, "colour", "(2)")
			f.holds(label, early...)
			f.faults(label, false, fault("colour", "a", "missing", false), fault("colour", "null", "missing", false))
			f.index(label, "n", "")
			f.faults(label, true, fault("colour", "a", "missing", true), fault("n", "a", "missing", true))
			f.faults(label, false)

			// Insert over a row that exists leaves its old entries behind.
			f.write(label, target.Insert, change(prefix+"b", text("red"), num(1)), change(prefix+"c", text("red"), num(1)))
			f.write(label, target.Insert, change(prefix+"b", text("blue"), num(2)), change(prefix+"c", text("red"), num(2)))
			f.faults(label, true, fault("colour", "b", "stale", false), fault("n", "b", "stale", false), fault("n", "c", "stale", false))
		})
	}
}

func TestAnEntryWithoutARowIsStale(t *testing.T) {
	t.Parallel()
	f := newFixture(t, nebulatest.Shared(t))
	label := &model.Label{Name: "counted", Columns: colours[1:]}
	must(t, f.tgt.Prepare(t.Context(), textIDs, []*model.Label{label}))
	f.index(label, "n", "")
	f.write(label, target.Insert, change("a", num(1)))
	f.write(label, target.Insert, change("a", num(2)))
	f.write(label, target.Delete, change("a"))
	f.faults(label, false, "counted_n a: a stale entry, mended false")
}

func TestTooManyRowsAreNotLookedUp(t *testing.T) {
	t.Parallel()
	f := newFixture(t, nebulatest.Shared(t))
	f.index(thing, "n", "")
	f.write(thing, target.Put, change("a"), change("b"))
	limited := open(t, f.space.URL)
	limited.limits.vertices = 1
	if err := limited.CheckIndexesAgainst(t.Context(), f.tgt, thing, false, nil); !errors.Is(err, target.ErrUncheckable) {
		t.Errorf("got %v, want the rows listed and the index left alone", err)
	}
}

func TestSoundIndexesOfEveryTypeHaveNoFaults(t *testing.T) {
	t.Parallel()
	f := newFixture(t, nebulatest.Shared(t))
	label := &model.Label{Name: "typed"}
	rows := [][]model.Value{nil, nil, nil, nil}
	add := func(kind model.Kind, low, zero, high model.Value) {
		label.Columns = append(label.Columns, model.Column{Name: "a_" + model.KindNames[kind], Type: model.Type{Kind: kind, Size: 4}})
		for i, v := range []model.Value{low, zero, high, null} {
			rows[i] = append(rows[i], v)
		}
	}
	for _, kind := range []model.Kind{model.Int8, model.Int16, model.Int32, model.Int64, model.Date, model.DateTime} {
		add(kind, num(-100), num(0), num(100))
	}
	add(model.Bool, num(0), num(0), num(1))
	add(model.Time, num(1), num(0), num(86399999999))
	add(model.Timestamp, num(1), num(0), num(9223372036))
	add(model.Float, model.FloatValue(-1.5), model.FloatValue(0), model.FloatValue(float64(float32(0.1))))
	add(model.Double, model.FloatValue(-1e-12), model.FloatValue(math.Copysign(0, -1)), model.FloatValue(math.Inf(1)))
	add(model.FixedString, text("a"), text(""), text("éé"))
	add(model.Geography, text("POINT(1 2)"), text("POINT(0 0)"), text("LINESTRING(0 0, 9 9)"))
	must(t, f.tgt.Prepare(t.Context(), textIDs, []*model.Label{label}))
	f.space.Query("CREATE TAG INDEX whole ON typed()")
	for _, column := range label.Columns[1:] {
		f.space.Query(fmt.Sprintf("CREATE TAG INDEX by_%[1]s ON typed(%[1]s)", column.Name))
	}
	f.space.Query("CREATE TAG INDEX pair ON typed(a_int, a_date)")
	f.index(label, label.Columns[0].Name, "")
	for i, row := range rows {
		f.write(label, target.Put, change(fmt.Sprint(i), row...))
	}
	f.faults(label, false)
}
