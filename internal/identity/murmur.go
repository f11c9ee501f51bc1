package identity

import "encoding/binary"

// Murmur is MurmurHash64A with the seed of libstdc++. As an int64 it is nGQL's
// hash() of a string, and NebulaGraph picks the partition of a text id by it.
func Murmur(text []byte) uint64 {
	const (
		seed       = 0xc70f6907
		multiplier = 0xc6a4a7935bd1e995
		shift      = 47
	)
	h := seed ^ uint64(len(text))*multiplier
	for ; len(text) >= 8; text = text[8:] {
		k := binary.LittleEndian.Uint64(text) * multiplier
		h = (h ^ (k^k>>shift)*multiplier) * multiplier
	}
	if len(text) > 0 {
		var tail [8]byte
		copy(tail[:], text)
		h = (h ^ binary.LittleEndian.Uint64(tail[:])) * multiplier
	}
	h = (h ^ h>>shift) * multiplier
	return h ^ h>>shift
}
