package reconcile

import (
	"math/bits"

	"github.com/idemgraph/idemgraph/internal/ledger"
	"github.com/idemgraph/idemgraph/internal/model"
)

// presence is what will have become of a vertex after the run.
type presence uint64

const (
	// unknown is a vertex that the run has not met.
	unknown presence = iota
	present
	// missing is a vertex that was met, and has no row.
	missing
	// gone is a vertex that is deleted along with its edges.
	gone
	presenceMask = 3
)

// vertexSet holds the presence of each vertex met, by a hash of its tag and id,
// in about 11 bytes. A bucket may be written while others are read or written.
type vertexSet struct {
	buckets  [ledger.Buckets]vertexTable
	expected int
}

type vertexTable struct {
	cells []uint64
	used  int
}

// maxExpected caps the room made in advance, as records may repeat their keys.
const maxExpected = 12 << 20

// vertexBytes is what a table is given for each vertex expected.
const vertexBytes = 11

// expect sizes the tables, and returns the bytes that they will take.
func (v *vertexSet) expect(vertices int64) int64 {
	v.expected = int(min(vertices, maxExpected)) / ledger.Buckets
	return min(vertices, maxExpected) * vertexBytes
}

// vertexHash is never 0, and has its presence bits clear.
func vertexHash(label int, place ledger.Place) uint64 {
	return (uint64(place)<<8^uint64(label+1)*0x9e3779b97f4a7c15)&^presenceMask | 4
}

func (t *vertexTable) cell(hash uint64) *uint64 {
	at, _ := bits.Mul64(hash, uint64(len(t.cells)))
	for t.cells[at] != 0 && t.cells[at]&^presenceMask != hash {
		if at++; at == uint64(len(t.cells)) {
			at = 0
		}
	}
	return &t.cells[at]
}

func (v *vertexSet) set(label int, id model.ID, p presence) {
	place := ledger.PlaceOf(id)
	t := &v.buckets[place.Bucket()]
	if 5*(t.used+1) > 4*len(t.cells) {
		old := t.cells
		t.cells = make([]uint64, max(v.expected*vertexBytes/8, len(old)*3/2)+8)
		for _, cell := range old {
			if cell != 0 {
				*t.cell(cell &^ presenceMask) = cell
			}
		}
	}
	hash := vertexHash(label, place)
	cell := t.cell(hash)
	if *cell == 0 {
		t.used++
	}
	*cell = hash | uint64(p)
}

func (v *vertexSet) get(label int, place ledger.Place) presence {
	t := &v.buckets[place.Bucket()]
	if t.used == 0 {
		return unknown
	}
	return presence(*t.cell(vertexHash(label, place)) & presenceMask)
}

// home returns the first cell that get would read, or nil.
func (v *vertexSet) home(label int, place ledger.Place) *uint64 {
	t := &v.buckets[place.Bucket()]
	if t.used == 0 {
		return nil
	}
	at, _ := bits.Mul64(vertexHash(label, place), uint64(len(t.cells)))
	return &t.cells[at]
}

// noteCells notes the cells in which the ends of a rule's edge will be looked up.
func (w *worker) noteCells(rule *rule, ends *[2]ledger.Place) {
	for side, place := range ends {
		for _, tag := range rule.endTags(side) {
			if cell := w.vertices.home(tag.Index, place); cell != nil {
				w.cells = append(w.cells, cell)
			}
		}
	}
}

// warmCells touches the noted cells in a loop so tight that the processor waits for
// all those cache misses at once.
func (w *worker) warmCells() {
	var sum uint64
	for _, cell := range w.cells {
		sum += *cell
	}
	w.warmed = sum
}
