package audit_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/idemgraph/idemgraph/internal/audit"
	"github.com/idemgraph/idemgraph/internal/engine"
	"github.com/idemgraph/idemgraph/internal/job"
	"github.com/idemgraph/idemgraph/internal/report"
	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/source/files"
)

// changing is a CSV source that gives each of its texts in turn, and then the last.
type changing []string

func (*changing) Digest(context.Context) (string, error) { return "", nil }

func (c *changing) Read(ctx context.Context, cursor string, emit func(*source.Chunk) error) (source.Summary, error) {
	src, err := files.New(source.Options{Path: "-"}, files.Local{Stdin: strings.NewReader((*c)[0])})
	if err != nil {
		return source.Summary{}, err
	}
	if len(*c) > 1 {
		*c = (*c)[1:]
	}
	return src.Read(ctx, cursor, emit)
}

// check runs a job of one source, and fails if that leaves any file behind.
func check(t *testing.T, mappings string, texts ...string) *report.Report {
	t.Helper()
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	j, err := job.Parse([]byte("{name: j, vid: key, sources: [{path: in.csv, "+mappings+"}]}"), "j.yaml")
	if err != nil {
		t.Fatal(err)
	}
	src := changing(texts)
	options := engine.Options{StateDir: filepath.Join(dir, "state"), MemoryBytes: 1 << 20}
	r, err := audit.Check(t.Context(), &engine.Task{Job: j, Sources: []source.Source{&src}, Options: options})
	if err != nil {
		t.Fatal(err)
	}
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("left behind %v, %v", left, err)
	}
	return r
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestStableJobIsClean(t *testing.T) {
	r := check(t, "vertices: [{tag: P, key: id, props: {n: int}}]", "id,n\na,1\nb,2\n", "id,n\nb,2\na,1\n")
	equal(t, *r.Differences, report.Differences{})
	equal(t, r.Elements, report.Elements{Created: 2})
	equal(t, r.Warnings, nil)
}

func TestSecondLoadThatChangesTheGraph(t *testing.T) {
	r := check(t, "mirror: true, vertices: [{tag: P, key: id, props: {n: int}}]", "id,n\na,1\nb,2\nc,3\n", "id,n\na,1\nb,9\nd,3\n")
	equal(t, *r.Differences, report.Differences{Missing: 1, Different: 1, Extra: 1})
	got := map[string]string{}
	for _, e := range r.Examples {
		got[e.Kind+" "+e.Key] = e.Detail
	}
	equal(t, got, map[string]string{
		"different b": "the second load changed n from 2 to 9",
		"missing c":   "the second load deleted it",
		"extra d":     "the second load added it",
	})
}

func TestSuspectKeysAreWarnings(t *testing.T) {
	r := check(t, `vertices: [{tag: P, key: [id, at], links: [{type: L, to: {tag: P, key: [id, at]}, rank: seq}]}]`,
		"id,at,seq\na,2024-01-01T10:00:00Z,1\nb,2024-01-01T10:00:05Z,2\n")
	equal(t, *r.Differences, report.Differences{})
	var starts []string
	for _, warning := range r.Warnings {
		start, _, _ := strings.Cut(warning, ", which")
		starts = append(starts, start)
	}
	equal(t, starts, []string{
		`j.yaml:1: the key "at" of P looks like a clock's timestamp`,
		`j.yaml:1: the rank "seq" of L looks like a row number or a counter`,
	})
}

func TestDegreesOfEdgesBetweenOthersVertices(t *testing.T) {
	text := "a,b\nx,y\nx,z\n"
	var spokes strings.Builder
	for i := range 10_000 {
		fmt.Fprintf(&spokes, "p%d,unknown\n", i)
	}
	r := check(t, "edges: [{type: E, from: {tag: P, key: a}, to: {tag: P, key: b}}]", text+spokes.String())
	equal(t, r.Degrees, []report.Degree{
		{VID: "unknown", Key: "unknown", Edge: "E", Direction: "in", Edges: 10_000},
		{VID: "x", Key: "x", Edge: "E", Direction: "out", Edges: 2},
	})
	if len(r.Warnings) != 2 || !strings.Contains(r.Warnings[0], "not checked for dangling") || !strings.Contains(r.Warnings[1], "large degree") {
		t.Errorf("warnings: %q", r.Warnings)
	}
}
