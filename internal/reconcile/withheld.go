package reconcile

import (
	"bytes"
	"slices"

	"github.com/idemgraph/idemgraph/internal/mapping"
	"github.com/idemgraph/idemgraph/internal/model"
)

// A revocation changes a row that `write: create` or `when` protects. If its run
// then dies or is stopped, the record that the row held differs from it, and would be
// kept out for good. Nothing in the row tells it from one that was always private, so
// the marker has the ids, as many as it has of strays.

// noteWithheld is told of each row that stops being public.
func (w *worker) noteWithheld(s *slot) {
	protects := func(r *rule) bool { return r.Write == mapping.Create || r.When != nil }
	if w.pass.depth == 0 && len(w.tally.Withheld) < MaxStrays && slices.ContainsFunc(w.label.rules, protects) {
		w.tally.Withheld = append(w.tally.Withheld, slices.Clone(s.key.Src))
	}
}

// offerRestoring marks the parts that may make a withheld row public again.
func (w *worker) offerRestoring(s *slot) {
	if _, withheld := slices.BinarySearchFunc(w.label.Withheld, s.key.Src, func(a, b model.ID) int { return bytes.Compare(a, b) }); !withheld {
		return
	}
	for i := range s.parts {
		if p := &s.parts[i]; p.kind == put && p.fate == applies && p.rule.Access {
			p.fate = restoring
		}
	}
}
