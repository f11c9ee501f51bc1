package cli

import (
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/idemgraph/idemgraph/internal/report"
)

func TestPlanForPeople(t *testing.T) {
	var out, logs strings.Builder
	a := &app{stdout: &out, log: slog.New(plainHandler{out: &logs}), report: &report.Report{
		Records:     report.Records{Read: 10_002, Loaded: 10_000, Duplicates: 1, Rejected: 1},
		Elements:    report.Elements{Created: 122, Updated: 4, Unchanged: 9876},
		HeldDeletes: 7,
		RejectsFile: "rejects.jsonl",
		Labels: map[string]*report.Label{
			"KNOWS":  {Edge: true, Elements: report.Elements{Created: 2}, Rejected: 1},
			"Person": {Elements: report.Elements{Created: 120, Updated: 4, Unchanged: 9876}},
		},
		Examples: []report.Example{
			{Kind: "create", Label: "Person", Key: "\x1b[2Jé\u009b\u202e\xff"},
			{Kind: "reject", Place: "knows.csv:3", Detail: "one\r\ntwo"},
		},
		Warnings: []string{"bell\a\nerror: forged"},
	}}
	if err := a.show(planned, nil); err != nil {
		t.Fatal(err)
	}
	want := `Person   120 new   4 changed   9,876 unchanged   0 rejected
KNOWS      2 new   0 changed       0 unchanged   1 rejected

create    Person \x1b[2Jé\u009b\u202e\xff
reject    knows.csv:3: one\r\ntwo

Read 10,002 records: 10,000 loaded, 1 duplicate, 1 rejected.
The rejects are in rejects.jsonl
Held back: 7 deletes, by a guard or by rejects whose keys cannot be read.
Plan: 126 to write, 9,876 unchanged, 0 to delete.
`
	if out.String() != want {
		t.Errorf("got:\n%swant:\n%s", &out, want)
	}
	if want := "warning: bell\\a\n  error: forged\n"; logs.String() != want {
		t.Errorf("logged %q, want %q", &logs, want)
	}

	out.Reset()
	failure := errors.New("disk full")
	if err := a.show(applied, failure); !errors.Is(err, failure) || strings.Contains(out.String(), "new") {
		t.Errorf("a failed run returned %v, and printed:\n%s", err, &out)
	}
}

func TestPace(t *testing.T) {
	for want, progress := range map[string]report.Progress{
		"writing [=====               ] 25% 1,000 rows, 500/s, 6s left": {Stage: report.Writing, Done: 1000, Total: 4000},
		"writing [                    ] 0% 0 rows, 0/s":                 {Stage: report.Writing, Total: 4000},
		"reading [====================] 100% 9 records, 1.0 KiB/s":      {Stage: report.Reading, Done: 2048, Total: 1000, Records: 9},
		"listing the graph, 1,000 rows, 500/s":                          {Stage: report.Listing, Done: 1000},
		"preparing the schema":                                          {Stage: report.Preparing},
		"reading 9 records, 1.0 KiB/s":                                  {Stage: report.Reading, Done: 2048, Records: 9},
	} {
		p := pace{Progress: progress, elapsed: 2 * time.Second}
		if got := p.spell(p.bar()); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTableAlignsWideNames(t *testing.T) {
	lines := labelTable(&report.Report{Labels: map[string]*report.Label{"客户": {}, "Order": {}}}, wording{created: "new"})
	if got, want := strings.Join(lines, "\n"), "Order   0 new\n客户    0 new"; got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}
