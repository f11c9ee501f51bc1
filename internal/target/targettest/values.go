package targettest

import (
	"math"
	"strings"
	"time"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
)

// limits holds the hard values of each type, within what NebulaGraph can store.
// The first two of each differ, and are plain enough for any comparison.
var limits = []struct {
	typ    model.Type
	values []model.Value
}{
	{model.Type{Kind: model.String}, texts("plain", "", "007", "1.50", "NULL")},
	{model.Type{Kind: model.FixedString, Size: 8}, texts("abc", "", "abcdefgh", "éééé", "0100")},
	{model.Type{Kind: model.Bool}, nums(1, 0)},
	{model.Type{Kind: model.Int8}, nums(1, 0, math.MinInt8, math.MaxInt8)},
	{model.Type{Kind: model.Int16}, nums(1, 0, math.MinInt16, math.MaxInt16)},
	{model.Type{Kind: model.Int32}, nums(1, 0, math.MinInt32, math.MaxInt32)},
	{model.Type{Kind: model.Int64}, nums(1, 0, math.MinInt64, math.MaxInt64, 1<<53+1)},
	{model.Type{Kind: model.Float}, reals(float64(float32(0.1)), 2, 0, math.Copysign(0, -1),
		math.MaxFloat32, -math.MaxFloat32, math.SmallestNonzeroFloat32)},
	{model.Type{Kind: model.Double}, reals(0.1, 2, 0, math.Copysign(0, -1), 1e21, 1.0/3,
		math.MaxFloat64, -math.MaxFloat64, math.SmallestNonzeroFloat64, math.NaN(), math.Inf(1), math.Inf(-1))},
	{model.Type{Kind: model.Date}, nums(day(2024, 2, 29), 0, -1, day(1, 1, 1), day(9999, 12, 31))},
	{model.Type{Kind: model.Time}, nums(12*3600e6+123456, 0, 1, dayMicros-1)},
	{model.Type{Kind: model.DateTime}, nums(day(2024, 2, 29)*dayMicros+123456, 0, -1,
		day(1, 1, 1)*dayMicros, day(10000, 1, 1)*dayMicros-1)},
	{model.Type{Kind: model.Timestamp}, nums(1709208000, 0, 9223372036)},
	{model.Type{Kind: model.Duration}, []model.Value{
		model.SpanValue(14, 90061000001), model.SpanValue(0, 0), model.SpanValue(-1, -1500000),
		model.SpanValue(1, -1), model.SpanValue(1200, 36500*dayMicros),
	}},
	{model.Type{Kind: model.Geography}, texts("POINT(1 2)", "LINESTRING(0 1, 1 2)", "POLYGON((0 0, 1 0, 1 1, 0 0))")},
	{model.Type{Kind: model.Point}, texts("POINT(1 2)", "POINT(-179.999999 0.1)")},
	{model.Type{Kind: model.LineString}, texts("LINESTRING(0 1, 1 2)", "LINESTRING(0 1, 1 2, 3.5 -4)")},
	{model.Type{Kind: model.Polygon}, texts("POLYGON((0 0, 1 0, 1 1, 0 0))", "POLYGON((0 0, 2 0, 2 2, 0 2, 0 0))")},
	{model.Type{Kind: model.JSON}, texts(`{"a":[1,"\""]}`, "null", "1.0")},
}

const dayMicros = 24 * 3600e6

func day(year int, month time.Month, d int) int64 {
	return time.Date(year, month, d, 0, 0, 0, 0, time.UTC).Unix() / (24 * 3600)
}

func nums(ns ...int64) []model.Value { return valuesOf(ns, num) }

func reals(fs ...float64) []model.Value { return valuesOf(fs, model.FloatValue) }

func texts(ss ...string) []model.Value { return valuesOf(ss, text) }

func valuesOf[T any](items []T, hold func(T) model.Value) []model.Value {
	vs := make([]model.Value, len(items))
	for i, item := range items {
		vs[i] = hold(item)
	}
	return vs
}

func typeColumns() []model.Column {
	columns := make([]model.Column, len(limits))
	for i, limit := range limits {
		columns[i] = model.Column{Name: "c" + string(rune('a'+i)), Type: limit.typ}
	}
	return columns
}

// limitRow holds the nth value of each type, or null where there are fewer.
func limitRow(n int) model.Row {
	var row model.Row
	for _, limit := range limits {
		if n < len(limit.values) {
			row = row.Append(limit.values[n])
		} else {
			row = row.Append(null)
		}
	}
	return row
}

func checkTypes(g graph, l *model.Label) {
	count := 0
	for _, limit := range limits {
		count = max(count, len(limit.values)+1)
	}
	// Each mode gives every key another row than it had.
	for shift, mode := range []target.Mode{target.Insert, target.Put, target.Patch} {
		var rows []target.Change
		for n := range count {
			rows = append(rows, target.Change{Key: g.key(l, n), Row: limitRow((n + shift) % count)})
		}
		g.write(l, mode, rows...)
		g.holds(l, rows...)
	}
}

// checkExpectTypes makes one change for each type that can be a version depend
// on a value that is stored, and one on a value that is not.
func checkExpectTypes(g graph, l *model.Label) {
	var before, patches, after []target.Change
	for i, limit := range limits {
		if kind := limit.typ.Kind; kind >= model.Duration && kind != model.JSON {
			continue
		}
		for guess, outcome := range []model.Row{limitRow(1), limitRow(0)} {
			key, expect := g.key(l, 2*i+guess), make([]model.Value, len(limits))
			expect[i] = limit.values[guess]
			before = append(before, target.Change{Key: key, Row: limitRow(0)})
			patches = append(patches, target.Change{Key: key, Row: limitRow(1), Expect: values(expect...)})
			after = append(after, target.Change{Key: key, Row: outcome})
		}
	}
	g.write(l, target.Insert, before...)
	g.write(l, target.Patch, patches...)
	g.holds(l, after...)
}

func checkText(g graph, l *model.Label) {
	var rows, patches, patched []target.Change
	for n, s := range []string{
		`"`, `'`, "`", `\`, `ends in \`, `\"`, `\n`, `\u0041`, `\N`, "a\r\nb", "\n", "\t", "\x1bab", "\x7f",
		"\x00", "a\x00b", "\x001", " padded ", "😀", "\ufeff", "\u00a0\u2028", "é", "e\u0301",
		`"); DROP SPACE x; --`, `'); DROP TABLE x; --`, "# /* // ", "?1 $a %s", strings.Repeat("long ", 20_000),
	} {
		rows = append(rows, g.row(l, n, num(0), text(s)))
		patches = append(patches, expecting(g.row(l, n, num(1), text(s+s)), unset, text(s)))
		patched = append(patched, g.row(l, n, num(1), text(s+s)))
	}
	g.write(l, target.Insert, rows...)
	g.holds(l, rows...)
	g.write(l, target.Patch, patches...)
	g.holds(l, patched...)
}

// awkwardName has all that a name can hold: NebulaGraph takes no dot or line feed.
const awkwardName = "Order \"x\" `y` 'z' \\ [é] ;--"

func awkwardColumns() []model.Column {
	var columns []model.Column
	for _, name := range []string{awkwardName, "select", "User", "rowid", "1st", "_hidden", "名前", "?"} {
		columns = append(columns, column(name, model.Int64))
	}
	return columns
}

func checkNames(g graph, l *model.Label) {
	first, second := nums(1, 2, 3, 4, 5, 6, 7, 8), nums(8, 7, 6, 5, 4, 3, 2, 1)
	g.write(l, target.Insert, g.row(l, 1, first...), g.row(l, 2, first...), g.row(l, 3, first...))
	g.write(l, target.Patch, expecting(g.row(l, 2, second...), first...))
	g.write(l, target.Delete, g.row(l, 3))
	g.holds(l, g.row(l, 1, first...), g.row(l, 2, second...))
}

func awkwardIDs(space model.Space) []model.ID {
	var ids []model.ID
	if space.IntIDs {
		for _, n := range []int64{0, 1, -1, 1<<53 + 1, math.MaxInt64, math.MinInt64} {
			ids = append(ids, model.AppendIntID(nil, n))
		}
		return ids
	}
	for _, s := range []string{
		"7", "007", "7.0", "a", "A", "a ", "eight ch", `"`, `'`, `\`, "a\nb", "é", "😀", "a -> b", strings.Repeat("w", idBytes),
	} {
		ids = append(ids, model.ID(s))
	}
	return ids
}

func checkIDs(g graph, l *model.Label) {
	ids := awkwardIDs(g.space)
	var rows, patched []target.Change
	for n, id := range ids {
		key := model.Key{Src: id}
		if l.Edge {
			key.Dst = ids[(n+1)%len(ids)]
		}
		rows = append(rows, target.Change{Key: key, Row: values(num(int64(n)), null)})
		patched = append(patched, target.Change{Key: key, Row: values(num(int64(n)), text("patched"))})
	}
	g.write(l, target.Insert, rows...)
	g.holds(l, rows...)
	g.write(l, target.Patch, patched...)
	g.holds(l, patched...)
	g.write(l, target.Delete, rows[1:]...)
	g.holds(l, patched[0])
}
