package targettest

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
)

// graph is a target under test. Its methods fail the test on any error.
type graph struct {
	*testing.T
	target target.Target
	space  model.Space
}

var (
	unset model.Value
	null  = model.NullValue()
)

func num(n int64) model.Value { return model.IntValue(n) }

func text(s string) model.Value { return model.TextValue([]byte(s)) }

func values(vs ...model.Value) model.Row { return model.Row{}.AppendAll(vs) }

func (g graph) run(name string, check func(graph)) {
	g.Run(name, func(t *testing.T) { check(graph{T: t, target: g.target, space: g.space}) })
}

func (g graph) id(n int) model.ID {
	if g.space.IntIDs {
		return model.AppendIntID(nil, int64(n))
	}
	return fmt.Appendf(nil, "v%d", n)
}

// key returns the nth key of a label. An edge's ends are n and n+1.
func (g graph) key(l *model.Label, n int) model.Key {
	if l.Edge {
		return model.Key{Src: g.id(n), Dst: g.id(n + 1), Rank: int64(n % 3)}
	}
	return model.Key{Src: g.id(n)}
}

func (g graph) row(l *model.Label, n int, vs ...model.Value) target.Change {
	return target.Change{Key: g.key(l, n), Row: values(vs...)}
}

func (g graph) must(what string, err error) {
	g.Helper()
	if err != nil {
		g.Fatalf("%s: %v", what, err)
	}
}

func (g graph) describe() *model.Schema {
	g.Helper()
	schema, err := g.target.Describe(g.Context())
	g.must("Describe", err)
	return schema
}

func (g graph) prepare(labels []*model.Label) {
	g.Helper()
	// A server that has just started may need another try.
	g.must("Prepare", target.WithRetry(g.target, target.Retry{}).Prepare(g.Context(), g.space, labels))
}

// write sends a batch twice, as happens when a reply is lost.
func (g graph) write(l *model.Label, mode target.Mode, changes ...target.Change) {
	g.Helper()
	for _, what := range []string{"Write", "Write again"} {
		batch := lend(l, mode, changes)
		g.must(what, g.target.Write(g.Context(), batch))
		takeBack(batch)
	}
}

// lend copies changes into a batch that takeBack may then wipe, which shows up
// a target that keeps the batch's memory.
func lend(l *model.Label, mode target.Mode, changes []target.Change) *target.Batch {
	batch := &target.Batch{Label: l, Mode: mode}
	for _, c := range changes {
		batch.Changes = append(batch.Changes, target.Change{Key: c.Key.Clone(), Row: slices.Clone(c.Row), Expect: slices.Clone(c.Expect)})
	}
	return batch
}

func takeBack(batch *target.Batch) {
	for _, c := range batch.Changes {
		clear(c.Key.Src)
		clear(c.Key.Dst)
		clear(c.Row)
		clear(c.Expect)
	}
}

// anchors is the tag that makes vertices of the sources of edges.
var anchors = &model.Label{Name: "anchors"}

// anchor keeps Scan quick: a target may have to search for an edge neither of
// whose ends is a vertex.
func (g graph) anchor(l *model.Label, rows []target.Change) {
	g.Helper()
	if !l.Edge || len(rows) == 0 {
		return
	}
	var sources []target.Change
	for _, key := range distinct(rows, func(k model.Key) model.Key { return model.Key{Src: k.Src} }) {
		sources = append(sources, target.Change{Key: key})
	}
	g.must("Write", g.target.Write(g.Context(), lend(anchors, target.Put, sources)))
}

// holds checks that every way of reading a label gives exactly want.
func (g graph) holds(l *model.Label, want ...target.Change) {
	g.Helper()
	g.anchor(l, want)
	empty, err := g.target.Empty(g.Context(), l)
	g.must("Empty", err)
	if empty != (len(want) == 0) {
		g.Errorf("Empty is %t for %s, which has %d rows", empty, l.Name, len(want))
	}
	g.reads("Scan", want, func(visit target.Visit) error { return g.target.Scan(g.Context(), l, visit) })

	// The first few keys are asked for whether they should exist or not.
	asked := slices.Clone(want)
	for n := range 10 {
		asked = append(asked, g.row(l, n))
	}
	keys := distinct(asked, func(k model.Key) model.Key { return k })
	g.reads("Get", want, func(visit target.Visit) error {
		return inChunks(keys, func(keys []model.Key) error { return g.target.Get(g.Context(), l, keys, visit) })
	})
	if !l.Edge {
		return
	}
	for side, name := range []string{target.Out: "Edges(Out)", target.In: "Edges(In)"} {
		var ids []model.ID
		for _, k := range distinct(asked, func(k model.Key) model.Key { return model.Key{Src: endOf(k, target.Side(side))} }) {
			ids = append(ids, k.Src)
		}
		g.reads(name, want, func(visit target.Visit) error {
			return inChunks(ids, func(ids []model.ID) error { return g.target.Edges(g.Context(), l, ids, target.Side(side), visit) })
		})
	}
}

// distinct returns what pick makes of the rows' keys, without repeats.
func distinct(rows []target.Change, pick func(model.Key) model.Key) []model.Key {
	var keys []model.Key
	seen := map[string]bool{}
	for _, r := range rows {
		key := pick(r.Key)
		if encoded := string(model.AppendKey(nil, key)); !seen[encoded] {
			seen[encoded] = true
			keys = append(keys, key)
		}
	}
	return keys
}

func inChunks[T any](items []T, read func([]T) error) error {
	for chunk := range slices.Chunk(items, target.ReadKeys) {
		if err := read(chunk); err != nil {
			return err
		}
	}
	return nil
}

// reads checks that a read visits exactly want, in any order.
func (g graph) reads(what string, want []target.Change, read func(target.Visit) error) {
	g.Helper()
	surplus := map[string]int{}
	g.must(what, read(func(key model.Key, row model.Row) error {
		surplus[spellRow(g.space, key, row)]++
		return nil
	}))
	for _, w := range want {
		surplus[spellRow(g.space, w.Key, w.Row)]--
	}
	var faults []string
	for line, n := range surplus {
		if n != 0 {
			faults = append(faults, fmt.Sprintf("%.600s: %+d", line, n))
		}
	}
	if len(faults) > 0 {
		slices.Sort(faults)
		g.Errorf("%s has %d rows too many (+) or too few (-):\n%s", what, len(faults), strings.Join(faults[:min(len(faults), 10)], "\n"))
	}
}

// spellRow gives different text for any two rows that differ.
func spellRow(space model.Space, key model.Key, row model.Row) string {
	line := fmt.Appendf(nil, "%q", space.FormatKey(key))
	for len(row) > 0 {
		var v model.Value
		switch v, row = row.Next(); v.Form {
		case model.Unset:
			line = append(line, " unset"...)
		case model.Null:
			line = append(line, " null"...)
		case model.Integer:
			line = fmt.Appendf(line, " %d", v.Int)
		case model.Real:
			line = fmt.Appendf(line, " real(%v)", v.Float())
		case model.Bytes:
			line = fmt.Appendf(line, " %q", v.Text)
		case model.Span:
			line = fmt.Appendf(line, " span(%d, %d)", v.Months, v.Int)
		}
	}
	return string(line)
}
