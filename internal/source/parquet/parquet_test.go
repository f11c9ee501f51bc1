package parquet_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/source/files"
	"github.com/idemgraph/idemgraph/internal/source/sourcetest"
)

func tryRead(t *testing.T, opts source.Options) ([]sourcetest.Record, error) {
	t.Helper()
	src, err := files.New(source.Options{Path: opts.Path}, files.Local{})
	if err != nil {
		t.Fatal(err)
	}
	src.Narrow(opts.Fields)
	records, _, err := sourcetest.Read(t.Context(), src)
	return records, err
}

func read(t *testing.T, opts source.Options) []sourcetest.Record {
	t.Helper()
	records, err := tryRead(t, opts)
	for _, r := range records {
		err = errors.Join(err, r.Err)
	}
	if err != nil {
		t.Fatal(err)
	}
	return records
}

type place struct {
	City string `parquet:"city"`
}

type everything struct {
	ID     uint64           `parquet:"id"`
	Price  int64            `parquet:"price,decimal(3:18)"`
	Big    [9]byte          `parquet:"big,decimal(1:20)"`
	Day    int32            `parquet:"day,date"`
	Clock  int64            `parquet:"clock,time(microsecond:local)"`
	UTC    int64            `parquet:"utc,timestamp(millisecond)"`
	Local  int64            `parquet:"local,timestamp(microsecond:local)"`
	Small  float32          `parquet:"small"`
	Limit  float64          `parquet:"limit"`
	UUID   [16]byte         `parquet:"uuid,uuid"`
	Blob   []byte           `parquet:"blob"`
	Home   *place           `parquet:"home,optional"`
	Visits []place          `parquet:"visits,list"`
	Counts map[string]int32 `parquet:"counts"`
}

func writeEverything(t *testing.T) (path string, content []byte) {
	t.Helper()
	var file bytes.Buffer
	err := parquet.Write(&file, []everything{{
		ID: math.MaxUint64, Price: -5, Big: [9]byte(bytes.Repeat([]byte{0xff}, 9)), Day: 19782, Clock: 3_600_000_001,
		UTC: -1, Local: 1_500_000, Small: 0.1, Limit: math.Inf(1), UUID: [16]byte{15: 1}, Blob: []byte{0xff, 0},
		Visits: []place{{"Oslo"}, {"Rome"}}, Counts: map[string]int32{"a": 1},
	}, {Home: &place{"Bern"}}})
	path = filepath.Join(t.TempDir(), "in.parquet")
	if err := errors.Join(err, os.WriteFile(path, file.Bytes(), 0o600)); err != nil {
		t.Fatal(err)
	}
	return path, file.Bytes()
}

func TestTypes(t *testing.T) {
	path, _ := writeEverything(t)
	const want = `{id:18446744073709551615 price:-0.005 big:-0.1 day:"2024-02-29" clock:"01:00:00.000001" ` +
		`utc:"1969-12-31T23:59:59.999Z" local:"1970-01-01T00:00:01.5" small:0.1 limit:Inf ` +
		`uuid:"00000000-0000-0000-0000-000000000001" blob:"\\xff00" home:null visits:[{city:"Oslo"} {city:"Rome"}] counts:{a:1}}`
	if got := read(t, source.Options{Path: path})[0].String(); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestReadsOnlyTheColumnsInUse(t *testing.T) {
	path, _ := writeEverything(t)
	r := read(t, source.Options{Path: path, Fields: []string{"Home.city", "visits"}})[1]
	got := fmt.Sprint(r.Line, " ", r.Text, " ", sourcetest.Spell(r.Field("home")), " ", sourcetest.Spell(r.Field("id")))
	if want := `2 {"home":{"city":"Bern"},"visits":[]} {city:"Bern"} null`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestDamageIsRefusedOrHarmless(t *testing.T) {
	path, content := writeEverything(t)
	want := fmt.Sprint(read(t, source.Options{Path: path}))
	for at := 4; at < 900; at += 7 {
		damaged := slices.Clone(content)
		damaged[at] ^= 0x15
		if err := os.WriteFile(path, damaged, 0o600); err != nil {
			t.Fatal(err)
		}
		if records, err := tryRead(t, source.Options{Path: path}); !errors.Is(err, model.ErrRefused) && fmt.Sprint(records) != want {
			t.Errorf("with byte %d changed, got %v, %v", at, records, err)
		}
	}
}

func TestEveryReferenceFileLoads(t *testing.T) {
	dir := sourcetest.SharedData(t, "parquet-testing")
	firstRows := map[string]string{
		"fixed_length_decimal":      `{value:1.00} {value:2.00}`,
		"float16_nonzeros_and_nans": `{x:null} {x:1} {x:-2} {x:NaN} {x:0} {x:-1} {x:-0} {x:2}`,
		"int96_from_spark": `{a:"2024-01-01T20:34:56.123456Z"} {a:"2024-01-01T01:00:00Z"} {a:"9999-12-31T03:00:00Z"} ` +
			`{a:"2024-12-30T23:00:00Z"} {a:null} {a:"290000-12-30T23:00:00Z"}`,
		"list_columns":        `{int64_list:[1 2 3] utf8_list:["abc" "efg" "hij"]} {int64_list:[null 1] utf8_list:null}`,
		"nested_lists.snappy": `{a:[[["a" "b"] ["c"]] [null ["d"]]] b:1}`,
		"nested_maps.snappy":  `{a:{a:{1:true 2:false}} b:1 c:1} {a:{b:{1:true}} b:1 c:1} {a:{c:null} b:1 c:1} {a:{d:{}} b:1 c:1}`,
		"nonnullable.impala": `{ID:8 Int_Array:[-1] int_array_array:[[-1 -2] []] Int_Map:{k1:-1} int_map_array:[{} {k1:1} {} {}] ` +
			`nested_Struct:{a:-1 B:[-1] c:{D:[[{e:-1 f:"nonnullable"}]]} G:{}}}`,
		"null_list": `{emptylist:[]}`,
	}
	paths, _ := filepath.Glob(filepath.Join(dir, "*.parquet"))
	if len(paths) != 31 {
		t.Fatalf("found %d files, want 31", len(paths))
	}
	for _, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), ".parquet")
		t.Run(name, func(t *testing.T) {
			records := read(t, source.Options{Path: path})
			if got := fmt.Sprint(records); !strings.HasPrefix(got, "["+firstRows[name]) || len(records) == 0 {
				t.Errorf("got %.500s, want it to start with %s", got, firstRows[name])
			}
		})
	}
}

func texts(records []sourcetest.Record) (rows [][]string) {
	for _, r := range records {
		var cells []string
		for _, cell := range r.Value.Items {
			cells = append(cells, string(cell.Text))
		}
		rows = append(rows, cells)
	}
	return rows
}

func TestReferenceFilesMatchTheirExpectedValues(t *testing.T) {
	dir := sourcetest.SharedData(t, "parquet-testing")
	for _, name := range []string{"binary_packed", "byte_array", "encoding_optional_column", "encoding_required_column"} {
		got := texts(read(t, source.Options{Path: filepath.Join(dir, "delta_"+name+".parquet")}))
		want := texts(read(t, source.Options{Path: filepath.Join(dir, "delta_"+name+"_expect.csv")}))
		if len(want) == 0 || !slices.EqualFunc(got, want, slices.Equal) {
			t.Errorf("%s: %d rows differ from the %d expected", name, len(got), len(want))
		}
	}
}

func TestLDBCPeopleMatchTheirCSV(t *testing.T) {
	dir := sourcetest.SharedData(t, "ldbc-parquet")
	ids := read(t, source.Options{Path: filepath.Join(dir, "parquet/vertex/person/id/chunk*")})
	names := read(t, source.Options{Path: filepath.Join(dir, "parquet/vertex/person/firstName_lastName_gender/chunk*")})
	var got [][]string
	for i, name := range names {
		got = append(got, []string{
			string(ids[i].Field("id").Text), string(name.Field("firstName").Text),
			string(name.Field("lastName").Text), string(name.Field("gender").Text),
		})
	}
	want := texts(read(t, source.Options{Path: filepath.Join(dir, "person_0_0.csv")}))
	slices.SortFunc(got, slices.Compare)
	slices.SortFunc(want, slices.Compare)
	if len(want) != 903 || !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("%d people in Parquet differ from the %d in CSV", len(got), len(want))
	}
}
