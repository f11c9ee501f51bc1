package idemgraph_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/idemgraph/idemgraph/internal/"

// layers lists the folders of internal, lowest first, as docs/architecture.md does.
var layers = [][]string{
	{"model"},
	{"value", "extsort", "report", "suggest", "yamlfile"},
	{"job", "source"},
	{"identity", "expression"},
	{"target"},
	// Curiosity cannot describe its schemas, so its driver compiles the job.
	{"mapping", "account", "ledger", "marker", "target/curiosity", "target/open"},
	{"reconcile", "write", "dump"},
	{"engine"},
	{"cli", "importer", "follow", "draft", "audit", "diagram", "metrics", "typed"},
	// Only tests and benchmarks use these.
	{"workload", "simulation", "faults"},
}

func layerOf(path string) int {
	path = strings.TrimPrefix(path, module)
	folder, _, _ := strings.Cut(path, "/")
	find := func(name string) int {
		return slices.IndexFunc(layers, func(layer []string) bool { return slices.Contains(layer, name) })
	}
	return max(find(folder), find(path))
}

func TestImportsPointDownwards(t *testing.T) {
	list, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./internal/...").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(list)) {
		paths := strings.Fields(line)
		if layerOf(paths[0]) < 0 {
			t.Errorf("%s has no layer", paths[0])
			continue
		}
		for _, imported := range paths[1:] {
			if strings.HasPrefix(imported, module) && layerOf(imported) > layerOf(paths[0]) {
				t.Errorf("%s imports %s, which stands above it", paths[0], imported)
			}
		}
	}
}
