package reconcile

import (
	"cmp"

	"github.com/idemgraph/idemgraph/internal/ledger"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
	"github.com/idemgraph/idemgraph/internal/write"
)

// settleStub wants the first stub of a key.
func (w *worker) settleStub(s *slot) {
	it := s.find(stub)
	if it == nil {
		s.verdict = unwanted
		return
	}
	w.window.addPart(s, it, &w.rules[it.rule])
	s.verdict, s.row, s.print = wanted, it.row, fingerprint(it.row, nil)
}

// decideStub plans a vertex that edges need, or whose delete waited to see if any do.
func (w *worker) decideStub(s *slot) {
	deletion := cmp.Or(s.find(swept), s.find(remove))
	if deletion != nil && s.exists {
		s.revoked, _ = model.CutUvarint(deletion.row)
	}
	if s.verdict != wanted {
		if deletion != nil {
			w.discard(s, deletion.kind)
		}
		return
	}

	op := write.Op{Step: write.PutVertices, Mode: target.Create, Row: s.row, At: s.best().at, Stub: true}
	after := ledger.Entry{State: ledger.Present, Check: s.best().check, Print: s.print}
	w.noteNewID(s)
	w.track(s, present)
	switch {
	case deletion != nil && !s.same && (!s.seen || s.doubted() || !w.label.agrees(s.row, s.stored, true)):
		// The record goes, and leaves the stub that a clean load would make.
		if op.Mode = target.Put; s.revoked != 0 {
			// The revocation of a row that was to go has counted no update.
			w.tally.Updated++
		}
		if s.exists && deletion.kind == swept && !s.doubted() {
			w.tally.Swept++
		}
	case s.exists && s.seen && w.label.agrees(s.row, s.stored, true):
		w.tally.Unchanged++
		w.record(s, after)
		return
	case s.exists:
		w.tally.Unchanged++
		s.entry.Unwanted = false
		w.leave(s)
		return
	}
	w.countWrite(s, &op)
	w.schedule(s, &op, &after)
}
