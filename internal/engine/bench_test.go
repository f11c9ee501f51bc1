package engine_test

import (
	"context"
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/idemgraph/idemgraph/internal/engine"
	"github.com/idemgraph/idemgraph/internal/identity"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
	"github.com/idemgraph/idemgraph/internal/target/targettest"
	"github.com/idemgraph/idemgraph/internal/workload"
)

var benchData = flag.String("data", "", "folder that keeps the benchmarks' inputs between runs")

// sink keeps only the markers, so that a benchmark times the engine alone.
type sink struct{ *targettest.Memory }

func (s sink) Traits(model.Space) target.Traits {
	return target.Traits{
		Partitions: 100, Partition: func(id model.ID) int { return int(identity.Murmur(id) % 100) },
		BatchRows: 2048, BatchBytes: 1 << 20, Workers: 4,
	}
}

func (s sink) Write(ctx context.Context, b *target.Batch) error {
	if b.Label.Name != model.MarkerTag {
		return nil
	}
	return s.Memory.Write(ctx, b)
}

func (s sink) Get(ctx context.Context, label *model.Label, keys []model.Key, visit target.Visit) error {
	if label.Name == model.MarkerTag {
		return s.Memory.Get(ctx, label, keys, visit)
	}
	for _, key := range keys {
		if err := visit(key, nil); err != nil {
			return err
		}
	}
	return nil
}

func benchWorkload(b *testing.B, name string, changed float64) string {
	root := *benchData
	if root == "" {
		root = b.TempDir()
	}
	dir := filepath.Join(root, name)
	if _, err := os.Stat(dir); err != nil {
		if err := (workload.Spec{People: 1e6, Seed: 1, Changed: changed}).Write(dir); err != nil {
			b.Fatal(err)
		}
	}
	return dir
}

func benchApply(b *testing.B, dir string, graph target.Target, state string) {
	task := newTask(b, dir, workload.Job, graph)
	task.StateDir = state
	if _, err := engine.Apply(b.Context(), task); err != nil {
		b.Fatal(err)
	}
}

func BenchmarkFirstLoad(b *testing.B) {
	dir := benchWorkload(b, "a", 0)
	for b.Loop() {
		benchApply(b, dir, sink{targettest.NewMemory()}, b.TempDir())
	}
}

func BenchmarkOnePercentChanged(b *testing.B) {
	dirs := []string{benchWorkload(b, "a", 0), benchWorkload(b, "b", 0.01)}
	graph, state := sink{targettest.NewMemory()}, b.TempDir()
	benchApply(b, dirs[0], graph, state)
	for i := 1; b.Loop(); i++ {
		benchApply(b, dirs[i%2], graph, state)
	}
}
