package reconcile

import (
	"context"
	"slices"

	"github.com/idemgraph/idemgraph/internal/account"
	"github.com/idemgraph/idemgraph/internal/ledger"
	"github.com/idemgraph/idemgraph/internal/mapping"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
	"github.com/idemgraph/idemgraph/internal/write"
)

// decideVertex plans a vertex, and tells the later passes what it owns.
func (w *worker) decideVertex(s *slot) {
	l := w.label
	// Others may have added edges, which a record that changes must take over.
	w.relist = w.pass.depth == 0 && s.exists && !s.same && s.verdict != untouched
	if s.buried != nil && s.verdict == wanted && l.sweeps(w.pass.depth) && !s.revived() {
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
	applied := w.weigh(s)
	if s.verdict == unwanted && applied == len(s.parts) {
		w.deleteVertex(s)
		return
	}

	if s.verdict == wanted {
		step := write.PutVertices
		if w.pass.depth > 0 {
			step = write.PutChildren
		}
		w.store(s, applied, step)
		w.claimID(s)
	} else {
		w.leave(s)
	}
	w.passOn(s)
	if s.exists || s.verdict == wanted && applied > 0 {
		w.track(s, present)
	} else {
		w.track(s, missing)
	}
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
		w.track(s, present)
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
		w.guard(rule, s.key.Src, w.sharedAccess(s, rule.class))
	}
	if s.exists {
		w.track(s, present)
	} else {
		w.track(s, missing)
	}
	return true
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
	if w.pass.depth > 0 && w.Unsettled && len(w.tally.Strays) < MaxStrays {
		w.tally.Strays = append(w.tally.Strays, slices.Clone(s.key.Src))
	}
	takesEdges := s.exists || s.doubted()
	if len(s.parts) > 0 {
		w.bury(s)
		takesEdges = takesEdges && !s.best().rule.KeepEdges
	}
	if takesEdges {
		w.tally.lost = true
		w.track(s, gone)
		w.noteGone(s.key.Src)
	} else {
		w.track(s, missing)
	}

	if w.label.stubbed && (s.exists || s.doubted()) {
		if s.revoked != 0 {
			revocation := w.revocation(s)
			w.ops.Add(&revocation)
		}
		deferred := item{kind: remove}
		if s.verdict == unmentioned {
			deferred.kind = swept
		}
		w.emit(stubStream, w.label.Index, s.key, &deferred)
		return
	}
	if s.verdict == unmentioned && s.exists {
		w.tally.Swept++
	}
	w.erase(s, w.deleteStep())
}

// MaxStrays is how many strays of a label are remembered outside the ledger.
const MaxStrays = 2000

// emitStrays has the strays deleted again, unless a record has them once more.
func (r *Run) emitStrays(context.Context) error {
	for _, l := range r.labels {
		for _, id := range l.Strays {
			for _, rule := range l.rules {
				if rule.Role == mapping.Child {
					r.workers[0].emit(vertexStream(rule.Depth), l.Index, model.Key{Src: id}, &item{kind: orphaned, rule: uint32(rule.Index)})
				}
			}
		}
	}
	return nil
}

func (w *worker) track(s *slot, p presence) {
	if w.label.tracked {
		w.vertices.set(w.label.Index, s.key.Src, p)
		w.tally.lacking = w.tally.lacking || p != present
		w.visitHalves(s.key.Src)
	}
}

// passOn tells the later passes what a vertex that stays may own.
func (w *worker) passOn(s *slot) {
	if len(s.items) == 1 && len(w.rules[s.items[0].rule].owned) == 0 && len(s.items[0].extra) <= 1 {
		return
	}
	var done []int
	for i := range s.parts {
		p := &s.parts[i]
		done = append(done, p.rule.class)
		switch {
		case p.kind == remove:
			// A delete that is stale or declined says nothing of what is owned.
			for _, rule := range w.passRules() {
				w.guard(rule, s.key.Src, w.restraintOfKept(s, p))
			}
			return
		case !p.applied():
			w.guard(p.rule, s.key.Src, w.restraintOfKept(s, p))
		case p.rule.top():
			w.expand(p.rule, s.key.Src, decodeBundle(p.extra), w.accessOf(s, p), p.at)
		}
		w.aliases.add(decodeBundle(p.extra).aliases, s.key.Src)
	}
	for i := range s.items {
		it := &s.items[i]
		rule := &w.rules[it.rule]
		switch {
		case it.kind == guarded && len(s.parts) == 0:
			w.guard(rule, s.key.Src, decodeRestraint(it.extra))
		case it.kind < keyless && !slices.Contains(done, rule.class):
			done = append(done, rule.class)
			w.guard(rule, s.key.Src, w.sharedAccess(s, rule.class))
		}
	}
}

// restraintOfKept returns what a part that was not applied still revokes.
func (w *worker) restraintOfKept(s *slot, p *part) restraint {
	if p.fate >= stale && p.fate <= frozen {
		return nil
	}
	given := w.accessOf(s, p)
	return &given
}

// own says that a vertex has none of the rule's owned edges but those named.
func (w *worker) own(owner *rule, id model.ID) {
	for _, owned := range owner.owned {
		w.emitScope(owned, id, &item{kind: exactScope, rule: uint32(owner.Index)})
	}
}

func (w *worker) emitScope(owned *mapping.Rule, id model.ID, it *item) {
	rule := &w.rules[owned.Index]
	switch l := rule.label; {
	case l.Empty && l.Halves != CheckAll:
	case w.relist && !l.listed:
		w.emit(scopeStream(rule.passDepth()), l.Index, model.Key{Src: id}, &item{kind: listedScope})
		fallthrough
	case l.known():
		w.emit(edgeStream(rule.passDepth()), l.Index, model.Key{Src: id}, it)
	default:
		w.emit(scopeStream(rule.passDepth()), l.Index, model.Key{Src: id}, it)
	}
}

// guard leaves what a vertex owns as it is, except for access beyond limit.
func (w *worker) guard(owner *rule, id model.ID, limit restraint) {
	if !owner.Access {
		limit = nil
	}
	for _, owned := range owner.owned {
		switch {
		case owned.Role == mapping.Grant && limit != nil:
			w.emitScope(owned, id, &item{kind: exactScope, rule: uint32(owner.Index)})
		case owned.Role == mapping.ChildEdge && (limit != nil || owner.Mirror == mapping.MirrorAll || w.rules[owned.Index].label.Sweep):
			w.emitScope(owned, id, &item{kind: guardScope, rule: uint32(owner.Index), extra: appendRestraint(nil, limit)})
		}
	}
	if limit != nil {
		w.emitGrants(owner, id, *limit, spared, account.Position{})
	}
}

func (w *worker) emitGrants(owner *rule, id model.ID, given access, as kind, at account.Position) {
	var m member
	for grant := range sections(given.grants) {
		m.decode(grant)
		rule := owner.Grants[m.nth]
		m.key.Src, m.item.kind, m.item.rule, m.item.facts, m.item.at = id, as, uint32(rule.Index), 0, at
		// A user and a team with one id would share this edge.
		m.item.check = decodeEnds(m.item.extra)[1].check
		w.emit(edgeStream(0), rule.Label.Index, m.key, &m.item)
	}
}

// expand emits all that a winning record or one of its children owns.
func (w *worker) expand(owner *rule, id model.ID, b bundle, given access, at account.Position) {
	w.own(owner, id)
	w.emitGrants(owner, id, given, put, at)

	var m member
	nth := uint32(0)
	for link := range sections(b.links) {
		m.decode(link)
		rule, it := &w.rules[owner.Links[m.nth].Index], &m.item
		m.key.Src, it.rule, it.facts, it.at, it.nth = id, uint32(rule.Index), 0, at, nth
		nth++
		w.tallies[rule.label.Index].Read++
		if it.kind != put {
			w.reject(it, 0, string(it.row))
			if it.kind != rejected {
				continue
			}
			it.row = nil
		}
		w.emitEdge(rule, m.key, it)
	}

	for child := range sections(b.children) {
		m.decode(child)
		rule, it := &w.rules[owner.Children[m.nth].Index], &m.item
		owned := decodeBundle(it.extra)
		it.rule, it.facts, it.at = uint32(rule.Index), 0, at
		if !given.public {
			it.row = rule.label.private(it.row)
		}
		// The child needs only its name and aliases: what it owns is expanded here.
		if it.extra = model.AppendBytes(w.extraBuffer[:0], owned.name); len(owned.aliases) > 0 {
			it.extra = model.AppendBytes(it.extra, owned.aliases)
		}
		w.extraBuffer = it.extra
		w.tallies[rule.label.Index].Read++
		w.emit(vertexStream(rule.Depth), rule.label.Index, m.key, it)

		owning := &w.rules[rule.Owning.Index]
		w.emit(edgeStream(rule.Depth), owning.label.Index, model.Key{Src: id, Dst: m.key.Src},
			&item{kind: put, rule: uint32(owning.Index), at: at, row: owning.label.unsetRow})
		w.expand(rule, m.key.Src, owned, given, at)
	}
}

// settleStub wants the first stub of a key.
func (w *worker) settleStub(s *slot) {
	it := s.find(stub)
	if it == nil {
		s.verdict = unwanted
		return
	}
	w.window.addPart(s, part{item: it, rule: &w.rules[it.rule], values: it.row})
	s.verdict, s.row, s.print = wanted, it.row, fingerprint(it.row, nil)
}

// decideStub plans a vertex that edges need, or whose delete waited to see if any do.
func (w *worker) decideStub(s *slot) {
	deleting := s.find(swept) != nil || s.find(remove) != nil
	if s.verdict != wanted {
		if s.exists && s.find(swept) != nil {
			w.tally.Swept++
		}
		if deleting {
			w.erase(s, write.DeleteVertices)
		}
		return
	}

	op := write.Op{Step: write.PutVertices, Mode: target.Create, Row: s.row, At: s.best().at}
	after := ledger.Entry{State: ledger.Present, Check: s.best().check, Print: s.print}
	w.claimID(s)
	w.track(s, present)
	switch {
	case deleting && !s.same && (!s.seen || s.doubted() || !w.label.agrees(s.row, s.stored, true)):
		// The record goes, and leaves the stub that a clean load would make.
		if op.Mode = target.Put; s.exists && s.find(swept) != nil && !s.doubted() {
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
	w.schedule(s, &op, after)
}
