package sst_test

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
	"github.com/idemgraph/idemgraph/internal/target/nebula"
	"github.com/idemgraph/idemgraph/internal/target/nebula/nebulatest"
	"github.com/idemgraph/idemgraph/internal/target/nebula/sst"
	"github.com/idemgraph/idemgraph/internal/target/nebula/storage"
	"github.com/idemgraph/idemgraph/internal/value"
)

var (
	unset model.Value
	null  = model.NullValue()
	num   = model.IntValue
	float = model.FloatValue
)

func text(s string) model.Value { return model.TextValue([]byte(s)) }

// columns gives each type a definition, and values that its rows take in turn.
var columns = []struct {
	name, definition string
	indexed          bool
	values           []model.Value
}{
	{"s", `string DEFAULT "none"`, true, []model.Value{text("é, longer than its index"), text(""), unset, null}},
	{"f", `fixed_string(4) NOT NULL DEFAULT "ab"`, true, []model.Value{text("abcd"), text("a"), unset}},
	{"b", "bool DEFAULT true", true, []model.Value{num(0), num(1), null, unset}},
	{"i8", "int8 NOT NULL", true, []model.Value{num(-128), num(127)}},
	{"i16", "int16", true, []model.Value{num(-32768), num(5), unset}},
	{"i32", "int32 DEFAULT 2+3", true, []model.Value{num(math.MinInt32), null, unset}},
	{"i64", "int64", true, []model.Value{num(math.MinInt64), num(math.MaxInt64), null}},
	{"fl", "float DEFAULT 1.1", true, []model.Value{float(-2.5), float(float64(float32(0.1))), unset, null}},
	{"db", "double", true, []model.Value{float(-1e300), float(math.Copysign(0, -1)), float(math.NaN()), float(math.Inf(1)), null}},
	{"d", `date DEFAULT date("2024-02-29")`, true, []model.Value{num(-1), num(20000), unset, null}},
	{"t", "time", true, []model.Value{num(86399999999), num(1), null}},
	{"dt", "datetime", true, []model.Value{num(-1), num(1709208000123456), null}},
	{"ts", "timestamp", true, []model.Value{num(0), num(1709208000), null}},
	{"du", "duration DEFAULT duration({months: 1, seconds: 2})", false, []model.Value{model.SpanValue(-14, -1500000), unset, null}},
	{"p", "geography(point) DEFAULT ST_Point(3, 4)", false, []model.Value{text("POINT(-179.5 0.25)"), unset, null}},
	{"g", "geography", false, []model.Value{text("POINT(1 2)"), null, null, null, null,
		text("LINESTRING(0 1, 1 2)"), text("POLYGON((0 0, 1 0, 1 1, 0 0))")}},
	// A row whose time is up is hidden, in the indexes too.
	{"born", "int64", false, []model.Value{num(4e9), null, num(4e9), num(4e9), num(4e9), num(4e9), num(4e9), num(4e9), num(1)}},
	{"added", "int16 DEFAULT 9", false, []model.Value{num(1), unset, null}},
}

const rowCount = 60

var paths = []string{"graphd", "storage", "sst"}

// trial is a space in which each path has labels of its own, all alike.
type trial struct {
	*testing.T
	space   *nebulatest.Space
	shape   model.Space
	targets map[string]target.Target
	schema  *model.Schema
}

// kinds of label. Only those with no index can have rows replaced by files.
var kinds = []string{"tag", "edge", "indexed_tag", "indexed_edge"}

func newTrial(t *testing.T, cluster *nebulatest.Cluster, shape model.Space) *trial {
	tr := &trial{T: t, space: cluster.AbsentSpace(t), shape: shape}
	graphd, err := nebula.Open(t.Context(), config(t, tr.space))
	must(t, err)
	direct, err := storage.Open(t.Context(), config(t, tr.space))
	must(t, err)
	files := open(t, tr.space, dataPaths(cluster))
	tr.targets = map[string]target.Target{"graphd": graphd, "storage": direct, "sst": files}
	for _, tgt := range tr.targets {
		t.Cleanup(func() { must(t, tgt.Close()) })
	}
	must(t, files.Prepare(t.Context(), shape, nil))
	for _, path := range paths {
		for _, kind := range kinds {
			tr.create(kind, kind+"_"+path)
		}
	}
	// Whoever knows the last label knows the indexes before it.
	tr.space.Query("CREATE TAG last()")
	tr.schema, err = graphd.Describe(t.Context())
	must(t, err)
	for _, tgt := range tr.targets {
		must(t, tgt.Prepare(t.Context(), shape, tr.schema.Labels))
	}
	return tr
}

// create makes a label that has lost one column and gained another.
func (tr *trial) create(kind, name string) {
	keyword := strings.TrimPrefix(kind, "indexed_")
	definitions, last := []string{"dropped int32"}, columns[len(columns)-1]
	var indexed []string
	for _, c := range columns[:len(columns)-1] {
		definitions = append(definitions, c.name+" "+c.definition)
		if c.indexed {
			indexed = append(indexed, c.name)
		}
	}
	indexed[0] += "(3)"
	ddl := `CREATE %[1]s %[2]s(%[3]s) TTL_DURATION = 100, TTL_COL = "born"; ALTER %[1]s %[2]s DROP (dropped); ALTER %[1]s %[2]s ADD (%[4]s)`
	for statement := range strings.SplitSeq(fmt.Sprintf(ddl, keyword, name, strings.Join(definitions, ", "), last.name+" "+last.definition), ";") {
		tr.space.Query(statement)
	}
	if keyword != kind {
		for i, fields := range []string{strings.Join(indexed, ", "), "i8", ""} {
			tr.space.Query(fmt.Sprintf("CREATE %s INDEX %s_%d ON %[2]s(%[4]s)", keyword, name, i, fields))
		}
	}
}

func (tr *trial) id(n int) model.ID {
	if tr.shape.IntIDs {
		return model.AppendIntID(nil, int64(n-rowCount/2))
	}
	return fmt.Appendf(nil, "v%0*d", n%9, n)
}

// batch gives each key other values for each version.
func (tr *trial) batch(label *model.Label, mode target.Mode, version int) *target.Batch {
	b := &target.Batch{Label: label, Mode: mode}
	for n := range rowCount {
		c := target.Change{Key: model.Key{Src: tr.id(n)}}
		if label.Edge {
			c.Key = model.Key{Src: tr.id(n / 3), Dst: tr.id(n * 7 % rowCount), Rank: int64(n%3 - 1)}
		}
		for _, column := range columns {
			c.Row = c.Row.Append(column.values[(n+version)%len(column.values)])
		}
		b.Changes = append(b.Changes, c)
	}
	return b
}

func (tr *trial) retry(call func() error) {
	tr.Helper()
	_, err := target.Retry{Patience: time.Minute}.Do(tr.Context(), call)
	must(tr, err)
}

// stage gives a path one version of its rows, to hold back if it can.
func (tr *trial) stage(path string, mode target.Mode, version int) {
	tr.Helper()
	write := tr.targets[path].Write
	if stager, ok := tr.targets[path].(target.Stager); ok {
		pool := newPool(tr, 16<<10)
		write = func(ctx context.Context, b *target.Batch) error { return stager.Stage(ctx, pool, b) }
	}
	for _, kind := range kinds {
		tr.retry(func() error { return write(tr.Context(), tr.batch(tr.schema.Label(kind+"_"+path), mode, version)) })
	}
}

func (tr *trial) flush(path string) {
	tr.Helper()
	if stager, ok := tr.targets[path].(target.Stager); ok {
		tr.retry(func() error { return stager.Flush(tr.Context(), target.AllPartitions) })
	}
}

func (tr *trial) load(mode target.Mode, version int, paths ...string) {
	tr.Helper()
	for _, path := range paths {
		tr.stage(path, mode, version)
		tr.flush(path)
	}
}

// read spells all that one reader can see of a label: its rows, the in-halves
// of its edges, and what its indexes find.
func (tr *trial) read(reader target.Target, name string) (lines []string) {
	tr.Helper()
	label := tr.schema.Label(name)
	var keys []model.Key
	var ids []model.ID
	for n, c := range tr.batch(label, target.Put, 0).Changes {
		keys, ids = append(keys, c.Key), append(ids, tr.id(n))
	}
	visit := func(key model.Key, row model.Row) error {
		line := []byte(tr.shape.FormatKey(key))
		for i, v := range row.Values(nil, len(label.Columns)) {
			line = value.AppendJSON(append(line, ' '), label.Columns[i].Type, v)
		}
		lines = append(lines, string(line))
		return nil
	}
	tr.retry(func() error {
		lines = nil
		err := reader.Get(tr.Context(), label, keys, visit)
		if err == nil && label.Edge {
			err = reader.Edges(tr.Context(), label, ids, target.In, visit)
		}
		if err == nil && strings.HasPrefix(name, "indexed") {
			err = tr.lookUp(label, &lines)
		}
		return err
	})
	slices.Sort(lines)
	return lines
}

// lookUp asks each index only for what it holds itself, so that no row is read.
func (tr *trial) lookUp(label *model.Label, lines *[]string) error {
	key := "id(vertex)"
	if label.Edge {
		key = "src(edge), dst(edge), rank(edge)"
	}
	for i, form := range []string{
		`YIELD %[2]s`,
		`WHERE %[1]s.i8 < 0 YIELD %[2]s`,
		`WHERE %[1]s.s == "" YIELD %[2]s, %[1]s.f, %[1]s.b, %[1]s.i64, %[1]s.fl, %[1]s.d, %[1]s.t, %[1]s.dt`,
	} {
		rows, err := tr.targets["graphd"].(*nebula.Target).Query(tr.Context(), fmt.Sprintf("LOOKUP ON %[1]s "+form, label.Name, key))
		if err != nil {
			return err
		}
		for _, row := range rows {
			*lines = append(*lines, fmt.Sprint("lookup ", i, row))
		}
	}
	return nil
}

// agree checks that the other paths have left what graphd has, to either reader.
// storaged answers a LOOKUP without the partitions that are between leaders, and
// calls that a success, so only a difference that lasts counts.
func (tr *trial) agree(wantRows bool, others ...string) {
	tr.Helper()
	_, err := target.Retry{Patience: 20 * time.Second}.Do(tr.Context(), func() error {
		if err := tr.compare(wantRows, others); err != nil {
			return &target.Error{Class: target.Transient, Err: err}
		}
		return nil
	})
	must(tr, err)
}

func (tr *trial) compare(wantRows bool, others []string) error {
	for _, kind := range kinds {
		want := tr.read(tr.targets["graphd"], kind+"_graphd")
		if wantRows != (len(want) > 0) {
			return fmt.Errorf("graphd has left %d lines of %s", len(want), kind)
		}
		for _, path := range others {
			for _, reader := range paths[:2] {
				if got := tr.read(tr.targets[reader], kind+"_"+path); !slices.Equal(got, want) {
					return fmt.Errorf("%s written by %s and read by %s:\n%s\nwant:\n%s", kind, path, reader, missingFrom(want, got), missingFrom(got, want))
				}
			}
		}
	}
	return nil
}

func missingFrom(these, lines []string) string {
	lines = slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(these, line) })
	return strings.Join(lines[:min(len(lines), 3)], "\n")
}

// ingestAfterDelete has files follow so soon on a delete of the same keys that
// the followers have yet to apply it.
func (tr *trial) ingestAfterDelete() {
	files := flushing{tr.targets["sst"].(*sst.Target), newPool(tr, 1<<20)}
	for _, mode := range []target.Mode{target.Put, target.Delete, target.Put} {
		tr.retry(func() error { return files.Write(tr.Context(), tr.batch(tr.schema.Label("last"), mode, 0)) })
	}
}

func (tr *trial) holdsLast() {
	tr.Helper()
	var want []string
	for n := range rowCount {
		want = append(want, tr.shape.FormatID(tr.id(n)))
	}
	slices.Sort(want)
	if got := tr.read(tr.targets["storage"], "last"); !slices.Equal(got, want) {
		tr.Fatalf("a new leader has %q, want %q", got, want)
	}
}

func TestPathsAgree(t *testing.T) {
	t.Parallel()
	cluster := nebulatest.New(t, nebulatest.Options{Storaged: 3})
	t.Run("at rest", func(t *testing.T) {
		for name, shape := range map[string]model.Space{
			"text ids on one replica":       {IDBytes: 10, Partitions: 5, Replicas: 1},
			"integer ids on one replica":    {IntIDs: true, Partitions: 5, Replicas: 1},
			"text ids on three replicas":    {IDBytes: 10, Partitions: 2, Replicas: 3},
			"integer ids on three replicas": {IntIDs: true, Partitions: 2, Replicas: 3},
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				tr := newTrial(t, cluster, shape)
				tr.load(target.Insert, 0, paths...)
				tr.agree(true, "storage", "sst")
				// The server removes only the index entries that it would have written.
				tr.load(target.Put, 1, paths...)
				tr.agree(true, "storage", "sst")
				tr.load(target.Delete, 0, paths...)
				tr.agree(false, "storage", "sst")
				holdsNoFiles(t, cluster, tr.space)
			})
		}
	})

	t.Run("as each host dies", func(t *testing.T) {
		tr := newTrial(t, cluster, model.Space{IDBytes: 10, Partitions: 3, Replicas: 3})
		tr.load(target.Insert, 0, paths...)
		tr.ingestAfterDelete()
		for version, victim := range cluster.Storaged[:2] {
			victim.Kill()
			tr.agree(true, "storage", "sst")

			tr.holdsLast()
			tr.load(target.Put, version+1, "graphd", "storage")
			tr.agree(true, "storage")
			must(t, victim.Start(t.Context()))

			tr.stage("sst", target.Put, version+1)
			victim.Kill()
			if err := tr.targets["sst"].(target.Stager).Flush(t.Context(), target.AllPartitions); target.Classify(err) != target.Transient {
				t.Fatalf("Flush with a replica down gave %v, want a failure that may pass", err)
			}
			must(t, victim.Start(t.Context()))
			tr.flush("sst")
		}
		tr.agree(true, "storage", "sst")
		holdsNoFiles(t, cluster, tr.space)
	})
}
