package engine_test

import (
	"path/filepath"
	"testing"

	"github.com/idemgraph/idemgraph/internal/engine"
	"github.com/idemgraph/idemgraph/internal/job"
	"github.com/idemgraph/idemgraph/internal/source/files"
	"github.com/idemgraph/idemgraph/internal/target"
)

// newTask opens a job whose files and state are in dir.
func newTask(t testing.TB, dir, text string, graph target.Target) *engine.Task {
	t.Helper()
	j, err := job.Parse([]byte(text), filepath.Join(dir, "job.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	task := &engine.Task{Job: j, Target: graph, Options: engine.Options{StateDir: filepath.Join(dir, "state")}}
	for _, s := range j.Sources {
		source, err := files.New(s.Options, files.Local{Dir: dir})
		if err != nil {
			t.Fatal(err)
		}
		task.Sources = append(task.Sources, source)
	}
	return task
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
