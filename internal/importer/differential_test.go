package importer_test

import (
	"encoding/csv"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/idemgraph/idemgraph/internal/source/servertest"
	"github.com/idemgraph/idemgraph/internal/target/nebula/nebulatest"
)

var (
	seeds  = flag.Int("seeds", 4, "how many generated configs to run beside nebula-importer")
	update = flag.Bool("update", false, "rewrite testdata/generated from the graphs of nebula-importer")
)

// recordedSeeds are those whose graphs are in testdata.
const recordedSeeds = 4

func recordedGraph(seed int) string {
	return filepath.Join("testdata", "generated", fmt.Sprint(seed, ".jsonl"))
}

func TestGeneratedConfigs(t *testing.T) {
	t.Parallel()
	// A server that is not on UTC shows whose zone a time is read in.
	cluster := nebulatest.New(t, nebulatest.Options{Zone: "UTC+08:00", MetadFlags: patientMetad})
	for seed := range max(*seeds, recordedSeeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			s := newSite(t, cluster)
			generate(seed).load(s, func(config string) { s.run("-c", config).expect(t, 0) })
			ours := s.graph()
			t.Run("beside nebula-importer", func(t *testing.T) {
				importerPath(t)
				s := newSite(t, cluster)
				generate(seed).load(s, func(config string) { runImporter(t, config) })
				theirs := s.graph()
				if *update && seed < recordedSeeds {
					servertest.WriteFile(t, recordedGraph(seed), theirs)
				}
				checkLines(t, ours, theirs)
			})
			if seed < recordedSeeds {
				checkLines(t, ours, readFile(t, recordedGraph(seed)))
			}
		})
	}
}

// spellings has sound cells for each type of prop, by the type of its column.
var spellings = []struct {
	column, prop string
	cells        []string
}{
	{"string", "STRING", []string{"plain", " padded ", "", `say "hi"`, `back\slash\n`, "two\nlines", "a,b|c;d\te", "中国 😀", "NULL", "${HOME}", "007", "'; DROP"}},
	{"fixed_string(8)", "string", []string{"abcdefgh", "é", "", " "}},
	{"bool", "BOOL", []string{"true", "false", "TRUE", "False", " true", "NULL"}},
	{"int", "INT", []string{"0", "-7", "+5", "0x1F", "1e3", "2008.0", " 42 ", "NULL", "null", "9223372036854775807", "-9223372036854775808", "-0x10"}},
	{"int8", "int", []string{"-128", "127", "0X7f", "5."}},
	{"double", "DOUBLE", []string{"0.1", "-2.5e-3", "1E10", "3", ".5", "5.", " 1.25", "NULL", "1.7976931348623157e308", "0x10", "1.234", "+1.5"}},
	{"double", "INT", []string{"2", "2.5"}},
	{"float", "FLOAT", []string{"-2.2", "16777217", "1e-7", "0", "3.4e38"}},
	{"date", "DATE", []string{"2020-02-29", "1969-12-31", "2020-5-7", "2020-05", "2020", "0001-01-01"}},
	{"time", "TIME", []string{"18:28:23", "03:04:05.284", "10:30", "23:59:59.999999", "07:00:00+02:00", "1:2:3", "10"}},
	{"datetime", "DATETIME", []string{
		"2020-01-01T18:28:23", "2020-01-01 03:00:00.5", "2020-01-01T00:00:00.000123", "1960-06-30T23:59", "2020-05", "2020-05-07",
		"2020-01-01T12:00:00+05:30", "2020-01-01T12:00:00-08:00", "2020-01-01T12:00:00[Asia/Shanghai]", "2020-07-01T12:00:00[America/New_York]",
	}},
	{"timestamp", "TIMESTAMP", []string{"0", "1578770903", "0x5E1A", "2020-01-01T18:28:23", "2020-01-01 03:00:00", "2020-01-01", "2020-01-01T12:00:00+02:00"}},
	{"geography", "GEOGRAPHY", []string{"POINT (-82.3764154 42.6452196)", "LineString(0 1, 1 2, 2 3)", "polygon((0 1, 2 4, 3 5, 4 9, 0 1))"}},
	{"geography(point)", "geography(point)", []string{"Point(3 8)", " point(4.6 5.7 )"}},
}

// block is part of a config.
type block = map[string]any

// generated is a schema, and configs to run on it in turn. Each has one source.
type generated struct {
	random    *rand.Rand
	intIDs    bool
	delimiter rune
	schema    []string
	// ids are those of the tag and of the edge's ends.
	ids     [3]block
	ranked  bool
	files   []string
	sources []block
}

// A row has two unique numbers, a rank, a word, and two cells of each spelling.
const firstPropColumn, generatedRows = 4, 12

func pick[T any](g *generated, choices ...T) T { return choices[g.random.IntN(len(choices))] }

func generate(seed int) *generated {
	g := &generated{random: rand.New(rand.NewPCG(uint64(seed), 0)), intIDs: seed%2 == 1}
	g.ids, g.ranked = [3]block{g.id(0), g.id(0), g.id(1)}, pick(g, true, false)
	var columns []string
	for i, s := range spellings {
		columns = append(columns, fmt.Sprintf("p%d %s", i, s.column))
	}
	for _, label := range []string{"TAG A", "TAG B", "EDGE E"} {
		g.schema = append(g.schema, fmt.Sprintf("CREATE %s(%s, other int DEFAULT 3)", label, strings.Join(columns, ", ")))
	}
	for _, mode := range []string{"INSERT", pick(g, "insert", "UPDATE"), "update", "DELETE"} {
		g.addSource(mode)
	}
	return g
}

func (g *generated) id(column int) block {
	if g.intIDs {
		return pick(g, block{"type": "INT", "index": column}, block{"type": "int", "concatItems": []any{"1", column, "0"}},
			block{"index": column, "function": "hash"}, block{"type": "INT", "concatItems": []any{3, "/", column}, "function": "HASH"})
	}
	return pick(g, block{"index": column}, block{"type": "STRING", "concatItems": []any{" {${x}_", column, " "}}, block{"concatItems": []any{column, "0", 3}})
}

func (g *generated) addSource(mode string) {
	g.delimiter = pick(g, ',', '|', '\t', ';', '§')
	null, header := pick(g, "", `\N`, "_NULL_"), pick(g, true, false)
	var props []block
	nullable := map[int]bool{}
	for i := range spellings {
		if nullable[i] = pick(g, true, false); len(props) == 0 || g.random.IntN(4) > 0 {
			props = append(props, g.prop(i, nullable[i], null))
		}
	}
	mapping := func(name string, more block) block {
		// The first source has every row, so that the others find them.
		if more["name"], more["mode"], more["props"] = name, mode, props; len(g.sources) > 0 {
			more["filter"] = block{"expr": pick(g, `Record[0] > "12"`, `Record[3] == "" || Record[3] startsWith "r"`, `!(Record[3] in ["red", "Record"])`,
				`Record[2] matches "^[01]$" and len(Record) > 3`, `Record[10] contains "0" ? true : Record[-1] == "Point(3 8)"`)}
		}
		return more
	}
	edge := block{"src": block{"id": g.ids[1]}, "dst": block{"id": g.ids[2]}}
	if g.ranked {
		edge["rank"] = block{"index": 2}
	}
	g.files = append(g.files, g.file(header, nullable, null))
	g.sources = append(g.sources, block{
		"path": "data.txt", "batch": pick(g, 0, 1, 5),
		"csv":   block{"delimiter": string(g.delimiter), "withHeader": header, "comment": "#"},
		"tags":  []block{mapping("A", block{"id": g.ids[0]}), mapping("B", block{"id": g.ids[2]})},
		"edges": []block{mapping("E", edge)},
	})
}

func (g *generated) prop(i int, nullable bool, null string) block {
	column := firstPropColumn + 2*i
	prop := block{"name": fmt.Sprint("p", i), "type": spellings[i].prop, "index": column, "nullable": nullable, "nullValue": null}
	if pick(g, true, false) {
		prop["alternativeIndices"] = []int{column + 1}
	}
	if pick(g, true, false) {
		prop["defaultValue"] = pick(g, spellings[i].cells...)
	}
	return prop
}

func (g *generated) file(header bool, nullable map[int]bool, null string) string {
	var text strings.Builder
	text.WriteString("# a comment\n\n")
	writer := csv.NewWriter(&text)
	writer.Comma = g.delimiter
	var records [][]string
	if header {
		records = append(records, strings.Fields(repeated("c%d ", firstPropColumn+2*len(spellings), -1)))
	}
	for row := range generatedRows {
		record := []string{fmt.Sprint(row*3 + 1), fmt.Sprint(row*2 + 1), []string{"0", "1", "-5", "0x10", " 7"}[row%5], []string{"red", "", "Record", " x"}[row%4]}
		for i := range 2 * len(spellings) {
			cell := pick(g, spellings[i/2].cells...)
			if nullable[i/2] && g.random.IntN(3) == 0 {
				cell = null
			}
			record = append(record, cell)
		}
		records = append(records, record)
	}
	if err := writer.WriteAll(records); err != nil {
		panic(err)
	}
	return text.String()
}

// load creates the schema, and passes each config to run.
func (g *generated) load(s *site, run func(config string)) {
	vidType := "FIXED_STRING(24)"
	if g.intIDs {
		vidType = intIDs
	}
	s.run("-c", s.config(s.creating(vidType, strings.Join(g.schema, "; ")), "[]")).expect(s.T, 0)
	// nebula-importer does not wait for a schema.
	s.space.Await(`FETCH PROP ON E ` + map[bool]string{true: "1->1", false: `"a"->"a"`}[g.intIDs] + ` YIELD E.other`)
	for i, source := range g.sources {
		sources, err := json.Marshal([]block{source})
		servertest.Must(s.T, err)
		s.write("data.txt", g.files[i])
		run(s.config("{}", string(sources)))
	}
}
