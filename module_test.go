package idemgraph_test

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/idemgraph/idemgraph"
	"github.com/idemgraph/idemgraph/internal/target/nebula/nebulatest"
)

const modulePath = "github.com/idemgraph/idemgraph"

func TestMain(m *testing.M) { nebulatest.Main(m) }

func run(t *testing.T, dir string, args ...string) []byte {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s%s", args, err, stdout, &stderr)
	}
	return stdout
}

func TestLibraryLinksNoHeavyPackage(t *testing.T) {
	heavy := regexp.MustCompile(`(?i)aws|minio|cloud\.google|oauth2|azure|hdfs|sftp|kafka|franz|pulsar|parquet|pgx|mysql|cobra|pflag|/internal/cli|/internal/source/open`)
	linked := func(packages ...string) []string {
		return heavy.FindAllString(string(run(t, ".", append([]string{"go", "list", "-deps"}, packages...)...)), -1)
	}
	if len(linked("./cmd/idemgraph")) == 0 {
		t.Fatal("the pattern does not even match the command's packages")
	}
	if found := linked(".", "./idemgraphtest"); len(found) > 0 {
		t.Errorf("the library links %v", found)
	}
}

// copyExample makes a module of the example, which then reaches only the public
// API. It has our requirements, so that nothing has to be downloaded.
func copyExample(t *testing.T) string {
	dir := t.TempDir()
	root, err := filepath.Abs(".")
	if err == nil {
		err = os.CopyFS(dir, os.DirFS("examples/connector"))
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"go.mod", "go.sum"} {
		text, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		write(t, filepath.Join(dir, name), string(text))
	}
	run(t, dir, "go", "mod", "edit", "-module=example.com/connector", "-require="+modulePath+"@v0.0.0", "-replace="+modulePath+"="+root)
	return dir
}

func TestExampleWorksInAnotherModule(t *testing.T) {
	if testing.Short() {
		t.Skip("builds a program")
	}
	dir := copyExample(t)
	run(t, dir, "go", "test", ".")
	run(t, dir, "go", "build", "-o", "connector", ".")

	loadTwice := func(t *testing.T, target string) {
		var reports [2]idemgraph.Report
		state := t.TempDir()
		for i := range reports {
			lines := strings.Split(strings.TrimSpace(string(run(t, state, filepath.Join(dir, "connector"), target))), "\n")
			if err := json.Unmarshal([]byte(lines[len(lines)-1]), &reports[i]); err != nil {
				t.Fatal(err)
			}
		}
		if first := reports[0].Labels["Message"]; first == nil || first.Created != 5 || reports[1].Changes() != 0 || reports[1].Sent != 0 {
			t.Errorf("the two runs reported %+v", reports)
		}
	}
	t.Run("SQLite", func(t *testing.T) { loadTwice(t, "helpdesk.db") })
	t.Run("NebulaGraph", func(t *testing.T) {
		space := nebulatest.Shared(t).AbsentSpace(t)
		loadTwice(t, space.URL)
		message := idemgraph.ID("Message", idemgraph.ContentKey("HD-1042", "otto", "2026-03-03T14:00:00.000000Z"))
		rows := space.Query(`GO FROM "` + message + `" OVER VISIBLE_TO WHERE $$.Team.name IS NOT EMPTY YIELD $^.Message.body, $$.Team.name`)
		if len(rows) != 1 || strings.Join(rows[0], "|") != "Which account should the refund go to?|billing" {
			t.Errorf("the message and its team are %q", rows)
		}
	})
}
