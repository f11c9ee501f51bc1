package idemgraph

import (
	"github.com/idemgraph/idemgraph/internal/identity"
	"github.com/idemgraph/idemgraph/internal/job"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/value"
)

// VID is a way to turn keys into vertex ids. Its zero value is VIDHash.
type VID string

// The ways to make ids.
const (
	// VIDHash is FNV-1a 64 of TAG:KEY, as 16 hex digits.
	VIDHash VID = "hash"
	// VIDHash128 is MD5 of TAG:KEY, as 32 hex digits, for billions of keys.
	VIDHash128 VID = "hash128"
	// VIDKey is the key itself, for graphs that exist already.
	VIDKey VID = "key"
)

// ID returns the id of a vertex in a job with the default VID. key has a value
// for each key field: an integer in decimal, a time as 2024-02-29T12:00:00.000000Z.
func ID(tag string, key ...string) string { return VIDHash.ID(tag, key...) }

// ID returns the id of a vertex in a job with this VID.
func (v VID) ID(tag string, key ...string) string {
	if v == VIDKey {
		return Key(key...)
	}
	return string(hashedID(v, model.Space{}, tag, key))
}

// IntID is [ID] for a NebulaGraph space with INT64 ids.
func IntID(tag string, key ...string) int64 {
	return hashedID(VIDHash, model.Space{IntIDs: true}, tag, key).Int()
}

func hashedID(v VID, space model.Space, tag string, key []string) model.ID {
	// Only a key that is its own id can fail to fit.
	id, _ := identity.NewNamespace(tag, job.VID(v), space).AppendID(nil, keyText(key))
	return id
}

// Rank returns the rank of an edge or a link that has key fields.
func Rank(key ...string) int64 {
	rank, _ := identity.Rank(keyText(key))
	return rank
}

// Key joins the values of key fields into one key.
func Key(parts ...string) string { return string(keyText(parts)) }

// ChildKey returns the key of a child that has no key fields, from its parent's
// [Key] and its position, which counts from 0.
func ChildKey(parent string, position int) string {
	return string(identity.AppendPositionKey(nil, []byte(parent), position))
}

// ContentKey returns the key of a child from its parent's [Key] and the values of
// its own key fields. If siblings have the same values, the second one's key is
// ChildKey(ContentKey(...), 1), and so on.
func ContentKey(parent string, content ...string) string {
	return string(identity.AppendContentKey(nil, []byte(parent), identity.ContentOf(keyText(content)), 0))
}

func keyText(parts []string) (key []byte) {
	if len(parts) == 1 {
		return value.Trim([]byte(parts[0]))
	}
	for i, part := range parts {
		key = identity.AppendPart(key, i, value.Trim([]byte(part)))
	}
	return key
}
