package csv_test

import (
	"bytes"
	stdcsv "encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/source/csv"
	"github.com/idemgraph/idemgraph/internal/source/sourcetest"
)

func read(r io.Reader, opts source.Options) ([]sourcetest.Record, error) {
	return sourcetest.Collect(func(emit func(*source.Chunk) error) error { return csv.Read("in.csv", r, opts, emit) })
}

func named(names ...string) source.Options {
	return source.Options{Header: source.HeaderOption{Names: names}}
}

var positional = source.HeaderOption{Positional: true}

func TestRecords(t *testing.T) {
	for _, c := range []struct {
		name, text string
		opts       source.Options
		want       string
	}{
		{"bad rows cost only themselves", "a,Elm\nb,6\" pot\nc\nd,Oak\n", named("k", "v"), `
1 {k:"a" v:"Elm"}
2 ["b"] ! a quote is out of place
3 ["c"] ! the row has only 1 of the 2 cells expected
4 {k:"d" v:"Oak"}`},
		{"a bad first line", "c\nb,6\" pot\nd,Oak\n", source.Options{Header: positional}, `
1 ["c"] ! the row has only 1 of the 2 cells expected
2 ["b"] ! a quote is out of place
3 ["d" "Oak"]`},
		{"an open quote", "a,\"Elm\nb,Ash\nc,\"Oak\"\nd,\"Yew\ne,Fir\n", named("k", "v"), `
1 ["a"] ! a quote is opened and never closed
2 {k:"b" v:"Ash"}
3 {k:"c" v:"Oak"}
4 ["d"] ! a quote is opened and never closed
5 {k:"e" v:"Fir"}`},
		{"two strays that pair up", "a,\"Elm,1\nb,Ash,2\nc,Oak,6\"\n", named("k", "v", "n"), `
1 ["a"] ! a quote is opened and never closed
2 {k:"b" v:"Ash" n:"2"}
3 ["c" "Oak"] ! a quote is out of place`},
		{"a bad row of two lines is one reject", "k,v\na,\"x\ny\",z\nb,c\n", source.Options{}, `
2 ["a" "x\ny" "z"] ! the row has 3 cells where 2 are expected
4 {k:"b" v:"c"}`},
		{"a cut last line has no key", "k,v,w\na,1,2\nbc,3", source.Options{}, `
2 {k:"a" v:"1" w:"2"}
3 [] ! the file seems cut short in its last line`},
		{"an unquoted comma before an empty cell", "k,v,w\na,1,\nb,Li, Bo,\nc,2,\n", source.Options{}, `
2 {k:"a" v:"1" w:null}
3 ["b" "Li" " Bo" null] ! the row has 4 cells where 3 are expected
4 {k:"c" v:"2" w:null}`},
		{"nulls", "k,n,s\na,,\"\"\nb,\\N,x\nc,0,NULL\n", source.Options{Nulls: []string{`\N`}}, `
2 {k:"a" n:null s:""}
3 {k:"b" n:null s:"x"}
4 {k:"c" n:"0" s:"NULL"}`},
		{"text is kept", "k,v\r\n\"a\"\"b\",\"x\r\ny\"\r\nc\\, \x1bab\t\r\n", source.Options{}, `
2 {k:"a\"b" v:"x\r\ny"}
4 {k:"c\\" v:" \x1bab\t"}`},
		{"invalid UTF-8", "k,v\na,Zo\xeb\nb,Zoë\n", source.Options{}, `
2 ["a" null] ! the text is not valid UTF-8
3 {k:"b" v:"Zoë"}`},
		{"one column", "k\na;b\n\"\"\n\nc;d\n", source.Options{Fields: []string{"k"}}, `
2 {k:"a;b"}
3 {k:""}
5 {k:"c;d"}`},
		{"a list in the last cell", "a,x;y\n", named("k", "v"), "\n" + `1 {k:"a" v:"x;y"}`},
		{"names with semicolons", "1;2,5;x\n2;3;y\n", named("k", "n", "s"), `
1 {k:"1" n:"2,5" s:"x"}
2 {k:"2" n:"3" s:"y"}`},
		{"an unnamed index column", ",v\n0,a\n1,b\n", source.Options{}, `
2 {:"0" v:"a"}
3 {:"1" v:"b"}`},
		{"a header again", "k,v\na,1\n\ufeffk,v\n", source.Options{}, `
2 {k:"a" v:"1"}
3 ["\ufeffk" "v"] ! the row holds the names of the columns`},
		{"comments", "# it's \"odd\nk,v\n#a,1\nb,#2\n", source.Options{Comment: "#"}, "\n" + `4 {k:"b" v:"#2"}`},
		{"no comments by default", "#a,1\n", named("k", "v"), "\n" + `1 {k:"#a" v:"1"}`},
		{"lazy quotes", "k,v\na,6\" pot\nb,\"say \"hi\" now\"\n", source.Options{LazyQuotes: true}, `
2 {k:"a" v:"6\" pot"}
3 {k:"b" v:"say \"hi\" now"}`},
		{"a skipped header", "id,id\n1,2\n", source.Options{Header: positional, SkipHeader: true}, "\n" + `2 ["1" "2"]`},
		{"a skipped header with no names", ",\n1,2\n", source.Options{Header: positional, SkipHeader: true}, "\n" + `2 ["1" "2"]`},
		{"a long delimiter", "k::v\na:b::\"c::d\"\n", source.Options{Delimiter: "::"}, "\n" + `2 {k:"a:b" v:"c::d"}`},
		{"a given delimiter keeps blanks", "k, v\na, b\n", source.Options{Delimiter: ","}, "\n" + `2 {k:"a" v:" b"}`},
	} {
		t.Run(c.name, func(t *testing.T) {
			records, err := read(strings.NewReader(c.text), c.opts)
			if got := "\n" + sourcetest.Transcript(records); err != nil || got != c.want {
				t.Errorf("got %s\nerror %v\nwant %s", got, err, c.want)
			}
		})
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "id,name,n\n1,Ann,2\n2,\"Li, Bo\",\n"
	const want = `[{id:"1" name:"Ann" n:"2"} {id:"2" name:"Li, Bo" n:null}]`
	for name, text := range map[string]string{
		"CRLF":               strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":                 strings.ReplaceAll(clean, "\n", "\r"),
		"mixed line ends":    "id,name,n\r1,Ann,2\r\n2,\"Li, Bo\",\n",
		"no last line end":   strings.TrimSpace(clean),
		"semicolons":         "id;name;n\n1;Ann;2\n2;Li, Bo;\n",
		"tabs":               "id\tname\tn\n1\tAnn\t2\n2\tLi, Bo\t\n",
		"bars":               "id|name|n\n1|Ann|2\n2|Li, Bo|\n",
		"psql":               " id |  name  | n\n----+--------+---\n  1 | Ann    | 2\n  2 | Li, Bo |  \n",
		"Markdown":           "id | name | n\n---|:---|--:\n1 | Ann | 2\n2 | Li, Bo | \n",
		"sqlcmd":             "id,name,n\n--,----,-\n1,Ann,2\n2,\"Li, Bo\",\n",
		"sep line":           "sep=^\r\nid^name^n\n1^Ann^2\n2^Li, Bo^\n",
		"title":              "People, 2024\n\n" + clean,
		"title, no gap":      "Our 6\" list\n" + clean,
		"padded title":       "People,,\n,,\n" + clean,
		"title, semicolons":  "People, by name, 2024\nid;name;n\n1;Ann;2\n2;Li, Bo;\n",
		"export details":     "Exported,2024-01-31\nRows,2\n\n" + clean,
		"group names":        "Who,,What\n" + clean,
		"empty rows":         "\n\nid,name,n\n  \n1,Ann,2\n,,\n\"\",\"\",\"\"\n2,\"Li, Bo\",\n\n,,\n",
		"empty columns":      "id,name,n,,\n1,Ann,2,,\n2,\"Li, Bo\",,,\n",
		"delimiter ends row": "id,name,n\n1,Ann,2,\n2,\"Li, Bo\",,\n",
		"padded names":       " id ,name , \"n\"\n1,Ann,2\n2,\"Li, Bo\",\n",
		"none before quotes": "id, name, n\n1, Ann, 2\n2,\"Li, Bo\", \n",
		"blank after commas": "id, name, n\n1, Ann, 2\n2, \"Li, Bo\", \n",
	} {
		for _, fields := range [][]string{nil, {"ID", "name"}} {
			records, err := read(strings.NewReader(text), source.Options{Fields: fields})
			if got := fmt.Sprint(records); err != nil || got != want {
				t.Errorf("%s, fields %q: got %s, %v", name, fields, got, err)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		text string
		opts source.Options
		want string
	}{
		{"", source.Options{}, "is empty"},
		{"\n \n", source.Options{}, "is empty"},
		{"1;2,5\n", named("k", "n"), "set `delimiter`"},
		{"1,5;x\n", named("n", "s"), "set `delimiter`"},
		{"k,n\xe4me\n", source.Options{}, "encoding"},
		{"k,n\n1,a,\n2,b,7\n3,c,8\n", source.Options{}, "row names"},
		{"1,Ann\nid,name\n2,Bo\n", source.Options{Fields: []string{"id"}}, "line 1 looks like a record"},
		{strings.Repeat("a,", source.MaxColumns+5) + "\n", source.Options{}, "more columns than the limit"},
		{"k\n" + strings.Repeat("x", source.MaxRecordBytes+source.ChunkBytes), source.Options{}, "in.csv:2: the record is larger"},
	} {
		_, err := read(strings.NewReader(c.text), c.opts)
		if !errors.Is(err, model.ErrRefused) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.40q: got %v, want a refusal with %q", c.text, err, c.want)
		}
	}
}

func TestHeaderAloneGivesAChunk(t *testing.T) {
	var got []source.Header
	err := csv.Read("in.csv", strings.NewReader("id;name"), source.Options{}, func(chunk *source.Chunk) error {
		got = append(got, *chunk.Header)
		return nil
	})
	if want := []source.Header{{Names: []string{"id", "name"}, Width: 2, Delimiter: ';'}}; err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v, want %v", got, err, want)
	}
}

// Wherever chunks end, rows keep their cells, lines and text.
func TestChunkEndsChangeNothing(t *testing.T) {
	type piece struct{ text, want string }
	big := strings.Repeat("long, \r\n", 100_000)
	pieces := []piece{
		{"a,b", `["a" "b"]`},
		{"\"x\r\ny\",\"\"\"\"", `["x\r\ny" "\""]`},
		{"c,6\" pot", `["c"]`},
		{"d,\"open", `["d"]`},
		{"e," + strings.Repeat("é", 90), fmt.Sprintf(`["e" %q]`, strings.Repeat("é", 90))},
		{"f,\"" + big + "\"", fmt.Sprintf(`["f" %q]`, big)},
	}
	for seed, lineEnd := range []string{"\n", "\r\n", "\r"} {
		random := rand.New(rand.NewPCG(uint64(seed), 1))
		var file strings.Builder
		var written []piece
		for i := range 30_000 {
			p := pieces[random.IntN(len(pieces)-1)]
			if i%15_000 == 0 {
				p = pieces[len(pieces)-1]
			}
			written = append(written, p)
			file.WriteString(p.text + lineEnd)
		}
		records, err := read(iotest.HalfReader(strings.NewReader(file.String())), source.Options{Header: positional})
		if err != nil || len(records) != len(written) {
			t.Fatalf("%q: read %d of %d records: %v", lineEnd, len(records), len(written), err)
		}
		line := int64(1)
		for i, r := range records {
			if r.Text != written[i].text || r.String() != written[i].want || r.Line != line {
				t.Fatalf("%q: record %d is %.50s on line %d, want %.50s on line %d", lineEnd, i, r, r.Line, written[i].want, line)
			}
			line += 1 + int64(strings.Count(r.Text, "\n"))
		}
	}
}

func TestCSVSpectrum(t *testing.T) {
	dir := sourcetest.SharedData(t, "csv-spectrum")
	paths, _ := filepath.Glob(filepath.Join(dir, "csvs", "*.csv"))
	if len(paths) != 11 {
		t.Fatalf("found %d files, want 11", len(paths))
	}
	for _, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), ".csv")
		text, textErr := os.ReadFile(path)
		expected, expectedErr := os.ReadFile(filepath.Join(dir, "json", name+".json"))
		records, readErr := read(bytes.NewReader(text), source.Options{})
		var got, want []map[string]string
		if err := errors.Join(textErr, expectedErr, readErr, json.Unmarshal(expected, &want)); err != nil {
			t.Fatal(err)
		}
		for _, r := range records {
			row := map[string]string{}
			for _, column := range r.Header.Names {
				row[column] = string(r.Field(column).Text)
			}
			got = append(got, row)
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

// Whatever encoding/csv accepts gives the same cells, and nothing else panics.
func FuzzAgainstStandardLibrary(f *testing.F) {
	for _, seed := range []string{"a,b\nc,d\n", "\"a\"\"\",\"b\nc\"\r\n,x", "a,\"b\nc,d\n", "a\"b,c\n\"", "t\n\na;b\n1;2,5", " \"a\" ,b\r"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, opts := range []source.Options{{}, {LazyQuotes: true, Comment: "#", Fields: []string{"a"}}} {
			if _, err := read(strings.NewReader(text), opts); err != nil && !errors.Is(err, model.ErrRefused) {
				t.Fatal(err)
			}
		}
		want, err := stdcsv.NewReader(strings.NewReader(text)).ReadAll()
		bareCR := strings.Contains(strings.ReplaceAll(text, "\r\n", ""), "\r")
		if err != nil || bareCR || !utf8.ValidString(text) || strings.Contains(strings.ToLower(text), "sep=") {
			t.Skip()
		}
		records, err := read(strings.NewReader(text), source.Options{Header: positional, Delimiter: ","})
		if err != nil {
			t.Fatal(err)
		}
		var got [][]string
		for _, r := range records {
			if r.Err != nil {
				t.Fatalf("line %d: %v", r.Line, r.Err)
			}
			var cells []string
			for _, cell := range r.Value.Items {
				cells = append(cells, strings.ReplaceAll(string(cell.Text), "\r\n", "\n"))
			}
			got = append(got, cells)
		}
		blank := func(cells []string) bool { return strings.Trim(strings.Join(cells, ""), " \t") == "" }
		if got, want = slices.DeleteFunc(got, blank), slices.DeleteFunc(want, blank); !slices.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}
