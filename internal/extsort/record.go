package extsort

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
)

// Record is what is sorted: by Order, and then by Key. Equal records come in no
// particular order.
type Record struct {
	Order      uint64
	Key, Value []byte
}

func (r *Record) compare(other *Record) int {
	if r.Order != other.Order {
		return cmp.Compare(r.Order, other.Order)
	}
	return bytes.Compare(r.Key, other.Key)
}

// A record starts with its order and the sizes of its key and value. Sizes under
// longSize take a byte each, and otherwise four more.
const (
	shortHead, longHead = 8 + 2, 8 + 2 + 8
	longSize            = 0xff
)

func appendRecord(b []byte, order uint64, key, value []byte) []byte {
	keyed := append(beginRecord(b, order), key...)
	return endRecord(append(keyed, value...), len(b), len(keyed))
}

func beginRecord(b []byte, order uint64) []byte {
	return append(binary.LittleEndian.AppendUint64(b, order), 0, 0)
}

// endRecord fills in the sizes of the record that begins at start.
func endRecord(b []byte, start, keyEnd int) []byte {
	keySize, valueSize := keyEnd-start-shortHead, len(b)-keyEnd
	if keySize >= longSize || valueSize >= longSize {
		return lengthen(b, start, keySize, valueSize)
	}
	b[start+8], b[start+9] = byte(keySize), byte(valueSize)
	return b
}

func lengthen(b []byte, start, keySize, valueSize int) []byte {
	var sizes [longHead - shortHead]byte
	binary.LittleEndian.PutUint64(sizes[:], uint64(keySize)|uint64(valueSize)<<32)
	b[start+8] = longSize
	return slices.Insert(b, start+shortHead, sizes[:]...)
}

// measure returns where in b the key and the value of the record at start begin,
// and where it ends.
func measure(b []byte, start int) (key, value, end int) {
	key, value, end = start+shortHead, int(b[start+8]), int(b[start+9])
	if value == longSize {
		sizes := binary.LittleEndian.Uint64(b[key:])
		key, value, end = start+longHead, int(uint32(sizes)), int(sizes>>32)
	}
	return key, key + value, key + value + end
}

// decode reads the record at start, and returns where it ends.
func (r *Record) decode(b []byte, start int) int {
	key, value, end := measure(b, start)
	r.Order, r.Key, r.Value = binary.LittleEndian.Uint64(b[start:start+8:start+8]), b[key:value:value], b[value:end:end]
	return end
}
