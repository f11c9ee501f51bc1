// Package sourcetest is the conformance suite that defines a source driver, and
// holds the helpers with which tests read a source.
package sourcetest

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source"
)

// Row is a record of the suite, with the fields id and name.
type Row struct {
	ID   int
	Name string
}

// Harness is one fresh place, such as a file or a table, for one test.
type Harness struct {
	// Source reads the place, which does not exist until Put is called.
	Source source.Source
	// Put makes the place hold exactly these rows, which may be none. They are
	// read back in this order.
	Put func(rows []Row)
	// Cut makes a Read of what was put last break off part-way, or is nil if the
	// driver has no way to.
	Cut func()
	// NoDigest is true for a driver whose digests are always empty.
	NoDigest bool
}

// Run tests a driver. open is called once for each test.
func Run(t *testing.T, open func(t *testing.T) Harness) {
	for _, test := range []struct {
		name string
		run  func(*testing.T, Harness)
	}{
		{"GivesEveryRecordInOrder", givesEveryRecord},
		{"DigestFollowsContent", digestFollowsContent},
		{"CutReadIsNoCleanEnd", cutReadFails},
		{"MissingInputIsRefused", missingInputIsRefused},
		{"EmptyInputGivesNoRecords", emptyInputGivesNoRecords},
		{"StopsWhenAsked", stopsWhenAsked},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(t, open(t)) })
	}
}

// manyRows fill several chunks, with the texts that formats have to escape.
func manyRows() []Row {
	names := []string{"Elm", `6" pot`, "a,b;c|d", "two\r\nlines", `back\`, "Zoë 🌳", "tab\there", `{"k":[1]}`, " padded "}
	rows := make([]Row, 6000)
	for i := range rows {
		rows[i] = Row{ID: i + 1, Name: names[i%len(names)] + strings.Repeat(strconv.Itoa(i*7919), i%40)}
	}
	return rows
}

func givesEveryRecord(t *testing.T, h Harness) {
	want := manyRows()
	h.Put(want)
	for range 2 {
		got, _ := readRows(t, h.Source)
		if len(got) != len(want) {
			t.Fatalf("read %d records, want %d", len(got), len(want))
		}
		for i := range want {
			if got[i] != want[i] {
				t.Fatalf("record %d is %#v, want %#v", i, got[i], want[i])
			}
		}
	}
}

func digestFollowsContent(t *testing.T, h Harness) {
	var digests []string
	for _, rows := range [][]Row{{{1, "Elm"}, {2, "Oak"}}, {{1, "Elm"}, {2, "Ash"}}, {{1, "Elm"}}} {
		h.Put(rows)
		digest, err := h.Source.Digest(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		got, summary := readRows(t, h.Source)
		switch {
		case !slices.Equal(got, rows):
			t.Fatalf("read %v, want %v", got, rows)
		case summary.Digest != digest:
			t.Fatalf("Read gives the digest %q, and Digest %q", summary.Digest, digest)
		case h.NoDigest != (digest == ""):
			t.Fatalf("the digest is %q, though NoDigest is %t", digest, h.NoDigest)
		case digest != "" && slices.Contains(digests, digest):
			t.Fatalf("the digest stayed %q when the records became %v", digest, rows)
		}
		digests = append(digests, digest)
	}
}

func cutReadFails(t *testing.T, h Harness) {
	if h.Cut == nil {
		t.Skip("the driver has no way to cut a read")
	}
	h.Put(manyRows())
	h.Cut()
	if records, _, err := Read(t.Context(), h.Source); err == nil {
		t.Fatalf("a cut read ended cleanly after %d records", len(records))
	}
}

func missingInputIsRefused(t *testing.T, h Harness) {
	if _, _, err := Read(t.Context(), h.Source); !errors.Is(err, model.ErrRefused) {
		t.Errorf("Read gives %v, want a refusal", err)
	}
	if digest, err := h.Source.Digest(t.Context()); digest != "" || !h.NoDigest && !errors.Is(err, model.ErrRefused) {
		t.Errorf("Digest gives %q, %v, want a refusal", digest, err)
	}
}

func emptyInputGivesNoRecords(t *testing.T, h Harness) {
	h.Put(nil)
	if got, _ := readRows(t, h.Source); len(got) > 0 {
		t.Fatalf("read %v, want nothing", got)
	}
}

func stopsWhenAsked(t *testing.T, h Harness) {
	h.Put(manyRows())
	stop, calls := errors.New("stop"), 0
	_, err := h.Source.Read(t.Context(), "", func(*source.Chunk) error {
		calls++
		return stop
	})
	if !errors.Is(err, stop) || errors.Is(err, model.ErrRefused) || calls != 1 {
		t.Errorf("after emit failed, Read gives %v and has called it %d times", err, calls)
	}

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, _, err := Read(ctx, h.Source); !errors.Is(err, context.Canceled) {
		t.Errorf("once cancelled, Read gives %v", err)
	}
}

func readRows(t *testing.T, src source.Source) ([]Row, source.Summary) {
	t.Helper()
	records, summary, err := Read(t.Context(), src)
	if err != nil {
		t.Fatal(err)
	}
	rows := make([]Row, len(records))
	for i, record := range records {
		if record.Err != nil {
			t.Fatalf("line %d: %v", record.Line, record.Err)
		}
		if rows[i].ID, err = strconv.Atoi(string(record.Field("id").Text)); err != nil {
			t.Fatalf("line %d: %v", record.Line, err)
		}
		rows[i].Name = string(record.Field("name").Text)
	}
	return rows, summary
}
