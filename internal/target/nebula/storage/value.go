package storage

import (
	"encoding/binary"
	"math"
	"time"

	common "github.com/vesoft-inc/nebula-go/v3/nebula"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target/nebula"
	"github.com/idemgraph/idemgraph/internal/target/nebula/storage/wire"
	"github.com/idemgraph/idemgraph/internal/value"
)

// The fields of the union Value.
const (
	nullValue      = 1
	boolValue      = 2
	intValue       = 3
	floatValue     = 4
	textValue      = 5
	dateValue      = 6
	timeValue      = 7
	dateTimeValue  = 8
	listValue      = 12
	geographyValue = 16
	durationValue  = 17
)

const (
	secondMicros = 1_000_000
	daySeconds   = 24 * 60 * 60
	dayMicros    = daySeconds * secondMicros
)

// appendProps appends a complete row as a list of Values.
func appendProps(b wire.Buffer, columns []model.Column, values []model.Value) wire.Buffer {
	b = b.List(len(values), wire.Struct)
	for i := range values {
		b = AppendValue(b, columns[i].Type.Kind, &values[i])
	}
	return b
}

// AppendValue appends a value that Complete has passed as a Thrift Value.
func AppendValue(b wire.Buffer, kind model.Kind, v *model.Value) wire.Buffer {
	return appendValueField(b, kind, v).End()
}

func appendValueField(b wire.Buffer, kind model.Kind, v *model.Value) wire.Buffer {
	if v.Form == model.Null {
		return b.Field(nullValue, wire.I32).Int(0)
	}
	switch kind {
	case model.String, model.FixedString:
		return b.Field(textValue, wire.Binary).Binary(v.Text)
	case model.Bool:
		return b.BoolField(boolValue, v.Int != 0)
	case model.Float, model.Double:
		return b.Field(floatValue, wire.Double).Double(v.Float())
	case model.Date:
		return appendDate(b.Field(dateValue, wire.Struct), value.TimeOf(kind, *v)).End()
	case model.Time:
		return appendClock(b.Field(timeValue, wire.Struct), value.TimeOf(kind, *v)).End()
	case model.DateTime:
		moment := value.TimeOf(kind, *v)
		return appendClock(appendDate(b.Field(dateTimeValue, wire.Struct), moment), moment).End()
	case model.Duration:
		b = b.FarField(durationValue, wire.Struct).Field(1, wire.I64).Int(v.Int / secondMicros)
		return b.Field(1, wire.I32).Int(v.Int%secondMicros).Field(1, wire.I32).Int(int64(v.Months)).End()
	case model.Geography, model.Point:
		// A Geography holds a Point, which holds a Coordinate.
		b = b.FarField(geographyValue, wire.Struct).Field(1, wire.Struct).Field(1, wire.Struct)
		for _, at := range [...]int{pointX, pointY} {
			b = b.Field(1, wire.Double).Double(math.Float64frombits(binary.LittleEndian.Uint64(v.Text[at:])))
		}
		return b.End().End().End()
	default:
		return b.Field(intValue, wire.I64).Int(v.Int)
	}
}

func appendDate(b wire.Buffer, moment time.Time) wire.Buffer {
	year, month, day := moment.Date()
	return b.Field(1, wire.I16).Int(int64(year)).Field(1, wire.Byte).Byte(int(month)).Field(1, wire.Byte).Byte(day)
}

func appendClock(b wire.Buffer, moment time.Time) wire.Buffer {
	hour, minute, second := moment.Clock()
	b = b.Field(1, wire.Byte).Byte(hour).Field(1, wire.Byte).Byte(minute).Field(1, wire.Byte).Byte(second)
	return b.Field(1, wire.I32).Int(int64(moment.Nanosecond() / 1000))
}

// readValue reads a Value that a column can hold. The empty Value, which stands
// for a row that is absent, is Unset.
func readValue(r *wire.Reader) (v model.Value) {
	field, t := r.Field(0)
	if t == wire.Stop {
		return v
	}
	switch field {
	case nullValue:
		r.Int()
		v = model.NullValue()
	case boolValue:
		v = model.BoolValue(t == wire.True)
	case intValue:
		v = model.IntValue(r.Int())
	case floatValue:
		v = model.FloatValue(r.Double())
	case textValue:
		v = model.TextValue(r.Binary())
	case geographyValue:
		v = model.TextValue(readGeography(r))
	default:
		v = readTemporal(r, field)
	}
	r.End()
	return v
}

func readTemporal(r *wire.Reader, field int) (v model.Value) {
	switch field {
	case dateValue:
		v = nebula.DateValue(readDate(r))
	case timeValue:
		v = nebula.TimeValue(readClock(r))
	case dateTimeValue:
		v = model.IntValue(nebula.DateValue(readDate(r)).Int*dayMicros + nebula.TimeValue(readClock(r)).Int)
	case durationValue:
		micros := nextField(r).Int()*secondMicros + nextField(r).Int()
		v = model.SpanValue(int32(nextField(r).Int()), micros)
	default:
		r.Fail()
	}
	r.End()
	return v
}

func readDate(r *wire.Reader) common.Date {
	return common.Date{Year: int16(nextField(r).Int()), Month: int8(nextField(r).Byte()), Day: int8(nextField(r).Byte())}
}

func readClock(r *wire.Reader) common.Time {
	hour, minute, second := nextField(r).Byte(), nextField(r).Byte(), nextField(r).Byte()
	return common.Time{Hour: int8(hour), Minute: int8(minute), Sec: int8(second), Microsec: int32(nextField(r).Int())}
}
