package mapping_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/idemgraph/idemgraph/internal/mapping"
	"github.com/idemgraph/idemgraph/internal/model"
)

const (
	hashed   = "name: t\n\nsources:\n"
	ticket   = "{tag: T, key: id, links: [{type: L, to: {tag: U, key: u}}], children: [{each: m, tag: M, type: HAS}], access: {users: v}}"
	flatEdge = "{type: L, from: {tag: T, key: a}, to: {tag: U, key: b}}"
)

func vertex(body string) string { return "- {path: a, vertices: [{tag: T, key: id, " + body + "}]}\n" }

func TestRefusedMappings(t *testing.T) {
	required := column("must", "int")
	required.NotNull = true
	schema := stored(
		&model.Label{Name: "Old", Columns: []model.Column{column("n", "int")}},
		&model.Label{Name: "Strict", Columns: []model.Column{required}},
	)
	for _, c := range []struct{ sources, want string }{
		{"- {path: a, vertices: [{tag: T}]}", "has no key"},
		{"- {path: a, vertices: [{key: id}]}", "needs `tag:`"},
		{vertex("namespace: 'a:b'"), "holds a colon"},
		{vertex("props: {a: strng}"), `did you mean "string"?`},
		{vertex("props: {a: {field: b}}"), "has no type"},
		{vertex("props: {a.b: int}"), "no dot"},
		{vertex("props: {_VID: int}"), "id column"},
		{vertex("props: {a: int, A: int}"), "only by case"},
		{vertex("props: {a: {type: int, field: b, expr: c}}"), "both `field` and `expr`"},
		{vertex("props: {a: {type: date, format: 'dd.MM.yyyy'}}"), "strftime"},
		{vertex("props: {a: {type: date, zone: Mars/Olympus}}"), "unknown zone"},
		{vertex("props: {a: {type: int, default: x}}"), "the default"},
		{vertex("props: {a: {type: int, merge: add}}"), "needs `latest:`"},
		{vertex("latest: v, props: {v: int, a: {type: string, merge: add}}"), "cannot combine"},
		{vertex("latest: updatd, props: {updated: int}"), `did you mean "updated"?`},
		{vertex("where: 'a =='"), "unexpected token"},
		{vertex("where: 'now() > a'"), "clock"},
		{vertex("when: 'lokced', props: {locked: bool}"), `did you mean "locked"?`},
		{vertex("split: ;"), "add `each"},
		{vertex("props: {i: {type: int, field: $index}}"), "no `each` here"},
		{vertex("props: {public: bool}, access: {public: open}"), "both a prop and access"},
		{vertex("links: [{type: T, to: {tag: U, key: u}}]"), "both a tag and an edge type"},
		{vertex("links: [{type: L, to: {key: u}}]"), "has no tag"},
		{vertex("links: [{type: L, to: {tag: U, key: u}, key: k, rank: r}]"), "keep one"},
		{vertex("links: [{type: L, to: {tag: U, key: u, by: code}}]"), "no mapping of the job loads U"},
		{vertex("links: [{type: L, to: {tag: T, key: u, by: code}, dangling: stub}]"), "has no id"},
		{vertex("links: [{type: L, to: {tag: Strict, key: u}, dangling: stub}]"), "a stub would lack it"},
		{vertex("links: [{type: HAS, to: {tag: U, key: u}}], children: [{tag: M, type: HAS}]"), "can do nothing else"},
		{vertex("links: [{type: VISIBLE_TO, to: {tag: U, key: u}}], access: {users: v}"), "only one owner"},
		{vertex("children: [{each: a, tag: M, type: A}, {each: b, tag: M, type: B}]"), "share the namespace"},
		{vertex("children: [{tag: M, namespace: T, type: A}]"), "share the namespace"},
		{vertex(strings.Repeat("children: [{tag: M, type: A, ", mapping.MaxDepth+1) + strings.Repeat("}]", mapping.MaxDepth+1)), "at most 16 deep"},
		{"- {path: a, vertices: [{tag: idemgraph_marker, key: id}]}", "markers"},
		{"- {path: a, vertices: [{tag: old, key: id}]}", "only by case"},
		{"- {path: a, vertices: [{tag: Old, key: id, props: {n: string}}]}", "never retyped"},
		{"- {path: a, vertices: [{tag: Strict, key: id}]}", "NOT NULL with no default"},
		{"- {url: 'postgres://h/d', query: q, cursor: c, mirror: true, vertices: [{tag: T, key: id}]}", "remove `mirror`"},
		{"- {url: 'kafka://h/t', mirror: from, edges: [" + flatEdge + "]}", "remove `mirror`"},
		{vertex("props: {a: int}") + vertex("props: {a: string}"), "a column has one type"},
		{strings.Repeat("- {path: a, mirror: true, vertices: [{tag: T, key: id}]}\n", 2), "as mirrors"},
		{strings.Repeat("- {path: a, mirror: from, edges: ["+flatEdge+"]}\n", 2), "only one owner"},
		{"- {path: a, vertices: [" + ticket + "]}\n- {path: b, edges: [" + flatEdge + "]}", "only one owner"},
		{"- {path: a, vertices: [" + ticket + "]}\n" + vertex("links: [{type: L, to: {tag: U, key: w}}]"), "only one owner"},
		{"- {path: a, vertices: [" + ticket + "]}\n- {path: b, mirror: true, vertices: [{tag: M, namespace: other, key: id}]}", "owns its whole label"},
	} {
		t.Run(c.want, func(t *testing.T) {
			_, _, err := compile(hashed+c.sources, schema)
			checkRefusal(t, err, fmt.Sprintf("job.yaml:%d: ", 3+strings.Count(c.sources, "- {")), c.want)
		})
	}
}

func TestMappingsThatMayStandTogether(t *testing.T) {
	for name, sources := range map[string]string{
		"one mapping in two sources":  strings.Repeat("- {path: a, vertices: ["+ticket+"]}\n", 2),
		"two links of one type":       vertex("links: [{type: L, to: {tag: U, key: to}}, {type: L, to: {tag: U, key: cc}}]"),
		"one mirror, two mappings":    "- {path: a, mirror: true, vertices: [{tag: T, key: a}, {tag: T, key: b}]}",
		"a mirror and an enrichment":  "- {path: a, mirror: true, vertices: [{tag: T, key: a}]}\n" + vertex("props: {x: int}"),
		"access in two mirrored tags": "- {path: a, mirror: true, vertices: [" + ticket + "]}\n- {path: b, mirror: true, vertices: [{tag: Doc, key: id, access: {users: v}}]}",
	} {
		if _, _, err := compile(hashed+sources, nil); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

// Recipes are stored in graphs, so their wording is a format.
func TestRecipes(t *testing.T) {
	t.Setenv("SALT", "pepper")
	_, p := mustCompile(t, hashed+`- path: a
  vertices:
  - tag: T
    key: [id, {field: day, type: date, format: unix_days}]
    children: [{each: m, tag: M, type: HAS, key: body}]
  edges:
  - {type: E, from: {tag: U, namespace: '', key: {expr: 'md5("${SALT}" + a)'}}, to: {tag: T, key: b, by: code}, rank: r}`, nil)
	var got strings.Builder
	for _, rule := range p.Rules {
		fmt.Fprintln(&got, rule.Label.Name, rule.Recipe)
	}
	const parent = `hash(namespace "T", key "id" + "day" as date format "unix_days")`
	const child = `hash(namespace "M", key "body", under ` + parent + `)`
	checkFacts(t, got.String(), "\nT "+parent+"\nM "+child+"\nHAS "+parent+" -> "+child+`
E hash(namespace "", key expr `+"`md5(\"${SALT}\" + a)`"+` with variables cdefc6f5) -> by("code" of T, key "b"), rank "r" as int`)
}

func TestDigest(t *testing.T) {
	text := hashed + `- path: 'sftp://u:secret@h/a'
  vertices: [{tag: T, key: id, where: 'a == "${WANTED}"', props: {j: json, n: int}}]
  edges: [{type: E, from: {tag: T, key: a}, to: {namespace: '', key: b}}]`
	t.Setenv("WANTED", "x")
	_, fresh := mustCompile(t, text, nil)
	created := &model.Schema{Exists: true, Space: fresh.Space, Labels: []*model.Label{{Name: model.MarkerTag}}}
	for _, l := range fresh.Labels {
		created.Labels = append(created.Labels, &l.Label)
	}
	digest := func(text string, schema *model.Schema) string {
		_, p := mustCompile(t, text, schema)
		return p.Digest
	}
	for name, c := range map[string]struct {
		digest string
		same   bool
	}{
		"schema created": {digest(text, created), true},
		"comment added":  {digest("# note\n"+text, nil), true},
		"new password":   {digest(strings.Replace(text, "secret", "other", 1), nil), true},
		"prop renamed":   {digest(strings.Replace(text, "n: int", "m: int", 1), nil), false},
		"option added":   {digest(text+"\n  nulls: [x]", nil), false},
		"stored column":  {digest(text, stored(&model.Label{Name: "T", Columns: []model.Column{column("n", "int8")}})), false},
	} {
		if (c.digest == fresh.Digest) != c.same {
			t.Errorf("%s: same digest is %v", name, !c.same)
		}
	}
	if t.Setenv("WANTED", "y"); digest(text, nil) == fresh.Digest {
		t.Error("the digest ignores an expression's variable")
	}
	if name := fresh.Sources[0].Name; name != "sftp://u@h/a" {
		t.Errorf("the source is named %s", name)
	}
}

func TestWhenReadsTheStoredRow(t *testing.T) {
	schema := stored(&model.Label{Name: "T", Columns: []model.Column{column("locked", "bool"), column("n", "int")}})
	_, p := mustCompile(t, hashed+vertex("when: 'n < 5 && !locked', props: {n: int}"), schema)
	when := p.Rules[0].When
	if !slices.Equal(when.Columns, []int{0, 1}) {
		t.Errorf("it reads the columns %v", when.Columns)
	}
	for _, c := range []struct {
		locked, n model.Value
		want      bool
	}{
		{model.NullValue(), model.IntValue(4), true},
		{model.BoolValue(true), model.IntValue(4), false},
		{model.BoolValue(false), model.IntValue(5), false},
	} {
		if got, err := when.Holds(model.Row{}.Append(c.locked).Append(c.n)); got != c.want || err != nil {
			t.Errorf("%+v: got %v, %v", c, got, err)
		}
	}
}

func TestID(t *testing.T) {
	_, p := mustCompile(t, keyed+`- path: a
  vertices:
  - tag: T
    key: [a, {field: n, type: int}]
    links: [{type: L, to: {tag: Far, key: f}}]
    children: [{each: m, tag: M, type: HAS, children: [{each: w, tag: W, type: HAS, key: $item}]}]
    access: {users: v}`, nil)
	for arguments, want := range map[string]string{
		"T x:y 007": `x\:y:7`, "Far 007": "007", "Account al": "al", "M x:1#0": "x:1#0", "M x 1 2": "x:1#2", "W x 1 2 a": "x:1#2#" + md5OfA,
	} {
		words := strings.Fields(arguments)
		if id, err := p.ID(words[0], words[1:]); string(id) != want || err != nil {
			t.Errorf("%s: got %s, %v; want %s", arguments, id, err, want)
		}
	}
	for arguments, want := range map[string]string{"Fra 1": `did you mean "Far"?`, "T x": "takes 2 values", "T x y": "not an integer"} {
		words := strings.Fields(arguments)
		_, err := p.ID(words[0], words[1:])
		checkRefusal(t, err, want)
	}
}

func TestFields(t *testing.T) {
	_, p := mustCompile(t, hashed+
		vertex("where: 'a.b > 1', links: [{type: L, each: list, to: {tag: U, key: inner}, key: $parent.outer}]")+
		"- {path: b, vertices: [{tag: P, key: 0}]}\n- {path: c, vertices: [{tag: W, key: id, props: {all: {type: json, field: $item}}}]}", nil)
	for i, want := range [][]string{{"a.b", "id", "list", "outer"}, nil, nil} {
		if got := p.Fields(i); !slices.Equal(got, want) {
			t.Errorf("source %d: got %q, want %q", i, got, want)
		}
	}
}

func TestTheManualsExampleCompiles(t *testing.T) {
	manual, err := os.ReadFile("../../docs/job.md")
	if err != nil {
		t.Fatal(err)
	}
	_, example, _ := strings.Cut(string(manual), "```yaml")
	example, _, _ = strings.Cut(example, "```")
	_, p := mustCompile(t, example, nil)
	var got strings.Builder
	for _, l := range p.Labels {
		fmt.Fprint(&got, l.Name)
		for _, c := range l.Columns {
			fmt.Fprintf(&got, " %s:%s", c.Name, c.Type)
		}
		fmt.Fprintln(&got)
	}
	checkFacts(t, got.String(), `
Customer id:string joined:datetime label:string
Ticket reference:string summary:string updated:datetime public:bool
VISIBLE_TO
Account name:string
Team name:string
OPENED_BY
TAGGED
Label
Message body:string time:datetime public:bool
HAS_MESSAGE
REFERRED campaign:string bonus:double`)
}
