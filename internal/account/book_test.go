package account

import (
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"testing"

	"github.com/idemgraph/idemgraph/internal/extsort"
	"github.com/idemgraph/idemgraph/internal/report"
	"github.com/idemgraph/idemgraph/internal/source"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newBook(t *testing.T) *Book {
	pool := extsort.NewPool(t.TempDir(), 1<<20)
	b := NewBook(pool, 1)
	t.Cleanup(func() {
		b.Close()
		must(t, pool.Close())
	})
	return b
}

func rejects(t *testing.T, b *Book) (all []report.Reject, total Total) {
	totals, err := b.Totals(func(r report.Reject) error {
		all = append(all, r)
		return nil
	})
	must(t, err)
	return all, totals[0]
}

func TestEachRecordIsCountedOnce(t *testing.T) {
	b := newBook(t)
	chunk, err := b.AddChunk(0, &source.Chunk{File: "in.csv", Text: []byte("a\nb\nc\nd\ne\n")})
	must(t, err)
	line := func(n uint32) Position { return Position{Chunk: chunk, Start: 2 * (n - 1), Size: 1, Line: int64(n)} }
	b.Count(0, report.Records{Read: 5})
	b.Reject(line(4), Partial|Dangling, "no end")
	b.Outranked(line(1), 2)
	b.Outranked(line(3), 2)
	b.Outranked(line(3), 2)
	b.Reject(line(2), Partial, "bad link")
	_, err = b.Totals(nil)
	must(t, err)
	b.Reject(line(2), 0, "bad value")
	b.Reject(line(2), 0, "bad value")

	first := report.Reject{Source: "in.csv", Line: 2, Reason: "bad link; bad value"}
	want := Total{Records: report.Records{Read: 5, Loaded: 2, Duplicates: 1, Rejected: 2}, Lost: 1, Waiting: 1, First: first}
	totals, err := b.Totals(nil)
	if must(t, err); !reflect.DeepEqual(totals, []Total{want}) {
		t.Errorf("got %+v, want %+v", totals, want)
	}
	first.Text = "b"
	wantRejects := []report.Reject{first, {Source: "in.csv", Line: 4, Reason: "no end", Dangling: true, Text: "d"}}
	if got, total := rejects(t, b); !reflect.DeepEqual(got, wantRejects) || !reflect.DeepEqual(total, want) {
		t.Errorf("got %+v and %+v", got, total)
	}
}

func TestTheTextOfALargeFileIsNeverAnother(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows does not let an open file be removed")
	}
	content := func(text string) []byte { return slices.Concat(make([]byte, copiedBytes), []byte(text)) }
	overwritten := report.Reject{Source: "in.csv", Line: 9, Reason: "bad" + textGone}
	for name, c := range map[string]struct {
		change func(path string) error
		want   report.Reject
	}{
		"removed":     {os.Remove, report.Reject{Source: "in.csv", Line: 9, Reason: "bad", Text: "old"}},
		"overwritten": {func(path string) error { return os.WriteFile(path, content("new"), 0o600) }, overwritten},
		"emptied":     {func(path string) error { return os.Truncate(path, 0) }, overwritten},
	} {
		t.Run(name, func(t *testing.T) {
			b, path := newBook(t), filepath.Join(t.TempDir(), "in.csv")
			must(t, os.WriteFile(path, content("old"), 0o600))
			chunk, err := b.AddChunk(0, &source.Chunk{File: "in.csv", Text: []byte("old"), Path: path, Offset: copiedBytes})
			must(t, err)
			b.Reject(Position{Chunk: chunk, Size: 3, Line: 9}, 0, "bad")
			must(t, c.change(path))
			if got, _ := rejects(t, b); !reflect.DeepEqual(got, []report.Reject{c.want}) {
				t.Errorf("got %+v, want %+v", got, c.want)
			}
		})
	}
}
