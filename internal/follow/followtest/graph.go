// Package followtest is the suite that defines a broker's driver, by the graphs
// that jobs make of its topics.
package followtest

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/idemgraph/idemgraph/internal/engine"
	"github.com/idemgraph/idemgraph/internal/follow"
	"github.com/idemgraph/idemgraph/internal/job"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/report"
	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/source/files"
	"github.com/idemgraph/idemgraph/internal/source/servertest"
	"github.com/idemgraph/idemgraph/internal/source/sourcetest"
	"github.com/idemgraph/idemgraph/internal/source/sql"
	"github.com/idemgraph/idemgraph/internal/source/stream"
	"github.com/idemgraph/idemgraph/internal/target/sqlite"
)

// patience is how long a test waits for a consumer, on a crowded machine.
const patience = 5 * time.Minute

// Graph is a job with an embedded target of its own.
type Graph struct {
	// Dir holds the job's files, its state and graph.db.
	Dir       string
	job       string
	newBroker stream.BrokerMaker
}

// NewGraph returns the empty graph of a job whose topics newBroker opens.
func NewGraph(t *testing.T, job string, newBroker stream.BrokerMaker) *Graph {
	return &Graph{Dir: t.TempDir(), job: job, newBroker: newBroker}
}

// Task opens the job, as another process would.
func (g *Graph) Task(t *testing.T) *engine.Task {
	t.Helper()
	j, err := job.Parse([]byte(g.job), filepath.Join(g.Dir, "job.yaml"))
	servertest.Must(t, err)
	graph := sqlite.Open(filepath.Join(g.Dir, "graph.db"))
	t.Cleanup(func() { servertest.Must(t, graph.Close()) })
	task := &engine.Task{Job: j, Target: graph, Options: engine.Options{StateDir: filepath.Join(g.Dir, "state")}}
	for i := range j.Sources {
		opts, err := j.Sources[i].Resolved()
		servertest.Must(t, err)
		var src source.Source
		switch {
		case opts.Query != "":
			src, err = sql.New(opts, g.Dir)
		case opts.URL != "":
			src, err = stream.Open(opts, g.Dir, g.newBroker)
		default:
			src, err = files.New(opts, files.Local{Dir: g.Dir})
		}
		servertest.Must(t, err)
		task.Sources = append(task.Sources, src)
	}
	return task
}

// Apply drains the job's topics, and ends the test if that fails.
func (g *Graph) Apply(t *testing.T) *report.Report {
	t.Helper()
	outcome, err := follow.Apply(t.Context(), g.Task(t), follow.Options{})
	servertest.Must(t, err)
	return outcome
}

// Follow keeps going until stop is called, which returns how the run ended.
func (g *Graph) Follow(t *testing.T, onStatus func(follow.Status)) (stop func() error) {
	ctx, cancel := context.WithCancel(t.Context())
	task, ended := g.Task(t), make(chan error, 1)
	go func() {
		_, err := follow.Apply(ctx, task, follow.Options{Forever: true, OnStatus: onStatus})
		ended <- err
	}()
	stop = sync.OnceValue(func() error {
		cancel()
		return <-ended
	})
	t.Cleanup(func() { _ = stop() })
	return stop
}

// Rows spells all that the graph holds but its markers, in order.
func (g *Graph) Rows(t *testing.T) []string {
	t.Helper()
	query := func(text string) []sourcetest.Record {
		src, err := sql.New(source.Options{URL: "graph.db", Query: text}, g.Dir)
		servertest.Must(t, err)
		records, _, err := sourcetest.Read(t.Context(), src)
		servertest.Must(t, err)
		return records
	}
	var rows []string
	for _, table := range query(`SELECT DISTINCT m.name FROM sqlite_master m, pragma_table_info(m.name) c
			WHERE m.type = 'table' AND c.name IN ('_vid', '_src') AND m.name <> '` + model.MarkerTag + `'`) {
		name := string(table.Field("name").Text)
		for _, row := range query(`SELECT * FROM "` + name + `"`) {
			rows = append(rows, name+strings.ReplaceAll(sourcetest.Spell(row.Value), `"`, ""))
		}
	}
	slices.Sort(rows)
	return rows
}

// Expect fails unless the graph holds exactly these rows, as in Person[a Ann].
func (g *Graph) Expect(t *testing.T, want ...string) {
	t.Helper()
	got := g.Rows(t)
	if want = slices.Sorted(slices.Values(want)); !slices.Equal(got, want) {
		same := 0
		for same < min(len(got), len(want)) && got[same] == want[same] {
			same++
		}
		t.Fatalf("after %d equal rows the graph has\n%q, want\n%q", same, got[same:min(len(got), same+10)], want[same:min(len(want), same+10)])
	}
}

// Await is Expect for a graph that is still being written.
func (g *Graph) Await(t *testing.T, want ...string) {
	t.Helper()
	slices.Sort(want)
	for deadline := time.Now().Add(patience); time.Now().Before(deadline) && !slices.Equal(g.Rows(t), want); {
		time.Sleep(100 * time.Millisecond)
	}
	g.Expect(t, want...)
}
