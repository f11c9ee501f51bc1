package reconcile

import (
	"bytes"
	"slices"

	"github.com/idemgraph/idemgraph/internal/ledger"
	"github.com/idemgraph/idemgraph/internal/mapping"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/write"
)

// scope is what an owner says of all its edges of one label.
type scope struct {
	// prefix starts the encoded keys of those edges.
	prefix []byte
	// owners are the rules that spoke. If exact, edges with no item go; if not,
	// they stay, and limit passes on to the children that they lead to.
	owners []*rule
	exact  bool
	limit  restraint
	// listed is true if the edges were read from the graph for this run, and
	// recorded if the ledger has them all.
	listed, recorded bool
}

// newScope reads the slot of a vertex in an edge pass. The scope outlives the window.
func (w *worker) newScope(s *slot) *scope {
	sc := &scope{prefix: bytes.Clone(s.encoded), recorded: s.entry.State == ledger.Present}
	for i := range s.items {
		it := &s.items[i]
		if it.kind == listedScope {
			sc.listed = true
			continue
		}
		if it.kind == exactScope {
			sc.exact = true
		} else if limit := decodeRestraint(bytes.Clone(it.extra)); limit != nil && sc.limit != nil {
			*sc.limit = sc.limit.intersect(*limit)
		} else if limit != nil {
			sc.limit = limit
		}
		if rule := &w.rules[it.rule]; !slices.Contains(sc.owners, rule) {
			sc.owners = append(sc.owners, rule)
		}
	}
	return sc
}

func (sc *scope) covers(encoded []byte) bool { return bytes.HasPrefix(encoded, sc.prefix) }

// decideScope records that the ledger now has all of a vertex's edges.
func (w *worker) decideScope(s *slot) {
	if s.find(listedScope) != nil && !w.label.known() {
		w.record(s, ledger.Entry{State: ledger.Present})
	}
}

// decideEdge plans an edge.
func (w *worker) decideEdge(s *slot) {
	if s.seen && !s.exists && s.find(arriving) != nil {
		// Half of it is there, so it must be sent or deleted whatever is wanted.
		s.entry.State, s.entry.WasAbsent, s.half = ledger.Doubt, true, true
	}
	halfDeleted := s.halfDeleted()
	if halfDeleted {
		s.verdict, s.parts = untouched, nil
	}
	if s.half && s.scope == nil && s.verdict == unmentioned && w.pass.depth > 0 && w.pass.depth == w.label.lastDepth() && !w.ownerMet(s) {
		// No parent leads to this child any more.
		s.scope = &scope{exact: true, owners: slices.DeleteFunc(slices.Clone(w.label.owners), func(owner *rule) bool { return owner.Depth != w.pass.depth-1 })}
	}
	// A link that dangles is one that its record does not have.
	lostLink, applied := false, w.weigh(s)
	if s.verdict == wanted && s.absent != [2]bool{} && (applied > 0 || s.exists) && !w.admitDangling(s) {
		lostLink = !s.best().rule.Top()
		s.verdict, s.parts = untouched, nil
	}
	last := w.pass.depth == w.label.lastDepth()
	if s.verdict != unmentioned || last {
		w.countMet(s)
	}
	disowned := s.verdict == unmentioned && s.scope != nil && s.scope.exact
	held := disowned && w.label.Hold != NoHold && slices.ContainsFunc(s.scope.owners, func(owner *rule) bool { return owner.Role == mapping.Edge })
	gone := s.verdict != wanted && !lostLink && w.endIsGone(w.label, s.key)
	// Unless a case says otherwise, it deletes whatever is known to be there.
	written := s.mayExist()
	switch {
	case s.verdict == wanted:
		step := write.PutEdges
		if w.pass.depth > 0 {
			step = write.PutOwningEdges
		}
		written = w.store(s, applied, step)
	case halfDeleted:
		w.erase(s, write.DeleteEdges)
	case s.verdict == unwanted && applied > 0:
		w.bury(s)
		w.erase(s, write.DeleteEdges)
	case disowned && !held:
		w.disown(s)
	case gone && !w.pass.waited && w.mayEndAtStubs(w.label) && s.mayExist():
		w.awaitStubs(s)
		return
	case lostLink || gone:
		w.erase(s, write.DeleteEdges)
	case held, s.verdict == unmentioned && w.label.sweeps(w.pass.depth) && !w.ownerMet(s):
		written = w.sweepEdge(s)
	default:
		if s.scope != nil && s.verdict == unmentioned {
			w.reachChildren(s, restrained, appendRestraint(nil, s.scope.limit))
		} else if s.verdict == unmentioned && !last {
			return
		}
		written = s.entry.Unwanted
		w.leave(s)
	}
	if w.label.Halves != CheckNone {
		w.expectHalf(s, written)
	}
}

// awaitStubs puts off the delete of an edge whose end may stay as a stub.
func (w *worker) awaitStubs(s *slot) {
	it := item{kind: noted}
	if s.verdict != unmentioned {
		it.kind = spared
	}
	w.emit(waitStream, w.label.Index, s.key, &it)
	if s.half {
		w.emit(waitStream, w.label.Index, s.key, &item{kind: arriving})
	} else if s.seen && s.exists {
		w.emit(waitStream, w.label.Index, s.key, &item{kind: stored, row: s.stored})
	}
}

// disown deletes an edge that its owner no longer has, with the child that it owns.
func (w *worker) disown(s *slot) {
	step := w.deleteStep()
	for _, owner := range s.scope.owners {
		if slices.ContainsFunc(owner.Grants, func(grant *mapping.Rule) bool { return grant.Label == w.label.Label }) {
			step = write.Revoke
		}
	}
	w.reachChildren(s, orphaned, nil)
	w.erase(s, step)
}

// reachChildren sends an item to the child that an owning edge leads to.
func (w *worker) reachChildren(s *slot, as kind, extra []byte) {
	if !s.mayExist() {
		return
	}
	for _, owner := range s.scope.owners {
		for _, child := range owner.Children {
			if child.Owning.Label == w.label.Label {
				w.emit(vertexStream(child.Depth), child.Label.Index, model.Key{Src: s.key.Dst}, &item{kind: as, rule: uint32(child.Index), extra: extra})
			}
		}
	}
}

// ownerMet reports whether an earlier pass has answered for the edge's source.
func (w *worker) ownerMet(s *slot) bool {
	place := ledger.PlaceOf(s.key.Src)
	return slices.ContainsFunc(w.label.owners, func(owner *rule) bool { return w.vertices.get(owner.label.Index, place) != unknown })
}

// sweepEdge deletes an edge that a mirror no longer has, unless that is held back.
func (w *worker) sweepEdge(s *slot) (erased bool) {
	l := w.label
	// On a first run, a grant that no record accounts for may be someone else's.
	revokes := !l.FirstRun && !slices.ContainsFunc(l.rules, func(r *rule) bool { return r.Role != mapping.Grant })
	switch {
	case revokes && l.Hold != HoldAll:
		w.erase(s, write.Revoke)
	case l.Hold != NoHold:
		w.holdBack(s)
		w.leave(s)
		return false
	default:
		if s.exists {
			w.tally.Swept++
		}
		w.erase(s, w.deleteStep())
	}
	return s.mayExist()
}

// endIsGone reports whether the run deletes a vertex that takes the edge along.
func (w *worker) endIsGone(l *label, key model.Key) bool {
	for _, rule := range l.rules {
		for side, id := range [...]model.ID{key.Src, key.Dst} {
			for _, tag := range rule.endTags(side) {
				if w.labels[tag.Index].lost && w.vertices.get(tag.Index, ledger.PlaceOf(id)) == gone {
					return true
				}
			}
		}
	}
	return false
}
