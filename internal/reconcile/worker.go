package reconcile

import (
	"github.com/idemgraph/idemgraph/internal/extsort"
	"github.com/idemgraph/idemgraph/internal/ledger"
	"github.com/idemgraph/idemgraph/internal/write"
)

// worker is what one goroutine needs to collect facts and to merge buckets.
type worker struct {
	*Run
	streams []*extsort.Writer
	ops     *write.Adder
	entries *ledger.Writer
	have    ledger.Cursor
	// nextOp is the next of the op numbers that the worker has drawn.
	nextOp uint64

	// The bucket being merged.
	pass   *pass
	bucket int
	label  *label
	tally  *Tally
	window window
	unread []*slot
	rivals []*item
	// relist has the edges of the vertex in hand read from the graph in any case.
	relist bool
	// judged counts the facts that Progress has yet to hear of.
	judged int64
	// plainEdges has room to look one further, and plainSlot stands in for each.
	plainEdges [plainEdges + 1]plainEdge
	plainSlot  slot
	// cells and warmed serve warmCells, whose reads must not be optimised away.
	cells  []*uint64
	warmed uint64

	tallies    []Tally
	duplicates []int64 // by source
	examples   []example

	prefix   []byte
	lastFrom [][]byte // by rule
	parked   uint64

	keyBuffer, itemBuffer, extraBuffer []byte
}

func newWorker(r *Run) *worker {
	return &worker{
		Run:      r,
		streams:  make([]*extsort.Writer, len(r.streams)),
		lastFrom: make([][]byte, len(r.rules)),
		// Spare room keeps two workers from writing to one cache line.
		tallies:     make([]Tally, len(r.labels), len(r.labels)+1),
		duplicates:  make([]int64, len(r.Program.Sources), len(r.Program.Sources)+16),
		keyBuffer:   make([]byte, 0, 256),
		itemBuffer:  make([]byte, 0, 512),
		extraBuffer: make([]byte, 0, 256),
	}
}

// opNumber returns a number, never 0, that no other op of the run has.
func (w *worker) opNumber() uint64 {
	const draw = 1024
	if w.nextOp%draw == 0 {
		w.nextOp = w.Run.ops.Add(draw) - draw + 1
	}
	w.nextOp++
	return w.nextOp - 1
}
