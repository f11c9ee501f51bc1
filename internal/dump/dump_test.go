package dump

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/idemgraph/idemgraph/internal/extsort"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
	"github.com/idemgraph/idemgraph/internal/target/targettest"
)

// stutter scans everything twice, as a retried read may.
type stutter struct{ target.Target }

func (s stutter) Scan(ctx context.Context, label *model.Label, visit target.Visit) error {
	return errors.Join(s.Target.Scan(ctx, label, visit), s.Target.Scan(ctx, label, visit))
}

func dumpOf(t *testing.T, space model.Space, batches ...target.Batch) (text string, spilled bool) {
	t.Helper()
	graph, pool := targettest.NewMemory(), extsort.NewPool(t.TempDir(), 1<<20)
	var labels []*model.Label
	for _, b := range batches {
		labels = append(labels, b.Label)
		if err := errors.Join(graph.Prepare(t.Context(), space, labels), graph.Write(t.Context(), &b)); err != nil {
			t.Fatal(err)
		}
	}
	var out strings.Builder
	err := Write(t.Context(), &out, stutter{graph}, space, labels, pool)
	spilled = pool.Spilled() > 0
	if err := errors.Join(err, pool.Close()); err != nil {
		t.Fatal(err)
	}
	return out.String(), spilled
}

func TestTextIDs(t *testing.T) {
	edge := func(src, dst string, rank int64) target.Change {
		return target.Change{Key: model.Key{Src: model.ID(src), Dst: model.ID(dst), Rank: rank}}
	}
	person := &model.Label{Name: "Person", Columns: []model.Column{{Name: "name"}, {Name: "born", Type: model.Type{Kind: model.Date}}}}
	got, _ := dumpOf(t, model.Space{},
		target.Batch{Label: &model.Label{Name: "KNOWS", Edge: true}, Changes: []target.Change{
			edge("ab", "a", 0), edge("a", "z", 10), edge("a", "z", -1), edge("a", "z", 2), edge("a", "ba", 0),
		}},
		target.Batch{Label: person, Changes: []target.Change{
			{Key: model.Key{Src: model.ID("b")}},
			{Key: model.Key{Src: model.ID(`a"`)}, Row: model.Row{}.Append(model.TextValue([]byte("<é>\n"))).Append(model.IntValue(1))},
		}})
	want := `{"tag":"Person","vid":"a\"","props":{"born":"1970-01-02","name":"<é>\n"}}
{"tag":"Person","vid":"b","props":{"born":null,"name":null}}
{"edge":"KNOWS","src":"a","dst":"ba","rank":0,"props":{}}
{"edge":"KNOWS","src":"a","dst":"z","rank":-1,"props":{}}
{"edge":"KNOWS","src":"a","dst":"z","rank":2,"props":{}}
{"edge":"KNOWS","src":"a","dst":"z","rank":10,"props":{}}
{"edge":"KNOWS","src":"ab","dst":"a","rank":0,"props":{}}
`
	if got != want {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}
}

func TestIntegerIDsBeyondMemory(t *testing.T) {
	var want strings.Builder
	var changes []target.Change
	for n := int64(-20_000); n < 20_000; n++ {
		changes = append(changes, target.Change{Key: model.Key{Src: model.AppendIntID(nil, n)}})
		fmt.Fprintf(&want, `{"tag":"T","vid":%d,"props":{}}`+"\n", n)
	}
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(changes), func(i, j int) { changes[i], changes[j] = changes[j], changes[i] })
	got, spilled := dumpOf(t, model.Space{IntIDs: true}, target.Batch{Label: &model.Label{Name: "T"}, Changes: changes})
	if got != want.String() || !spilled {
		t.Errorf("spilled is %t, and the dump starts:\n%.200s", spilled, got)
	}
}
