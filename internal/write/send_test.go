package write

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"

	"github.com/idemgraph/idemgraph/internal/account"
	"github.com/idemgraph/idemgraph/internal/extsort"
	"github.com/idemgraph/idemgraph/internal/ledger"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
)

// journal is a target that notes the ids that it is given to write.
type journal struct {
	target.Target
	refuses func(id string) bool

	mu      sync.Mutex
	written []string
	largest int
}

func (j *journal) take(into *[]string, b *target.Batch) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	var ids []string
	for _, change := range b.Changes {
		if ids = append(ids, string(change.Key.Src)); j.refuses != nil && j.refuses(string(change.Key.Src)) {
			return &target.Error{Class: target.BadRow, Err: errors.New("no")}
		}
	}
	*into, j.largest = append(*into, ids...), max(j.largest, len(ids))
	return nil
}

func (j *journal) Write(_ context.Context, b *target.Batch) error { return j.take(&j.written, b) }

// stagingJournal fails once it has been flushed so many times.
type stagingJournal struct {
	journal
	staged  []string
	flushes int
}

var errDown = errors.New("down")

func (j *stagingJournal) Stage(_ context.Context, _ *extsort.Pool, b *target.Batch) error {
	return j.take(&j.staged, b)
}

func (j *stagingJournal) Flush(_ context.Context, partitions int) error {
	if j.flushes--; j.flushes < 0 {
		return errDown
	}
	j.staged = slices.DeleteFunc(j.staged, func(id string) bool {
		due := partitionOf(model.ID(id)) < partitions
		if due {
			j.written = append(j.written, id)
		}
		return due
	})
	return nil
}

// partitionOf goes by the last two digits.
func partitionOf(id model.ID) int { return int(id[3]-'0')%5*10 + int(id[4]-'0') }

func idOf(number uint64) string { return fmt.Sprintf("v%04d", number) }

// planOf has a vertex for each number from 1 to count, in the step that stepOf gives.
func planOf(t *testing.T, traits target.Traits, count uint64, stepOf func(number uint64) Step) *Plan {
	traits.Partitions, traits.Workers, traits.BatchRows, traits.BatchBytes = 50, 3, 16, 1<<20
	traits.Partition = partitionOf
	tag := &model.Label{Name: "T"}
	plan := NewPlan(extsort.NewPool(t.TempDir(), 16<<20), traits, []Label{{tag, tag}}, nil, 0, 0)
	adder := plan.NewAdder()
	for n := uint64(1); n <= count; n++ {
		key := model.AppendKey(nil, model.Key{Src: model.ID(idOf(n))})
		adder.Add(&Op{Step: stepOf(n), Mode: target.Put, Key: key, Number: n, At: account.Position{Chunk: 1, Line: int64(n)}})
	}
	if err := adder.Flush(); err != nil {
		t.Fatal(err)
	}
	return plan
}

func configFor(graph target.Target) Config {
	return Config{
		Target: graph, Last: DeleteVertices, Progress: func(int64) {},
		Checkpoint: func(context.Context, ledger.Outcome) error { return nil },
		Refused:    func(int, bool, account.Position, account.Fault, string) {},
	}
}

func idsOf(count uint64, has func(number uint64) bool) (ids []string) {
	for n := uint64(1); n <= count; n++ {
		if has(n) {
			ids = append(ids, idOf(n))
		}
	}
	return ids
}

func sorted(ids []string) []string { return slices.Sorted(slices.Values(ids)) }

func putVertices(uint64) Step { return PutVertices }

func TestAStepIsOverBeforeTheNextBegins(t *testing.T) {
	steps := []Step{Revoke, PutVertices, DeleteVertices}
	graph := new(journal)
	result, err := planOf(t, target.Traits{}, 900, func(n uint64) Step { return steps[n%3] }).Send(t.Context(), configFor(graph))
	if err != nil || !result.Outcome.All || len(graph.written) != 900 || graph.largest != 16 {
		t.Fatalf("got %+v, %v, after %d rows in batches of up to %d", result, err, len(graph.written), graph.largest)
	}
	for i, step := range steps {
		if got, want := sorted(graph.written[300*i:][:300]), idsOf(900, func(n uint64) bool { return steps[n%3] == step }); !slices.Equal(got, want) {
			t.Errorf("step %d wrote %q, want %q", step, got, want)
		}
	}
}

func TestARefusedRowCostsOnlyItself(t *testing.T) {
	bad := map[string]bool{idOf(7): true, idOf(57): true, idOf(300): true}
	graph := &journal{refuses: func(id string) bool { return bad[id] }}
	config, refused := configFor(graph), map[string]bool{}
	config.Refused = func(_ int, _ bool, at account.Position, _ account.Fault, _ string) {
		graph.mu.Lock()
		defer graph.mu.Unlock()
		refused[idOf(uint64(at.Line))] = true
	}
	result, err := planOf(t, target.Traits{}, 300, putVertices).Send(t.Context(), config)
	want := idsOf(300, func(n uint64) bool { return !bad[idOf(n)] })
	if err != nil || result.Outcome.All || !maps.Equal(refused, bad) {
		t.Fatalf("got %v and the refusals %v", err, refused)
	}
	if done := idsOf(300, result.Outcome.Done.Has); !slices.Equal(sorted(graph.written), want) || !slices.Equal(done, want) {
		t.Errorf("wrote %q and counted %q, want %q", graph.written, done, want)
	}
}

func TestOnlyWhatWasFlushedIsDone(t *testing.T) {
	for _, flushes := range []int{0, 2, 100} {
		graph := &stagingJournal{flushes: flushes}
		result, err := planOf(t, target.Traits{Sorts: true, FlushRows: 100}, 2000, putVertices).Send(t.Context(), configFor(graph))
		done := idsOf(2000, func(n uint64) bool { return result.Outcome.All || result.Outcome.Done.Has(n) })
		if !slices.Equal(done, sorted(graph.written)) || len(done) < min(100*flushes, 2000) || errors.Is(err, errDown) != (flushes < 100) {
			t.Errorf("after %d flushes, %d rows are written and %d done, with the error %v", flushes, len(graph.written), len(done), err)
		}
	}
}

func TestAnEdgeIsDoneWithTheLaterOfItsPartitions(t *testing.T) {
	edge := &model.Label{Name: "E", Edge: true}
	traits := target.Traits{Partitions: 50, Partition: partitionOf, Workers: 2, BatchRows: 16, BatchBytes: 1 << 20, Sorts: true, FlushRows: 1}
	plan := NewPlan(extsort.NewPool(t.TempDir(), 16<<20), traits, []Label{{edge, edge}}, nil, 0, 0)
	adder := plan.NewAdder()
	for i, ends := range [][2]uint64{{1, 2}, {1, 49}, {49, 1}, {6, 0}} {
		key := model.Key{Src: model.ID(idOf(ends[0])), Dst: model.ID(idOf(ends[1]))}
		adder.Add(&Op{Step: PutEdges, Mode: target.Put, Key: model.AppendKey(nil, key), Number: uint64(i + 1)})
	}
	if err := adder.Flush(); err != nil {
		t.Fatal(err)
	}
	result, err := plan.Send(t.Context(), configFor(&stagingJournal{flushes: 1}))
	if done := idsOf(4, result.Outcome.Done.Has); !errors.Is(err, errDown) || !slices.Equal(done, []string{idOf(1), idOf(4)}) {
		t.Errorf("after one flush the ops %q are done, with the error %v", done, err)
	}
}

func TestVerticesComeGroupedByPartition(t *testing.T) {
	for _, partitions := range []int{2, 256, 257, 1000} {
		partitionOf := func(id model.ID) int { return int(binary.BigEndian.Uint16(id)) % partitions }
		plan := NewPlan(extsort.NewPool(t.TempDir(), 16<<20), target.Traits{Partitions: partitions, Partition: partitionOf, Sorts: true}, []Label{{Whole: &model.Label{Name: "T"}}}, nil, 0, 0)
		adder, op := plan.NewAdder(), Op{Step: PutVertices}
		for n := range uint16(5000) {
			op.Key = model.AppendKey(nil, model.Key{Src: binary.BigEndian.AppendUint16(nil, n)})
			adder.Add(&op)
		}
		var order []int
		err := errors.Join(adder.Flush(), plan.phases[plan.phaseOf(&op)].ops.Each(func(r *extsort.Record) error {
			order = append(order, partitionOf(model.DecodeKey(r.Key).Src))
			return nil
		}))
		if stretches := len(slices.Compact(order)); err != nil || stretches != partitions {
			t.Errorf("%d partitions come in %d stretches, with the error %v", partitions, stretches, err)
		}
	}
}

func TestAMendIsFlushedBeforeTheEdgesOwnStep(t *testing.T) {
	edge := &model.Label{Name: "E", Edge: true}
	traits := target.Traits{Partitions: 1, Workers: 1, BatchRows: 16, BatchBytes: 1 << 20, Sorts: true}
	plan := NewPlan(extsort.NewPool(t.TempDir(), 16<<20), traits, []Label{{edge, edge}}, nil, 0, 0)
	adder := plan.NewAdder()
	for src, step := range map[string]Step{"m0000": PutVertices, "e0000": PutEdges} {
		adder.Add(&Op{Step: step, Mode: target.Put, Key: model.AppendKey(nil, model.Key{Src: model.ID(src), Dst: model.ID("b")})})
	}
	if err := adder.Flush(); err != nil {
		t.Fatal(err)
	}
	graph := &stagingJournal{flushes: 1}
	if _, err := plan.Send(t.Context(), configFor(graph)); !errors.Is(err, errDown) || !slices.Equal(graph.written, []string{"m0000"}) {
		t.Errorf("the first flush wrote %q, and the run ended with %v", graph.written, err)
	}
}
