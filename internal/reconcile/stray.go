package reconcile

import (
	"context"
	"slices"

	"github.com/idemgraph/idemgraph/internal/ledger"
	"github.com/idemgraph/idemgraph/internal/mapping"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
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

// emitStrays has the children among the strays deleted again, unless a parent leads
// to them or a record has them once more.
func (r *Run) emitStrays(ctx context.Context) error {
	w := r.workers[0]
	for _, l := range r.labels {
		children := l.childRules()
		if len(l.Strays) == 0 || len(children) == 0 {
			continue
		}
		adopted, err := r.withParents(ctx, children, l.Strays)
		if err != nil {
			return err
		}
		for _, id := range l.Strays {
			if adopted[string(id)] {
				w.noteStray(l, id)
				continue
			}
			for _, rule := range children {
				w.emit(vertexStream(rule.Depth), l.Index, model.Key{Src: id}, &item{kind: orphaned, rule: uint32(rule.Index)})
			}
		}
	}
	return nil
}

// withParents returns the ids that an owning edge of one of the rules leads to.
func (r *Run) withParents(ctx context.Context, children []*rule, ids []model.ID) (map[string]bool, error) {
	found := map[string]bool{}
	for _, child := range children {
		if owning := child.Owning.Label; owning.Exists {
			if err := r.Target.Edges(ctx, &model.Label{Name: owning.Name, Edge: true}, ids, target.In, func(key model.Key, _ model.Row) error {
				found[string(key.Dst)] = true
				return nil
			}); err != nil {
				return nil, err
			}
		}
	}
	return found, nil
}

func (l *label) childRules() []*rule {
	return slices.DeleteFunc(slices.Clone(l.rules), func(r *rule) bool { return r.Role != mapping.Child })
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
