package value_test

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/value"
)

// cases give, for a type and its options, each text with its spelling in a dump
// or, after "!", a part of its error.
var cases = []struct {
	typ     string
	options value.Options
	zone    string
	origin  value.Origin
	texts   map[string]string
}{
	{typ: "int", texts: map[string]string{
		"010": "10", " +5 ": "5", "2008.0": "2008", "2008,0": "2008", "1e3": "1000", "1.50e1": "15", "-0": "0", "0e9999": "0", " ": "",
		"9007199254740993": "9007199254740993", "9007199254740993.000": "9007199254740993", "-9223372036854775808": "-9223372036854775808",
		"9223372036854775808": "!out of range", "1e9999": "!out of range", "2.5": "!truncate", "1e-3": "!whole", "4-1": "!not an integer",
		"0x1F": "!not an integer", "1_000": "!not an integer", "-": "!not an integer", ".": "!not an integer", "NULL": "!nulls",
		"1,234": "!decimal", "1,000": "!decimal", "1,234,567": "!decimal",
	}},
	{typ: "int", origin: value.SemicolonCell, texts: map[string]string{"1.000": "!decimal", "2008.0": "2008"}},
	{typ: "int", options: value.Options{Truncate: true}, texts: map[string]string{"2.9": "2", "-2.9": "-2", "0.01": "0"}},
	{typ: "int", options: value.Options{Decimal: ","}, texts: map[string]string{"1.000": "1000", "1 234 567": "1234567", "1.5": "!has a dot"}},
	{typ: "int", options: value.Options{Format: "ngql"}, texts: map[string]string{"0x1F": "31", "null": "", "010": "10", "2.6": "!whole", "1/2": "!not an integer"}},
	{typ: "int8", texts: map[string]string{"-128": "-128", "127": "127", "128": "!-128 to 127"}},
	{typ: "int16", texts: map[string]string{"32767": "32767", "-32769": "!out of range"}},
	{typ: "int32", texts: map[string]string{"2147483647": "2147483647", "2147483648": "!out of range"}},
	{typ: "double", texts: map[string]string{
		"0.1": "0.1", "2.0": "2", "-0.0": "-0", ".5": "0.5", "5.": "5", "1e21": "1e+21", "1E-7": "1e-7", "nan": "NaN", "-Infinity": "-Inf",
		"1,5": "1.5", "0,234": "0.234", "1234,567": "1234.567", "-1,5e3": "-1500", "1.234": "1.234",
		"1,234": "!ambiguous", "1.234,5": "!decimal", "1e999": "!out of range", "0x1p2": "!not a number", "1_0": "!not a number", "a,b": "!not a number",
	}},
	{typ: "double", origin: value.Text, texts: map[string]string{"1,5": "!decimal"}},
	{typ: "double", options: value.Options{Decimal: ","}, texts: map[string]string{"1,234": "1.234", "1.234": "1234", "-1.234,5": "-1234.5", "7": "7"}},
	{typ: "double", options: value.Options{Decimal: ","}, origin: value.Number, texts: map[string]string{"1.234": "1.234"}},
	{typ: "double", options: value.Options{Decimal: "."}, texts: map[string]string{"1,234": "1234", "1,234.5": "1234.5", "1,5": "!not a number"}},
	{typ: "float", texts: map[string]string{"0.1": "0.1", "16777217": "16777216", "3.4028235e38": "3.4028235e+38", "1e39": "!double", "inf": "!double"}},
	{typ: "bool", texts: map[string]string{"TRUE": "true", "f": "false", "Yes": "true", "n": "false", "1": "true", "0": "false", "2": "!not a bool"}},
	{typ: "string", texts: map[string]string{" a\x00\r\n": " a\x00\r\n"}},
	{typ: "fixed_string(4)", texts: map[string]string{"éé": "éé", "ééé": "!6 bytes", "a\x00": "!NUL"}},
	{typ: "fixed_string(4)", options: value.Options{Truncate: true}, texts: map[string]string{"aéé": "aé"}},
	{typ: "json", texts: map[string]string{`{"a": [1]}`: `{"a": [1]}`, "7": "7", "{a}": "!not valid JSON", "1 2": "!not valid JSON"}},
	{typ: "date", texts: map[string]string{
		"2024-02-29": "2024-02-29", "1990/2/3": "1990-02-03", "1990.02.03": "1990-02-03", "19900203": "1990-02-03", "-0044-03-15": "-0044-03-15",
		"25/12/2020": "2020-12-25", "12/25/2020": "2020-12-25", "04.04.2020": "2020-04-04", "3 Feb 1990": "1990-02-03", "03-FEB-1990": "1990-02-03",
		"Saturday, February 3rd, 1990": "1990-02-03", "1996-07-04 00:00:00.000": "1996-07-04", "2020-01-02T00:00:00+08:00": "2020-01-02",
		"03/04/2020": "!format", "25/12/20": "!two digits", "2031-02-30": "!exist", "1900-02-29": "!exist", "0000-00-00": "!exist", "2020-12-32": "!exist",
		"2020-01-02 10:00": "!truncate", "2020": "!format", "2020-05": "!format", "40000-01-01": "!outside the years", "2020-01-02x": "!format",
	}},
	{typ: "date", options: value.Options{Format: "unix_days"}, texts: map[string]string{"-1": "1969-12-31", "19782": "2024-02-29", "99999999999": "!outside"}},
	{typ: "date", options: value.Options{Format: "unix_ms", Truncate: true}, zone: "Asia/Tokyo", texts: map[string]string{"82800000": "1970-01-02"}},
	{typ: "date", options: value.Options{Format: "%d/%m/%Y"}, texts: map[string]string{
		"03/04/2020": "2020-04-03", "3/4/2020": "2020-04-03", "30/02/2020": "!exist", "31/04/2020": "!exist", "01/01/1900": "1900-01-01", "2020-04-03": "!does not match",
		"03/04/20": "!short year", "03/04/0020": "0020-04-03",
	}},
	{typ: "date", options: value.Options{Format: "%d/%m/%Y"}, origin: value.Text, texts: map[string]string{"2020-04-03T00:00:00Z": "2020-04-03"}},
	{typ: "date", options: value.Options{Format: "ngql"}, texts: map[string]string{"2020": "2020-01-01", "2020-05": "2020-05-01", "2020-5-7": "2020-05-07"}},
	{typ: "time", texts: map[string]string{
		"12:00": "12:00:00.000000", "9:05:07.5": "09:05:07.500000", "12:30 AM": "00:30:00.000000", "1:00pm": "13:00:00.000000", "01:00:00+02:00": "23:00:00.000000",
		"24:00": "!exist", "23:59:60": "!exist", "12": "!format", "2020-01-02T10:00:00": "!has a date",
	}},
	{typ: "time", zone: "Europe/Berlin", options: value.Options{Format: "%H.%M"}, texts: map[string]string{"12.30": "11:30:00.000000"}},
	{typ: "datetime", texts: map[string]string{
		"2031-05-01T08:00:00+08:00": "2031-05-01T00:00:00.000000Z", "2031-05-01T00:00:00Z": "2031-05-01T00:00:00.000000Z", "2031-05-01": "2031-05-01T00:00:00.000000Z",
		"2010-02-14T15:32:10.447+0000": "2010-02-14T15:32:10.447000Z", "1969-12-31 23:59:59.999999000-01": "1970-01-01T00:59:59.999999Z",
		"Mon, 02 Jan 2006 15:04:05 GMT": "2006-01-02T15:04:05.000000Z", "2020-07-01T12:00:00[Europe/Berlin]": "2020-07-01T10:00:00.000000Z",
		"2020-01-01T00:00:00.0000001": "!truncate", "2020-01-01 10:00 EST": "!format", "1600000000": "!unix",
		"2020-01-01T24:00:00": "!exist", "2021-02-29 00:00:00Z": "!exist", "20x0-01-01T00:00:00": "!format", "2020-01-01T00:-1:00": "!format",
	}},
	{typ: "datetime", zone: "Europe/Berlin", texts: map[string]string{
		"2020-01-01 12:00": "2020-01-01T11:00:00.000000Z", "2020-07-01 12:00": "2020-07-01T10:00:00.000000Z", "2020-07-01 12:00Z": "2020-07-01T12:00:00.000000Z",
		"2020-03-29 01:59": "2020-03-29T00:59:00.000000Z", "2020-03-29 03:00": "2020-03-29T01:00:00.000000Z",
		"2020-03-29 02:30": "!does not exist", "2020-10-25 02:30": "!twice",
	}},
	{typ: "datetime", zone: "+08:00", options: value.Options{Format: "%d.%m.%Y %H:%M"}, texts: map[string]string{"01.05.2031 08:00": "2031-05-01T00:00:00.000000Z"}},
	{typ: "datetime", zone: "+08:00", options: value.Options{Format: "%F %T%z"}, texts: map[string]string{
		"2031-05-01 08:00:00+0100": "2031-05-01T07:00:00.000000Z", "2031-05-01 08:00:00Z": "2031-05-01T08:00:00.000000Z",
	}},
	{typ: "datetime", options: value.Options{Format: "%F %R %Z"}, texts: map[string]string{"2031-05-01 08:00 UTC": "2031-05-01T08:00:00.000000Z", "2031-05-01 08:00 CST": "!no one meaning"}},
	{typ: "datetime", zone: "Asia/Tokyo", options: value.Options{Format: "unix"}, texts: map[string]string{"-0.5": "1969-12-31T23:59:59.500000Z", "1e9": "2001-09-09T01:46:40.000000Z"}},
	{typ: "datetime", options: value.Options{Format: "ngql"}, texts: map[string]string{
		"2020T10": "2020-01-01T10:00:00.000000Z", "2020-07-01T12:00:00.1234567[Europe/Berlin]": "2020-07-01T11:00:00.123457Z",
	}},
	{typ: "timestamp", texts: map[string]string{
		"0": "0", "9223372036": "9223372036", "2001-09-09T01:46:40Z": "1000000000", "20200102": "20200102",
		"9223372037": "!unix_ms", "-1": "!1970", "1969-12-31": "!1970", "1.5": "!fraction",
	}},
	{typ: "timestamp", options: value.Options{Format: "unix_ms", Truncate: true}, texts: map[string]string{"1500": "1"}},
	{typ: "duration", texts: map[string]string{
		"P1Y2M3DT4H5M6.5S": "P14MT273906.5S", "-P1M": "P-1M", "P1MT-0.000001S": "P1MT-0.000001S", "P1W": "PT604800S", "PT0S": "PT0S",
		"1h30m": "PT5400S", "-1.5ms": "PT-0.0015S", "01:30:00": "PT5400S",
		"P": "!not a duration", "90": "!format", "P0.5M": "!month", "1ns": "!truncate", "P999999999999Y": "!out of range",
	}},
	{typ: "duration", options: value.Options{Format: "unix"}, texts: map[string]string{"90.5": "PT90.5S"}},
	{typ: "geography", texts: map[string]string{
		"point ( 1.50  -0.0 )": "POINT(1.5 0)", "LINESTRING(0 1,0 1.000000001,1 2)": "LINESTRING(0 1, 1 2)", "POINT(1e-7 2)": "POINT(0.0000001 2)",
		"POLYGON((0 0,4 0,4 4,0 0),(2 1,3 1,3 2,2 1))": "POLYGON((0 0, 4 0, 4 4, 0 0), (2 1, 3 1, 3 2, 2 1))",
		"POINT(1 91)": "!latitude", "POINT(1 2 3)": "!WKT", "MULTIPOINT(1 2)": "!WKT", "POLYGON((0 0,1 0,1 1,0 1))": "!closed", "LINESTRING(0 1,0 1)": "!too few",
	}},
	{typ: "geography(point)", texts: map[string]string{"LINESTRING(0 1, 1 2)": "!geography(point)"}},
}

func parser(t testing.TB, i int) *value.Parser {
	t.Helper()
	c := cases[i]
	c.options.Type, _ = model.ParseType(c.typ)
	if c.zone != "" {
		var err error
		if c.options.Zone, err = value.LoadZone(c.zone); err != nil {
			t.Fatal(err)
		}
	}
	p, err := value.NewParser(c.options)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestParse(t *testing.T) {
	for i, c := range cases {
		p := parser(t, i)
		for text, want := range c.texts {
			v, err := p.Parse([]byte(text), c.origin)
			got := string(value.Append(nil, p.Type(), v))
			if cause, fails := strings.CutPrefix(want, "!"); fails && (err == nil || !strings.Contains(err.Error(), cause)) || !fails && (err != nil || got != want) {
				t.Errorf("%s %+v: %q gave %q, %v; want %q", c.typ, c.options, text, got, err, want)
			}
		}
	}
}

func TestOptionsThatCannotWork(t *testing.T) {
	date := model.Type{Kind: model.Date}
	for _, o := range []value.Options{{Type: date, Format: "yyyy-MM-dd"}, {Type: date, Format: "%d.%m"}, {Type: date, Format: "%Y%"}, {Format: "unix"}, {Decimal: ";"}} {
		if _, err := value.NewParser(o); err == nil {
			t.Errorf("%+v was accepted", o)
		}
	}
	if _, err := value.LoadZone("Local"); err == nil {
		t.Error("the machine's zone was accepted")
	}
}

func TestAppendJSON(t *testing.T) {
	for _, c := range []struct {
		kind       model.Kind
		text, want string
	}{
		{model.String, "<é\"\x1b\n", `"<é\"\u001b\n"`}, {model.JSON, "[1]", `"[1]"`}, {model.Int64, "", "null"}, {model.Bool, "y", "true"},
		{model.Double, "2.50", "2.5"}, {model.Double, "NaN", `"NaN"`}, {model.Timestamp, "7", "7"}, {model.Date, "2024-02-29", `"2024-02-29"`}, {model.Duration, "1s", `"PT1S"`},
	} {
		p := value.Plain(c.kind)
		v, err := p.Parse([]byte(c.text), value.Cell)
		if got := value.AppendJSON(nil, p.Type(), v); string(got) != c.want || err != nil {
			t.Errorf("%q gave %s, %v; want %s", c.text, got, err, c.want)
		}
	}
}

func TestFastPathsAgreeWithTheStandardLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20000 {
		digits := strconv.FormatInt(random.Int64N(1<<random.IntN(60)+1), 10)
		dot := random.IntN(len(digits))
		text := digits[:dot] + "." + digits[dot:]
		for kind, bits := range map[model.Kind]int{model.Float: 32, model.Double: 64} {
			want, _ := strconv.ParseFloat(text, bits)
			if got, err := value.Plain(kind).Parse([]byte(text), value.Cell); got.Float() != want || err != nil {
				t.Fatalf("%s in %d bits gave %v, %v", text, bits, got.Float(), err)
			}
		}
		moment := time.UnixMicro(random.Int64N(3e17) - 6e16).In(time.FixedZone("", (random.IntN(1440)-720)*60))
		text = moment.Format(time.RFC3339Nano)
		if got, err := value.Plain(model.DateTime).Parse([]byte(text), value.Cell); got.Int != moment.UnixMicro() || err != nil {
			t.Fatalf("%s gave %d, %v", text, got.Int, err)
		}
	}
}

// Whatever is accepted has a spelling that reads back as the same value.
func FuzzParse(f *testing.F) {
	for i, c := range cases {
		for text := range c.texts {
			f.Add(uint8(i), text)
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, text string) {
		i := int(which) % len(cases)
		p := parser(t, i)
		v, err := p.Parse([]byte(text), cases[i].origin)
		if err != nil || !utf8.ValidString(text) {
			return
		}
		plain, _ := value.NewParser(value.Options{Type: p.Type()})
		spelt := value.Append(nil, p.Type(), v)
		if again, err := plain.Parse(spelt, value.Text); err != nil || !again.Equal(v) {
			t.Errorf("%s: %q is spelt %q, which gives %+v, %v; want %+v", p.Type(), text, spelt, again, err, v)
		}
	})
}
