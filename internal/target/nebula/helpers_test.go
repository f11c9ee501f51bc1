package nebula

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
	"github.com/idemgraph/idemgraph/internal/target/nebula/nebulatest"
	"github.com/idemgraph/idemgraph/internal/value"
)

var (
	textIDs = model.Space{IDBytes: 16, Partitions: nebulatest.Partitions}
	unset   model.Value
	null    = model.NullValue()
	colours = []model.Column{{Name: "colour", Type: model.Type{Kind: model.String}}, {Name: "n", Type: model.Type{Kind: model.Int64}}}
	thing   = &model.Label{Name: "thing", Columns: colours}
	link    = &model.Label{Name: "link", Edge: true, Columns: colours}
)

func text(s string) model.Value { return model.TextValue([]byte(s)) }

func num(n int) model.Value { return model.IntValue(int64(n)) }

// change builds the row of a vertex "a" or of an edge "a>b".
func change(key string, values ...model.Value) target.Change {
	c := target.Change{Row: model.Row{}.AppendAll(values)}
	src, dst, edge := strings.Cut(key, ">")
	if c.Key.Src = model.ID(src); edge {
		c.Key.Dst = model.ID(dst)
	}
	return c
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func tryOpen(t *testing.T, url string) (*Target, error) {
	t.Helper()
	config, err := ParseURL(url)
	must(t, err)
	tgt, err := Open(t.Context(), config)
	if err == nil {
		t.Cleanup(func() { must(t, tgt.Close()) })
	}
	return tgt, err
}

func open(t *testing.T, url string) *Target {
	t.Helper()
	tgt, err := tryOpen(t, url)
	must(t, err)
	return tgt
}

// fixture is a prepared space with thing and link in it.
type fixture struct {
	*testing.T
	tgt   *Target
	space *nebulatest.Space
}

func newFixture(t *testing.T, cluster *nebulatest.Cluster) fixture {
	t.Helper()
	space := cluster.AbsentSpace(t)
	f := fixture{t, open(t, space.URL), space}
	// A new cluster's first request to storaged can time out, as the engine expects.
	must(t, target.WithRetry(f.tgt, target.Retry{}).Prepare(t.Context(), textIDs, []*model.Label{thing, link}))
	return f
}

// define changes the schema as its owner would, and returns it once it can be used.
func (f fixture) define(statements string) *model.Schema {
	f.Helper()
	f.space.Query(statements)
	schema, err := f.tgt.Describe(f.Context())
	must(f.T, err)
	must(f.T, f.tgt.Prepare(f.Context(), textIDs, schema.Labels))
	return schema
}

func (f fixture) try(label *model.Label, mode target.Mode, changes ...target.Change) error {
	return f.tgt.Write(f.Context(), &target.Batch{Label: label, Mode: mode, Changes: changes})
}

func (f fixture) write(label *model.Label, mode target.Mode, changes ...target.Change) {
	f.Helper()
	must(f.T, f.try(label, mode, changes...))
}

// scan returns the rows that Scan visits, as spell gives them.
func (f fixture) scan(label *model.Label) (rows []string, err error) {
	err = f.tgt.Scan(f.Context(), label, func(key model.Key, row model.Row) error {
		rows = append(rows, spell(label, target.Change{Key: key, Row: row})...)
		return nil
	})
	return rows, err
}

func (f fixture) holds(label *model.Label, want ...target.Change) {
	f.Helper()
	got, err := f.scan(label)
	must(f.T, err)
	sameLines(f.T, got, spell(label, want...))
}

// answers checks a result as NebulaGraph's own client reads it.
func (f fixture) answers(statement string, want ...string) {
	f.Helper()
	var got []string
	for _, row := range f.space.Query(statement) {
		got = append(got, strings.Join(row, " "))
	}
	sameLines(f.T, got, want)
}

func spell(label *model.Label, changes ...target.Change) []string {
	var lines []string
	for _, c := range changes {
		line := []byte(textIDs.FormatKey(c.Key))
		for i, column := range label.Columns {
			line = value.AppendJSON(append(line, ' '), column.Type, c.Row.At(i))
		}
		lines = append(lines, string(line))
	}
	return lines
}

func sameLines(t *testing.T, got, want []string) {
	t.Helper()
	got, want = slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))
	if !slices.Equal(got, want) {
		t.Errorf("got  %.1000s\nwant %.1000s", fmt.Sprintf("%q", got), fmt.Sprintf("%q", want))
	}
}

func wantClass(t *testing.T, err error, want target.Class) {
	t.Helper()
	if got := target.Classify(err); err == nil || got != want {
		t.Errorf("got %v of class %d, want an error of class %d", err, got, want)
	}
}

func wantRefusal(t *testing.T, err error, mentions ...string) {
	t.Helper()
	if !errors.Is(err, model.ErrRefused) {
		t.Fatalf("got %v, want a refusal", err)
	}
	for _, mention := range mentions {
		if !strings.Contains(err.Error(), mention) {
			t.Errorf("%q does not mention %q", err, mention)
		}
	}
}
