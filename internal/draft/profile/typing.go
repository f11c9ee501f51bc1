package profile

import (
	"bytes"
	"math/bits"
	"slices"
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
