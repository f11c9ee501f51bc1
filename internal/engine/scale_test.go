package engine_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/idemgraph/idemgraph/internal/engine"
	"github.com/idemgraph/idemgraph/internal/report"
	"github.com/idemgraph/idemgraph/internal/target/targettest"
)

// The simulation covers every feature on a few keys. These inputs are large
// enough to spill, to fill many windows, and to have versions thinned out.

const versionsJob = `name: versions
vid: key
sources:
  - path: rows.csv
    vertices:
      - {tag: Item, key: id, latest: version, props: {version: int, colour: string}}
      - {tag: Colour, key: colour, props: {}}
    edges:
      - {type: NEXT, from: {tag: Item, key: id}, to: {tag: Item, key: next}, duplicates: first, dangling: stub, props: {version: int}}
`

func TestTuningNeverChangesTheGraph(t *testing.T) {
	random, dir := rand.New(rand.NewPCG(7, 7)), t.TempDir()
	type item struct {
		version int
		colour  string
	}
	items, edges, colours := map[string]item{}, map[[2]string]int{}, map[string]bool{}
	var rows strings.Builder
	rows.WriteString("id,version,colour,next\n")
	for range 40_000 {
		// Half of the rows are versions of one key.
		id, next := fmt.Sprint("i", random.IntN(2)*random.IntN(5000)), fmt.Sprint("i", random.IntN(6000))
		row := item{random.IntN(1000), []string{"red", "green"}[random.IntN(2)]}
		fmt.Fprintf(&rows, "%s,%d,%s,%s\n", id, row.version, row.colour, next)
		if row.version >= items[id].version {
			items[id] = row
		}
		if _, met := edges[[2]string{id, next}]; !met {
			edges[[2]string{id, next}] = row.version
		}
		colours[row.colour] = true
	}
	load := func(text string, tune func(*engine.Options)) ([]string, report.Records) {
		t.Helper()
		if err := os.WriteFile(filepath.Join(dir, "rows.csv"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		graph := targettest.NewMemory()
		task := newTask(t, dir, versionsJob, graph)
		tune(&task.Options)
		result, err := engine.Apply(t.Context(), task)
		if err != nil {
			t.Fatal(err)
		}
		return graph.Lines(), result.Records
	}
	got, records := load(rows.String(), func(*engine.Options) {})

	var want []string
	for colour := range colours {
		want = append(want, fmt.Sprintf("Colour %q", colour))
	}
	for ends, version := range edges {
		want = append(want, fmt.Sprintf("NEXT %q %d", ends[0]+" -> "+ends[1], version))
		if _, real := items[ends[1]]; !real {
			want = append(want, fmt.Sprintf("Item %q null null", ends[1]))
		}
	}
	for id, item := range items {
		want = append(want, fmt.Sprintf("Item %q %d %q", id, item.version, item.colour))
	}
	slices.Sort(want)
	sameLines(t, got, slices.Compact(want))

	for range 4 {
		options := engine.Options{MemoryBytes: 1 << (16 + random.IntN(8)), Workers: 1 + random.IntN(8), BatchRows: 1 + random.IntN(500)}
		tuned, tunedRecords := load(rows.String(), func(o *engine.Options) {
			o.MemoryBytes, o.Workers, o.BatchRows = options.MemoryBytes, options.Workers, options.BatchRows
		})
		sameLines(t, tuned, got)
		if tunedRecords != records {
			t.Errorf("with %+v the records are %+v, and otherwise %+v", options, tunedRecords, records)
		}
	}
}

func sameLines(t *testing.T, got, want []string) {
	t.Helper()
	for i := range max(len(got), len(want)) {
		if i >= len(got) || i >= len(want) || got[i] != want[i] {
			t.Fatalf("the graphs differ from line %d:\ngot  %q\nwant %q", i, got[i:min(i+3, len(got))], want[i:min(i+3, len(want))])
		}
	}
}
