package importer_test

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/idemgraph/idemgraph/internal/cli"
	"github.com/idemgraph/idemgraph/internal/dump"
	"github.com/idemgraph/idemgraph/internal/extsort"
	"github.com/idemgraph/idemgraph/internal/source/servertest"
	"github.com/idemgraph/idemgraph/internal/target"
	"github.com/idemgraph/idemgraph/internal/target/nebula/nebulatest"
	"github.com/idemgraph/idemgraph/internal/target/open"
)

// asCommand makes the test binary the command, for tests that need a process.
const asCommand = "IDEMGRAPH_TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		os.Exit(cli.Run(context.Background(), os.Args[1:], os.Stdout, os.Stderr))
	}
	// The tests mostly wait for schema changes, so many can share a core.
	if err := flag.Set("test.parallel", "16"); err != nil {
		panic(err)
	}
	code := m.Run()
	if shared != nil && shared.Close() != nil {
		code = 1
	}
	os.Exit(code)
}

// patientMetad keeps a storaged online that a busy machine has made miss its heartbeats.
var patientMetad = []string{"--expired_time_factor=120"}

var (
	shared      *nebulatest.Cluster
	startShared = sync.OnceValue(func() (err error) {
		shared, err = nebulatest.Start(context.Background(), nebulatest.Options{MetadFlags: patientMetad})
		return err
	})
)

func sharedCluster(t *testing.T) *nebulatest.Cluster {
	t.Helper()
	if errors.Is(startShared(), nebulatest.ErrNotInstalled) {
		t.Skip(startShared())
	}
	servertest.Must(t, startShared())
	return shared
}

// outcome is how a command ended.
type outcome struct {
	exit           int
	stdout, stderr string
}

func idemgraph(ctx context.Context, args ...string) outcome {
	var stdout, stderr bytes.Buffer
	exit := cli.Run(ctx, args, &stdout, &stderr)
	return outcome{exit, stdout.String(), stderr.String()}
}

// expect checks the exit code, and that each text is in one of the outputs.
func (o outcome) expect(t *testing.T, exit int, texts ...string) outcome {
	t.Helper()
	if o.exit != exit {
		t.Fatalf("exit %d, want %d\n%s%s", o.exit, exit, o.stdout, o.stderr)
	}
	for _, text := range texts {
		if !strings.Contains(o.stdout+o.stderr, text) {
			t.Errorf("the output lacks %q:\n%s%s", text, o.stdout, o.stderr)
		}
	}
	return o
}

// A site is a folder for configs and data, and a space that they may create.
type site struct {
	*testing.T
	cluster *nebulatest.Cluster
	space   *nebulatest.Space
	dir     string
}

func newSite(t *testing.T, cluster *nebulatest.Cluster) *site {
	return &site{t, cluster, cluster.AbsentSpace(t), t.TempDir()}
}

func (s *site) write(name, content string) string {
	return servertest.WriteFile(s.T, filepath.Join(s.dir, name), content)
}

const stringIDs, intIDs = "FIXED_STRING(16)", "INT64"

// creating returns the hooks that make the space and a schema, with no wait.
func (s *site) creating(vidType, schema string) string {
	statement := fmt.Sprintf("CREATE SPACE IF NOT EXISTS %s(partition_num=2, vid_type=%s); USE %[1]s; %[3]s", s.space.Name, vidType, schema)
	return fmt.Sprintf("{before: [{statements: [%q]}]}", statement)
}

// config writes a config for the space, and returns its path.
func (s *site) config(hooks, sources string) string {
	return s.write("import.yaml", fmt.Sprintf("client: {version: v3, address: %q, user: root, password: nebula}\n"+
		"manager: {spaceName: %s, hooks: %s}\nsources: %s\n", s.cluster.Graphd[0].Addr, s.space.Name, hooks, sources))
}

func (s *site) run(args ...string) outcome { return idemgraph(s.Context(), args...) }

// convert saves a config's job in another folder, and returns its path.
func (s *site) convert(config string) string {
	s.Helper()
	return s.write(filepath.Join("jobs", filepath.Base(config)), s.run("convert", config).expect(s.T, 0).stdout)
}

// graph returns all that the space holds, markers included.
func (s *site) graph() string {
	s.Helper()
	opened, err := open.Target(s.Context(), open.Config{Address: s.space.URL, Via: open.ViaStorage})
	servertest.Must(s.T, err)
	defer func() { servertest.Must(s.T, opened.Close()) }()
	graph := target.WithRetry(opened, target.Retry{})
	schema, err := graph.Describe(s.Context())
	servertest.Must(s.T, err)
	var lines strings.Builder
	pool := extsort.NewPool(s.dir, 32<<20)
	defer func() { servertest.Must(s.T, pool.Close()) }()
	servertest.Must(s.T, dump.Write(s.Context(), &lines, graph, schema.Space, schema.Labels, pool))
	return lines.String()
}

func checkLines(t *testing.T, got, want string) {
	t.Helper()
	gotLines, wantLines := strings.Split(strings.TrimSpace(got)+"\n(the end)", "\n"), strings.Split(strings.TrimSpace(want)+"\n(the end)", "\n")
	for i := range min(len(gotLines), len(wantLines)) {
		if gotLines[i] != wantLines[i] {
			t.Fatalf("line %d:\n got %.500s\nwant %.500s", i+1, gotLines[i], wantLines[i])
		}
	}
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	servertest.Must(t, err)
	return string(content)
}
