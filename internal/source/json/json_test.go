package json_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/source/json"
	"github.com/idemgraph/idemgraph/internal/source/sourcetest"
)

func read(text string, opts source.Options) ([]sourcetest.Record, error) {
	return sourcetest.Collect(func(emit func(*source.Chunk) error) error {
		return json.Read("in.json", strings.NewReader(text), opts, emit)
	})
}

var (
	lines    = source.Options{Format: "jsonl"}
	document = source.Options{Format: "json"}
)

func at(path string, fields ...string) source.Options {
	return source.Options{Format: "json", Records: path, Fields: fields}
}

func TestRecords(t *testing.T) {
	for _, c := range []struct {
		name, text string
		opts       source.Options
		want       string
	}{
		{"values", `{"a\n":"\u00e9\"","b":[9007199254740993,1e3,true,null,{}],"c":{"d":[]}}`, lines,
			`1 {a` + "\n" + `:"é\"" b:[9007199254740993 1e3 true null {}] c:{d:[]}}`},
		{"a bad line costs itself", "{\"a\":\n{\"a\":1}\r\n \r{\"a\":2}{}\n{\"a\":\"\xff\"}\n{\"a\":1,\"a\":2}\n[3]", lines,
			"1 null ! invalid JSON\n2 {a:1}\n4 null ! invalid JSON\n5 null ! the text is not valid UTF-8\n6 null ! invalid JSON at /a\n7 [3]"},
		{"nulls", `{"NULL":"NULL","b":[-999,"x"]}`, source.Options{Format: "jsonl", Nulls: []string{"NULL", "-999"}},
			`1 {NULL:null b:[null "x"]}`},
		{"too deep", strings.Repeat("[", 1e6) + "\n{}", lines, "1 null ! the record nests deeper than the limit of 200 levels\n2 {}"},
		{"too full", "{}\n[" + strings.Repeat("0,", source.MaxValues) + "0]", lines,
			"1 {}\n2 null ! the record holds more than the limit of 3000000 values"},
		{"a long list", `{"a":1,"b":[` + strings.Repeat("7,", 5000) + `8],"c":[2]}`, lines,
			"1 {a:1 b:[" + strings.Repeat("7 ", 5000) + "8] c:[2]}"},
		{"an array", "[\n{\"a\":1},\r\n{\"a\":\"\xff\"}\n,{\"a\":\n3}, 4]\n", document,
			"2 {a:1}\n3 null ! the text is not valid UTF-8\n4 {a:3}\n5 4"},
		{"an empty array", "[]", document, ""},
		{"lines called a document", "{\"a\":\n{\"a\":1}\n", document, "1 null ! invalid JSON\n2 {a:1}"},
		{"an array called lines", "[{\"a\":1},\n{\"a\":2}\n]", lines, "1 {a:1}\n2 {a:2}"},
		{"indented objects", "{\n \"a\": 1\n}\n{\n \"a\": 2\n}", lines, "1 {a:1}\n4 {a:2}"},
		{"a path", `{"x":{"b":[0]},"a":[{},{"b":[1,2]}],"z":0}`, at("a.1.b"), "1 1\n1 2"},
		{"a name with a dot", `{"a.b":[1]}`, at("a.b"), "1 1"},
		{"a page on each line", "{\"d\":[1]}\n{\"d\":[2]}", at("d"), "1 1\n2 2"},
		{"the document's values", `{"u1":{"a":1},"a":{"a":2}}`, at(".", "a"), "1 {a:1}\n1 {a:2}"},
		{"the document itself", `{"n":{},"a":[1]}`, at(".", "a"), "1 {n:{} a:[1]}"},
	} {
		t.Run(c.name, func(t *testing.T) {
			records, err := read(c.text, c.opts)
			if got := sourcetest.Transcript(records); err != nil || got != c.want {
				t.Errorf("got\n%s\nerror %v\nwant\n%s", got, err, c.want)
			}
		})
	}
}

func TestMembersKeepNamesAndLinesAcrossChunks(t *testing.T) {
	const n = 30_000
	var text strings.Builder
	text.WriteString(`{"before":[` + strings.Repeat("\"skipped\",\r\n", n) + `0],"users":{`)
	for i := range n {
		fmt.Fprintf(&text, "\r\n\"\\u00e9%d\": {\"n\":%[1]d},", i)
	}
	records, err := read(strings.TrimSuffix(text.String(), ",")+"}}", at("users"))
	if err != nil || len(records) != n {
		t.Fatalf("read %d records: %v", len(records), err)
	}
	for i, r := range records {
		got := fmt.Sprintf("%d %s %s %s", r.Line, r.Value.Name, r, r.Text)
		if want := fmt.Sprintf(`%d é%d {n:%[2]d} {"n":%[2]d}`, n+2+i, i); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
}

func TestEveryCutOfADocumentIsRefused(t *testing.T) {
	for text, opts := range map[string]source.Options{
		`[{"a":1},{"a":"x"},12]`:            document,
		"[\n{\"a\":1}\n]":                   document,
		`{"data":[{"a":1}],"next":{"b":1}}`: at("data"),
	} {
		for n := range len(text) {
			if _, err := read(text[:n], opts); !errors.Is(err, model.ErrRefused) {
				t.Errorf("%q: got %v, want a refusal", text[:n], err)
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
		{`{"items":[],"total":0}`, at("item"), `it has ["items" "total"]`},
		{`{"items":null}`, at("items"), "meets a null"},
		{"[\n{},\n{},\n]", document, "in.json:3: invalid JSON"},
		{"[{}]]", document, "invalid JSON"},
		{`["` + strings.Repeat("x", source.MaxRecordBytes+source.ChunkBytes), document, "larger than the limit"},
	} {
		if _, err := read(c.text, c.opts); !errors.Is(err, model.ErrRefused) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.40q: got %v, want a refusal with %q", c.text, err, c.want)
		}
	}
}
