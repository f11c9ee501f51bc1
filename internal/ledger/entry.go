package ledger

import (
	"encoding/binary"

	"github.com/zeebo/xxh3"

	"github.com/idemgraph/idemgraph/internal/extsort"
	"github.com/idemgraph/idemgraph/internal/model"
)

// Buckets is how many parts each label's entries are kept in.
const Buckets = 256

// OrderBits is the size of a Place's order.
const OrderBits = 52

// Place is where a vertex and its out-edges stand in a ledger. Entries sort by
// bucket, then order, then key.
type Place uint64

// PlaceOf returns the place of the keys whose Src is id.
func PlaceOf(id model.ID) Place { return Place(xxh3.Hash(id)) }

// Bucket is in [0, Buckets).
func (p Place) Bucket() int { return int(p >> 56) }

// Order has OrderBits bits.
func (p Place) Order() uint64 { return uint64(p) & (1<<OrderBits - 1) }

// State is what the ledger knows of a key.
type State uint8

// The states. A key with no entry is Absent too, if its label is Complete.
const (
	Absent State = iota
	// Present says that the graph agrees with the row that has this Print.
	Present
	// Doubt says that a write's fate is unknown, so the key must be sent again.
	Doubt
)

// mixed is the Late of requests that would not all leave the same row.
const mixed = 1

// Entry is what the ledger holds for one key.
type Entry struct {
	State State
	// WasAbsent marks a Doubt whose row was last known not to exist.
	WasAbsent bool
	// Unwanted marks a Doubt that was deleted, but may be written back by a late
	// request. It is deleted again whether or not a source mentions it.
	Unwanted bool
	// Twice marks a planned change that takes two different requests.
	Twice bool
	// Check is the second hash of the key, or 0.
	Check uint64
	// Print is the fingerprint of the row, and 0 for Absent.
	Print uint64
	// Until, if not 0, is the Unix second up to which an unanswered request may
	// still land, leaving the row that has the print Late.
	Until int64
	Late  uint64
	// Op, if not 0, is the planned change that will make State and Print true.
	// Cursors never show it: they apply the run's Outcome instead.
	Op uint64
}

const (
	stateMask = 3
	wasAbsent = 1 << (iota + 1)
	unwanted
	twice
	hasCheck
	hasLate
	hasOp
)

// neighbour is the entry before another in its block. An entry holds only how its
// key and its op differ from those.
type neighbour struct {
	key []byte
	op  uint64
}

func (n *neighbour) reset() { n.key, n.op = n.key[:0], 0 }

// append encodes an entry, which becomes the neighbour.
func (n *neighbour) append(b, key []byte, e *Entry) []byte {
	shared := extsort.SharedBytes(n.key, key)
	n.key = append(n.key[:0], key...)
	b = append(b, byte(e.State)|model.FlagIf(e.WasAbsent, wasAbsent)|model.FlagIf(e.Unwanted, unwanted)|model.FlagIf(e.Twice, twice)|
		model.FlagIf(e.Check != 0, hasCheck)|model.FlagIf(e.Until != 0, hasLate)|model.FlagIf(e.Op != 0, hasOp))
	b = binary.LittleEndian.AppendUint64(model.AppendBytes(binary.AppendUvarint(b, uint64(shared)), key[shared:]), e.Print)
	if e.Check != 0 {
		b = binary.LittleEndian.AppendUint64(b, e.Check)
	}
	if e.Until != 0 {
		b = binary.AppendUvarint(binary.LittleEndian.AppendUint64(b, e.Late), uint64(e.Until))
	}
	if e.Op != 0 {
		b, n.op = binary.AppendUvarint(b, e.Op-n.op), e.Op
	}
	return b
}

// decode reads an entry from a block whose checksum has been checked. It becomes
// the neighbour, which has its key.
func (n *neighbour) decode(b []byte, e *Entry) (rest []byte) {
	flags := b[0]
	shared, b := model.CutUvarint(b[1:])
	suffix, b := model.CutBytes(b)
	n.key = append(n.key[:shared], suffix...)
	*e = Entry{}
	e.State, e.WasAbsent, e.Unwanted, e.Twice = State(flags&stateMask), flags&wasAbsent != 0, flags&unwanted != 0, flags&twice != 0
	e.Print, b = binary.LittleEndian.Uint64(b), b[8:]
	if flags&hasCheck != 0 {
		e.Check, b = binary.LittleEndian.Uint64(b), b[8:]
	}
	if flags&hasLate != 0 {
		var until uint64
		e.Late = binary.LittleEndian.Uint64(b)
		until, b = model.CutUvarint(b[8:])
		e.Until = int64(until)
	}
	if flags&hasOp != 0 {
		e.Op, b = model.CutUvarint(b)
		e.Op += n.op
		n.op = e.Op
	}
	return b
}
