package model

import "encoding/binary"

// Row is one encoded Value for each column of a Label, in the label's order.
// Rows that hold the same values have the same bytes.
type Row []byte

// Append returns r with v as its next column.
func (r Row) Append(v Value) Row {
	r = append(r, byte(v.Form))
	switch v.Form {
	case Integer:
		return binary.AppendVarint(r, v.Int)
	case Real:
		return binary.LittleEndian.AppendUint64(r, uint64(v.Int))
	case Bytes:
		return append(binary.AppendUvarint(r, uint64(len(v.Text))), v.Text...)
	case Span:
		return binary.AppendVarint(binary.AppendVarint(r, v.Int), int64(v.Months))
	default:
		return r
	}
}

// AppendAll returns r with values as its next columns.
func (r Row) AppendAll(values []Value) Row {
	for _, v := range values {
		r = r.Append(v)
	}
	return r
}

// Next splits off the first value. Past its end a row reads as null.
func (r Row) Next() (Value, Row) {
	if len(r) == 0 {
		return NullValue(), nil
	}
	v, rest := Value{Form: Form(r[0])}, r[1:]
	switch v.Form {
	case Integer:
		n, size := binary.Varint(rest)
		v.Int, rest = n, rest[size:]
	case Real:
		v.Int, rest = int64(binary.LittleEndian.Uint64(rest)), rest[8:]
	case Bytes:
		n, size := binary.Uvarint(rest)
		end := size + int(n)
		v.Text, rest = rest[size:end:end], rest[end:]
	case Span:
		n, size := binary.Varint(rest)
		months, more := binary.Varint(rest[size:])
		v.Int, v.Months, rest = n, int32(months), rest[size+more:]
	default:
	}
	return v, rest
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
