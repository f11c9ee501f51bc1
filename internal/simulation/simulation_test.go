package simulation

import (
	"cmp"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first history")
	histories = flag.Uint64("histories", 1500, "how many histories to run")
	faultList = flag.String("faults", "all", "all, none, or some of: "+strings.Join(allFaults, ","))
	without   = flag.String("without", "", "fields of sourceSpec to leave out of every job, such as Add,When")
	failures  = flag.Int("failures", 3, "how many failures to shrink and print; the rest are only listed")
)

func TestHistories(t *testing.T) {
	seeds := make([]uint64, *histories)
	for i := range seeds {
		seeds[i] = *firstSeed + uint64(i)
	}
	playAll(t, seeds, chosenFaults(t))
}

// TestPastFailures replays histories that are too rare for a quick batch to meet.
// A change to the generator gives these seeds other histories.
func TestPastFailures(t *testing.T) {
	worst := []string{overlap, lostTail, unanswered}
	for _, c := range []struct {
		name   string
		faults []string
		seeds  []uint64
	}{
		{"half an edge outlives its end", allFaults, []uint64{145779, 151276}},
		{"half an edge outlives an end that was lost", worst, []uint64{3757, 5672}},
		{"a merge brings back part of a row", allFaults, []uint64{160993}},
		{"a revocation brings back a bare row", worst, []uint64{2239, 7416, 18952}},
		{"an overlap leaves a bare row or a dangling edge", allFaults, []uint64{183915, 189066, 195063}},
		{"an overlap leaves a dangling edge for another input", worst, []uint64{1266, 6636}},
		{"a child outlives half its owning edge", worst, []uint64{16, 4403, 7894, 17661}},
		{"a failed run forgets a stray child", append(worst, killed, tagRecreated), []uint64{402127}},
		{"a late token vouches for lost writes", worst, []uint64{9287}},
		{"another source's unchanged props hide a revocation", allFaults, []uint64{205626}},
		{"an unchanged link outlives a re-created tag", allFaults, []uint64{208140}},
		{"a row that was only seen is sent again", allFaults, []uint64{615451}},
		{"a tombstone lands after a record that it buries", allFaults, []uint64{855752}},
		{"a delete that is sent again takes a newer edge", allFaults, []uint64{951480}},
		{"the ledger misses a late revocation of a tag with stubs", allFaults, []uint64{1015660}},
		{"a guard holds back the delete of half a grant", allFaults, []uint64{1123043}},
		{"a tombstone outlives the claim that mentions it", allFaults, []uint64{1309172}},
		{"a late write keeps out a record, and is then deleted", allFaults, []uint64{1353724}},
		{"a stub is taken for the owner of a link", allFaults, []uint64{1360960}},
		{"overlapping runs each set a prop of one row", allFaults, []uint64{1351469}},
		{"one source's piece of an unchanged row is sent", allFaults, []uint64{1374836}},
		{"a run gets no further than its tombstones", allFaults, []uint64{173974, 504009, 750097}},
	} {
		t.Run(c.name, func(t *testing.T) { playAll(t, c.seeds, c.faults) })
	}
}

func playAll(t *testing.T, seeds []uint64, faults []string) {
	dir := filepath.Join(scratch(t), "state")
	failed := map[string][]uint64{}
	shown := 0
	for _, seed := range seeds {
		h := generate(seed, faults)
		leaveOut(t, &h.Job)
		err := play(t.Context(), h, dir, nil)
		if err == nil {
			continue
		}
		broken, ok := errors.AsType[*violation](err)
		if !ok {
			t.Fatalf("seed %d: %v\n%s", seed, err, h.Job.yaml())
		}
		failed[broken.kind] = append(failed[broken.kind], seed)
		if shown++; shown <= *failures {
			t.Errorf("seed %d, shrunk:\n%s", seed, explain(t, h, dir, broken))
		}
	}
	for kind, bad := range failed {
		t.Errorf("%s in %d of %d histories, first %v", kind, len(bad), len(seeds), bad[:min(len(bad), 40)])
	}
}

func chosenFaults(t *testing.T) []string {
	switch *faultList {
	case "all":
		return allFaults
	case "none":
		return nil
	}
	kinds := strings.Split(*faultList, ",")
	for _, kind := range kinds {
		if !slices.Contains(allFaults, kind) {
			t.Fatalf("there is no fault %q, only %q", kind, allFaults)
		}
	}
	return kinds
}

func leaveOut(t *testing.T, j *jobSpec) {
	for name := range strings.FieldsFuncSeq(*without, func(r rune) bool { return r == ',' }) {
		for i := range j.Sources {
			feature := reflect.ValueOf(&j.Sources[i]).Elem().FieldByName(name)
			if !feature.IsValid() {
				t.Fatalf("sourceSpec has no field %q", name)
			}
			feature.SetZero()
		}
	}
	j.normalize()
}

// scratch returns a folder for state and spills, in memory if the machine can.
func scratch(t *testing.T) string {
	dir, err := os.MkdirTemp("/dev/shm", "idemgraph-simulation")
	if err != nil {
		return t.TempDir()
	}
	t.Cleanup(func() {
		if err := os.RemoveAll(dir); err != nil {
			t.Error(err)
		}
	})
	t.Setenv("TMPDIR", dir)
	return dir
}

// explain shrinks a failing history and tells its story.
func explain(t *testing.T, h *history, dir string, first *violation) string {
	var story string
	shrink(h, func(h *history) bool {
		var told strings.Builder
		broken, ok := errors.AsType[*violation](play(t.Context(), h, dir, &told))
		if ok = ok && broken.kind == first.kind; ok {
			story = told.String() + broken.Error()
		}
		return ok
	})
	return cmp.Or(story, "it did not fail again: "+first.Error())
}
