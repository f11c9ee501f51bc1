package importer_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/idemgraph/idemgraph/internal/source/servertest"
	"github.com/idemgraph/idemgraph/internal/target/nebula/nebulatest"
)

func TestEveryFailureExitsOne(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	down := strings.Replace(withTag("id: {}"), "9669'", servertest.Port(t)+"', retry: 1, retryInitialInterval: 10ms", 1)
	for want, args := range map[string][]string{
		"needs an argument":      {"-c"},
		"unknown flag":           {"-c", "c.yaml", "--nope"},
		"cannot read the config": {"extra", "--config=" + filepath.Join(dir, "none.yaml"), "words"},
		"failed to import":       {"-c", servertest.WriteFile(t, filepath.Join(dir, "down.yaml"), down)},
	} {
		idemgraph(t.Context(), args...).expect(t, 1, want)
	}
	idemgraph(t.Context(), "aply").expect(t, 2, "apply")
	idemgraph(t.Context(), "convert", filepath.Join(dir, "none.yaml")).expect(t, 2)
}

var progressMessage = regexp.MustCompile(`^\d+s 0s 100.00%\(12 B/12 B\) Records{Finished: 3, Failed: 1, Rate: [\d.]+/s}, ` +
	`Requests{Finished: [12], Failed: 0, Latency: \S+s/\S+s, Rate: [\d.]+/s}, Processed{Finished: 3, Failed: 1, Rate: [\d.]+/s}$`)

func TestLog(t *testing.T) {
	t.Parallel()
	s := newSite(t, sharedCluster(t))
	s.write("a.csv", "a,1\nb,x\nc,3\n")
	s.write("logs/import.log", "earlier\n")
	config := s.config(s.creating(stringIDs, intTag), tagOf("INT", "")+"\nlog: {files: [logs/import.log], fields: [{key: run, value: 7}]}")
	got := s.run("-c", config).expect(t, 1, "failed to import")
	checkLines(t, readFile(t, filepath.Join(s.dir, "logs", "import.log")), "earlier\n"+got.stdout)
	var lines []string
	for text := range strings.Lines(got.stdout) {
		var line struct {
			Level, Caller, Msg string
			TS                 time.Time
			Run, Line          int
		}
		if err := json.Unmarshal([]byte(text), &line); err != nil || !strings.HasPrefix(text, `{"level":`) || line.TS.IsZero() || line.Caller == "" || line.Run != 7 {
			t.Errorf("%s: %v", text, err)
		}
		if line.Msg != "retrying" {
			lines = append(lines, fmt.Sprint(line.Level, " ", progressMessage.ReplaceAllString(line.Msg, "PROGRESS"), " ", line.Line))
		}
	}
	checkLines(t, strings.Join(lines, "\n"), "info manager: starting 0\nerror manager: import failed 2\ninfo PROGRESS 0\nerror failed to execute 0")
	if rejects := readFile(t, filepath.Join(s.dir, ".idemgraph", "import", "rejects.jsonl")); !strings.Contains(rejects, `"text":"b,x"`) {
		t.Errorf("the rejects are %s", rejects)
	}

	// A sound run leaves nothing beside the config, and can be silent.
	servertest.Must(t, os.RemoveAll(filepath.Join(s.dir, ".idemgraph")))
	s.write("a.csv", "b,2\n")
	got = s.run("-c", s.config("{}", tagOf("INT", "")+"\nlog: {level: error}")).expect(t, 0)
	if _, err := os.Stat(filepath.Join(s.dir, ".idemgraph")); err == nil || got.stdout+got.stderr != "" {
		t.Errorf("state: %v; output: %v", err, got)
	}
	checkLines(t, s.graph(), rows("a", "1", "b", "2", "c", "3"))
}

func TestFolderThatCannotBeWritten(t *testing.T) {
	s, temporary := newSite(t, sharedCluster(t)), t.TempDir()
	t.Setenv("TMPDIR", temporary)
	s.write(".idemgraph", "A file in the folder's place stops root too.")
	s.write("a.csv", "a,1\nb,x\n")
	got := s.run("-c", s.config(s.creating(stringIDs, intTag), tagOf("INT", ""))).expect(t, 1, "1 of 2 records are rejects, and are listed in "+temporary)
	if rejects := readFile(t, regexp.MustCompile(`\S+\.jsonl`).FindString(got.stderr)); !strings.Contains(rejects, `"text":"b,x"`) {
		t.Errorf("the rejects are %s", rejects)
	}
	s.write("a.csv", "b,2\n")
	s.run("-c", s.config("{}", tagOf("INT", ""))).expect(t, 0)
	checkLines(t, s.graph(), rows("a", "1", "b", "2"))
}

func TestHooks(t *testing.T) {
	t.Parallel()
	s := newSite(t, sharedCluster(t))
	use := "{statements: [USE " + s.space.Name + "]}"
	mark := func(id string) string { return `{statements: ['INSERT VERTEX T(v) VALUES "` + id + `":(0)']}` }
	s.write("a.csv", "a,x\n")

	// A USE waits for its new space and lasts, and a reject stops no hook.
	hooks := fmt.Sprintf("{before: [{statements: ['CREATE SPACE %s(partition_num=1, vid_type=%s)']}, %s, {statements: ['%s']}, %s], after: [%[3]s, %[6]s]}",
		s.space.Name, stringIDs, use, intTag, mark("before"), mark("after"))
	s.run("-c", s.config(hooks, tagOf("INT", ""))).expect(t, 1, "1 of 1 records")
	want := rows("after", "0", "before", "0")
	checkLines(t, s.graph(), want)

	// A failed hook stops the run, and a missing file comes before any hook.
	s.write("a.csv", "a,1\n")
	s.run("-c", s.config("{before: [{statements: [NONSENSE]}], after: ["+use+", "+mark("no")+"]}", tagOf("INT", ""))).expect(t, 1, "before hook 1")
	missing := strings.Replace(tagOf("INT", ""), "a.csv", "none*.csv", 1)
	s.run("-c", s.config("{before: ["+use+", "+mark("no")+"]}", missing)).expect(t, 1, "no file found")
	checkLines(t, s.graph(), want)

	s.write("a.csv", repeated("%04d,%[1]d\n", 100, -1))
	ctx, interrupt := context.WithCancel(t.Context())
	ended := make(chan outcome, 1)
	config := s.config("{after: ["+use+", "+mark("interrupted")+"]}", tagOf("INT", ""))
	go func() { ended <- idemgraph(ctx, "-c", config, "--rate", "2", "--batch", "1") }()
	s.awaitSomeRow()
	interrupt()
	(<-ended).expect(t, 130)
	checkLines(t, fmt.Sprint(s.space.Query(`FETCH PROP ON T "interrupted" YIELD T.v`)), "[[0]]")
}

func TestTLSAndPasswords(t *testing.T) {
	t.Parallel()
	s := newSite(t, nebulatest.New(t, nebulatest.Options{TLS: true, Auth: true, MetadFlags: patientMetad}))
	s.write("a.csv", "a,1\n")
	s.write("ca.pem", readFile(t, s.cluster.CAFile))
	as := func(user, password, hooks, sources string) outcome {
		login := fmt.Sprintf("user: %s, password: %q, ssl: {enable: true, caPath: ca.pem}", user, password)
		config := strings.Replace(readFile(t, s.config(hooks, sources)), "user: root, password: nebula", login, 1)
		return s.run("-c", s.write("import.yaml", config))
	}
	const password = "p@ss/${w}:%rd"
	grant := fmt.Sprintf("%s; CREATE USER loader WITH PASSWORD %q", textTag, password)
	as("root", "nebula", s.creating(stringIDs, grant), "[]").expect(t, 0)
	as("root", "nebula", fmt.Sprintf("{before: [{statements: [GRANT ROLE USER ON %s TO loader], wait: 3s}]}", s.space.Name), "[]").expect(t, 0)
	if refused := as("loader", "hunter2", "{}", tagOf("STRING", "")).expect(t, 1, "password"); strings.Contains(refused.stdout+refused.stderr, "hunter2") {
		t.Errorf("the password was printed: %v", refused)
	}
	as("loader", password, "{}", tagOf("STRING", "")).expect(t, 0)
	checkLines(t, fmt.Sprint(s.space.Query(`FETCH PROP ON T "a" YIELD T.v`)), "[[1]]")
}

func TestWhatNebulaImporterCannotRun(t *testing.T) {
	t.Parallel()
	s := newSite(t, sharedCluster(t))
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err := packer.Write([]byte("933\n"))
	servertest.Must(t, errors.Join(err, packer.Close()))
	s.write("a.csv.gz", packed.String())
	config := readFile(t, s.config(s.creating("FIXED_STRING(20)", textTag), "[{path: a.csv.gz, tags: [{name: T, id: {function: hash}}]}]"))
	oneDown := strings.Replace(config, `address: "`, `address: "127.0.0.1:`+servertest.Port(t)+", ", 1)
	s.run("-c", s.write("import.yaml", oneDown)).expect(t, 0)
	checkLines(t, s.graph(), rows("599314006943454864", "null"))
}
