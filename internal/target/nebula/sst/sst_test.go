package sst_test

import (
	"context"
	"testing"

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

func open(t testing.TB, space *nebulatest.Space, options sst.Options) *sst.Target {
	t.Helper()
	tgt, err := sst.Open(t.Context(), config(t, space), options)
	must(t, err)
	return tgt
}

// flushing sends every Write through files, where it can go that way.
type flushing struct{ *sst.Target }

func (f flushing) Write(ctx context.Context, b *target.Batch) error {
	if err := f.Stage(ctx, b); err != nil {
		return err
	}
	return f.Flush(ctx)
}

func TestConformance(t *testing.T) {
	t.Parallel()
	targettest.Run(t, func(t *testing.T) target.Target {
		cluster := nebulatest.Shared(t)
		return flushing{open(t, cluster.AbsentSpace(t), sst.Options{Dirs: dataPaths(cluster)})}
	})
}
