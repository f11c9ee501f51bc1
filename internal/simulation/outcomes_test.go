package simulation

import (
	"maps"
	"slices"

	"github.com/idemgraph/idemgraph/internal/target"
)

// after returns the worlds that a run makes of the given ones.
func (p *player) after(worlds []world, in input, stopped bool) (next []world) {
	for _, w := range worlds {
		next = append(next, p.predict(w, in, stopped, false), p.predict(w, in, stopped, true))
	}
	return distinct(next)
}

// perhaps returns the worlds in which a run took effect, did nothing, or stopped in
// between.
func (p *player) perhaps(worlds []world, in input) []world {
	next := slices.Clone(worlds)
	d, k := &p.spec.Sources[docs], &p.spec.Sources[knows]
	// A row that may not change decides what becomes of all that it owns, so it
	// matters if it was written without them.
	docsDecide := d.Write == "create" || d.When || d.Latest
	for _, before := range worlds {
		for _, revoked := range p.after([]world{before}, in, true) {
			if next = append(next, revoked); docsDecide {
				next = append(next, before.withRows("Doc", revoked))
			}
		}
		for _, w := range p.after([]world{before}, in, false) {
			// Tombstones come first and deletes last, so the run may have written only
			// the one, or all but the other.
			written := before.clone()
			maps.Copy(written.graph, w.graph)
			next = append(next, w, written, before.withTombstones(w))
			if docsDecide {
				next = append(next, before.withRows("Doc", w), w.withRows("Doc", before), w.withRows("Doc", before).private("Doc"))
			}
			// So it does for an edge, if only its ends were written.
			if k.Write == "create" || k.When || k.Latest || k.merges() {
				next = append(next, w.withRows("KNOWS", before))
			}
		}
	}
	return distinct(next)
}

// overlapped returns the worlds that two runs make when each may come between the
// other's steps.
func (p *player) overlapped(worlds []world, in, other input) []world {
	next := p.perhaps(p.perhaps(worlds, in), other)
	// One run's revocation may strike the row that the other has just written.
	for _, w := range p.after(worlds, other, false) {
		next = append(next, w.private("Doc", "Part", "Note"))
	}
	// A write keeps the props that it does not set, which the other run may just have.
	for _, before := range worlds {
		next = append(next, p.predict(before, in, false, false).withProp(valueProp(extras), p.predict(before, other, false, false)))
	}
	// An edge that may dangle stays if the other run deletes its end unawares.
	for label := range edgeSources {
		if p.spec.needsEnds(label) {
			continue
		}
		for _, before := range worlds {
			a, b := p.predict(before, in, false, false), p.predict(before, other, false, false)
			next = append(next, a.withRows(label, b), b.withRows(label, a))
		}
	}
	return distinct(next)
}

// overtaken returns the worlds in which an edge that may dangle lands after a run has
// deleted its end.
func (p *player) overtaken(late []*target.Batch, inputs []input) (next []world) {
	for _, b := range late {
		if _, given := edgeSources[b.Label.Name]; !given || p.spec.needsEnds(b.Label.Name) {
			continue
		}
		for _, before := range p.worlds {
			for _, in := range inputs {
				next = append(next, p.predict(before, in, false, false).withRows(b.Label.Name, before))
			}
		}
	}
	return distinct(next)
}

// unburied returns the worlds in which a partition has lost a run's tombstones.
func (p *player) unburied(in input) []world {
	return distinct(each(p.worlds, func(before world) world {
		return world{p.predict(before, in, false, false).graph, maps.Clone(before.tombstones)}
	}))
}

// withhold notes the rows that a run which did not finish would have made private or
// deleted. Their own records may undo that.
func (p *player) withhold(in input) {
	for _, before := range p.worlds {
		after := p.predict(before, in, false, true)
		for e, row := range before.graph {
			p.withheld[e] = p.withheld[e] || row["public"] > after.graph[e]["public"]
		}
	}
}

func mayRevoke(b *target.Batch) bool { return b.Mode == target.Patch && b.Label.Column("public") >= 0 }

func (p *player) mayTurnPrivate(tags ...string) {
	p.worlds = distinct(append(p.worlds, each(p.worlds, func(w world) world { return w.private(tags...) })...))
}
