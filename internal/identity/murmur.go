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
	rest := text
	for ; len(rest) >= 8; rest = rest[8:] {
		k := binary.LittleEndian.Uint64(rest) * multiplier
		h = (h ^ (k^k>>shift)*multiplier) * multiplier
	}
	if len(rest) > 0 {
		if len(text) > 8 {
			h ^= binary.LittleEndian.Uint64(text[len(text)-8:]) >> (64 - 8*len(rest))
		} else {
			for i, c := range rest {
				h ^= uint64(c) << (8 * i)
			}
		}
		h *= multiplier
	}
	h = (h ^ h>>shift) * multiplier
	return h ^ h>>shift
}
