package reconcile

import (
	"github.com/idemgraph/idemgraph/internal/extsort"
	"github.com/idemgraph/idemgraph/internal/ledger"
	"github.com/idemgraph/idemgraph/internal/model"
)

// stream names one of the sorters that join the passes.
type stream int

const (
	// stubStream holds the stubs wanted, and the deletes that a stub may cancel.
	stubStream stream = iota
	// waitStream holds the edges whose ends may yet be made as stubs for others.
	waitStream
	// aliasStream holds the edges whose ends have yet to be found `by` a field.
	aliasStream
	// goneStream holds the deleted vertices whose edges must be looked up.
	goneStream
	// halfStream holds the edges that are expected at each destination.
	halfStream
	// newIDStream holds the keys of new vertices, whatever their tag.
	newIDStream
	depthStreams
)

// vertexStream holds records at depth 0, and children below.
func vertexStream(depth int) stream { return depthStreams + 3*stream(depth) }

// edgeStream holds the edges that own children of that depth or, at depth 0,
// all other edges.
func edgeStream(depth int) stream { return vertexStream(depth) + 1 }

// scopeStream holds the scopes of edgeStream whose edges may need listing.
func scopeStream(depth int) stream { return vertexStream(depth) + 2 }

func (r *Run) streamCount() int { return int(vertexStream(r.depth + 1)) }

// seal returns a stream with all that has been added to it. No worker may be
// running.
func (r *Run) seal(s stream) (*extsort.Sorter, error) {
	for _, w := range r.workers {
		if w.streams[s] != nil {
			if err := w.streams[s].Flush(); err != nil {
				return nil, err
			}
		}
	}
	return r.streams[s], nil
}

func (w *worker) writer(s stream) *extsort.Writer {
	if w.streams[s] == nil {
		w.streams[s] = w.Run.streams[s].NewWriter()
	}
	return w.streams[s]
}

// emit adds an item to a stream, which sorts by label and then as the ledger does.
func (w *worker) emit(s stream, label int, key model.Key, it *item) {
	w.emitInPlace(s, label, &key, it)
}

func (w *worker) emitInPlace(s stream, label int, key *model.Key, it *item) {
	place, out := ledger.PlaceOf(key.Src), w.writer(s)
	keyed := key.Append(out.Begin(place.Bucket(), streamOrder(label, place.Order())))
	out.End(it.append(keyed), len(keyed))
}

func streamOrder(label int, order uint64) uint64 { return uint64(label)<<ledger.OrderBits | order }

func labelOf(streamOrder uint64) int { return int(streamOrder >> ledger.OrderBits) }

func ledgerOrder(streamOrder uint64) uint64 { return streamOrder & (1<<ledger.OrderBits - 1) }
