package marker_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/idemgraph/idemgraph/internal/marker"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
	"github.com/idemgraph/idemgraph/internal/target/targettest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newGraph(t *testing.T, space model.Space) *targettest.Memory {
	graph := targettest.NewMemory()
	check(t, graph.Prepare(t.Context(), space, []*model.Label{marker.Label}))
	return graph
}

func TestJobsFindEachOtherPastOnePage(t *testing.T) {
	space := model.Space{IDBytes: 16}
	graph := newGraph(t, space)
	var want []string
	for i := range 150 {
		want = append(want, fmt.Sprintf("job %03d", i))
		store := marker.NewStore(graph, space, want[i])
		jobs, err := store.Jobs(t.Context())
		check(t, err)
		check(t, store.SwapJob(t.Context(), &marker.Job{ID: store.FreeID(jobs), Token: marker.Token{Run: want[i]}}))
	}
	jobs, err := marker.NewStore(graph, space, "reader").Jobs(t.Context())
	check(t, err)
	if got := slices.Sorted(maps.Keys(jobs)); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestOnlyOneOfTwoRunsTakesTheRecord(t *testing.T) {
	space := model.Space{IntIDs: true}
	store := marker.NewStore(newGraph(t, space), space, "job")
	first := &marker.Job{ID: store.FreeID(nil), Token: marker.Token{Run: "first"}}
	second := &marker.Job{ID: first.ID, Token: marker.Token{Run: "second"}}
	check(t, store.SwapJob(t.Context(), first))
	if err := store.SwapJob(t.Context(), second); !errors.Is(err, marker.ErrOverlap) {
		t.Errorf("got %v", err)
	}
	check(t, store.Expect(t.Context(), first))
}

// unhashed takes ids of eight bytes for numbers, as NebulaGraph does.
type unhashed struct{ *targettest.Memory }

func (u unhashed) Traits(space model.Space) target.Traits {
	traits := u.Memory.Traits(space)
	hashed := traits.Partition
	traits.Partition = func(id model.ID) int {
		if len(id) == 8 {
			return int(binary.LittleEndian.Uint64(id) % uint64(traits.Partitions))
		}
		return hashed(id)
	}
	return traits
}

func TestTokensReachEveryPartitionOfShortIDs(t *testing.T) {
	space, token := model.Space{IDBytes: 8, Partitions: 64}, marker.Token{Run: "run", Checkpoint: 3}
	store := marker.NewStore(unhashed{newGraph(t, space)}, space, "job")
	check(t, store.PutToken(t.Context(), token))
	got, err := store.Tokens(t.Context())
	check(t, err)
	if !slices.Equal(got, slices.Repeat([]marker.Token{token}, space.Partitions)) {
		t.Errorf("got %v", got)
	}
}
