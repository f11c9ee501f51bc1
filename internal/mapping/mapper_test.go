package mapping_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/idemgraph/idemgraph/internal/mapping"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source"
)

const (
	md5OfA = "0cc175b9c0f1b6a831c399e269772661"
	md5OfB = "92eb5ffee6ae2fec3ad71c777531578f"
)

var mapperCases = []struct{ name, source, data, want string }{
	{"nulls and empty strings", `
- {path: in.csv, nulls: ['\N'], vertices: [{tag: T, key: id, props: {n: int, s: string}}]}`,
		"id,n,s\na,,\"\"\nb,\\N,x\nc,0,NULL\nd,many,x\n,1,x\ne\n", `
T a n=null s=""
T b n=null s="x"
T c n=0 s="NULL"
rejected T d | field "n": "many" is not an integer...
keyless T | field "id" (key) is empty, and a key needs a value
keyless T | ...`},

	{"names by case, blanks and position", `
- {path: in.csv, vertices: [{tag: T, key: 0, props: {name: string, Name2: {type: string, field: NAME}, at: {type: date, field: created at}}}]}`,
		"id,NAME,name, Created At \n 007 ,up,low,1990/02/03\n", `
T 007 name="low" Name2="up" at="1990-02-03"`},

	{"keys of several parts", `
- {path: in.csv, vertices: [{tag: T, key: [a, {field: b, type: int}, {field: c, trim: false}]}]}`,
		"a,b,c\n1,023,x\n12,3,x\nx:y\\,1, z\n1,,x\n", `
T 1:23:x
T 12:3:x
T x\:y\\:1: z
keyless T | field "b" (key) is empty...`},

	{"templates and hashes", `
- {path: in.csv, vertices: [{tag: T, key: {template: '{{{a}}}_{b}'}, props: {h: {type: int, field: a, hash: true}, s: {type: string, template: '{b}!'}}}]}`,
		"a,b,c\n933,x,1\n,y,1\n,,1\n", `
T {933}_x h=599314006943454864 s="x!"
T {}_y h=null s="y!"
keyless T | key is empty...`},

	{"cells as they were written", `
- {path: in.csv, vertices: [{tag: T, key: id, where: '$text.n > "10" || $text[-1] == ""', props: {n: int}}]}`,
		"id,n\na,9\nb,010\nc,\n", `
T a n=9
T c n=null`},

	{"a key too long for the space", `
- {path: in.csv, vertices: [{tag: T, key: id}]}`,
		"id\n" + strings.Repeat("é", 33) + "\n", `
keyless T | field "id" (key): "` + strings.Repeat("é", 30) + `..." is 66 bytes, but the space's ids hold at most 64...`},

	{"edges, ranks and stubs", `
- path: in.csv
  edges:
  - {type: K, from: {tag: P, key: a}, to: {tag: P, key: b}, key: k}
  - {type: R, from: {tag: P, key: a}, to: {tag: P, key: b, props: {id: {type: string, field: b}}}, rank: r, dangling: stub}`,
		"a,b,k,r\nx,y,a,010\nx,y,,\n", `
K x -> y @3414815163700866188
R x -> y @10 stub id="y"
keyless K | field "k" (key) is empty...
keyless R | field "r" (rank) is empty...`},

	{"where, delete and latest", `
- path: in.csv
  vertices: [{tag: T, key: id, where: 'kind != "test" && (n > 1 || gone)', delete: gone, latest: v, props: {n: int, v: int, d: date}}]`,
		"id,kind,n,v,d,gone\na,x,2,1,,\nb,test,many,1,,\nc,x,,1,,no\nd,x,,7,junk,yes\ne,x,many,3,,\nf,x,2,,,\ng,x,2,,,true\n", `
T a n=2 v=1 d=null
delete T d v=7
rejected T e v=3 | where ...
rejected T f | field "v" is empty, but ` + "`latest`" + `...
rejected T g | field "v" is empty...`},

	{"expressions", `
- path: in.csv
  vertices:
  - tag: T
    key: {expr: 'md5(lower(first))'}
    props:
      label: {type: string, expr: 'first + " " + last'}
      at: {type: datetime, field: Created At, format: '%d.%m.%Y %H:%M', zone: Europe/Berlin}
      month: {type: string, expr: 'strftime($env["Created At"], "%Y-%m")'}
      later: {type: datetime, expr: '$env["Created At"] + duration("1h")'}
      half: {type: int, expr: 'int(type) / 2'}`,
		"first,last,Created At,type\nA,Z,01.07.2020 01:30,4\nB,,01.07.2020 01:30,4\nB,Y,01.07.2020 01:30,5\n", `
T ` + md5OfA + ` label="A Z" at="2020-06-30T23:30:00.000000Z" month="2020-06" later="2020-07-01T00:30:00.000000Z" half=2
rejected T ` + md5OfB + ` | prop label ...
rejected T ` + md5OfB + ` | prop half: "2.5" is not a whole number...`},

	{"spellings of an importer config", `
- path: in.csv
  header: false
  vertices:
  - tag: T
    key: 0
    props:
      s: {type: string, field: 1, format: ngql}
      n: {type: int, field: 2, format: ngql}
      o: {type: string, field: 3, format: ngql, nulls: [_], fallback: [4], default: none}`,
		"a,,0x1F,_,b\nb,NULL,NULL,_,_\nc,x,1e3,,b\n", `
T a s="" n=31 o="b"
T b s="NULL" n=null o="none"
T c s="x" n=1000 o=""`},

	{"JSON values", `
- {path: in.jsonl, vertices: [{tag: T, key: id, where: 'n == nil || n > 0', props: {c: {type: string, field: c.id}, j: json, f: {type: int, field: l.0}}}]}`,
		`{"id":42,"c":{"id":7},"j":{"b":[1,null,"é\n"],"a":true},"l":[5]}
{"ID":"a","c.id":"flat","c":{"id":"nested"}}
{"id":"b","c":{"id":[1]}}
{"id":"c","n":"one"}
{"id":"d","c":null}`, `
T 42 c="7" j="{\"b\":[1,null,\"é\\n\"],\"a\":true}" f=5
T a c="flat" j=null f=null
rejected T b | field "c.id" (prop c) is a list or an object...
rejected T c | where ` + "`n == nil || n > 0`" + ` compares text with a number...
T d c=null j=null f=null`},

	{"each over objects and split text", `
- path: in.jsonl
  vertices: [{tag: T, each: by, key: [$parent.id, $key], props: {n: {type: int, field: $item}, i: {type: int, field: $index}}}]
  edges: [{type: E, each: to, split: ;, from: {tag: P, key: $parent.id}, to: {tag: P, key: $item}, where: '$item != $parent.id'}]`,
		`{"id":"a","by":{"x":1,"y":2},"to":"b; a;;c;"}
{"id":"b","by":"text"}`, `
T a:x n=1 i=0
T a:y n=2 i=1
E a -> b
E a -> c
keyless T | field "by" (each): "text" is not a list or an object...`},

	{"links", `
- path: in.jsonl
  vertices:
  - tag: T
    key: id
    links:
    - {type: BY, to: {tag: C, key: customer.id}}
    - {type: HAS, each: items, to: {tag: I, key: sku}, where: 'sku != "skip"', props: {n: int}}`,
		`{"id":"a","customer":{"id":"c"},"items":[{"sku":"x","n":1},{"sku":"y","n":"?"},{"sku":"skip"},{"sku":[]},{"n":2}]}
{"id":"b","customer":null}
{"id":"c","items":7}`, `
T a
  BY -> c
  HAS -> x n=1
  rejected HAS -> y | HAS from items[1]: field "n": "?" is not an integer...
  keyless HAS | HAS from items[3]: field "sku" (key) is a list...
T b
rejected T c | field "items" (each)...`},

	{"children", `
- path: in.jsonl
  vertices:
  - tag: T
    key: id
    children:
    - each: messages
      tag: M
      type: HAS
      where: '!hidden'
      props: {n: int}
      links: [{type: ABOUT, to: {tag: T, key: $parent.id}}]
      children: [{each: words, tag: W, type: HAS, key: $item, props: {of: {type: string, field: $parent.$parent.id}}}]
    - {tag: A, type: AT, props: {city: {type: string, field: address.city}}}`,
		`{"id":"t","address":{"city":"Oslo"},"messages":[{"n":1,"words":["a","b","a"]},{"hidden":true},{"n":3,"words":["a"]}]}
{"id":"u","messages":[{"n":1},{"n":1.5}]}`, `
T t
  M t#0 n=1
    ABOUT -> t
    W t#0#` + md5OfA + ` of="t"
    W t#0#` + md5OfB + ` of="t"
    W t#0#` + md5OfA + `#1 of="t"
  M t#2 n=3
    ABOUT -> t
    W t#2#` + md5OfA + ` of="t"
  A t#0 city="Oslo"
rejected T u | M from messages[1]: field "n": "1.5" is not a whole number...`},

	{"access", `
- path: in.jsonl
  vertices:
  - tag: T
    key: id
    where: '!draft'
    props: {n: int}
    children: [{each: parts, tag: P, type: HAS}]
    access: {users: viewers, teams: {field: groups, split: ','}, public: open}`,
		`{"id":"a","viewers":["bo","al","bo",null],"groups":"x, y","open":true,"parts":[{}]}
{"id":"b","viewers":"al","n":"?"}
{"id":"c","viewers":["al"],"draft":true,"open":true}
{"id":"d","viewers":["al",{}],"open":true}
{"id":"e","viewers":["al"],"open":"perhaps"}`, `
T a n=null public=true public
  VISIBLE_TO -> al stub name="al"
  VISIBLE_TO -> bo stub name="bo"
  VISIBLE_TO -> x stub name="x"
  VISIBLE_TO -> y stub name="y"
  P a#0 public=true
rejected T b | field "n"...
  VISIBLE_TO -> al stub name="al"
filtered T c public
  VISIBLE_TO -> al stub name="al"
rejected T d | field "viewers" (access) is not a name or a list of names...
rejected T e | field "open" (public): "perhaps" is not a bool...`},

	{"a broken row still names the record whose access it ends", `
- {path: in.csv, vertices: [{tag: T, key: id, access: {users: who}}]}`,
		"id,who\na,al\nb,al,extra\n", `
T a
  VISIBLE_TO -> al stub name="al"
malformed T b | ...`},

	{"mirror: from sees a key with no edges", `
- {path: in.jsonl, mirror: from, edges: [{type: E, each: to, from: {tag: P, key: $parent.id}, to: {tag: P, key: $item}, where: '$item != "x"'}]}`,
		`{"id":"a","to":["b","x"]}
{"id":"b","to":[]}`, `
E a -> b
filtered E a -> x
filtered E b`},
}

func TestFacts(t *testing.T) {
	for _, c := range mapperCases {
		t.Run(c.name, func(t *testing.T) {
			j, p := mustCompile(t, keyed+c.source, nil)
			got, err := run(j, p, p.NewMapper(), c.data)
			if err != nil {
				t.Fatal(err)
			}
			checkFacts(t, got, c.want)
		})
	}
}

func TestValuesAreCheckedAgainstStoredColumns(t *testing.T) {
	required := column("s", "fixed_string(4)")
	required.NotNull = true
	schema := stored(&model.Label{Name: "T", Columns: []model.Column{column("other", "int"), column("n", "int8"), required, column("f", "float")}})
	j, p := mustCompile(t, keyed+"- {path: in.csv, vertices: [{tag: T, key: id, props: {new: bool, s: string, n: int, f: double}}]}", schema)
	got, err := run(j, p, p.NewMapper(), "id,new,s,n,f\na,y,abcd,127,0.1\nb,y,x,300,1\nc,y,abcdef,1,1\nd,y,,1,1\n")
	if err != nil {
		t.Fatal(err)
	}
	checkFacts(t, got, `
T a n=127 s="abcd" f=0.1 new=true
rejected T b | field "n": "300" is out of range for int8...
rejected T c | field "s": "abcdef" is 6 bytes...
rejected T d | field "s" is empty, but the column T.s is NOT NULL...`)
	if label, rule := p.Labels[0], p.Rules[0]; label.StoredColumns != 4 || !slices.Equal(rule.Columns, []int{1, 2, 3, 4}) {
		t.Errorf("%d stored columns, and the rule sets %v", label.StoredColumns, rule.Columns)
	}
}

func TestJobErrorsFoundInTheData(t *testing.T) {
	for _, c := range []struct{ mapping, data, want string }{
		{"key: id", "ident,name\na,b\n", `has no column "id"`},
		{"key: id, props: {nmae: string}", "id,name\na,b\n", `did you mean "name"?`},
		{"key: id", "id,id\na,b\n", "choose one by its position, 0 or 1"},
		{"key: 2", "id,name\na,b\n", "has no column 2"},
		{"key: spare", "id,name\na,b\n", `has no column "spare"`},
		{"key: id, where: age > 3", "id,age\na,4\n", "compares text with a number"},
		{"key: id, where: 'age in [3, 4]'", "id,age\na,4\n", "compares text with a number"},
		{`key: id, where: 'age == "4"', props: {age: int}`, "id,age\na,4\n", "compares text with a number"},
	} {
		j, p := mustCompile(t, keyed+"- {path: in.csv, optional: [spare], vertices: [{tag: T, "+c.mapping+"}]}", nil)
		_, err := run(j, p, p.NewMapper(), c.data)
		checkRefusal(t, err, "job.yaml:4:", c.want)
	}
}

func TestEachFileIsBoundByItsOwnHeader(t *testing.T) {
	j, p := mustCompile(t, keyed+"- {path: in.csv, optional: [age], vertices: [{tag: T, key: id, props: {name: string, age: int}}]}", nil)
	m := p.NewMapper()
	for data, want := range map[string]string{"id,name,age\na,Elm,3\n": `T a name="Elm" age=3`, "name,id\nOak,b\n": `T b name="Oak" age=null`} {
		got, err := run(j, p, m, data)
		if err != nil {
			t.Fatal(err)
		}
		checkFacts(t, got, want)
	}
}

func TestUnseenFields(t *testing.T) {
	j, p := mustCompile(t, keyed+`- path: in.jsonl
  optional: [extra, parts.note]
  vertices:
  - tag: T
    key: id
    delete: gone
    props: {nmae: string, rare: int, deep: {type: int, field: extra.x}, owner: {type: int, field: owner.id}}
    links: [{type: L, to: {tag: T, key: parnet}}]
    children: [{each: parts, tag: P, type: HAS, props: {note: string}}, {each: none, tag: N, type: HAS, props: {x: int}}]
`, nil)
	mappers := []*mapping.Mapper{p.NewMapper(), p.NewMapper(), p.NewMapper()}
	for i, data := range []string{`{"id":1,"name":"a","parent":2,"parts":[{}],"none":[],"owner":null}`, `{"id":2,"rare":null,"owner":null}`} {
		if _, err := run(j, p, mappers[i], data); err != nil {
			t.Fatal(err)
		}
	}
	var got strings.Builder
	for _, u := range p.Unseen(mappers) {
		fmt.Fprintf(&got, "%s[%d] %v\n", u.Label.Name, u.Column, u.Err)
	}
	const cure = "; if it may be absent, list it under the source's `optional`"
	checkFacts(t, got.String(), `
T[0] job.yaml:10: no record of in.jsonl has the field "nmae"`+cure+`; did you mean "name"?
T[-1] job.yaml:7: no record of in.jsonl has the field "gone"...
L[-1] job.yaml:11: no record of in.jsonl has the field "parnet"`+cure+`; did you mean "parent"?`)

	onlyDeletes := p.NewMapper()
	if _, err := run(j, p, onlyDeletes, `{"id":1,"gone":true}`); err != nil {
		t.Fatal(err)
	}
	if unseen := p.Unseen([]*mapping.Mapper{onlyDeletes}); unseen != nil {
		t.Errorf("a delete needs only its key, but got %v", unseen[0].Err)
	}
}

func mapOne(t *testing.T, p *mapping.Program, sourceIndex int, rec source.Record) mapping.Fact {
	t.Helper()
	m := p.NewMapper()
	if err := m.Bind(sourceIndex, &source.Chunk{}); err != nil {
		t.Fatal(err)
	}
	facts, err := m.Map(&rec)
	if err != nil || len(facts) != 1 {
		t.Fatalf("got %d facts and %v", len(facts), err)
	}
	return facts[0]
}

func object(namesAndTexts ...string) source.Record {
	node := source.Node{Kind: source.Object}
	for pair := range slices.Chunk(namesAndTexts, 2) {
		node.Items = append(node.Items, source.Node{Kind: source.String, Name: []byte(pair[0]), Text: []byte(pair[1])})
	}
	return source.Record{Value: node}
}

func TestTombstoneDeletesWithNoVersion(t *testing.T) {
	_, p := mustCompile(t, keyed+"- {url: 'kafka://h/t', vertices: [{tag: T, key: id, where: 'v > 1', latest: v, props: {v: int}}]}", nil)
	rec := object("id", "a")
	rec.Tombstone = true
	var got strings.Builder
	spell(&got, p, []mapping.Fact{mapOne(t, p, 0, rec)}, "")
	checkFacts(t, got.String(), "delete T a")
	if !p.Rules[0].Deletes {
		t.Error("the rule of a stream does not say that it deletes")
	}
}

func TestEndFindsVertexByAlias(t *testing.T) {
	_, p := mustCompile(t, `name: t
sources:
- {path: a, edges: [{type: E, from: {tag: Port, key: a}, to: {tag: [Port, Airport], key: b, by: code}}]}
- {path: b, vertices: [{tag: Airport, key: id}]}
- {path: c, vertices: [{tag: Port, key: id, props: {code: {type: string, field: locode}}}]}`, nil)
	edge := mapOne(t, p, 0, object("a", "1", "b", " OSL"))
	airport, port := mapOne(t, p, 1, object("id", "1", "code", "OSL")), mapOne(t, p, 2, object("id", "1", "locode", "OSL"))
	if want := slices.Concat(port.Aliases, airport.Aliases); !slices.Equal(edge.To.Aliases, want) || want[0] == want[1] {
		t.Errorf("the end looks for %x, and the vertices have %x", edge.To.Aliases, want)
	}
	if !slices.Equal(edge.Key.Src, port.Key.Src) || edge.Key.Dst != nil {
		t.Errorf("the edge's key is %v", edge.Key)
	}
}

func TestStubAndVertexShareTheirIdentity(t *testing.T) {
	_, p := mustCompile(t, `name: t
sources:
- {path: a, edges: [{type: E, from: {tag: User, key: a}, to: {tag: User, key: a}, dangling: stub}]}
- {path: b, vertices: [{tag: User, namespace: people, trim: false, key: id}]}`, nil)
	edge, vertex := mapOne(t, p, 0, object("a", " x")), mapOne(t, p, 1, object("id", " x"))
	if !slices.Equal(edge.Key.Dst, vertex.Key.Src) || edge.To.Check != vertex.Check || string(vertex.Name) != " x" {
		t.Errorf("the end is %s/%x, and the vertex %q is %s/%x", edge.Key.Dst, edge.To.Check, vertex.Name, vertex.Key.Src, vertex.Check)
	}
}

func FuzzMap(f *testing.F) {
	for i, c := range mapperCases {
		f.Add(uint8(i), c.data)
	}
	f.Fuzz(func(t *testing.T, which uint8, data string) {
		j, p := mustCompile(t, keyed+mapperCases[int(which)%len(mapperCases)].source, nil)
		m := p.NewMapper()
		first, _ := run(j, p, m, data)
		if again, _ := run(j, p, m, data); again != first {
			t.Errorf("a used mapper gave\n%s\nand a new one\n%s", again, first)
		}
	})
}
