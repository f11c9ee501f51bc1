package engine

import "github.com/idemgraph/idemgraph/internal/marker"

// keepWithheld names the rows that this run makes private, in case it does not finish.
func (r *run) keepWithheld(claims map[string]*marker.Claim) {
	for i, l := range r.program.Labels {
		if claim := claims[l.Name]; claim != nil {
			claim.Withheld = extendIDs(r.standing[i].Withheld, r.outcome.Labels[i].Withheld)
		}
	}
}

// settleWithheld leaves in the claims the withheld rows that outlast this run if it
// ends well: those that it began with, while their revocations may still land.
func (r *run) settleWithheld() {
	for i, l := range r.program.Labels {
		if claim := r.marks.claims[l.Name]; claim != nil {
			claim.Withheld = nil
			if r.marks.until >= r.started.Unix() {
				claim.Withheld = r.standing[i].Withheld
			}
		}
	}
}
