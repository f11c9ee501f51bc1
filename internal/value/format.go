package value

import (
	"math"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/idemgraph/idemgraph/internal/model"
)

const (
	microsPerSecond = int64(time.Second / time.Microsecond)
	secondsPerDay   = 24 * 60 * 60
	microsPerDay    = secondsPerDay * microsPerSecond
)

// Append spells v as dump does, without quotes. A null adds nothing. Parsing
// the result gives v again.
func Append(dst []byte, t model.Type, v model.Value) []byte {
	switch v.Form {
	case model.Integer:
		return appendInteger(dst, t.Kind, v.Int)
	case model.Real:
		if t.Kind == model.Float {
			return appendFloat(dst, v.Float(), 32)
		}
		return appendFloat(dst, v.Float(), 64)
	case model.Span:
		return appendDuration(dst, v.Months, v.Int)
	default:
		return append(dst, v.Text...)
	}
}

// AppendJSON spells v as a JSON value. Bools, integers, timestamps and finite
// floats are bare; everything else is a string, json text too.
func AppendJSON(dst []byte, t model.Type, v model.Value) []byte {
	switch {
	case !v.Given():
		return append(dst, "null"...)
	case v.Form == model.Bytes:
		return AppendQuoted(dst, v.Text)
	case v.Form == model.Span, t.Kind == model.Date, t.Kind == model.Time, t.Kind == model.DateTime,
		v.Form == model.Real && (math.IsNaN(v.Float()) || math.IsInf(v.Float(), 0)):
		return append(Append(append(dst, '"'), t, v), '"')
	default:
		return Append(dst, t, v)
	}
}

// AppendQuoted spells text as a JSON string, with the fewest escapes. Bytes that
// are not UTF-8, which only others can have stored, become U+FFFD.
func AppendQuoted(dst, text []byte) []byte {
	dst, _ = jsontext.AppendQuote(dst, text)
	return dst
}

// TimeOf returns the moment, in UTC, of a date, time, datetime or timestamp. A
// time falls on 1 January 1970.
func TimeOf(kind model.Kind, v model.Value) time.Time {
	switch kind {
	case model.Date:
		return time.Unix(v.Int*secondsPerDay, 0).UTC()
	case model.Timestamp:
		return time.Unix(v.Int, 0).UTC()
	default:
		return time.UnixMicro(v.Int).UTC()
	}
}

func appendInteger(dst []byte, kind model.Kind, n int64) []byte {
	var layout string
	switch kind {
	case model.Bool:
		return strconv.AppendBool(dst, n != 0)
	case model.Date:
		layout = time.DateOnly
	case model.Time:
		layout = "15:04:05.000000"
	case model.DateTime:
		layout = "2006-01-02T15:04:05.000000Z"
	default:
		return strconv.AppendInt(dst, n, 10)
	}
	return TimeOf(kind, model.IntValue(n)).AppendFormat(dst, layout)
}

// appendFloat gives the fewest digits that read back as f, with an exponent
// where JSON encoders use one.
func appendFloat(dst []byte, f float64, bits int) []byte {
	switch {
	case math.IsNaN(f):
		return append(dst, "NaN"...)
	case math.IsInf(f, 1):
		return append(dst, "Inf"...)
	case math.IsInf(f, -1):
		return append(dst, "-Inf"...)
	default:
		return jsontext.AppendFloat(dst, f, bits)
	}
}

// appendDuration spells ISO 8601 with the units that are stored: P14MT90.5S.
func appendDuration(dst []byte, months int32, micros int64) []byte {
	dst = append(dst, 'P')
	if months != 0 {
		dst = append(strconv.AppendInt(dst, int64(months), 10), 'M')
	}
	if micros == 0 && months != 0 {
		return dst
	}
	dst = append(dst, 'T')
	size := uint64(micros)
	if micros < 0 {
		dst, size = append(dst, '-'), -size
	}
	const second = uint64(microsPerSecond)
	dst = strconv.AppendUint(dst, size/second, 10)
	if fraction := size % second; fraction != 0 {
		dst = append(dst, '.')
		for unit := second / 10; fraction != 0; unit /= 10 {
			dst = append(dst, '0'+byte(fraction/unit))
			fraction %= unit
		}
	}
	return append(dst, 'S')
}
