package targettest

import (
	"errors"
	"math"
	"slices"
	"sync"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
)

func (g graph) edge(src, dst int, rank int64) target.Change {
	return target.Change{Key: model.Key{Src: g.id(src), Dst: g.id(dst), Rank: rank}, Row: values(num(rank), null)}
}

func checkRanks(g graph, l *model.Label) {
	var rows []target.Change
	// nGQL cannot spell the lowest int64 as a rank.
	for _, rank := range []int64{0, 1, -1, 1<<53 + 1, math.MaxInt64, math.MinInt64 + 1} {
		rows = append(rows, g.edge(1, 2, rank))
	}
	g.write(l, target.Insert, rows...)
	g.holds(l, rows...)
	g.reads("Get", rows[1:2], func(visit target.Visit) error {
		return g.target.Get(g.Context(), l, []model.Key{rows[1].Key, g.edge(1, 2, 2).Key, g.edge(2, 1, 1).Key}, visit)
	})
	g.write(l, target.Delete, rows[0], rows[5])
	g.holds(l, rows[1:5]...)
}

func checkSides(g graph, l *model.Label) {
	ab, ba, ac, aa, cb := g.edge(1, 2, 0), g.edge(2, 1, 0), g.edge(1, 3, 5), g.edge(1, 1, 0), g.edge(3, 2, 0)
	at := func(side target.Side, vertex int, want ...target.Change) {
		g.Helper()
		g.reads("Edges", want, func(visit target.Visit) error {
			return g.target.Edges(g.Context(), l, []model.ID{g.id(vertex)}, side, visit)
		})
	}
	g.write(l, target.Insert, ab, ba, ac, aa, cb)
	at(target.Out, 1, ab, ac, aa)
	at(target.In, 1, ba, aa)
	at(target.In, 2, ab, cb)
	at(target.Out, 4)

	g.write(l, target.Delete, ab, aa)
	at(target.Out, 1, ac)
	at(target.In, 1, ba)
	at(target.In, 2, cb)
	g.holds(l, ba, ac, cb)
}

// checkMany writes more than one read can name, from several goroutines that
// also read. Half of the edges leave one vertex.
func checkMany(g graph, l *model.Label) {
	rows := make([]target.Change, 2*target.ReadKeys+500)
	for n := range rows {
		rows[n] = g.row(l, n, num(int64(n)), text("many"))
		if l.Edge && n%2 == 0 {
			rows[n].Key.Src = g.id(0)
		}
	}
	var writers sync.WaitGroup
	for share := range slices.Chunk(rows, 1001) {
		writers.Go(func() {
			found := 0
			err := errors.Join(
				g.target.Write(g.Context(), lend(l, target.Insert, share)),
				g.target.Get(g.Context(), l, []model.Key{share[0].Key}, func(model.Key, model.Row) error { found++; return nil }))
			if err != nil || found != 1 {
				g.Errorf("a concurrent writer found its row %d times, with error %v", found, err)
			}
		})
	}
	writers.Wait()
	g.holds(l, rows...)
	g.write(l, target.Delete, rows[:1001]...)
	g.holds(l, rows[1001:]...)
}

func checkReads(g graph, l *model.Label) {
	var rows []target.Change
	var keys []model.Key
	var ids []model.ID
	for n := range 20 {
		rows = append(rows, g.row(l, n, num(int64(n)), null))
		keys, ids = append(keys, g.key(l, n)), append(ids, g.id(n))
	}
	g.write(l, target.Insert, rows...)

	// No end of these edges is a vertex.
	g.reads("Scan", rows, func(visit target.Visit) error { return g.target.Scan(g.Context(), l, visit) })
	g.reads("Get of no keys", nil, func(visit target.Visit) error { return g.target.Get(g.Context(), l, nil, visit) })
	g.stops("Scan", func(visit target.Visit) error { return g.target.Scan(g.Context(), l, visit) })
	g.stops("Get", func(visit target.Visit) error { return g.target.Get(g.Context(), l, keys, visit) })
	if l.Edge {
		g.stops("Edges", func(visit target.Visit) error { return g.target.Edges(g.Context(), l, ids, target.In, visit) })
	}
	g.holds(l, rows...)
}

// stops checks that a visit's error ends a read and is returned by it.
func (g graph) stops(what string, read func(target.Visit) error) {
	g.Helper()
	enough, visits := errors.New("enough"), 0
	err := read(func(model.Key, model.Row) error { visits++; return enough })
	if !errors.Is(err, enough) || visits != 1 {
		g.Errorf("%s made %d visits and returned %v, want 1 and the visit's error", what, visits, err)
	}
}

func checkCounter(g graph, labels []*model.Label) {
	counter, ok := g.target.(target.Counter)
	if !ok {
		g.Skip("the target is no Counter")
	}
	for i, l := range labels {
		for n := range i + 2 {
			g.write(l, target.Insert, g.row(l, n, null, null))
		}
	}
	counts, err := counter.Count(g.Context(), labels)
	g.must("Count", err)
	for i, l := range labels {
		if got, want := counts[l.Name], int64(i+2); got != want {
			g.Errorf("%s has %d rows, want %d", l.Name, got, want)
		}
	}
}
