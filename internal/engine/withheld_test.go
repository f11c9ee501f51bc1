package engine_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/idemgraph/idemgraph/internal/engine"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
	"github.com/idemgraph/idemgraph/internal/target/targettest"
)

var errDead = errors.New("the run is dead")

// mortal is a graph that takes only so many writes.
type mortal struct {
	target.Target
	writes atomic.Int64
}

func (m *mortal) Write(ctx context.Context, b *target.Batch) error {
	if m.writes.Add(-1) < 0 {
		return errDead
	}
	return m.Target.Write(ctx, b)
}

func TestAnUnfinishedRunLeavesNoRowPrivateForGood(t *testing.T) {
	const (
		form = `{name: t, vid: key, sources: [{path: in.jsonl, mirror: true, vertices: [{tag: Doc, key: id, %s, props: {n: int},
			children: [{each: notes, tag: Note, type: HAS}], access: {users: users, public: open}}]}]}`
		// Both inputs want c public, and neither may change its row.
		shut  = `{"id":"c","n":1,"open":false}` + "\n"
		open  = `{"id":"c","n":1,"open":true}` + "\n"
		first = `{"id":"a","n":1,"notes":[1,2],"users":["x","y"],"open":true}` + "\n" + `{"id":"b","n":1,"notes":[1],"users":["x"],"open":true}` + "\n"
		next  = `{"id":"a","n":2,"notes":[1],"users":["x"],"open":false}` + "\n"
	)
	for _, policy := range []string{`write: create`, `when: 'n != 1'`} {
		for _, losesState := range []bool{false, true} {
			t.Run(fmt.Sprint(policy, ", state lost: ", losesState), func(t *testing.T) {
				var graph *targettest.Memory
				dir := t.TempDir()
				apply := func(graph target.Target, records string, allowDeletes bool) error {
					must(t, os.WriteFile(filepath.Join(dir, "in.jsonl"), []byte(records), 0o600))
					task := newTask(t, dir, fmt.Sprintf(form, policy), graph)
					if task.AllowDeletes = allowDeletes; losesState {
						must(t, os.RemoveAll(task.StateDir))
					}
					_, err := engine.Apply(t.Context(), task)
					return err
				}
				// mends loads the first input around an unfinished run.
				mends := func(what string, unfinished func() error, cause error) (finished bool) {
					graph = targettest.NewMemory()
					must(t, apply(graph, first+shut, true))
					want := graph.Lines()
					if err := unfinished(); !errors.Is(err, cause) {
						must(t, err)
						return true
					}
					must(t, apply(graph, first+open, true))
					if got := graph.Lines(); !slices.Equal(got, want) {
						t.Errorf("after %s the graph has\n%q, want\n%q", what, got, want)
					}
					return false
				}

				if mends("a guard", func() error { return apply(graph, open, false) }, model.ErrRefused) {
					t.Error("no guard stopped the run")
				}
				for writes, finished := int64(0), false; !finished; writes++ {
					finished = mends(fmt.Sprint(writes, " writes"), func() error {
						dying := &mortal{Target: graph}
						dying.writes.Store(writes)
						return apply(dying, next+open, true)
					}, errDead)
				}

				// What a finished run revoked is not given back.
				want := graph.Lines()
				must(t, apply(graph, `{"id":"a","n":1,"notes":[1,2],"users":["x","y"],"open":true}`+"\n"+open, true))
				if got := graph.Lines(); !slices.Equal(got, want) {
					t.Errorf("after a finished run the graph has\n%q, want\n%q", got, want)
				}
			})
		}
	}
}
