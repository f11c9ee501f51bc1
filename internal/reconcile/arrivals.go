package reconcile

import (
	"context"
	"errors"
	"math"

	"github.com/idemgraph/idemgraph/internal/extsort"
	"github.com/idemgraph/idemgraph/internal/ledger"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
)

// listHalves lists both sides of the labels in which any edge may be a half, and
// from which the job deletes: a half that no key leads to would escape its delete.
// A label too large to list is still searched at the vertices that the input names.
func (r *Run) listHalves(ctx context.Context) error {
	for _, l := range r.halved {
		if l.Halves != CheckAll {
			continue
		}
		var err error
		goesWithEnds := r.endsAtAny(l, (*label).owned)
		if goesWithEnds || l.owned() {
			err = r.listArrivals(ctx, l)
		}
		if goesWithEnds && !l.listed && err == nil {
			err = r.list(ctx, l, math.MaxInt64)
		}
		if err != nil && !errors.Is(err, model.ErrRefused) {
			return err
		}
	}
	return nil
}

// listArrivals lists a label's edges as their destinations have them.
func (r *Run) listArrivals(ctx context.Context, l *label) error {
	if r.Arrivals == nil {
		return nil
	}
	whole, err := r.Arrivals(ctx, &model.Label{Name: l.Name, Edge: true}, func(key model.Key, _ model.Row) error {
		r.workers[0].emitArrival(l, key)
		return nil
	})
	if err != nil || whole {
		return err
	}
	return r.searchDestinations(ctx, l)
}

func (w *worker) emitArrival(l *label, key model.Key) {
	for _, depth := range l.depths {
		w.emit(edgeStream(depth), l.Index, key, &item{kind: arriving})
	}
}

// searchDestinations lists the edges that reach any vertex of the label's To tags.
func (r *Run) searchDestinations(ctx context.Context, l *label) error {
	// The ids wait in a sorter, as a target need not serve a read within a read.
	ids, listed := r.Pool.NewSorter(), map[int]bool{}
	out := ids.NewWriter()
	for _, rule := range l.rules {
		for _, tag := range rule.To.Tags {
			if listed[tag.Index] || !tag.Exists {
				continue
			}
			listed[tag.Index] = true
			if err := r.Target.Scan(ctx, &model.Label{Name: tag.Name}, func(key model.Key, _ model.Row) error {
				place := ledger.PlaceOf(key.Src)
				out.Add(place.Bucket(), place.Order(), key.Src, nil)
				return nil
			}); err != nil {
				return err
			}
		}
	}
	if err := out.Flush(); err != nil {
		return err
	}
	lister := edgeLister{w: r.workers[0]}
	if err := ids.Each(func(id *extsort.Record) error { return lister.add(ctx, l, target.In, id.Key) }); err != nil {
		return err
	}
	return lister.flush(ctx)
}
