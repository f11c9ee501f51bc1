package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/idemgraph/idemgraph/internal/report"
)

// A wording tells a report as the outcome of one subcommand.
type wording struct {
	// The table's names for the created, updated, unchanged and deleted elements.
	// A column with no name is left out.
	created, updated, unchanged, deleted string
	// changes is true if examples of changes are shown, and not only of rejects.
	changes bool
	verdict func(*report.Report) string
}

var (
	applied  = wording{"new", "changed", "unchanged", "deleted", false, appliedVerdict}
	planned  = wording{"new", "changed", "unchanged", "to delete", true, plannedVerdict}
	verified = wording{"missing", "different", "equal", "extra", true, verifiedVerdict}
	counted  = wording{"", "", "expected", "", true, verifiedVerdict}
)

// show prints the report for people, unless --json is set, and passes on err. Of
// a run that failed it shows only the rejects.
func (a *app) show(w wording, err error) error {
	r := a.report
	if r == nil {
		return err
	}
	warnAll(a.log, r.Warnings)
	if a.json {
		return err
	}
	var paragraphs [][]string
	if err == nil {
		totals := slices.Concat([]string{recordsLine(r.Records)}, rejectsNote(r), notes(r), []string{w.verdict(r)})
		paragraphs = [][]string{labelTable(r, w), degrees(r), examples(r, w.changes), totals}
	} else {
		paragraphs = [][]string{examples(r, false), rejectsNote(r)}
	}
	return cmp.Or(err, printParagraphs(a.stdout, paragraphs))
}

func printParagraphs(out io.Writer, paragraphs [][]string) error {
	var text strings.Builder
	for _, lines := range paragraphs {
		if len(lines) > 0 && text.Len() > 0 {
			text.WriteByte('\n')
		}
		for _, line := range lines {
			text.WriteString(printable(line) + "\n")
		}
	}
	_, err := io.WriteString(out, text.String())
	return err
}

func examples(r *report.Report, changes bool) []string {
	var lines []string
	for _, e := range r.Examples {
		if !changes && e.Kind != "reject" {
			continue
		}
		subject := strings.TrimSpace(e.Label + " " + e.Key)
		parts := slices.DeleteFunc([]string{e.Place, subject, e.Detail}, func(part string) bool { return part == "" })
		lines = append(lines, fmt.Sprintf("%-9s %s", e.Kind, strings.Join(parts, ": ")))
	}
	return lines
}

// A figure is a number and the words that follow it.
type figure struct {
	n     int64
	words string
}

func (f figure) String() string { return humanize.Comma(f.n) + " " + f.words }

// count picks the noun's singular or plural.
func count(n int64, noun string) figure { return figure{n, english.PluralWord(int(n), noun, "")} }

// nonZero lists the figures that are not zero.
func nonZero(figures ...figure) string {
	var parts []string
	for _, f := range figures {
		if f.n != 0 {
			parts = append(parts, f.String())
		}
	}
	return strings.Join(parts, ", ")
}

func recordsLine(r report.Records) string {
	if r.Read == r.Loaded {
		return fmt.Sprintf("Read %v.", count(r.Read, "record"))
	}
	return fmt.Sprintf("Read %v: %s.", count(r.Read, "record"), nonZero(figure{r.Loaded, "loaded"},
		figure{r.Filtered, "filtered"}, count(r.Duplicates, "duplicate"), figure{r.Rejected, "rejected"}))
}

func rejectsNote(r *report.Report) []string {
	if r.Rejected == 0 || r.RejectsFile == "" {
		return nil
	}
	return []string{"The rejects are in " + r.RejectsFile}
}

func notes(r *report.Report) []string {
	var lines []string
	for _, note := range []struct {
		figure
		format string
	}{
		{count(r.Revoked, "revocation"), "Access: %v."},
		{count(r.Conflicts, "key"), "Settled by latest or duplicates: %v whose records differ."},
		{count(r.Dangling, "edge"), "Dangling: %v with an end that is not in the sources or the graph."},
		{count(r.HeldDeletes, "delete"), "Held back: %v, by a guard or by rejects whose keys cannot be read."},
		{count(r.Ignored, "change"), "Ignored: %v, kept out by write: create, when or a newer stored version."},
		{count(r.SlowRows, "row"), "Slow: %v with a statement each, for merge, when or columns that the job does not list."},
	} {
		if note.n > 0 {
			lines = append(lines, fmt.Sprintf(note.format, note.figure))
		}
	}
	return lines
}

func appliedVerdict(r *report.Report) string {
	return fmt.Sprintf("Done in %.2fs: %v, %v, %v.", r.Seconds,
		figure{r.Created + r.Updated, "written"}, figure{r.Unchanged, "unchanged"}, figure{r.Deleted, "deleted"})
}

func plannedVerdict(r *report.Report) string {
	if r.Changes() == 0 && len(r.Guards) == 0 {
		return "Nothing to change."
	}
	return fmt.Sprintf("Plan: %v, %v, %v.",
		figure{r.Created + r.Updated, "to write"}, figure{r.Unchanged, "unchanged"}, figure{r.Deleted, "to delete"})
}

func verifiedVerdict(r *report.Report) string {
	d := cmp.Or(r.Differences, &report.Differences{})
	found := nonZero(figure{d.Missing, "missing"}, figure{d.Different, "different"}, figure{d.Extra, "extra"},
		count(d.HalfEdges, "half edge"), count(d.Indexes, "wrong index entry"), count(d.Counts, "wrong count"))
	switch {
	case found == "":
		return "No differences."
	case d.Repaired == 0:
		return fmt.Sprintf("Differences: %s.", found)
	default:
		return fmt.Sprintf("Differences: %s; %v, %v.", found, figure{d.Repaired, "repaired"}, figure{d.Left(), "left"})
	}
}
