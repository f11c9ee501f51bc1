package nebula

import (
	"reflect"
	"sync"
	"testing"
	"time"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
	"github.com/idemgraph/idemgraph/internal/target/nebula/nebulatest"
)

func TestSeveralProcessesPrepareAndWriteAtOnce(t *testing.T) {
	t.Parallel()
	space := nebulatest.Shared(t).AbsentSpace(t)
	var processes sync.WaitGroup
	for _, column := range []string{"a", "a", "b", "c"} {
		f := fixture{t, open(t, space.URL), space}
		processes.Go(func() {
			label := &model.Label{Name: "shared", Columns: []model.Column{{Name: column}}}
			err := f.tgt.Prepare(t.Context(), model.Space{IDBytes: 16}, []*model.Label{label})
			if err == nil {
				err = f.try(label, target.Put, change(column, text(column)))
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	processes.Wait()
	f := fixture{t, nil, space}
	f.space.Await(`FETCH PROP ON shared "a" YIELD shared.a, shared.b, shared.c`)
	f.answers(`FETCH PROP ON shared "a", "b", "c" YIELD id(vertex), coalesce(shared.a, shared.b, shared.c)`, "a a", "b b", "c c")
}

func TestWhatWasJustDroppedIsMadeAnew(t *testing.T) {
	t.Parallel()
	f := newFixture(t, nebulatest.Shared(t))
	for _, drop := range []string{"DROP TAG thing", "DROP SPACE " + f.space.Name} {
		f.write(thing, target.Put, change("old"))
		f.space.Query(drop)
		must(t, f.tgt.Prepare(t.Context(), textIDs, []*model.Label{thing}))
		f.write(thing, target.Put, change("new"))
		// By the time that graphd knows a later tag, it has forgotten the old one.
		must(t, f.tgt.Prepare(t.Context(), textIDs, []*model.Label{{Name: "later"}}))
		f.holds(thing, change("new"))
	}
}

// A label that others have just created is, to graphd, one that does not exist.
func TestEveryCallWaitsForALabelThatGraphdLacks(t *testing.T) {
	t.Parallel()
	f := newFixture(t, nebulatest.Shared(t))
	ignore := func(model.Key, model.Row) error { return nil }
	for key, label := range map[string]*model.Label{"a": {Name: "new tag", Columns: colours}, "a>b": {Name: "new edge", Edge: true, Columns: colours}} {
		row := change(key, text("red"), unset)
		_, emptyErr := f.tgt.Empty(t.Context(), label)
		failures := []error{emptyErr, f.tgt.Scan(t.Context(), label, ignore), f.tgt.Get(t.Context(), label, []model.Key{row.Key}, ignore)}
		if label.Edge {
			failures = append(failures, f.tgt.Edges(t.Context(), label, []model.ID{row.Key.Src}, target.In, ignore))
		}
		for mode := target.Insert; mode <= target.Delete; mode++ {
			failures = append(failures, f.try(label, mode, row))
		}
		for _, err := range failures {
			wantClass(t, err, target.Transient)
		}
	}
}

func TestDescribe(t *testing.T) {
	t.Parallel()
	cluster := nebulatest.New(t, nebulatest.Options{Zone: "UTC+08:00"})
	tgt := open(t, cluster.URL("s"))
	for _, statement := range []string{
		"CREATE SPACE s(partition_num=2, vid_type=INT64)",
		`USE s; CREATE EDGE e(a string NOT NULL DEFAULT "", b timestamp, c int DEFAULT NULL) ttl_duration=100, ttl_col="b", comment="ttl_duration = 5"`,
	} {
		must(t, cluster.Await(t.Context(), "", statement))
		_, err := tgt.Describe(t.Context())
		must(t, err)
	}
	got, err := tgt.Describe(t.Context())
	must(t, err)
	if _, offset := time.Unix(0, 0).In(got.Zone).Zone(); offset != 8*3600 {
		t.Errorf("the zone is %d seconds ahead", offset)
	}
	want := &model.Schema{Exists: true, Zone: got.Zone, Space: model.Space{IntIDs: true, Partitions: 2, Replicas: 1}, Labels: []*model.Label{{
		Name: "e", Edge: true, TTL: 100 * time.Second, TTLColumn: 1, Columns: []model.Column{
			{Name: "a", NotNull: true, HasDefault: true, Default: string(model.Row{}.Append(text("")))},
			{Name: "b", Type: model.Type{Kind: model.Timestamp}},
			{Name: "c", Type: model.Type{Kind: model.Int64}},
		},
	}}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v with %+v", got, got.Labels[0])
	}
}

func TestPrepareRefusesWhatCannotBe(t *testing.T) {
	t.Parallel()
	tgt := open(t, nebulatest.Shared(t).AbsentSpace(t).URL)
	wantRefusal(t, tgt.Prepare(t.Context(), textIDs, []*model.Label{{Name: "t", Columns: []model.Column{{Name: "a.b"}}}}), `"a.b"`, "dot")
	wantRefusal(t, tgt.Prepare(t.Context(), model.Space{IntIDs: true, Replicas: 3}, nil), "3 replicas", "ADD HOSTS")
}
