// Package wire speaks Thrift's compact protocol to metad and storaged. The
// generated structs allocate for every value, which costs a bulk load as much
// time as the server needs, so rows are appended and read as bytes.
package wire

import (
	"encoding/binary"
	"math"
)

// Type is the compact protocol's code for the type of a field or an element.
type Type byte

// A bool field has no body: its type is its value.
const (
	Stop Type = iota
	True
	False
	Byte
	I16
	I32
	I64
	Double
	Binary
	List
	Set
	Map
	Struct
	Float
)

// Buffer is a message under construction. Each method returns it longer.
type Buffer []byte

// Field starts the field whose id is step, 1 to 15, above that of the field before.
func (b Buffer) Field(step int, t Type) Buffer { return append(b, byte(step)<<4|byte(t)) }

// FarField starts a field of any id.
func (b Buffer) FarField(id int, t Type) Buffer { return append(b, byte(t)).Int(int64(id)) }

// BoolField is a whole field.
func (b Buffer) BoolField(step int, v bool) Buffer {
	if v {
		return b.Field(step, True)
	}
	return b.Field(step, False)
}

// End closes a struct.
func (b Buffer) End() Buffer { return append(b, byte(Stop)) }

// Int is the body of an I16, I32 or I64.
func (b Buffer) Int(n int64) Buffer { return binary.AppendVarint(b, n) }

// Byte is the body of a Byte.
func (b Buffer) Byte(n int) Buffer { return append(b, byte(n)) }

// Double is the body of a Double.
func (b Buffer) Double(f float64) Buffer {
	return binary.BigEndian.AppendUint64(b, math.Float64bits(f))
}

// Binary is the body of a Binary.
func (b Buffer) Binary(data []byte) Buffer {
	return append(binary.AppendUvarint(b, uint64(len(data))), data...)
}

// Raw appends what is encoded already.
func (b Buffer) Raw(encoded []byte) Buffer { return append(b, encoded...) }

// List starts a list of n elements.
func (b Buffer) List(n int, element Type) Buffer {
	if n < 15 {
		return append(b, byte(n)<<4|byte(element))
	}
	return binary.AppendUvarint(append(b, 0xF0|byte(element)), uint64(n))
}

// Strings is a whole list of Binary.
func (b Buffer) Strings(list []string) Buffer {
	b = b.List(len(list), Binary)
	for _, s := range list {
		b = b.Binary([]byte(s))
	}
	return b
}

// Map starts a map of n pairs, where n is not zero.
func (b Buffer) Map(n int, key, value Type) Buffer {
	return append(binary.AppendUvarint(b, uint64(n)), byte(key)<<4|byte(value))
}
