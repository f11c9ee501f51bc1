package reconcile

import (
	"slices"

	"github.com/idemgraph/idemgraph/internal/ledger"
)

// decideVertex plans a vertex, and tells the later passes what it owns.
func (w *worker) decideVertex(s *slot) {
	l := w.label
	// Others may have added edges, which a record that changes must take over.
	w.relist = w.pass.depth == 0 && s.exists && !s.same && s.verdict != untouched
	if s.halfDeleted() {
		s.verdict, s.parts = unwanted, nil
	} else if s.buried != nil && s.verdict == wanted && l.sweeps(w.pass.depth) && !s.revived() {
		// To a mirror, a record that stays deleted is one that is not there.
		w.tally.Ignored++
		s.verdict, s.parts, s.items = unmentioned, nil, nil
	}
	if s.verdict == unmentioned && w.decideAbsent(s) {
		return
	}
	w.countMet(s)
	if l.Public >= 0 && !s.same && !w.stayPublic(s) {
		w.revokePublic(s)
	}
	w.offerRestoring(s)
	applied := w.weigh(s)
	if s.verdict == unwanted && applied == len(s.parts) {
		w.deleteVertex(s)
		return
	}

	if s.verdict == wanted {
		w.store(s, applied)
		w.noteNewID(s)
	} else {
		w.leave(s)
	}
	w.passOn(s)
	w.trackKept(s, s.exists || s.verdict == wanted && applied > 0)
}

// decideAbsent deals with a vertex that no record gives, and is false if it is a
// filtered one that stays.
func (w *worker) decideAbsent(s *slot) bool {
	l := w.label
	filteredOut := s.find(filtered) != nil
	if !l.sweeps(w.pass.depth) || w.vertices.get(l.Index, ledger.PlaceOf(s.key.Src)) != unknown {
		if !filteredOut && w.pass.depth == l.lastDepth() {
			w.leave(s)
		}
		return !filteredOut
	}
	w.countMet(s)
	if l.Hold == HoldAll && !filteredOut {
		w.holdBack(s)
		w.leave(s)
		w.trackKept(s, s.exists)
		return true
	}
	if l.Public >= 0 && (l.Hold == NoHold || !filteredOut || !w.stayPublic(s)) {
		w.revokePublic(s)
	}
	if l.Hold == NoHold {
		w.deleteVertex(s)
		return true
	}
	w.holdBack(s)
	w.leave(s)
	for _, rule := range w.passRules() {
		w.restrain(rule, s.key.Src, w.sharedAccess(s, rule.class))
	}
	w.trackKept(s, s.exists)
	return true
}

// trackKept tracks a vertex that the run does not delete.
func (w *worker) trackKept(s *slot, hasRow bool) {
	if hasRow {
		w.track(s, present)
	} else {
		w.track(s, missing)
	}
}

func (w *worker) holdBack(s *slot) {
	if s.exists {
		w.tally.Held++
	}
}

// countMet counts what the graph had, for the guards.
func (w *worker) countMet(s *slot) {
	if s.exists {
		w.tally.Existing++
	}
	if len(s.parts) > 0 {
		if w.tally.Named++; s.exists {
			w.tally.Matched++
		}
	}
}

// passRules returns the label's rules that belong to this pass.
func (w *worker) passRules() []*rule {
	if len(w.label.depths) == 1 {
		return w.label.rules
	}
	return slices.DeleteFunc(slices.Clone(w.label.rules), func(r *rule) bool { return r.passDepth() != w.pass.depth })
}

func (w *worker) deleteVertex(s *slot) {
	for _, rule := range w.passRules() {
		w.own(rule, s.key.Src)
	}
	// A delete that is only sent again has taken its edges, and others may have come since.
	takesEdges := s.mayExist() && !s.entry.Unwanted
	if len(s.parts) > 0 {
		w.bury(s)
		takesEdges = takesEdges && !s.best().rule.KeepEdges
	}
	// The strays of a tag that has children are all taken for children.
	if w.pass.depth > 0 || takesEdges && w.label.lastDepth() == 0 {
		w.noteStray(w.label, s.key.Src)
	}
	if takesEdges {
		w.tally.lost = true
		w.track(s, gone)
		w.noteGone(w.label, s.key.Src)
	} else {
		w.track(s, missing)
	}
	if s.verdict == unmentioned {
		w.discard(s, swept)
	} else {
		w.discard(s, remove)
	}
}

func (w *worker) track(s *slot, p presence) {
	if w.label.tracked {
		w.vertices.set(w.label.Index, s.key.Src, p)
		w.tally.lacking = w.tally.lacking || p != present
		w.visitHalves(s.key.Src)
	}
}
