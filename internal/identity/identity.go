// Package identity computes ids from keys. What it computes is stored in
// graphs, and so may never change.
package identity

import (
	"bytes"
	"cmp"
	"crypto/md5"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/zeebo/xxh3"

	"github.com/idemgraph/idemgraph/internal/job"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/value"
)

// Namespace makes the ids of one namespace in one space.
type Namespace struct {
	Name   string
	scheme job.VID
	space  model.Space
	// prefix is what is hashed before the key, and state is FNV-1a after it.
	prefix    string
	state     uint64
	checkSeed uint64
}

// NewNamespace prepares the ids of a namespace, whose name holds no colon. The
// space comes from SpaceFor.
func NewNamespace(name string, scheme job.VID, space model.Space) *Namespace {
	n := &Namespace{Name: name, scheme: cmp.Or(scheme, job.VIDHash), space: space, checkSeed: xxh3.HashString(name)}
	if name != "" {
		n.prefix = name + ":"
	}
	n.state = fnv1a(fnvOffset, []byte(n.prefix))
	return n
}

// Scheme is how the namespace turns keys into ids.
func (n *Namespace) Scheme() job.VID { return n.scheme }

// AppendID appends the id of a key. Only `vid: key` can fail, with an error that
// reads as the rest of a sentence that starts with the key.
func (n *Namespace) AppendID(dst, key []byte) ([]byte, error) {
	switch n.scheme {
	case job.VIDHash:
		sum := fnv1a(n.state, key)
		if n.space.IntIDs {
			return model.AppendIntID(dst, int64(sum)), nil
		}
		return appendHex32(appendHex32(dst, uint32(sum>>32)), uint32(sum)), nil
	case job.VIDHash128:
		sum := md5.Sum(append(append(dst, n.prefix...), key...)[len(dst):])
		return hex.AppendEncode(dst, sum[:]), nil
	default:
		return n.appendKeyAsID(dst, key)
	}
}

var integer = value.Plain(model.Int64)

func (n *Namespace) appendKeyAsID(dst, key []byte) ([]byte, error) {
	switch {
	case n.space.IntIDs:
		number, err := integer.Parse(key, value.Number)
		if err != nil || !number.Given() {
			return dst, errors.New("is not a 64-bit integer, as ids in an INT64 space are; use `vid: hash`")
		}
		return model.AppendIntID(dst, number.Int), nil
	case len(key) > n.space.IDBytes:
		return dst, fmt.Errorf("is %d bytes, but the space's ids hold at most %d; use `vid: hash`, or a wider vid_type", len(key), n.space.IDBytes)
	case bytes.IndexByte(key, 0) >= 0:
		return dst, errors.New("holds a NUL, which an id cannot; use `vid: hash`")
	default:
		return append(dst, key...), nil
	}
}

// Check is a second hash of the namespace and the key, unrelated to the id. It
// is never 0.
func (n *Namespace) Check(key []byte) uint64 { return max(xxh3.HashSeed(key, n.checkSeed), 1) }

const (
	fnvOffset = 14695981039346656037
	fnvPrime  = 1099511628211
)

// fnv1a goes on from a state, which hash/fnv cannot do without allocating.
func fnv1a(state uint64, text []byte) uint64 {
	for _, c := range text {
		state = (state ^ uint64(c)) * fnvPrime
	}
	return state
}

// appendHex32 spells eight digits at once: each nibble is spread into a byte of
// its own, and those over 9 are moved up to the letters.
func appendHex32(dst []byte, n uint32) []byte {
	x := uint64(n)
	x = (x | x<<16) & 0x0000ffff0000ffff
	x = (x | x<<8) & 0x00ff00ff00ff00ff
	x = (x | x<<4) & 0x0f0f0f0f0f0f0f0f
	letters := (x + 0x0606060606060606) >> 4 & 0x0101010101010101
	return binary.BigEndian.AppendUint64(dst, x+0x3030303030303030+letters*('a'-'0'-10))
}
