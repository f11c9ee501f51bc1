package simulation

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
)

// names leads from ids back to the vertices that a history can have.
type names map[string]vertex

func namesOf(h *history) names {
	n := names{}
	add := func(v vertex) { n[string(h.Job.id(v))] = v }
	for _, tag := range []string{"Doc", "Person", "Account", "Team"} {
		for key := range wideKeys {
			add(vertex{tag, keyOf(tag, key)})
		}
	}
	all := &oracle{job: &h.Job, world: newWorld(), given: map[element]givenEdge{}}
	for _, s := range h.Steps {
		for _, in := range append(each(s.Faults, func(f fault) input { return f.Input }), s.Input) {
			for _, r := range in[docs] {
				all.expand(vertex{"Doc", keyOf("Doc", r.Key)}, r, grants{})
			}
		}
	}
	for e := range all.graph {
		add(e.from)
	}
	return n
}

func (n names) vertex(id model.ID) vertex {
	if v, known := n[string(id)]; known || len(id) == 0 {
		return v
	}
	return vertex{"?", fmt.Sprintf("%q", id)}
}

func (n names) element(l *model.Label, key model.Key) element {
	return element{label: l.Name, from: n.vertex(key.Src), to: n.vertex(key.Dst), rank: key.Rank}
}

func propsOf(l *model.Label, row model.Row) props {
	p := props{}
	for i, v := range row.Values(nil, len(l.Columns)) {
		name := l.Columns[i].Name
		switch {
		case v.Form == model.Bytes:
			p[name], _ = strconv.Atoi(string(v.Text))
		case v.Given() && (name != "public" || v.Int != 0):
			p[name] = int(v.Int)
		}
	}
	return p
}

// observe reads the whole graph twice: with the edges' out halves, and with
// their in halves.
func (n names) observe(ctx context.Context, t target.Target) (sides [2]graph, err error) {
	sides = [2]graph{{}, {}}
	schema, err := t.Describe(ctx)
	if err != nil {
		return sides, err
	}
	ids := each(slices.Collect(maps.Keys(n)), func(id string) model.ID { return model.ID(id) })
	for _, l := range schema.Labels {
		into := func(graphs ...graph) target.Visit {
			return func(key model.Key, row model.Row) error {
				for _, g := range graphs {
					g[n.element(l, key)] = propsOf(l, row)
				}
				return nil
			}
		}
		switch {
		case l.Name == model.MarkerTag:
		case l.Edge:
			if err = t.Scan(ctx, l, into(sides[target.Out])); err == nil {
				err = t.Edges(ctx, l, ids, target.In, into(sides[target.In]))
			}
		default:
			err = t.Scan(ctx, l, into(sides[:]...))
		}
		if err != nil {
			break
		}
	}
	return sides, err
}

// differences lists the elements that are as they are in none of the worlds. A
// run that fails is applied to some elements and not to others, so each element
// may follow a world of its own.
func differences(sides [2]graph, worlds []world) (lines []string) {
	elements := map[element]bool{}
	for _, g := range []graph{sides[0], sides[1], worlds[0].graph} {
		for e := range g {
			elements[e] = true
		}
	}
	for e := range elements {
		possible := func(g graph) bool {
			return slices.ContainsFunc(worlds, func(w world) bool { return (w.graph[e] == nil) == (g[e] == nil) && maps.Equal(w.graph[e], g[e]) })
		}
		if possible(sides[0]) && possible(sides[1]) {
			continue
		}
		got := sides[target.Out].at(e)
		if in := sides[target.In].at(e); in != got {
			got = "out half " + got + ", in half " + in
		}
		want := slices.Compact(slices.Sorted(slices.Values(each(worlds, func(w world) string { return w.graph.at(e) }))))
		lines = append(lines, fmt.Sprintf("%s: got %s, want %s", e, got, strings.Join(want, " or ")))
	}
	slices.Sort(lines)
	return lines
}

func (n names) spellBatch(b *target.Batch) string {
	mode := []string{target.Insert: "insert", target.Put: "put", target.Create: "create", target.Patch: "patch", target.Delete: "delete"}[b.Mode]
	if b.Label.Name == model.MarkerTag {
		return fmt.Sprintf("%s %d markers", mode, len(b.Changes))
	}
	return mode + " " + strings.Join(each(b.Changes, func(c target.Change) string {
		p := propsOf(b.Label, c.Row)
		return n.element(b.Label, c.Key).String() + either(len(p) > 0, p.String(), "")
	}), ", ")
}
