package parquet

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/source/rows"
)

const (
	secondsPerDay = 24 * 60 * 60
	// julianEpoch is the Julian day number of 1970-01-01.
	julianEpoch = 2440588
)

// speller appends the text of a value that is not null.
type speller func(dst []byte, v parquet.Value) (source.Kind, []byte)

// spellerOf takes the type that the schema states, or else the one that the
// library derives from an older writer's annotation.
func spellerOf(logical format.LogicalTypeValue, t parquet.Type) speller {
	if annotated := t.LogicalType(); logical == nil && annotated != nil {
		logical = annotated.Value
	}
	switch logical := logical.(type) {
	case *format.StringType, *format.EnumType, *format.JsonType:
		return spellText
	case *format.UUIDType:
		return spellUUID
	case *format.Float16Type:
		return spellFloat16
	case *format.DecimalType:
		return decimalSpeller(int(logical.Scale))
	case *format.DateType:
		return spellDate
	case *format.TimeType:
		return instantSpeller(logical.Unit, "15:04:05.999999999", logical.IsAdjustedToUTC)
	case *format.TimestampType:
		return instantSpeller(logical.Unit, "2006-01-02T15:04:05.999999999", logical.IsAdjustedToUTC)
	case *format.IntType:
		if !logical.IsSigned {
			return spellUnsigned
		}
	}
	return spellPhysical
}

func spellPhysical(dst []byte, v parquet.Value) (source.Kind, []byte) {
	switch v.Kind() {
	case parquet.Boolean:
		return source.Bool, strconv.AppendBool(dst, v.Boolean())
	case parquet.Int32, parquet.Int64:
		return source.Number, strconv.AppendInt(dst, integer(v), 10)
	case parquet.Float:
		return source.Number, rows.AppendFloat(dst, float64(v.Float()), 32)
	case parquet.Double:
		return source.Number, rows.AppendFloat(dst, v.Double(), 64)
	case parquet.Int96:
		parts := v.Int96()
		nanos, days := int64(parts[1])<<32|int64(parts[0]), int64(int32(parts[2]))-julianEpoch
		// Spark counts in microseconds, and for far years relies on their overflow.
		instant := time.UnixMicro(days*secondsPerDay*1e6 + nanos/1e3).Add(time.Duration(nanos % 1e3))
		return source.String, instant.UTC().AppendFormat(dst, time.RFC3339Nano)
	}
	// Older writers do not mark their text as such.
	if utf8.Valid(v.ByteArray()) {
		return spellText(dst, v)
	}
	return source.String, hex.AppendEncode(append(dst, `\x`...), v.ByteArray())
}

func integer(v parquet.Value) int64 {
	if v.Kind() == parquet.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

func spellUnsigned(dst []byte, v parquet.Value) (source.Kind, []byte) {
	if v.Kind() == parquet.Int32 {
		return source.Number, strconv.AppendUint(dst, uint64(v.Uint32()), 10)
	}
	return source.Number, strconv.AppendUint(dst, v.Uint64(), 10)
}

func spellText(dst []byte, v parquet.Value) (source.Kind, []byte) {
	return source.String, append(dst, v.ByteArray()...)
}

func spellUUID(dst []byte, v parquet.Value) (source.Kind, []byte) {
	id := v.ByteArray()
	return source.String, fmt.Appendf(dst, "%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
}

func spellFloat16(dst []byte, v parquet.Value) (source.Kind, []byte) {
	half := binary.LittleEndian.Uint16(v.ByteArray())
	exponent, fraction := int(half>>10&0x1f), float64(half&0x3ff)
	var f float64
	switch {
	case exponent == 0:
		f = math.Ldexp(fraction, -24)
	case exponent < 0x1f:
		f = math.Ldexp(0x400+fraction, exponent-25)
	case fraction == 0:
		f = math.Inf(1)
	default:
		f = math.NaN()
	}
	if half&0x8000 != 0 {
		f = -f
	}
	return source.Number, rows.AppendFloat(dst, f, 64)
}

func spellDate(dst []byte, v parquet.Value) (source.Kind, []byte) {
	return source.String, time.Unix(integer(v)*secondsPerDay, 0).UTC().AppendFormat(dst, time.DateOnly)
}

// instantSpeller gives no zone to a local time, so that the job's zone applies.
func instantSpeller(unit format.TimeUnit, layout string, utc bool) speller {
	perSecond := int64(1e9)
	switch unit.Value.(type) {
	case *format.MilliSeconds:
		perSecond = 1e3
	case *format.MicroSeconds:
		perSecond = 1e6
	}
	if utc {
		layout += "Z07:00"
	}
	return func(dst []byte, v parquet.Value) (source.Kind, []byte) {
		n := integer(v)
		return source.String, time.Unix(n/perSecond, n%perSecond*(1e9/perSecond)).UTC().AppendFormat(dst, layout)
	}
}

// decimalSpeller writes every digit, so that nothing is rounded.
func decimalSpeller(scale int) speller {
	var unscaled, modulus big.Int
	return func(dst []byte, v parquet.Value) (source.Kind, []byte) {
		start := len(dst)
		if kind := v.Kind(); kind == parquet.Int32 || kind == parquet.Int64 {
			dst = strconv.AppendInt(dst, integer(v), 10)
		} else {
			twosComplement := v.ByteArray()
			unscaled.SetBytes(twosComplement)
			if len(twosComplement) > 0 && twosComplement[0]&0x80 != 0 {
				unscaled.Sub(&unscaled, modulus.Lsh(modulus.SetInt64(1), uint(8*len(twosComplement))))
			}
			dst = unscaled.Append(dst, 10)
		}
		if scale <= 0 || scale > maxPlainScale {
			return source.Number, appendExponent(dst, -scale)
		}
		if dst[start] == '-' {
			start++
		}
		if missing := scale + 1 - (len(dst) - start); missing > 0 {
			dst = slices.Insert(dst, start, bytes.Repeat([]byte{'0'}, missing)...)
		}
		return source.Number, slices.Insert(dst, len(dst)-scale, '.')
	}
}

// maxPlainScale is the most digits after the point that are written out.
const maxPlainScale = 100

func appendExponent(dst []byte, exponent int) []byte {
	if exponent == 0 {
		return dst
	}
	return strconv.AppendInt(append(dst, 'e'), int64(exponent), 10)
}
