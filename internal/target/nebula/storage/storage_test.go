package storage_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/idemgraph/idemgraph/internal/extsort"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
	"github.com/idemgraph/idemgraph/internal/target/nebula"
	"github.com/idemgraph/idemgraph/internal/target/nebula/nebulatest"
	"github.com/idemgraph/idemgraph/internal/target/nebula/sst"
	"github.com/idemgraph/idemgraph/internal/target/nebula/storage"
	"github.com/idemgraph/idemgraph/internal/target/targettest"
)

func TestMain(m *testing.M) { nebulatest.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, url string) *storage.Target {
	t.Helper()
	config, err := nebula.ParseURL(url)
	must(t, err)
	tgt, err := storage.Open(t.Context(), config)
	must(t, err)
	return tgt
}

// prepared opens a space of short text ids, with these labels.
func prepared(t *testing.T, url string, labels ...*model.Label) *storage.Target {
	t.Helper()
	tgt := open(t, url)
	t.Cleanup(func() { must(t, tgt.Close()) })
	must(t, tgt.Prepare(t.Context(), model.Space{IDBytes: 12, Partitions: 3, Replicas: 1}, labels))
	return tgt
}

func change(src, dst string, values ...model.Value) target.Change {
	c := target.Change{Key: model.Key{Src: model.ID(src)}, Row: model.Row{}.AppendAll(values)}
	if dst != "" {
		c.Key.Dst = model.ID(dst)
	}
	return c
}

func write(ctx context.Context, tgt target.Target, label *model.Label, mode target.Mode, changes ...target.Change) error {
	return tgt.Write(ctx, &target.Batch{Label: label, Mode: mode, Changes: changes})
}

func scanKeys(t *testing.T, tgt target.Target, label *model.Label) []string {
	t.Helper()
	var keys []string
	must(t, tgt.Scan(t.Context(), label, func(key model.Key, _ model.Row) error {
		keys = append(keys, model.Space{}.FormatKey(key))
		return nil
	}))
	slices.Sort(keys)
	return keys
}

func TestConformance(t *testing.T) {
	t.Parallel()
	targettest.Run(t, func(t *testing.T) target.Target { return open(t, nebulatest.Shared(t).AbsentSpace(t).URL) })
}

func TestBadRowsNeverLeave(t *testing.T) {
	t.Parallel()
	tag := &model.Label{Name: "t", Columns: []model.Column{
		{Name: "small", Type: model.Type{Kind: model.Int8}},
		{Name: "short", Type: model.Type{Kind: model.FixedString, Size: 2}},
		{Name: "single", Type: model.Type{Kind: model.Float}},
		{Name: "stamp", Type: model.Type{Kind: model.Timestamp}},
		{Name: "day", Type: model.Type{Kind: model.Date}},
		{Name: "place", Type: model.Type{Kind: model.Point}},
	}}
	edge := &model.Label{Name: "e", Edge: true}
	tgt := prepared(t, nebulatest.Shared(t).AbsentSpace(t).URL, tag, edge)
	null, long := model.NullValue(), strings.Repeat("x", 13)
	text := func(s string) model.Value { return model.TextValue([]byte(s)) }
	for name, bad := range map[string]target.Batch{
		"long id":           {Label: tag, Changes: []target.Change{change(long, "")}},
		"long id to delete": {Label: tag, Mode: target.Delete, Changes: []target.Change{change(long, "")}},
		"long end":          {Label: edge, Changes: []target.Change{change("a", long)}},
		"NUL in id":         {Label: tag, Changes: []target.Change{change("a\x00", "")}},
		"wide integer":      {Label: tag, Changes: []target.Change{change("a", "", model.IntValue(128))}},
		"text as integer":   {Label: tag, Changes: []target.Change{change("a", "", text("1"))}},
		"long text":         {Label: tag, Changes: []target.Change{change("a", "", null, text("abc"))}},
		"infinite float":    {Label: tag, Changes: []target.Change{change("a", "", null, null, model.FloatValue(math.Inf(1)))}},
		"early timestamp":   {Label: tag, Changes: []target.Change{change("a", "", null, null, null, model.IntValue(-1))}},
		"far date":          {Label: tag, Changes: []target.Change{change("a", "", null, null, null, null, model.IntValue(2e7))}},
		"off the globe":     {Label: tag, Changes: []target.Change{change("a", "", null, null, null, null, null, text("POINT(0 91)"))}},
	} {
		if err := tgt.Write(t.Context(), &bad); target.Classify(err) != target.BadRow {
			t.Errorf("%s: got %v, want a bad row", name, err)
		}
	}
	must(t, tgt.Get(t.Context(), tag, []model.Key{{Src: model.ID(long)}}, func(key model.Key, _ model.Row) error {
		return fmt.Errorf("found %q", key.Src)
	}))
	if keys := append(scanKeys(t, tgt, tag), scanKeys(t, tgt, edge)...); len(keys) > 0 {
		t.Errorf("bad rows were stored: %q", keys)
	}
}

// One cluster serves both checks, since it takes seconds to start.
func TestRolesOverTLS(t *testing.T) {
	t.Parallel()
	cluster := nebulatest.New(t, nebulatest.Options{Auth: true, TLS: true})
	space := cluster.AbsentSpace(t)
	tag := &model.Label{Name: "t"}
	root := prepared(t, space.URL, tag)
	must(t, write(t.Context(), root, tag, target.Insert, change("root", "")))
	space.Query(fmt.Sprintf(`CREATE USER reader WITH PASSWORD "r"; CREATE USER writer WITH PASSWORD "w"; CREATE USER nobody WITH PASSWORD "n";
		GRANT ROLE GUEST ON %[1]s TO reader; GRANT ROLE USER ON %[1]s TO writer`, space.Name))
	as := func(user string) (tgt *storage.Target) {
		config, err := nebula.ParseURL(cluster.URLAs(user, user[:1], space.Name))
		must(t, err)
		// graphd hears of a new user with its next heartbeat.
		_, err = target.Retry{}.Do(t.Context(), func() error {
			if tgt, err = storage.Open(t.Context(), config); err != nil {
				return &target.Error{Class: target.Transient, Err: err}
			}
			return nil
		})
		must(t, err)
		t.Cleanup(func() { must(t, tgt.Close()) })
		return tgt
	}

	must(t, write(t.Context(), as("writer"), tag, target.Insert, change("writer", "")))
	reader := as("reader")
	for _, mode := range []target.Mode{target.Insert, target.Put, target.Create, target.Patch, target.Delete} {
		if err := write(t.Context(), reader, tag, mode, change("reader", ""), change("root", "")); !errors.Is(err, model.ErrRefused) {
			t.Errorf("a guest's write in mode %d gave %v, want a refusal", mode, err)
		}
	}
	if got, want := scanKeys(t, reader, tag), []string{"root", "writer"}; !slices.Equal(got, want) {
		t.Errorf("a guest reads %q, want %q", got, want)
	}
	files, err := sst.Open(t.Context(), reader.Config(), []string{cluster.Storaged[0].DataPath})
	must(t, err)
	t.Cleanup(func() { must(t, files.Close()) })
	for _, stager := range []target.Stager{reader, files} {
		batch := &target.Batch{Label: tag, Changes: []target.Change{change("reader", "")}}
		if err := stager.Stage(t.Context(), extsort.NewPool(t.TempDir(), 1<<20), batch); !errors.Is(err, model.ErrRefused) {
			t.Errorf("a guest's Stage on %T gave %v, want a refusal", stager, err)
		}
	}
	err = as("nobody").Scan(t.Context(), tag, func(model.Key, model.Row) error { return nil })
	if !errors.Is(err, model.ErrRefused) {
		t.Errorf("a read with no role gave %v, want a refusal", err)
	}
}

func TestReplicasKnowATagWithNoColumnsOnlyOnceTheyHearOfIt(t *testing.T) {
	t.Parallel()
	label := &model.Label{Name: "t"}
	direct := prepared(t, nebulatest.Shared(t).AbsentSpace(t).URL, label)
	table, err := direct.WritableTable(t.Context(), label)
	must(t, err)
	must(t, direct.CheckReplicas(t.Context(), table))
	unheard := *table
	unheard.ID += 100
	if err := direct.CheckReplicas(t.Context(), &unheard); !errors.Is(err, storage.ErrLagging) {
		t.Errorf("got %v for a tag that storaged does not have", err)
	}
}

// A storaged that has yet to hear of a tag's column answers a scan with no rows, and no error.
func TestAColumnJustAddedHidesNoRows(t *testing.T) {
	t.Parallel()
	space, label := nebulatest.Shared(t).AbsentSpace(t), &model.Label{Name: "t"}
	direct := prepared(t, space.URL, label)
	must(t, write(t.Context(), direct, label, target.Insert, change("a", "")))
	for n := range 3 {
		label.Columns = append(label.Columns, model.Column{Name: fmt.Sprint("c", n), Type: model.Type{Kind: model.Int64}})
		space.Query(fmt.Sprintf("ALTER TAG t ADD (c%d int)", n))
		if got := scanKeys(t, target.WithRetry(direct, target.Retry{}), label); !slices.Equal(got, []string{"a"}) {
			t.Errorf("with %d columns the tag lists %q", n+1, got)
		}
	}
}

func TestFlushWritesTheFirstPartitionsAndKeepsTheRest(t *testing.T) {
	t.Parallel()
	edge := &model.Label{Name: "e", Edge: true}
	direct := prepared(t, nebulatest.Shared(t).AbsentSpace(t).URL, edge)
	partitionOf := direct.Traits(model.Space{IDBytes: 12, Partitions: 3}).Partition
	batch := &target.Batch{Label: edge}
	for n := range 40 {
		batch.Changes = append(batch.Changes, change(fmt.Sprint("from", n), fmt.Sprint("to", n*n)))
	}
	must(t, direct.Stage(t.Context(), extsort.NewPool(t.TempDir(), 1<<20), batch))
	for partitions := range 4 {
		must(t, direct.Flush(t.Context(), partitions))
		var leaving, arriving, arrived []string
		for _, c := range batch.Changes {
			if partitionOf(c.Key.Src) < partitions {
				leaving = append(leaving, model.Space{}.FormatKey(c.Key))
			}
			if partitionOf(c.Key.Dst) < partitions {
				arriving = append(arriving, model.Space{}.FormatKey(c.Key))
			}
		}
		_, err := direct.Arrivals(t.Context(), edge, func(key model.Key, _ model.Row) error {
			arrived = append(arrived, model.Space{}.FormatKey(key))
			return nil
		})
		must(t, err)
		slices.Sort(leaving)
		slices.Sort(arriving)
		slices.Sort(arrived)
		if left := scanKeys(t, direct, edge); !slices.Equal(left, leaving) || !slices.Equal(arrived, arriving) {
			t.Errorf("after %d partitions %q leave and %q arrive, want %q and %q", partitions, left, arrived, leaving, arriving)
		}
	}
}
