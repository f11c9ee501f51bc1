package model

import (
	"encoding/binary"
	"math"
)

// Row is one encoded Value for each column of a Label, in the label's order.
// Rows that hold the same values have the same bytes.
type Row []byte

// Append returns r with v as its next column.
func (r Row) Append(v Value) Row {
	switch v.Form {
	case Integer:
		return r.AppendInt(v.Int)
	case Real:
		return r.AppendFloat(v.Float())
	case Bytes:
		return r.AppendText(v.Text)
	case Span:
		return binary.AppendVarint(binary.AppendVarint(append(r, byte(Span)), v.Int), int64(v.Months))
	default:
		return append(r, byte(v.Form))
	}
}

// AppendInt is Append for an IntValue.
func (r Row) AppendInt(n int64) Row { return binary.AppendVarint(append(r, byte(Integer)), n) }

// AppendFloat is Append for a Real value with the bits of f.
func (r Row) AppendFloat(f float64) Row {
	return binary.LittleEndian.AppendUint64(append(r, byte(Real)), math.Float64bits(f))
}

// AppendText is Append for a TextValue.
func (r Row) AppendText(text []byte) Row { return AppendBytes(append(r, byte(Bytes)), text) }

// AppendAll returns r with values as its next columns.
func (r Row) AppendAll(values []Value) Row {
	for _, v := range values {
		r = r.Append(v)
	}
	return r
}

// Next splits off the first value. Past its end a row reads as null.
func (r Row) Next() (v Value, rest Row) {
	rest = r.Cut(&v)
	return v, rest
}

// Cut is Next in place, which spares a loop over many values a copy.
func (r Row) Cut(v *Value) (rest Row) {
	v.Form, v.Months, v.Int, v.Text = Null, 0, 0, nil
	if len(r) == 0 {
		return nil
	}
	switch v.Form, rest = Form(r[0]), r[1:]; v.Form {
	case Integer:
		v.Int, rest = cutVarint(rest)
	case Real:
		v.Int, rest = int64(binary.LittleEndian.Uint64(rest)), rest[8:]
	case Bytes:
		v.Text, rest = CutBytes(rest)
	case Span:
		var months int64
		v.Int, rest = cutVarint(rest)
		months, rest = cutVarint(rest)
		v.Months = int32(months)
	default:
	}
	return rest
}

// At returns the value of one column.
func (r Row) At(column int) Value {
	v, rest := r.Next()
	for range column {
		v, rest = rest.Next()
	}
	return v
}

// Values appends the first n columns to into.
func (r Row) Values(into []Value, n int) []Value {
	for range n {
		var v Value
		v, r = r.Next()
		into = append(into, v)
	}
	return into
}
