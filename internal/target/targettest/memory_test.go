package targettest

import (
	"slices"
	"testing"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
)

func TestMemoryConforms(t *testing.T) {
	Run(t, func(*testing.T) target.Target { return NewMemory() })
}

func TestMemoryFaults(t *testing.T) {
	m := NewMemory()
	g := graph{T: t, target: m, space: model.Space{IDBytes: 8}}
	l := &model.Label{Name: "e", Edge: true, Columns: []model.Column{column("n", model.Int64)}}
	holds := func(m *Memory, want ...string) {
		t.Helper()
		if got := m.Lines(); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	g.prepare([]*model.Label{l})
	g.write(l, target.Insert, g.row(l, 3, num(1)))
	backup := m.Clone()

	batch := lend(l, target.Put, []target.Change{g.row(l, 3, num(2))})
	g.must("WriteSome", m.WriteSome(batch, func(h Half) bool { return h.Side == target.In }))
	holds(m, `e "v3 -> v4" 1 (out half)`, `e "v3 -> v4" 2 (in half)`)
	holds(backup, `e "v3 -> v4" 1`)

	g.write(l, target.Put, g.row(l, 3, num(3)))
	m.RestorePartition(m.Traits(g.space).Partition(g.id(4)), backup)
	holds(m, `e "v3 -> v4" 1 (in half)`, `e "v3 -> v4" 3 (out half)`)

	m.Clear("e")
	holds(m)
	m.Restore(backup)
	holds(m, `e "v3 -> v4" 1`)
}
