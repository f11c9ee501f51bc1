// Package diagram draws a job's tags and edge types as a Mermaid flowchart.
package diagram

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/dustin/go-humanize"

	"github.com/idemgraph/idemgraph/internal/mapping"
	"github.com/idemgraph/idemgraph/internal/report"
)

// anyTag is the node of an end that names no tag.
const anyTag = "any"

// arrow joins two nodes.
type arrow struct{ from, to string }

// Mermaid draws a program. The counts are the rows that its sources give, as a run
// reported them. A tag that the job does not write has none.
func Mermaid(program *mapping.Program, r *report.Report) string {
	var nodes, links strings.Builder
	used := map[string]bool{}
	for _, l := range program.Labels {
		arrows := arrowsOf(program, l)
		for _, a := range arrows {
			caption := captionOf(l, r)
			if len(arrows) > 1 {
				caption += " in all"
			}
			fmt.Fprintf(&links, "  %s -->|\"%s\"| %s\n", a.from, caption, a.to)
			used[a.from], used[a.to] = true, true
		}
	}
	for _, l := range program.Labels {
		if !l.Edge && (l.Written || used[nodeOf(l)]) {
			fmt.Fprintf(&nodes, "  %s[\"%s\"]\n", nodeOf(l), captionOf(l, r))
		}
	}
	if used[anyTag] {
		fmt.Fprintf(&nodes, "  %s([\"any tag\"])\n", anyTag)
	}
	return "flowchart LR\n" + nodes.String() + links.String()
}

// arrowsOf returns the pairs of tags that an edge type joins.
func arrowsOf(program *mapping.Program, l *mapping.Label) (arrows []arrow) {
	join := func(froms, tos []string) {
		for _, from := range froms {
			for _, to := range tos {
				if a := (arrow{from, to}); !slices.Contains(arrows, a) {
					arrows = append(arrows, a)
				}
			}
		}
	}
	for _, rule := range program.Rules {
		if rule.Label == l && l.Edge {
			join(nodesOf(rule.From), nodesOf(rule.To))
		}
		// Children share the grant rules of their record.
		for _, grant := range rule.Grants {
			if grant.Label == l {
				join([]string{nodeOf(rule.Label)}, nodesOf(grant.To))
			}
		}
	}
	return arrows
}

func nodesOf(end *mapping.End) (nodes []string) {
	if len(end.Tags) != 1 && !end.By {
		return []string{anyTag}
	}
	for _, l := range end.Tags {
		nodes = append(nodes, nodeOf(l))
	}
	return nodes
}

func nodeOf(l *mapping.Label) string { return fmt.Sprintf("t%d", l.Index) }

func captionOf(l *mapping.Label, r *report.Report) string {
	figures := r.Labels[l.Name]
	if figures == nil {
		return escape(l.Name)
	}
	return escape(l.Name) + "<br>" + humanize.Comma(figures.Created+figures.Updated+figures.Unchanged)
}

// escape spells as an entity whatever Mermaid, Markdown or HTML could act on.
func escape(name string) string {
	runes := []rune(name)
	plain := func(i int) bool {
		return i >= 0 && i < len(runes) && unicode.In(runes[i], unicode.Letter, unicode.Mark, unicode.Digit)
	}
	var b strings.Builder
	for i, r := range runes {
		if plain(i) || strings.ContainsRune("_- ", r) && plain(i-1) && plain(i+1) {
			b.WriteRune(r)
		} else {
			fmt.Fprintf(&b, "#%d;", r)
		}
	}
	return b.String()
}
