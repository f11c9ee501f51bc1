package reconcile

import (
	"bytes"
	"context"
	"slices"

	"github.com/idemgraph/idemgraph/internal/ledger"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
)

// bulkFacts is the size from which an input is taken to cover much of its label.
const bulkFacts = 100_000

// recall says what the graph has for a slot, as far as that is known without
// asking. It leaves the slots that need asking in w.unread.
func (w *worker) recall(s *slot) {
	l := w.label
	if l.Edge && s.key.Dst == nil {
		return
	}
	listed := l.Empty || l.listed && !w.pass.stubs || s.scope != nil && s.scope.listed
	if row := s.find(stored); row != nil || listed {
		if s.seen = true; row != nil {
			s.exists, s.stored = true, row.row
		}
		return
	}

	present := s.entry.State == ledger.Present
	s.exists = present || s.doubted() && !s.entry.WasAbsent
	s.same = present && s.verdict == wanted && s.entry.Print == s.print && l.Halves != CheckAll && !w.accessUnloaded(s)
	if !s.same && w.mustRead(s) {
		w.unread = append(w.unread, s)
	} else if w.Blind {
		// Nobody looked, and an absent key does a delete no harm.
		s.exists = s.exists || s.verdict == unwanted
	}
}

// mustRead reports whether the ledger leaves open something that matters.
func (w *worker) mustRead(s *slot) bool {
	l := w.label
	unknown := s.entry.State == ledger.Absent && !l.Complete && (s.scope == nil || !s.scope.recorded)
	switch s.verdict {
	case wanted:
		partial := !slices.ContainsFunc(s.parts, func(p part) bool { return p.rule.whole })
		// An earlier run saw this very row there, with no record to compare it to, or
		// had other pieces of it.
		alike := s.entry.State == ledger.Present && (s.entry.Print == foreignPrint(s.row) || l.pieced && !w.pass.stubs)
		return alike || l.consults || l.Halves == CheckAll || s.parts[0].fate == blanking || partial && s.entry.State != ledger.Present ||
			unknown && !w.Blind || w.pass.stubs && s.entry.State != ledger.Present && (unknown || s.doubted())
	case unwanted:
		return l.consults || unknown && !w.Blind
	default:
		if l.Edge {
			return s.doubted() && l.Halves != CheckNone || unknown && (s.find(arriving) != nil || s.find(spared) == nil && s.verdict == untouched && w.losesEnds(l))
		}
		// The row stays, but its access may not, and edges may end at it.
		return l.Public >= 0 && w.touchesAccess(s) || (len(s.items) > 0 || l.Hold != NoHold) && (unknown || s.doubted())
	}
}

// readRows asks the graph for the rows that recall left open.
func (w *worker) readRows(ctx context.Context) error {
	if len(w.unread) == 0 {
		return nil
	}
	// When most edges are wanted, listing a vertex's edges is quicker than naming
	// each. The first and the last vertex may go on in other windows.
	all := w.window.slots
	bulk := w.label.Edge && len(w.unread) > len(all)/2 && w.label.facts > bulkFacts
	var keys []model.Key
	var sources []model.ID
	slots := make(map[string]*slot, len(w.unread))
	for _, s := range w.unread {
		slots[string(s.encoded)], s.seen, s.exists = s, true, false
		switch src := s.key.Src; {
		case !bulk || bytes.Equal(src, all[0].key.Src) || bytes.Equal(src, all[len(all)-1].key.Src):
			keys = append(keys, s.key)
		case len(sources) == 0 || !bytes.Equal(src, sources[len(sources)-1]):
			sources = append(sources, src)
		}
	}
	w.unread = w.unread[:0]

	visit := func(key model.Key, row model.Row) error {
		w.keyBuffer = model.AppendKey(w.keyBuffer[:0], key)
		if s := slots[string(w.keyBuffer)]; s != nil {
			s.exists, s.stored = true, w.window.keep(row)
		}
		return nil
	}
	if len(sources) > 0 {
		if err := w.Target.Edges(ctx, w.label.readable, sources, target.Out, visit); err != nil || len(keys) == 0 {
			return err
		}
	}
	return w.Target.Get(ctx, w.label.readable, keys, visit)
}

// readTombstones looks up the keys that are about to change.
func (w *worker) readTombstones(ctx context.Context) error {
	if !w.label.versioned || !w.label.Tombstones || w.pass.stubs {
		return nil
	}
	var keys [][]byte
	var slots []*slot
	for i := range w.window.slots {
		// A row proves nothing: it may be a stub, or one whose delete was cut short.
		if s := &w.window.slots[i]; len(s.parts) > 0 && !s.same {
			keys, slots = append(keys, s.encoded), append(slots, s)
		}
	}
	if len(keys) == 0 {
		return nil
	}
	versions, err := w.Markers.Tombstones(ctx, w.label.Name, keys)
	for i, version := range versions {
		slots[i].buried = version
	}
	return err
}

// storedRow is nil only if the row does not exist.
func (s *slot) storedRow() model.Row {
	if s.exists && s.stored == nil {
		return model.Row{}
	}
	return s.stored
}
