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

// mirrored reports whether the scope is that of `mirror: from`, and no record's.
func (sc *scope) mirrored() bool {
	return slices.ContainsFunc(sc.owners, func(owner *rule) bool { return owner.Role == mapping.Edge })
}

// decideScope records that the ledger now has all of a vertex's edges.
func (w *worker) decideScope(s *slot) {
	if s.find(listedScope) != nil && !w.label.known() {
		w.record(s, ledger.Entry{State: ledger.Present})
	}
}

// edgeFate is what becomes of an edge.
type edgeFate uint8

const (
	edgeKept edgeFate = iota
	// edgeGiven is to be as the input gives it, and edgeDeleted has a delete there.
	edgeGiven
	edgeDeleted
	// edgeDisowned is one that its owner no longer has, and edgeSwept one that a
	// mirror no longer has.
	edgeDisowned
	edgeSwept
	// edgeDropped goes with its end, or with a delete that an earlier run began.
	edgeDropped
	// edgeAwaitsStubs goes with its end, unless that stays as a stub.
	edgeAwaitsStubs
	// edgeUndecided is left to a later pass of its label.
	edgeUndecided
)

// decideEdge plans an edge.
func (w *worker) decideEdge(s *slot) {
	w.noteHalf(s)
	fate, applied := w.classifyEdge(s)
	if s.verdict != unmentioned || w.pass.depth == w.label.lastDepth() {
		w.countMet(s)
	}
	// Unless a case says otherwise, it deletes whatever is known to be there.
	written := s.mayExist()
	switch fate {
	case edgeKept:
		if s.scope != nil && s.verdict == unmentioned {
			w.reachChildren(s, restrained, appendRestraint(nil, s.scope.limit))
		}
		written = s.entry.Unwanted
		w.leave(s)
	case edgeGiven:
		written = w.store(s, applied)
	case edgeDeleted:
		w.bury(s)
		w.erase(s, write.DeleteEdges)
	case edgeDisowned:
		w.disown(s)
	case edgeSwept:
		written = w.sweepEdge(s)
	case edgeDropped:
		w.erase(s, write.DeleteEdges)
	case edgeAwaitsStubs:
		w.awaitStubs(s)
		return
	case edgeUndecided:
		return
	}
	if w.label.Halves != CheckNone {
		w.expectHalf(s, written)
	}
}

// classifyEdge returns an edge's fate, and how many of its parts apply. It takes
// the parts from an edge that may not be written after all.
func (w *worker) classifyEdge(s *slot) (fate edgeFate, applied int) {
	if s.halfDeleted() {
		s.verdict, s.parts = untouched, nil
		return edgeDropped, 0
	}
	l, applied := w.label, w.weigh(s)
	if s.verdict == wanted {
		if s.absent == [2]bool{} || applied == 0 && !s.exists || w.admitDangling(s) {
			return edgeGiven, applied
		}
		owned := !s.best().rule.Top()
		if s.verdict, s.parts = untouched, nil; owned {
			// A link that dangles is one that its record does not have.
			return edgeDropped, 0
		}
	}
	absent := s.verdict == unmentioned
	disowned := absent && s.scope != nil && s.scope.exact
	unaccounted := absent && l.sweeps(w.pass.depth) && !w.ownerMet(s)
	switch {
	case s.verdict == unwanted && applied > 0:
		return edgeDeleted, applied
	case disowned && (l.Hold == NoHold || !s.scope.mirrored()):
		return edgeDisowned, 0
	case unaccounted && len(l.owners) > 0 && l.Hold == NoHold && w.mayEndAtStubs(l):
		// Were it to wait for the stubs, one of them could be taken for its owner.
		return edgeSwept, 0
	case w.endIsGone(l, s.key):
		if !w.pass.waited && w.mayEndAtStubs(l) && s.mayExist() {
			return edgeAwaitsStubs, 0
		}
		return edgeDropped, 0
	case disowned, unaccounted:
		return edgeSwept, 0
	case absent && s.scope == nil && w.pass.depth != l.lastDepth():
		return edgeUndecided, 0
	default:
		return edgeKept, 0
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
	// On a first sweep, a grant that no record accounts for may be someone else's.
	revokes := !l.FirstSweep && l.onlyGrants()
	switch {
	case revokes && l.Hold != HoldAll:
		w.erase(s, write.Revoke)
	case l.Hold != NoHold:
		w.holdBack(s)
		w.leave(s)
		return false
	default:
		w.discard(s, swept)
	}
	return s.mayExist()
}

// endIsGone reports whether a deleted vertex takes the edge along.
func (w *worker) endIsGone(l *label, key model.Key) bool {
	for _, rule := range l.rules {
		for side, id := range [...]model.ID{key.Src, key.Dst} {
			for _, tag := range rule.endTags(side) {
				if end := w.labels[tag.Index]; end.lost && w.takesEdge(end, id, l) {
					return true
				}
			}
		}
	}
	return false
}

// takesEdge reports whether a vertex takes its edges of a label along. One that an
// earlier run deleted spares those which may dangle: they may have come since.
func (w *worker) takesEdge(tag *label, id model.ID, l *label) bool {
	p := w.vertices.get(tag.Index, ledger.PlaceOf(id))
	return p == gone || p != present && tag.departed[string(id)] && !l.mayDangle()
}
