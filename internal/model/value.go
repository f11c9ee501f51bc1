// Package model holds what every stage agrees on: types, values, rows, ids and
// labels. It imports nothing of ours.
package model

import (
	"bytes"
	"cmp"
	"math"
)

// Form says how a Value is held. The column's Type gives it its meaning.
type Form uint8

// The forms are stored in ledgers and tombstones, so their numbers are fixed.
const (
	// Unset is a column about which a row says nothing.
	Unset Form = iota
	Null
	// Integer holds the integer types, bool (0 or 1), date (days since 1970),
	// time (microseconds since midnight UTC), datetime (microseconds since
	// 1970 UTC) and timestamp (seconds since 1970).
	Integer
	// Real holds double, and float widened from its 32-bit value.
	Real
	// Bytes holds the string types, json, and geography as canonical WKT.
	Bytes
	// Span holds a duration: Months, and microseconds in Int.
	Span
)

// Value is one cell of a Row. Text aliases the bytes that it was read from.
type Value struct {
	Form   Form
	Months int32
	Int    int64
	Text   []byte
}

// NullValue is the null of every type.
func NullValue() Value { return Value{Form: Null} }

// IntValue holds n in the Integer form.
func IntValue(n int64) Value { return Value{Form: Integer, Int: n} }

// TextValue holds text in the Bytes form, without copying it.
func TextValue(text []byte) Value { return Value{Form: Bytes, Text: text} }

// SpanValue holds a duration.
func SpanValue(months int32, micros int64) Value {
	return Value{Form: Span, Months: months, Int: micros}
}

// BoolValue holds b as the Integer 0 or 1.
func BoolValue(b bool) Value {
	if b {
		return IntValue(1)
	}
	return IntValue(0)
}

// FloatValue holds f. Every NaN becomes the same one, so that rows that mean
// the same have the same bytes.
func FloatValue(f float64) Value {
	if math.IsNaN(f) {
		f = math.NaN()
	}
	return Value{Form: Real, Int: int64(math.Float64bits(f))}
}

// Float returns a Real value's number.
func (v Value) Float() float64 { return math.Float64frombits(uint64(v.Int)) }

// Given reports whether v is neither unset nor null.
func (v Value) Given() bool { return v.Form > Null }

// Equal reports whether two values have the same encoding.
func (v Value) Equal(w Value) bool {
	return v.Form == w.Form && v.Int == w.Int && v.Months == w.Months && bytes.Equal(v.Text, w.Text)
}

// Compare orders two values of one column. Unset and null are equal, and come
// before everything else.
func (v Value) Compare(w Value) int {
	if !v.Given() || !w.Given() {
		return cmp.Compare(max(v.Form, Null), max(w.Form, Null))
	}
	switch v.Form {
	case Real:
		return cmp.Compare(v.Float(), w.Float())
	case Bytes:
		return bytes.Compare(v.Text, w.Text)
	default:
		return cmp.Or(cmp.Compare(v.Months, w.Months), cmp.Compare(v.Int, w.Int))
	}
}
