package model

import "encoding/binary"

// AppendBytes appends field behind its length.
func AppendBytes(b, field []byte) []byte {
	return append(binary.AppendUvarint(b, uint64(len(field))), field...)
}

// FlagIf returns flag if set is true, and otherwise 0.
func FlagIf(set bool, flag byte) byte {
	if set {
		return flag
	}
	return 0
}

// CutBytes splits off a field that AppendBytes wrote.
func CutBytes(b []byte) (field, rest []byte) {
	n, start := uvarint(b)
	end := start + int(n)
	return b[start:end:end], b[end:]
}

// CutUvarint splits off a number that binary.AppendUvarint wrote.
func CutUvarint(b []byte) (n uint64, rest []byte) {
	n, size := uvarint(b)
	return n, b[size:]
}

// uvarint trusts its input, and so is small enough to be inlined, unlike
// binary.Uvarint. Taking one from a byte clears the top bit of the byte before it.
func uvarint(b []byte) (n uint64, size int) {
	for n, size = uint64(b[0]), 1; b[size-1] >= 0x80; size++ {
		n += (uint64(b[size]) - 1) << (7 * size & 63)
	}
	return n, size
}

func cutVarint(b []byte) (int64, []byte) {
	n, size := uvarint(b)
	return int64(n>>1) ^ -int64(n&1), b[size:]
}
