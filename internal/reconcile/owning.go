package reconcile

import (
	"slices"

	"github.com/idemgraph/idemgraph/internal/account"
	"github.com/idemgraph/idemgraph/internal/mapping"
	"github.com/idemgraph/idemgraph/internal/model"
)

// passOn tells the later passes what a vertex that stays may own.
func (w *worker) passOn(s *slot) {
	if len(s.items) == 1 && len(w.rules[s.items[0].rule].owned) == 0 && len(s.items[0].extra) <= 1 {
		return
	}
	var done []int
	for i := range s.parts {
		p := &s.parts[i]
		b := decodeBundle(p.extra)
		given := w.narrow(s, p, b.access)
		done = append(done, p.rule.class)
		switch {
		case p.kind == remove:
			// A delete that is stale or declined says nothing of what is owned.
			for _, rule := range w.passRules() {
				w.restrain(rule, s.key.Src, p.restraint(given))
			}
			return
		case p.fate == buried && !s.exists:
			// A record that stays deleted owns nothing.
			w.own(p.rule, s.key.Src)
		case !p.applied():
			w.restrain(p.rule, s.key.Src, p.restraint(given))
		case p.rule.Top():
			w.expand(p.rule, s.key.Src, b, given, p.at)
		}
		if p.fate != buried || s.exists && s.revived() {
			w.aliases.add(b.aliases, s.key.Src)
		}
	}
	for i := range s.items {
		it := &s.items[i]
		rule := &w.rules[it.rule]
		if s.verdict == untouched && it.competes() {
			// The row stays, and so do the edges that find it.
			w.aliases.add(decodeBundle(it.extra).aliases, s.key.Src)
		}
		switch {
		case it.kind == restrained && len(s.parts) == 0:
			w.restrain(rule, s.key.Src, decodeRestraint(it.extra))
		case it.fromRecord() && !slices.Contains(done, rule.class):
			done = append(done, rule.class)
			w.restrain(rule, s.key.Src, w.sharedAccess(s, rule.class))
		}
	}
}

// restraint returns what a part that gives that access, but is not applied, still revokes.
func (p *part) restraint(given access) restraint {
	if p.outdated() {
		return nil
	}
	return new(given)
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

// restrain leaves what a vertex owns as it is, except for access beyond limit.
func (w *worker) restrain(owner *rule, id model.ID, limit restraint) {
	if !owner.Access {
		limit = nil
	}
	for _, owned := range owner.owned {
		switch {
		case owned.Role == mapping.Grant && limit != nil:
			w.emitScope(owned, id, &item{kind: exactScope, rule: uint32(owner.Index)})
		case owned.Role == mapping.ChildEdge && (limit != nil || owner.Mirror == mapping.MirrorAll || w.rules[owned.Index].label.Sweep):
			w.emitScope(owned, id, &item{kind: restraintScope, rule: uint32(owner.Index), extra: appendRestraint(nil, limit)})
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
		w.emitEdge(rule, &m.key, it)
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
