package extsort

import (
	"encoding/binary"
	"math/bits"
)

// Head returns a key's first eight bytes, padded with zeros, as a number that
// never falls as keys rise.
func Head(key []byte) (head uint64) {
	if len(key) >= 8 {
		return binary.BigEndian.Uint64(key)
	}
	for i, c := range key {
		head |= uint64(c) << (56 - 8*i)
	}
	return head
}

// SharedBytes returns the length of the longest prefix of both a and b.
func SharedBytes(a, b []byte) int {
	n, size := 0, min(len(a), len(b))
	for ; n+8 <= size; n += 8 {
		if differing := binary.LittleEndian.Uint64(a[n:n+8:n+8]) ^ binary.LittleEndian.Uint64(b[n:n+8:n+8]); differing != 0 {
			return n + bits.TrailingZeros64(differing)/8
		}
	}
	for n < size && a[n] == b[n] {
		n++
	}
	return n
}
