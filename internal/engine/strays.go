package engine

import (
	"bytes"
	"slices"

	"github.com/idemgraph/idemgraph/internal/marker"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/reconcile"
)

// settleStrays leaves in the claims the strays that outlast this run if it ends
// well: those that it deletes, while an earlier run may still write.
func (r *run) settleStrays() {
	for _, claim := range r.marks.claims {
		claim.Strays = nil
	}
	if r.marks.until >= r.started.Unix() {
		r.addStrays(r.marks.claims)
	}
}

// keepStrays adds the strays that the run began with, in case it fails.
func (r *run) keepStrays() {
	for i, l := range r.program.Labels {
		if claim := r.marks.claims[l.Name]; claim != nil {
			claim.Strays = extendIDs(claim.Strays, r.standing[i].Strays)
		}
	}
}

// addStrays has later runs make sure that the vertices which this one deletes are
// gone, with their edges.
func (r *run) addStrays(claims map[string]*marker.Claim) {
	for i, l := range r.program.Labels {
		if claim := claims[l.Name]; claim != nil {
			claim.Strays = extendIDs(claim.Strays, r.outcome.Labels[i].Strays)
		}
	}
}

// extendIDs returns the sorted set of both lists, as far as a marker holds it.
func extendIDs(ids, more []model.ID) []model.ID {
	ids = slices.Concat(ids, more)
	slices.SortFunc(ids, func(a, b model.ID) int { return bytes.Compare(a, b) })
	ids = slices.CompactFunc(ids, func(a, b model.ID) bool { return bytes.Equal(a, b) })
	return ids[:min(len(ids), reconcile.MaxStrays)]
}
