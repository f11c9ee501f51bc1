package ledger

import (
	"encoding/binary"

	"github.com/zeebo/xxh3"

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

func flagIf(set bool, flag byte) byte {
	if set {
		return flag
	}
	return 0
}

func appendEntry(b, key []byte, e *Entry) []byte {
	b = append(b, byte(e.State)|flagIf(e.WasAbsent, wasAbsent)|flagIf(e.Unwanted, unwanted)|flagIf(e.Twice, twice)|
		flagIf(e.Check != 0, hasCheck)|flagIf(e.Until != 0, hasLate)|flagIf(e.Op != 0, hasOp))
	b = binary.LittleEndian.AppendUint64(model.AppendBytes(b, key), e.Print)
	if e.Check != 0 {
		b = binary.LittleEndian.AppendUint64(b, e.Check)
	}
	if e.Until != 0 {
		b = binary.AppendUvarint(binary.LittleEndian.AppendUint64(b, e.Late), uint64(e.Until))
	}
	if e.Op != 0 {
		b = binary.AppendUvarint(b, e.Op)
	}
	return b
}

// decode reads an entry from a block whose checksum has been checked.
func (e *Entry) decode(b []byte) (key, rest []byte) {
	flags := b[0]
	key, b = model.CutBytes(b[1:])
	*e = Entry{
		State:     State(flags & stateMask),
		WasAbsent: flags&wasAbsent != 0,
		Unwanted:  flags&unwanted != 0,
		Twice:     flags&twice != 0,
		Print:     binary.LittleEndian.Uint64(b),
	}
	b = b[8:]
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
	}
	return key, b
}
