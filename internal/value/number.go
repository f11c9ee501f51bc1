package value

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/idemgraph/idemgraph/internal/model"
)

var (
	errNotNumber  = errors.New("is not a number; if it stands for null, list it under `nulls`")
	errNotInteger = errors.New("is not an integer; if it stands for null, list it under `nulls`")
	errFraction   = errors.New("is not a whole number; use the type double, or set `truncate: true`")
	errTooLarge   = errors.New("is out of range for a 64-bit integer; use the type double or string")
	errTwoMarks   = errors.New("is ambiguous: the mark could be a decimal mark or a thousands separator; set `decimal: ','` or `decimal: '.'`")
	errSeparators = errors.New("has a comma or thousands separators; name the decimal mark with `decimal: ','` or `decimal: '.'`")
)

// smallDecimal reads [sign]digits[.digits] with at most 18 digits, as a count
// of units of 10^-places.
func smallDecimal(text []byte) (units int64, places int, ok bool) {
	negative := text[0] == '-'
	if negative || text[0] == '+' {
		text = text[1:]
	}
	if len(text) == 0 || len(text) > 18 {
		return 0, 0, false
	}
	for i, c := range text {
		if digit := c - '0'; digit <= 9 {
			units = units*10 + int64(digit)
		} else if c == '.' && places == 0 && i < len(text)-1 {
			places = len(text) - 1 - i
		} else {
			return 0, 0, false
		}
	}
	if negative {
		units = -units
	}
	return units, places, true
}

func (p *Parser) integer(text []byte, origin Origin) (model.Value, error) {
	n, err := p.scaled(text, origin, 0)
	if err != nil {
		return model.Value{}, err
	}
	if kind := p.options.Type.Kind; kind != model.Int64 {
		if limit := int64(1) << (8<<(kind-model.Int8) - 1); n < -limit || n >= limit {
			return model.Value{}, fmt.Errorf("is out of range for %s (%d to %d); use a wider type", p.options.Type, -limit, limit-1)
		}
	}
	return model.IntValue(n), nil
}

var powersOfTen = [...]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18}

var (
	decimalNumber = regexp.MustCompile(`^([+-]?)(\d*)(?:\.(\d*))?(?:[eE]([+-]?\d{1,4}))?$`)
	hexNumber     = regexp.MustCompile(`^[+-]?0[xX][0-9a-fA-F]+$`)
	// oneGroup could be a fraction of three places, or a number of thousands.
	oneGroup     = regexp.MustCompile(`^[+-]?[1-9]\d{0,2}[.,]\d{3}$`)
	markedDigits = regexp.MustCompile(`^[+-]?[\d.,' \x{a0}\x{202f}]*\d(?:[eE][+-]?\d+)?$`)
	// groupedBy has, for each decimal mark, a number with its thousands set apart.
	groupedBy = map[string]*regexp.Regexp{
		".": regexp.MustCompile(`^[+-]?[1-9]\d{0,2}(?:[,' \x{a0}\x{202f}]\d{3})+(?:\.\d*)?$`),
		",": regexp.MustCompile(`^[+-]?[1-9]\d{0,2}(?:[.' \x{a0}\x{202f}]\d{3})+(?:,\d*)?$`),
	}
)

// scaled reads a number exactly, and returns it times 10^shift.
func (p *Parser) scaled(text []byte, origin Origin, shift int) (int64, error) {
	units, places, ok := smallDecimal(text)
	if ok && places == 0 && shift == 0 {
		return units, nil
	}
	if origin == SemicolonCell && p.options.Decimal == "" && shift == 0 && !p.ngql && oneGroup.Match(text) {
		return 0, errTwoMarks
	}
	if ok && places >= shift && (places == 0 || p.dotIsMark(origin)) && units%powersOfTen[places-shift] == 0 {
		return units / powersOfTen[places-shift], nil
	}
	if n, err := strconv.ParseInt(string(text), 10, 64); err == nil && shift == 0 {
		return n, nil
	}
	plain, err := p.withDot(text, origin)
	if err != nil {
		return 0, err
	}
	parts := decimalNumber.FindStringSubmatch(plain)
	if parts == nil || parts[2]+parts[3] == "" {
		return 0, errNotInteger
	}
	exponent, _ := strconv.Atoi(parts[4])
	digits := strings.TrimLeft(parts[2]+parts[3], "0")
	whole := max(len(digits)-len(parts[3])+exponent+shift, 0)
	if whole < len(digits) && strings.Trim(digits[whole:], "0") != "" && !p.options.Truncate {
		return 0, errFraction
	}
	digits = digits[:min(whole, len(digits))] + strings.Repeat("0", max(whole-len(digits), 0))
	n, err := strconv.ParseInt(parts[1]+"0"+digits, 10, 64)
	if err != nil {
		return 0, errTooLarge
	}
	return n, nil
}

func (p *Parser) dotIsMark(origin Origin) bool { return p.options.Decimal != "," || origin == Number }

// withDot respells a number in decimal digits, with a dot as its mark and
// nothing between its thousands. Other text comes back as it is.
func (p *Parser) withDot(text []byte, origin Origin) (string, error) {
	mark, spelt := p.options.Decimal, string(text)
	switch {
	case p.ngql && hexNumber.Match(text):
		n, err := strconv.ParseInt(spelt, 0, 64)
		if err != nil {
			return "", errTooLarge
		}
		return strconv.FormatInt(n, 10), nil
	case p.ngql || origin == Number:
		return spelt, nil
	case mark == "":
		return guessNothing(spelt, origin)
	case groupedBy[mark].Match(text):
		spelt = strings.Map(func(r rune) rune {
			if r >= '0' && r <= '9' || r == '-' || r == rune(mark[0]) {
				return r
			}
			return -1
		}, spelt)
	case mark == "," && bytes.ContainsRune(text, '.'):
		return "", errors.New("has a dot, but `decimal` says that the mark is a comma")
	}
	return strings.Replace(spelt, mark, ".", 1), nil
}

// guessNothing takes a comma for the decimal mark where it can be nothing else.
// Thousands separators always need the option, because a file that has them
// also has numbers such as 1.234, which would be misread without a word.
func guessNothing(text string, origin Origin) (string, error) {
	marks := strings.Count(text, ",") + strings.Count(text, ".")
	switch {
	case marks <= 1 && !strings.ContainsAny(text, ",' \u00a0\u202f") || !markedDigits.MatchString(text):
		return text, nil
	case oneGroup.MatchString(text):
		return "", errTwoMarks
	case marks == 1 && origin != Text && !strings.ContainsAny(text, "' \u00a0\u202f"):
		return strings.Replace(text, ",", ".", 1), nil
	default:
		return "", errSeparators
	}
}

// smallFloat reads a number of few digits. Dividing two exact numbers rounds once,
// and so gives the nearest value.
func (p *Parser) smallFloat(text []byte, origin Origin) (f float64, ok bool) {
	units, places, ok := smallDecimal(text)
	switch size := max(units, -units); {
	case !ok || units == 0 || !p.dotIsMark(origin):
		return 0, false
	case p.options.Type.Kind == model.Float:
		return float64(float32(units) / float32(powersOfTen[places])), size < 1<<24 && places <= 10
	default:
		return float64(units) / float64(powersOfTen[places]), size < 1<<53
	}
}

func (p *Parser) float(text []byte, origin Origin) (model.Value, error) {
	if f, ok := p.smallFloat(text, origin); ok {
		return model.FloatValue(f), nil
	}
	bits := 64
	if p.options.Type.Kind == model.Float {
		bits = 32
	}
	if p.dotIsMark(origin) {
		if f, err := parseFloat(string(text), bits); err == nil {
			return f, nil
		}
	}
	plain, err := p.withDot(text, origin)
	if err != nil {
		return model.Value{}, err
	}
	return parseFloat(plain, bits)
}

func parseFloat(text string, bits int) (model.Value, error) {
	f, err := strconv.ParseFloat(text, bits)
	switch {
	case strings.ContainsAny(text, "xX_") || errors.Is(err, strconv.ErrSyntax):
		return model.Value{}, errNotNumber
	case bits == 32 && math.IsInf(f, 0):
		return model.Value{}, errors.New("is out of range for float; use the type double")
	case err != nil:
		return model.Value{}, errors.New("is out of range for double")
	default:
		return model.FloatValue(f), nil
	}
}
