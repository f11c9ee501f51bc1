package sst_test

import (
	"bytes"
	"context"
	"fmt"
	"testing"

	"github.com/idemgraph/idemgraph/internal/extsort"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
	"github.com/idemgraph/idemgraph/internal/target/nebula"
	"github.com/idemgraph/idemgraph/internal/target/nebula/nebulatest"
	"github.com/idemgraph/idemgraph/internal/target/nebula/sst"
	"github.com/idemgraph/idemgraph/internal/target/targettest"
)

func TestMain(m *testing.M) { nebulatest.Main(m) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func config(t testing.TB, space *nebulatest.Space) nebula.Config {
	t.Helper()
	config, err := nebula.ParseURL(space.URL)
	must(t, err)
	return config
}

func dataPaths(cluster *nebulatest.Cluster) []string {
	var dirs []string
	for _, storaged := range cluster.Storaged {
		dirs = append(dirs, storaged.DataPath)
	}
	return dirs
}

func open(t testing.TB, space *nebulatest.Space, dirs []string) *sst.Target {
	t.Helper()
	tgt, err := sst.Open(t.Context(), config(t, space), dirs)
	must(t, err)
	return tgt
}

func newPool(t testing.TB, budget int64) *extsort.Pool {
	pool := extsort.NewPool(t.TempDir(), budget)
	t.Cleanup(func() { must(t, pool.Close()) })
	return pool
}

// flushing sends every Write through files, where it can go that way.
type flushing struct {
	*sst.Target
	pool *extsort.Pool
}

func (f flushing) Write(ctx context.Context, b *target.Batch) error {
	if err := f.Stage(ctx, f.pool, b); err != nil {
		return err
	}
	return f.Flush(ctx, target.AllPartitions)
}

func TestConformance(t *testing.T) {
	t.Parallel()
	targettest.Run(t, func(t *testing.T) target.Target {
		cluster := nebulatest.Shared(t)
		return flushing{open(t, cluster.AbsentSpace(t), dataPaths(cluster)), newPool(t, 1<<20)}
	})
}

// A load this large takes several rounds, and has its files cut around markers.
func TestLargeFirstLoad(t *testing.T) {
	t.Parallel()
	cluster := nebulatest.Shared(t)
	space := cluster.AbsentSpace(t)
	tgt, pool := open(t, space, dataPaths(cluster)), newPool(t, 8<<20)
	t.Cleanup(func() { must(t, tgt.Close()) })
	wide := &model.Label{Name: "wide", Columns: []model.Column{{Name: "s", Type: model.Type{Kind: model.String}}}}
	marker := &model.Label{Name: model.MarkerTag, Columns: wide.Columns}
	must(t, tgt.Prepare(t.Context(), model.Space{IDBytes: 8, Partitions: 7, Replicas: 1}, []*model.Label{wide, marker}))
	space.Query("CLEAR SPACE " + space.Name)

	rowOf := func(id model.ID) model.Row { return model.Row{}.Append(model.TextValue(bytes.Repeat(id, 4000))) }
	counts := map[*model.Label]int{marker: 20, wide: 4000}
	for _, label := range []*model.Label{marker, wide} {
		for n := range counts[label] {
			id := fmt.Appendf(nil, "%05d", n*7919%100000)
			change := target.Change{Key: model.Key{Src: id}, Row: rowOf(id)}
			must(t, tgt.Stage(t.Context(), pool, &target.Batch{Label: label, Changes: []target.Change{change}}))
		}
	}
	must(t, tgt.Flush(t.Context(), target.AllPartitions))

	for label, want := range counts {
		seen := map[string]bool{}
		must(t, tgt.Scan(t.Context(), label, func(key model.Key, row model.Row) error {
			if seen[string(key.Src)] = true; !bytes.Equal(row, rowOf(key.Src)) {
				return fmt.Errorf("%s has another row than was staged", key.Src)
			}
			return nil
		}))
		if len(seen) != want {
			t.Errorf("%s has %d rows, want %d", label.Name, len(seen), want)
		}
	}
	holdsNoFiles(t, cluster, space)
}
