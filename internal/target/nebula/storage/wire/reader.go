package wire

import (
	"encoding/binary"
	"errors"
	"math"
)

// ErrMalformed is a reply that is cut short or is not what was asked for.
var ErrMalformed = errors.New("malformed reply")

const maxDepth = 64

// Reader takes a message apart. After a failure it yields zeros, which end every
// struct and list, so Err need only be asked before a result is used.
type Reader struct {
	rest   []byte
	failed bool
}

// NewReader reads message. What it returns aliases message.
func NewReader(message []byte) Reader { return Reader{rest: message} }

// Err returns ErrMalformed once the reader has failed.
func (r *Reader) Err() error {
	if r.failed {
		return ErrMalformed
	}
	return nil
}

// Rest returns what has not been read.
func (r *Reader) Rest() []byte { return r.rest }

// Fail marks the message as malformed.
func (r *Reader) Fail() { r.rest, r.failed = nil, true }

// Field moves from the field with the given id, 0 at the start of a struct, to
// the next. Its type is Stop at the end of the struct.
func (r *Reader) Field(id int) (next int, t Type) {
	head := r.Byte()
	if t = Type(head & 0x0F); head>>4 == 0 && t != Stop {
		return int(r.Int()), t
	}
	return id + head>>4, t
}

// Find moves from the start of a struct to the body of one of its fields, and is
// false if the struct ends first.
func (r *Reader) Find(want int) bool {
	for id, t := r.Field(0); t != Stop; id, t = r.Field(id) {
		if id == want {
			return true
		}
		r.Skip(t)
	}
	return false
}

// End moves past the rest of a struct.
func (r *Reader) End() {
	if len(r.rest) > 0 && r.rest[0] == byte(Stop) {
		r.rest = r.rest[1:]
		return
	}
	r.Skip(Struct)
}

// Byte reads a Byte.
func (r *Reader) Byte() int {
	if len(r.rest) == 0 {
		r.Fail()
		return 0
	}
	b := r.rest[0]
	r.rest = r.rest[1:]
	return int(b)
}

// Int reads an I16, I32 or I64.
func (r *Reader) Int() int64 {
	u := r.uvarint()
	return int64(u>>1) ^ -int64(u&1)
}

func (r *Reader) uvarint() uint64 {
	u, size := binary.Uvarint(r.rest)
	if size <= 0 {
		r.Fail()
		return 0
	}
	r.rest = r.rest[size:]
	return u
}

// size checks a count of things that take at least a byte each.
func (r *Reader) size(n uint64) int {
	if n > uint64(len(r.rest)) {
		r.Fail()
		return 0
	}
	return int(n)
}

func (r *Reader) take(n uint64) []byte {
	size := r.size(n)
	data := r.rest[:size:size]
	r.rest = r.rest[size:]
	return data
}

// Double reads a Double.
func (r *Reader) Double() float64 {
	if data := r.take(8); len(data) == 8 {
		return math.Float64frombits(binary.BigEndian.Uint64(data))
	}
	return 0
}

// Binary reads a Binary.
func (r *Reader) Binary() []byte { return r.take(r.uvarint()) }

// List reads the start of a list or a set.
func (r *Reader) List() (n int, element Type) {
	head := r.Byte()
	count := uint64(head >> 4)
	if count == 15 {
		count = r.uvarint()
	}
	return r.size(count), Type(head & 0x0F)
}

// Map reads the start of a map.
func (r *Reader) Map() (n int, key, value Type) {
	if n = r.size(r.uvarint()); n == 0 {
		return 0, Stop, Stop
	}
	types := r.Byte()
	return n, Type(types >> 4), Type(types & 0x0F)
}

// Skip moves past the body of a field.
func (r *Reader) Skip(t Type) { r.skip(t, 0) }

func (r *Reader) skip(t Type, depth int) {
	if depth > maxDepth {
		r.Fail()
		return
	}
	switch t {
	case True, False:
	case Byte:
		r.take(1)
	case Float:
		r.take(4)
	case Double:
		r.take(8)
	case I16, I32, I64:
		r.uvarint()
	case Binary:
		r.Binary()
	case List, Set:
		n, element := r.List()
		for range n {
			r.skipElement(element, depth)
		}
	case Map:
		n, key, value := r.Map()
		for range n {
			r.skipElement(key, depth)
			r.skipElement(value, depth)
		}
	case Struct:
		for _, field := r.Field(0); field != Stop; _, field = r.Field(0) {
			r.skip(field, depth+1)
		}
	default:
		r.Fail()
	}
}

func (r *Reader) skipElement(t Type, depth int) {
	if t == True || t == False {
		t = Byte
	}
	r.skip(t, depth+1)
}
