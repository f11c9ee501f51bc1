package idemgraphtest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/idemgraph/idemgraph"
	"github.com/idemgraph/idemgraph/internal/dump"
	"github.com/idemgraph/idemgraph/internal/engine"
	"github.com/idemgraph/idemgraph/internal/extsort"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target/sqlite"
)

// scratch is a graph in a temporary SQLite file.
type scratch struct{ file, state string }

// load applies a job from the start of its cursors, and returns the graph as the
// lines of a dump.
func (s scratch) load(ctx context.Context, job idemgraph.Job) ([]string, error) {
	job.Target = s.file
	if _, err := job.Apply(ctx, &idemgraph.Options{StateDir: s.state, Full: true, AllowDeletes: true}); err != nil {
		return nil, err
	}
	graph := sqlite.Open(s.file)
	pool := extsort.NewPool(s.state, engine.DefaultMemory/4)
	var text strings.Builder
	schema, err := graph.Describe(ctx)
	if err == nil {
		labels := slices.DeleteFunc(schema.Labels, func(l *model.Label) bool { return l.Name == model.MarkerTag })
		err = dump.Write(ctx, &text, graph, schema.Space, labels, pool)
	}
	return slices.Collect(strings.Lines(text.String())), errors.Join(err, pool.Close(), graph.Close())
}

// maxShown is how many lost elements a failure shows, and how many new ones.
const maxShown = 20

// compare explains how the graph after a run departs from the first one.
func compare(run, suspects string, want, got []string, err error) error {
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", run, err)
	case slices.Equal(want, got):
		return nil
	default:
		return fmt.Errorf("%s gave another graph; does a key or a prop depend on %s?\n%s%s", run, suspects, onlyIn("-", want, got), onlyIn("+", got, want))
	}
}

// onlyIn lists the lines that others lacks.
func onlyIn(sign string, lines, others []string) string {
	others = slices.Sorted(slices.Values(others))
	lines = slices.DeleteFunc(slices.Clone(lines), func(line string) bool {
		_, found := slices.BinarySearch(others, line)
		return found
	})
	var text strings.Builder
	for _, line := range lines[:min(len(lines), maxShown)] {
		text.WriteString(sign + " " + line)
	}
	if len(lines) > maxShown {
		fmt.Fprintf(&text, "%s and %d more\n", sign, len(lines)-maxShown)
	}
	return text.String()
}
