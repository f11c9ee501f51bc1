package reconcile

import (
	"encoding/binary"

	"github.com/idemgraph/idemgraph/internal/account"
	"github.com/idemgraph/idemgraph/internal/mapping"
	"github.com/idemgraph/idemgraph/internal/model"
)

// kind is what an item says about its key. The first kinds are a Fact's statuses.
type kind uint8

const (
	put       = kind(mapping.Put)
	remove    = kind(mapping.Delete)
	filtered  = kind(mapping.Filtered)
	rejected  = kind(mapping.Rejected)
	malformed = kind(mapping.Malformed)
	keyless   = kind(mapping.Keyless)
)

const (
	// stored is a row that was listed from the graph.
	stored = keyless + 1 + iota
	// arriving is an edge that was listed at its destination, and may be only there.
	arriving
	// spared is an owned edge that may stay, but is not to be written.
	spared
	// noted only brings a key to a pass.
	noted
	// orphaned is a child whose owning edge goes.
	orphaned
	// restrained is a child that stays as it is. Its extra is the restraint on it.
	restrained
	// stub is an end that must exist.
	stub
	// swept is a mirror's delete, put off until the stubs are known.
	swept
	// exactScope says that a vertex has only the edges of this label that have
	// items. Its rule is the owner's.
	exactScope
	// restraintScope passes the restraint in its extra on to a vertex's children.
	restraintScope
	// listedScope says that all the vertex's edges of this label have stored items.
	listedScope
)

// item is one statement about a key, on its way through a sort.
type item struct {
	kind kind
	rule uint32
	// facts is how many facts the record has at its top, or 0 if this is an owned
	// one. nth orders the facts of one record.
	facts, nth uint32
	at         account.Position
	check      uint64
	row        model.Row
	// extra is a vertex's bundle or an edge's ends.
	extra []byte
}

const (
	kindMask = 0x1f
	// sole marks the usual item, the only fact of its record.
	sole     = 0x20
	hasCheck = 0x40
)

func (it *item) append(b []byte) []byte {
	flags := byte(it.kind)
	if it.facts == 1 {
		flags |= sole
	}
	if it.check != 0 {
		flags |= hasCheck
	}
	b = it.at.Append(binary.AppendUvarint(append(b, flags), uint64(it.rule)))
	if it.facts != 1 {
		b = binary.AppendUvarint(binary.AppendUvarint(b, uint64(it.facts)), uint64(it.nth))
	}
	if it.check != 0 {
		b = binary.LittleEndian.AppendUint64(b, it.check)
	}
	return append(model.AppendBytes(b, it.row), it.extra...)
}

// decode makes the item alias b.
func (it *item) decode(b []byte) {
	flags := b[0]
	rule, b := model.CutUvarint(b[1:])
	it.kind, it.rule, it.facts, it.nth, it.check = kind(flags&kindMask), uint32(rule), 1, 0, 0
	it.at, b = account.CutPosition(b)
	if flags&sole == 0 {
		var facts, nth uint64
		facts, b = model.CutUvarint(b)
		nth, b = model.CutUvarint(b)
		it.facts, it.nth = uint32(facts), uint32(nth)
	}
	if flags&hasCheck != 0 {
		it.check, b = binary.LittleEndian.Uint64(b), b[8:]
	}
	it.row, it.extra = model.CutBytes(b)
}

// compare orders items as they were read.
func (it *item) compare(other *item) int {
	if order := it.at.Compare(other.at); order != 0 {
		return order
	}
	return int(it.nth) - int(other.nth)
}

// competes reports whether the item is a version of its key.
func (it *item) competes() bool { return it.kind == put || it.kind == remove || it.kind == rejected }

// fromRecord reports whether the item is what a record says of the key.
func (it *item) fromRecord() bool { return it.kind < keyless }
