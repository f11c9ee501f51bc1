package reconcile

import (
	"context"
	"slices"

	"github.com/idemgraph/idemgraph/internal/ledger"
	"github.com/idemgraph/idemgraph/internal/mapping"
	"github.com/idemgraph/idemgraph/internal/model"
)

// A stray is a vertex that was deleted while a late request or an overlapping run
// could still write. That can bring back a child with no edge to find it by, or an
// edge to a record that is gone. No input leads to either, so the marker has the ids.

// MaxStrays is how many strays of a label are remembered. One read can name them all.
const MaxStrays = 2000

func (w *worker) noteStray(l *label, id model.ID) {
	if tally := &w.tallies[l.Index]; l.tracked && len(tally.Strays) < MaxStrays {
		tally.Strays = append(tally.Strays, slices.Clone(id))
	}
}

// emitStrays has the children among the strays deleted again, unless a record has
// them once more.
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

// findDeparted has the strays that are still gone take their edges along again.
func (r *Run) findDeparted(ctx context.Context) error {
	w := r.workers[0]
	for _, l := range r.labels {
		if len(l.Strays) == 0 {
			continue
		}
		l.departed = map[string]bool{}
		var unmet []model.Key
		for _, id := range l.Strays {
			p := r.vertices.get(l.Index, ledger.PlaceOf(id))
			if p == unknown && r.mayHaveOthers(l) {
				unmet = append(unmet, model.Key{Src: id})
			}
			if p == unknown || p == missing {
				l.departed[string(id)] = true
			}
		}
		if len(unmet) > 0 {
			if err := r.Target.Get(ctx, &model.Label{Name: l.Name}, unmet, func(key model.Key, _ model.Row) error {
				delete(l.departed, string(key.Src))
				return nil
			}); err != nil {
				return err
			}
		}
		for id := range l.departed {
			l.lost, l.lacking = true, true
			w.noteGone(l, model.ID(id))
			w.noteStray(l, model.ID(id))
		}
	}
	return nil
}
