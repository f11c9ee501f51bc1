package nebula

import (
	"bytes"
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
	"github.com/idemgraph/idemgraph/internal/target/nebula/nebulatest"
)

// unquote reads a quoted token by the rules of nGQL's scanner, and fails on all
// that the scanner would misread.
func unquote(t *testing.T, token []byte) []byte {
	var text []byte
	for i := 1; i < len(token); i++ {
		switch c := token[i]; {
		case c == token[0] && i == len(token)-1:
			return text
		case c == token[0], c == '\n', c == 0:
			t.Fatalf("%q has a raw %q", token, c)
		case c != '\\':
			text = append(text, c)
		case bytes.HasPrefix(token[i:], []byte(`\u0000`)):
			text, i = append(text, 0), i+5
		default:
			i++
			meaning, ok := map[byte]byte{'n': '\n', 'r': '\r', '\\': '\\', '"': '"', '`': '`'}[token[i]]
			if !ok {
				t.Fatalf("%q has the escape %q", token, token[i])
			}
			text = append(text, meaning)
		}
	}
	t.Fatalf("%q is not closed", token)
	return nil
}

func FuzzLiterals(f *testing.F) {
	for _, seed := range []string{"", `a"b`, `end\`, "a\x001", "`; DROP SPACE s; `", `\u0041`, "\r\n\xff"} {
		f.Add([]byte(seed), float64(len(seed))*1e20)
	}
	f.Fuzz(func(t *testing.T, text []byte, number float64) {
		for _, token := range [][]byte{appendValue(nil, model.String, model.TextValue(text)), []byte(QuoteName(string(text)))} {
			if got := unquote(t, token); !bytes.Equal(got, text) {
				t.Errorf("%q reads back as %q", text, got)
			}
		}
		if math.IsNaN(number) || math.IsInf(number, 0) {
			return
		}
		token := appendDouble(nil, number)
		got, err := strconv.ParseFloat(string(token), 64)
		if err != nil || math.Float64bits(got) != math.Float64bits(number) || !bytes.ContainsAny(token, ".e") {
			t.Errorf("%v is spelt %s", number, token)
		}
	})
}

func TestServerReadsLiteralsExactly(t *testing.T) {
	t.Parallel()
	tgt := open(t, nebulatest.Shared(t).URL("unused"))
	random := rand.New(rand.NewPCG(1, 1))
	const tricky = "\\\"'`\n\r\t\x00\x1b\xff0178uxn;#/* é"
	const firstMicro, lastMicro = -62135596800e6, 253402300799999999 // the years 1 to 9999
	for range 500 {
		word := make([]byte, random.IntN(12))
		for i := range word {
			word[i] = tricky[random.IntN(len(tricky))]
		}
		moment := firstMicro + random.Int64N(lastMicro-firstMicro)
		statement := []byte("YIELD 1")
		kinds := []model.Kind{model.String, model.Double, model.Int64, model.Date, model.Time, model.DateTime, model.DateTime, model.Duration}
		want := []model.Value{
			model.TextValue(word), model.FloatValue(math.Float64frombits(random.Uint64())), model.IntValue(int64(random.Uint64())),
			model.IntValue(moment / 86400e6), model.IntValue(random.Int64N(86400e6)),
			model.IntValue(moment), model.IntValue(moment / 1e6 * 1e6), model.SpanValue(int32(random.Uint32()), moment),
		}
		for i, v := range want {
			statement = appendValue(append(statement, ','), kinds[i], v)
		}
		rows, err := tgt.queryCluster(t.Context(), string(statement))
		must(t, err)
		for i, v := range want {
			if got := rows[0][i+1]; !got.Equal(v) {
				t.Errorf("%q: value %d reads back as %+v, want %+v", statement, i, got, v)
			}
		}
	}
}

func TestRenderingARowAllocatesNothing(t *testing.T) {
	w := writer{ids: textIDs, label: &model.Label{Edge: true}}
	for _, kind := range []model.Kind{model.String, model.Double, model.DateTime, model.Date, model.Duration} {
		w.label.Columns = append(w.label.Columns, model.Column{Type: model.Type{Kind: kind}})
	}
	row := change("a>b", text(`x"y`), model.FloatValue(0.5), num(1), num(2), model.SpanValue(1, 2))
	omitted, buffer := string(make([]byte, len(w.label.Columns))), make([]byte, 0, 1024)
	if allocations := testing.AllocsPerRun(10, func() { buffer, _ = w.appendRow(buffer[:0], &row, omitted) }); allocations != 0 {
		t.Errorf("%v allocations for a row", allocations)
	}
	const want = `"a"->"b":("x\"y",0.5,datetime("1970-01-01T00:00:00.000001+00:00"),date("1970-01-03"),duration({months:1,seconds:0,microseconds:2}))`
	if string(buffer) != want {
		t.Errorf("got  %s\nwant %s", buffer, want)
	}
}

func TestPartition(t *testing.T) {
	for id, want := range map[string]int{"": 91, "a": 60, "abcdefgh": 10, "Tim Duncan": 38, "a1b2c3d4e5f60718": 73} {
		if got := 1 + Partition(model.Space{Partitions: 100}, model.ID(id)); got != want {
			t.Errorf("%q is in partition %d, want %d", id, got, want)
		}
	}
	if got := 1 + Partition(model.Space{IntIDs: true, Partitions: 100}, model.AppendIntID(nil, -1)); got != 16 {
		t.Errorf("-1 is in partition %d, want 16", got)
	}
}

func TestCheckKey(t *testing.T) {
	for _, key := range []model.Key{
		change("seventeen bytes..>b").Key, change("a>seventeen bytes..").Key, change("a\x00>b").Key,
		{Src: model.ID("a"), Dst: model.ID("b"), Rank: math.MinInt64},
	} {
		wantClass(t, CheckKey(textIDs, key, true), target.BadRow)
	}
}
