package sst_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
	"github.com/idemgraph/idemgraph/internal/target/nebula/nebulatest"
	"github.com/idemgraph/idemgraph/internal/target/nebula/sst"
)

var plainTag = &model.Label{Name: "t"}

func spaceFolder(dataPath string, space *nebulatest.Space) string {
	return filepath.Join(dataPath, "nebula", space.Query("DESCRIBE SPACE " + space.Name)[0][0])
}

func holdsNoFiles(t *testing.T, cluster *nebulatest.Cluster, space *nebulatest.Space) {
	t.Helper()
	for _, dir := range dataPaths(cluster) {
		if left, err := os.ReadDir(filepath.Join(spaceFolder(dir, space), "download")); !errors.Is(err, os.ErrNotExist) {
			t.Errorf("the download folder of %s is still there: %v, %v", dir, left, err)
		}
	}
}

func plant(t *testing.T, path ...string) string {
	t.Helper()
	file := filepath.Join(path...)
	must(t, os.MkdirAll(filepath.Dir(file), 0o755))
	must(t, os.WriteFile(file, []byte("not a table"), 0o644))
	return file
}

func refused(t *testing.T, err error, naming string) {
	t.Helper()
	if !errors.Is(err, model.ErrRefused) || !strings.Contains(err.Error(), naming) {
		t.Errorf("got %v, want a refusal that names %q", err, naming)
	}
}

func TestFolders(t *testing.T) {
	t.Parallel()
	cluster := nebulatest.Shared(t)
	storaged, space := cluster.Storaged[0], cluster.NewSpace(t, "FIXED_STRING(8)")
	root := spaceFolder(storaged.DataPath, space)
	prepare := func(dirs ...string) error {
		tgt, err := sst.Open(t.Context(), config(t, space), dirs)
		if err != nil {
			return err
		}
		return errors.Join(tgt.Prepare(t.Context(), model.Space{IDBytes: 8}, []*model.Label{plainTag}), tgt.Close())
	}

	refused(t, prepare(), "--sst-dir")
	refused(t, prepare(t.TempDir()), "not the data_path")
	refused(t, prepare(storaged.DataPath, storaged.DataPath+"/"), "twice")
	refused(t, prepare(cluster.Metad.DataPath), "partition 1 is on "+storaged.Addr)
	refused(t, prepare("elsewhere:9779="+storaged.DataPath), "partition 1 is on "+storaged.Addr)

	// A copy of the data_path looks right, and the server reports success.
	lookalike := t.TempDir()
	plant(t, spaceFolder(lookalike, space), "data", "CURRENT")
	refused(t, prepare(lookalike), "did not take its files")

	foreign := plant(t, root, "download", "2", "exchange.sst")
	refused(t, prepare(storaged.DataPath), "exchange.sst")
	must(t, os.Remove(foreign))
	if tags := space.Query("SHOW TAGS"); len(tags) > 0 {
		t.Errorf("a refused run created %v", tags)
	}

	// INGEST would fail on what this killed run has left.
	plant(t, root, "download", "1", "idemgraph-7.sst")
	plant(t, root, "download", "3", "idemgraph-8.part")
	must(t, prepare(storaged.Addr+"="+storaged.DataPath))
	holdsNoFiles(t, cluster, space)
}

func TestWhatIsHeldBack(t *testing.T) {
	t.Parallel()
	cluster := nebulatest.Shared(t)
	space := cluster.NewSpace(t, "FIXED_STRING(8)")
	for _, statement := range []string{
		"CREATE TAG t()", "CREATE TAG " + model.MarkerTag + "()",
		"CREATE EDGE stamped(s timestamp DEFAULT now(), d date DEFAULT date(), t time DEFAULT time(), dt datetime DEFAULT datetime())",
		"CREATE EDGE random(n int DEFAULT rand64())",
		"CREATE TAG mapped(g geography)", "CREATE TAG INDEX cells ON mapped(g)",
		"CREATE TAG retyped(n int8)", "ALTER TAG retyped CHANGE (n int64)",
		"CREATE TAG redefaulted(n int8)", "ALTER TAG redefaulted CHANGE (n int8 DEFAULT 3)",
	} {
		space.Query(statement)
	}
	tgt := open(t, space, dataPaths(cluster))
	t.Cleanup(func() { must(t, tgt.Close()) })
	schema, err := tgt.Describe(t.Context())
	must(t, err)
	must(t, tgt.Prepare(t.Context(), schema.Space, schema.Labels))

	key := model.Key{Src: model.ID("a"), Dst: model.ID("b")}
	stored := func() (names []string) {
		for _, label := range schema.Labels {
			must(t, tgt.Scan(t.Context(), label, func(model.Key, model.Row) error { names = append(names, label.Name); return nil }))
		}
		slices.Sort(names)
		return names
	}
	start, pool := time.Now(), newPool(t, 1<<20)
	for _, label := range schema.Labels {
		row := model.Row{}.AppendAll(make([]model.Value, len(label.Columns)))
		must(t, tgt.Stage(t.Context(), pool, &target.Batch{Label: label, Changes: []target.Change{{Key: key, Row: row}}}))
	}
	if got, want := stored(), []string{model.MarkerTag, "mapped", "random", "retyped"}; !slices.Equal(got, want) {
		t.Errorf("before Flush there are rows of %q, want %q", got, want)
	}
	must(t, tgt.Flush(t.Context(), target.AllPartitions))
	if got, want := stored(), []string{model.MarkerTag, "mapped", "random", "redefaulted", "retyped", "stamped", "t"}; !slices.Equal(got, want) {
		t.Errorf("after Flush there are rows of %q, want %q", got, want)
	}

	for _, name := range []string{"random", "stamped"} {
		var halves [2]model.Row
		for side, id := range []model.ID{target.Out: key.Src, target.In: key.Dst} {
			must(t, tgt.Edges(t.Context(), schema.Label(name), []model.ID{id}, target.Side(side), func(_ model.Key, row model.Row) error {
				halves[side] = slices.Clone(row)
				return nil
			}))
		}
		if !halves[0].At(0).Given() || !slices.Equal(halves[0], halves[1]) {
			t.Errorf("the halves of %s hold %v and %v", name, halves[0], halves[1])
		}
		if name == "stamped" {
			micros := halves[0].At(3).Int
			want := model.Row{}.AppendAll([]model.Value{num(micros / 1e6), num(micros / 86400e6), num(micros % 86400e6), num(micros)})
			if micros < start.UnixMicro() || micros > time.Now().UnixMicro() || !slices.Equal(halves[0], want) {
				t.Errorf("a row written at %v is stamped %v", start, halves[0].Values(nil, 4))
			}
		}
	}
}
