package model

import (
	"encoding/binary"
	"slices"
	"strconv"
)

// ID names a vertex. In a string space it is the id's text, which holds no NUL.
// In an INT64 space it is eight bytes that sort as the numbers do.
type ID []byte

const signBit = 1 << 63

// AppendIntID appends n as the id of an INT64 space.
func AppendIntID(id ID, n int64) ID { return binary.BigEndian.AppendUint64(id, uint64(n)^signBit) }

// Int returns the number of an id in an INT64 space.
func (id ID) Int() int64 { return int64(binary.BigEndian.Uint64(id) ^ signBit) }

// Key names a row within its label. A vertex has only Src.
type Key struct {
	Src, Dst ID
	Rank     int64
}

// Clone returns a key that shares no memory with k.
func (k Key) Clone() Key {
	return Key{Src: slices.Clone(k.Src), Dst: slices.Clone(k.Dst), Rank: k.Rank}
}

// AppendKey encodes k. Encodings with one Src sort together, a key with no Dst
// first.
func AppendKey(b []byte, k Key) []byte { return k.Append(b) }

// Append is AppendKey in place, which spares a loop over many keys a copy.
func (k *Key) Append(b []byte) []byte {
	b = append(binary.AppendUvarint(b, uint64(len(k.Src))), k.Src...)
	if k.Dst == nil {
		return b
	}
	b = append(binary.AppendUvarint(b, uint64(len(k.Dst))), k.Dst...)
	return binary.AppendVarint(b, k.Rank)
}

// DecodeKey reads the whole of b, as AppendKey wrote it. The key aliases b.
func DecodeKey(b []byte) (k Key) {
	k.Decode(b)
	return k
}

// Decode is DecodeKey in place.
func (k *Key) Decode(b []byte) {
	k.Dst, k.Rank = nil, 0
	if k.Src, b = CutBytes(b); len(b) > 0 {
		k.Dst, b = CutBytes(b)
		k.Rank, _ = cutVarint(b)
	}
}

// Space is the shape of a graph's ids and storage.
type Space struct {
	// IntIDs is true for INT64 ids. Otherwise ids are text of at most IDBytes.
	IntIDs  bool
	IDBytes int
	// Zero leaves the choice to the target when the space is created.
	Partitions, Replicas int
}

// FormatID spells an id for people.
func (s Space) FormatID(id ID) string {
	if s.IntIDs {
		return strconv.FormatInt(id.Int(), 10)
	}
	return string(id)
}

// FormatKey spells a key for people: "a", "a -> b" or "a -> b @7".
func (s Space) FormatKey(k Key) string {
	text := s.FormatID(k.Src)
	if k.Dst != nil {
		text += " -> " + s.FormatID(k.Dst)
	}
	if k.Rank != 0 {
		text += " @" + strconv.FormatInt(k.Rank, 10)
	}
	return text
}
