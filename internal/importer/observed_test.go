package importer_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/idemgraph/idemgraph/internal/source/servertest"
)

// These are the inputs on which nebula-importer loses or changes data. Their
// names are those of the table in docs/from-nebula-importer.md.

// tagOf maps a.csv to T, with its second column as v. options go into the source.
func tagOf(propType, options string) string {
	return fmt.Sprintf("[{path: a.csv, tags: [{name: T, id: {index: 0}, props: [{name: v, type: %s, index: 1}]}], %s}]", propType, options)
}

// rows spells vertices of T from pairs of an id and the JSON of v.
func rows(pairs ...string) (lines string) {
	for i := 0; i < len(pairs); i += 2 {
		lines += fmt.Sprintf(`{"tag":"T","vid":"%s","props":{"v":%s}}`+"\n", pairs[i], pairs[i+1])
	}
	return lines
}

// repeated formats the numbers below n, but for one.
func repeated(format string, n, without int) string {
	var text strings.Builder
	for i := range n {
		if i != without {
			fmt.Fprintf(&text, format, i)
		}
	}
	return text.String()
}

const (
	textTag, intTag = "CREATE TAG T(v string)", "CREATE TAG T(v int)"
	edgeType        = "CREATE EDGE E(v string)"
	edgeOf          = "edges: [{name: E, src: {id: {index: 0}}, dst: {id: {index: 1}}, props: [{name: v, index: 2}]}]"
	withHeader      = "csv: {withHeader: true}"
	numberedRow     = `{"tag":"T","vid":"%04d","props":{"v":%[1]d}}` + "\n"
)

var wide = strings.Repeat("x", 100_000)

var observed = []struct {
	name, ids, schema, sources string
	// a and b are the content of a.csv and b.csv.
	a, b  string
	exit  int
	says  string
	graph string
}{
	{name: "L1 stray quote and extra field", a: "a,1\nb,x\"y\nc,3,more\nd,4\n", exit: 1, says: "Records{Finished: 4, Failed: 2", graph: rows("a", `"1"`, "d", `"4"`)},
	{name: "L2 stray quote on line 1", a: "a,x\"y,z\nb,2,z\nc,3,z\n", exit: 1, says: "quote is out of place", graph: rows("b", `"2"`, "c", `"3"`)},
	{name: "L2 title above the header", sources: tagOf("STRING", withHeader), a: "Report\nid,v\na,1\nb,2\n", exit: 1, says: "remove the title", graph: rows("a", `"1"`, "b", `"2"`)},
	{name: "L2 title and no header", a: "Report\na,1\nb,2\n", exit: 1, says: "only 1 of the 2 cells", graph: rows("a", `"1"`, "b", `"2"`)},
	{name: "L3 unclosed quote", a: "a,1\nb,\"2\nc,3\nd,4\n", exit: 1, says: "never closed", graph: rows("a", `"1"`, "c", `"3"`, "d", `"4"`)},
	{name: "L4 folder", sources: "[{path: ., tags: [{name: T, id: {}}]}]", exit: 1, says: "is a folder"},
	{name: "L4 quote as delimiter", sources: tagOf("STRING", `csv: {delimiter: '"'}`), exit: 1, says: "csv.delimiter"},
	{name: "L5 misspelt", sources: "[{path: a.csv, tgas: [{name: T, id: {}}]}]", exit: 1, says: `did you mean "tags"`},
	{name: "L5 misplaced", sources: "[{path: a.csv, csv: {tags: [{name: T, id: {}}]}}]", exit: 1, says: "indentation"},
	{name: "W3 octal", schema: intTag, sources: tagOf("INT", ""), a: "a,010\nb,01730\nc,01581\n", graph: rows("a", "10", "b", "1730", "c", "1581")},
	{
		name: "W3 octal ids and ranks", ids: intIDs, schema: "CREATE EDGE E()", a: "010,8\n8,010\n",
		sources: "[{path: a.csv, edges: [{name: E, src: {id: {type: INT}}, dst: {id: {type: INT, index: 1}}, rank: {}}]}]",
		graph:   `{"edge":"E","src":8,"dst":10,"rank":8,"props":{}}` + "\n" + `{"edge":"E","src":10,"dst":8,"rank":10,"props":{}}` + "\n",
	},
	{
		name: "W4 cells as code", schema: intTag, sources: tagOf("INT", ""), exit: 1, says: "4 of 5 records", graph: rows("e", "5"),
		a: "a,2020-01-05\nb,1/2\nc,2.6\nd,\"1); INSERT VERTEX T(v) VALUES \"\"x\"\":(2\"\ne,5\n",
	},
	{
		name: "W5 T12 awkward text", exit: 1, says: "2 of 6 records",
		a:     "a,\x1b\a\v\x00\nb,\U0001fae9\x1bab\nc,\xe9\nd,\"\"\"\\\t😀{\"\"k\"\": 1}\"\ne,\xff\nf,\"x\r\ny\"\n",
		graph: rows("a", `"\u001b\u0007\u000b\u0000"`, "b", "\"\U0001fae9\\u001bab\"", "d", `"\"\\\t😀{\"k\": 1}"`, "f", `"x\r\ny"`),
	},
	{name: "W6 T8 BOM", a: "\ufeffa,1\n", graph: rows("a", `"1"`)},
	{name: "T8 BOM and quoted header", sources: tagOf("STRING", withHeader), a: "\ufeff\"id\",\"v\"\na,1\n", graph: rows("a", `"1"`)},
	{name: "T8 missing key column", sources: "[{path: a.csv, tags: [{name: T, id: {index: 2}}]}]", a: "a,1\n", exit: 1, says: "has no column 2"},
	{name: "W7 CRLF", a: "a,\"x\r\ny\"\r\n", graph: rows("a", `"x\r\ny"`)},
	{name: "W8 T6 joined ids", sources: "[{path: a.csv, tags: [{name: T, id: {concatItems: [0, 1]}}]}]", a: "1,23\n12,3\n4,5\n", exit: 1, says: "collision"},
	{name: "W8 a row of empty cells", sources: "[{path: a.csv, tags: [{name: T, id: {concatItems: [0, 1]}}]}]", a: "1,23\n,\n", graph: rows("123", "null")},
	{name: "W8 empty id", sources: "[{path: a.csv, tags: [{name: T, id: {concatItems: [0, 1]}}]}]", a: "1,23,x\n,,x\n", exit: 1, says: "key needs a value", graph: rows("123", "null")},
	{
		name: "W9 T5 parallel edges", schema: edgeType, sources: "[{path: a.csv, " + edgeOf + "}]", a: "a,b,t1\na,b,t2\na,b,t1\n",
		says: "1 key whose records differ", graph: `{"edge":"E","src":"a","dst":"b","rank":0,"props":{"v":"t1"}}` + "\n",
	},
	{name: "W10 long text", schema: "CREATE TAG T(v fixed_string(4))", a: "a,abcdef\nb,abcd\n", exit: 1, says: "holds 4", graph: rows("b", `"abcd"`)},
	{
		name: "W11 two files", schema: "CREATE TAG T(v string, w string)", a: "a,1\n", b: "a,2\n", graph: `{"tag":"T","vid":"a","props":{"v":"1","w":"2"}}` + "\n",
		sources: "[{path: a.csv, tags: [{name: T, id: {}, props: [{name: v, index: 1}]}]}, {path: b.csv, tags: [{name: T, id: {}, props: [{name: w, index: 1}]}]}]",
	},
	{name: "F1 one bad integer", schema: intTag, sources: tagOf("INT", ""), a: repeated("%04d,%[1]d\n", 1000, 500) + "0500,x\n", exit: 1, says: `"line":1000`, graph: repeated(numberedRow, 1000, 500)},
	{name: "T1 stray quote and short row", a: "a,1\nb,x\"y\nc\nd,4\n", exit: 1, says: "2 of 4 records", graph: rows("a", `"1"`, "d", `"4"`)},
	{name: "T2 bad values", schema: "CREATE TAG T(v int8)", sources: tagOf("INT", ""), a: repeated("%04d,%[1]d\n", 100, -1) + "a,many\nb,300\n", exit: 1, says: "2 of 102 records", graph: repeated(numberedRow, 100, -1)},
	{
		name: "T3 dangling edge", schema: "CREATE TAG T(); " + edgeType, a: "a,a,x\na,b,y\n", says: "Dangling: 1 edge",
		sources: "[{path: a.csv, tags: [{name: T, id: {}}], " + edgeOf + "}]",
		graph: `{"tag":"T","vid":"a","props":{}}` + "\n" + `{"edge":"E","src":"a","dst":"a","rank":0,"props":{"v":"x"}}` + "\n" +
			`{"edge":"E","src":"a","dst":"b","rank":0,"props":{"v":"y"}}` + "\n",
	},
	{name: "T4 one key in two files", sources: strings.Replace(tagOf("STRING", ""), "a.csv", "'?.csv'", 1), a: "a,red\n", b: "a,blue\n", says: "1 key whose records differ", graph: rows("a", `"blue"`)},
	{name: "T6 long id", a: strings.Repeat("k", 300) + ",1\nb,2\n", exit: 1, says: "hold at most 16", graph: rows("b", `"2"`)},
	{name: "T11 large rows", a: repeated("%04d,"+wide+"\n", 100, -1) + "big," + strings.Repeat(wide, 50) + "\n", exit: 1, says: "1 of 101 records", graph: repeated(rows("%04d", `"`+wide+`"`), 100, -1)},
	{
		name: "T16 two nulls", schema: intTag, a: "a,\nb,\\N\nc,3\n", graph: rows("a", "null", "b", "null", "c", "3"),
		sources: `[{path: a.csv, tags: [{name: T, id: {}, props: [{name: v, type: INT, index: 1, nullable: true, nullValue: '\N'}]}]}]`,
	},
	{name: "T17 numbers", schema: intTag, sources: tagOf("INT", ""), a: "007,9007199254740993\n7,010\na,4-1\nb,2.5\n", exit: 1, says: "2 of 4 records", graph: rows("007", "9007199254740993", "7", "10")},
	{
		name: "T17 T18 times", schema: "CREATE TAG T(v datetime)", sources: tagOf("DATETIME", ""), exit: 1, says: "1 of 3 records",
		a:     "a,2024-02-29T20:00:00+08:00\nb,2024-02-29T12:00:00Z\nc,2024-02-30T12:00:00\n",
		graph: rows("a", `"2024-02-29T12:00:00.000000Z"`, "b", `"2024-02-29T12:00:00.000000Z"`),
	},
	{
		name: "T24 headers that differ", sources: strings.Replace(tagOf("STRING", withHeader), "a.csv", "'?.csv'", 1),
		a: "id,name\na,Ann\n", b: "name,id\nBob,b\n", exit: 1, says: "b.csv",
	},
	{
		name: "modes in order", a: "a,1\nb,2\nc,3\n", b: "a,4\nb,5\n", graph: rows("a", `"4"`, "c", `"3"`),
		sources: `[{path: b.csv, tags: [{name: T, mode: DELETE, id: {}}]}, {path: a.csv, tags: [{name: T, id: {}, props: &v [{name: v, index: 1}]}]},
			{path: b.csv, tags: [{name: T, mode: UPDATE, id: {}, props: *v}, {name: T, mode: DELETE, id: {}, filter: {expr: 'Record[0] == "b"'}}]}]`,
		says: "Failed: 0",
	},
	{
		name: "a filter that minds the width", a: "a,1\n", b: "b,2,no\nc,3,yes\n", graph: rows("a", `"1"`, "c", `"3"`),
		sources: `[{path: '?.csv', tags: [{name: T, id: {}, props: [{name: v, index: 1}], filter: {expr: 'len(Record) < 3 || Record[2] == "yes"'}}]}]`,
	},
	{
		name: "joined ids that another mapping has too", a: "1,23,123\n", graph: rows("123", "null"),
		sources: "[{path: a.csv, tags: [{name: T, id: {concatItems: [0, 1]}}, {name: T, id: {index: 2}}]}]",
	},
	{name: "T1 stray quote on line 1", a: "a,x\"y\nb,2\nc\nd,4\n", exit: 1, says: "2 of 4 records", graph: rows("b", `"2"`, "d", `"4"`)},
	{
		name: "T4 one key in two sources", a: "a,red\n", b: "a,blue\n", says: "1 key whose records differ", graph: rows("a", `"red"`),
		sources: "[{path: b.csv, tags: &tags [{name: T, id: {}, props: [{name: v, index: 1}]}]}, {path: a.csv, tags: *tags}]",
	},
	{
		name: "T4 T6 a long key that is hashed", ids: intIDs, sources: "[{path: a.csv, tags: [{name: T, id: {function: hash}}]}]",
		a: strings.Repeat("k", 300) + "\n", graph: `{"tag":"T","vid":-3989095442730179090,"props":{"v":null}}` + "\n",
	},
	{
		name: "T5 text as a rank", schema: "CREATE EDGE E()", a: "a,b,t1\na,b,2\n", exit: 1, says: "1 of 2 records",
		sources: "[{path: a.csv, edges: [{name: E, src: {id: {}}, dst: {id: {index: 1}}, rank: {index: 2}}]}]",
		graph:   `{"edge":"E","src":"a","dst":"b","rank":2,"props":{}}` + "\n",
	},
	{name: "T6 joined ids with a separator", sources: "[{path: a.csv, tags: [{name: T, id: {concatItems: [0, _, 1]}}]}]", a: "1,23\n12,3\n", graph: rows("1_23", "null", "12_3", "null")},
	{name: "T24 one name twice", sources: tagOf("STRING", withHeader), a: "id,id\na,1\n", graph: rows("a", `"1"`)},
	{name: "a header with no names", sources: tagOf("STRING", withHeader), a: ",\na,1\n", graph: rows("a", `"1"`)},
	{name: "INT for a bool column", schema: "CREATE TAG T(v bool)", sources: tagOf("INT", ""), a: "a,true\nb,0\n", graph: rows("a", "true", "b", "false")},
	{name: "TIMESTAMP for an int column", schema: intTag, sources: tagOf("TIMESTAMP", ""), a: "a,2020-01-01T00:00:00\n", graph: rows("a", "1577836800")},
	{name: "a glob in which ! is a character", sources: strings.Replace(tagOf("STRING", ""), "a.csv", "'[!a].csv'", 1), a: "a,1\n", b: "b,2\n", graph: rows("a", `"1"`)},
	{
		name: "a filter that counts bytes", a: "a,é\nb,éé\n", graph: rows("a", `"é"`),
		sources: `[{path: a.csv, tags: [{name: T, id: {}, props: [{name: v, index: 1}], filter: {expr: '"é" != "" && len(Record[1]) == 2 && all(Record, {len(#) < 3})'}}]}]`,
	},
	{name: "a prop that the schema lacks", schema: "CREATE TAG T(vv string)", a: "a,1\n", exit: 1, says: `has no prop v: add it to the schema first; did you mean "vv"?`},
	{name: "a tag that the schema lacks", schema: edgeType, a: "a,1\n", exit: 1, says: "has no tag T"},
	{name: "update of an absent row", sources: strings.Replace(tagOf("STRING", ""), "name: T", "name: T, mode: update", 1), a: "a,1\n", exit: 1, says: "1 of 1 records"},
}

func TestObserved(t *testing.T) {
	t.Parallel()
	for _, c := range observed {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, sharedCluster(t))
			s.write("a.csv", c.a)
			s.write("b.csv", c.b)
			config := s.config(s.creating(cmp.Or(c.ids, stringIDs), cmp.Or(c.schema, textTag)), cmp.Or(c.sources, tagOf("STRING", "")))
			s.run("-c", config).expect(t, c.exit, c.says)
			checkLines(t, sorted(s.graph()), sorted(c.graph))
		})
	}
}

func lookUp(v string) string { return fmt.Sprintf("LOOKUP ON T WHERE T.v == %q YIELD id(vertex)", v) }

func TestW1T20IndexesStayRight(t *testing.T) {
	t.Parallel()
	s := newSite(t, sharedCluster(t))
	s.write("a.csv", "")
	s.run("-c", s.config(s.creating(stringIDs, textTag), tagOf("STRING", ""))).expect(t, 0)
	s.space.Await("CREATE TAG INDEX by_v ON T(v(8))")
	s.space.Await(lookUp("red"))
	for _, colour := range []string{"red", "blue"} {
		s.write("a.csv", "a,"+colour+"\n")
		s.run("-c", s.config("{}", strings.Replace(tagOf("STRING", ""), "name: T", "name: T, ignoreExistedIndex: true", 1))).expect(t, 0)
	}
	checkLines(t, fmt.Sprint(s.space.Query(lookUp("red")), s.space.Query(lookUp("blue"))), "[] [[a]]")
}

func TestT20IndexesInHooksNeedNoWait(t *testing.T) {
	t.Parallel()
	s := newSite(t, sharedCluster(t))
	load := func(rows, hooks string) {
		s.write("a.csv", rows)
		s.run("-c", s.config(hooks, tagOf("STRING", ""))).expect(t, 0)
	}
	hook := func(when, statement string) string {
		return fmt.Sprintf("{%s: [{statements: [USE %s, %q]}]}", when, s.space.Name, statement)
	}
	load("a,red\n", s.creating(stringIDs, textTag))
	load("b,blue\n", hook("before", "CREATE TAG INDEX by_v ON T(v(8))"))
	checkLines(t, fmt.Sprint(s.space.Query(lookUp("red")), s.space.Query(lookUp("blue"))), "[] [[b]]")
	load("", hook("after", "REBUILD TAG INDEX by_v;"))
	checkLines(t, fmt.Sprint(s.space.Query(lookUp("red"))), "[[a]]")
}

func TestW2TheLastVersionWinsInBothDirections(t *testing.T) {
	t.Parallel()
	s := newSite(t, sharedCluster(t))
	s.write("a.csv", strings.Repeat(repeated("%04d,b,old\n", 128, -1), 39)+repeated("%04d,b,new\n", 128, -1))
	s.run("-c", s.config(s.creating(stringIDs, edgeType), "[{path: a.csv, "+edgeOf+"}]")).expect(t, 0, "128 keys whose records differ")
	checkLines(t, s.graph(), repeated(`{"edge":"E","src":"%04d","dst":"b","rank":0,"props":{"v":"new"}}`+"\n", 128, -1))
	backwards := s.space.Query(`GO FROM "b" OVER E REVERSELY YIELD src(edge) AS src, E.v AS v | ORDER BY $-.src`)
	checkLines(t, fmt.Sprint(backwards), "["+strings.TrimSpace(repeated("[%04d new] ", 128, -1))+"]")
}

func TestT7T19StateSendsOnlyChanges(t *testing.T) {
	t.Parallel()
	s := newSite(t, sharedCluster(t))
	sources := strings.TrimSuffix(tagOf("STRING", ""), "]") + ", {path: b.csv, " + edgeOf + "}]"
	creating := s.creating(stringIDs, textTag+"; "+edgeType)
	s.write("a.csv", "other,0\n")
	s.write("b.csv", "")
	s.run("-c", s.config(creating, sources)).expect(t, 0)
	load := func(hooks, vertices, edges string, sent int) (graph string) {
		s.write("a.csv", vertices)
		s.write("b.csv", edges)
		config := s.config(hooks, sources)
		s.run("-c", config, "--state", filepath.Join(s.dir, "state"), "--json").expect(t, 0, fmt.Sprintf(`"sent":%d,`, sent))
		return s.run("dump", s.convert(config), "--target", s.space.URL).stdout
	}
	const edge = `{"edge":"E","src":"a","dst":"b","rank":0,"props":{"v":"x"}}`
	load("{}", "a,1\nb,2\n", "", 2)
	load("{}", "a,1\nb,2\n", "", 0)
	load("{}", "a,1\nb,3\n", "", 1)
	checkLines(t, load("{}", "a,1\nb,3\n", "a,b,x\n", 1), rows("a", `"1"`, "b", `"3"`, "other", `"0"`)+edge)

	again := strings.Replace(creating, "CREATE SPACE", "DROP SPACE "+s.space.Name+"; CREATE SPACE", 1)
	checkLines(t, load(again, "a,1\nb,3\n", "a,b,x\n", 3), rows("a", `"1"`, "b", `"3"`)+edge)
}

func TestT18AnUpdateKeepsItsOffset(t *testing.T) {
	t.Parallel()
	s := newSite(t, sharedCluster(t))
	s.write("a.csv", "a,2020-01-01\n")
	s.run("-c", s.config(s.creating(stringIDs, "CREATE TAG T(v datetime, w int DEFAULT 1)"), tagOf("DATETIME", ""))).expect(t, 0)
	s.write("a.csv", "a,2024-02-29T20:00:00+08:00\n")
	s.run("-c", s.config("{}", strings.Replace(tagOf("DATETIME", ""), "name: T", "name: T, mode: UPDATE", 1))).expect(t, 0)
	checkLines(t, s.graph(), rows("a", `"2024-02-29T12:00:00.000000Z","w":1`))
}

func TestAConvertedJobAppends(t *testing.T) {
	t.Parallel()
	s := newSite(t, sharedCluster(t))
	s.write("a.csv", "a,1\n")
	s.run("-c", s.config(s.creating(stringIDs, textTag), tagOf("STRING", ""))).expect(t, 0)
	s.write("a.csv", "b,2\n")
	checkLines(t, s.applyAndVerify(s.convert(s.config("{}", tagOf("STRING", ""))), s.space.URL), rows("a", `"1"`, "b", `"2"`))
}

func TestT22SchemaInAHookNeedsNoWait(t *testing.T) {
	t.Parallel()
	s := newSite(t, sharedCluster(t))
	s.write("a.csv", "")
	s.run("-c", s.config(s.creating(stringIDs, edgeType), "[{path: a.csv, "+edgeOf+"}]")).expect(t, 0)
	for id, first := range []string{"", "DROP SPACE " + s.space.Name + "; "} {
		s.write("a.csv", fmt.Sprint(id, ",1\n"))
		hooks := strings.Replace(s.creating(stringIDs, textTag), "CREATE SPACE", first+"CREATE SPACE", 1)
		s.run("-c", s.config(hooks, tagOf("STRING", ""))).expect(t, 0)
		checkLines(t, s.graph(), rows(fmt.Sprint(id), `"1"`))
	}
}

func TestT23ManyFilesAndFewDescriptors(t *testing.T) {
	t.Parallel()
	const files = 2000
	s := newSite(t, sharedCluster(t))
	for i := range files {
		s.write(fmt.Sprint(i, ".csv"), fmt.Sprintf("%04d,%[1]d\n", i))
	}
	config := s.config(s.creating(stringIDs, intTag), strings.Replace(tagOf("INT", ""), "a.csv", "'*.csv'", 1))
	output, err := s.process("sh", "-c", `ulimit -n 256 && exec "$0" -c "$1"`, os.Args[0], config).CombinedOutput()
	t.Logf("%s", output)
	servertest.Must(t, err)
	checkLines(t, s.graph(), repeated(numberedRow, files, -1))
}
