package identity

import (
	"crypto/md5"
	"encoding/hex"
	"math"
	"strconv"

	"github.com/zeebo/xxh3"
)

// AppendPart appends part number i of a key of several fields.
func AppendPart(key []byte, i int, part []byte) []byte {
	if i > 0 {
		key = append(key, ':')
	}
	for _, c := range part {
		if c == '\\' || c == ':' {
			key = append(key, '\\')
		}
		key = append(key, c)
	}
	return key
}

// Rank returns the rank of an edge with a key, and a second hash of that key
// which is never 0.
func Rank(key []byte) (rank int64, check uint64) {
	return int64(fnv1a(fnvOffset, key) & math.MaxInt64), max(xxh3.Hash(key), 1)
}

// AppendPositionKey appends the key of a child that its position names.
func AppendPositionKey(dst, parent []byte, position int) []byte {
	return strconv.AppendInt(append(append(dst, parent...), '#'), int64(position), 10)
}

// Content is the digest of a child's own key.
type Content [md5.Size]byte

// ContentOf digests a child's own key.
func ContentOf(key []byte) Content { return md5.Sum(key) }

// AppendContentKey appends the key of a child that its content names. repeat
// counts the earlier children of that parent with the same content.
func AppendContentKey(dst, parent []byte, content Content, repeat int) []byte {
	dst = hex.AppendEncode(append(append(dst, parent...), '#'), content[:])
	if repeat > 0 {
		return AppendPositionKey(dst, nil, repeat)
	}
	return dst
}
