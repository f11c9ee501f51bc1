package faults

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/idemgraph/idemgraph/internal/cli"
	"github.com/idemgraph/idemgraph/internal/ledger"
	"github.com/idemgraph/idemgraph/internal/target/nebula/nebulatest"
	"github.com/idemgraph/idemgraph/internal/target/open"
)

// site is a folder with the ticket job, and the graph that the job loads.
type site struct {
	t          *testing.T
	dir, state string
	target     string
	// space is nil on SQLite.
	space *nebulatest.Space
	// via holds the flags that choose how apply writes.
	via []string
	env []string
	input
}

// input names the arguments of tickets.
type input struct{ version, count int }

func newSite(t *testing.T, replicas int) *site {
	t.Helper()
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "job.yaml"), fmt.Appendf(nil, ticketJob, replicas*nebulatest.Partitions, replicas), 0o600))
	return &site{t: t, dir: dir, state: filepath.Join(dir, "state"), target: filepath.Join(dir, "graph.db"), input: input{count: 20}}
}

func onSQLite(t *testing.T) *site { return newSite(t, 1) }

func onNebula(t *testing.T) *site { return onCluster(t, nebulatest.Shared(t), open.ViaGraphd) }

// onCluster leaves it to the job to create its space.
func onCluster(t *testing.T, cluster *nebulatest.Cluster, via string) *site {
	s := newSite(t, len(cluster.Storaged))
	s.space = cluster.AbsentSpace(t)
	s.target, s.via = s.space.URL, []string{"--via", via}
	if via == open.ViaSST {
		for _, d := range cluster.Storaged {
			s.via = append(s.via, "--sst-dir", d.DataPath)
		}
	}
	return s
}

// onBoth runs a test on SQLite and on NebulaGraph.
func onBoth(t *testing.T, test func(*testing.T, *site)) {
	t.Parallel()
	for name, newSite := range map[string]func(*testing.T) *site{"sqlite": onSQLite, "nebula": onNebula} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newSite(t))
		})
	}
}

func (s *site) start(command string, flags ...string) *process {
	s.t.Helper()
	return start(s.t, s.dir, s.env, slices.Concat([]string{command, "job.yaml", "--target", s.target, "--state", s.state}, flags)...)
}

// apply starts loading a version of the input.
func (s *site) apply(version int, flags ...string) *process {
	s.t.Helper()
	s.version = version
	must(s.t, os.WriteFile(filepath.Join(s.dir, "tickets.jsonl"), tickets(s.t, version, s.count), 0o600))
	return s.start("apply", slices.Concat([]string{"--json", "--allow-deletes"}, s.via, flags)...)
}

// load applies a version, and checks that the graph is then exact.
func (s *site) load(version int, flags ...string) *process {
	s.t.Helper()
	p := s.apply(version, flags...).exits(cli.ExitDone)
	s.isExact()
	return p
}

// applySlowly returns once a run has begun to write, and has a while to go.
func (s *site) applySlowly(version int, flags ...string) *process {
	s.t.Helper()
	p := s.apply(version, slices.Concat(slowly, flags)...)
	s.awaitWriting(p)
	return p
}

var slowly = []string{"--batch", "8", "--rate", "200"}

func (s *site) awaitWriting(p *process) {
	s.t.Helper()
	eventually(s.t, "the run writes", func() bool { return s.isWriting(p) })
}

// isWriting fails the test if p has ended.
func (s *site) isWriting(p *process) bool {
	s.t.Helper()
	if !p.running() {
		s.t.Fatalf("the run ended too soon:\n%s", p.output())
	}
	return s.writer() != ""
}

// writer returns the token of the run that, by the state, has begun to write and
// has not ended. It is empty if there is none.
func (s *site) writer() string {
	l := ledger.New(filepath.Join(s.state, "tickets"))
	defer l.Close()
	if l.Load() != nil || !l.Running {
		return ""
	}
	return l.Run
}

func (s *site) dump(flags ...string) []string {
	s.t.Helper()
	return slices.Collect(strings.Lines(s.start("dump", flags...).exits(cli.ExitDone).stdout.String()))
}

// peek is dump by the quickest way, for a graph that may be changing.
func (s *site) peek() []string {
	s.t.Helper()
	if s.space == nil {
		return s.dump()
	}
	return s.dump("--via", open.ViaStorage)
}

// isExact compares the graph with a clean load of the input, so that an orphan or
// a lingering grant shows. Only verify reads the incoming halves of edges.
func (s *site) isExact() {
	s.t.Helper()
	got, want := s.dump(), s.cleanLoad(s.version)
	if !slices.Equal(got, want) {
		s.t.Fatalf("the graph is not version %d.\nIt lacks:\n%sIt should not have:\n%s", s.version, lacking(got, want), lacking(want, got))
	}
	s.start("verify").exits(cli.ExitDone)
}

var cleanLoads sync.Map

// cleanLoad returns the dump of a new SQLite graph with one version in it.
func (s *site) cleanLoad(version int) []string {
	s.t.Helper()
	key := input{version, s.count}
	if dump, ok := cleanLoads.Load(key); ok {
		return dump.([]string)
	}
	clean := onSQLite(s.t)
	clean.count = s.count
	created := clean.apply(version).exits(cli.ExitDone).report().Created
	dump := clean.dump()
	if len(dump) < s.count || int64(len(dump)) != created {
		s.t.Fatalf("a clean load created %d elements and holds %d", created, len(dump))
	}
	cleanLoads.Store(key, dump)
	return dump
}

// lacking spells the lines of want that are not in got.
func lacking(got, want []string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(want), func(line string) bool { return slices.Contains(got, line) }), "")
}
