package sst

import (
	"encoding/binary"
	"math"
	"math/bits"
	"time"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target/nebula/storage"
	"github.com/idemgraph/idemgraph/internal/value"
)

// rowFormat is in a row's first byte, above the size of the schema version.
const rowFormat = 0x08

// widths is the room that a row has for each kind. Text and geography have an
// offset and a length there.
var widths = [...]int{
	model.String: 8, model.Bool: 1, model.Int8: 1, model.Int16: 2, model.Int32: 4, model.Int64: 8,
	model.Float: 4, model.Double: 8, model.Date: 4, model.Time: 7, model.DateTime: 11, model.Timestamp: 8,
	model.Duration: 16, model.Geography: 8, model.Point: 8, model.LineString: 8, model.Polygon: 8,
}

// rowEncoder lays out rows as storaged stores them: a header, a bit for each
// nullable column, the fixed-width fields, and then the text. The time of
// writing, which ends a stored row, is left to the caller.
type rowEncoder struct {
	fields []field
	// blank is a row up to its text, with zeros after the header.
	blank []byte
}

type field struct {
	kind       model.Kind
	at, nullAt int
	nullBit    byte
}

func newRowEncoder(table *storage.Table) *rowEncoder {
	versionBytes := (bits.Len64(uint64(table.Version)) + 7) / 8
	header := binary.LittleEndian.AppendUint64([]byte{rowFormat | byte(versionBytes)}, uint64(table.Version))[:1+versionBytes]
	e := &rowEncoder{fields: make([]field, len(table.Columns))}
	nullable := 0
	for i, c := range table.Columns {
		if !c.NotNull {
			e.fields[i].nullAt, e.fields[i].nullBit = len(header)+nullable/8, 0x80>>(nullable%8)
			nullable++
		}
	}
	size := len(header) + (nullable+7)/8
	for i, c := range table.Columns {
		e.fields[i].kind, e.fields[i].at = c.Type.Kind, size
		size += widths[c.Type.Kind] + c.Type.Size
	}
	e.blank = make([]byte, size)
	copy(e.blank, header)
	return e
}

// encode overwrites row with values that storage.Target.Complete has passed.
func (e *rowEncoder) encode(row []byte, values []model.Value) []byte {
	le := binary.LittleEndian
	row = append(row[:0], e.blank...)
	for i := range e.fields {
		f, v := &e.fields[i], &values[i]
		if v.Form == model.Null {
			row[f.nullAt] |= f.nullBit
			continue
		}
		// Appending to slot fills the field in place.
		switch slot := row[f.at:f.at]; f.kind {
		case model.Bool, model.Int8:
			row[f.at] = byte(v.Int)
		case model.Int16:
			le.AppendUint16(slot, uint16(v.Int))
		case model.Int32:
			le.AppendUint32(slot, uint32(v.Int))
		case model.Int64, model.Timestamp, model.Double:
			le.AppendUint64(slot, uint64(v.Int))
		case model.Float:
			le.AppendUint32(slot, math.Float32bits(float32(v.Float())))
		case model.Date, model.Time, model.DateTime:
			appendMoment(slot, le, f.kind, *v)
		case model.Duration:
			const second = int64(time.Second / time.Microsecond)
			le.AppendUint32(le.AppendUint32(le.AppendUint64(slot, uint64(v.Int/second)), uint32(v.Int%second)), uint32(v.Months))
		case model.FixedString:
			copy(row[f.at:], v.Text)
		default:
			le.AppendUint32(le.AppendUint32(slot, uint32(len(row))), uint32(len(v.Text)))
			row = append(row, v.Text...)
		}
	}
	return row
}

// appendMoment appends a date, a time or both. Rows and index keys differ only
// in their byte order.
func appendMoment(b []byte, order binary.AppendByteOrder, kind model.Kind, v model.Value) []byte {
	moment := value.TimeOf(kind, v)
	if kind != model.Time {
		year, month, day := moment.Date()
		b = append(order.AppendUint16(b, uint16(year)), byte(month), byte(day))
	}
	if kind != model.Date {
		hour, minute, second := moment.Clock()
		b = order.AppendUint32(append(b, byte(hour), byte(minute), byte(second)), uint32(moment.Nanosecond()/1000))
	}
	return b
}
