package idemgraph_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/idemgraph/idemgraph"
	"github.com/idemgraph/idemgraph/internal/cli"
)

type doc struct {
	ID      string   `graph:"id,key,nostore"`
	Rev     int      `graph:"rev,version"`
	Gone    bool     `graph:"is gone,delete"`
	Readers []string `graph:"readers,users"`
}

// inScratch makes the default target and state folder temporary.
func inScratch(t *testing.T) { t.Chdir(t.TempDir()) }

func docs(records iter.Seq2[doc, error], opts *idemgraph.SourceOptions) idemgraph.Job {
	return idemgraph.Job{Name: "docs", VID: idemgraph.VIDKey, Sources: []idemgraph.Source{idemgraph.Vertices("Doc", records, opts)}}
}

func of[T any](records ...T) iter.Seq2[T, error] { return idemgraph.Slice(records) }

func thenFailing[T any](records iter.Seq2[T, error], failure error) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		records(yield)
		yield(*new(T), failure)
	}
}

func apply(t *testing.T, job idemgraph.Job) *idemgraph.Report {
	t.Helper()
	report, err := job.Apply(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

// command runs the idemgraph command and returns its standard output.
func command(t *testing.T, args ...string) string {
	t.Helper()
	var stdout, stderr strings.Builder
	if code := cli.Run(context.Background(), args, &stdout, &stderr); code != 0 {
		t.Fatalf("%v: exit %d: %s", args, code, &stderr)
	}
	return stdout.String()
}

// checkDocs compares the graph with documents, as "a=1", and grants, as "a>ann".
func checkDocs(t *testing.T, want ...string) {
	t.Helper()
	write(t, "docs.yaml", "{name: docs, vid: key, sources: [{path: a.csv, vertices: [{tag: Doc, key: id, props: {rev: int}, access: {users: readers}}]}]}")
	short := strings.NewReplacer(`{"tag":"Doc","vid":"`, "", `","props":{"rev":`, "=", `{"edge":"VISIBLE_TO","src":"`, "", `","dst":"`, ">", `","rank":0,"props":{`, "", "}}\n", "")
	var got []string
	for line := range strings.Lines(command(t, "dump", "docs.yaml")) {
		if !strings.Contains(line, `"Account"`) {
			got = append(got, short.Replace(line))
		}
	}
	if !slices.Equal(got, want) {
		t.Fatalf("the graph holds %q, not %q", got, want)
	}
}

func TestZeroOptionsKeepGraphAndStateInTheWorkingFolder(t *testing.T) {
	inScratch(t)
	job := docs(of(doc{ID: "a", Rev: 1}), nil)
	if report, err := job.Plan(t.Context(), nil); err != nil || report.Created != 1 {
		t.Fatalf("plan: %+v, %v", report, err)
	}
	if made, _ := filepath.Glob("*"); len(made) > 0 {
		t.Fatalf("plan made %v", made)
	}
	apply(t, job)
	checkDocs(t, "a=1")
	if _, err := os.Stat(".idemgraph/docs"); err != nil {
		t.Error(err)
	}
}

func TestWaysToWrite(t *testing.T) {
	for name, c := range map[string]struct {
		opts    *idemgraph.SourceOptions
		records []doc
		want    []string
	}{
		"add or update": {nil, []doc{{ID: "a", Rev: 3}, {ID: "b", Rev: 1, Readers: []string{"eve"}}, {ID: "d", Rev: 1}}, []string{"a=3", "b=2", "c=2", "d=1"}},
		"add if absent": {&idemgraph.SourceOptions{IfAbsent: true}, []doc{{ID: "a", Rev: 3}, {ID: "d", Rev: 1}}, []string{"a=2", "b=2", "c=2", "d=1"}},
		"delete":        {nil, []doc{{ID: "a", Rev: 3, Gone: true}}, []string{"b=2", "c=2"}},
		"mirror":        {&idemgraph.SourceOptions{Mirror: true}, []doc{{ID: "b", Rev: 2}, {ID: "c", Rev: 2}}, []string{"b=2", "c=2"}},
	} {
		t.Run(name, func(t *testing.T) {
			inScratch(t)
			apply(t, docs(of(doc{ID: "a", Rev: 2, Readers: []string{"ann"}}, doc{ID: "b", Rev: 2}, doc{ID: "c", Rev: 2}), c.opts))
			apply(t, docs(of(c.records...), c.opts))
			checkDocs(t, c.want...)
		})
	}
}

func TestFailedIteratorOnlyRevokes(t *testing.T) {
	inScratch(t)
	mirror := &idemgraph.SourceOptions{Mirror: true}
	apply(t, docs(of(doc{ID: "a", Rev: 1, Readers: []string{"ann", "bob"}}, doc{ID: "b", Rev: 1}, doc{ID: "c", Rev: 1}), mirror))

	outage := errors.New("the API is down")
	half := of(doc{ID: "a", Rev: 2, Readers: []string{"ann", "eve"}}, doc{ID: "b", Rev: 2, Gone: true})
	_, err := docs(thenFailing(half, outage), mirror).Apply(t.Context(), &idemgraph.Options{AllowDeletes: true})
	if failure, ok := errors.AsType[*idemgraph.SourceError](err); !ok || failure.Source != "Doc" || !errors.Is(err, outage) || errors.Is(err, idemgraph.ErrRefused) {
		t.Fatalf("got %v", err)
	}
	checkDocs(t, "a=1", "b=1", "c=1", "a>ann")
}

func TestCursorMovesOnlyOnceTheGraphHasTheRecords(t *testing.T) {
	inScratch(t)
	var cursor string
	var starts []string
	reaching := func(end string, failure error) idemgraph.Job {
		return docs(func(yield func(doc, error) bool) {
			starts, cursor = append(starts, cursor), end
			yield(doc{ID: end, Rev: 1}, failure)
		}, &idemgraph.SourceOptions{Cursor: &cursor})
	}
	apply(t, reaching("a", nil))
	if _, err := reaching("failed", errors.New("down")).Apply(t.Context(), nil); err == nil {
		t.Error("the iterator's error was lost")
	}
	if _, err := reaching("planned", nil).Plan(t.Context(), nil); err != nil {
		t.Error(err)
	}
	if _, err := reaching(strings.Repeat("too long", 20), nil).Apply(t.Context(), nil); !errors.Is(err, idemgraph.ErrRefused) {
		t.Errorf("a run of only rejects gave %v", err)
	}
	apply(t, reaching("b", nil))
	apply(t, reaching("c", nil))
	checkDocs(t, "a=1", "b=1", "c=1")
	if err := os.Remove("docs.db"); err != nil {
		t.Fatal(err)
	}
	apply(t, reaching("d", nil))
	if want := []string{"", "a", "a", "a", "a", "b", ""}; !slices.Equal(starts, want) {
		t.Errorf("the runs started at %q, not %q", starts, want)
	}
}

func TestRecordsMayBeReused(t *testing.T) {
	inScratch(t)
	var want, grants []string
	reused := func(yield func(*doc, error) bool) {
		record := &doc{Readers: make([]string, 1)}
		for n := range 9000 { // several chunks
			record.ID, record.Rev, record.Readers[0] = fmt.Sprintf("%04d", n), n, fmt.Sprint("é", n%7)
			want, grants = append(want, fmt.Sprint(record.ID, "=", n)), append(grants, record.ID+">"+record.Readers[0])
			yield(record, nil)
		}
	}
	apply(t, idemgraph.Job{Name: "docs", VID: idemgraph.VIDKey, Sources: []idemgraph.Source{idemgraph.Vertices("Doc", reused, nil)}})
	checkDocs(t, append(want, grants...)...)
}

func TestRejectsCostOnlyThemselves(t *testing.T) {
	inScratch(t)
	records := of(&doc{ID: "a", Rev: 1}, nil, &doc{ID: "\xff"}, &doc{Rev: 4, Readers: []string{`"q"`}})
	job := idemgraph.Job{Name: "docs", VID: idemgraph.VIDKey, Sources: []idemgraph.Source{idemgraph.Vertices("Doc", records, nil)}}
	var got []idemgraph.Reject
	_, err := job.Apply(t.Context(), &idemgraph.Options{OnReject: func(r idemgraph.Reject) { got = append(got, r) }})
	if rejects, ok := errors.AsType[*idemgraph.RejectError](err); !ok || *rejects != (idemgraph.RejectError{Rejected: 3, First: "Doc:2: the record is a nil pointer"}) {
		t.Errorf("got %v", err)
	}
	want := []idemgraph.Reject{
		{Source: "Doc", Line: 2, Reason: "the record is a nil pointer", Text: "null"},
		{Source: "Doc", Line: 3, Reason: `field "id": the text is not valid UTF-8`, Text: `{"id":null,"rev":0,"is gone":false,"readers":[]}`},
		{Source: "Doc", Line: 4, Reason: `field "id" (key) is empty, and a key needs a value`, Text: `{"id":"","rev":4,"is gone":false,"readers":["\"q\""]}`},
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("rejects:\n%v\nwant\n%v", got, want)
	}
	checkDocs(t, "a=1")
	job.Sources[0].AcceptRejects = 3
	apply(t, job)
}

func TestGuardNamesTheOptionThatLiftsIt(t *testing.T) {
	inScratch(t)
	mirror := &idemgraph.SourceOptions{Mirror: true}
	apply(t, docs(of(doc{ID: "a"}, doc{ID: "b"}, doc{ID: "c"}), mirror))
	job := docs(of(doc{ID: "a"}), mirror)
	_, err := job.Apply(t.Context(), nil)
	if _, ok := errors.AsType[*idemgraph.GuardError](err); !ok || !errors.Is(err, idemgraph.ErrRefused) || !strings.Contains(err.Error(), "set Options.AllowDeletes") {
		t.Fatalf("got %v", err)
	}
	checkDocs(t, "a=0", "b=0", "c=0")
	if _, err := job.Apply(t.Context(), &idemgraph.Options{AllowDeletes: true}); err != nil {
		t.Fatal(err)
	}
	checkDocs(t, "a=0")
}

func TestVerifyFindsAndRepairs(t *testing.T) {
	inScratch(t)
	apply(t, docs(of(doc{ID: "a", Rev: 1}), nil))
	job := docs(of(doc{ID: "a", Rev: 1}, doc{ID: "b", Rev: 1}), nil)
	if report, err := job.Verify(t.Context(), nil); !errors.Is(err, idemgraph.ErrDifferent) || report.Differences.Missing != 1 {
		t.Fatalf("got %+v, %v", report, err)
	}
	if _, err := job.Verify(t.Context(), &idemgraph.Options{Repair: true}); err != nil {
		t.Fatal(err)
	}
	checkDocs(t, "a=1", "b=1")
}

func TestCancellingStopsTheIterator(t *testing.T) {
	inScratch(t)
	ctx, cancel := context.WithCancel(t.Context())
	endless := func(yield func(doc, error) bool) {
		for yield(doc{ID: "a"}, nil) {
			cancel()
		}
	}
	if _, err := docs(endless, nil).Apply(ctx, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestJobsThatAreRefused(t *testing.T) {
	inScratch(t)
	for want, job := range map[string]idemgraph.Job{
		"has no name":           {Sources: docs(of[doc](), nil).Sources},
		"has no sources":        {Name: "docs"},
		"VID cannot be":         {Name: "docs", VID: "sha1"},
		"has no iterator":       docs(nil, nil),
		"as a Mirror":           docs(of[doc](), &idemgraph.SourceOptions{Mirror: true, Cursor: new(string)}),
		"Dangling is for Edges": docs(of[doc](), &idemgraph.SourceOptions{Dangling: idemgraph.DanglingStub}),
	} {
		if report, err := job.Apply(t.Context(), nil); report == nil || !errors.Is(err, idemgraph.ErrRefused) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", want, err)
		}
	}
}
