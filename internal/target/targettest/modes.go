package targettest

import (
	"github.com/idemgraph/idemgraph/internal/extsort"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
)

func expecting(c target.Change, stored ...model.Value) target.Change {
	c.Expect = values(stored...)
	return c
}

func checkNoColumns(g graph, l *model.Label) {
	var rows []target.Change
	for n, mode := range []target.Mode{target.Insert, target.Put, target.Create, target.Patch} {
		rows = append(rows, g.row(l, n))
		g.write(l, mode, rows...)
		g.holds(l, rows...)
	}
	g.write(l, target.Delete, rows[0])
	g.holds(l, rows[1:]...)
}

func checkPut(g graph, l *model.Label) {
	g.holds(l)
	g.write(l, target.Insert, g.row(l, 1, num(1), text("a")), g.row(l, 2, num(2), text("b")), g.row(l, 3, unset, text("c")))
	g.holds(l, g.row(l, 1, num(1), text("a")), g.row(l, 2, num(2), text("b")), g.row(l, 3, null, text("c")))

	g.write(l, target.Put, g.row(l, 1, num(10), unset), g.row(l, 2, null, text("B")),
		g.row(l, 4, num(4), text("d")), g.row(l, 5, unset, unset))
	g.holds(l, g.row(l, 1, num(10), null), g.row(l, 2, null, text("B")), g.row(l, 3, null, text("c")),
		g.row(l, 4, num(4), text("d")), g.row(l, 5, null, null))
}

func checkCreate(g graph, l *model.Label) {
	g.write(l, target.Insert, g.row(l, 1, num(1), null))
	g.write(l, target.Create, g.row(l, 1, num(10), text("A")), g.row(l, 2, num(2), text("b")), g.row(l, 3, num(3), unset))
	g.holds(l, g.row(l, 1, num(1), null), g.row(l, 2, num(2), text("b")), g.row(l, 3, num(3), null))
}

func checkPatch(g graph, l *model.Label) {
	g.write(l, target.Insert, g.row(l, 1, num(1), text("a")), g.row(l, 2, num(2), text("b")), g.row(l, 3, num(3), text("c")))
	g.write(l, target.Patch, g.row(l, 1, num(10), unset), g.row(l, 2, unset, null), g.row(l, 3, unset, unset),
		g.row(l, 4, unset, text("d")), g.row(l, 5, unset, unset))
	g.holds(l, g.row(l, 1, num(10), text("a")), g.row(l, 2, num(2), null), g.row(l, 3, num(3), text("c")),
		g.row(l, 4, null, text("d")), g.row(l, 5, null, null))
}

func checkExpect(g graph, l *model.Label) {
	old, fresh := text("old"), text("new")
	g.write(l, target.Insert, g.row(l, 1, num(1), old), g.row(l, 2, num(1), old), g.row(l, 3, null, old),
		g.row(l, 4, num(1), old), g.row(l, 5, null, old), g.row(l, 6, num(1), old), g.row(l, 7, num(1), old))
	g.write(l, target.Patch,
		expecting(g.row(l, 9, num(2), fresh), num(1), unset),
		expecting(g.row(l, 1, num(2), fresh), num(1), unset),
		expecting(g.row(l, 2, num(2), fresh), num(9), unset),
		expecting(g.row(l, 3, num(2), unset), null, old),
		expecting(g.row(l, 4, num(2), fresh), null, unset),
		expecting(g.row(l, 5, num(2), fresh), num(1), unset),
		expecting(g.row(l, 6, num(2), fresh), num(1), text("OLD")),
		expecting(g.row(l, 7, unset, fresh), unset, unset),
		expecting(g.row(l, 8, num(2), fresh), null, unset))
	g.holds(l, g.row(l, 1, num(2), fresh), g.row(l, 2, num(1), old), g.row(l, 3, num(2), old), g.row(l, 4, num(1), old),
		g.row(l, 5, null, old), g.row(l, 6, num(1), old), g.row(l, 7, num(1), fresh), g.row(l, 8, num(2), fresh))
}

func checkDelete(g graph, l *model.Label) {
	g.write(l, target.Insert, g.row(l, 1, num(1), text("a")), g.row(l, 2, num(2), text("b")))
	g.write(l, target.Delete, g.row(l, 1), g.row(l, 3))
	g.holds(l, g.row(l, 2, num(2), text("b")))

	// Nothing of a deleted row comes back with its key.
	g.write(l, target.Patch, g.row(l, 1, num(10), unset))
	g.holds(l, g.row(l, 1, num(10), null), g.row(l, 2, num(2), text("b")))
}

// checkOthersKept gives two tags one vertex, and two edge types one key.
func checkOthersKept(g graph, labels []*model.Label) {
	for _, l := range labels {
		g.write(l, target.Insert, g.row(l, 1, num(1), text(l.Name)))
	}
	for i, gone := range labels[:2] {
		g.write(gone, target.Delete, g.row(gone, 1))
		g.holds(gone)
		for _, l := range labels[i+1:] {
			g.holds(l, g.row(l, 1, num(1), text(l.Name)))
		}
	}
}

func checkStager(g graph, l *model.Label) {
	stager, ok := g.target.(target.Stager)
	if !ok {
		g.Skip("the target is no Stager")
	}
	pool := extsort.NewPool(g.TempDir(), 1<<20)
	stage := func(mode target.Mode, changes ...target.Change) {
		g.Helper()
		batch := lend(l, mode, changes)
		g.must("Stage", stager.Stage(g.Context(), pool, batch))
		takeBack(batch)
	}
	flush := func() {
		g.Helper()
		g.must("Flush", stager.Flush(g.Context(), target.AllPartitions))
	}
	g.write(l, target.Insert, g.row(l, 1, num(1), text("a")), g.row(l, 2, num(2), text("b")),
		g.row(l, 3, num(3), text("c")), g.row(l, 4, num(4), text("d")))
	stage(target.Insert, g.row(l, 6, num(6), unset), g.row(l, 5, num(5), text("e")))
	stage(target.Put, g.row(l, 1, num(10), unset))
	stage(target.Patch, g.row(l, 2, num(20), unset))
	stage(target.Create, g.row(l, 3, num(30), unset))
	stage(target.Delete, g.row(l, 4))
	flush()
	kept := []target.Change{g.row(l, 2, num(20), text("b")), g.row(l, 3, num(3), text("c")), g.row(l, 6, num(6), null)}
	g.holds(l, append(kept, g.row(l, 1, num(10), null), g.row(l, 5, num(5), text("e")))...)

	// A later Flush does not bring back what an earlier one wrote.
	g.write(l, target.Delete, g.row(l, 5))
	stage(target.Put, g.row(l, 1, num(100), text("A")))
	flush()
	flush()
	g.holds(l, append(kept, g.row(l, 1, num(100), text("A")))...)
}
