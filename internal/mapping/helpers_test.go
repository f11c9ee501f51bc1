package mapping_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/idemgraph/idemgraph/internal/job"
	"github.com/idemgraph/idemgraph/internal/mapping"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/source/csv"
	"github.com/idemgraph/idemgraph/internal/source/json"
	"github.com/idemgraph/idemgraph/internal/value"
)

// keyed starts a job whose ids are its keys, so that facts are easy to read.
// What follows it starts on line 4.
const keyed = "name: t\nvid: key\nsources:\n"

func compile(text string, schema *model.Schema) (*job.Job, *mapping.Program, error) {
	j, err := job.Parse([]byte(text), "job.yaml")
	if err != nil {
		return nil, nil, err
	}
	p, err := mapping.Compile(j, schema)
	return j, p, err
}

func mustCompile(t testing.TB, text string, schema *model.Schema) (*job.Job, *mapping.Program) {
	t.Helper()
	j, p, err := compile(text, schema)
	if err != nil {
		t.Fatal(err)
	}
	return j, p
}

// read passes data, as the content of a job's source, through its real driver.
func read(j *job.Job, index int, data string, emit func(*source.Chunk) error) error {
	options := j.Sources[index].Options
	if format, isJSON := strings.CutPrefix(options.Path, "in."); isJSON && strings.HasPrefix(format, "json") {
		options.Format = format
		return json.Read(options.Path, strings.NewReader(data), options, emit)
	}
	return csv.Read(options.Path, strings.NewReader(data), options, emit)
}

// run maps the first source of a job, and spells each fact on a line.
func run(j *job.Job, p *mapping.Program, m *mapping.Mapper, data string) (string, error) {
	var out strings.Builder
	err := read(j, 0, data, func(chunk *source.Chunk) error {
		if err := m.Bind(0, chunk); err != nil {
			return err
		}
		return chunk.Decode(func(rec *source.Record) error {
			facts, err := m.Map(rec)
			spell(&out, p, facts, "")
			return err
		})
	})
	return out.String(), err
}

var statusWords = []string{"", "delete ", "filtered ", "rejected ", "malformed ", "keyless "}

func spell(out *strings.Builder, p *mapping.Program, facts []mapping.Fact, indent string) {
	for _, f := range facts {
		line := indent + statusWords[f.Status] + f.Rule.Label.Name
		if f.Status != mapping.Keyless {
			line += " " + strings.TrimSpace(p.Space.FormatKey(f.Key)) + spellRow(f.Rule.Label, f.Row)
		}
		if f.To.Stub != nil {
			line += " stub" + spellRow(f.Rule.To.Tags[0], f.To.Stub)
		}
		if f.Access.Public {
			line += " public"
		}
		if f.Reason != "" {
			line += " | " + f.Reason
		}
		out.WriteString(line + "\n")
		for _, owned := range [][]mapping.Fact{f.Access.Grants, f.Links, f.Children} {
			spell(out, p, owned, indent+"  ")
		}
	}
}

func spellRow(label *mapping.Label, row model.Row) string {
	var text string
	for _, column := range label.Columns {
		if len(row) == 0 {
			return text + " SHORT ROW"
		}
		var v model.Value
		if v, row = row.Next(); v.Form != model.Unset {
			text += fmt.Sprintf(" %s=%s", column.Name, value.AppendJSON(nil, column.Type, v))
		}
	}
	return text
}

// checkFacts compares line by line. A wanted line may end in "...".
func checkFacts(t *testing.T, got, want string) {
	t.Helper()
	gotLines, wantLines := strings.Split(strings.TrimSpace(got), "\n"), strings.Split(strings.TrimSpace(want), "\n")
	same := len(gotLines) == len(wantLines)
	for i := 0; same && i < len(gotLines); i++ {
		start, open := strings.CutSuffix(wantLines[i], "...")
		same = gotLines[i] == wantLines[i] || open && strings.HasPrefix(gotLines[i], start)
	}
	if !same {
		t.Errorf("got:\n%s\nwant:%s", got, want)
	}
}

func checkRefusal(t *testing.T, err error, want ...string) {
	t.Helper()
	if !errors.Is(err, model.ErrRefused) {
		t.Fatalf("got %v, want a refusal with %q", err, want)
	}
	for _, part := range want {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("%q lacks %q", err, part)
		}
	}
}

func stored(labels ...*model.Label) *model.Schema {
	return &model.Schema{Exists: true, Space: model.Space{IDBytes: 64}, Labels: labels}
}

func column(name, typ string) model.Column {
	t, _ := model.ParseType(typ)
	return model.Column{Name: name, Type: t}
}
