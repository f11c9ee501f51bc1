package nebula

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/idemgraph/idemgraph/internal/engine"
	"github.com/idemgraph/idemgraph/internal/job"
	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/source/files"
	"github.com/idemgraph/idemgraph/internal/target/nebula/nebulatest"
)

func TestAMirrorTooLargeToListStillRevokes(t *testing.T) {
	t.Parallel()
	const mirror = `{name: t, vid: key, space: {partitions: 2}, sources: [{path: in.jsonl, mirror: true, vertices: [
		{tag: Doc, key: id, children: [{each: notes, tag: Note, type: HAS}], access: {users: users, public: open}}]}]}`
	space := nebulatest.Shared(t).AbsentSpace(t)
	tgt := open(t, space.URL)
	// Each run has a folder, and so a state, of its own.
	apply := func(records ...string) error {
		dir := t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, "in.jsonl"), []byte(strings.Join(records, "\n")), 0o600))
		j, err := job.Parse([]byte(mirror), filepath.Join(dir, "job.yaml"))
		must(t, err)
		in, err := files.New(j.Sources[0].Options, files.Local{Dir: dir})
		must(t, err)
		_, err = engine.Apply(t.Context(), &engine.Task{Job: j, Sources: []source.Source{in}, Target: tgt, Options: engine.Options{StateDir: dir}})
		return err
	}
	must(t, apply(`{"id":"a","notes":[1],"users":["x","y"],"open":true}`, `{"id":"b","notes":[1],"users":["x"],"open":true}`))

	tgt.limits.vertices, tgt.limits.edges = 1, 1
	wantRefusal(t, apply(`{"id":"a","notes":[1],"users":["y","z"]}`, `{"id":"c","users":["x"]}`), "too many to list", "--via storage")

	var got []string
	for _, statement := range []string{
		`FETCH PROP ON Doc "a", "b", "c" YIELD id(vertex), toString(Doc.public)`,
		`FETCH PROP ON Note "a#0", "b#0" YIELD id(vertex), toString(Note.public)`,
		`GO FROM "x", "y", "z" OVER VISIBLE_TO REVERSELY YIELD src(edge), dst(edge)`,
	} {
		for _, row := range space.Query(statement) {
			got = append(got, strings.ReplaceAll(strings.Join(row, " "), `"`, ""))
		}
	}
	want := []string{"a false", "a y", "a#0 false", "a#0 y", "b true", "b x", "b#0 true", "b#0 x"}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("the graph has %q, want %q", got, want)
	}
}
