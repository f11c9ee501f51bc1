package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"golang.org/x/text/width"

	"github.com/idemgraph/idemgraph/internal/report"
)

// labelTable has a line for each tag, and then for each edge type:
//
//	Person   120 new   4 changed   9,876 unchanged
func labelTable(r *report.Report, w wording) []string {
	var tags, edges []string
	widest := 0
	for _, name := range slices.Sorted(maps.Keys(r.Labels)) {
		if r.Labels[name].Edge {
			edges = append(edges, name)
		} else {
			tags = append(tags, name)
		}
		widest = max(widest, cells(printable(name)))
	}
	var lines []string
	var labels []*report.Label
	for _, name := range slices.Concat(tags, edges) {
		lines, labels = append(lines, printable(name)+strings.Repeat(" ", widest-cells(printable(name)))), append(labels, r.Labels[name])
	}

	for _, column := range []struct {
		words string
		// always keeps a column that holds only zeros.
		always bool
		of     func(*report.Label) int64
	}{
		{w.created, true, func(l *report.Label) int64 { return l.Created }},
		{w.updated, true, func(l *report.Label) int64 { return l.Updated }},
		{w.unchanged, true, func(l *report.Label) int64 { return l.Unchanged }},
		{w.deleted, false, func(l *report.Label) int64 { return l.Deleted }},
		{"rejected", false, func(l *report.Label) int64 { return l.Rejected }},
		{"stored", slices.ContainsFunc(labels, func(l *report.Label) bool { return l.Stored != nil }), stored},
	} {
		var largest int64
		for _, l := range labels {
			largest = max(largest, column.of(l))
		}
		if column.words == "" || largest == 0 && !column.always {
			continue
		}
		for i, l := range labels {
			lines[i] += fmt.Sprintf("   %*s %s", len(humanize.Comma(largest)), humanize.Comma(column.of(l)), column.words)
		}
	}
	return lines
}

// cells is the room that a text takes on a terminal, where Chinese takes double.
func cells(text string) (n int) {
	for _, r := range text {
		if n++; width.LookupRune(r).Kind() == width.EastAsianWide {
			n++
		}
	}
	return n
}

func stored(l *report.Label) int64 {
	if l.Stored == nil {
		return 0
	}
	return *l.Stored
}
