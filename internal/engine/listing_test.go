package engine_test

import (
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/idemgraph/idemgraph/internal/engine"
	"github.com/idemgraph/idemgraph/internal/report"
	"github.com/idemgraph/idemgraph/internal/target/targettest"
)

func TestProgressNamesEachWait(t *testing.T) {
	graph := targettest.NewMemory()
	// Each run has a folder of its own, so the second has no state.
	stages := func(rows string) (seen []report.Stage) {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "in.csv"), []byte(rows), 0o600); err != nil {
			t.Fatal(err)
		}
		task := newTask(t, dir, "name: j\nsources: [{path: in.csv, mirror: true, vertices: [{tag: T, key: id}]}]", graph)
		var mu sync.Mutex
		task.OnProgress = func(p report.Progress) {
			mu.Lock()
			defer mu.Unlock()
			seen = append(seen, p.Stage)
		}
		if _, err := engine.Apply(t.Context(), task); err != nil {
			t.Fatal(err)
		}
		return seen
	}
	if first := stages("id\na\n"); slices.Contains(first, report.Listing) || !slices.Contains(first, report.Preparing) {
		t.Errorf("a first load went through %v", slices.Compact(first))
	}
	if second := stages("id\na\nb\n"); !slices.Contains(second, report.Listing) {
		t.Errorf("a mirror with no state went through %v", slices.Compact(second))
	}
}
