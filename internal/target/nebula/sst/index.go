package sst

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target/nebula/storage"
)

// hasGeoIndex reports whether a table has an index of S2 cells, which only the
// server can be trusted to choose.
func hasGeoIndex(table *storage.Table) bool {
	return slices.ContainsFunc(table.Indexes, func(index storage.Index) bool {
		return slices.ContainsFunc(index.Fields, func(f storage.IndexField) bool {
			return table.Columns[f.Column].Type.Kind >= model.Geography
		})
	})
}

// appendIndexKey appends the key of a row's index entry, less its prefix.
func appendIndexKey(b []byte, table *storage.Table, index *storage.Index, key model.Key, values []model.Value) []byte {
	b = binary.LittleEndian.AppendUint32(b, uint32(index.ID))
	var nulls uint16
	nullable := false
	for i, f := range index.Fields {
		start, v := len(b), values[f.Column]
		b = appendIndexed(b, table.Columns[f.Column].Type.Kind, f.Size, v)
		nullable = nullable || f.Nullable
		if v.Form == model.Null {
			nulls |= 0x8000 >> i
			for at := start; at < len(b); at++ {
				b[at] = 0xFF
			}
		}
	}
	if nullable {
		b = binary.LittleEndian.AppendUint16(b, nulls)
	}
	if b = table.Space.AppendID(b, key.Src); table.Edge {
		b = table.Space.AppendID(storage.AppendSorted(b, key.Rank), key.Dst)
	}
	return b
}

// appendIndexed appends a value at its fixed width, so that it sorts as bytes.
func appendIndexed(b []byte, kind model.Kind, size int, v model.Value) []byte {
	switch kind {
	case model.String, model.FixedString:
		text := v.Text[:min(size, len(v.Text))]
		return append(append(b, text...), make([]byte, size-len(text))...)
	case model.Bool:
		return append(b, byte(v.Int))
	case model.Float:
		return binary.BigEndian.AppendUint64(b, sortedFloat(float64(float32(v.Float()))))
	case model.Double:
		return binary.BigEndian.AppendUint64(b, sortedFloat(v.Float()))
	case model.Date, model.Time, model.DateTime:
		return appendMoment(b, binary.BigEndian, kind, v)
	default:
		return storage.AppendSorted(b, v.Int)
	}
}

func sortedFloat(f float64) uint64 {
	switch {
	case math.IsNaN(f):
		return math.MaxUint64
	case f >= 0:
		return math.Float64bits(f) | 1<<63
	default:
		return ^math.Float64bits(f)
	}
}

// appendIndexValue appends what a row's index entries hold: nothing, or the
// value by which the row expires, behind its length.
func appendIndexValue(b []byte, table *storage.Table, values []model.Value) []byte {
	if table.TTL == 0 {
		return b
	}
	start := len(b)
	b = storage.AppendValue(append(b, make([]byte, 8)...), model.Int64, &values[table.TTLColumn])
	binary.LittleEndian.PutUint64(b[start:], uint64(len(b)-start-8))
	return b
}
