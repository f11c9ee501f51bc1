package profile

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/idemgraph/idemgraph/internal/value"
)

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
