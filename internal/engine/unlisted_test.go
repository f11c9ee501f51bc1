package engine_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/idemgraph/idemgraph/internal/engine"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
	"github.com/idemgraph/idemgraph/internal/target/targettest"
)

// vast is a graph whose labels are too large to list.
type vast struct{ target.Target }

func (v vast) Scan(ctx context.Context, label *model.Label, visit target.Visit) error {
	if label.Name == model.MarkerTag {
		return v.Target.Scan(ctx, label, visit)
	}
	return model.Refusef("too large")
}

func TestARefusedListingHoldsNoRevocationBack(t *testing.T) {
	const job = `{name: t, vid: key, sources: [{path: in.jsonl, mirror: true, vertices: [{tag: Doc, key: id, access: {users: users}}]}]}`
	graph := targettest.NewMemory()
	// Each run has a folder, and so a state, of its own.
	apply := func(graph target.Target, records string) error {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "in.jsonl"), []byte(records), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := engine.Apply(t.Context(), newTask(t, dir, job, graph))
		return err
	}
	if err := apply(graph, `{"id":"a","users":["x","y"]}`); err != nil {
		t.Fatal(err)
	}
	if err := apply(vast{graph}, `{"id":"a","users":["y","z"]}`); !errors.Is(err, model.ErrRefused) {
		t.Fatalf("got %v, want a refusal", err)
	}
	var got []string
	for _, label := range []*model.Label{{Name: "Doc"}, {Name: "Account"}, {Name: "VISIBLE_TO", Edge: true}} {
		if err := graph.Scan(t.Context(), label, func(key model.Key, _ model.Row) error {
			got = append(got, label.Name+" "+model.Space{}.FormatKey(key))
			return nil
		}); err != nil {
			t.Fatal(err)
		}
	}
	if want := []string{"Account x", "Account y", "Doc a", "VISIBLE_TO a -> y"}; !slices.Equal(slices.Sorted(slices.Values(got)), want) {
		t.Errorf("the graph has %q, want %q", got, want)
	}
}
