package reconcile

import (
	"github.com/idemgraph/idemgraph/internal/ledger"
	"github.com/idemgraph/idemgraph/internal/marker"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
)

const (
	// windowSlots is how many keys share a read of the graph. It leaves room in
	// one read for both ends of as many edges.
	windowSlots = target.ReadKeys / 2
	windowBytes = 4 << 20
	slabBytes   = 128 << 10
)

// verdict is what a key's items come to.
type verdict uint8

const (
	// unmentioned is a key that no record has.
	unmentioned verdict = iota
	// wanted has parts to write.
	wanted
	// unwanted is to be deleted.
	unwanted
	// untouched is a key that records have, but that may not be written.
	untouched
)

// slot is all that is known of one key.
type slot struct {
	encoded []byte
	key     model.Key
	items   []item
	entry   ledger.Entry
	scope   *scope

	verdict verdict
	// parts are the winners, the best last. An unwanted key has only its delete.
	parts []part
	// row is what the parts add up to, and print its fingerprint.
	row   model.Row
	print uint64

	// exists says whether the graph has the row. If seen, that is from the graph
	// itself, and stored is the row.
	exists, seen bool
	// half is true for an edge that the graph has only at its destination.
	half bool
	// same is true if the ledger vouches for row.
	same   bool
	stored model.Row
	// buried is the version at which the key was deleted, if it was.
	buried marker.Version
	// places are those of a wanted edge's ends.
	places [2]ledger.Place
	// absent says which of them the graph will not have.
	absent [2]bool
	// revoked is the number of the op that stops the row being public, or 0.
	revoked uint64
}

// part is the winner among the items of one class.
type part struct {
	*item
	rule *rule
	// values is the item's row, with the extremes of all its class under `merge`.
	values model.Row
	// steps are the distinct rows of the class, if it has `merge`.
	steps []model.Row
	// fate is set once the stored row has had its say.
	fate fate
}

// window is a run of slots that are judged together. Its memory is reused.
type window struct {
	slots []slot
	items []item
	parts []part
	slab  []byte
	// bytes is how many have been kept, and opened how many before the newest slot.
	bytes, opened int
}

// keep returns a copy of b that lasts until reset.
func (w *window) keep(b []byte) []byte {
	w.bytes += len(b)
	if len(b) > cap(w.slab)-len(w.slab) {
		// Earlier copies keep the old slab alive.
		w.slab = make([]byte, 0, max(len(b), min(2*cap(w.slab)+512, slabBytes)))
	}
	start := len(w.slab)
	w.slab = append(w.slab, b...)
	return w.slab[start:len(w.slab):len(w.slab)]
}

// open adds a slot, which stays in place only until the next is opened.
func (w *window) open(encoded []byte, entry ledger.Entry) *slot {
	w.slots = append(w.slots, slot{})
	s := &w.slots[len(w.slots)-1]
	w.opened = w.bytes
	s.encoded, s.entry = w.keep(encoded), entry
	s.key.Decode(s.encoded)
	return s
}

// addItem adds an encoded item to the newest slot.
func (w *window) addItem(s *slot, encoded []byte) {
	w.items = append(w.items, item{})
	w.items[len(w.items)-1].decode(w.keep(encoded))
	s.items = w.items[len(w.items)-len(s.items)-1:]
}

// addPart adds a part to the slot that is being settled.
func (w *window) addPart(s *slot, it *item, rule *rule) *part {
	w.parts = append(w.parts, part{})
	s.parts = w.parts[len(w.parts)-len(s.parts)-1:]
	p := s.best()
	p.item, p.rule, p.values = it, rule, it.row
	return p
}

// dropLast takes back the newest slot, with its memory.
func (w *window) dropLast() {
	s := &w.slots[len(w.slots)-1]
	w.slots, w.items = w.slots[:len(w.slots)-1], w.items[:len(w.items)-len(s.items)]
	w.slab, w.bytes = w.slab[:max(len(w.slab)-(w.bytes-w.opened), 0)], w.opened
}

func (w *window) full() bool { return len(w.slots) >= windowSlots || w.bytes >= windowBytes }

func (w *window) reset() {
	w.slots, w.items, w.parts, w.slab, w.bytes = w.slots[:0], w.items[:0], w.parts[:0], w.slab[:0], 0
}

// find returns the slot's first item of a kind, or nil.
func (s *slot) find(k kind) *item {
	for i := range s.items {
		if s.items[i].kind == k {
			return &s.items[i]
		}
	}
	return nil
}

func (s *slot) doubted() bool { return s.entry.State == ledger.Doubt }

// mayExist reports whether the graph has the row, or a write in doubt may have left it.
func (s *slot) mayExist() bool { return s.exists || s.doubted() }

// best returns the part that outranks the others.
func (s *slot) best() *part { return &s.parts[len(s.parts)-1] }
