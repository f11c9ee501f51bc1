package nebula

import (
	"bytes"
	"math"
	"strconv"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/value"
)

// escapes holds what each byte is spelt as between quotes, if not itself. A raw
// line feed would end the statement and a raw NUL would corrupt the value.
var escapes = [256]string{'\\': `\\`, '"': `\"`, '`': "\\`", '\n': `\n`, '\r': `\r`, 0: `\u0000`}

func appendQuoted(b, text []byte, quote byte) []byte {
	b = append(b, quote)
	plain := 0
	for i, c := range text {
		if len(escapes[c]) != 0 {
			b = append(append(b, text[plain:i]...), escapes[c]...)
			plain = i + 1
		}
	}
	return append(append(b, text[plain:]...), quote)
}

// QuoteName spells the name of a space, label, column or index for nGQL. Without
// backticks some names would be refused, and others silently put in lower case.
func QuoteName(name string) string { return string(appendQuoted(nil, []byte(name), '`')) }

func appendID(b []byte, space model.Space, id model.ID) []byte {
	switch {
	case !space.IntIDs:
		return appendQuoted(b, id, '"')
	case id.Int() == math.MinInt64: // As an id, this number has no literal.
		return append(b, `toInteger("-9223372036854775808")`...)
	default:
		return strconv.AppendInt(b, id.Int(), 10)
	}
}

// appendKey spells a key that has passed CheckKey.
func appendKey(b []byte, space model.Space, key model.Key, edge bool) []byte {
	if b = appendID(b, space, key.Src); !edge {
		return b
	}
	if b = appendID(append(b, "->"...), space, key.Dst); key.Rank != 0 {
		b = strconv.AppendInt(append(b, '@'), key.Rank, 10)
	}
	return b
}

// appendValue spells v exactly, whatever the server's time zone. Unset is NULL.
func appendValue(b []byte, kind model.Kind, v model.Value) []byte {
	switch v.Form {
	case model.Integer:
		return appendInteger(b, kind, v)
	case model.Real:
		return appendDouble(b, v.Float())
	case model.Bytes:
		if value.IsGeography(kind) {
			return append(appendQuoted(append(b, "ST_GeogFromText("...), v.Text, '"'), ')')
		}
		return appendQuoted(b, v.Text, '"')
	case model.Span:
		b = strconv.AppendInt(append(b, "duration({months:"...), int64(v.Months), 10)
		b = strconv.AppendInt(append(b, ",seconds:"...), v.Int/microsPerSecond, 10)
		b = strconv.AppendInt(append(b, ",microseconds:"...), v.Int%microsPerSecond, 10)
		return append(b, "})"...)
	default:
		return append(b, "NULL"...)
	}
}

func appendInteger(b []byte, kind model.Kind, v model.Value) []byte {
	var function, layout string
	switch kind {
	case model.Bool:
		return strconv.AppendBool(b, v.Int != 0)
	case model.Date:
		function, layout = `date("`, "2006-01-02"
	case model.Time:
		function, layout = `time("`, "15:04:05.999999-07:00"
	case model.DateTime:
		if v.Int%microsPerSecond == 0 {
			// For text, graphd builds a parser anew for each value.
			return append(strconv.AppendInt(append(b, "datetime("...), v.Int/microsPerSecond, 10), ')')
		}
		function, layout = `datetime("`, "2006-01-02T15:04:05.999999-07:00"
	default:
		return strconv.AppendInt(b, v.Int, 10)
	}
	return append(value.TimeOf(kind, v).AppendFormat(append(b, function...), layout), `")`...)
}

// appendDouble spells a float column's value as a double too: the shortest
// spelling of the largest float is out of its range.
func appendDouble(b []byte, f float64) []byte {
	switch {
	case math.IsNaN(f):
		return append(b, `toFloat("NaN")`...)
	case math.IsInf(f, 1):
		return append(b, `toFloat("inf")`...)
	case math.IsInf(f, -1):
		return append(b, `toFloat("-inf")`...)
	}
	start := len(b)
	if b = strconv.AppendFloat(b, f, 'g', -1, 64); f == math.Trunc(f) && bytes.IndexByte(b[start:], 'e') < 0 {
		b = append(b, ".0"...) // It would be read as an integer.
	}
	return b
}
