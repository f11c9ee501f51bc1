package profile

import (
	"bytes"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/value"
)

// Type is how to read a column so that no value is damaged.
type Type struct {
	value.Options
	// Nulls are the texts that stand for null in this column alone.
	Nulls []string
	// Rivals are the ways to read a column that stays text because all fit.
	Rivals []value.Options
	// Misfit is the value that keeps as text a column which began as another type.
	Misfit string
	// Zoneless is true if some of its times name no zone.
	Zoneless bool
	// Low and High bound a column of integers.
	Low, High int64
}

// reading is one way to read a column. A value must pass its parser, and must be
// spelt so that reading it that way loses nothing.
type reading struct {
	value.Options
	parser *value.Parser
	spelt  func(text []byte, origin value.Origin) bool
}

// readings are in the order of preference.
var readings = func() (all []reading) {
	add := func(kind model.Kind, format, decimal string, spelt func([]byte, value.Origin) bool) {
		options := value.Options{Type: model.Type{Kind: kind}, Format: format, Decimal: decimal}
		parser, err := value.NewParser(options)
		if err != nil {
			panic(err)
		}
		all = append(all, reading{options, parser, spelt})
	}
	add(model.Int64, "", "", isInteger)
	add(model.Double, "", "", decimalWith('.'))
	add(model.Double, "", ",", grouped('.', decimalWith(',')))
	add(model.Double, "", ".", grouped(',', decimalWith('.')))
	add(model.Bool, "", "", func(text []byte, _ value.Origin) bool { return !isDigit(text[0]) })
	add(model.Time, "", "", func(text []byte, _ value.Origin) bool { return isClock(text) })
	for _, clock := range []string{"", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"} {
		kind := model.DateTime
		if clock == "" {
			kind = model.Date
		}
		for _, day := range []string{"%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y"} {
			add(kind, day+clock, "", startsShort)
		}
	}
	for _, day := range []string{"%d.%m.%y", "%d/%m/%y", "%m/%d/%y", "%d-%b-%y"} {
		add(model.Date, day, "", func(text []byte, origin value.Origin) bool {
			return startsShort(text, origin) && len(text) >= len("1/2/03") && isDigit(text[len(text)-2])
		})
	}
	add(model.Date, "%Y年%m月%d日", "", func(text []byte, _ value.Origin) bool { return bytes.ContainsRune(text, '年') })
	add(model.Date, "", "", func(text []byte, _ value.Origin) bool { return isCalendar(text) && bytes.IndexByte(text, ':') < 0 })
	add(model.DateTime, "", "", func(text []byte, _ value.Origin) bool { return isCalendar(text) })
	return all
}()

// gapMarkers stand for null among numbers or dates. Among texts they may be
// data, as NA is for Namibia.
var gapMarkers = source.NullMarkers{"NA", "N/A", "n/a", "#N/A", "None", "Null", "nil", "NaN", "nan", "NaT", "-", "?"}

// typing narrows the readings of a column.
type typing struct {
	// unfit has a bit for each reading that some value does not fit.
	unfit  uint64
	fitted int64
	gaps   []string
	misfit string

	low, high int64
	// truths has a bit for each bool that was met, and both if one was spelt out.
	truths uint8
	// plainMark is true once a decimal mark could not have set thousands apart.
	plainMark, semicolons, zoneless bool
	// dots is true once a number had one, and bothMarks once it had a comma too.
	dots, bothMarks bool
}

var allReadings = uint64(1)<<len(readings) - 1

// minFitted is how many values must fit a type for the next to be a misfit.
const minFitted = 10

// add takes a scalar that is not blank, and reports whether it is a misfit.
func (t *typing) add(node *source.Node, cells value.Origin) bool {
	if t.unfit == allReadings {
		return false
	}
	text, origin := value.Trim(node.Text), value.Text
	switch node.Kind {
	case source.Cell:
		origin, t.semicolons = cells, cells == value.SemicolonCell
	case source.Number:
		origin = value.Number
	default:
	}
	if origin != value.Number && !isDigit(text[len(text)-1]) && gapMarkers.Match(node.Text) {
		if !source.NullMarkers(t.gaps).Match(node.Text) {
			t.gaps = append(t.gaps, string(node.Text))
		}
		return false
	}
	for left := allReadings &^ t.unfit; left != 0; left &= left - 1 {
		if i := bits.TrailingZeros64(left); !t.fits(&readings[i], text, origin) {
			t.unfit |= 1 << i
		}
	}
	t.fitted++
	return t.unfit == allReadings && t.fitted > minFitted
}

func (t *typing) fits(r *reading, text []byte, origin value.Origin) bool {
	if !r.spelt(text, origin) {
		return false
	}
	v, err := r.parser.Parse(text, origin)
	switch kind := r.Type.Kind; {
	case err != nil:
		return false
	case kind == model.Int64 && t.fitted == 0:
		t.low, t.high = v.Int, v.Int
	case kind == model.Int64:
		t.low, t.high = min(t.low, v.Int), max(t.high, v.Int)
	case kind == model.Double:
		t.addMarks(text)
	case kind == model.Bool:
		if t.truths |= 1 << v.Int; len(text) >= len("true") {
			t.truths = bothTruths
		}
	case kind == model.DateTime && !t.zoneless:
		_, clock, _ := bytes.Cut(text, []byte(":"))
		t.zoneless = !bytes.ContainsAny(clock, "+-ZUG[")
	}
	return true
}

func (t *typing) addMarks(text []byte) {
	if first := bytes.IndexAny(text, ".,"); first >= 0 {
		dot := bytes.IndexByte(text, '.') >= 0
		t.dots, t.bothMarks = t.dots || dot, t.bothMarks || dot && bytes.IndexByte(text, ',') >= 0
		t.plainMark = t.plainMark || len(text)-first != len(".000") || first > len("000") || text[0] == '0'
	}
}

const bothTruths = 0b11

// Type returns the narrowest type that all the column's values fit.
func (c *Column) Type() Type {
	t := &c.types
	if c.Nested() {
		return Type{Options: value.Options{Type: model.Type{Kind: model.JSON}}}
	}
	var fit []value.Options
	for i, r := range readings {
		// A lone F or N is more likely a code than a bool.
		if t.fitted > 0 && t.unfit&(1<<i) == 0 && (r.Type.Kind != model.Bool || t.truths == bothTruths) {
			fit = append(fit, r.Options)
		}
	}
	if len(fit) == 0 {
		return Type{Misfit: t.misfit}
	}
	best := fit[0]
	formats := slices.DeleteFunc(fit, func(o value.Options) bool { return o.Format == "" })
	switch {
	case len(formats) > 1, strings.Contains(best.Format, "%y"):
		// Two digits leave the century open.
		return Type{Rivals: formats}
	case best.Type.Kind == model.Double && !t.plainMark && (best.Decimal != "" || t.semicolons):
		return Type{Rivals: []value.Options{{Type: best.Type, Decimal: ","}, {Type: best.Type, Decimal: "."}}}
	case best.Decimal != "" && !t.bothMarks && (!t.semicolons || best.Decimal == "." || t.dots):
		// Where commas could part cells, 1,2 may well be a list, and 10.100.200.250 is no number.
		return Type{Rivals: []value.Options{best}}
	default:
		return Type{Options: best, Nulls: t.gaps, Zoneless: t.zoneless && best.Type.Kind == model.DateTime, Low: t.low, High: t.high}
	}
}

func isDigit(c byte) bool { return c-'0' <= 9 }

// cutDigits splits text after its first digits.
func cutDigits(text []byte) (digits, rest []byte) {
	n := 0
	for n < len(text) && isDigit(text[n]) {
		n++
	}
	return text[:n], text[n:]
}

// cutWhole splits a number after its whole part. It is not ok if the part has a
// leading zero or a plus, or if the format itself calls the value text.
func cutWhole(text []byte, origin value.Origin) (whole, rest []byte, ok bool) {
	if text[0] == '-' {
		text = text[1:]
	}
	whole, rest = cutDigits(text)
	return whole, rest, origin != value.Text && (len(whole) < 2 || whole[0] != '0')
}

func isInteger(text []byte, origin value.Origin) bool {
	_, rest, ok := cutWhole(text, origin)
	return ok && len(rest) == 0
}

// exactDigits is how many digits survive in a double, whatever they are.
const exactDigits = 15

// decimalWith returns the test for a number that a double holds to the last digit.
func decimalWith(mark byte) func([]byte, value.Origin) bool {
	return func(text []byte, origin value.Origin) bool {
		whole, rest, ok := cutWhole(text, origin)
		var fraction []byte
		if len(rest) > 0 && rest[0] == mark {
			if fraction, rest = cutDigits(rest[1:]); len(fraction) == 0 {
				return false
			}
		}
		// 12E3 may be a code, but 1.2E3 and 12e-3 are numbers.
		exponent := len(rest) > 1 && rest[0]|0x20 == 'e' && (len(fraction) > 0 || !isDigit(rest[1]))
		switch {
		case !ok || len(rest) > 0 && !exponent && origin != value.Number:
			return false
		case len(whole)+len(fraction) <= exactDigits:
			return true
		default:
			return survives(string(whole)+string(fraction), strings.Replace(string(text), ",", ".", 1))
		}
	}
}

// grouped lets a test pass over the mark between thousands, whose place the parser checks.
func grouped(mark byte, test func([]byte, value.Origin) bool) func([]byte, value.Origin) bool {
	return func(text []byte, origin value.Origin) bool {
		if bytes.IndexByte(text, mark) > 0 && origin != value.Number && isDigit(text[len(text)-1]) {
			text = bytes.ReplaceAll(text, []byte{mark}, nil)
		}
		return test(text, origin)
	}
}

// survives reports whether a number's digits come back out of a double.
func survives(digits, number string) bool {
	digits = strings.Trim(digits, "0")
	f, err := strconv.ParseFloat(strings.TrimPrefix(number, "-"), 64)
	return err == nil && slices.ContainsFunc([]int{-1, len(digits) - 1}, func(places int) bool {
		mantissa, _, _ := strings.Cut(strconv.FormatFloat(f, 'e', places, 64), "e")
		return strings.Trim(strings.Replace(mantissa, ".", "", 1), "0") == digits
	})
}

// startsShort is true of a date whose day or month comes first.
func startsShort(text []byte, _ value.Origin) bool {
	return len(text) > 2 && (!isDigit(text[1]) || !isDigit(text[2]))
}

// isClock leaves out 12:30, which may be a score or a length of time, and any
// offset, which a stored time would lose.
func isClock(text []byte) bool {
	return len(text) >= len("00:00:00") && text[2] == ':' && text[5] == ':' && !bytes.ContainsAny(text, "+-")
}

// isCalendar leaves out 20240229 and 2024.2.29, which may be an id or a version.
func isCalendar(text []byte) bool {
	year, rest := cutDigits(text)
	return len(year) < 4 && text[0] != '-' || len(year) == 4 && len(rest) > 0 && (rest[0] != '.' || len(text) >= len("2024.02.29"))
}
