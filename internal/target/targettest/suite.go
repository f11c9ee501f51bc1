// Package targettest defines what a target.Target must do, as a test suite, and
// holds an in-memory target that does it.
package targettest

import (
	"fmt"
	"testing"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
)

// Open returns a target whose space does not exist yet. Run closes it.
type Open func(t *testing.T) target.Target

// idBytes is the width of the suite's text ids.
const idBytes = 32

// Run checks a driver against the contract of target.Target. A schema change
// can cost a real server seconds, so Run opens one space for each kind of id, in
// parallel, and calls Prepare twice in each.
func Run(t *testing.T, open Open) {
	for name, space := range map[string]model.Space{
		"text ids":    {IDBytes: idBytes, Partitions: 3, Replicas: 1},
		"integer ids": {IntIDs: true, Partitions: 3, Replicas: 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tgt := open(t)
			t.Cleanup(func() {
				if err := tgt.Close(); err != nil {
					t.Errorf("Close: %v", err)
				}
			})
			runInSpace(graph{T: t, target: tgt, space: space})
		})
	}
}

// A clause is one part of the contract, with labels that no other touches.
type clause struct {
	name   string
	labels []*model.Label
	check  func(g graph, labels []*model.Label)
}

func clauses() []clause {
	plain := []model.Column{column("n", model.Int64), column("s", model.String)}
	return []clause{
		{"every type at its limits", pair("types", typeColumns()), each(checkTypes)},
		{"awkward text", pair("text", plain), each(checkText)},
		{"awkward names", pair(awkwardName, awkwardColumns()), each(checkNames)},
		{"awkward ids", pair("ids", plain), each(checkIDs)},
		{"no columns", pair("bare", nil), each(checkNoColumns)},
		{"put", pair("put", plain), each(checkPut)},
		{"create", pair("create", plain), each(checkCreate)},
		{"patch", pair("patch", plain), each(checkPatch)},
		{"expect", pair("expect", plain), each(checkExpect)},
		{"expect of every type", pair("expect_types", typeColumns()), each(checkExpectTypes)},
		{"delete", pair("delete", plain), each(checkDelete)},
		{"delete keeps other labels", append(pair("gone", plain), pair("kept", plain)...), checkOthersKept},
		{"ranks", pair("ranks", plain)[1:], each(checkRanks)},
		{"sides of edges", pair("sides", plain)[1:], each(checkSides)},
		{"many rows at once", pair("many", plain), each(checkMany)},
		{"limits and errors of reads", pair("reads", plain), each(checkReads)},
		{"stager", pair("staged", plain), each(checkStager)},
		{"counter", pair("counted", plain), checkCounter},
	}
}

func runInSpace(g graph) {
	if schema := g.describe(); schema.Exists || len(schema.Labels) > 0 {
		g.Fatalf("a new target is described as %+v", schema)
	}
	g.run("traits", checkTraits)

	narrow := pair("grown", []model.Column{column("n", model.Int64)})
	labels := append([]*model.Label(nil), narrow...)
	all := clauses()
	for _, c := range all {
		labels = append(labels, c.labels...)
	}
	labels = append(labels, anchors)
	g.prepare(labels)
	g.run("describe", func(g graph) { checkSchema(g, labels) })
	for _, c := range all {
		g.run(c.name, func(g graph) { c.check(g, c.labels) })
	}
	g.run("added columns", func(g graph) { checkGrowth(g, narrow, labels[len(narrow):]) })
}

// each applies a check to every label of a clause in turn.
func each(check func(graph, *model.Label)) func(graph, []*model.Label) {
	return func(g graph, labels []*model.Label) {
		for _, l := range labels {
			g.run(kindOf(l), func(g graph) { check(g, l) })
		}
	}
}

// pair returns a tag and an edge type with the same columns.
func pair(name string, columns []model.Column) []*model.Label {
	return []*model.Label{
		{Name: name + "_tag", Columns: columns},
		{Name: name + "_edge", Edge: true, Columns: columns},
	}
}

func column(name string, kind model.Kind) model.Column {
	return model.Column{Name: name, Type: model.Type{Kind: kind}}
}

func kindOf(l *model.Label) string {
	if l.Edge {
		return "edge"
	}
	return "tag"
}

func checkTraits(g graph) {
	traits := g.target.Traits(g.space)
	if traits.Partitions < 1 || traits.BatchRows < 1 || traits.BatchBytes < 1 || traits.Workers < 1 {
		g.Fatalf("traits %+v leave no way to write", traits)
	}
	// The marker needs an id in every partition.
	reached := map[int]bool{}
	for n := range 100 * traits.Partitions {
		p := traits.Partition(g.id(n))
		if p < 0 || p >= traits.Partitions {
			g.Fatalf("id %d is in partition %d of %d", n, p, traits.Partitions)
		}
		reached[p] = true
	}
	if len(reached) != traits.Partitions {
		g.Errorf("ids reach %d of %d partitions", len(reached), traits.Partitions)
	}
}

func checkSchema(g graph, labels []*model.Label) {
	schema := g.describe()
	if !schema.Exists || schema.Space.IntIDs != g.space.IntIDs {
		g.Errorf("the space %+v is described as %+v, exists %t", g.space, schema.Space, schema.Exists)
	}
	if width := schema.Space.IDBytes; !g.space.IntIDs && width != 0 && width != idBytes {
		g.Errorf("ids of %d bytes are described as %d", idBytes, width)
	}
	if len(schema.Labels) != len(labels) {
		g.Errorf("%d labels are described, want %d", len(schema.Labels), len(labels))
	}
	for _, want := range labels {
		got := schema.Label(want.Name)
		if got == nil {
			g.Errorf("label %q is not described", want.Name)
		} else if got, want := spellLabel(got), spellLabel(asStored(want)); got != want {
			g.Errorf("described %s\nwant %s", got, want)
		}
	}
}

func spellLabel(l *model.Label) string {
	return fmt.Sprintf("%s %q %+v ttl %v", kindOf(l), l.Name, l.Columns, l.TTL)
}

// checkGrowth adds columns to labels that have rows, and a new label.
func checkGrowth(g graph, narrow, others []*model.Label) {
	for _, l := range narrow {
		g.write(l, target.Insert, g.row(l, 1, num(1)), g.row(l, 2, num(2)), g.row(l, 3, num(3)))
	}
	wide := pair("grown", []model.Column{column("n", model.Int64), column("s", model.String), column("d", model.Date)})
	late := &model.Label{Name: "late", Columns: []model.Column{column("n", model.Int64)}}
	// A label that is named with fewer columns, or not at all, stays as it is.
	shorter := &model.Label{Name: others[0].Name, Edge: others[0].Edge, Columns: others[0].Columns[:1]}
	g.prepare([]*model.Label{wide[0], wide[1], late, shorter})
	checkSchema(g, append([]*model.Label{wide[0], wide[1], late}, others...))

	g.write(late, target.Insert, g.row(late, 1, num(1)))
	g.holds(late, g.row(late, 1, num(1)))
	for i, l := range wide {
		g.holds(l, g.row(l, 1, num(1), null, null), g.row(l, 2, num(2), null, null), g.row(l, 3, num(3), null, null))
		g.write(l, target.Patch, g.row(l, 1, unset, text("a"), unset), g.row(l, 2, unset, text("b"), num(2)))
		g.write(l, target.Put, g.row(l, 4, num(4), text("d"), num(4)))

		// A writer that knows only the first columns patches around the others,
		// and resets them with a Put.
		g.write(narrow[i], target.Patch, g.row(l, 1, num(10)))
		g.write(narrow[i], target.Put, g.row(l, 2, num(20)))
		g.holds(l, g.row(l, 1, num(10), text("a"), null), g.row(l, 2, num(20), null, null),
			g.row(l, 3, num(3), null, null), g.row(l, 4, num(4), text("d"), num(4)))
		g.holds(narrow[i], g.row(l, 1, num(10)), g.row(l, 2, num(20)), g.row(l, 3, num(3)), g.row(l, 4, num(4)))
	}
}
