package value

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/idemgraph/idemgraph/internal/model"
)

// FormatNGQL is the format of values of any type that are spelt as NebulaGraph
// reads them: NULL, 0x1F, 2020-05 and the like.
const FormatNGQL = "ngql"

// Options say how to read the text of one field.
type Options struct {
	// Type may give JSON a Size, as the limit of the column that stores it.
	Type   model.Type
	Format string
	// Zone is where times that name no zone are read. Nil is UTC.
	Zone *time.Location
	// Decimal is "." or ",", or empty if the job does not say.
	Decimal  string
	Truncate bool
}

// Origin is what is known about how a text was written.
type Origin uint8

// The origins.
const (
	// Cell is text as people and spreadsheets write it.
	Cell Origin = iota
	// SemicolonCell is a Cell of a file with semicolons between its cells, as
	// saved where a dot groups thousands.
	SemicolonCell
	// Text is a string of a typed format. It may be a time that the source
	// itself has spelt in ISO 8601, whatever the job's format says.
	Text
	// Number is a number of a typed format: its decimal mark is a dot.
	Number
)

// Parser reads values of one type. It may be used concurrently.
type Parser struct {
	options Options
	ngql    bool
	// unit is the microseconds in one count of a unix format, or else 0.
	unit int64
	// layout is a strftime format, or else empty.
	layout string
}

var unixUnits = map[string]int64{"unix": microsPerSecond, "unix_ms": 1000, "unix_us": 1, "unix_days": microsPerDay}

// NewParser checks that the options suit each other.
func NewParser(o Options) (*Parser, error) {
	p := &Parser{options: o, ngql: o.Format == FormatNGQL, unit: unixUnits[o.Format]}
	switch {
	case o.Decimal != "" && o.Decimal != "." && o.Decimal != ",":
		return nil, fmt.Errorf("decimal must be '.' or ',', not %q", o.Decimal)
	case o.Format == "" || p.ngql || p.unit != 0 && o.Type.Kind == model.Duration:
	case !IsTemporal(o.Type.Kind):
		return nil, fmt.Errorf("format is for dates and times, not for %s", o.Type)
	case p.unit == 0:
		p.layout = o.Format
		return p, checkLayout(p.layout, o.Type.Kind)
	}
	return p, nil
}

// Plain returns a parser with no options.
func Plain(kind model.Kind) *Parser { return &Parser{options: Options{Type: model.Type{Kind: kind}}} }

// Type is the type of the parser's values.
func (p *Parser) Type() model.Type { return p.options.Type }

// IsText reports whether a kind holds any text as it is.
func IsText(k model.Kind) bool { return k == model.String || k == model.FixedString }

// IsInteger reports whether a kind is one of the sizes of int.
func IsInteger(k model.Kind) bool { return k >= model.Int8 && k <= model.Int64 }

// IsNumber reports whether a kind is an integer or a float.
func IsNumber(k model.Kind) bool { return k >= model.Int8 && k <= model.Double }

// IsTemporal reports whether a kind is a date, time, datetime or timestamp.
func IsTemporal(k model.Kind) bool { return k >= model.Date && k <= model.Timestamp }

// IsGeography reports whether a kind is geography, of any shape or of one.
func IsGeography(k model.Kind) bool { return k >= model.Geography && k <= model.Polygon }

// Parse reads one value, which may alias text. Blank text is null, except in a
// string. An error reads as the rest of a sentence that starts with the text.
func (p *Parser) Parse(text []byte, origin Origin) (model.Value, error) {
	kind := p.options.Type.Kind
	switch kind {
	case model.String:
		return model.TextValue(text), nil
	case model.FixedString:
		return p.fit(text)
	default:
	}
	trimmed := Trim(text)
	switch {
	case len(trimmed) == 0 || p.ngql && bytes.EqualFold(trimmed, []byte("null")):
		return model.NullValue(), nil
	case IsInteger(kind):
		return p.integer(trimmed, origin)
	case IsNumber(kind):
		return p.float(trimmed, origin)
	case IsTemporal(kind):
		return p.temporal(trimmed, origin)
	case kind == model.Bool:
		return parseBool(trimmed)
	case kind == model.Duration:
		return p.duration(trimmed, origin)
	case kind == model.JSON:
		return p.json(text)
	default:
		return parseGeography(trimmed, kind)
	}
}

// AppendGiven appends what Parse gives, unless that is null or an error. It is
// quicker, as the usual values are not copied on their way.
func (p *Parser) AppendGiven(row model.Row, text []byte, origin Origin) (_ model.Row, given bool) {
	switch kind := p.options.Type.Kind; {
	case kind == model.String:
		return row.AppendText(text), true
	case len(text) == 0:
	case kind == model.Int64:
		if n, places, ok := smallDecimal(text); ok && places == 0 {
			return row.AppendInt(n), true
		}
	case kind == model.Double:
		if f, ok := p.smallFloat(text, origin); ok {
			return row.AppendFloat(f), true
		}
	}
	v, err := p.Parse(text, origin)
	if err != nil || v.Form == model.Null {
		return row, false
	}
	return row.Append(v), true
}

// Trim drops the blanks around text.
func Trim(text []byte) []byte {
	if n := len(text); n > 0 && text[0]-'!' <= '~'-'!' && text[n-1]-'!' <= '~'-'!' {
		return text
	}
	return bytes.TrimSpace(text)
}

func (p *Parser) fit(text []byte) (model.Value, error) {
	size := p.options.Type.Size
	if len(text) > size {
		if !p.options.Truncate {
			return model.Value{}, fmt.Errorf("is %d bytes, but %s holds %d; use a wider type, or set `truncate: true`", len(text), p.options.Type, size)
		}
		for size > 0 && !utf8.RuneStart(text[size]) {
			size--
		}
		text = text[:size]
	}
	if bytes.IndexByte(text, 0) >= 0 {
		return model.Value{}, errors.New("holds a NUL, where a fixed_string would end; use the type string")
	}
	return model.TextValue(text), nil
}

func (p *Parser) json(text []byte) (model.Value, error) {
	if !jsontext.Value(text).IsValid(jsontext.AllowDuplicateNames(true)) {
		return model.Value{}, errors.New("is not valid JSON; use the type string for plain text")
	}
	if size := p.options.Type.Size; size > 0 && len(text) > size {
		return model.Value{}, fmt.Errorf("is %d bytes, but the stored column holds %d", len(text), size)
	}
	return model.TextValue(text), nil
}

var errNotBool = errors.New("is not a bool: write true/false, t/f, yes/no, y/n or 1/0")

func parseBool(text []byte) (model.Value, error) {
	for i, word := range [...]string{"false", "true", "0", "1", "f", "t", "no", "yes", "n", "y"} {
		if len(text) == len(word) && strings.EqualFold(string(text), word) {
			return model.BoolValue(i%2 == 1), nil
		}
	}
	return model.Value{}, errNotBool
}
